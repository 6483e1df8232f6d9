//! What the dispatcher remembers between one event of a session and the next.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::files;
use crate::files::stored::Stored;
use crate::sys::{Digest, Dirs};
use crate::verify::Snapshot;

const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    /// The worktree, and its files as the turn began or as they last passed.
    pub baseline: Option<(PathBuf, Snapshot)>,
    /// Whether it has begun and not ended. One that is broken off hands its changes to the next.
    pub is_open: bool,
    pub failed_checks: u32,
    pub hook_blocks: u32,
    /// The start of what we last sent the agent back with. Some agents present that as a new prompt.
    pub sent_back_with: Option<String>,
}

impl Stored for Turn {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "delete the file";
}

pub fn folder(dirs: &Dirs) -> PathBuf {
    dirs.data.join("sessions")
}

/// The file in that folder for `key`, which may be any text.
pub fn file(dirs: &Dirs, key: &str, ending: &str) -> PathBuf {
    folder(dirs).join(format!("{}.{ending}", Digest::of(key).short()))
}

impl Turn {
    pub fn load(dirs: &Dirs, key: &str) -> Self {
        Self::read(&file(dirs, key, "json")).ok().flatten().unwrap_or_default()
    }

    pub fn save(&self, dirs: &Dirs, key: &str) -> Result<()> {
        files::replace(&file(dirs, key, "json"), self.to_bytes()?)
    }
}

/// Not every agent says when a session ends, so its files go by age.
pub fn prune(dirs: &Dirs) {
    let is_old = |entry: &std::fs::DirEntry| {
        entry
            .metadata()
            .and_then(|found| found.modified())
            .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR))
    };
    folder(dirs)
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(is_old)
        .for_each(|entry| _ = std::fs::remove_file(entry.path()));
}
