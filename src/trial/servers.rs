//! What a server's handshake says of the pack.

use super::report::{Test, Verdict};
use super::values::Values;
use crate::doctor::{NOTHING_REFUSED, ServerHealth};
use crate::manifest::{Server, Transport};
use crate::mcp;
use crate::pack::{CapabilityId, Kind};

/// Why `server` is not started.
pub fn obstacle(server: &Server, values: &Values, offline: bool) -> Option<String> {
    let why = if server.disabled {
        "it starts switched off"
    } else if offline && server.transport() != Transport::Stdio {
        "it is remote, and `--offline` is given"
    } else if offline && server.is_downloaded() {
        "its program is a download, and `--offline` is given"
    } else {
        return values.lacking_for(server);
    };
    Some(why.to_owned())
}

pub fn judge(ServerHealth { server: name, probe, .. }: ServerHealth, server: &Server, values: &Values) -> Test {
    let (verdict, detail) = match probe.verdict {
        mcp::Verdict::Connected => (Verdict::Passed, probe.detail),
        mcp::Verdict::NeedsLogin => (Verdict::NotTested, "it needs a login".to_owned()),
        mcp::Verdict::Unauthorized if !values.has_secret_for(server) => {
            (Verdict::NotTested, format!("it needs a login or a token: {}", probe.detail))
        }
        mcp::Verdict::ValueMissing => (Verdict::NotTested, probe.detail),
        other => (Verdict::Failed, format!("{other}: {}", probe.detail)),
    };
    let mut notes = probe.warnings;
    // That advice is for a user who has installed the pack.
    notes.retain(|note| note != NOTHING_REFUSED);
    Test { notes, ..Test::new(CapabilityId::new(Kind::Mcp, name), verdict, detail) }
}
