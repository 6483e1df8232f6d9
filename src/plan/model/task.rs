//! One task.

use std::borrow::Cow;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Condition, Plan, Source, Status, Time, is_uuid, is_zero};
use crate::sys::words::Word;

/// A unit of work in a plan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Task {
    /// `t001`: unique in its plan.
    pub id: String,
    /// The `id` that its manifest gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_id: Option<String>,
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub category: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub done_when: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<Condition>,
    pub status: Status,
    /// Each is a time, a space and the text.
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(default)]
    pub activation: Activation,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unlocked_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completed_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_at: Option<Time>,

    /// Only a task that began in a database keeps this, `created_at` and `updated_at`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uuid: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<Time>,
    /// The lowest number is claimed first.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub priority: i64,
    /// The tasks that must be completed first: one of the same plan by its id, and one of another by its UUID.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub assignee: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub session: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub worktree: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease: Option<Lease>,
    /// The id of the task, in the same plan, that this is a subtask of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
}

/// Whether a task is part of the work yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activation {
    #[default]
    Active,
    /// Its `when` has not held yet.
    Locked,
}

/// How long a claim holds unless its holder renews it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Lease {
    pub seconds: u64,
    pub expires_at: Time,
}

impl Lease {
    pub const DEFAULT: Duration = Duration::from_secs(30 * 60);

    pub fn new(length: Duration, now: Time) -> Self {
        Self { seconds: length.as_secs(), expires_at: now.plus(length) }
    }

    /// The same length again, from `now`.
    pub fn renewed(self, now: Time) -> Self {
        Self::new(Duration::from_secs(self.seconds), now)
    }
}

impl Task {
    /// A pending task. It gets its id when it joins a plan.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub fn is_locked(&self) -> bool {
        self.activation == Activation::Locked
    }

    /// Its status, or `locked`.
    pub fn state_word(&self) -> &'static str {
        if self.is_locked() { "locked" } else { self.status.word() }
    }

    /// Its UUID. If it keeps none, one is derived from what never changes about it.
    pub fn uuid_in(&self, plan: &Plan) -> Cow<'_, str> {
        self.uuid.as_deref().map_or_else(|| derived_uuid(plan, &self.id).into(), Cow::Borrowed)
    }

    /// The UUIDs that name it in a file. The derived one still does after `pin_uuid`.
    pub fn uuids_in(&self, plan: &Plan) -> impl Iterator<Item = String> + use<> {
        self.uuid.clone().into_iter().chain([derived_uuid(plan, &self.id)])
    }

    /// Gives it a UUID that outlasts a change of id in a merge. Two branches give one task the same, and two tasks
    /// that they added under one id different ones.
    pub fn pin_uuid(&mut self, plan: &Plan) {
        self.uuid.get_or_insert_with(|| derived_uuid(plan, &format!("{} {}", self.id, self.title)));
    }

    /// The UUIDs of the tasks of other plans that it depends on.
    pub fn foreign_dependencies(&self) -> impl Iterator<Item = &String> {
        self.depends_on.iter().filter(|needed| is_uuid(needed))
    }

    /// Whether its parent has to wait for it.
    pub fn is_open(&self) -> bool {
        !self.is_locked() && !self.status.is_closed()
    }

    /// When it was created: with its plan, unless it says otherwise.
    pub fn created_in(&self, plan: &Plan) -> Time {
        self.created_at.unwrap_or(plan.created_at)
    }

    /// The latest time that it records.
    pub fn updated_in(&self, plan: &Plan) -> Time {
        let last_note = self.notes.last().and_then(|note| split_note(note).0);
        let times = [self.updated_at, self.started_at, self.completed_at, self.blocked_at, last_note];
        times.into_iter().flatten().fold(self.created_in(plan), Time::max)
    }

    /// Whether it is in progress under a lease that has run out.
    pub fn has_lapsed(&self, now: Time) -> bool {
        self.status == Status::InProgress && self.lease.is_some_and(|lease| lease.expires_at <= now)
    }

    /// Whether it could be claimed, if it waited on nothing.
    pub fn is_free(&self, now: Time) -> bool {
        !self.is_locked() && (self.status == Status::Pending || self.has_lapsed(now))
    }

    /// Whether it is pending, and has been given to someone other than `worker`.
    pub fn is_kept_from(&self, worker: &str) -> bool {
        self.status == Status::Pending && !self.assignee.is_empty() && self.assignee != worker
    }

    pub fn add_note(&mut self, text: &str, now: Time) {
        if !text.trim().is_empty() {
            self.notes.push(format!("{now} {}", text.trim()));
        }
    }

    /// All notes as one text, without their times.
    pub fn plain_notes(&self) -> String {
        self.notes.iter().map(|note| split_note(note).1).collect::<Vec<_>>().join("\n")
    }

    /// Sets the status and the times that go with it. A lease ends with the work.
    pub fn set_status(&mut self, status: Status, now: Time) {
        self.status = status;
        self.started_at = self.started_at.or((status == Status::InProgress).then_some(now));
        self.completed_at = (status == Status::Completed).then_some(now);
        self.blocked_at = status.is_stuck().then_some(now);
        self.lease = self.lease.filter(|_| status == Status::InProgress);
    }
}

fn derived_uuid(plan: &Plan, mark: &str) -> String {
    let digest = Sha256::digest(format!("{} {} {mark}", plan.id, plan.created_at.millis()));
    uuid::Builder::from_custom_bytes(std::array::from_fn(|index| digest[index])).into_uuid().to_string()
}

/// A note's time, if it starts with one, and its text.
pub fn split_note(note: &str) -> (Option<Time>, &str) {
    let timed = note.split_once(' ').and_then(|(time, text)| Some((time.parse::<jiff::Timestamp>().ok()?, text)));
    timed.map_or((None, note), |(time, text)| (Some(time.into()), text))
}
