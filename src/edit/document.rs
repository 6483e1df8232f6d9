//! A config file that we add entries to and take them out of, leaving every other byte alone.
//!
//! Parsers only locate things; the text is spliced. Each batch of edits is then parsed again and
//! compared with the same edits made to plain values, so a wrong splice is never saved.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{json, lines, toml};
use crate::sys::json::Fault;
use crate::text::{self, BOM};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Syntax {
    /// JSON whose reader refuses trailing commas.
    Json,
    Jsonc,
    Toml,
    /// A list with one entry a line, such as git's `info/exclude`.
    Lines,
}

/// Making an edit twice is the same as making it once, so recovery can repeat them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Edit {
    /// Adds a member, unless one of that name is there.
    Insert {
        keys: Vec<String>,
        value: Value,
    },
    /// Sets a member. Of an object, it keeps the fields that neither `value` nor `dropped` names.
    Update {
        keys: Vec<String>,
        value: Value,
        dropped: Vec<String>,
    },
    /// Takes a member out, if it is still `value`.
    Remove {
        keys: Vec<String>,
        value: Value,
    },
    /// Gives a member that is still `value` the name `to`, in place of any that has it.
    Rename {
        keys: Vec<String>,
        value: Value,
        to: String,
    },
    /// Puts `value` in the place of the element `old`.
    Swap {
        keys: Vec<String>,
        old: Value,
        value: Value,
    },
    /// Adds an element to the end of a list, unless an equal one is there.
    Append {
        keys: Vec<String>,
        value: Value,
    },
    Withdraw {
        keys: Vec<String>,
        value: Value,
    },
}

/// What we added to a file besides our entries, so that it can go with the last of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Marks {
    /// The file did not exist.
    pub created: bool,
    /// The text appended to a JSON file that held no value.
    pub(super) root: Option<String>,
    /// The objects and lists made on the way to an entry.
    pub(super) parents: Vec<Vec<String>>,
    /// The white space inside each empty one-line object or list that we spread over lines.
    pub(super) tails: Vec<(Vec<String>, String)>,
}

#[derive(Clone, Debug)]
pub struct Document {
    syntax: Syntax,
    has_bom: bool,
    text: String,
    value: Value,
    pub marks: Marks,
}

impl Document {
    /// `bytes` is `None` for a file that does not exist.
    pub fn parse(bytes: Option<&[u8]>, syntax: Syntax, marks: Marks) -> Result<Self, Fault> {
        let marks = if bytes.is_some() { marks } else { Marks { created: true, ..Marks::default() } };
        let bytes = bytes.unwrap_or_default();
        let whole = std::str::from_utf8(bytes).map_err(|error| Fault {
            line: text::line_at(bytes, error.valid_up_to()),
            message: "this is not UTF-8 text".into(),
        })?;
        let text = text::strip_bom(whole).to_owned();
        Ok(Self { syntax, has_bom: text.len() < whole.len(), value: value_of(&text, syntax)?, text, marks })
    }

    pub fn get(&self, keys: &[String]) -> Option<&Value> {
        keys.iter().try_fold(&self.value, |value, key| value.get(key))
    }

    /// The line of a JSON file's first comment.
    pub fn first_comment(&self) -> Option<usize> {
        json::first_comment(&self.text).filter(|_| self.syntax == Syntax::Json)
    }

    /// `seed` is the JSON object that a file with no value starts from.
    pub fn apply(&mut self, edits: &[Edit], seed: &Value) -> Result<(), Fault> {
        for edit in edits {
            self.apply_one(edit, seed)?;
        }
        let mut expected = std::mem::take(&mut self.value);
        self.value = value_of(&self.text, self.syntax)?;
        let mut found = self.value.clone();
        for value in [&mut expected, &mut found] {
            edits.iter().for_each(|edit| prune(value, edit.keys()));
        }
        if found != expected {
            return Err(Fault {
                line: 1,
                message: "its layout cannot be edited without changing other entries".into(),
            });
        }
        if self.marks.root.is_some() && json::drop_unused_root(&mut self.text, &mut self.marks) {
            self.value = Value::Object(serde_json::Map::new());
        }
        Ok(())
    }

