//! Changing a task: whether a change is allowed, what it does, and what the history says of it.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::not_blank;
use super::refusal::{Refusal, require_workable};
use crate::error::{Code, Error, Result};
use crate::plan::model::{Lease, Plan, Status, Task, Time};
use crate::sys::words::Word;

/// What to change about a task. `None` leaves a field as it is, and an empty text clears it.
#[derive(Clone, Default)]
pub struct TaskChange {
    pub title: Option<String>,
    pub body: Option<String>,
    pub status: Option<Status>,
    pub priority: Option<i64>,
    /// Task names, separated by commas.
    pub depends_on: Option<String>,
    /// Who takes the task over, and unless `author` is set, who is asking.
    pub assignee: Option<String>,
    /// Who is asking, if that should not make the task theirs.
    pub author: Option<String>,
    pub session: Option<String>,
    pub worktree: Option<String>,
    pub note: Option<String>,
    pub lease: Option<Duration>,
    /// Run the project's verification before completing it.
    pub verify: bool,
    /// Skip `check`, and the plan's final checks.
    pub force: bool,
    /// Let `assignee` replace a holder, or redo a closed task. In agentbook, a coordinator hands tasks out so.
    pub may_reassign: bool,
}

impl TaskChange {
    /// The same change, which also makes the task pending and unassigned.
    pub fn releasing(self) -> Self {
        Self {
            status: Some(Status::Pending),
            author: self.author.or(self.assignee),
            assignee: Some(String::new()),
            ..self
        }
    }

    /// Who is asking, if they gave a name.
    pub fn asker(&self) -> Option<&str> {
        self.author.as_deref().or(self.assignee.as_deref()).filter(|name| !name.is_empty())
    }
}

/// Checks the texts of a task that is to be added, and trims them.
pub fn validate_new(task: Task) -> Result<Task> {
    let title = not_blank("the title", &task.title)?;
    let category = task.category.as_ref().map(|text| not_blank("--category", text)).transpose()?;
    let done_when = task.done_when.iter().map(|text| not_blank("--done-when", text)).collect::<Result<_>>()?;
    if let Some(body) = &task.body {
        not_blank("--body", body)?;
    }
    Ok(Task { title, category, done_when, ..task })
}

/// Whether `change` may be made to `task`. `dependencies` are the tasks that it depends on.
pub fn check(task: &Task, change: &TaskChange, plan: &Plan, dependencies: &[Task], now: Time) -> Result<(), Refusal> {
    if change.force {
        return Ok(());
    }
    if let Some(asker) = change.asker()
        && is_for_holder_only(task, change, now)
        && !task.assignee.is_empty()
        && asker != task.assignee
    {
        return Err(Refusal::not_holder(task, asker));
    }
    if change.status.is_some_and(|status| is_start(task, status, now)) {
        require_workable(plan)?;
        require_completed(task, dependencies)?;
    }
    Ok(())
}

/// Whether `change` would undo the claim or the result of the task's assignee.
fn is_for_holder_only(task: &Task, change: &TaskChange, now: Time) -> bool {
    let is_taking = matches!(change.status, None | Some(Status::InProgress));
    match (task.status, change.status) {
        (_, None) if change.assignee.is_none() || change.may_reassign => false,
        (Status::InProgress, _) => !(is_taking && task.has_lapsed(now)),
        (_, Some(Status::Pending | Status::InProgress)) if change.may_reassign => false,
        // A worker whose lease lapsed must hear that another has finished its task.
        (status, _) => status.is_closed(),
    }
}

/// Whether giving `task` this status starts work on it. Work that has started may be finished, whatever has become
/// of its plan or its dependencies.
fn is_start(task: &Task, status: Status, now: Time) -> bool {
    match status {
        Status::InProgress => task.status != Status::InProgress || task.has_lapsed(now),
        Status::Completed => !matches!(task.status, Status::InProgress | Status::Completed),
        Status::Pending | Status::Blocked | Status::NeedsGuidance | Status::Cancelled => false,
    }
}

fn require_completed(task: &Task, dependencies: &[Task]) -> Result<(), Refusal> {
    let open = dependencies.iter().filter(|needed| needed.status != Status::Completed);
    let open: Vec<_> = open.map(|needed| (needed.id.clone(), needed.state_word())).collect();
    if open.is_empty() { Ok(()) } else { Err(Refusal::WaitsOnDependencies { task: task.id.clone(), open }) }
}

