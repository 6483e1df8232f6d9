//! What became of an attempt to reach a server.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The name that the probe gives as a client.
pub const PROBE_CLIENT: &str = "pack-doctor";
/// The notification by which the bridge tells the probe, and no other client, that it fell back to the SSE transport.
pub const FELL_BACK: &str = "agent-pack/fell-back";

/// A server's state, as `pack doctor` reports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[derive(strum::Display)]
#[strum(serialize_all = "kebab-case")]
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

    /// This failure as a JSON-RPC error.
    pub fn to_error(&self, code: i64) -> Value {
        let message = format!("{}: {}; run `pack doctor`", self.verdict, self.detail);
        json!({ "code": code, "message": message, "data": { DATA_KEY: self } })
    }

    /// The failure that a JSON-RPC error carries, if the bridge made it.
    pub fn from_error(error: &Value) -> Option<Self> {
        Self::deserialize(&error["data"][DATA_KEY]).ok()
    }
}
