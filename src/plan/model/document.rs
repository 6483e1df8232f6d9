//! A plan with its tasks, which serialises as agent-pack's state file.

use serde::ser::{Error as _, SerializeMap};
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{Counts, Plan, Task};

/// The version of agent-pack's state file that is read and written.
pub const SCHEMA_VERSION: u32 = 1;

/// A whole plan.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub plan: Plan,
    pub tasks: Vec<Task>,
}

impl Document {
    pub fn counts(&self) -> Counts {
        Counts::of(&self.tasks)
    }
}

/// The derived keys go between the plan's own, where agent-pack writes them.
impl Serialize for Document {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Value::Object(fields) = serde_json::to_value(&self.plan).map_err(S::Error::custom)? else {
            return Err(S::Error::custom("a plan is an object"));
        };
        let counts = self.counts();
        let after_counts = ["inputSchema", "references"].into_iter().find(|key| fields.contains_key(*key));
        let mut out = serializer.serialize_map(None)?;
        out.serialize_entry("schemaVersion", &SCHEMA_VERSION)?;
        for (key, value) in &fields {
            if Some(key.as_str()) == after_counts {
                out.serialize_entry("taskCounts", &counts)?;
            }
            match key.as_str() {
                "createdAt" => out.serialize_entry("status", &counts.derived_status())?,
                "references" => out.serialize_entry("tasks", &self.tasks)?,
                _ => {}
            }
            out.serialize_entry(key, value)?;
            if key == "updatedAt" {
                out.serialize_entry("repoRoot", ".")?;
            }
        }
        out.end()
    }
}