/// `task` as `change` leaves it. `change.depends_on` is the caller's to resolve, since that takes the store.
pub fn apply(mut task: Task, change: &TaskChange, now: Time) -> Result<Task> {
    if let Some(title) = &change.title {
        task.title = not_blank("--title", title)?;
    }
    task.body = change.body.clone().or(task.body).filter(|body| !body.trim().is_empty());
    task.priority = change.priority.unwrap_or(task.priority);
    assign(&mut task, change);
    if let Some(status) = change.status {
        task.set_status(status, now);
    }
    if let Some(note) = &change.note {
        task.add_note(note, now);
    }
    task.lease = next_lease(&task, change, now)?;
    Ok(task)
}

/// Sets who has the task, and where. A new assignee does not inherit the old one's session and worktree.
fn assign(task: &mut Task, change: &TaskChange) {
    if let Some(assignee) = &change.assignee {
        if !task.assignee.is_empty() && *assignee != task.assignee {
            task.session.clear();
            task.worktree.clear();
        }
        task.assignee.clone_from(assignee);
    }
    if let Some(session) = &change.session {
        task.session.clone_from(session);
    }
    if let Some(worktree) = &change.worktree {
        task.worktree.clone_from(worktree);
    }
}

/// The lease of a task that has had the rest of `change`. Its holder renews it by a note, a status or an assignment.
fn next_lease(task: &Task, change: &TaskChange, now: Time) -> Result<Option<Lease>> {
    let is_holder = change.asker().is_none_or(|asker| asker == task.assignee);
    let renews = change.note.is_some() || change.status.is_some() || change.assignee.is_some();
    match change.lease {
        Some(_) if task.status != Status::InProgress => {
            Err(Error::new(Code::NotReady, format!("{} is not in progress, so it can have no lease", task.id)))
        }
        Some(length) => Ok(Some(Lease::new(length, now))),
        None if is_holder && renews => Ok(task.lease.map(|lease| lease.renewed(now))),
        None => Ok(task.lease),
    }
}

/// The type and the data of the event that records a change from `old` to `new`.
pub fn event(old: &Task, new: &Task, change: &TaskChange) -> (String, Value) {
    let mut previous = Map::new();
    let mut keep_if = |is_replaced: bool, key: &str, value: Value| {
        if is_replaced {
            previous.insert(key.to_owned(), value);
        }
    };
    keep_if(new.title != old.title, "title", json!(old.title));
    keep_if(new.body != old.body, "body", json!(old.body.as_deref().unwrap_or_default()));
    keep_if(new.priority != old.priority, "priority", json!(old.priority));
    keep_if(new.depends_on != old.depends_on, "dependsOn", json!(old.depends_on));
    keep_if(new.assignee != old.assignee && !old.assignee.is_empty(), "assignee", json!(old.assignee));
    let kind = match change.status {
        Some(status) => status.word(),
        None if change.note.is_some() && previous.is_empty() => "note",
        None => "updated",
    };
    let data = json!({
        "taskId": new.id,
        "note": change.note,
        "assignee": change.asker(),
        "forced": change.force.then_some(true),
        "previous": (!previous.is_empty()).then_some(previous),
    });
    (format!("task.{kind}"), data)
}

