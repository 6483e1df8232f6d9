//! What became of an attempt to reach a server.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Connected,
    /// The healthy state of an OAuth server: only the agent holds its tokens.
    NeedsLogin,
    Unauthorized,
    HostRejected,
    Unreachable,
    NotMcp,
    Incompatible,
    ProgramMissing,
    NotApproved,
    ValueMissing,
    KeyringLocked,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(json!(self).as_str().unwrap_or_default())
    }
}

/// Why the bridge could not deliver a request. It travels in the error's `data`, for the probe.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub verdict: Verdict,
    pub detail: String,
}

const DATA_KEY: &str = "agent-pack/failure";

impl Failure {
    pub fn new(verdict: Verdict, detail: impl Into<String>) -> Self {
        Self { verdict, detail: detail.into() }
    }

    pub fn to_error(&self, code: i64) -> Value {
        let message = format!("{}: {}; run `pack doctor`", self.verdict, self.detail);
        json!({ "code": code, "message": message, "data": { DATA_KEY: self } })
    }

    pub fn from_error(error: &Value) -> Option<Self> {
        Self::deserialize(&error["data"][DATA_KEY]).ok()
    }
}
