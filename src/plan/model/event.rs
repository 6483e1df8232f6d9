//! A plan's history.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Time, is_uuid, number_of};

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
    /// The name of each of its `foreign_dependencies`, such as `PLAN/t001`. It is looked up to be shown, and not stored.
    #[serde(skip)]
    pub task_names: HashMap<String, String>,
}

impl Event {
    pub const ADDED: &str = "task.added";
    pub const DELETED: &str = "task.deleted";

    pub fn new(kind: &str, plan: &str, at: Time, data: Value) -> Self {
        Self { kind: kind.to_owned(), plan: plan.to_owned(), at, data, task_names: HashMap::new() }
    }

    /// The UUIDs of the tasks of other plans that its task depended on, before or after a change of its dependencies.
    pub fn foreign_dependencies(&self) -> impl Iterator<Item = &str> {
        let lists = ["previous", "changed"].into_iter().filter_map(|side| self.data[side]["dependsOn"].as_array());
        lists.flatten().filter_map(Value::as_str).filter(|needed| is_uuid(needed))
    }

    /// The id of the task that it is about, if it is about one.
    pub fn task(&self) -> Option<&str> {
        self.data["taskId"].as_str()
    }

    /// Who did it. Older events, and agent-pack's, may not say.
    pub fn author(&self) -> Option<&str> {
        self.data["by"].as_str().or(self.data["assignee"].as_str())
    }

    /// The number of the task that it deleted, which is not given out again.
    pub fn deleted_number(&self) -> Option<u32> {
        self.task().filter(|_| self.kind == Self::DELETED).map(number_of)
    }
}
