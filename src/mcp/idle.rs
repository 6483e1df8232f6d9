//! A server with nothing to offer: what a user-level entry is outside the projects that use its pack.

use serde_json::{Value, json};

use super::message::{self, Envelope, LEGACY_VERSIONS, UNKNOWN_METHOD};
use crate::sys::Result;

pub fn serve() -> Result<()> {
    for line in message::lines(std::io::stdin().lock()) {
        for request in Envelope::parse(&line).unwrap_or_default() {
            let Some(id) = request.request_id() else { continue };
            let (member, content) = match request.method.as_deref() {
                Some("initialize") => ("result", greeting(&line)),
                Some("tools/list") => ("result", json!({ "tools": [] })),
                Some("ping") => ("result", json!({})),
                _ => ("error", message::error(UNKNOWN_METHOD, "this server's pack is not in use here")),
            };
            message::emit(&message::reply(Some(&id), member, &content))?;
        }
    }
    Ok(())
}

fn greeting(request: &str) -> Value {
    let request: Value = serde_json::from_str(request).unwrap_or_default();
    let version = LEGACY_VERSIONS.into_iter().find(|version| request["params"]["protocolVersion"] == *version);
    json!({
        "protocolVersion": version.unwrap_or(LEGACY_VERSIONS[0]),
        "capabilities": { "tools": {} },
        "serverInfo": { "name": "pack", "version": env!("CARGO_PKG_VERSION") },
    })
}
