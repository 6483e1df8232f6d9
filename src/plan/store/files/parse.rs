//! Reading a plan's file, which people edit and git merges. Every fault names its line.

use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexMap;
use serde::de::Error as _;
use serde_json::value::RawValue;

use crate::error::{Code, Error, Result};
use crate::files::stored;
use crate::plan::model::{Document, Event, Plan, SCHEMA_VERSION, Task, is_uuid};
use crate::text;

/// Keys that follow from the rest. They are written for agent-pack, and not read: a merge can leave them wrong.
const DERIVED: [&str; 3] = ["status", "repoRoot", "taskCounts"];

/// Parses the file at `path`, which must hold the plan `id`.
pub fn document(path: &Path, id: &str, bytes: &[u8]) -> Result<Document> {
    let damaged = |line: usize, why: &str| {
        Error::at(Code::InvalidPlan, path.display(), line, why)
            .hint("fix that line, or restore the file from git; it has not been changed")
    };
    let text = text::decode(path.display(), bytes).map_err(|error| error.code(Code::InvalidPlan))?;
    // `part` is the piece of `text` that failed to parse.
    let fault = |part: &str, error: serde_json::Error| {
        let start = text::line_at(&*text, part.as_ptr().addr() - text.as_ptr().addr());
        // serde_json appends the position within `part`, which is not that in the file.
        let position = format!(" at line {} column {}", error.line(), error.column());
        let message = error.to_string();
        damaged(start + error.line().saturating_sub(1), message.strip_suffix(&position).unwrap_or(&message))
    };
    let mut fields: IndexMap<String, &RawValue> =
        serde_json::from_str(&text).map_err(|error| match text.lines().position(text::conflict::is_marker) {
            Some(index) => damaged(index + 1, "the file has merge conflict markers; resolve the conflict"),
            None => fault(&text, error),
        })?;
    match fields.shift_remove("schemaVersion").and_then(|version| version.get().parse().ok()) {
        Some(1..=SCHEMA_VERSION) => {}
        Some(newer) if newer > SCHEMA_VERSION => return Err(stored::newer_format(path, newer, SCHEMA_VERSION)),
        _ => return Err(damaged(1, "`schemaVersion` must be 1 or 2")),
    }
    let missing = || fault(&text, serde_json::Error::missing_field("tasks"));
    let raw_tasks = fields.shift_remove("tasks").ok_or_else(missing)?.get();
    let tasks: Vec<Task> = serde_json::from_str(raw_tasks).map_err(|error| fault(raw_tasks, error))?;
    fields.retain(|key, _| !DERIVED.contains(&key.as_str()));
    let plan = read_plan(&fields).map_err(|(part, error)| fault(part.unwrap_or(&text), error))?;

    let document = Document { plan, tasks };
    match contradiction(&document, id) {
        Some((name, why)) => Err(damaged(text::line_at(&*text, text.rfind(&format!("\"{name}\"")).unwrap_or(0)), &why)),
        None => Ok(document),
    }
}

/// Parses a plan's log. A line that a kill has torn, or that a merge has left, is passed over.
pub fn events(bytes: &[u8]) -> Vec<Event> {
    text::decode_lossy(bytes).lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// Finds what a hand edit or a clean-looking merge can leave. Returns the id at fault, and what is wrong with it.
fn contradiction<'a>(document: &'a Document, id: &str) -> Option<(&'a str, String)> {
    if document.plan.id != id {
        return Some((&document.plan.id, format!("the id `{}` is not the file's name", document.plan.id)));
    }
    let mut ids = HashSet::new();
    if let Some(twin) = document.tasks.iter().find(|task| !ids.insert(&task.id)) {
        return Some((&twin.id, format!("two tasks have the id `{}`", twin.id)));
    }
    if let Some(unknown) = document.tasks.iter().flat_map(|task| &task.parent).find(|parent| !ids.contains(parent)) {
        return Some((unknown, format!("a task has the parent `{unknown}`, which is not in the plan")));
    }
    let mut needed = document.tasks.iter().flat_map(|task| &task.depends_on);
    let unknown = needed.find(|needed| !ids.contains(needed) && !is_uuid(needed))?;
    Some((unknown, format!("a task depends on `{unknown}`, which is not in the plan")))
}

/// Parses the plan's own fields. An error comes with the text of the value that it is in, if it is in one.
fn read_plan<'a>(fields: &IndexMap<String, &'a RawValue>) -> Result<Plan, (Option<&'a str>, serde_json::Error)> {
    let mut current = None;
    let entries = fields.iter().map(|(key, value)| {
        current = Some(value.get());
        (key.as_str(), *value)
    });
    let plan: serde_json::Result<Plan> =
        serde::Deserialize::deserialize(serde::de::value::MapDeserializer::new(entries));
    plan.map_err(|error| (current, error))
}
