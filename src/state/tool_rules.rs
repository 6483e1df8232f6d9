//! Which of a server's tools agents get.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::manifest::ToolFilter;
use crate::text;

/// What the user, or the policy, has said of one server's tools. A name may be a pattern.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolChoices {
    /// The only tools to offer.
    pub allow: Option<BTreeSet<String>>,
    pub deny: BTreeSet<String>,
    /// Whether a new or changed tool is withheld until it is accepted.
    pub pin: bool,
}

impl ToolChoices {
    pub fn offers(&self, tool: &str) -> bool {
        let has = |patterns: &BTreeSet<String>| patterns.iter().any(|pattern| text::is_like(tool, pattern));
        self.allow.as_ref().is_none_or(has) && !has(&self.deny)
    }
}

/// Who keeps a tool from agents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
pub enum Denier {
    #[strum(to_string = "the policy")]
    Policy,
    #[strum(to_string = "the pack")]
    Pack,
    #[strum(to_string = "you")]
    User,
}

/// All that limits one server's tools. Each of the three can only take tools away.
pub struct ToolRules {
    pub pack: ToolFilter,
    pub user: ToolChoices,
    pub policy: Vec<ToolChoices>,
}

impl ToolRules {
    pub fn denier(&self, tool: &str) -> Option<Denier> {
        let by_policy = self.policy.iter().any(|rule| !rule.offers(tool)).then_some(Denier::Policy);
        by_policy
            .or((!self.pack.offers(tool)).then_some(Denier::Pack))
            .or((!self.user.offers(tool)).then_some(Denier::User))
    }

    pub fn is_pinned(&self) -> bool {
        self.policy.iter().chain([&self.user]).any(|rule| rule.pin)
    }

    /// Whether only `pack mcp` can enforce them. Some agents can be told of the pack's own filter.
    pub fn needs_pointer(&self) -> bool {
        self.policy.iter().chain([&self.user]).any(|rule| *rule != ToolChoices::default())
    }

    /// Whether no tool is kept from agents.
    pub fn is_open(&self) -> bool {
        self.pack.is_open() && !self.needs_pointer()
    }
}
