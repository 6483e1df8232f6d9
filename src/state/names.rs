//! The names under which a use's skills, commands, subagents and servers are wired, where their own were taken.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::pack::Kind;

/// Each key is a kind and a declared name, such as `skill review`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Names {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    given: BTreeMap<String, GivenName>,
    /// The components that another pack has too, exactly alike, so that both share one name.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    twins: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GivenName {
    pub name: String,
    pub taken_by: Holder,
}

/// Who has the declared name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Holder {
    Pack(String),
    /// An agent, by its name for people.
    Agent(String),
}

impl Names {
    pub fn given(&self, kind: Kind, declared: &str) -> Option<&GivenName> {
        self.has_given().then(|| self.given.get(&format!("{kind} {declared}"))).flatten()
    }

    pub fn has_given(&self) -> bool {
        !self.given.is_empty()
    }

    pub fn give(&mut self, kind: Kind, declared: &str, given: GivenName) {
        self.given.insert(format!("{kind} {declared}"), given);
    }

    pub fn is_twin(&self, kind: Kind, declared: &str) -> bool {
        !self.twins.is_empty() && self.twins.contains(&format!("{kind} {declared}"))
    }

    pub fn add_twin(&mut self, kind: Kind, declared: &str) {
        self.twins.insert(format!("{kind} {declared}"));
    }
}
