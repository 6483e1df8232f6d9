//! A skill's front matter for the agents that do not read all of Claude Code's.
//!
//! Several agents share one copy, so it keeps every key and says each setting in every way that one of them reads.

use serde_json::{Map, Value, json};

use super::descriptor::Skills;
use super::translate::{ASKED_TO_RUN, TYPED_ONLY, told_to_the_model};
use crate::manifest::front_matter::{self, Document};
use crate::pack::{SKILL_SETTINGS, Skill, inline_commands};
use crate::text;

/// The settings that need only be told to the model.
const IN_DESCRIPTION: [&str; 2] = ["when_to_use", "paths"];

/// Puts into the front matter what Codex's file, whose text is `policy`, says.
pub fn adopt(document: &mut Document, policy: Option<&str>) {
    if parse(policy)["policy"]["allow_implicit_invocation"] == false {
        document.fields.insert(TYPED_ONLY.into(), true.into());
    }
}

/// Whether the front matter `fields` say that only a person may start the skill or command.
pub fn is_typed_only(fields: &Map<String, Value>) -> bool {
    fields.get(TYPED_ONLY) == Some(&true.into())
}

/// Adds to the description and the body what agents would not read elsewhere. Returns a new text for Codex's file.
pub fn translate(document: &mut Document, policy: Option<&str>) -> Option<String> {
    let is_typed_only = is_typed_only(&document.fields);
    let paths = document.fields.get("paths").map(|paths| match paths {
        Value::Array(globs) => text::join(globs.iter().filter_map(Value::as_str), ", "),
        other => other.as_str().unwrap_or_default().to_owned(),
    });
    let limits = [
        paths.filter(|paths| !paths.is_empty()).map(|paths| format!("Only for files that match {paths}.")),
        is_typed_only.then(|| "Use it only when the user asks for it by name.".to_owned()),
    ];
    let limits = text::join(limits.into_iter().flatten(), " ");
    if !limits.is_empty() || document.text("when_to_use").is_some() {
        let about = text::join(["description", "when_to_use"].into_iter().filter_map(|key| document.text(key)), " ");
        let limits = text::shorten(&limits, Skill::MAX_DESCRIPTION / 2);
        let about = text::shorten(&about, Skill::MAX_DESCRIPTION - limits.chars().count() - 2);
        document.fields.insert("description".into(), format!("{about} {limits}").trim_end().into());
    }
    // A price such as $5 is no argument, unless the skill shows that it takes some.
    let takes_arguments = document.body.contains("$ARGUMENTS") || document.fields.contains_key("argument-hint");
    document.body = told_to_the_model(&document.body, takes_arguments);

    let mut settings = parse(policy);
    let is_settable = settings.is_object() && (settings["policy"].is_null() || settings["policy"].is_object());
    (is_typed_only && is_settable && settings["policy"]["allow_implicit_invocation"] != false).then(|| {
        settings["policy"]["allow_implicit_invocation"] = false.into();
        // JSON is YAML.
        format!("{settings:#}\n")
    })
}

/// The settings in `document` that an agent does not honour, even once they are translated.
pub fn lost(document: &Document, support: &Skills) -> Vec<&'static str> {
    let has_effect = |key: &str| match (key, document.fields.get(key)) {
        (_, None | Some(Value::Null)) => false,
        ("user-invocable", Some(value)) => *value == false,
        (_, Some(value)) => *value != false && *value != "inherit",
    };
    let is_carried = |key: &str| IN_DESCRIPTION.contains(&key) || support.honours.iter().any(|known| known == key);
    let keys = SKILL_SETTINGS.into_iter().filter(|key| has_effect(key) && !is_carried(key));
    let keys = keys
        .map(|key| if key == TYPED_ONLY { "disable-model-invocation, which the model is asked to heed" } else { key });
    keys.chain((!inline_commands(&document.body).is_empty()).then_some(ASKED_TO_RUN)).collect()
}

fn parse(policy: Option<&str>) -> Value {
    policy.map_or(json!({}), |text| front_matter::parse_yaml(text).unwrap_or_default())
}
