//! A message on its way from the agent to the server.

use serde_json::Value;

use crate::mcp::message::{Envelope, Id, VERSION_KEY};

/// One line from the agent.
pub struct Outgoing {
    pub text: String,
    /// The method of a single message; empty for a reply or a batch.
    pub method: String,
    /// The ids of the requests in it.
    pub ids: Vec<Id>,
    /// The parsed request, if it is of the revision that has no sessions.
    pub modern: Option<Value>,
}

impl Outgoing {
    /// `None` if the line is not JSON-RPC.
    pub fn parse(text: String) -> Option<Self> {
        let envelopes = Envelope::parse(&text)?;
        let method = if let [single] = &envelopes[..] { single.method.clone() } else { None };
        let body = text.contains("protocolVersion").then(|| serde_json::from_str::<Value>(&text).ok()).flatten();
        let modern = body.filter(|body| body["params"]["_meta"][VERSION_KEY].is_string());
        Some(Self {
            method: method.unwrap_or_default(),
            ids: envelopes.iter().filter_map(Envelope::request_id).collect(),
            modern,
            text,
        })
    }

    /// Whether it is one of the two messages that open a session.
    pub fn is_handshake(&self) -> bool {
        matches!(&*self.method, "initialize" | "notifications/initialized")
    }

    pub fn body(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }
}
