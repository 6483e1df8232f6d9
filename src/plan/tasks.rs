//! Adding and changing tasks: the rules that hold in both stores.

use std::time::Duration;

use serde_json::{Map, json};

use super::edit::Edit;
use super::model::{Counts, Lease, Stage, Status, Task, id_after, is_uuid, new_uuid};
use super::store::StoreKind;
use super::workspace::unlocked_task;
use super::{Entry, Handle, Workspace, graph};
use crate::error::{Code, Error, Result};
use crate::sys::words::Word;
use crate::text;
use crate::verify::Outcome;

pub(super) const FORCE_HINT: &str = "`--force` overrides this";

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
    pub force: bool,
    /// As in agentbook, where a coordinator hands tasks out: `assignee` may replace a holder, or redo a closed task.
    pub may_reassign: bool,
}

pub struct Changed {
    pub entry: Entry,
    pub counts: Counts,
    pub checks: Vec<Outcome>,
}

impl TaskChange {
    /// The same change, and the task goes back to having no one.
    pub fn releasing(self) -> Self {
        Self {
            status: Some(Status::Pending),
            author: self.author.or(self.assignee),
            assignee: Some(String::new()),
            ..self
        }
    }

    pub(super) fn asker(&self) -> Option<&str> {
        self.author.as_deref().or(self.assignee.as_deref()).filter(|name| !name.is_empty())
    }
}

impl Task {
    /// Tells `asker` whose task this is.
    pub(super) fn not_of(&self, asker: &str) -> String {
        let how = if self.status.is_closed() { format!("was {}", self.status) } else { "is held".to_owned() };
        format!("{} {how} by {}, not by {asker}", self.id, self.assignee)
    }
}

pub(super) fn not_blank(field: &str, text: &str) -> Result<String> {
    let error = || Error::new(Code::InvalidPlan, format!("{field} cannot be empty"));
    Some(text.trim()).filter(|text| !text.is_empty()).map(str::to_owned).ok_or_else(error)
}

impl Workspace<'_> {
    /// `depends_on` lists task names.
    pub fn add_task(&self, handle: &Handle, mut task: Task, depends_on: &str) -> Result<Changed> {
        task.title = not_blank("the title", &task.title)?;
        task.category = task.category.map(|text| not_blank("--category", &text)).transpose()?;
        task.done_when = task.done_when.iter().map(|text| not_blank("--done-when", text)).collect::<Result<_>>()?;
        task.body.iter().try_for_each(|text| not_blank("--body", text).map(drop))?;
        self.edit(handle, |edit| {
            task.id = id_after('t', edit.records.last_task_number(&edit.plan.id)?);
            if edit.records.task(&edit.plan.id, &task.id)?.is_some() {
                return Err(Error::new(Code::TooLarge, "the plan has run out of task numbers"));
            }
            task.depends_on = edit.resolve_list(depends_on)?;
            edit.insert(&mut task)?;
            edit.log("task.added", json!({ "taskId": task.id, "title": task.title }))?;
            edit.changed(task)
        })
    }
}

