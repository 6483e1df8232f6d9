//! A Backlog.md folder: one Markdown file for each task.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use indexmap::IndexSet;
use serde_json::Value;

use super::export::{Export, add_comment, scalar, scalars, time};
use crate::error::{Code, Error, Result};
use crate::manifest::front_matter::{Document, parse_yaml};
use crate::plan::model::{Status, Task, Time};
use crate::plan::sources::file;
use crate::{files, text};

/// The folders of tasks, each with the label that its tasks get. Of two tasks with one id, links go to the first.
const FOLDERS: [(&str, &str); 5] = [
    ("tasks", ""),
    ("completed", ""),
    ("drafts", "draft"),
    ("archive/tasks", "archived"),
    ("archive/drafts", "archived"),
];
/// Fields that have no place of their own, and go at the end of the body. `onStatusChange`, a command, is left behind.
const EXTRAS: [&str; 5] = ["reporter", "due_date", "references", "documentation", "modified_files"];

pub fn is_at(folder: &Path) -> bool {
    ["tasks", "completed"].iter().any(|name| folder.join(name).is_dir())
}

pub fn read(folder: &Path) -> Result<Export> {
    let config = file::read_text(&folder.join("config.yml")).ok().and_then(|yaml| parse_yaml::<Value>(&yaml).ok());
    let config = config.unwrap_or_default();
    let statuses = scalars(&config["statuses"]);
    let (mut tasks, mut warnings) = (Vec::new(), Vec::new());
    for (name, label) in FOLDERS {
        let entries = files::optional(fs_err::read_dir(folder.join(name)))?.into_iter().flatten();
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|it| it == "md") && path.is_file());
        paths.retain(|path| !path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("readme")));
        paths.sort();
        for path in paths {
            let incomplete =
                || Error::at(Code::InvalidPlan, path.display(), 1, "a task must have an `id` and a `title`");
            match file::read_text(&path).and_then(|text| convert(&text, label, &statuses).ok_or_else(incomplete)) {
                Ok(task) => tasks.push(task),
                Err(error) => warnings.push(format!("{error}, so it is left out")),
            }
        }
    }
    tasks.sort_by_cached_key(|task| key(&task.id));
    resolve_ids(&mut tasks);
    let title = scalar(&config["project_name"]).unwrap_or("Backlog".into());
    Ok(Export { tracker: "Backlog.md", title, tasks, warnings })
}

/// What an id is compared by. A project's prefix may have changed, so `task-7.01`, `BACK-7.1` and `7.1` are one.
fn key(id: &str) -> (bool, Vec<u64>, String) {
    let (prefix, digits) = id.rsplit_once('-').unwrap_or(("", id));
    let numbers: Option<Vec<_>> = digits.split('.').map(|part| part.parse().ok()).collect();
    let other = if numbers.is_some() { String::new() } else { id.to_lowercase() };
    (prefix.eq_ignore_ascii_case("draft"), numbers.unwrap_or(vec![u64::MAX]), other)
}

/// Spells each link as its task's id is spelled, and makes the ids unique.
fn resolve_ids(tasks: &mut [Task]) {
    let (mut ids, mut taken) = (HashMap::new(), HashSet::new());
    for task in tasks.iter_mut() {
        ids.entry(key(&task.id)).or_insert_with(|| task.id.clone());
        // Backlog.md gives the id of an archived task out again.
        if !taken.insert(task.id.clone()) {
            task.id = format!("{} ({})", task.id, task.title);
        }
    }
    let resolve = |id: &String| ids.get(&key(id)).unwrap_or(id).clone();
    for task in tasks {
        task.parent = task.parent.as_ref().map(resolve);
        task.depends_on = task.depends_on.iter().map(resolve).collect::<IndexSet<_>>().into_iter().collect();
    }
}

fn convert(markdown: &str, label: &str, statuses: &[String]) -> Option<Task> {
    let Document { fields, body, .. } = Document::parse(markdown);
    let fields = Value::from(fields);
    let field = |key: &str| scalar(&fields[key]);
    let created = field("created_date").and_then(|text| time(&text));
    let changed = field("updated_date").and_then(|text| time(&text)).or(created).unwrap_or_else(Time::now);
    let mut task = Task {
        id: field("id")?,
        category: field("type"),
        priority: match field("priority").unwrap_or_default().to_lowercase().as_str() {
            "high" => 1,
            "low" => 3,
            _ => Export::DEFAULT_PRIORITY,
        },
        assignee: people(&fields["assignee"]),
        labels: scalars(&fields["labels"]),
        parent: field("parent_task_id"),
        depends_on: scalars(&fields["dependencies"]),
        created_at: created,
        updated_at: Some(changed),
        ..Task::new(field("title")?)
    };
    task.labels.extend(field("milestone").map(|name| format!("milestone:{name}")));
    task.labels.extend((!label.is_empty()).then(|| label.to_owned()));
    let mut body = take_sections(&mut task, &body, changed);
    for (key, values) in EXTRAS.map(|key| (key, scalars(&fields[key]))).iter().filter(|(_, values)| !values.is_empty())
    {
        body.push_str(&format!("\n\n{key}: {}", values.join(", ")));
    }
    task.body = Some(body.trim().to_owned()).filter(|body| !body.is_empty());

    let word = field("status").unwrap_or_default();
    let (status, is_exact) = status_of(&word, statuses);
    task.labels.extend((!is_exact).then(|| format!("status:{word}")));
    match label {
        "archived" if !status.is_closed() => task.set_status(Status::Cancelled, changed),
        "draft" if !status.is_closed() => {
            task.set_status(Status::Blocked, changed);
            task.add_note("On import: it is a draft.", changed);
        }
        _ => task.set_status(status, changed),
    }
    Some(task)
}

