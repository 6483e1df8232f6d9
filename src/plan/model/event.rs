//! A plan's history.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Time;

/// One line of a plan's history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(rename = "packId")]
    pub plan: String,
    pub at: Time,
    #[serde(default)]
    pub data: Value,
}
