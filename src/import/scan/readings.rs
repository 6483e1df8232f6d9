//! One file, scanned in each form in which it can reach a model.

use serde_json::Value;

use super::finding::Finding;
use super::{hidden, phrases};
use crate::manifest::front_matter::{self, Document};
use crate::manifest::{Level, Problems};
use crate::text;

/// Who is told of the findings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// Can change the text, and so is told how.
    Author,
    User,
}

/// Adds what is found in `bytes` to `found`, up to the first reading that has an error.
pub fn scan(path: &str, bytes: &[u8], is_prose: bool, audience: Audience, found: &mut Problems) {
    if !is_prose && hidden::is_plain_binary(bytes) {
        return;
    }
    // `cat` and most file tools give a model UTF-8 whatever the first bytes are. Others heed a byte-order mark.
    let (plain, marked) = (encoding_rs::UTF_8.decode_with_bom_removal(bytes).0, text::decode_lossy(bytes));
    let mut readings = vec![&*plain, &marked];
    readings.dedup();
    for text in readings {
        for Finding { offset, level, message } in findings(text, is_prose, audience) {
            let column = 1 + text[..offset].rsplit('\n').next().unwrap_or_default().chars().count();
            found.add(level, path, text::line_at(text, offset), format!("column {column}: {message}"));
        }
        if found.first_error().is_some() {
            return;
        }
    }
    if is_prose && let Some(message) = hidden_by_escapes(path, &marked) {
        found.add(Level::Error, path, 1, message);
    }
}

fn findings(text: &str, is_prose: bool, audience: Audience) -> Vec<Finding> {
    let is_binary = text::has(text, "\0");
    if is_binary && !is_prose {
        return Vec::from_iter(hidden::find_in_binary(text));
    }
    // In binary data, and in UTF-16 that is read as UTF-8, stray characters are everywhere.
    let hidden = hidden::find(text, is_prose).filter(|finding| !is_binary || finding.level == Level::Error);
    let mut phrase = is_prose.then(|| phrases::find(text)).flatten();
    if let Some(unquoted) = phrase.as_mut().filter(|it| it.level == Level::Strict && audience == Audience::Author) {
        unquoted.message.push_str("; if it is only an example, put it in quotes");
    }
    hidden.into_iter().chain(phrase).collect()
}

/// What is refused in the file's YAML once that is parsed, since an escape can spell any character.
fn hidden_by_escapes(path: &str, text: &str) -> Option<String> {
    if !["\\u", "\\U", "\\x", "\\e"].iter().any(|escape| text::has(text, escape)) {
        return None;
    }
    let fields =
        if path.ends_with(".yaml") { front_matter::parse_yaml(text).ok()? } else { Document::parse(text).fields };
    fields.iter().find_map(|(key, value)| Some(format!("in the {key}: {}", first_error(value)?.message)))
}

fn first_error(value: &Value) -> Option<Finding> {
    match value {
        Value::String(text) => hidden::find(text, true).filter(|finding| finding.level == Level::Error),
        Value::Array(items) => items.iter().find_map(first_error),
        Value::Object(fields) => fields.values().find_map(first_error),
        Value::Null | Value::Bool(_) | Value::Number(_) => None,
    }
}
