//! Renewing a login that many processes share.
//!
//! A refresh token may be good for one use, and a second use may end the login. So it is read, used and replaced under
//! one lock. That is done by a process of its own, since an agent may kill its bridge between the use and the saving.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::{Deserialize, Serialize};

use super::grant::Grant;
use crate::error::{Code, Error, Result};
use crate::process;
use crate::state::Slot;
use crate::sys::{Digest, Secret};

/// The hidden subcommand that does one renewal.
pub const COMMAND: &str = "__renew";

#[derive(Serialize, Deserialize)]
struct Job {
    data: PathBuf,
    slot: Slot,
    /// The digest of the access token that will no longer do.
    stale: Digest,
}

/// Why a renewal failed: whether only a new login helps, and the message.
type Fault = (bool, String);

impl Job {
    fn run(&self) -> Result<()> {
        let _lock = self.slot.lock(&self.data)?;
        let mut grant = Grant::load(&self.slot, &self.data)?;
        // Another process may have renewed it while this one waited.
        if Digest::of(grant.token()?.expose()) != self.stale {
            return Ok(());
        }
        // A store that cannot be written must not cost the refresh token.
        self.slot.write(&self.data, &grant)?;
        let outcome = grant.refresh();
        self.slot.write(&self.data, &grant).and(outcome)
    }

    /// `None` if no process can be started, as when the binary has been replaced.
    fn run_apart(&self) -> Option<Result<()>> {
        let mut command = process::command(crate::sys::binary::running().ok()?);
        command.arg(COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = process::spawn(&mut command).ok()?;
        let mut finish = || {
            child.stdin.take().map(|input| serde_json::to_writer(input, self)).transpose()?;
            let fault = child.stdout.take().map(serde_json::from_reader::<_, Option<Fault>>).transpose();
            child.wait()?;
            match fault.map_err(|_| Error::failed("the login's renewal was cut short"))?.flatten() {
                Some((needs_login, why)) => {
                    Err(Error::new(if needs_login { Code::NeedsLogin } else { Code::Failed }, why))
                }
                None => Ok(()),
            }
        };
        Some(finish())
    }
}

/// The grant in `slot`, with another access token than `stale`. `data` is our data folder.
pub fn renew(data: &Path, slot: &Slot, stale: &Secret) -> Result<Grant> {
    let stored = Grant::load(slot, data)?;
    if stored.token()? != *stale {
        return Ok(stored);
    }
    let job = Job { data: data.to_owned(), slot: slot.clone(), stale: Digest::of(stale.expose()) };
    job.run_apart().unwrap_or_else(|| job.run())?;
    Grant::load(slot, data)
}

/// Does the renewal that stdin describes, and says on stdout what came of it.
pub fn serve() {
    let outcome = serde_json::from_reader(std::io::stdin()).map_err(Error::from).and_then(|job: Job| job.run());
    let fault: Option<Fault> = outcome.err().map(|error| {
        (error.code == Code::NeedsLogin, crate::text::join([error.to_string()].into_iter().chain(error.hints), "; "))
    });
    let _ = writeln!(std::io::stdout(), "{}", serde_json::json!(fault));
}

/// Records that the server wants `scopes` too, for the next `pack login`.
pub fn want_scopes(data: &Path, slot: &Slot, scopes: &[String]) -> Result<()> {
    let _lock = slot.lock(data)?;
    let mut grant = Grant::load(slot, data)?;
    let is_new = |scope: &&String| !grant.scopes.contains(scope) && !grant.wanted_scopes.contains(scope);
    let new: Vec<_> = scopes.iter().filter(is_new).cloned().collect();
    if new.is_empty() {
        return Ok(());
    }
    grant.wanted_scopes.extend(new);
    slot.write(data, &grant)
}
