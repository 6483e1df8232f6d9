//! The statuses of tasks and plans.

use serde::{Deserialize, Serialize};

use super::Task;
use crate::sys::words::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Status {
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
pub enum Progression {
    NoTasks,
    Pending,
    InProgress,
    Blocked,
    Completed,
}

impl Status {
    /// Also reads agentbook's old word for `needs_guidance`.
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
    pub fn is_workable(self) -> bool {
        matches!(self, Self::Draft | Self::Discovery | Self::Active)
    }
}

/// A plan's tasks by status. Locked ones do not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Counts {
    pub total: i64,
    pub pending: i64,
    pub in_progress: i64,
    pub completed: i64,
    pub blocked: i64,
    #[serde(skip_serializing_if = "is_zero")]
    pub needs_guidance: i64,
    #[serde(skip_serializing_if = "is_zero")]
    pub cancelled: i64,
}

pub(super) fn is_zero(number: &i64) -> bool {
    *number == 0
}

impl Counts {
    pub fn of<'a>(tasks: impl IntoIterator<Item = &'a Task>) -> Self {
        let mut counts = Self::default();
        tasks.into_iter().for_each(|task| counts.add(task, 1));
        counts
    }

    pub fn add(&mut self, task: &Task, amount: i64) {
        if !task.is_locked() {
            self.total += amount;
            *self.slot(task.status) += amount;
        }
    }

    pub fn with(mut self, status: Status) -> i64 {
        *self.slot(status)
    }

    fn slot(&mut self, status: Status) -> &mut i64 {
        match status {
            Status::Pending => &mut self.pending,
            Status::InProgress => &mut self.in_progress,
            Status::Completed => &mut self.completed,
            Status::Blocked => &mut self.blocked,
            Status::NeedsGuidance => &mut self.needs_guidance,
            Status::Cancelled => &mut self.cancelled,
        }
    }

    pub fn open(&self) -> i64 {
        self.total - self.completed - self.cancelled
    }

    pub fn stuck(&self) -> i64 {
        self.blocked + self.needs_guidance
    }

    /// Rounded. Cancelled tasks count in the total.
    pub fn percentage(&self) -> i64 {
        (self.completed * 200 + self.total).checked_div(self.total * 2).unwrap_or(0)
    }

    pub fn progression(&self) -> Progression {
        match self {
            Self { total: 0, .. } => Progression::NoTasks,
            _ if self.open() == 0 => Progression::Completed,
            _ if self.stuck() > 0 => Progression::Blocked,
            Self { in_progress: 0, completed: 0, .. } => Progression::Pending,
            _ => Progression::InProgress,
        }
    }
}
