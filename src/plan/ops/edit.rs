//! One plan in a write transaction.

use serde_json::Value;

use super::entries;
use super::transaction::{read_overview, with_plan};
use crate::error::Result;
use crate::plan::Context;
use crate::plan::model::{Counts, Event, Plan, PlanHandle, PlanOverview, StoreKind, Task, TaskEntry, Time, new_uuid};
use crate::plan::rules::task_change::{self, TaskChange};
use crate::plan::store::{Access, Transaction};
use crate::plan::values::without_nulls;
use crate::verify::Outcome;

/// A plan that is open for writing. Everything written through it gets the one time `now`.
pub struct Edit<'a> {
    pub transaction: &'a mut dyn Transaction,
    pub store: StoreKind,
    pub plan: Plan,
    pub now: Time,
    /// Whom the history names, where a change gives no name.
    pub user: Option<&'a str>,
}

/// A task that has just been written.
pub struct ChangedTask {
    pub entry: TaskEntry,
    /// Its plan's counts afterwards.
    pub counts: Counts,
    /// The checks that passed before it was written.
    pub checks: Vec<Outcome>,
}

/// Runs `work` on a plan under its store's write lock, and commits if it succeeds.
pub fn edit_plan<T>(
    context: &Context<'_>,
    handle: &PlanHandle,
    mut work: impl FnMut(&mut Edit<'_>) -> Result<T>,
) -> Result<T> {
    with_plan(context, handle, Access::Write, |transaction, plan| {
        work(&mut Edit::new(context, transaction, handle.store, plan))
    })
}

impl<'a> Edit<'a> {
    pub fn new(context: &'a Context<'_>, transaction: &'a mut dyn Transaction, store: StoreKind, plan: Plan) -> Self {
        Self { now: transaction.now(), transaction, store, plan, user: context.user.as_deref() }
    }

    /// Adds an event to the plan's history, without the null fields of `data`.
    pub fn log(&mut self, kind: &str, data: Value) -> Result<()> {
        self.log_with_nulls(kind, without_nulls(data))
    }

    /// Adds an event to the plan's history, which also keeps the plan from going stale.
    pub fn log_with_nulls(&mut self, kind: &str, mut data: Value) -> Result<()> {
        if let Some(user) = self.user.filter(|_| data["by"].is_null()) {
            data["by"] = user.into();
        }
        tracing::debug!(plan = self.plan.id, task = data["taskId"].as_str(), event = kind, "recording a change");
        self.plan.updated_at = self.now;
        self.transaction.touch(&self.plan.id, self.now)?;
        self.transaction.log(&Event::new(kind, &self.plan.id, self.now, data))
    }

    /// Stores `self.plan` as it is now, and logs the event.
    pub fn save(&mut self, kind: &str, data: Value) -> Result<()> {
        self.transaction.put_plan(&self.plan)?;
        self.log(kind, data)
    }

    /// Stores a new task, which has its id. In a committed store it gets no keys that agent-pack lacks.
    pub fn insert_task(&mut self, task: &mut Task) -> Result<()> {
        if !self.store.is_committed() {
            task.uuid = Some(new_uuid());
            task.created_at.get_or_insert(self.now);
            task.updated_at.get_or_insert(self.now);
        }
        self.transaction.put_task(&self.plan, task)
    }

    /// Stores a task that is in the plan already.
    pub fn replace_task(&mut self, task: &mut Task) -> Result<()> {
        task.updated_at = task.updated_at.map(|_| self.now);
        self.transaction.put_task(&self.plan, task)
    }

    /// Stores `new`, which `change` has made of `old`, and logs the change.
    pub fn save_task(&mut self, old: &Task, mut new: Task, change: &TaskChange) -> Result<Task> {
        self.replace_task(&mut new)?;
        let (kind, mut data) = task_change::event(old, &new, change);
        if self.user.is_none() {
            data["by"].take();
        }
        self.log(&kind, data).map(|()| new)
    }

    /// `entry` with its task replaced by `task`, whose links are the same.
    pub fn changed_in_place(&mut self, entry: TaskEntry, task: Task) -> Result<ChangedTask> {
        self.with_counts(TaskEntry { task, plan: self.plan.clone().into(), ..entry })
    }

    pub fn changed(&mut self, task: Task) -> Result<ChangedTask> {
        let entry = entries::read_one(self.transaction, self.store, &self.plan, task)?;
        self.with_counts(entry)
    }

    fn with_counts(&mut self, entry: TaskEntry) -> Result<ChangedTask> {
        Ok(ChangedTask { entry, counts: self.transaction.counts(&self.plan.id)?, checks: Vec::new() })
    }

    pub fn overview(&mut self) -> Result<PlanOverview> {
        read_overview(self.transaction, self.store, self.plan.clone())
    }
}
