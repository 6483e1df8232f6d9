//! Which tasks are ready, in what order, and why none is.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use crate::error::{Code, Error};
use crate::plan::model::{Counts, Links, Plan, Status, Task, TaskEntry, Time};

/// The order in which ready tasks are claimed, lowest first. Ties stay in the order in which the tasks were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub priority: i64,
    /// When the task was created. One that keeps no time of its own is no older than the one before it.
    pub age: Time,
}

/// Those of a plan's `tasks` that can be claimed, in their own order, each with its rank. `completed_elsewhere` has
/// the UUIDs of the tasks of other plans that are completed.
pub fn ready_tasks<'a>(
    plan: &Plan,
    tasks: &'a [Task],
    completed_elsewhere: &HashSet<String>,
    now: Time,
) -> Vec<(Rank, &'a Task)> {
    if !plan.is_workable() {
        return Vec::new();
    }
    let completed = tasks.iter().filter(|task| task.status == Status::Completed).map(|task| &task.id);
    let completed: HashSet<_> = completed.chain(completed_elsewhere).collect();
    let parents: HashSet<_> = tasks.iter().filter(|task| task.is_open()).flat_map(|task| &task.parent).collect();
    let (mut ready, mut age) = (Vec::new(), Time::default());
    for task in tasks {
        age = task.created_in(plan).max(age);
        let is_clear =
            || task.depends_on.iter().all(|needed| completed.contains(needed)) && !parents.contains(&task.id);
        if task.is_free(now) && is_clear() {
            ready.push((Rank { priority: task.priority, age }, task));
        }
    }
    ready
}

/// The full names of the pending tasks that no waiting will make ready. Those that depend on a cancelled one directly
/// come first.
pub fn behind_cancelled(entries: &[TaskEntry]) -> Vec<String> {
    let (mut waiting, mut stuck) = (HashMap::<String, Vec<String>>::new(), IndexSet::new());
    for entry in entries.iter().filter(|entry| entry.task.status == Status::Pending && !entry.task.is_locked()) {
        let Links { waits_on, open_subtasks, .. } = &entry.links;
        stuck.extend(waits_on.iter().any(|obstacle| obstacle.is_cancelled()).then(|| entry.name()));
        for needed in waits_on.iter().map(|obstacle| &obstacle.name).chain(open_subtasks) {
            waiting.entry(entry.full_name(needed)).or_default().push(entry.name());
        }
    }
    let mut position = 0;
    while let Some(name) = stuck.get_index(position) {
        let behind = waiting.remove(name).unwrap_or_default();
        stuck.extend(behind);
        position += 1;
    }
    stuck.into_iter().collect()
}

/// The error that says why no task is ready, so that a worker can tell "wait" from "finished".
///
/// `counts` are those of the workable plans, and `stuck` names the tasks that `behind_cancelled` found in them.
/// `given` is how many tasks would be ready if they had not been given to other workers.
pub fn nothing_ready(counts: &[Counts], stuck: &[String], given: usize) -> Error {
    let sum = |status| counts.iter().map(|counts| counts.with(status)).sum::<i64>();
    let kinds = [
        (sum(Status::InProgress), "in progress"),
        (given as i64, "assigned to other workers"),
        (sum(Status::Pending) - (stuck.len() + given) as i64, "waiting on others"),
        (stuck.len() as i64, "stuck behind a cancelled task"),
        (sum(Status::Blocked), "blocked"),
        (sum(Status::NeedsGuidance), "in need of guidance"),
    ];
    let open: Vec<_> =
        kinds.iter().filter(|(count, _)| *count > 0).map(|(count, how)| format!("{count} {how}")).collect();
    let why = if open.is_empty() { "none is left to do".to_owned() } else { open.join(", ") };
    let error = Error::new(Code::NothingReady, format!("no task is ready: {why}"));
    match stuck.first() {
        Some(name) => {
            error.hint(format!("{name} depends on a cancelled task: change that with `task update`, or cancel it too"))
        }
        None => error,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::model::Status::{Blocked, Cancelled, Completed, InProgress, Pending};
    use crate::plan::model::{Activation, Stage};
    use crate::plan::rules::samples::{entries, held, lapsed, now, plan, task};

    #[test]
    fn a_task_is_ready_when_free_in_a_workable_plan_with_its_dependencies_completed() {
        let (a, b) = (|status| task("a", status, &[]), || task("b", Pending, &["a"]));
        let cases: [(_, _, &[&str]); 11] = [
            (None, vec![a(Pending), b()], &["a"]),
            (None, vec![a(InProgress), b()], &[]),
            (None, vec![a(Completed), b()], &["b"]),
            (None, vec![a(Cancelled), b()], &[]),
            (None, vec![Task { activation: Activation::Locked, ..a(Pending) }, b()], &[]),
            (None, vec![task("c", Pending, &[]), Task { parent: Some("c".into()), ..a(Pending) }], &["a"]),
            (None, vec![task("c", Pending, &[]), Task { parent: Some("c".into()), ..a(Cancelled) }], &["c"]),
            (None, vec![held()], &[]),
            (None, vec![lapsed()], &["t001"]),
            (Some(Stage::Draft), vec![a(Pending)], &["a"]),
            (Some(Stage::Paused), vec![a(Pending)], &[]),
        ];
        for (stage, tasks, expected) in cases {
            let ready: Vec<_> =
                ready_tasks(&plan(stage), &tasks, &HashSet::new(), now()).iter().map(|(_, task)| &*task.id).collect();
            assert_eq!(ready, expected, "{tasks:?}");
            let shown = entries(plan(stage), tasks.clone()).into_iter().filter(|entry| entry.is_ready());
            assert_eq!(shown.map(|entry| entry.task.id).collect::<Vec<_>>(), expected, "{tasks:?}");
        }
    }

    #[test]
    fn priority_comes_before_age() {
        let with = |id, priority, created: Option<i64>| Task {
            priority,
            created_at: created.map(Time::from_millis),
            ..task(id, Pending, &[])
        };
        let tasks =
            [with("lax", 1, Some(1)), with("old", 0, Some(2)), with("timeless", 0, None), with("urgent", -1, Some(3))];
        let mut ready = ready_tasks(&plan(None), &tasks, &HashSet::new(), now());
        ready.sort_by_key(|(rank, _)| *rank);
        assert_eq!(ready.iter().map(|(_, task)| &*task.id).collect::<Vec<_>>(), ["urgent", "old", "timeless", "lax"]);
    }

    #[test]
    fn a_worker_is_told_whether_waiting_will_help() {
        for (first, expected) in [
            (InProgress, "1 in progress, 2 waiting on others"),
            (Blocked, "2 waiting on others, 1 blocked"),
            (Cancelled, "2 stuck behind a cancelled task"),
        ] {
            let tasks = vec![task("a", first, &[]), task("b", Pending, &["a"]), task("c", Pending, &["b"])];
            let (counts, entries) = (Counts::of(&tasks), entries(plan(None), tasks));
            let stuck = behind_cancelled(&entries);
            assert_eq!(nothing_ready(&[counts], &stuck, 0).message, format!("no task is ready: {expected}"));
        }
        assert_eq!(nothing_ready(&[], &[], 0).message, "no task is ready: none is left to do");
    }
}
