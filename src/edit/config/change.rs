//! What an edit comes to in a given file, and its effect on plain values.

use serde_json::{Map, Value};

use super::model::Edit;

/// An edit that is known to have an effect. Elements are named by their index.
pub enum Change {
    AddMember(Value),
    SetMember(Value),
    RemoveMember,
    RenameMember(String),
    AppendElement(Value),
    ReplaceElement(usize, Value),
    RemoveElement(usize),
}

impl Change {
    /// What `edit` does when its keys lead to `current`; `None` if it does nothing.
    pub fn of(edit: &Edit, current: Option<&Value>) -> Option<Self> {
        let position = |value| current?.as_array()?.iter().position(|element| element == value);
        match edit {
            Edit::Insert { value, .. } => current.is_none().then(|| Self::AddMember(value.clone())),
            Edit::Update { value, dropped, .. } => Some(match current {
                Some(current) => Self::SetMember(merged(current, value, dropped)),
                None => Self::AddMember(value.clone()),
            }),
            Edit::Remove { value, .. } => (current == Some(value)).then_some(Self::RemoveMember),
            Edit::Rename { value, to, .. } => (current == Some(value)).then(|| Self::RenameMember(to.clone())),
            Edit::AppendElement { value, .. } => position(value).is_none().then(|| Self::AppendElement(value.clone())),
            Edit::ReplaceElement { old, value, .. } => Some(Self::ReplaceElement(position(old)?, value.clone())),
            Edit::RemoveElement { value, .. } => position(value).map(Self::RemoveElement),
        }
    }

    /// Makes the change to plain values. The text has accepted it, so the path has the right shape.
    pub fn apply_to_value(self, root: &mut Value, keys: &[String]) {
        if let (Self::RemoveMember | Self::RenameMember(_), Some((last, parents))) = (&self, keys.split_last()) {
            let Some(object) = slot(root, parents).and_then(Value::as_object_mut) else { return };
            if let (Some(value), Self::RenameMember(to)) = (object.shift_remove(last), self) {
                object.insert(to, value);
            }
            return;
        }
        match (self, slot(root, keys)) {
            (Self::AddMember(value) | Self::SetMember(value), Some(slot)) => *slot = value,
            (Self::AppendElement(value), Some(Value::Array(list))) => list.push(value),
            (Self::AppendElement(value), Some(slot)) => *slot = Value::Array(vec![value]),
            (Self::ReplaceElement(index, value), Some(Value::Array(list))) => list[index] = value,
            (Self::RemoveElement(index), Some(Value::Array(list))) => _ = list.remove(index),
            _ => {}
        }
    }
}

/// The value at `keys`.
pub fn lookup<'a>(root: &'a Value, keys: &[String]) -> Option<&'a Value> {
    keys.iter().try_fold(root, |value, key| value.get(key))
}

/// The place of the value at `keys`, which is made, with the objects above it, if it is missing.
fn slot<'a>(root: &'a mut Value, keys: &[String]) -> Option<&'a mut Value> {
    keys.iter().try_fold(root, |value, key| (value.is_object() || value.is_null()).then(|| &mut value[key]))
}

/// `value` inside one object per key.
pub fn nest(keys: &[String], value: Value) -> Value {
    keys.iter().rev().fold(value, |inner, key| Value::Object(Map::from_iter([(key.clone(), inner)])))
}

/// `current` with the fields of `value`, less those `dropped`. Anything but an object is replaced whole.
fn merged(current: &Value, value: &Value, dropped: &[String]) -> Value {
    let (Value::Object(current), Value::Object(fields)) = (current, value) else { return value.clone() };
    let mut merged = current.clone();
    merged.retain(|key, _| !dropped.contains(key));
    merged.extend(fields.clone());
    Value::Object(merged)
}
