//! Importing agentbook's database, in any of its layouts.
//!
//! agentbook checks nothing, so whatever cannot be kept as it is gets a warning, and a note on its task.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::types::Value as Cell;
use serde_json::json;

use super::{Access, Document, Event, Files, Records, Shared};
use crate::error::{Code, Error, Result};
use crate::plan::model::{Plan, Stage, Status, Task, Time, id_after};
use crate::plan::{Places, graph};
use crate::sys::Progress;
use crate::sys::words::Word;
use crate::{files, text};

pub fn import_once(shared: &Shared, places: &Places, old: &Path, progress: &dyn Progress) -> Result<()> {
    let path = files::real_path(old).display().to_string();
    let sql = "SELECT 1 FROM imported WHERE path = ?";
    if shared.begin(places, Access::Read)?.one(sql, [&path], |_| Ok(()))?.is_some() {
        return Ok(());
    }
    let [plans, tasks, projects] = read_copy(old).map_err(|error| {
        let error = error.within(format!("cannot import agentbook's database `{}`", old.display()));
        error.code(Code::InvalidPlan).hint("repair that file, or move it aside to go on without it")
    })?;
    let mut records = shared.begin(places, Access::Write)?;
    if records.run("INSERT OR IGNORE INTO imported VALUES (?)", [&path])? == 0 {
        return Ok(());
    }
    let mut by_plan: HashMap<String, Vec<Row>> = HashMap::new();
    tasks.into_iter().for_each(|row| by_plan.entry(row.text("plan_id")).or_default().push(row));
    let mut imported = Vec::new();
    let mut warnings = Vec::new();
    let others = other_projects(places, &projects);
    for project in &others {
        let left = plans.iter().filter(|plan| plan.text("project_id") == project.text("id")).count();
        warnings.extend((left > 0).then(|| {
            let (left, folder) = (text::count(left, "plan"), project.text("path"));
            format!("left out {left} of the project in {folder}; to import there, set AGENTBOOK_DB to {path}")
        }));
    }
    for row in &plans {
        let tasks = by_plan.remove(&row.text("id")).unwrap_or_default();
        if others.iter().any(|project| project.text("id") == row.text("project_id")) {
            continue;
        }
        // A copy of a database, or one whose project has moved, holds plans that are here already.
        let is_known = Plan::is_id(&row.text("id")) && Files::plan_file(&places.state, &row.text("id")).exists();
        if !is_known && records.plan(&row.text("id"))?.is_none() {
            imported.push(convert(row, tasks, &mut warnings));
        }
    }
    let orphans: usize = by_plan.values().map(Vec::len).sum();
    warnings.extend((orphans > 0).then(|| format!("{} of no plan were not imported", text::count(orphans, "task"))));

    imported.sort_by_key(|Document { plan, .. }| plan.created_at);
    rename_twins(&mut records, &mut imported, &mut warnings)?;
    for Document { plan, tasks } in &imported {
        records.put_plan(plan)?;
        tasks.iter().try_for_each(|task| records.put_task(plan, task))?;
        let data = json!({ "from": path });
        records.log(&Event { kind: "pack.imported".into(), plan: plan.id.clone(), at: Time::now(), data })?;
    }
    records.commit()?;
    if !imported.is_empty() {
        progress.status("Imported", &format!("{} from {}", text::count(imported.len(), "plan"), old.display()));
    }
    warnings.iter().for_each(|warning| progress.warn(warning));
    Ok(())
}

/// The projects whose plans do not belong here.
fn other_projects<'a>(places: &Places, projects: &'a [Row]) -> Vec<&'a Row> {
    let folder = |project: &Row| PathBuf::from(project.text("path"));
    let is_ours = |project: &Row| places.is_this_project(&folder(project));
    // If none is ours, ours may have moved: it is then the only one, or one whose folder is gone.
    let may_have_moved = !projects.iter().any(is_ours);
    let is_moved = |project: &Row| may_have_moved && (projects.len() == 1 || !folder(project).exists());
    projects.iter().filter(|project| !is_ours(project) && !is_moved(project)).collect()
}

/// A row by column name, since the columns differ between layouts.
struct Row(HashMap<String, Cell>);

impl Row {
    fn text(&self, column: &str) -> String {
        match self.0.get(column) {
            Some(Cell::Text(text)) => text.clone(),
            Some(Cell::Blob(bytes)) => String::from_utf8_lossy(bytes).into_owned(),
            Some(Cell::Integer(number)) => number.to_string(),
            _ => String::new(),
        }
    }

    fn number(&self, column: &str) -> i64 {
        match self.0.get(column) {
            Some(Cell::Integer(number)) => *number,
            Some(Cell::Real(number)) => *number as i64,
            _ => 0,
        }
    }

    fn time(&self, column: &str) -> Time {
        Time::from_millis(self.number(column))
    }
}

