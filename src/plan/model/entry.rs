//! A task with its plan, and with how the tasks that it is linked to stand.

use std::collections::HashMap;
use std::rc::Rc;

use serde::Serialize;

use super::{Plan, PlanHandle, Status, StoreKind, Task, Time, is_uuid};
use crate::sys::words::Word;

/// How many levels of subtasks count towards a task's progress.
pub const MAX_DEPTH: usize = 32;

/// All that it takes to show a task, or to judge a change to it.
pub struct TaskEntry {
    pub store: StoreKind,
    pub plan: Rc<Plan>,
    pub task: Task,
    pub links: Links,
    /// The time on its store's clock when it was read.
    pub now: Time,
}

/// A task's dependencies and subtasks. A name is `t001`, or `PLAN/t001` in another plan.
#[derive(Default)]
pub struct Links {
    pub depends_on: Vec<String>,
    /// The UUIDs of the same.
    pub needs: Vec<String>,
    /// Those that are not completed.
    pub waits_on: Vec<Obstacle>,
    /// The ids of its own subtasks that are open.
    pub open_subtasks: Vec<String>,
    pub subtasks: Option<Subtasks>,
}

/// A dependency that is not completed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub name: String,
    /// Its status, `locked`, or that it is not in this store.
    pub state: &'static str,
}

impl Obstacle {
    /// Whether no waiting will clear it.
    pub fn is_cancelled(&self) -> bool {
        self.state == Status::Cancelled.word()
    }
}

/// The progress of all the tasks below one. Cancelled and locked ones do not count.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Subtasks {
    pub completed: usize,
    pub total: usize,
}

/// A task that one of another plan depends on.
pub struct Foreign {
    /// `PLAN/t001`.
    pub name: String,
    pub task: Task,
}

/// The tasks that some tasks of a plan are linked to.
pub struct Surroundings<'a> {
    plan: &'a Plan,
    by_id: HashMap<&'a str, &'a Task>,
    foreign: &'a HashMap<String, Foreign>,
    open_subtasks: HashMap<&'a str, Vec<String>>,
    subtasks: HashMap<&'a str, Subtasks>,
}

impl<'a> Surroundings<'a> {
    /// `tasks` are of `plan`, each once. `foreign` has tasks of other plans, by UUID.
    pub fn new(
        plan: &'a Plan,
        tasks: impl Iterator<Item = &'a Task> + Clone,
        foreign: &'a HashMap<String, Foreign>,
    ) -> Self {
        let by_id: HashMap<_, _> = tasks.clone().map(|task| (&*task.id, task)).collect();
        let (mut open_subtasks, mut subtasks) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Subtasks>::new());
        for task in tasks.filter(|task| !task.is_locked() && task.status != Status::Cancelled) {
            if let Some(parent) = task.parent.as_deref().filter(|_| task.is_open()) {
                open_subtasks.entry(parent).or_default().push(task.id.clone());
            }
            let above = std::iter::successors(task.parent.as_deref(), |id| by_id.get(id)?.parent.as_deref());
            for ancestor in above.take(MAX_DEPTH) {
                let progress = subtasks.entry(ancestor).or_default();
                progress.total += 1;
                progress.completed += usize::from(task.status == Status::Completed);
            }
        }
        Self { plan, by_id, foreign, open_subtasks, subtasks }
    }

    pub fn links_of(&self, task: &Task) -> Links {
        let mut links = Links {
            open_subtasks: self.open_subtasks.get(&*task.id).cloned().unwrap_or_default(),
            subtasks: self.subtasks.get(&*task.id).copied(),
            ..Links::default()
        };
        for needed in &task.depends_on {
            let (name, found) = match self.foreign.get(needed) {
                Some(foreign) => (&foreign.name, Some(&foreign.task)),
                None => (needed, self.by_id.get(&**needed).copied()),
            };
            links.depends_on.push(name.clone());
            let local = found.filter(|_| !is_uuid(needed));
            links.needs.push(local.map_or_else(|| needed.clone(), |task| task.uuid_in(self.plan).into_owned()));
            if found.is_none_or(|task| task.status != Status::Completed) {
                let state = found.map_or("not in this store", Task::state_word);
                links.waits_on.push(Obstacle { name: name.clone(), state });
            }
        }
        links
    }
}

impl Links {
    /// The names of the dependencies that are not completed.
    pub fn awaited(&self) -> Vec<String> {
        self.waits_on.iter().map(|obstacle| obstacle.name.clone()).collect()
    }
}

impl TaskEntry {
    pub fn handle(&self) -> PlanHandle {
        PlanHandle { store: self.store, id: self.plan.id.clone() }
    }

    /// Its full name, `PLAN/t001`.
    pub fn name(&self) -> String {
        self.full_name(&self.task.id)
    }

    /// The full name of a task that this one names.
    pub fn full_name(&self, name: &str) -> String {
        if name.contains('/') { name.to_owned() } else { format!("{}/{name}", self.plan.label()) }
    }

    /// Whether it can be claimed.
    pub fn is_ready(&self) -> bool {
        let is_clear = self.links.waits_on.is_empty() && self.links.open_subtasks.is_empty();
        self.plan.is_workable() && self.task.is_free(self.now) && is_clear
    }

    pub fn has_lapsed(&self) -> bool {
        self.task.has_lapsed(self.now)
    }
}
