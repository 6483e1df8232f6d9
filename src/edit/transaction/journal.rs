//! The record that makes a transaction all or nothing.
//!
//! While it is named `journal.staging`, nothing that anyone reads has changed, and recovery
//! deletes what was staged. Renaming it to `journal.committed` is the commit: from then on
//! recovery carries it out, and every step can be repeated.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::config_step::ConfigStep;
use super::deleter;
use super::guard::Guard;
use crate::error::{Code, Context, Result};
use crate::files;
use crate::files::stored::Stored;

const STAGING: &str = "journal.staging";
const COMMITTED: &str = "journal.committed";

/// Every step of one transaction.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Journal {
    /// The folders made for the transaction, outermost first.
    pub new_folders: Vec<PathBuf>,
    pub staging_folders: Vec<PathBuf>,
    pub moves: Vec<Move>,
    pub configs: Vec<ConfigStep>,
    pub deletions: Vec<(PathBuf, Guard)>,
    /// The folders to remove if they end up empty, innermost first.
    pub prunings: Vec<PathBuf>,
}

impl Stored for Journal {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "delete it, then run `pack doctor --fix`";
}

/// What kind of file is written, which decides its mode and whether it is synced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    /// A copy that can be made again, so it is not synced to disk.
    Copy,
    /// A read-only copy in the store.
    Frozen,
    /// A record of ours: for the user's eyes only, and synced to disk.
    Record,
}

/// The rename of one staged file or folder into place.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Move {
    pub staged: PathBuf,
    pub target: PathBuf,
    pub guard: Guard,
    pub access: Access,
}

/// Whether a transaction in `home` is committed but not finished.
pub fn is_pending(home: &Path) -> bool {
    home.join(COMMITTED).exists()
}

/// Finishes or undoes an interrupted transaction in `home`, whose lock the caller holds.
/// Returns whether there was one.
pub fn recover(home: &Path) -> Result<bool> {
    if let Some(journal) = Journal::read(&home.join(COMMITTED))? {
        tracing::debug!("finishing a transaction that was cut short");
        journal.carry_out(home)?;
        return Ok(true);
    }
    match Journal::read(&home.join(STAGING)) {
        Ok(None) => return Ok(false),
        Ok(Some(journal)) => journal.abandon(home),
        Err(error) if error.code == Code::NewerFormat => return Err(error),
        // It was cut short, and nothing is staged until it is whole.
        Err(_) => Journal::default().abandon(home),
    }
    Ok(true)
}

impl Journal {
    /// Writes the journal, before anything is staged.
    pub fn begin(&self, home: &Path) -> Result<()> {
        let mut file = files::create_new(&home.join(STAGING), 0o600)?;
        file.write_all(&self.to_bytes()?)?;
        Ok(file.sync_all()?)
    }

    /// Deletes what was staged, and the journal.
    pub fn abandon(&self, home: &Path) {
        tracing::debug!("abandoning a transaction that was not committed");
        for folder in &self.staging_folders {
            let _ = std::fs::remove_dir_all(folder);
        }
        for folder in self.new_folders.iter().rev() {
            let _ = std::fs::remove_dir(folder);
        }
        let _ = std::fs::remove_file(home.join(STAGING));
    }

    /// Passes the point after which the transaction is finished, never undone.
    pub fn commit(&self, home: &Path) -> Result<()> {
        fs_err::rename(home.join(STAGING), home.join(COMMITTED))?;
        files::sync_folder(home);
        Ok(())
    }

    /// Takes every step, then deletes the journal. Returns why any copy could not be placed or deleted.
    #[tracing::instrument(level = "debug", skip_all)]
    pub fn carry_out(&self, home: &Path) -> Result<Vec<String>> {
        let failures = self.publish().map_err(|error| {
            error
                .within("the change is recorded, but could not be finished")
                .hint("fix that, then run the command again: it picks up from here")
        })?;
        fs_err::remove_file(home.join(COMMITTED))?;
        Ok(failures)
    }

    fn publish(&self) -> Result<Vec<String>> {
        let (copies, ours): (Vec<_>, Vec<_>) = self.moves.iter().partition(|step| step.access == Access::Copy);
        for step in ours {
            step.publish()?;
        }
        for config in &self.configs {
            config.publish().context(|| format!("cannot edit `{}`", config.target.display()))?;
        }
        let mut results = deleter::delete(&self.deletions);
        // Old files make way first: a new version may have a folder where the old had a file.
        if !copies.is_empty() {
            deleter::prune(&self.prunings);
        }
        results.extend(copies.into_iter().map(Move::publish));
        // Space can be freed, so these copies wait in the journal. Other failures may never pass.
        let wants_space =
            |error: &io::Error| matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded);
        if let Some(at) = results.iter().position(|result| result.as_ref().is_err_and(wants_space)) {
            results.swap_remove(at)?;
        }
        for folder in &self.staging_folders {
            files::optional(fs_err::remove_dir_all(folder))?;
        }
        deleter::prune(&self.prunings);
        self.sync_renames();
        Ok(results.into_iter().filter_map(|result| Some(result.err()?.to_string())).collect())
    }

    /// Syncs the folders of records and configs. The journal may go only once a power cut cannot take those back.
    fn sync_renames(&self) {
        let durable = self.moves.iter().filter(|step| step.access == Access::Record).map(|step| &step.target);
        let mut folders: Vec<_> =
            durable.chain(self.configs.iter().map(|config| &config.target)).filter_map(|path| path.parent()).collect();
        folders.sort_unstable();
        folders.dedup();
        for folder in folders {
            files::sync_folder(folder);
        }
    }
}

impl Move {
    fn publish(&self) -> io::Result<()> {
        if !files::occupied(&self.staged) {
            return Ok(());
        }
        match files::optional(fs_err::symlink_metadata(&self.target))? {
            Some(found) if !self.guard.allows(&found) => {
                tracing::debug!(path = %self.target.display(), "left a file that changed meanwhile");
                return Ok(());
            }
            Some(found) if found.is_dir() => fs_err::remove_dir_all(&self.target)?,
            Some(_) => {}
            None => fs_err::create_dir_all(self.target.parent().unwrap_or(&self.target))?,
        }
        fs_err::rename(&self.staged, &self.target)?;
        match self.access {
            Access::Record => tracing::debug!(path = %self.target.display(), "wrote a record"),
            Access::Copy | Access::Frozen => tracing::trace!(path = %self.target.display(), "wrote a copy"),
        }
        Ok(())
    }
}
