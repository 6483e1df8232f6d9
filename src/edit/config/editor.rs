//! Making a batch of edits to a config's text, and checking the result.
//!
//! Parsers only locate things; the text is spliced. It is then parsed again and compared with the
//! same edits made to plain values, so a wrong splice is never saved.

use serde_json::{Map, Value};

use super::change::{Change, lookup};
use super::model::{Edit, Scaffolding, Syntax, member_keys};
use super::{json, lines, toml};
use crate::sys::json::Fault;

/// A config's text, with what we have added to it besides entries.
pub struct Draft {
    pub text: String,
    pub scaffolding: Scaffolding,
}

/// `seed` is the JSON object that a file with no value starts from.
pub fn apply(mut draft: Draft, syntax: Syntax, edits: &[Edit], seed: &Value) -> Result<Draft, Fault> {
    let mut expected = value_of(&draft.text, syntax)?;
    if syntax == Syntax::Lines {
        expected = lines::apply(&mut draft.text, edits);
    } else {
        for edit in edits {
            apply_one(&mut draft, &mut expected, syntax, edit, seed)?;
        }
    }
    let mut found = value_of(&draft.text, syntax)?;
    for edit in edits {
        prune(&mut expected, edit.keys());
        prune(&mut found, edit.keys());
    }
    if found != expected {
        return Err(Fault { line: 1, message: "its layout cannot be edited without changing other entries".into() });
    }
    json::drop_unused_root(&mut draft.text, &mut draft.scaffolding);
    Ok(draft)
}

/// The whole of `text` as a plain value. A list of lines is a list of strings.
pub fn value_of(text: &str, syntax: Syntax) -> Result<Value, Fault> {
    match syntax {
        Syntax::Json | Syntax::Jsonc => json::value_of(text, syntax == Syntax::Jsonc),
        Syntax::Toml => toml::value_of(text),
        Syntax::Lines => Ok(text.lines().collect()),
    }
}

/// Makes one edit to JSON or TOML text, and the same to `expected`.
fn apply_one(draft: &mut Draft, expected: &mut Value, syntax: Syntax, edit: &Edit, seed: &Value) -> Result<(), Fault> {
    let keys = edit.keys();
    let Some(change) = Change::of(edit, lookup(expected, keys)) else { return Ok(()) };
    if let (Change::RenameMember(to), Some((_, parents))) = (&change, keys.split_last()) {
        let keys = member_keys(parents, to);
        if let Some(value) = lookup(expected, &keys).cloned() {
            apply_one(draft, expected, syntax, &Edit::Remove { keys, value }, seed)?;
        }
    }
    let Draft { text, scaffolding } = draft;
    if syntax == Syntax::Toml {
        toml::splice(text, keys, &change, scaffolding)?;
    } else {
        if json::add_missing_root(text, seed, scaffolding)? {
            *expected = seed.clone();
        }
        json::splice(text, keys, &change, scaffolding)?;
    }
    change.apply_to_value(expected, keys);
    Ok(())
}

/// Drops the empty objects and lists along `keys`, which come and go with their entries.
fn prune(value: &mut Value, keys: &[String]) {
    let (Value::Object(object), Some((first, rest))) = (value, keys.split_first()) else { return };
    let Some(child) = object.get_mut(first) else { return };
    prune(child, rest);
    if child.as_object().is_some_and(Map::is_empty) || child.as_array().is_some_and(Vec::is_empty) {
        object.shift_remove(first);
    }
}