/// The names in a field. Backlog.md accepts `- @me` and `[@me]`, which are not YAML and so arrive here as text.
fn people(field: &Value) -> String {
    let values = scalars(field);
    let names = values.iter().flat_map(|value| value.split(['\n', ',']));
    text::join(
        names.map(|name| name.trim_matches([' ', '-', '[', ']', '\'', '"'])).filter(|name| !name.is_empty()),
        ", ",
    )
}

/// Our status for `word`, and whether it means exactly that. `statuses` are the project's own, from new to finished.
fn status_of(word: &str, statuses: &[String]) -> (Status, bool) {
    let is = |known: &String| known.eq_ignore_ascii_case(word);
    match word.to_lowercase().replace([' ', '-', '_', '\''], "").as_str() {
        "" | "todo" | "draft" => (Status::Pending, true),
        "inprogress" => (Status::InProgress, true),
        "done" | "completed" => (Status::Completed, true),
        "blocked" => (Status::Blocked, true),
        "wontdo" | "wontfix" | "cancelled" | "canceled" => (Status::Cancelled, true),
        "review" | "inreview" | "testing" | "doing" => (Status::InProgress, false),
        _ if statuses.len() > 1 && statuses.last().is_some_and(is) => (Status::Completed, false),
        _ => (Status::Pending, false),
    }
}

/// Moves the acceptance criteria and the comments into `task`, and returns the rest without the section markers.
fn take_sections(task: &mut Task, markdown: &str, changed: Time) -> String {
    let (mut heading, mut is_marked, mut kept, mut comments) = ("", false, Vec::new(), Vec::new());
    for line in markdown.lines() {
        let marker = line.trim().strip_prefix("<!-- ").and_then(|rest| rest.strip_suffix(" -->"));
        if let Some((section, edge @ ("BEGIN" | "END"))) = marker.and_then(|marker| marker.rsplit_once(':')) {
            // The section before may lack its end.
            heading = if section == "AC" { "Acceptance Criteria" } else { heading };
            is_marked = edge == "BEGIN";
            continue;
        }
        // Between markers, a heading is part of the text.
        if let Some(title) = line.strip_prefix("## ").filter(|_| !is_marked) {
            heading = title.trim();
            if ["Description", "Acceptance Criteria", "Comments"].contains(&heading) {
                continue;
            }
        }
        match (heading, criterion(line)) {
            ("Acceptance Criteria", Some(criterion)) => task.done_when.push(criterion),
            ("Comments", _) => comments.push(line),
            _ if line.trim().is_empty() && kept.last().is_none_or(|last: &&str| last.trim().is_empty()) => {}
            _ => kept.push(line),
        }
    }
    let parts: Vec<_> = comments.split(|line| line.trim() == "---").collect();
    for comment in parts.chunks(2) {
        let header = |key: &str| comment[0].iter().find_map(|line| line.strip_prefix(key));
        // Text that follows no header was written by hand.
        let lines = if header("created:").is_some() {
            comment.get(1).map(|text| text.to_vec())
        } else {
            Some(comment.concat())
        };
        add_comment(task, header("author:"), header("created:"), &text::join(lines.unwrap_or_default(), "\n"), changed);
    }
    kept.join("\n")
}

/// The text of `- [x] #1 text`, with its tick if it has one.
fn criterion(line: &str) -> Option<String> {
    let (mark, rest) = line.strip_prefix("- [")?.split_once("] ")?;
    let numbered =
        rest.strip_prefix('#').and_then(|rest| rest.split_once(' ')).filter(|(it, _)| it.parse::<u32>().is_ok());
    let text = numbered.map_or(rest, |(_, text)| text).trim();
    (mark.len() == 1 && !text.is_empty()).then(|| if mark == " " { text.to_owned() } else { format!("[x] {text}") })
}
