//! A plan of the user's as a run's source of work: claiming its ready tasks, and saying there what became of each.

use std::collections::HashMap;

use indexmap::IndexSet;

use super::ledger::{Ledger, RunState, SliceRecord, Stage};
use crate::crew::markdown::bullets;
use crate::crew::task::request::{OwnPlan, RunRequest};
use crate::error::{Code, Error, Result};
use crate::plan::Context;
use crate::plan::model::{Lease, MAX_DEPTH, Status, Task, TaskEntry, split_note};
use crate::plan::ops::find::{self, TaskName};
use crate::plan::ops::{claim, query, tasks};
use crate::plan::rules::claim::Claim;
use crate::plan::rules::task_change::{ANSWER, TaskChange};
use crate::sys::{Env, Progress};
use crate::text;

/// Where the work on a completed task is, as its note says.
pub struct Built {
    pub commit: String,
    pub branch: String,
}

/// `flags` as a request to build `PLAN` or `PLAN/TASK`. It fails if none of that is ready.
pub fn request(env: &Env, progress: &dyn Progress, named: &str, flags: RunRequest) -> Result<RunRequest> {
    let context = &Context::native(env, progress);
    let (plan, task) = match find::plan(context, named) {
        Err(_) if named.contains('/') => {
            let entry = find::task(context, TaskName { task: named, plan: None })?;
            (entry.handle(), Some(entry.task.id))
        }
        found => (found?, None),
    };
    let from = OwnPlan { id: plan.id.clone(), task };
    let plan = query::overview(context, &plan)?.plan;
    if plan.is_of_a_crew() {
        return Err(Error::new(Code::Usage, format!("{named} is the record of another run"))
            .hint("`pack crew resume` goes on with that"));
    } else if ready(context, &from, "")?.is_empty() {
        return Err(Error::new(Code::NothingReady, format!("{named} has no task that is ready and given to nobody"))
            .hint(format!("`pack task list --plan {}` shows what each waits for", text::shell_quote(plan.label()))));
    }
    let what = from.task.as_ref().map_or(plan.label().to_owned(), |task| format!("{}/{task}", plan.label()));
    Ok(RunRequest { task: format!("The tasks of {what}"), from: Some(from), ..flags })
}

/// The id of the plan that has the best ready task, if any has one.
pub fn with_ready_task(env: &Env, progress: &dyn Progress) -> Result<Option<String>> {
    let ready = query::ready(&Context::native(env, progress), None, usize::MAX)?;
    Ok(ready.iter().find(|entry| !entry.task.is_kept_from("")).map(|entry| entry.plan.id.clone()))
}

/// The tasks of `from` that `worker` could claim, the best first.
pub fn ready(context: &Context<'_>, from: &OwnPlan, worker: &str) -> Result<Vec<TaskEntry>> {
    let plan = find::plan(context, &from.id)?;
    let mut ready = query::ready(context, Some(&plan), usize::MAX)?;
    ready.retain(|entry| !entry.task.is_kept_from(worker));
    if let Some(top) = &from.task {
        let all = query::tasks(context, &plan)?;
        let parents: HashMap<_, _> =
            all.iter().filter_map(|it| Some((&it.task.id, it.task.parent.as_ref()?))).collect();
        ready.retain(|entry| {
            let upwards = std::iter::successors(Some(&entry.task.id), |id| parents.get(id).copied());
            upwards.take(MAX_DEPTH).any(|id| id == top)
        });
    }
    Ok(ready)
}

/// Takes the best ready task for `worker`, if there is one.
pub fn claim_next(context: &Context<'_>, from: &OwnPlan, worker: &str) -> Result<Option<TaskEntry>> {
    let claim = Claim { assignee: worker.to_owned(), lease: Lease::DEFAULT, session: None, worktree: None, note: None };
    let unless_gone = |claimed: Result<tasks::ChangedTask>| match claimed {
        Err(error) if error.code == Code::NothingReady => Ok(None),
        claimed => claimed.map(|claimed| Some(claimed.entry)),
    };
    if from.task.is_none() {
        return unless_gone(claim::next(context, Some(&find::plan(context, &from.id)?), &claim));
    }
    let take = |entry: &TaskEntry| unless_gone(claim::named(context, name(from, &entry.task.id), &claim)).transpose();
    ready(context, from, worker)?.iter().find_map(take).transpose()
}

