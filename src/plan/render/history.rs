//! A plan's events in words.

use std::collections::HashMap;

use serde_json::Value;

use crate::plan::model::Event;
use crate::sys::json;
use crate::text::{self, one_line, shorten};

/// How much of one value is shown. `--json` has all of it.
const MAX_VALUE: usize = 120;

/// What happened, on one line: `started`, or `priority: 0 → 2`.
pub fn describe(Event { kind, data, task_names, .. }: &Event) -> String {
    let value = |value: &Value| spell(value, task_names);
    let word = |key: &str| data[key].as_str().unwrap_or_default();
    let (what, shown): (String, &[&str]) = match kind.as_str() {
        "pack.created" => ("created the plan".into(), &[]),
        "pack.moved" => (format!("moved the plan from {} to {}", word("from"), word("to")), &[]),
        "pack.imported" => (format!("imported the plan from {}", word("from")), &[]),
        "pack.updated" => ("changed the plan".into(), &[]),
        Event::ADDED | Event::DELETED => (format!("{} {}", &kind["task.".len()..], value(&data["title"])), &[]),
        "task.in_progress" => ("started".into(), &[]),
        "task.pending" => ("made pending".into(), &[]),
        "task.needs_guidance" => ("asked for guidance".into(), &[]),
        "task.note" => ("noted".into(), &[]),
        "task.updated" => ("changed".into(), &[]),
        "task.completed" | "task.blocked" | "task.cancelled" => (kind["task.".len()..].into(), &[]),
        "agent.run" => (format!("ran {}", word("agent")), &["attempt", "status", "exitCode"]),
        _ => (kind.replace(['.', '_'], " "), &["name", "ref", "id", "unlocked"]),
    };
    let mut details: Vec<_> =
        shown.iter().filter(|key| !data[key].is_null()).map(|key| format!("{key} {}", value(&data[key]))).collect();
    let (previous, changed) = (&data["previous"], &data["changed"]);
    for key in changed.as_object().or(previous.as_object()).into_iter().flat_map(|fields| fields.keys()) {
        details.push(match changed.get(key) {
            Some(new) => format!("{key} {} → {}", value(&previous[key]), value(new)),
            None => format!("{key} was {}", value(&previous[key])),
        });
    }
    details.extend(data.get("note").map(value));
    details.extend((data["forced"] == true).then(|| "forced".to_owned()));
    let details = if details.is_empty() { String::new() } else { format!(": {}", details.join("; ")) };
    one_line(&(what + &details)).into_owned()
}

/// A field's value, in short. In a list, a task's UUID is replaced by its name.
fn spell(value: &Value, task_names: &HashMap<String, String>) -> String {
    match value {
        Value::String(text) if !text.is_empty() => format!("\"{}\"", shorten(text.trim(), MAX_VALUE)),
        Value::Array(items) if !items.is_empty() => {
            let items = items.iter().map(json::as_text).map(|item| task_names.get(&item).cloned().unwrap_or(item));
            shorten(&text::join(items, ", "), MAX_VALUE).into_owned()
        }
        Value::Null | Value::String(_) | Value::Array(_) => "none".into(),
        other => other.to_string(),
    }
}

/// One line of a log: the time, who, the task, and what happened.
pub fn line(event: &Event) -> String {
    let (who, task) = (event.author().unwrap_or("-"), event.task().unwrap_or("plan"));
    format!("{}  {}  {}  {}", event.at.minute(), one_line(who), one_line(task), describe(event))
}