    fn apply_one(&mut self, edit: &Edit, seed: &Value) -> Result<(), Fault> {
        let current = self.get(edit.keys());
        let position = |value| current?.as_array()?.iter().position(|element| element == value);
        let change = match (edit, current) {
            (Edit::Insert { .. }, Some(_)) => return Ok(()),
            (Edit::Remove { value, .. } | Edit::Rename { value, .. }, _) if current != Some(value) => return Ok(()),
            (Edit::Rename { keys, to, .. }, _) => {
                let keys = [&keys[..keys.len().saturating_sub(1)], std::slice::from_ref(to)].concat();
                let value = self.get(&keys).cloned().unwrap_or_default();
                self.apply_one(&Edit::Remove { keys, value }, seed)?;
                Change::Rename(to.clone())
            }
            (Edit::Swap { old, value, .. }, _) => match position(old) {
                Some(index) => Change::Put(index, value.clone()),
                None => return Ok(()),
            },
            (Edit::Insert { value, .. } | Edit::Update { value, .. }, None) => Change::Add(value.clone()),
            (Edit::Update { value, dropped, .. }, Some(current)) => Change::Set(merged(current, value, dropped)),
            (Edit::Remove { .. }, _) => Change::Cut,
            (Edit::Append { value, .. }, _) if position(value).is_some() => return Ok(()),
            (Edit::Append { value, .. }, _) => Change::Push(value.clone()),
            (Edit::Withdraw { value, .. }, _) => match position(value) {
                Some(index) => Change::Pull(index),
                None => return Ok(()),
            },
        };
        match self.syntax {
            Syntax::Json | Syntax::Jsonc => {
                if json::add_missing_root(&mut self.text, seed, &mut self.marks)? {
                    self.value = seed.clone();
                }
                json::change(&mut self.text, edit.keys(), &change, &mut self.marks)?;
            }
            Syntax::Toml => toml::change(&mut self.text, edit.keys(), &change, &mut self.marks)?,
            Syntax::Lines => lines::change(&mut self.text, &change),
        }
        change.model(&mut self.value, edit.keys());
        Ok(())
    }

    /// The file's bytes; `None` once a file that we created holds nothing.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        let bom = if self.has_bom { BOM } else { "" };
        (!self.marks.created || !self.text.trim().is_empty()).then(|| [bom, &self.text].concat().into_bytes())
    }
}

impl Edit {
    pub fn keys(&self) -> &[String] {
        let (Self::Insert { keys, .. }
        | Self::Update { keys, .. }
        | Self::Remove { keys, .. }
        | Self::Rename { keys, .. }
        | Self::Swap { keys, .. }
        | Self::Append { keys, .. }
        | Self::Withdraw { keys, .. }) = self;
        keys
    }
}

/// An edit that is known to have an effect.
pub(super) enum Change {
    Add(Value),
    Set(Value),
    Cut,
    Push(Value),
    Pull(usize),
    Put(usize, Value),
    Rename(String),
}

impl Change {
    /// Makes the change to plain values. The text has accepted it, so the path has the right shape.
    fn model(self, root: &mut Value, keys: &[String]) {
        let reach = |root, keys: &[String]| -> Option<&mut Value> {
            keys.iter().try_fold(root, |value: &mut Value, key| {
                (value.is_object() || value.is_null()).then(|| &mut value[key])
            })
        };
        if let (Self::Cut | Self::Rename(_), Some((last, parents))) = (&self, keys.split_last()) {
            let Some(object) = reach(root, parents).and_then(Value::as_object_mut) else { return };
            if let (Some(value), Self::Rename(to)) = (object.shift_remove(last), self) {
                object.insert(to, value);
            }
            return;
        }
        match (self, reach(root, keys)) {
            (Self::Add(value) | Self::Set(value), Some(slot)) => *slot = value,
            (Self::Push(value), Some(Value::Array(list))) => list.push(value),
            (Self::Push(value), Some(slot)) => *slot = Value::Array(vec![value]),
            (Self::Put(index, value), Some(Value::Array(list))) => list[index] = value,
            (Self::Pull(index), Some(Value::Array(list))) => _ = list.remove(index),
            _ => {}
        }
    }
}

fn merged(current: &Value, value: &Value, dropped: &[String]) -> Value {
    let (Value::Object(current), Value::Object(fields)) = (current, value) else { return value.clone() };
    let mut merged = current.clone();
    merged.retain(|key, _| !dropped.contains(key));
    merged.extend(fields.clone());
    Value::Object(merged)
}

/// Drops the empty objects and lists along `keys`, which come and go with their entries.
fn prune(value: &mut Value, keys: &[String]) {
    let (Value::Object(object), Some((first, rest))) = (value, keys.split_first()) else { return };
    let Some(child) = object.get_mut(first) else { return };
    prune(child, rest);
    if child.as_object().is_some_and(serde_json::Map::is_empty) || child.as_array().is_some_and(Vec::is_empty) {
        object.shift_remove(first);
    }
}

fn value_of(text: &str, syntax: Syntax) -> Result<Value, Fault> {
    match syntax {
        Syntax::Json | Syntax::Jsonc => json::value_of(text, syntax == Syntax::Jsonc),
        Syntax::Toml => toml::value_of(text),
        Syntax::Lines => Ok(text.lines().collect()),
    }
}

/// `value` inside one object per key.
pub(super) fn nest(keys: &[String], value: Value) -> Value {
    keys.iter().rev().fold(value, |inner, key| Value::Object([(key.clone(), inner)].into_iter().collect()))
}
