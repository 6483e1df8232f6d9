//! The points in a session at which an agent can call `pack`.

use serde::{Deserialize, Serialize};

use super::Event;

/// The events that packs can hook, and one that only instructions need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum HookEvent {
    SessionStart,
    SubagentStart,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    Stop,
    SessionEnd,
}

impl From<Event> for HookEvent {
    fn from(event: Event) -> Self {
        match event {
            Event::SessionStart => Self::SessionStart,
            Event::UserPromptSubmit => Self::UserPromptSubmit,
            Event::PreToolUse => Self::PreToolUse,
            Event::PostToolUse => Self::PostToolUse,
            Event::Stop => Self::Stop,
            Event::SessionEnd => Self::SessionEnd,
        }
    }
}
