//! What all agents' transcripts have in common.

use serde_json::Value;

use crate::adapters::Call;

/// One step of the main conversation.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// When, as ISO 8601. Null if the agent does not say.
    pub time: Value,
    pub said: Said,
}

/// What the user, the model or a tool has added to the conversation.
#[derive(Clone, Debug, PartialEq)]
pub enum Said {
    Prompt(String),
    /// The model's own words.
    Text(String),
    Call {
        id: String,
        call: Call,
    },
    Result {
        id: String,
        text: String,
        is_error: bool,
    },
}
