//! Each agent's hook protocol: its payload to an `HookInput`, and a `Reply` to its answer.

mod answer;
mod payload;
mod tools;

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    Claude,
    Codex,
    Gemini,
    Copilot,
    Cursor,
    /// Spoken by our own JavaScript plugin.
    OpenCode,
}

impl Dialect {
    /// Whether "ask" reaches a person. Elsewhere it runs the tool, or hangs a headless session.
    pub fn can_ask(self) -> bool {
        matches!(self, Self::Claude | Self::Copilot)
    }

    /// Whether a hook can skip the agent's prompt without lifting its sandbox.
    pub fn can_allow(self) -> bool {
        matches!(self, Self::Claude | Self::Copilot)
    }

    /// Whether `text` would arrive as it is.
    pub fn carries(self, text: &str) -> bool {
        self != Self::Gemini || !text.contains(['<', '>'])
    }
}