fn name<'a>(from: &'a OwnPlan, task: &'a str) -> TaskName<'a> {
    TaskName { task, plan: Some(&from.id) }
}

/// The tasks that `worker` has in progress.
pub fn held(context: &Context<'_>, from: &OwnPlan, worker: &str) -> Result<Vec<TaskEntry>> {
    let mut all = query::in_progress(context, &find::plan(context, &from.id)?)?;
    all.retain(|entry| entry.task.assignee == worker);
    Ok(all)
}

pub fn renew_leases(context: &Context<'_>, from: &OwnPlan, worker: &str) -> Result<()> {
    let change = TaskChange { lease: Some(Lease::DEFAULT), author: Some(worker.to_owned()), ..TaskChange::default() };
    held(context, from, worker)?
        .iter()
        .try_for_each(|it| tasks::change(context, name(from, &it.task.id), &change).map(drop))
}

/// Gives a task that `worker` holds its new `status`, with a `note`.
pub fn set_status(context: &Context<'_>, task: TaskName<'_>, worker: &str, status: Status, note: String) -> Result<()> {
    let change = TaskChange {
        status: Some(status),
        assignee: Some(worker.to_owned()),
        note: Some(note),
        lease: (status == Status::InProgress).then_some(Lease::DEFAULT),
        has_passed_checks: true,
        ..TaskChange::default()
    };
    tasks::change(context, task, &if status == Status::Pending { change.releasing() } else { change }).map(drop)
}

/// A person's answer to `task`, if nothing has been noted since.
pub fn answer_to(task: &Task) -> Option<String> {
    Some(split_note(task.notes.last()?).1.strip_prefix(ANSWER)?.to_owned())
}

/// Gives each claimed task the status of its slices. One that a person or another worker has taken back is left alone.
pub fn write(context: &Context<'_>, ledger: &Ledger) -> Result<()> {
    let (Some(from), worker) = (&ledger.request.from, ledger.plan_name()) else { return Ok(()) };
    let ids: Vec<_> = ledger.tasks.iter().map(|claimed| &*claimed.id).collect();
    let entries = query::tasks_with_ids(context, &find::plan(context, &from.id)?, &ids)?;
    let mut failure = Ok(());
    for claimed in &ledger.tasks {
        let Some(TaskEntry { task, .. }) = entries.iter().find(|entry| entry.task.id == claimed.id) else { continue };
        let slices: Vec<_> = claimed.slices.iter().filter_map(|id| ledger.slice(id)).collect();
        let status = status_of(&slices, ledger.state);
        let is_ours = task.assignee == worker;
        // Once a task is out of progress, by whoever's doing, only a fresh start or a stop changes it.
        let may_write = match status {
            Status::InProgress => {
                let is_starting =
                    slices.iter().all(|record| record.stage == Stage::Waiting || record.stage >= Stage::Halted);
                is_starting && (is_ours || task.assignee.is_empty())
            }
            Status::Pending => is_ours,
            _ => is_ours && task.status == Status::InProgress,
        };
        if may_write && task.status != status && !task.status.is_closed() {
            let note = text::join(slices.iter().map(|record| note(ledger, record)), "\n\n");
            failure = failure.and(set_status(context, name(from, &task.id), &worker, status, note));
        }
    }
    failure
}

fn status_of(slices: &[&SliceRecord], state: RunState) -> Status {
    let is_halted = |id: &String| slices.iter().any(|other| other.slice.id == *id && other.stage == Stage::Halted);
    let is_under_way =
        |record: &&SliceRecord| record.stage < Stage::Halted && !record.slice.depends_on.iter().any(is_halted);
    if slices.iter().all(|record| matches!(record.stage, Stage::Merged | Stage::Ready)) {
        Status::Completed
    } else if state == RunState::Stopped && slices.iter().any(|record| !record.stage.is_final()) {
        Status::Pending
    } else if state == RunState::Running && slices.iter().any(is_under_way) {
        Status::InProgress
    } else if slices.iter().any(|record| record.has_question) {
        Status::NeedsGuidance
    } else if slices.iter().any(|record| record.stage == Stage::Flagged || !record.stage.is_final()) {
        Status::Blocked
    } else {
        Status::NeedsGuidance
    }
}

