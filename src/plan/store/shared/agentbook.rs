//! Importing agentbook's database into the shared store.
//!
//! agentbook checks nothing, so whatever cannot be kept as it is gets a warning, and a note on its task.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::agentbook_rows::{Row, Tables, read_copy};
use super::database::Database;
use super::moves;
use crate::error::{Code, Result};
use crate::plan::Paths;
use crate::plan::model::{Document, Event, Plan, Stage, Status, Task, Time, id_after};
use crate::plan::rules::graph;
use crate::plan::store::files::plan_file;
use crate::plan::store::interface::{Access, Transaction};
use crate::plan::store::sql::values;
use crate::sys::Progress;
use crate::sys::words::Word;
use crate::{files, text};

/// How much of the end of its id is added to a plan's name, if that name is taken.
const ID_ENDING_LENGTH: usize = 6;

/// Imports the database at `old`, unless that has been done before.
pub fn import_once(database: &Database, paths: &Paths, old: &Path, progress: &dyn Progress) -> Result<()> {
    let path = files::real_path(old).display().to_string();
    let sql = "SELECT 1 FROM imported WHERE path = ?1";
    if !moves::begin_settled(database, paths, None, Access::Read)?.statements.query(sql, values![&*path])?.is_empty() {
        return Ok(());
    }
    let Tables { plans, tasks, projects } = read_copy(old).map_err(|error| {
        let error = error.within(format!("cannot import agentbook's database `{}`", old.display()));
        error.code(Code::InvalidPlan).hint("repair that file, or move it aside to go on without it")
    })?;
    let mut transaction = moves::begin_settled(database, paths, None, Access::Write)?;
    if transaction
        .statements
        .write("INSERT OR IGNORE INTO imported VALUES (?1) RETURNING path", values![&*path])?
        .is_empty()
    {
        return Ok(());
    }
    let mut by_plan: HashMap<String, Vec<Row>> = HashMap::new();
    for row in tasks {
        by_plan.entry(row.text("plan_id")).or_default().push(row);
    }
    let mut imported = Vec::new();
    let mut warnings = Vec::new();
    let others = other_projects(paths, &projects);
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
        let is_known = Plan::is_id(&row.text("id")) && plan_file(&paths.state, &row.text("id")).exists();
        if !is_known && transaction.plan(&row.text("id"))?.is_none() {
            imported.push(convert(row, tasks, &mut warnings));
        }
    }
    let orphans: usize = by_plan.values().map(Vec::len).sum();
    warnings.extend((orphans > 0).then(|| format!("{} of no plan were not imported", text::count(orphans, "task"))));

    imported.sort_by_key(|Document { plan, .. }| plan.created_at);
    rename_duplicates(&mut transaction, &mut imported, &mut warnings)?;
    for Document { plan, tasks } in &imported {
        transaction.put_plan(plan)?;
        tasks.iter().try_for_each(|task| transaction.put_task(plan, task))?;
        transaction.log(&Event::new("pack.imported", &plan.id, Time::now(), json!({ "from": path })))?;
    }
    transaction.commit()?;
    tracing::debug!(from = path, plans = imported.len(), "imported agentbook's database");
    if !imported.is_empty() {
        progress.status("Imported", &format!("{} from {}", text::count(imported.len(), "plan"), old.display()));
    }
    for warning in &warnings {
        progress.warn(warning);
    }
    Ok(())
}

/// The projects whose plans do not belong here.
fn other_projects<'a>(paths: &Paths, projects: &'a [Row]) -> Vec<&'a Row> {
    let folder = |project: &Row| PathBuf::from(project.text("path"));
    let is_ours = |project: &Row| paths.is_this_project(&folder(project));
    // If none is ours, ours may have moved: it is then the only one, or one whose folder is gone.
    let may_have_moved = !projects.iter().any(is_ours);
    let is_moved = |project: &Row| may_have_moved && (projects.len() == 1 || !folder(project).exists());
    projects.iter().filter(|project| !is_ours(project) && !is_moved(project)).collect()
}

/// Makes a plan of agentbook's rows. What it has to change is added to `warnings`.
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
    for (position, text) in graph::break_cycles(&mut tasks) {
        remark(&mut tasks[position], text);
    }
    Document { plan, tasks }
}

/// Makes the plans' names unique. Of those with one name, the youngest that is not archived keeps it.
fn rename_duplicates(
    transaction: &mut dyn Transaction,
    imported: &mut [Document],
    warnings: &mut Vec<String>,
) -> Result<()> {
    let mut plans: Vec<_> = imported.iter_mut().rev().map(|document| &mut document.plan).collect();
    plans.sort_by_key(|plan| plan.stage == Some(Stage::Archived));
    let mut taken = HashSet::new();
    for plan in plans {
        let name = plan.name.clone().unwrap_or_default();
        if !taken.insert(name.clone()) || !transaction.plans_named(&name)?.is_empty() {
            let ending = plan.id.get(plan.id.len().saturating_sub(ID_ENDING_LENGTH)..).unwrap_or(&plan.id);
            warnings.push(format!("two plans are named `{name}`, so {} is now `{name}-{ending}`", plan.id));
            plan.name = Some(format!("{name}-{ending}"));
        }
    }
    Ok(())
}
