//! How many of a plan's tasks have each status.

use serde::{Deserialize, Serialize};

use super::{DerivedStatus, Status, Task, is_zero};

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

impl Counts {
    pub fn of<'a>(tasks: impl IntoIterator<Item = &'a Task>) -> Self {
        let mut counts = Self::default();
        for task in tasks {
            counts.add(task, 1);
        }
        counts
    }

    /// Counts `task` in, or with a negative `amount` out.
    pub fn add(&mut self, task: &Task, amount: i64) {
        if !task.is_locked() {
            self.total += amount;
            *self.slot(task.status) += amount;
        }
    }

    /// How many tasks have `status`.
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

    /// How many tasks are neither completed nor cancelled.
    pub fn open(&self) -> i64 {
        self.total - self.completed - self.cancelled
    }

    /// How many tasks wait for someone to step in.
    pub fn stuck(&self) -> i64 {
        self.blocked + self.needs_guidance
    }

    /// The share that is completed, rounded. Cancelled tasks count in the total.
    pub fn percentage(&self) -> i64 {
        (self.completed * 200 + self.total).checked_div(self.total * 2).unwrap_or(0)
    }

    pub fn derived_status(&self) -> DerivedStatus {
        match self {
            Self { total: 0, .. } => DerivedStatus::NoTasks,
            _ if self.open() == 0 => DerivedStatus::Completed,
            _ if self.stuck() > 0 => DerivedStatus::Blocked,
            Self { in_progress: 0, completed: 0, .. } => DerivedStatus::Pending,
            _ => DerivedStatus::InProgress,
        }
    }
}
