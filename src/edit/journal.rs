//! The record that makes a transaction all or nothing.
//!
//! While it is named `journal.staging`, nothing that anyone reads has changed, and recovery
//! deletes what was staged. Renaming it to `journal.committed` is the commit: from then on
//! recovery carries it out, and every step can be repeated.

use std::fs::Metadata;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::deleter;
use super::{Access, Document, Edit, Marks, Syntax};
use crate::error::{Code, Context, Error, Result};
use crate::files;
use crate::files::stored::Stored;
use crate::sys::Digest;

const STAGING: &str = "journal.staging";
const COMMITTED: &str = "journal.committed";

/// An agent's lock folder that is older than this was abandoned.
const STALE_LOCK: Duration = Duration::from_secs(10);

/// A file's size and time, which tell that it is unchanged without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub modified: u64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self { size: metadata.len(), modified: files::modified(metadata) }
    }
}

/// What must still be at a path for us to replace or delete it. Anything else is someone's newer work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Guard {
    Nothing,
    Unchanged(Stamp),
    /// The path is in our own folders.
    Anything,
}

impl Guard {
    pub(super) fn allows(self, found: &Metadata) -> bool {
        self == Self::Anything || self == Self::Unchanged(Stamp::of(found))
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Journal {
    /// Made for the transaction, outermost first.
    pub new_folders: Vec<PathBuf>,
    pub staging_folders: Vec<PathBuf>,
    pub moves: Vec<Move>,
    pub configs: Vec<ConfigStep>,
    pub deletions: Vec<(PathBuf, Guard)>,
    /// Removed if they end up empty, innermost first.
    pub prunings: Vec<PathBuf>,
}

impl Stored for Journal {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "delete it, then run `pack doctor --fix`";
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Move {
    pub staged: PathBuf,
    pub target: PathBuf,
    pub guard: Guard,
    pub access: Access,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct ConfigStep {
    pub staged: PathBuf,
    pub target: PathBuf,
    /// The digests of the file as it was read and as it should be; `None` for no file.
    pub before: Option<Digest>,
    pub after: Option<Digest>,
    /// Enough to make the edits again, should the file have changed meanwhile.
    pub syntax: Syntax,
    pub seed: Value,
    pub marks: Marks,
    pub edits: Vec<Edit>,
    pub lock_folder: Option<PathBuf>,
}

/// Whether a transaction in `home` is committed but not finished.
pub fn is_pending(home: &Path) -> bool {
    home.join(COMMITTED).exists()
}

/// Finishes or undoes an interrupted transaction in `home`, whose lock the caller holds.
/// Returns whether there was one.
pub fn recover(home: &Path) -> Result<bool> {
    if let Some(journal) = Journal::read(&home.join(COMMITTED))? {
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
    pub fn begin(&self, home: &Path) -> Result<()> {
        let mut file = files::create_new(&home.join(STAGING), 0o600)?;
        file.write_all(&self.to_bytes()?)?;
        Ok(file.sync_all()?)
    }

    pub fn abandon(&self, home: &Path) {
        self.staging_folders.iter().for_each(|folder| _ = std::fs::remove_dir_all(folder));
        self.new_folders.iter().rev().for_each(|folder| _ = std::fs::remove_dir(folder));
        let _ = std::fs::remove_file(home.join(STAGING));
    }

    pub fn commit(&self, home: &Path) -> Result<()> {
        fs_err::rename(home.join(STAGING), home.join(COMMITTED))?;
        files::sync_folder(home);
        Ok(())
    }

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
        ours.into_iter().try_for_each(Move::publish)?;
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

        // The journal may go only once a power cut cannot take these renames back.
        let durable = self.moves.iter().filter(|step| step.access == Access::Record).map(|step| &step.target);
        let mut folders: Vec<_> =
            durable.chain(self.configs.iter().map(|config| &config.target)).filter_map(|path| path.parent()).collect();
        folders.sort_unstable();
        folders.dedup();
        folders.into_iter().for_each(files::sync_folder);
        Ok(results.into_iter().filter_map(|result| Some(result.err()?.to_string())).collect())
    }
}

impl Move {
    fn publish(&self) -> io::Result<()> {
        if !files::occupied(&self.staged) {
            return Ok(());
        }
        match files::optional(fs_err::symlink_metadata(&self.target))? {
            Some(found) if !self.guard.allows(&found) => return Ok(()),
            Some(found) if found.is_dir() => fs_err::remove_dir_all(&self.target)?,
            Some(_) => {}
            None => fs_err::create_dir_all(self.target.parent().unwrap_or(&self.target))?,
        }
        fs_err::rename(&self.staged, &self.target)
    }
}

impl ConfigStep {
    fn publish(&self) -> Result<()> {
        let _lock = self.lock_folder.as_deref().map(AgentLock::acquire).transpose()?;
        let mut staged_for = self.before;
        let mut is_ready = files::occupied(&self.staged) || self.after.is_none();
        let mut keeps_file = self.after.is_some();
        // Agents that take no lock can write at any moment, so look again just before the rename.
        for _ in 0..20 {
            let bytes = files::optional(fs_err::read(&self.target))?;
            let found = bytes.as_ref().map(Digest::of);
            if found == self.after || (found.is_none() && !self.staged.parent().is_some_and(Path::is_dir)) {
                return Ok(());
            }
            if is_ready && found == staged_for {
                return Ok(if keeps_file {
                    replace(&self.staged, &self.target)
                } else {
                    fs_err::remove_file(&self.target)
                }?);
            }
            let at_line = |fault: crate::sys::json::Fault| {
                Error::new(Code::MalformedConfig, format!("line {}: {}", fault.line, fault.message))
            };
            let mut document = Document::parse(bytes.as_deref(), self.syntax, self.marks.clone()).map_err(at_line)?;
            document.apply(&self.edits, &self.seed).map_err(at_line)?;
            let edited = document.to_bytes();
            if edited == bytes {
                return Ok(());
            }
            if let Some(edited) = &edited {
                self.stage(edited)?;
            }
            (staged_for, is_ready, keeps_file) = (found, true, edited.is_some());
        }
        Err(Error::failed("another program keeps rewriting it"))
    }

    pub fn stage(&self, bytes: &[u8]) -> io::Result<()> {
        // Recovery takes a file under the staged name to be whole.
        let partial = self.staged.with_extension("partial");
        fs_err::create_dir_all(self.staged.parent().unwrap_or(&self.staged))?;
        files::optional(fs_err::remove_file(&partial))?;
        let old = files::optional(fs_err::metadata(&self.target))?;
        // A config of the user's may hold their own tokens, and an agent with a lock keeps its state in it.
        let mut file =
            files::create_new(&partial, if old.is_some() || self.lock_folder.is_some() { 0o600 } else { 0o666 })?;
        file.write_all(bytes)?;
        old.iter().try_for_each(|old| files::inherit_access(&file, old))?;
        file.sync_all()?;
        fs_err::rename(partial, &self.staged)
    }
}

fn replace(staged: &Path, target: &Path) -> io::Result<()> {
    match fs_err::rename(staged, target) {
        // A file that is mounted by itself, as containers do, can only be written in place.
        Err(error) if error.kind() == io::ErrorKind::ResourceBusy => fs_err::write(target, fs_err::read(staged)?),
        result => result,
    }
}

/// An agent's own lock on its config: a folder that exists while someone writes.
struct AgentLock<'a>(&'a Path);

impl<'a> AgentLock<'a> {
    fn acquire(folder: &'a Path) -> Result<Self> {
        let deadline = Instant::now() + 2 * STALE_LOCK;
        loop {
            match fs_err::create_dir(folder) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists && Instant::now() < deadline => {}
                result => return Ok(result.map(|()| Self(folder))?),
            }
            let age =
                folder.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > STALE_LOCK) {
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
