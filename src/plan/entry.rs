//! A plan or a task with what it takes to show it.

use std::collections::HashMap;
use std::rc::Rc;

use super::Handle;
use super::model::{Counts, Plan, Status, Task, Time};
use super::store::{Document, Records, StoreKind};
use crate::error::Result;

pub struct Overview {
    pub store: StoreKind,
    pub plan: Plan,
    pub counts: Counts,
}

/// A task with what it takes to show it.
pub struct Entry {
    pub store: StoreKind,
    pub plan: Rc<Plan>,
    pub task: Task,
    /// The UUIDs of its dependencies.
    pub needs: Vec<String>,
    /// The ids of those that are not completed.
    pub waits_on: Vec<String>,
}

impl Overview {
    pub(super) fn of(records: &mut dyn Records, store: StoreKind, plan: Plan) -> Result<Self> {
        Ok(Self { store, counts: records.counts(&plan.id)?, plan })
    }

    pub fn handle(&self) -> Handle {
        Handle { store: self.store, id: self.plan.id.clone() }
    }

    /// Whether there is, or may yet be, work in it.
    pub fn is_open(&self) -> bool {
        self.plan.is_workable() && (self.counts.open() > 0 || self.counts.total == 0)
    }
}

impl Entry {
    pub(super) fn of(records: &mut dyn Records, store: StoreKind, plan: Rc<Plan>, task: Task) -> Result<Self> {
        let needed: Vec<_> = task.depends_on.iter().map(|id| records.task(&plan.id, id)).collect::<Result<_>>()?;
        let (needs, waits_on) = Self::links(&plan, needed.iter().flatten());
        Ok(Self { store, plan, task, needs, waits_on })
    }

    pub fn all(store: StoreKind, Document { plan, tasks }: Document) -> Vec<Self> {
        let by_id: HashMap<_, _> = tasks.iter().map(|task| (&task.id, task)).collect();
        let links = |task: &Task| Self::links(&plan, task.depends_on.iter().filter_map(|id| by_id.get(id).copied()));
        let links: Vec<_> = tasks.iter().map(links).collect();
        let plan = Rc::new(plan);
        let entry = |(task, (needs, waits_on))| Self { store, plan: Rc::clone(&plan), task, needs, waits_on };
        tasks.into_iter().zip(links).map(entry).collect()
    }

    fn links<'t>(plan: &Plan, needed: impl Iterator<Item = &'t Task> + Clone) -> (Vec<String>, Vec<String>) {
        let open = needed.clone().filter(|task| task.status != Status::Completed);
        (needed.map(|task| task.uuid_in(plan).into_owned()).collect(), open.map(|task| task.id.clone()).collect())
    }

    pub fn handle(&self) -> Handle {
        Handle { store: self.store, id: self.plan.id.clone() }
    }

    /// `PLAN/t001`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.plan.label(), self.task.id)
    }

    pub fn is_ready(&self, now: Time) -> bool {
        self.plan.is_workable() && self.task.is_free(now) && self.waits_on.is_empty()
    }
}
