//! Moving a plan to another store.

use std::collections::BTreeSet;

use serde_json::json;

use super::edit::Edit;
use super::plans::refuse_name_clash;
use super::query;
use crate::error::{Code, Error, Flag, Result};
use crate::plan::model::{Document, Plan, PlanHandle, PlanOverview, Source, StoreKind, Task};
use crate::plan::store::{Select, Transaction, no_such_plan};
use crate::plan::{Context, Paths};
use crate::text;

const MAX_CLAIMS_SHOWN: usize = 5;

/// Moves a plan with its history. `force` moves it although other worktrees would lose sight of their claims.
#[tracing::instrument(level = "debug", skip_all)]
pub fn move_plan(context: &Context<'_>, handle: &PlanHandle, to: StoreKind, force: bool) -> Result<PlanOverview> {
    if handle.store == to {
        return query::overview(context, handle);
    }
    context.stores.transfer(&handle.id, handle.store, to, |source, target| {
        if to < handle.store && !force {
            refuse_claims_elsewhere(&context.paths, source, &handle.id, to)?;
        }
        warn_of_split_links(context, source, &handle.id, to)?;
        copy(context, handle, source, target, to)
    })
}

/// Warns if the plan leaves behind tasks that it is linked to, since a dependency is looked for in its own store.
fn warn_of_split_links(context: &Context<'_>, source: &mut dyn Transaction, id: &str, to: StoreKind) -> Result<()> {
    let Some(plan) = source.plan(id)? else { return Ok(()) };
    let tasks = source.tasks(id)?;
    let own: Vec<_> = tasks.iter().map(|task| task.uuid_in(&plan)).collect();
    let needed: Vec<_> = tasks.iter().flat_map(Task::foreign_dependencies).map(String::as_str).collect();
    let mut linked = source.select(Select::Uuids(&needed))?;
    linked.extend(source.select(Select::Dependents(&[], &Vec::from_iter(own.iter().map(|uuid| &**uuid))))?);
    for other in linked.into_iter().map(|found| found.plan).collect::<BTreeSet<_>>() {
        let other = source.plan(&other)?.unwrap_or_default();
        context.progress.warn(&format!(
            "dependencies link it to a plan that stays, and cannot be met until you run: pack plan move {} --to {to}",
            text::shell_quote(other.label())
        ));
    }
    Ok(())
}

/// Refuses if a task is held from where the store `to` is not seen: another worktree, or another clone.
fn refuse_claims_elsewhere(paths: &Paths, source: &mut dyn Transaction, id: &str, to: StoreKind) -> Result<()> {
    let is_in_sight = |folder: &str| match to.is_committed() {
        true => paths.is_this_worktree(folder),
        false => paths.is_this_project(&paths.root.join(folder)),
    };
    let mut elsewhere = source.in_progress(id, usize::MAX)?;
    elsewhere.retain(|task| !task.has_lapsed(source.now()) && !is_in_sight(&task.worktree));
    if elsewhere.is_empty() {
        return Ok(());
    }
    let error = Error::new(Code::Conflict, "tasks are claimed in other worktrees, which would lose sight of the plan");
    let claims = elsewhere
        .iter()
        .take(MAX_CLAIMS_SHOWN)
        .map(|task| format!("{} by {} in {}", task.id, task.assignee, task.worktree));
    Err(claims
        .fold(error, Error::cause)
        .flag_hint(Flag::Force, "wait for them, release them, or move it anyway with `--force`"))
}

/// Writes the plan from `source` to `target`, which is a transaction on the store `to`.
fn copy(
    context: &Context<'_>,
    handle: &PlanHandle,
    source: &mut dyn Transaction,
    target: &mut dyn Transaction,
    to: StoreKind,
) -> Result<PlanOverview> {
    let (paths, id) = (&context.paths, &handle.id);
    let plan = source.plan(id)?.ok_or_else(|| no_such_plan(id))?;
    if target.plan(id)?.is_some() {
        return Err(Error::new(Code::Conflict, format!("the {to} store already has a plan {id}")));
    }
    refuse_name_clash(target, &plan)?;
    let mut document = Document { plan, tasks: source.tasks(id)? };
    for path in local_paths(&mut document) {
        *path = paths.to_stored(to, &paths.locate_stored(handle.store, path));
    }
    target.put_plan(&document.plan)?;
    for task in &mut document.tasks {
        // A worktree is a path of this machine.
        if to.is_committed() {
            task.worktree.clear();
        }
        target.put_task(&document.plan, task)?;
    }
    for event in source.events(id, None)?.iter().filter(|event| event.plan == *id) {
        target.log(event)?;
    }
    let mut edit = Edit::new(context, target, to, document.plan);
    edit.log("pack.moved", json!({ "from": handle.store, "to": to }))?;
    edit.overview()
}

/// Every path on this machine that the plan holds.
fn local_paths(Document { plan: Plan { references, skills, agents, .. }, tasks }: &mut Document) -> Vec<&mut String> {
    let mut paths = Vec::new();
    for reference in references {
        if !matches!(reference.source, Source::Url { .. }) {
            paths.extend(reference.path.iter_mut().chain(&mut reference.root_path));
        }
        paths.extend(reference.files.iter_mut().flatten().chain(reference.source.local_path()));
    }
    paths.extend(skills.iter_mut().flat_map(|skill| skill.source.local_path().into_iter().chain([&mut skill.path])));
    let sources = agents.iter_mut().map(|agent| &mut agent.source).chain(tasks.iter_mut().map(|task| &mut task.source));
    paths.extend(sources.filter_map(|source| source.as_mut()?.local_path()));
    paths
}
