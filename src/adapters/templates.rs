//! Filling in the JSON templates of a descriptor.

use serde_json::Value;

/// Replaces each string in `template`. A field that becomes null is left out.
pub fn map_strings(template: &Value, replace: &dyn Fn(&str) -> Value) -> Value {
    match template {
        Value::String(text) => replace(text),
        Value::Array(items) => items.iter().map(|item| map_strings(item, replace)).collect(),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| (key.clone(), map_strings(value, replace)));
            Value::Object(fields.filter(|(_, value)| !value.is_null()).collect())
        }
        other => other.clone(),
    }
}

/// What `text` stands for in an entry that starts `command`: `{command}`, `{args}`, `{argv}`, or else itself.
pub fn fill_command(text: &str, command: &[String]) -> Value {
    match text {
        "{command}" => command.first().cloned().into(),
        "{args}" => command.iter().skip(1).cloned().collect(),
        "{argv}" => command.into(),
        other => other.into(),
    }
}
