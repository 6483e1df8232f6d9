//! The cache of one repository: a bare repository for each commit, and where its refs last stood.
//!
//! Each has all of its commit's trees, and those of its files that have been needed.

use std::path::{Path, PathBuf};

use super::refs::{Refs, Target};
use crate::error::Result;
use crate::files;
use crate::files::stored::Stored;
use crate::source::GitSpec;
use crate::sys::{Digest, Dirs};

/// The cache's folder for the commits of a repository.
pub fn cache_of(dirs: &Dirs, spec: &GitSpec) -> PathBuf {
    dirs.cache.join("git").join(Digest::of(spec.repository()).short())
}

/// The cached commits of one repository.
pub struct Cache(pub PathBuf);

impl Cache {
    fn refs_file(&self) -> PathBuf {
        self.0.join("refs.json")
    }

    /// Where each ref stood when it was last fetched.
    pub fn refs(&self) -> Refs {
        Refs::read(&self.refs_file()).ok().flatten().unwrap_or_default()
    }

    /// The one cached commit whose id starts with `prefix`.
    pub fn find(&self, prefix: &str) -> Option<String> {
        let names = self.0.read_dir().ok()?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        let mut matches: Vec<_> = names.filter(|name| name.starts_with(prefix)).collect();
        matches.pop().filter(|_| matches.is_empty())
    }

    /// Notes that `target`, and each other of the remote's refs that is at `commit`, can be found there offline.
    pub fn record_target(&self, listed: &Refs, target: &Target, commit: &str) -> Result<()> {
        let Target::Ref { name, .. } = target else { return Ok(()) };
        let aliases = listed.0.iter().filter(|(_, id)| *id == commit).map(|(alias, _)| alias);
        let mut refs = self.refs();
        let mut has_changed = false;
        for name in aliases.chain([name]) {
            has_changed |= refs.0.insert(name.clone(), commit.to_owned()).as_deref() != Some(commit);
        }
        if has_changed { files::replace(&self.refs_file(), refs.to_bytes()?) } else { Ok(()) }
    }

    /// Moves the repository `fetched`, which holds `commit`, into the cache.
    pub fn keep(&self, fetched: &Path, commit: &str) -> Result<()> {
        fs_err::create_dir_all(&self.0)?;
        let entry = self.0.join(commit);
        tracing::debug!(entry = %entry.display(), "caching a commit");
        // Another process may have fetched the same commit meanwhile.
        fs_err::rename(fetched, &entry).or_else(|error| if entry.is_dir() { Ok(()) } else { Err(error.into()) })
    }
}

/// Moves the objects that the repository `fetched` holds into the cached repository `entry`.
pub fn add_objects(fetched: &Path, entry: &Path) -> Result<()> {
    let (from, to) = (fetched.join("objects/pack"), entry.join("objects/pack"));
    fs_err::create_dir_all(&to)?;
    let names: Vec<_> = fs_err::read_dir(&from)?.flatten().map(|file| PathBuf::from(file.file_name())).collect();
    // A reader finds a pack file by its index, so that comes last.
    for extension in ["pack", "idx"] {
        for name in names.iter().filter(|name| name.extension().is_some_and(|found| found == extension)) {
            fs_err::rename(from.join(name), to.join(name))?;
        }
    }
    Ok(())
}