/// Reads a copy, with its log: even a read-only connection leaves files beside a database.
fn read_copy(old: &Path) -> Result<[Vec<Row>; 3]> {
    let scratch = tempfile::tempdir()?;
    let (old, copy) = (files::real_path(old), scratch.path().join("copy"));
    let with = |path: &Path, ending: &str| PathBuf::from(format!("{}{ending}", path.display()));
    let endings = ["", "-wal", "-journal"];
    let stamps = || endings.map(|end| with(&old, end).metadata().ok().map(|file| (file.len(), files::modified(&file))));
    for _ in 0..20 {
        let before = stamps();
        for ending in endings {
            files::optional(fs_err::remove_file(with(&copy, ending)))?;
            if let Some(mut file) = files::optional(fs_err::File::open(with(&old, ending)))? {
                std::io::copy(&mut file, &mut fs_err::File::create(with(&copy, ending))?)?;
            }
        }
        if stamps() == before {
            let connection = Connection::open(&copy)?;
            return Ok([
                read_table(&connection, "plan")?,
                read_table(&connection, "task")?,
                read_table(&connection, "project")?,
            ]);
        }
    }
    Err(Error::failed("another program keeps writing to it"))
}

fn read_table(connection: &Connection, table: &str) -> Result<Vec<Row>> {
    let sql = "SELECT count(*) FROM sqlite_schema WHERE type = 'table' AND name = ?";
    if !connection.query_row(sql, [table], |row| row.get::<_, bool>(0))? {
        return Ok(Vec::new());
    }
    let mut query = connection.prepare(&format!("SELECT * FROM {table}"))?;
    let columns: Vec<_> = query.column_names().map(str::to_owned).collect();
    if table != "project" && !columns.iter().any(|column| column == "title") {
        return Err(Error::failed("its tables are not agentbook's"));
    }
    let read = |row: &rusqlite::Row<'_>| {
        let cells = columns.iter().enumerate().map(|(index, name)| Ok((name.clone(), row.get(index)?)));
        cells.collect::<rusqlite::Result<_>>().map(Row)
    };
    let rows = query.query_map([], read)?.collect::<rusqlite::Result<_>>()?;
    Ok(rows)
}

fn convert(row: &Row, mut task_rows: Vec<Row>, warnings: &mut Vec<String>) -> Document {
    let name = Some(row.text("name")).filter(|name| !name.is_empty()).unwrap_or_else(|| row.text("title"));
    let stage = Stage::from_word(&row.text("status")).unwrap_or_else(|| {
        warnings.push(format!("{name}: its status was `{}`, which is unknown, so it is paused", row.text("status")));
        Stage::Paused
    });
    let plan = Plan {
        name: Some(name.clone()),
        updated_at: task_rows.iter().map(|task| task.time("updated_at")).fold(row.time("updated_at"), Time::max),
        stage: Some(stage),
        title: Some(row.text("title")),
        description: row.text("description"),
        spec: row.text("spec"),
        document: row.text("document"),
        created_by: row.text("created_by"),
        ..Plan::new(row.text("id"), row.time("created_at"))
    };
    task_rows.sort_by_key(|row| (row.number("position"), row.number("created_at")));
    let ids: HashMap<_, _> = (0..).zip(&task_rows).map(|(index, row)| (row.text("id"), id_after('t', index))).collect();
    let mut remark = |task: &mut Task, text: String| {
        warnings.push(format!("{name}/{}: {text}", task.id));
        task.add_note(&format!("On import: {text}"), Time::now());
    };
    let mut tasks = Vec::new();
    for (index, row) in (0..).zip(&task_rows) {
        let mut task = Task {
            id: id_after('t', index),
            body: Some(row.text("description")).filter(|text| !text.trim().is_empty()),
            uuid: Some(row.text("id")),
            created_at: Some(row.time("created_at")),
            updated_at: Some(row.time("updated_at")),
            priority: row.number("priority"),
            assignee: row.text("assignee"),
            session: row.text("session_id"),
            worktree: row.text("worktree_dir"),
            ..Task::new(row.text("title"))
        };
        task.add_note(&row.text("notes"), row.time("updated_at"));
        let status = Status::read(&row.text("status"));
        task.set_status(status.unwrap_or(Status::NeedsGuidance), row.time("updated_at"));
        if status.is_none() {
            remark(&mut task, format!("its status was `{}`, which is unknown", row.text("status")));
        }
        for needed in graph::split_list(&row.text("depends_on")) {
            match ids.get(needed) {
                Some(id) if task.depends_on.contains(id) => {}
                Some(id) => task.depends_on.push(id.clone()),
                None => remark(&mut task, format!("it depended on `{needed}`, which is no task of this plan")),
            }
        }
        tasks.push(task);
    }
    for (position, cycle) in graph::cycles(&tasks, usize::MAX) {
        tasks[position].depends_on.retain(|needed| Some(needed) != cycle.get(1));
        remark(&mut tasks[position], format!("its first link in the cycle {} is dropped", graph::spell(&cycle)));
    }
    Document { plan, tasks }
}

/// Of plans with one name, the youngest that is not archived keeps it.
fn rename_twins(records: &mut dyn Records, imported: &mut [Document], warnings: &mut Vec<String>) -> Result<()> {
    let mut plans: Vec<_> = imported.iter_mut().rev().map(|document| &mut document.plan).collect();
    plans.sort_by_key(|plan| plan.stage == Some(Stage::Archived));
    let mut taken = HashSet::new();
    for plan in plans {
        let name = plan.name.clone().unwrap_or_default();
        if !taken.insert(name.clone()) || !records.named(&name)?.is_empty() {
            let ending = plan.id.get(plan.id.len().saturating_sub(6)..).unwrap_or(&plan.id);
            warnings.push(format!("two plans are named `{name}`, so {} is now `{name}-{ending}`", plan.id));
            plan.name = Some(format!("{name}-{ending}"));
        }
    }
    Ok(())
}