impl Edit<'_> {
    /// Stores a task that has its id.
    pub fn insert(&mut self, task: &mut Task) -> Result<()> {
        if self.store == StoreKind::Shared {
            (task.uuid, task.created_at, task.updated_at) = (Some(new_uuid()), Some(self.now), Some(self.now));
        }
        self.records.put_task(&self.plan, task)
    }

    pub fn put(&mut self, task: &mut Task) -> Result<()> {
        task.updated_at = task.updated_at.map(|_| self.now);
        self.records.put_task(&self.plan, task)
    }

    pub fn changed(&mut self, task: Task) -> Result<Changed> {
        let entry = Entry::of(self.records, self.store, self.plan.clone().into(), task)?;
        Ok(Changed { entry, counts: self.records.counts(&self.plan.id)?, checks: Vec::new() })
    }

    /// The ids of the tasks named in `list`, which must all be of this plan.
    fn resolve_list(&mut self, list: &str) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for name in graph::split_list(list) {
            let is_this = |plan: &str| plan == self.plan.id || Some(plan) == self.plan.name.as_deref();
            let (plan, id) = name.rsplit_once('/').unwrap_or((&self.plan.id, name));
            let named = (is_this(plan) && !is_uuid(id)).then(|| self.records.task(&self.plan.id, id)).transpose()?;
            let found = match named.flatten() {
                Some(task) => Some(task.id),
                None => self.records.find_uuid(name)?.filter(|(plan, _)| *plan == self.plan.id).map(|(_, id)| id),
            };
            let id = found.ok_or_else(|| {
                Error::new(Code::NotFound, format!("dependency not found: {name}"))
                    .hint(format!("a task can depend only on tasks of its own plan, {}", self.plan.label()))
            })?;
            if !ids.contains(&id) {
                ids.push(id);
            }
        }
        Ok(ids)
    }

    fn refuse_cycle(&mut self, task: &Task) -> Result<()> {
        let needs_of =
            |id: &str| Ok(self.records.task(&self.plan.id, id)?.map(|task| task.depends_on).unwrap_or_default());
        let Some(cycle) = graph::cycle_through(task, needs_of)? else { return Ok(()) };
        Err(Error::new(Code::Cycle, format!("that would make a dependency cycle: {}", graph::spell(&cycle)))
            .hint("take one of those links out with `task update --depends-on`"))
    }

    /// Refuses a change of status or assignee that would undo someone else's claim, or their result.
    fn refuse_stranger(&self, task: &Task, change: &TaskChange) -> Result<()> {
        let is_taking = matches!(change.status, None | Some(Status::InProgress));
        let is_guarded = match (task.status, change.status) {
            (_, None) if change.assignee.is_none() || change.may_reassign => false,
            (Status::InProgress, _) => !(is_taking && task.has_lapsed(self.now)),
            (_, Some(Status::Pending | Status::InProgress)) if change.may_reassign => false,
            // A worker whose lease lapsed must hear that another has finished its task.
            (status, _) => status.is_closed(),
        };
        let is_stranger = |asker: &&str| is_guarded && !task.assignee.is_empty() && *asker != task.assignee;
        let Some(asker) = change.asker().filter(is_stranger) else { return Ok(()) };
        Err(Error::new(Code::NotHolder, task.not_of(asker)).hint(FORCE_HINT))
    }

    /// Why `task` may not be given `status` yet.
    fn refuse_status(&mut self, task: &Task, status: Status) -> Result<()> {
        let forced = |error: Error| Err(error.hint(FORCE_HINT));
        let id = &task.id;
        // Work that has started may be finished, whatever has become of its plan or its dependencies.
        let is_start = match status {
            Status::InProgress => task.status != Status::InProgress || task.has_lapsed(self.now),
            Status::Completed => !matches!(task.status, Status::InProgress | Status::Completed),
            _ => false,
        };
        if !is_start {
            return Ok(());
        }
        if let Some(stage) = self.plan.stage.filter(|stage| !stage.is_workable()) {
            return forced(not_workable(self.plan.label(), stage));
        }
        let mut open = Vec::new();
        for needed in &task.depends_on {
            let needed = self.records.task(&self.plan.id, needed)?.filter(|task| task.status != Status::Completed);
            open.extend(needed.map(|task| format!("{} ({})", task.id, task.standing())));
        }
        match open.is_empty() {
            true => Ok(()),
            false => forced(Error::new(Code::NotReady, format!("{id} waits on its dependencies: {}", open.join(", ")))),
        }
    }

    /// The task as `change` would leave it, and as it is.
    pub fn prepare(&mut self, id: &str, change: &TaskChange) -> Result<(Task, Task)> {
        let old = unlocked_task(self.records, &self.plan, id)?;
        let mut task = old.clone();
        if let Some(list) = &change.depends_on {
            task.depends_on = self.resolve_list(list)?;
            self.refuse_cycle(&task)?;
        }
        if !change.force {
            self.refuse_stranger(&task, change)?;
            change.status.map_or(Ok(()), |status| self.refuse_status(&task, status))?;
        }
        task.title = change.title.as_ref().map_or(Ok(task.title), |title| not_blank("--title", title))?;
        task.body = change.body.clone().or(task.body).filter(|body| !body.trim().is_empty());
        task.priority = change.priority.unwrap_or(task.priority);
        if change.assignee.as_ref().is_some_and(|new| !old.assignee.is_empty() && *new != old.assignee) {
            (task.session, task.worktree) = Default::default();
        }
        let texts = [
            (&mut task.assignee, &change.assignee),
            (&mut task.session, &change.session),
            (&mut task.worktree, &change.worktree),
        ];
        texts.into_iter().for_each(|(field, new)| *field = new.clone().unwrap_or(std::mem::take(field)));
        if let Some(status) = change.status {
            task.set_status(status, self.now);
        }
        change.note.iter().for_each(|note| task.add_note(note, self.now));

        let is_holder = change.asker().is_none_or(|asker| asker == task.assignee);
        let is_sign_of_life = change.note.is_some() || change.status.is_some() || change.assignee.is_some();
        task.lease = match change.lease {
            Some(_) if task.status != Status::InProgress => {
                return Err(Error::new(Code::NotReady, format!("{id} is not in progress, so it can have no lease")));
            }
            Some(length) => Some(Lease::new(length, self.now)),
            None if is_holder && is_sign_of_life => task.lease.map(|lease| lease.renewed(self.now)),
            None => task.lease,
        };
        Ok((task, old))
    }

    /// Stores what `prepare` made, and logs it.
    pub fn apply(&mut self, mut task: Task, old: &Task, change: &TaskChange) -> Result<Changed> {
        self.put(&mut task)?;
        let edits = [
            ("title", json!(old.title), task.title != old.title),
            ("body", json!(old.body.as_deref().unwrap_or_default()), task.body != old.body),
            ("priority", json!(old.priority), task.priority != old.priority),
            ("dependsOn", json!(old.depends_on), task.depends_on != old.depends_on),
            ("assignee", json!(old.assignee), task.assignee != old.assignee && !old.assignee.is_empty()),
        ];
        let previous: Map<_, _> =
            edits.into_iter().filter(|(.., differs)| *differs).map(|(key, value, _)| (key.to_owned(), value)).collect();
        let kind = match change.status {
            Some(status) => status.word(),
            None if change.note.is_some() && previous.is_empty() => "note",
            None => "updated",
        };
        let data = json!({
            "taskId": task.id,
            "note": change.note,
            "assignee": change.asker(),
            "forced": change.force.then_some(true),
            "previous": (!previous.is_empty()).then_some(previous),
        });
        self.log(&format!("task.{kind}"), data)?;
        self.changed(task)
    }
}

pub(super) fn not_workable(plan: &str, stage: Stage) -> Error {
    Error::new(Code::NotReady, format!("the plan {plan} is {stage}, so none of its tasks can start"))
        .hint(format!("open it with `pack plan update {} --status active`", text::shell_quote(plan)))
}