/// What became of a slice, and the evidence. `built` reads its first line.
fn note(ledger: &Ledger, record: &SliceRecord) -> String {
    let SliceRecord { slice, stage, detail, branch, .. } = record;
    let Some(head) = record.head.as_ref().filter(|_| stage.is_cleared()) else {
        let detail = if detail.is_empty() { String::new() } else { format!(": {detail}") };
        return format!(
            "{} is {stage}{detail}\n\nAny work on it is on the branch {branch}, which `pack crew resume {}` goes on from.",
            slice.id, ledger.id
        );
    };
    let unchecked = record.checks.is_empty().then(|| "No check has run".to_owned());
    let criteria = ledger.task_of(&slice.id).and_then(|task| task.plan.as_ref());
    let claims = record.evidence.iter().filter_map(|given| {
        Some(format!("{}, says the executor: {}", criteria?.criterion(given.criterion)?, given.evidence))
    });
    let evidence = bullets(unchecked.into_iter().chain(record.passed()).chain(claims));
    format!("Commit {head} on {branch} is {stage}: {detail}\n\n{evidence}")
}

/// The commits that crews have noted on the tasks that `entry` builds on, each with that task's name.
///
/// Those are its dependencies and its parents', and its subtasks. One that has no commit stands for its own.
pub fn built_dependencies(context: &Context<'_>, entry: &TaskEntry) -> Result<Vec<(String, Built)>> {
    let plan = entry.handle();
    let dependencies = |of: &TaskEntry| of.links.depends_on.iter().map(|name| of.full_name(name)).collect::<Vec<_>>();
    let subtasks = |of: &TaskEntry| -> Result<Vec<String>> {
        Ok(query::subtasks(context, &of.handle(), &of.task.id)?.iter().map(TaskEntry::name).collect())
    };
    let (mut names, mut parent) = (IndexSet::<_>::from_iter(dependencies(entry)), entry.task.parent.clone());
    for _ in 1..MAX_DEPTH {
        let Some(id) = parent else { break };
        let Some(above) = query::tasks_with_ids(context, &plan, &[&id])?.pop() else { break };
        names.extend(dependencies(&above));
        parent = above.task.parent;
    }
    names.extend(subtasks(entry)?);
    let (mut all, mut position) = (Vec::new(), 0);
    while let Some(name) = names.get_index(position).cloned() {
        position += 1;
        let needed = match find::task(context, TaskName { task: &name, plan: None }) {
            Ok(needed) if needed.task.status == Status::Completed => needed,
            Err(error) if error.code == Code::Unavailable => return Err(error),
            _ => continue,
        };
        let commits = |note: &String| split_note(note).1.lines().filter_map(built).collect::<Vec<_>>();
        match needed.task.notes.iter().rev().map(commits).find(|commits| !commits.is_empty()) {
            Some(commits) => all.extend(commits.into_iter().map(|built| (name.clone(), built))),
            None => names.extend(dependencies(&needed).into_iter().chain(subtasks(&needed)?)),
        }
    }
    Ok(all)
}

/// Reads the first line of a `note`. It is strict, since anyone can write a note and these words become git's arguments.
fn built(line: &str) -> Option<Built> {
    let ["Commit", commit, "on", branch, "is", _] = line.splitn(6, ' ').collect::<Vec<_>>()[..] else { return None };
    let is_commit = commit.len() >= 40 && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_branch = branch.starts_with(char::is_alphabetic)
        && branch.chars().all(|it| it.is_ascii_alphanumeric() || "-/".contains(it));
    (is_commit && is_branch).then(|| Built { commit: commit.to_owned(), branch: branch.to_owned() })
}
