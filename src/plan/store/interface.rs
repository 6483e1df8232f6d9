//! What a store must provide.

use std::path::Path;

use crate::error::{Code, Error, Result};
use crate::plan::model::{Counts, Event, Plan, Task, Time};
use crate::plan::rules::readiness::Rank;

/// A place where plans are kept.
pub trait Store {
    /// Whether it has been made. Asking changes nothing.
    fn exists(&self) -> bool;
    /// Starts a transaction. `None` if the store is not there, and `access` does not make it.
    fn begin(&self, access: Access) -> Result<Option<Box<dyn Transaction + '_>>>;
}

/// What a transaction may do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// A snapshot, which waits for no one.
    Read,
    /// Excludes every other writer of the store.
    Write,
    /// The same, and makes the store if it is not there.
    Create,
}

/// A task that can be claimed.
pub struct Ready {
    /// Its plan's id.
    pub plan: String,
    pub rank: Rank,
    pub task: Task,
}

/// The ids that together name a task.
pub struct TaskKey {
    pub plan: String,
    pub task: String,
}

/// One transaction on a store. Dropping it undoes it. `plan` is always a plan's id.
pub trait Transaction {
    /// Every plan. One that cannot be read is left out, and reported by `take_unreadable`.
    fn plans(&mut self) -> Result<Vec<Plan>>;
    fn plans_named(&mut self, name: &str) -> Result<Vec<Plan>>;
    fn plan(&mut self, plan: &str) -> Result<Option<Plan>>;
    /// Adds the plan, or replaces it and keeps its tasks.
    fn put_plan(&mut self, plan: &Plan) -> Result<()>;
    /// Sets the plan's `updated_at`.
    fn touch(&mut self, plan: &str, now: Time) -> Result<()>;
    /// Deletes the plan, with its tasks and its history.
    fn remove_plan(&mut self, plan: &str) -> Result<()>;

    fn counts(&mut self, plan: &str) -> Result<Counts>;
    /// The plan's tasks, in the order in which they were added.
    fn tasks(&mut self, plan: &str) -> Result<Vec<Task>>;
    fn task(&mut self, plan: &str, id: &str) -> Result<Option<Task>>;
    /// The task with this UUID, in any plan.
    fn find_uuid(&mut self, uuid: &str) -> Result<Option<TaskKey>>;
    /// The highest number among the plan's task ids; 0 if it has no task.
    fn last_task_number(&mut self, plan: &str) -> Result<u32>;
    /// Adds the task, or replaces the one with its id.
    fn put_task(&mut self, plan: &Plan, task: &Task) -> Result<()>;
    /// The tasks that `rules::readiness::ready_tasks` would give, best first, of one plan or of all.
    fn ready(&mut self, plan: Option<&str>, now: Time, limit: usize) -> Result<Vec<Ready>>;
    /// The plan's first tasks that are in progress.
    fn in_progress(&mut self, plan: &str, limit: usize) -> Result<Vec<Task>>;

    /// Appends to a plan's history.
    fn log(&mut self, event: &Event) -> Result<()>;
    /// The plan's history, oldest first.
    fn events(&mut self, plan: &str) -> Result<Vec<Event>>;

    /// Makes the changes last. The transaction is spent.
    fn commit(&mut self) -> Result<()>;
    /// Why each plan that this transaction has left out cannot be read.
    fn take_unreadable(&mut self) -> Vec<Error> {
        Vec::new()
    }
}

/// The error for a write that the system forbids, which is most often an agent's sandbox at work.
pub fn unwritable(error: Error, path: &Path) -> Error {
    error
        .within(format!("cannot write to `{}`", path.display()))
        .code(Code::AccessDenied)
        .hint("in an agent's sandbox, use the task tools over MCP, which `pack add tasks` gives every agent")
}
