//! The points in a session at which an agent can call `pack`.
//!
//! Whatever depends on the event matches it with no wildcard arm, here or where it is used.
//! So a new event does not compile until each of those places has decided what it does.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

/// A point in a session at which an agent calls its hooks. The variants are in the order of a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::EnumIter)]
pub enum HookEvent {
    SessionStart,
    SubagentStart,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    Stop,
    SessionEnd,
}

impl HookEvent {
    /// Its name in manifests, reports and scripts' input.
    pub fn name(self) -> &'static str {
        match self {
            Self::SessionStart => "SessionStart",
            Self::SubagentStart => "SubagentStart",
            Self::UserPromptSubmit => "UserPromptSubmit",
            Self::PreToolUse => "PreToolUse",
            Self::PostToolUse => "PostToolUse",
            Self::Stop => "Stop",
            Self::SessionEnd => "SessionEnd",
        }
    }

    /// The events that a pack may run a script on.
    pub fn for_scripts() -> impl Iterator<Item = Self> {
        Self::iter().filter(|event| match event {
            Self::SessionStart | Self::UserPromptSubmit | Self::Stop | Self::SessionEnd => true,
            Self::PreToolUse | Self::PostToolUse => true,
            // Only instructions use it.
            Self::SubagentStart => false,
        })
    }

    /// Whether it is about one call of a tool.
    pub fn is_tool_call(self) -> bool {
        match self {
            Self::PreToolUse | Self::PostToolUse => true,
            Self::SessionStart | Self::SubagentStart | Self::UserPromptSubmit | Self::Stop | Self::SessionEnd => false,
        }
    }

    /// Whether the model is given the packs' instructions then.
    pub fn gives_instructions(self) -> bool {
        match self {
            Self::SessionStart | Self::SubagentStart => true,
            Self::UserPromptSubmit | Self::PreToolUse | Self::PostToolUse | Self::Stop | Self::SessionEnd => false,
        }
    }
}

impl fmt::Display for HookEvent {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

/// The schema lists only the events that a manifest may name, and manifests are checked against it.
impl JsonSchema for HookEvent {
    fn schema_name() -> Cow<'static, str> {
        "HookEvent".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "enum": Self::for_scripts().map(Self::name).collect::<Vec<_>>() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::{Problems, read};

    #[test]
    fn is_stored_under_its_name() {
        for event in HookEvent::iter() {
            assert_eq!(serde_json::json!(event), event.name());
        }
    }

    #[test]
    fn a_manifest_may_name_only_the_events_that_run_scripts() {
        for (event, is_accepted) in [("Stop", true), ("SubagentStart", false), ("stop", false)] {
            let text = format!(r#"{{"name": "demo", "hooks": [{{"event": "{event}", "run": "x.sh"}}]}}"#);
            let (manifest, _) = read(&text, &mut Problems::default()).unwrap();
            assert_eq!(manifest.hooks.len() == 1, is_accepted, "{event}");
        }
    }
}
