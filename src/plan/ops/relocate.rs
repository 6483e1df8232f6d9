//! Moving a plan to another store.

use serde_json::json;

use super::edit::Edit;
use super::plans::refuse_name_clash;
use super::query;
use crate::error::{Code, Error, Result};
use crate::plan::model::{Document, Plan, PlanHandle, PlanOverview, Source, StoreKind, Task, Time};
use crate::plan::store::Transaction;
use crate::plan::{Context, Paths};

const MAX_CLAIMS_SHOWN: usize = 5;

/// Moves a plan with its history. `force` moves it although other worktrees would lose sight of their claims.
#[tracing::instrument(level = "debug", skip_all)]
pub fn move_plan(context: &Context<'_>, handle: &PlanHandle, to: StoreKind, force: bool) -> Result<PlanOverview> {
    if handle.store == to {
        return query::overview(context, handle);
    }
    context.stores.transfer(&handle.id, handle.store, to, |source, target| {
        if to.is_committed() && !force {
            refuse_claims_elsewhere(&context.paths, &source.in_progress(&handle.id, usize::MAX)?)?;
        }
        copy(&context.paths, handle, source, target, to)
    })
}

/// Refuses if another worktree holds one of the `claimed` tasks, since only this one will see the plan's file.
fn refuse_claims_elsewhere(paths: &Paths, claimed: &[Task]) -> Result<()> {
    let is_elsewhere = |task: &&Task| !task.has_lapsed(Time::now()) && !paths.is_this_worktree(&task.worktree);
    let elsewhere: Vec<_> = claimed.iter().filter(is_elsewhere).collect();
    if elsewhere.is_empty() {
        return Ok(());
    }
    let error = Error::new(Code::Conflict, "tasks are claimed in other worktrees, which would lose sight of the plan");
    let claims = elsewhere
        .iter()
        .take(MAX_CLAIMS_SHOWN)
        .map(|task| format!("{} by {} in {}", task.id, task.assignee, task.worktree));
    Err(claims.fold(error, Error::cause).hint("wait for them, release them, or move it anyway with `--force`"))
}

/// Writes the plan from `source` to `target`, which is a transaction on the store `to`.
fn copy(
    paths: &Paths,
    handle: &PlanHandle,
    source: &mut dyn Transaction,
    target: &mut dyn Transaction,
    to: StoreKind,
) -> Result<PlanOverview> {
    let id = &handle.id;
    let plan = source.plan(id)?.ok_or_else(|| Error::new(Code::NotFound, format!("plan not found: {id}")))?;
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
    for event in source.events(id)?.iter().filter(|event| event.plan == *id) {
        target.log(event)?;
    }
    let mut edit = Edit::new(target, to, document.plan);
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
