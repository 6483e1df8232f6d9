//! A plan or a task, with the store that it is in and what it takes to show it.

use std::collections::HashMap;
use std::rc::Rc;

use super::{Counts, DerivedStatus, Document, Plan, Stage, Status, StoreKind, Task, Time};

/// A plan's store and id: all that is needed to open it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlanHandle {
    pub store: StoreKind,
    pub id: String,
}

/// A plan with the counts of its tasks, but not the tasks.
pub struct PlanOverview {
    pub store: StoreKind,
    pub plan: Plan,
    pub counts: Counts,
}

/// A task with its plan and the state of its dependencies.
pub struct TaskEntry {
    pub store: StoreKind,
    pub plan: Rc<Plan>,
    pub task: Task,
    /// The UUIDs of its dependencies.
    pub needs: Vec<String>,
    /// The ids of those that are not completed.
    pub waits_on: Vec<String>,
}

impl PlanOverview {
    pub fn handle(&self) -> PlanHandle {
        PlanHandle { store: self.store, id: self.plan.id.clone() }
    }

    /// The stage that the plan's owner has set; failing that, the one that its tasks imply.
    pub fn effective_stage(&self) -> Stage {
        let is_finished = self.counts.derived_status() == DerivedStatus::Completed;
        self.plan.stage.unwrap_or(if is_finished { Stage::Completed } else { Stage::Active })
    }

    /// Whether there is, or may yet be, work in it.
    pub fn is_open(&self) -> bool {
        self.plan.is_workable() && (self.counts.open() > 0 || self.counts.total == 0)
    }
}

impl TaskEntry {
    pub fn new(store: StoreKind, plan: Rc<Plan>, task: Task, dependencies: &[Task]) -> Self {
        let (needs, waits_on) = links(&plan, dependencies.iter());
        Self { store, plan, task, needs, waits_on }
    }

    /// An entry for each task of a plan.
    pub fn all(store: StoreKind, Document { plan, tasks }: Document) -> Vec<Self> {
        let by_id: HashMap<_, _> = tasks.iter().map(|task| (&task.id, task)).collect();
        let links_of = |task: &Task| links(&plan, task.depends_on.iter().filter_map(|id| by_id.get(id).copied()));
        let links: Vec<_> = tasks.iter().map(links_of).collect();
        let plan = Rc::new(plan);
        let entry = |(task, (needs, waits_on))| Self { store, plan: Rc::clone(&plan), task, needs, waits_on };
        tasks.into_iter().zip(links).map(entry).collect()
    }

    pub fn handle(&self) -> PlanHandle {
        PlanHandle { store: self.store, id: self.plan.id.clone() }
    }

    /// Its full name, `PLAN/t001`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.plan.label(), self.task.id)
    }

    /// Whether it can be claimed.
    pub fn is_ready(&self, now: Time) -> bool {
        self.plan.is_workable() && self.task.is_free(now) && self.waits_on.is_empty()
    }
}

/// The UUIDs of the `needed` tasks, and the ids of those that are not completed.
fn links<'t>(plan: &Plan, needed: impl Iterator<Item = &'t Task> + Clone) -> (Vec<String>, Vec<String>) {
    let open = needed.clone().filter(|task| task.status != Status::Completed);
    (needed.map(|task| task.uuid_in(plan).into_owned()).collect(), open.map(|task| task.id.clone()).collect())
}
