//! Deleting tasks. The history keeps each whole, and its id is not given out again.

use serde_json::json;

use super::edit::{Edit, edit_plan};
use super::find::{TaskName, locate_tasks};
use super::transaction::read_task;
use crate::error::{Code, Error, Flag, Result};
use crate::plan::Context;
use crate::plan::model::{Event, Status, Task};
use crate::plan::rules::task_change::TaskChange;
use crate::plan::store::{Found, Select};

/// Deletes the tasks, and returns their full names. With `force`, others lose their links to them.
pub fn delete(context: &Context<'_>, names: &[TaskName<'_>], force: bool) -> Result<Vec<String>> {
    let mut deleted = Vec::new();
    for (handle, ids) in locate_tasks(context, names)? {
        deleted.extend(edit_plan(context, &handle, |edit| {
            let tasks: Vec<_> =
                ids.iter().map(|id| read_task(edit.transaction, &edit.plan, id)).collect::<Result<_>>()?;
            let is_held =
                |task: &&Task| task.status == Status::InProgress && task.lease.is_some() && !task.has_lapsed(edit.now);
            if let Some(held) = tasks.iter().find(is_held).filter(|_| !force) {
                let error = Error::new(Code::NotHolder, format!("{} is held by {}", held.id, held.assignee));
                return Err(error.flag_hint(Flag::Force, "`--force` overrides this"));
            }
            unlink(edit, &tasks, force)?;
            for task in &tasks {
                edit.transaction.remove_task(&edit.plan, &task.id)?;
                edit.log(Event::DELETED, json!({ "taskId": task.id, "title": task.title, "task": task }))?;
            }
            Ok(ids.iter().map(|id| format!("{}/{id}", edit.plan.label())).collect::<Vec<_>>())
        })?);
    }
    Ok(deleted)
}

/// Takes the links to `doomed` out of the tasks that stay.
fn unlink(edit: &mut Edit<'_>, doomed: &[Task], force: bool) -> Result<()> {
    let keys: Vec<_> = doomed.iter().map(|task| (&*edit.plan.id, &*task.id)).collect();
    let uuids: Vec<_> = doomed.iter().flat_map(|task| task.uuids_in(&edit.plan)).collect();
    let mut linked = edit.transaction.select(Select::Subtasks(&keys))?;
    linked
        .extend(edit.transaction.select(Select::Dependents(&keys, &Vec::from_iter(uuids.iter().map(String::as_str))))?);
    for Found { plan, task } in linked {
        let is_doomed = |id: &String| plan == edit.plan.id && doomed.iter().any(|task| task.id == *id);
        let plan = edit.transaction.plan(&plan)?.unwrap_or_default();
        let old = read_task(edit.transaction, &plan, &task.id)?;
        let mut new = Task { parent: old.parent.clone().filter(|parent| !is_doomed(parent)), ..old.clone() };
        new.depends_on.retain(|needed| !is_doomed(needed) && !uuids.contains(needed));
        if is_doomed(&old.id) || new == old {
            continue;
        } else if !force {
            let how = if new.parent == old.parent { "depends on" } else { "is a subtask of" };
            return Err(Error::new(
                Code::Conflict,
                format!("{}/{} {how} a task that would be deleted", plan.label(), old.id),
            )
            .flag_hint(Flag::Force, "delete it too, or pass `--force` to take that link out"));
        }
        let (store, now, user) = (edit.store, edit.now, edit.user);
        Edit { transaction: &mut *edit.transaction, store, plan, now, user }.save_task(
            &old,
            new,
            &TaskChange::default(),
        )?;
    }
    Ok(())
}
