//! Which files a checkout tracks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::checkout::Checkout;
use super::program::{command, paths};
use super::spelling::relative;
use crate::error::{Context, Result};
use crate::{files, process};

/// The paths in a checkout's index.
#[derive(Debug, Default)]
pub struct Tracked {
    root: PathBuf,
    paths: BTreeSet<String>,
}

impl Tracked {
    /// Whether the index has an entry for `path` itself.
    pub fn lists(&self, path: &Path) -> bool {
        relative(&self.root, path).is_some_and(|relative| self.paths.contains(&relative))
    }

    /// Whether git tracks `path`, or anything below it.
    pub fn holds(&self, path: &Path) -> bool {
        let Some(relative) = relative(&self.root, path) else { return false };
        let folder = format!("{relative}/");
        self.paths.contains(&relative)
            || self.paths.range(folder.clone()..).next().is_some_and(|next| next.starts_with(&folder))
    }
}

impl Checkout {
    /// Reads the index, and asks git if we cannot read it.
    pub fn tracked(&self) -> Result<Tracked> {
        let ask_git = || {
            let listed = paths(command().current_dir(&self.root).args(["ls-files", "-z"])).map(BTreeSet::from_iter);
            listed.context(|| format!("cannot tell which files are tracked in `{}`", self.root.display()))
        };
        let paths = if self.is_jujutsu() {
            self.list_with_jujutsu()
        } else if files::occupied(&self.index_file()) {
            self.read_index().map_or_else(ask_git, Ok)?
        } else {
            BTreeSet::new()
        };
        tracing::debug!(root = %self.root.display(), tracked = paths.len(), "read git's index");
        Ok(Tracked { root: self.root.clone(), paths })
    }

    /// The parent commit's files, which are what git's index holds where the two share a folder.
    ///
    /// If `jj` is missing, old or broken, nothing is known to be tracked. An error would keep packs from being removed.
    fn list_with_jujutsu(&self) -> BTreeSet<String> {
        let mut jj = process::command("jj");
        jj.args(["--ignore-working-copy", "file", "list", "-r", "latest(@-)", "--template", r#"path ++ "\0""#]);
        let listed =
            paths(jj.current_dir(&self.root)).inspect_err(|error| tracing::debug!(%error, "jj lists no files"));
        listed.into_iter().flatten().collect()
    }

    /// The paths in the index. `None` for a kind of index that only git can list.
    fn read_index(&self) -> Option<BTreeSet<String>> {
        // A split index is spread over two files, and a sparse one has one entry for a whole folder.
        if self.uses_sha256() || self.has_split_index() {
            return None;
        }
        let index = gix_index::File::at(self.index_file(), gix_hash::Kind::Sha1, true, Default::default()).ok()?;
        (!index.is_sparse()).then(|| index.entries().iter().map(|entry| entry.path(&index).to_string()).collect())
    }

    fn has_split_index(&self) -> bool {
        let mut files = self.git_dir.read_dir().into_iter().flatten().flatten();
        files.any(|file| file.file_name().as_encoded_bytes().starts_with(b"sharedindex."))
    }

    fn uses_sha256(&self) -> bool {
        std::fs::read_to_string(self.common.join("config")).is_ok_and(|config| config.contains("sha256"))
    }
}
