//! A worktree's state, small enough to keep between a turn's start and its end.
//!
//! It looks at the files and not at the tool calls, so a change by any tool counts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::bundle::MAX_FILES;
use crate::files;
use crate::sys::Digest;
use crate::sys::git::{self, Checkout};

const MAX_HASHED_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    head: Option<String>,
    /// In git, the files that differ from `head`; outside it, all. Each has a mark of its content.
    files: BTreeMap<String, String>,
}

fn git(root: &Path, arguments: &[&str]) -> Option<Vec<String>> {
    git::paths(git::command().current_dir(root).env("GIT_OPTIONAL_LOCKS", "0").args(arguments)).ok()
}

fn mark(path: &Path, by_content: bool) -> String {
    match path.symlink_metadata() {
        Ok(found) if by_content && found.is_file() && found.len() <= MAX_HASHED_BYTES => {
            format!(
                "{} {}",
                Digest::of_file(path).map(|digest| digest.short()).unwrap_or_default(),
                files::is_executable(&found)
            )
        }
        // A submodule: what has changed is inside it.
        Ok(found) if found.is_dir() && Checkout::at(path).is_some() => format!("{:?}", Snapshot::take(path)),
        Ok(found) => format!("{} {}", found.len(), files::modified(&found)),
        Err(_) => "deleted".to_owned(),
    }
}

impl Snapshot {
    /// Files that git ignores are not in it.
    pub fn take(root: &Path) -> Self {
        let status = Checkout::at(root)
            .and_then(|_| git(root, &["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"]));
        let Some(status) = status else {
            let walk = ignore::WalkBuilder::new(root)
                .hidden(false)
                .require_git(false)
                .filter_entry(|entry| entry.file_name() != ".git")
                .build();
            let found =
                walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir())).take(MAX_FILES);
            return Self {
                head: None,
                files: found
                    .filter_map(|entry| Some((git::relative(root, entry.path())?, mark(entry.path(), false))))
                    .collect(),
            };
        };
        let head = git(root, &["rev-parse", "--quiet", "--verify", "HEAD"])
            .map(|words| words.concat().trim().to_owned())
            .unwrap_or_default();
        let paths = status.iter().filter_map(|line| line.get(3..));
        Self { head: Some(head), files: paths.map(|path| (path.to_owned(), mark(&root.join(path), true))).collect() }
    }

    /// The files that differ from the last commit. Outside git there is nothing to differ from.
    pub fn uncommitted(&self) -> Vec<String> {
        self.files.keys().filter(|_| self.head.is_some()).cloned().collect()
    }

    /// The files whose content is not what it was in `earlier`, committed meanwhile or not.
    pub fn changed_since(&self, earlier: &Self, root: &Path) -> Vec<String> {
        let committed = match (&earlier.head, &self.head) {
            (Some(old), Some(new)) if old.is_empty() && !new.is_empty() => {
                git(root, &["ls-tree", "-r", "-z", "--name-only", new])
            }
            (Some(old), Some(new)) if old != new => {
                git(root, &["diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", old, new, "--"])
            }
            _ => None,
        };
        let suspects: BTreeSet<_> =
            self.files.keys().chain(earlier.files.keys()).chain(committed.iter().flatten()).collect();
        let now = |path: &String| {
            self.files.get(path).cloned().unwrap_or_else(|| mark(&root.join(path), self.head.is_some()))
        };
        suspects
            .into_iter()
            .filter(|path| earlier.files.get(*path).is_none_or(|then| *then != now(path)))
            .cloned()
            .collect()
    }
}
