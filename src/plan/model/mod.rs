//! Plans and tasks as plain data. Both stores keep these types under the same JSON keys.
//!
//! The keys and their order are agent-pack's. Ours come last and are left out while unused, so a plan
//! that needs none of them stays readable by agent-pack.

mod input;
mod material;
mod status;
mod task;
mod time;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::input::{Condition, Input, InputKind, Provenance, Setter};
pub use self::material::{Contract, GitSource, Mode, Profile, Reference, Run, RunStatus, Skill, Source};
pub use self::status::{Counts, Progression, Stage, Status};
pub use self::task::{Activation, Lease, Task};
pub use self::time::Time;
use crate::error::{Code, Error, Result};

/// All of a plan but its tasks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Plan {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub created_at: Time,
    /// The last change to the plan or to any of its tasks.
    pub updated_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub input_schema: IndexMap<String, Input>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub inputs: IndexMap<String, Value>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub input_sources: IndexMap<String, Provenance>,
    #[serde(default)]
    pub references: Vec<Reference>,
    #[serde(default)]
    pub skills: Vec<Skill>,
    #[serde(default)]
    pub agents: Vec<Profile>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contract: Option<Contract>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub agent_runs: Vec<Run>,

    /// What its owner says of it. A plan with none is simply open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<Stage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub spec: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub document: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub created_by: String,
}

impl Plan {
    pub fn new(id: String, now: Time) -> Self {
        Self { id, created_at: now, updated_at: now, ..Self::default() }
    }

    /// An id becomes a file name, so nothing else may be one.
    pub fn is_id(text: &str) -> bool {
        text.len() <= 64
            && text.starts_with(|first: char| first.is_ascii_alphanumeric())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
    }

    pub fn check_id(text: &str) -> Result<()> {
        let error = || {
            Error::new(Code::InvalidPlan, format!("invalid id: {text}"))
                .hint("use up to 64 letters, digits, `.`, `_` and `-`, and start with a letter or digit")
        };
        Self::is_id(text).then_some(()).ok_or_else(error)
    }

    /// Whether people know it by its name, its id being a UUID.
    pub fn goes_by_name(&self) -> bool {
        self.name.is_some() && is_uuid(&self.id)
    }

    /// What to call it in a command.
    pub fn label(&self) -> &str {
        self.name.as_deref().filter(|_| self.goes_by_name()).unwrap_or(&self.id)
    }

    pub fn heading(&self) -> &str {
        self.title.as_deref().or(self.name.as_deref()).unwrap_or(&self.id)
    }

    /// Whether a task of it may start.
    pub fn is_workable(&self) -> bool {
        self.stage.is_none_or(Stage::is_workable)
    }

    /// Its stage; or if it has none, the one that its tasks imply.
    pub fn stage_given(&self, counts: &Counts) -> Stage {
        let is_finished = counts.progression() == Progression::Completed;
        self.stage.unwrap_or(if is_finished { Stage::Completed } else { Stage::Active })
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        let references = self.references.iter().map(|reference| &reference.source);
        references.chain(self.skills.iter().map(|skill| &skill.source))
    }
}

pub fn new_uuid() -> String {
    uuid::Uuid::now_v7().to_string()
}

pub fn is_uuid(text: &str) -> bool {
    text.len() == 36 && uuid::Uuid::try_parse(text).is_ok()
}

/// The number in an id such as `t012`; 0 if it has none.
pub fn number_of(id: &str) -> u32 {
    id.get(1..).and_then(|digits| digits.parse().ok()).unwrap_or(0)
}

/// `t001`, `r002`: the id that follows the number `last`.
pub fn id_after(letter: char, last: u32) -> String {
    format!("{letter}{:03}", u64::from(last) + 1)
}

pub fn next_id<'a>(letter: char, taken: impl Iterator<Item = &'a String>) -> String {
    id_after(letter, taken.map(|id| number_of(id)).max().unwrap_or(0))
}
