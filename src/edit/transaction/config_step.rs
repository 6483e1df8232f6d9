//! Replacing a config file that other programs write too.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::agent_lock::AgentLock;
use crate::edit::config::{Document, Edit, Scaffolding, Syntax};
use crate::error::{Code, Error, Result};
use crate::files;
use crate::sys::Digest;
use crate::sys::json::Fault;

/// How often a config that keeps changing is edited again.
const MAX_ATTEMPTS: usize = 20;

/// The journal's record of the edits to one config.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct ConfigStep {
    pub staged: PathBuf,
    pub target: PathBuf,
    /// The digests of the file as it was read and as it should be; `None` for no file.
    pub before: Option<Digest>,
    pub after: Option<Digest>,
    /// This field and the next three are what it takes to make the edits again.
    pub syntax: Syntax,
    pub seed: Value,
    #[serde(rename = "marks")]
    pub scaffolding: Scaffolding,
    pub edits: Vec<Edit>,
    pub lock_folder: Option<PathBuf>,
}

impl ConfigStep {
    /// Puts the edited file in place. If another program has changed it meanwhile, its new text is edited again.
    pub fn publish(&self) -> Result<()> {
        let _lock = self.lock_folder.as_deref().map(AgentLock::acquire).transpose()?;
        let mut staged_for = self.before;
        let mut is_ready = files::occupied(&self.staged) || self.after.is_none();
        let mut keeps_file = self.after.is_some();
        // Agents that take no lock can write at any moment, so look again just before the rename.
        for _ in 0..MAX_ATTEMPTS {
            let found = files::optional(Digest::of_file(&self.target))?;
            if found == self.after || (found.is_none() && !self.staged.parent().is_some_and(Path::is_dir)) {
                return Ok(());
            }
            if is_ready && found == staged_for {
                if keeps_file {
                    replace(&self.staged, &self.target)?;
                    tracing::debug!(path = %self.target.display(), edits = self.edits.len(), "wrote a config");
                } else {
                    fs_err::remove_file(&self.target)?;
                    tracing::debug!(path = %self.target.display(), "deleted a config that we had made");
                }
                return Ok(());
            }
            tracing::debug!(path = %self.target.display(), "editing a config again, since it has changed");
            let document =
                Document::parse(files::optional(fs_err::read(&self.target))?, self.syntax).map_err(malformed)?;
            let edited = document.apply(&self.edits, &self.seed, self.scaffolding.clone()).map_err(malformed)?.bytes;
            if edited.as_deref() == document.bytes() {
                return Ok(());
            }
            if let Some(edited) = &edited {
                self.stage(edited)?;
            }
            (staged_for, is_ready, keeps_file) = (document.bytes().map(Digest::of), true, edited.is_some());
        }
        Err(Error::failed("another program keeps rewriting it"))
    }

    /// Writes the file's new content beside it, with its mode and owner.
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
        if let Some(old) = &old {
            files::inherit_access(&file, old)?;
        }
        file.sync_all()?;
        fs_err::rename(partial, &self.staged)
    }
}

fn malformed(fault: Fault) -> Error {
    Error::new(Code::MalformedConfig, format!("line {}: {}", fault.line, fault.message))
}

fn replace(staged: &Path, target: &Path) -> io::Result<()> {
    match fs_err::rename(staged, target) {
        // A file that is mounted by itself, as containers do, can only be written in place.
        Err(error) if error.kind() == io::ErrorKind::ResourceBusy => fs_err::write(target, fs_err::read(staged)?),
        result => result,
    }
}
