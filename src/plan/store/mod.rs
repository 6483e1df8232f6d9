//! The two stores, behind one trait. They keep and find records; the rules are elsewhere.

mod agentbook;
mod document;
mod files;
mod folder_lock;
mod shared;
mod shared_records;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::document::Document;
pub use self::files::Files;
pub use self::folder_lock::FolderLock;
pub use self::shared::Shared;
use super::model::{Counts, Plan, Task, Time};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum StoreKind {
    Files,
    Shared,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// A snapshot, which waits for no one.
    Read,
    /// Excludes every other writer of the store.
    Write,
    /// The same, and makes the store if it is not there.
    Create,
}

/// One line of a plan's history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(rename = "packId")]
    pub plan: String,
    pub at: Time,
    #[serde(default)]
    pub data: Value,
}

/// A task that can be claimed.
pub struct Ready {
    pub plan: String,
    /// The priority, then the age. Ties are left in the order in which the tasks were added.
    pub rank: (i64, Time),
    pub task: Task,
}

/// One transaction on a store. Dropping it undoes it. `plan` is always a plan's id.
pub trait Records {
    /// Leaves out plans that cannot be read, and adds them to `damage`.
    fn plans(&mut self) -> Result<Vec<Plan>>;
    fn named(&mut self, name: &str) -> Result<Vec<Plan>>;
    fn plan(&mut self, plan: &str) -> Result<Option<Plan>>;
    /// Adds the plan, or replaces it and keeps its tasks.
    fn put_plan(&mut self, plan: &Plan) -> Result<()>;
    fn touch(&mut self, plan: &str, now: Time) -> Result<()>;
    fn remove_plan(&mut self, plan: &str) -> Result<()>;

    fn counts(&mut self, plan: &str) -> Result<Counts>;
    /// In the order in which they were added.
    fn tasks(&mut self, plan: &str) -> Result<Vec<Task>>;
    fn task(&mut self, plan: &str, id: &str) -> Result<Option<Task>>;
    /// The ids of the plan and the task.
    fn find_uuid(&mut self, uuid: &str) -> Result<Option<(String, String)>>;
    fn last_task_number(&mut self, plan: &str) -> Result<u32>;
    /// Adds the task, or replaces the one with its id.
    fn put_task(&mut self, plan: &Plan, task: &Task) -> Result<()>;
    /// The best first, of one plan or of all that can be worked.
    fn ready(&mut self, plan: Option<&str>, now: Time, limit: usize) -> Result<Vec<Ready>>;
    fn in_progress(&mut self, plan: &str, limit: usize) -> Result<Vec<Task>>;

    fn log(&mut self, event: &Event) -> Result<()>;
    fn events(&mut self, plan: &str) -> Result<Vec<Event>>;

    /// Makes the changes last. The transaction is spent.
    fn commit(&mut self) -> Result<()>;
    /// What was passed over because it cannot be read.
    fn damage(&mut self) -> Vec<Error> {
        Vec::new()
    }
}

/// A write that the system forbids is most often an agent's sandbox at work.
fn unwritable(error: Error, path: &std::path::Path) -> Error {
    error
        .within(format!("cannot write to `{}`", path.display()))
        .code(crate::error::Code::AccessDenied)
        .hint("in an agent's sandbox, use the task tools over MCP, which `pack add tasks` gives every agent")
}
