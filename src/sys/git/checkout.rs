//! Finding a checkout and its worktrees from their files, without running git.

use std::path::{Path, PathBuf};

use crate::{files, text};

/// A larger file cannot be one that only names a path.
const MAX_PATH_FILE_BYTES: u64 = 8192;
const MAX_SETTINGS_BYTES: u64 = 16 << 20;
const JUJUTSU_STORE: &str = ".jj/repo/store/git";

/// One worktree of a git repository.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkout {
    /// The top of this worktree.
    pub root: PathBuf,
    /// This worktree's own git directory.
    pub git_dir: PathBuf,
    /// The directory that all worktrees share.
    pub common: PathBuf,
}

impl Checkout {
    /// The checkout that holds `folder`, which must be canonical.
    pub fn containing(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(Self::at)
    }

    /// The checkout whose top is exactly `root`.
    pub fn at(root: &Path) -> Option<Self> {
        let marker = root.join(".git");
        if marker.symlink_metadata().ok()?.is_dir() {
            let checkout = Self { root: root.to_owned(), git_dir: marker.clone(), common: marker };
            return checkout.git_dir.join("HEAD").exists().then_some(checkout);
        }
        let git_dir =
            if marker.is_dir() { files::canonical(&marker).ok()? } else { read_path_file(&marker, "gitdir:")? };
        // Any archive can hold a `.git` that points at another project. It counts only if git agrees.
        let common = match read_path_file(&git_dir.join("commondir"), "") {
            Some(common) => {
                let is_registered = git_dir.parent() == Some(&common.join("worktrees"))
                    && read_path_file(&git_dir.join("gitdir"), "")? == marker;
                is_registered.then_some(common)?
            }
            None if git_dir.ends_with(".git") && configured_worktree(&git_dir).is_none_or(|known| known != root) => {
                return None;
            }
            None => git_dir.clone(),
        };
        Some(Self { root: root.to_owned(), git_dir, common })
    }

    /// Like `containing`, but it may be a Jujutsu working copy, in which git itself does not run.
    pub fn working_copy_containing(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(Self::working_copy_at)
    }

    /// Like `at`, but it may be a Jujutsu working copy.
    ///
    /// Jujutsu keeps a git directory of its own, and follows its `info/exclude`.
    pub fn working_copy_at(root: &Path) -> Option<Self> {
        Self::at(root).or_else(|| {
            let git_dir = root.join(JUJUTSU_STORE);
            // A symlink could lead to another project's.
            let is_own = git_dir.join("HEAD").exists() && files::canonical(&git_dir).is_ok_and(|real| real == git_dir);
            is_own.then(|| Self { root: root.to_owned(), common: git_dir.clone(), git_dir })
        })
    }

    pub fn is_jujutsu(&self) -> bool {
        self.git_dir.ends_with(JUJUTSU_STORE)
    }

    /// The top of the main worktree; this one's, if the repository is bare.
    pub fn main_root(&self) -> &Path {
        self.common.parent().filter(|_| self.common.ends_with(".git")).unwrap_or(&self.root)
    }

    /// The ignore file that is not committed.
    pub fn exclude_file(&self) -> PathBuf {
        self.common.join("info").join("exclude")
    }

    /// The text of that file; empty if it cannot be read.
    pub fn excludes(&self) -> String {
        let bytes = files::read_regular(&self.exclude_file(), MAX_SETTINGS_BYTES).unwrap_or_default();
        text::decode_lossy(&bytes).into_owned()
    }

    pub fn index_file(&self) -> PathBuf {
        self.git_dir.join("index")
    }
}

/// A folder whose `.git` file says that it is a linked worktree, though git does not have it at this path.
pub struct UnknownWorktree {
    pub root: PathBuf,
    /// The directory that it would share with the others. It may be gone.
    pub common: PathBuf,
    /// Whether git has it at a path that is gone. Otherwise it is a copy, or its repository has moved.
    pub has_moved: bool,
}

impl UnknownWorktree {
    /// For a `folder` that no `Checkout` holds.
    pub fn containing(folder: &Path) -> Option<Self> {
        let root = folder.ancestors().find(|root| root.join(".git").is_file())?;
        let git_dir = files::real_path(&path_in(&root.join(".git"), "gitdir:")?);
        let common = git_dir.parent().filter(|folder| folder.ends_with("worktrees"))?.parent()?.to_owned();
        let has_moved = path_in(&git_dir.join("gitdir"), "").is_some_and(|known| !known.exists());
        Some(Self { root: root.to_owned(), common, has_moved })
    }
}

/// Where the linked worktree `name` is now.
pub fn worktree_root(common: &Path, name: &str) -> Option<PathBuf> {
    Some(read_path_file(&common.join("worktrees").join(name).join("gitdir"), "")?.parent()?.to_owned())
}

/// The worktree that the config in `git_dir` names, as that of a submodule does.
pub fn configured_worktree(git_dir: &Path) -> Option<PathBuf> {
    let config = files::read_text(&git_dir.join("config"), MAX_SETTINGS_BYTES).ok()?;
    let settings = config.lines().filter_map(|line| line.split_once('='));
    let (_, path) = settings.rev().find(|(key, _)| key.trim().eq_ignore_ascii_case("worktree"))?;
    files::canonical(git_dir.join(path.trim().trim_matches('"'))).ok()
}

/// Follows one of git's one-line files that names a path.
fn read_path_file(file: &Path, prefix: &str) -> Option<PathBuf> {
    files::canonical(path_in(file, prefix)?).ok()
}

/// The path that such a file names, whether or not it is there.
fn path_in(file: &Path, prefix: &str) -> Option<PathBuf> {
    let metadata = file.metadata().ok()?;
    if !metadata.is_file() || metadata.len() >= MAX_PATH_FILE_BYTES {
        return None;
    }
    let text = std::fs::read_to_string(file).ok()?;
    Some(file.parent()?.join(text.strip_prefix(prefix)?.trim()))
}
