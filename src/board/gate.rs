//! Which requests the board answers. Any page in the browser, and any user of the machine, can reach its port.

use crate::error::Result;
use crate::sys::Digest;

pub struct Gate {
    /// The first part of every path. Only the user's terminal is told it.
    pub token: String,
}

impl Gate {
    pub fn new() -> Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes)?;
        Ok(Self { token: hex::encode(bytes) })
    }

    /// What follows the token in `target`, if the request may pass.
    pub fn admit<'a>(&self, target: &'a str, host: Option<&str>, origin: Option<&str>) -> Option<&'a str> {
        // Any other host name is a site that has pointed its DNS at this machine.
        // The port may differ, as it does through a tunnel.
        let host = host?;
        let (name, port) = host.rsplit_once(':').unwrap_or((host, "80"));
        let is_local = ["127.0.0.1", "localhost"].contains(&name) && port.parse::<u16>().is_ok();
        let is_own_page = origin.is_none_or(|origin| origin.strip_prefix("http://") == Some(host));
        let (token, rest) = target.strip_prefix('/')?.split_at_checked(self.token.len())?;
        // Comparing digests takes a time that says nothing of the token.
        let has_token = Digest::of(token) == Digest::of(&self.token) && (rest.is_empty() || rest.starts_with('/'));
        (is_local && is_own_page && has_token).then_some(rest)
    }
}
