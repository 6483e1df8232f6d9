//! Agent profiles, and the record of their runs.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Source, Time};

/// The placeholder in a profile's arguments that the prompt replaces.
pub const PROMPT: &str = "{prompt}";

/// How to start an agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Profile {
    pub name: String,
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_sec: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_attempts: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
}

impl Profile {
    /// The program and its arguments.
    pub fn words(&self) -> Vec<String> {
        [self.command.clone()].into_iter().chain(self.args.iter().cloned()).collect()
    }

    /// How many times it may be started in one run.
    pub fn attempts(&self) -> u32 {
        self.max_attempts.map_or(1, NonZeroU32::get)
    }

    pub fn takes_prompt(&self) -> bool {
        self.args.iter().any(|argument| argument.contains(PROMPT))
    }
}

/// Whether an agent gets the terminal, or has its output captured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    Captured,
    Interactive,
}

/// How an attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum RunStatus {
    Completed,
    Failed,
    TimedOut,
    Signaled,
}

/// One attempt of an agent at a plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub id: String,
    pub agent: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    pub mode: Mode,
    pub status: RunStatus,
    pub started_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Time>,
    pub exit_code: Option<i32>,
    pub signal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timed_out: Option<bool>,
    #[serde(default)]
    pub stdout: String,
    #[serde(default)]
    pub stdout_truncated: bool,
    /// What later versions of agent-pack record, kept as it is.
    #[serde(flatten)]
    pub more: Map<String, Value>,
}
