//! The output of beads' `bd export`: one issue on each line.

use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;

use super::export::{Export, add_comment, scalar, scalars, time};
use crate::error::{Code, Error, Result};
use crate::plan::model::{Status, Task, Time};
use crate::{files, text};

const MAX_BYTES: u64 = 256 << 20;
const SECTIONS: [(&str, &str); 2] = [("design", "Design"), ("notes", "Notes")];
/// Fields that have no place of their own, and go at the end of the body.
const EXTRAS: [&str; 6] = ["owner", "created_by", "external_ref", "due_at", "defer_until", "estimated_minutes"];

pub fn read(path: &Path) -> Result<Export> {
    let content = files::read_up_to(path, MAX_BYTES)?;
    let content = text::decode(path.display(), &content).map_err(|error| error.code(Code::InvalidPlan))?;
    let (mut tasks, mut faults, mut ids, mut skipped) = (Vec::new(), Vec::new(), HashSet::new(), 0);
    for (line, json) in (1..).zip(content.lines()).filter(|(_, json)| !json.trim().is_empty()) {
        let fault = |why: &str| Error::at(Code::InvalidPlan, path.display(), line, why);
        match serde_json::from_str::<Value>(json) {
            Err(_) => faults.push(fault("this is not JSON")),
            // beads' memories are notes that may be private, and a tombstone is a deleted issue.
            Ok(issue) if issue["_type"] == "memory" || issue["status"] == "tombstone" => skipped += 1,
            Ok(issue) => match convert(&issue) {
                None => faults.push(fault("an issue must have an `id` and a `title`")),
                Some(task) if !ids.insert(task.id.clone()) => faults.push(fault("an earlier line has this id")),
                Some(task) => tasks.push(task),
            },
        }
    }
    if let Some(first) = faults.first().filter(|_| tasks.is_empty()) {
        return Err(first.clone().hint("give a Backlog.md folder, or the file that `bd export -o FILE` writes"));
    }
    tasks.sort_by_key(|task| task.created_at);
    let mut warnings: Vec<_> = faults.iter().map(|fault| format!("{fault}, so it is left out")).collect();
    warnings.extend((skipped > 0).then(|| format!("memories and deleted issues are left out: {skipped}")));
    let ephemeral =
        tasks.iter().filter(|task| task.is_open() && task.labels.iter().any(|it| it == "ephemeral")).count();
    warnings.extend((ephemeral > 0).then(|| {
        format!("{ephemeral} open issues are beads' own bookkeeping, and have the label `ephemeral`; agents can claim them until you cancel them")
    }));
    let title = tasks.first().and_then(|task| task.id.split('-').next()).unwrap_or("beads").to_owned();
    Ok(Export { tracker: "beads", title, tasks, warnings })
}

fn convert(issue: &Value) -> Option<Task> {
    let field = |key: &str| scalar(&issue[key]);
    let when = |key: &str| time(&field(key)?);
    let changed = when("updated_at").or(when("created_at")).unwrap_or_else(Time::now);
    let mut task = Task {
        id: field("id")?,
        category: field("issue_type"),
        priority: issue["priority"].as_i64().unwrap_or(Export::DEFAULT_PRIORITY),
        assignee: field("assignee").unwrap_or_default(),
        labels: scalars(&issue["labels"]),
        parent: field("parent"),
        created_at: when("created_at"),
        updated_at: Some(changed),
        started_at: when("started_at"),
        ..Task::new(field("title")?)
    };
    let flags = [("ephemeral", "ephemeral"), ("is_template", "template"), ("pinned", "pinned")];
    task.labels.extend(flags.iter().filter(|(key, _)| issue[key] == true).map(|(_, label)| (*label).to_owned()));
    let criteria = field("acceptance_criteria").unwrap_or_default();
    task.done_when = criteria
        .lines()
        .map(|line| line.trim().trim_start_matches("- ").to_owned())
        .filter(|it| !it.is_empty())
        .collect();

    let mut extras: Vec<_> = EXTRAS.iter().filter_map(|key| Some(format!("- {key}: {}", field(key)?))).collect();
    for link in issue["dependencies"].as_array().into_iter().flatten() {
        let Some(other) = scalar(&link["depends_on_id"]) else { continue };
        match link["type"].as_str().unwrap_or("blocks") {
            "blocks" | "conditional-blocks" | "waits-for" if task.depends_on.contains(&other) => {}
            "blocks" | "conditional-blocks" | "waits-for" => task.depends_on.push(other),
            "parent-child" if task.parent.as_ref().is_none_or(|parent| *parent == other) => task.parent = Some(other),
            kind => extras.push(format!("- {kind}: {other}")),
        }
    }
    let sections = SECTIONS.iter().filter_map(|(key, heading)| Some(format!("## {heading}\n\n{}", field(key)?)));
    let parts = field("description").into_iter().chain(sections).chain((!extras.is_empty()).then(|| extras.join("\n")));
    task.body = Some(text::join(parts, "\n\n")).filter(|body| !body.is_empty());

    for comment in issue["comments"].as_array().into_iter().flatten() {
        let text = comment["text"].as_str().unwrap_or_default();
        add_comment(&mut task, comment["author"].as_str(), comment["created_at"].as_str(), text, changed);
    }
    let (word, closed) = (field("status").unwrap_or("open".into()), when("closed_at").unwrap_or(changed));
    match &*word {
        "open" => {}
        "in_progress" | "hooked" => task.set_status(Status::InProgress, changed),
        "closed" => task.set_status(Status::Completed, closed),
        other => {
            task.set_status(Status::Blocked, changed);
            task.add_note(&format!("On import: its status was `{other}`."), changed);
        }
    }
    task.add_note(&field("close_reason").map(|why| format!("Closed: {why}")).unwrap_or_default(), closed);
    Some(task)
}
