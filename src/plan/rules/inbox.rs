//! Which tasks wait for a person, and why.

use serde::Serialize;

use crate::plan::model::{Status, TaskEntry, Time, split_note};
use crate::text;

/// Why a person is needed. The most pressing comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    NeedsGuidance,
    /// It is about a whole plan.
    SpecApproval,
    Blocked,
    BehindCancelled,
    Lapsed,
}

/// Something that will not move until a person acts.
pub struct Need {
    pub reason: Reason,
    /// The question, or what is in the way.
    pub detail: String,
    pub since: Time,
}

impl Reason {
    pub fn words(self) -> &'static str {
        match self {
            Self::NeedsGuidance => "needs guidance",
            Self::SpecApproval => "needs its spec approved",
            Self::Blocked => "is blocked",
            Self::BehindCancelled => "waits on a cancelled task",
            Self::Lapsed => "was left by its worker",
        }
    }

    /// Whether `task answer` ends it.
    pub fn can_be_answered(self) -> bool {
        matches!(self, Self::NeedsGuidance | Self::Blocked)
    }
}

pub fn need_of(entry @ TaskEntry { plan, task, links, .. }: &TaskEntry) -> Option<Need> {
    let cancelled: Vec<_> = links.waits_on.iter().filter(|obstacle| obstacle.is_cancelled()).collect();
    let since = task.updated_in(plan);
    let asked = |reason| {
        let detail = task.notes.last().map_or("No note says why.", |note| split_note(note).1).to_owned();
        Some(Need { reason, detail, since: task.blocked_at.unwrap_or(since) })
    };
    match task.status {
        _ if task.is_locked() => None,
        Status::NeedsGuidance => asked(Reason::NeedsGuidance),
        Status::Blocked => asked(Reason::Blocked),
        Status::Pending if !cancelled.is_empty() => {
            let detail = format!("It depends on {}.", text::join(cancelled.iter().map(|it| &it.name), ", "));
            Some(Need { reason: Reason::BehindCancelled, detail, since })
        }
        Status::InProgress if entry.has_lapsed() => {
            let detail = format!("The lease of {} has run out.", task.assignee);
            Some(Need { reason: Reason::Lapsed, detail, since: task.lease?.expires_at })
        }
        _ => None,
    }
}
