//! The statuses of tasks and plans.

use serde::{Deserialize, Serialize};

use crate::sys::words::Word;

/// A task's status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    #[default]
    Pending,
    InProgress,
    Completed,
    /// It waits on something outside the plan.
    Blocked,
    /// It is partly done, and needs a person's judgment.
    NeedsGuidance,
    Cancelled,
}

/// A plan's status as its owner sets it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    Draft,
    Discovery,
    NeedsSpecApproval,
    Active,
    Paused,
    Completed,
    Cancelled,
    Archived,
}

/// A plan's status as its tasks imply it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum DerivedStatus {
    NoTasks,
    Pending,
    InProgress,
    Blocked,
    Completed,
}

impl Status {
    /// Parses a status, and also agentbook's old word for `needs_guidance`.
    pub fn read(word: &str) -> Option<Self> {
        if word == "needs_review" { Some(Self::NeedsGuidance) } else { Word::from_word(word) }
    }

    pub fn is_closed(self) -> bool {
        matches!(self, Self::Completed | Self::Cancelled)
    }

    /// Whether it will not move until someone steps in.
    pub fn is_stuck(self) -> bool {
        matches!(self, Self::Blocked | Self::NeedsGuidance)
    }
}

impl Stage {
    /// Whether tasks may start in a plan at this stage.
    pub fn is_workable(self) -> bool {
        matches!(self, Self::Draft | Self::Discovery | Self::Active)
    }
}
