//! Taking an agent's own lock on its config.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::error::Result;

/// An agent's lock folder that is older than this was abandoned.
const STALE_LOCK: Duration = Duration::from_secs(10);

/// An agent's own lock on its config: a folder that exists while someone writes.
pub struct AgentLock<'a>(&'a Path);

impl<'a> AgentLock<'a> {
    /// Waits for the lock, and breaks one that was abandoned.
    pub fn acquire(folder: &'a Path) -> Result<Self> {
        let deadline = Instant::now() + 2 * STALE_LOCK;
        loop {
            match fs_err::create_dir(folder) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists && Instant::now() < deadline => {}
                result => return Ok(result.map(|()| Self(folder))?),
            }
            let age =
                folder.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > STALE_LOCK) {
                tracing::debug!(path = %folder.display(), "breaking an abandoned lock");
                let _ = std::fs::remove_dir(folder);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Drop for AgentLock<'_> {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir(self.0);
    }
}
