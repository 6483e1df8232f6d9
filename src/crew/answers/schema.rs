//! The JSON Schema of an answer.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

/// The schema as prompts show it.
pub fn of<A: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<A>().to_value()
}

/// `schema` in the subset that services enforce: closed objects whose every field is required, and few keywords.
pub fn strict(schema: &Value) -> Value {
    let mut narrowed = json!({});
    for key in ["type", "description", "enum"] {
        if let Some(value) = schema.get(key) {
            narrowed[key] = value.clone();
        }
    }
    // Our only alternatives are the words of an enum.
    if let Some(choices) = schema["oneOf"].as_array() {
        let words =
            |choice: &Value| choice["enum"].as_array().cloned().unwrap_or_else(|| vec![choice["const"].clone()]);
        narrowed["type"] = json!("string");
        narrowed["enum"] = choices.iter().flat_map(words).collect();
    }
    if let Some(items) = schema.get("items") {
        narrowed["items"] = strict(items);
    }
    if let Some(fields) = schema["properties"].as_object() {
        narrowed["properties"] = fields.iter().map(|(name, field)| (name.clone(), strict(field))).collect();
        narrowed["required"] = fields.keys().cloned().collect();
        narrowed["additionalProperties"] = json!(false);
    }
    narrowed
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crew::answers::{AdversaryReport, Judgement, Notes, PlanReview, Proposal, Review, Sizing, WorkReport};

    fn assert_typed(schema: &Value) {
        assert!(schema.get("type").is_some(), "{schema}");
        assert!(schema["enum"].as_array().into_iter().flatten().all(Value::is_string), "{schema}");
        let fields = schema["properties"].as_object().into_iter().flat_map(|fields| fields.values());
        fields.chain(schema.get("items")).for_each(assert_typed);
    }

    #[test]
    fn narrowing_leaves_every_part_of_every_answer_a_type() {
        let all = [
            of::<Sizing>(),
            of::<Notes>(),
            of::<Proposal>(),
            of::<PlanReview>(),
            of::<WorkReport>(),
            of::<Review>(),
            of::<AdversaryReport>(),
            of::<Judgement>(),
        ];
        let all = all.map(|schema| strict(&schema));
        all.iter().for_each(assert_typed);
        assert_eq!(all[4]["properties"]["status"]["enum"], json!(["done", "context", "stuck", "blocked", "contract"]));
        assert_eq!(all[5]["required"], json!(["findings", "escalate"]));
    }
}
