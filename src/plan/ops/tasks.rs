//! Adding and changing tasks.

use serde_json::json;

pub use super::edit::ChangedTask;
use super::edit::{Edit, edit_plan};
use super::find::{TaskName, locate_task};
use super::transaction::{read_dependencies, read_task};
use crate::error::{Code, Error, Result};
use crate::plan::Context;
use crate::plan::model::{PlanHandle, Task, id_after, is_uuid};
use crate::plan::rules::refusal::require_unlocked;
use crate::plan::rules::task_change::{self, TaskChange};
use crate::plan::rules::{checks, graph};
use crate::text;
use crate::verify::{Outcome, Part};

/// Adds `task` to a plan, and gives it its id. `depends_on` has task names, separated by commas.
pub fn add(context: &Context<'_>, handle: &PlanHandle, task: Task, depends_on: &str) -> Result<ChangedTask> {
    let mut task = task_change::validate_new(task)?;
    edit_plan(context, handle, |edit| {
        task.id = id_after('t', edit.transaction.last_task_number(&edit.plan.id)?);
        if edit.transaction.task(&edit.plan.id, &task.id)?.is_some() {
            return Err(Error::new(Code::TooLarge, "the plan has run out of task numbers"));
        }
        task.depends_on = resolve_dependencies(edit, depends_on)?;
        edit.insert_task(&mut task)?;
        edit.log("task.added", json!({ "taskId": task.id, "title": task.title }))?;
        edit.changed(task)
    })
}

/// How a try at changing a task ended.
enum Attempt {
    Changed(Box<ChangedTask>),
    /// Nothing was written, because these checks must pass first.
    NeedsChecks(Part),
}

/// Changes a task, once any checks that the change calls for have passed.
///
/// Which checks are due is decided under the lock, so of two tasks that end together, one is the plan's last. The
/// checks run outside it, so that they hold up no other worker.
pub fn change(context: &Context<'_>, name: TaskName<'_>, change: &TaskChange) -> Result<ChangedTask> {
    let (handle, id) = locate_task(context, name)?;
    let (mut passed, mut outcomes) = (Vec::new(), Vec::new());
    loop {
        let part = match edit_plan(context, &handle, |edit| try_change(edit, &id, change, &passed, &outcomes))? {
            Attempt::NeedsChecks(part) => part,
            Attempt::Changed(changed) => {
                if let Some(warning) = task_change::holder_warning(&changed.entry.task, change) {
                    context.progress.warn(&warning);
                }
                return Ok(ChangedTask { checks: outcomes, ..*changed });
            }
        };
        super::checks::run(context, part, &mut outcomes)?;
        if let Some(failed) = outcomes.iter().find(|outcome| !outcome.passed) {
            edit_plan(context, &handle, |edit| note_failure(edit, &id, change, failed))?;
            return Err(checks::failure(&id, change, part, failed));
        }
        passed.push(part);
    }
}

/// Makes the change, unless it calls for checks other than those that have `passed` with these `outcomes`.
fn try_change(
    edit: &mut Edit<'_>,
    id: &str,
    change: &TaskChange,
    passed: &[Part],
    outcomes: &[Outcome],
) -> Result<Attempt> {
    let old = read_task(edit.transaction, &edit.plan, id)?;
    let mut new = prepare(edit, &old, change)?;
    let counts = edit.transaction.counts(&edit.plan.id)?;
    if let Some(part) = checks::due(&old, change, &counts).into_iter().find(|part| !passed.contains(part)) {
        return Ok(Attempt::NeedsChecks(part));
    }
    for outcome in outcomes {
        new.add_note(&checks::evidence(outcome), edit.now);
    }
    Ok(Attempt::Changed(edit.save_task(&old, new, change)?.into()))
}

/// Keeps a failed check on the task as a note, with the note of the change that it stopped.
fn note_failure(edit: &mut Edit<'_>, id: &str, stopped: &TaskChange, failed: &Outcome) -> Result<()> {
    let change = TaskChange {
        note: Some(text::join(stopped.note.iter().cloned().chain([checks::evidence(failed)]), "\n")),
        author: stopped.author.clone().or(stopped.assignee.clone()),
        ..TaskChange::default()
    };
    let old = read_task(edit.transaction, &edit.plan, id)?;
    let new = prepare(edit, &old, &change)?;
    edit.save_task(&old, new, &change).map(drop)
}

/// The task as `change` would leave it, if the rules allow that.
fn prepare(edit: &mut Edit<'_>, old: &Task, change: &TaskChange) -> Result<Task> {
    require_unlocked(old).map_err(|refusal| refusal.to_change_error())?;
    let mut task = old.clone();
    if let Some(list) = &change.depends_on {
        task.depends_on = resolve_dependencies(edit, list)?;
        refuse_cycle(edit, &task)?;
    }
    let dependencies = read_dependencies(edit.transaction, &edit.plan, &task)?;
    task_change::check(&task, change, &edit.plan, &dependencies, edit.now)
        .map_err(|refusal| refusal.to_change_error())?;
    task_change::apply(task, change, edit.now)
}

/// The ids of the tasks named in `list`, which must all be of this plan.
fn resolve_dependencies(edit: &mut Edit<'_>, list: &str) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    for name in graph::split_list(list) {
        let is_this = |plan: &str| plan == edit.plan.id || Some(plan) == edit.plan.name.as_deref();
        let (plan, id) = name.rsplit_once('/').unwrap_or((&edit.plan.id, name));
        let named = (is_this(plan) && !is_uuid(id)).then(|| edit.transaction.task(&edit.plan.id, id)).transpose()?;
        let found = match named.flatten() {
            Some(task) => Some(task.id),
            None => edit.transaction.find_uuid(name)?.filter(|key| key.plan == edit.plan.id).map(|key| key.task),
        };
        let id = found.ok_or_else(|| {
            Error::new(Code::NotFound, format!("dependency not found: {name}"))
                .hint(format!("a task can depend only on tasks of its own plan, {}", edit.plan.label()))
        })?;
        if !ids.contains(&id) {
            ids.push(id);
        }
    }
    Ok(ids)
}

fn refuse_cycle(edit: &mut Edit<'_>, task: &Task) -> Result<()> {
    let needs_of =
        |id: &str| Ok(edit.transaction.task(&edit.plan.id, id)?.map(|task| task.depends_on).unwrap_or_default());
    let Some(cycle) = graph::cycle_through(task, needs_of)? else { return Ok(()) };
    Err(Error::new(Code::Cycle, format!("that would make a dependency cycle: {}", graph::spell(&cycle)))
        .hint("take one of those links out with `task update --depends-on`"))
}