/// A warning for someone who has changed a task that is another's. Anyone may add a note, but a worker that has lost
/// its lease should stop.
pub fn holder_warning(task: &Task, change: &TaskChange) -> Option<String> {
    let is_taken = !task.assignee.is_empty() && (task.status == Status::InProgress || task.status.is_closed());
    let asker = change.asker().filter(|asker| is_taken && *asker != task.assignee)?;
    Some(Refusal::not_holder(task, asker).to_error().message)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::model::Stage;
    use crate::plan::model::Status::{Blocked, Cancelled, Completed, InProgress, Pending};
    use crate::plan::rules::samples::{MINUTE, anns, held, lapsed, now, plan, task};

    fn to(status: Status) -> TaskChange {
        TaskChange { status: Some(status), ..TaskChange::default() }
    }

    fn by(name: &str, change: TaskChange) -> TaskChange {
        TaskChange { assignee: Some(name.into()), ..change }
    }

    fn note_from(name: &str) -> TaskChange {
        TaskChange { note: Some("a note".into()), author: Some(name.into()), ..TaskChange::default() }
    }

    #[test]
    fn only_the_holder_may_undo_a_claim_or_a_result() {
        let reassigning = |change| TaskChange { may_reassign: true, ..by("bob", change) };
        for (case, task, change, is_allowed) in [
            ("the holder completes", held(), by("ann", to(Completed)), true),
            ("someone unnamed completes", held(), to(Completed), true),
            ("another completes", held(), by("bob", to(Completed)), false),
            ("another takes over", held(), by("bob", TaskChange::default()), false),
            ("another releases", held(), by("bob", TaskChange::default()).releasing(), false),
            ("another forces", held(), TaskChange { force: true, ..by("bob", to(Completed)) }, true),
            ("another adds a note", held(), note_from("bob"), true),
            ("another takes a lapsed task", lapsed(), by("bob", to(InProgress)), true),
            ("another completes a lapsed task", lapsed(), by("bob", to(Completed)), false),
            ("another restarts a completed task", anns(Completed), by("bob", to(InProgress)), false),
            ("another reopens a cancelled task", anns(Cancelled), by("bob", to(Pending)), false),
            ("another picks up a blocked task", anns(Blocked), by("bob", to(InProgress)), true),
            ("a coordinator reassigns", held(), reassigning(TaskChange::default()), true),
            ("a coordinator has it redone", anns(Completed), reassigning(to(InProgress)), true),
            ("a coordinator completes", held(), reassigning(to(Completed)), false),
        ] {
            let expected = if is_allowed { Ok(()) } else { Err(Refusal::not_holder(&task, "bob")) };
            assert_eq!(check(&task, &change, &plan(None), &[], now()), expected, "{case}");
        }
    }

    #[test]
    fn only_a_start_needs_a_workable_plan_and_completed_dependencies() {
        let pending = || task("t001", Pending, &[]);
        for (task, status, is_start) in [
            (pending(), InProgress, true),
            (pending(), Completed, true),
            (pending(), Blocked, false),
            (pending(), Cancelled, false),
            (anns(Blocked), InProgress, true),
            (held(), InProgress, false),
            (held(), Completed, false),
            (lapsed(), InProgress, true),
            (lapsed(), Completed, false),
        ] {
            let verdict = |stage, needed| {
                check(&task, &to(status), &plan(Some(stage)), &[self::task("t000", needed, &[])], now()).err()
            };
            let paused = Refusal::PlanNotWorkable { plan: "p".into(), stage: Stage::Paused };
            let waiting =
                Refusal::WaitsOnDependencies { task: "t001".into(), open: vec![("t000".into(), "cancelled")] };
            let case = format!("{} to {status}", task.status);
            assert_eq!(verdict(Stage::Active, Completed), None, "{case}");
            assert_eq!(verdict(Stage::Paused, Completed), is_start.then_some(paused), "{case}");
            assert_eq!(verdict(Stage::Active, Cancelled), is_start.then_some(waiting), "{case}");
        }
    }

    #[test]
    fn the_holder_renews_the_lease_and_it_ends_with_the_work() {
        let (same, renewed) = (held().lease, Some(Lease::new(MINUTE, now())));
        for (case, change, expected) in [
            ("the holder's note", note_from("ann"), renewed),
            ("another's note", note_from("bob"), same),
            ("a new title", TaskChange { title: Some("new".into()), ..TaskChange::default() }, same),
            (
                "a new length",
                TaskChange { lease: Some(MINUTE * 2), ..TaskChange::default() },
                Some(Lease::new(MINUTE * 2, now())),
            ),
            ("completed", to(Completed), None),
            ("released", TaskChange::default().releasing(), None),
        ] {
            assert_eq!(apply(held(), &change, now()).unwrap().lease, expected, "{case}");
        }
        let refused = apply(held(), &TaskChange { lease: Some(MINUTE), ..to(Blocked) }, now());
        assert_eq!(refused.unwrap_err().code, Code::NotReady);
    }

    #[test]
    fn the_event_keeps_what_was_replaced() {
        for (change, kind, previous) in [
            (note_from("ann"), "task.note", Value::Null),
            (to(Completed), "task.completed", Value::Null),
            (TaskChange { priority: Some(2), ..note_from("ann") }, "task.updated", json!({ "priority": 0 })),
            (by("bob", to(InProgress)), "task.in_progress", json!({ "assignee": "ann" })),
        ] {
            let (found, data) = event(&held(), &apply(held(), &change, now()).unwrap(), &change);
            assert_eq!((&*found, &data["previous"]), (kind, &previous));
        }
    }
}
