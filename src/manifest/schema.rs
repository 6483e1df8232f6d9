//! The manifest's JSON Schema, and a check against it that finds every fault, not just the first.

use serde_json::{Map, Value, json};

use super::{FILE_NAME, Level, Lines, Manifest, Problems};
use crate::text;

/// The JSON Schema of `pack.json`, generated from `Manifest`.
pub fn schema() -> Value {
    let settings =
        schemars::generate::SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<Manifest>().to_value();
    schema["properties"]["$schema"] = json!({ "type": "string" });
    close_objects(&mut schema);
    schema
}

/// Forbids unknown keys but `x-…`, and drops defaults, which only repeat "empty".
fn close_objects(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    schema.shift_remove("default");
    for key in ["items", "additionalProperties"] {
        if let Some(inner) = schema.get_mut(key) {
            close_objects(inner);
        }
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for property in properties.values_mut() {
            close_objects(property);
        }
        schema.insert("patternProperties".into(), json!({ "^x-": true }));
        schema.insert("additionalProperties".into(), json!(false));
    }
}

/// Checks a manifest's JSON against the schema.
pub struct SchemaCheck<'a> {
    pub lines: &'a Lines,
    pub problems: &'a mut Problems,
}

impl SchemaCheck<'_> {
    /// Reports how `value` departs from `schema` and drops those parts, so that the rest can be
    /// read and checked. Returns whether `value` itself can stay.
    pub fn conform(&mut self, value: &mut Value, schema: &Value, place: &str) -> bool {
        let types: Vec<&str> = match &schema["type"] {
            Value::Array(types) => types.iter().filter_map(Value::as_str).collect(),
            single => single.as_str().into_iter().collect(),
        };
        if !types.is_empty() && !types.iter().any(|kind| has_type(value, kind)) {
            let wanted = types.iter().filter(|kind| **kind != "null").map(|kind| describe(kind));
            self.report(Level::Error, place, format!("{} must be {}", label(place), text::join(wanted, " or ")));
            return false;
        }
        if let Some(choices) = schema["enum"].as_array().filter(|choices| !choices.contains(value)) {
            let choices = text::join(choices.iter().filter_map(Value::as_str), ", ");
            self.report(Level::Error, place, format!("{} is {value}, but must be one of: {choices}", label(place)));
            return false;
        }
        match value {
            Value::Object(object) => self.conform_object(object, schema, place),
            Value::Array(items) => {
                let mut position = 0..;
                items.retain_mut(|item| {
                    self.conform(item, &schema["items"], &format!("{place}/{}", position.next().unwrap_or(0)))
                });
                true
            }
            _ => true,
        }
    }

    fn conform_object(&mut self, object: &mut Map<String, Value>, schema: &Value, place: &str) -> bool {
        let required: Vec<_> = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        for key in required.iter().filter(|key| !object.contains_key(**key)) {
            self.report(Level::Error, place, format!("{} needs the key `{key}`", label(place)));
        }
        object.retain(|key, member| {
            let place = format!("{place}/{key}");
            let Some(known) = schema["properties"].as_object() else {
                return self.conform(member, &schema["additionalProperties"], &place);
            };
            if let Some(schema) = known.get(key) {
                return self.conform(member, schema, &place);
            }
            if !key.starts_with("x-") {
                let advice = match text::nearest(key, known.keys().map(String::as_str)) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => "keys of your own start with `x-`".to_owned(),
                };
                self.report(Level::Strict, &place, format!("unknown key `{key}`; {advice}"));
            }
            false
        });
        required.iter().all(|key| object.contains_key(*key))
    }

    fn report(&mut self, level: Level, place: &str, message: String) {
        self.problems.add(level, FILE_NAME, self.lines.of(place), message);
    }
}

fn has_type(value: &Value, kind: &str) -> bool {
    match kind {
        "object" => value.is_object(),
        "array" => value.is_array(),
        "string" => value.is_string(),
        "boolean" => value.is_boolean(),
        "number" => value.is_number(),
        "integer" => value.as_u64().is_some_and(|number| u32::try_from(number).is_ok()),
        _ => value.is_null(),
    }
}

/// A JSON Schema type, in words.
fn describe(kind: &str) -> &'static str {
    match kind {
        "object" => "an object",
        "array" => "a list",
        "string" => "a string",
        "boolean" => "true or false",
        "integer" => "a whole number",
        _ => "a number",
    }
}

/// A place as messages show it: `mcp.docs.url`.
fn label(place: &str) -> String {
    match place.strip_prefix('/') {
        Some(path) => format!("`{}`", path.replace('/', ".")),
        None => "the manifest".to_owned(),
    }
}
