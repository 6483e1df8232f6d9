//! The front matter that skills, subagents and commands have in common.

use serde_json::Value;

use crate::manifest::front_matter::Document;
use crate::manifest::{Level, Problems};
use crate::pack::{Grants, Skill, inline_commands};
use crate::text;

/// The length of a description that is taken from the body.
const MAX_OPENING: usize = 200;

/// The description to install. Agents drop a skill whose own is missing or too long, so those are repaired.
pub fn description(document: &Document, name: &str, path: &str, problems: &mut Problems) -> String {
    let line = document.line_of("description");
    let written = match document.fields.get("description") {
        Some(Value::Array(parts)) => Some(format!("[{}]", text::join(parts.iter().filter_map(Value::as_str), ", "))),
        Some(other @ (Value::Number(_) | Value::Bool(_) | Value::Object(_))) => Some(other.to_string()),
        _ => document.text("description").map(str::to_owned),
    };
    let Some(written) = written else {
        problems.add(Level::Strict, path, line, "there is no `description`, which tells agents when to use it");
        let opening =
            document.body.lines().map(|line| line.trim_start_matches('#').trim()).find(|line| !line.is_empty());
        return text::shorten(opening.unwrap_or(name), MAX_OPENING).into_owned();
    };
    if written.chars().count() <= Skill::MAX_DESCRIPTION {
        return written;
    }
    problems.add(
        Level::Warning,
        path,
        line,
        format!("the description is over {} characters, and is installed cut short", Skill::MAX_DESCRIPTION),
    );
    text::shorten(&written, Skill::MAX_DESCRIPTION - 1).into_owned()
}

/// Turns an `argument-hint` into text. YAML reads the usual `[id]` as a list, and Copilot drops such a skill.
pub fn repair_argument_hint(document: &mut Document) {
    if let Some(hint) = document.fields.get_mut("argument-hint").filter(|hint| !hint.is_string()) {
        *hint = if hint.is_null() { String::new() } else { hint.to_string().replace('"', "") }.into();
    }
}

/// Warns of front matter that had to be read line by line.
pub fn warn_of_loose_yaml(document: &Document, path: &str, problems: &mut Problems) {
    if let Some(fault) = &document.fault {
        let message =
            format!("the front matter is not strict YAML ({}); it is installed with its values quoted", fault.message);
        problems.add(Level::Warning, path, fault.line, message);
    }
}

/// What `document` asks an agent to allow or to run.
pub fn grants(document: &Document) -> Grants {
    let may_name_a_file = |text: &str| text.contains(['$', '/']);
    let mut grants = Grants::default();
    for (key, value) in &document.fields {
        let shown = match value {
            Value::Null => continue,
            Value::String(text) => text.clone(),
            Value::Array(items) if items.iter().all(Value::is_string) => {
                text::join(items.iter().filter_map(Value::as_str), ", ")
            }
            other => other.to_string(),
        };
        if shown.trim().is_empty() {
            continue;
        }
        match key.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "allowedtools" => {
                grants.lines.push(format!("uses without asking: {shown}"));
                grants.runs_pack_files |= may_name_a_file(&shown);
            }
            "hooks" | "mcpservers" | "permissionmode" | "permission" => {
                grants.lines.push(format!("{key}: {shown}"));
                grants.runs_pack_files = true;
            }
            _ => {}
        }
    }
    for (_, command) in inline_commands(&document.body) {
        grants.lines.push(format!("runs when used: {command}"));
        grants.runs_pack_files |= may_name_a_file(command);
    }
    grants
}
