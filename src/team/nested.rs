//! A `packs.toml` below the top of a worktree, as in a monorepo. A project has one list, so these do not count.

use std::path::{Path, PathBuf};

use super::LIST_FILE;
use crate::state::Project;
use crate::sys::git;

/// The lists in `folder`, and in the folders between it and the top.
pub fn ignored_above(project: &Project, folder: &Path) -> Vec<PathBuf> {
    let folder = crate::files::real_path(folder);
    let below_top =
        folder.ancestors().take_while(|folder| folder.starts_with(&project.root) && *folder != project.root);
    below_top.map(|folder| folder.join(LIST_FILE)).filter(|path| path.is_file()).collect()
}

/// The lists that `ignored_above` finds, and every other below the top that git does not ignore.
pub fn ignored_anywhere(project: &Project, folder: &Path) -> Vec<PathBuf> {
    let mut found = ignored_above(project, folder);
    if project.checkout.is_some() {
        let mut git = git::command();
        git.current_dir(&project.root).args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
        let listed = git::paths(git.arg(format!("*/{LIST_FILE}"))).unwrap_or_default();
        found.extend(listed.iter().map(|path| project.root.join(path)).filter(|path| path.is_file()));
    }
    found.sort();
    found.dedup();
    found
}

/// Names the file at `path`, and the one that does count.
pub fn why_ignored(project: &Project, path: &Path) -> String {
    let (ignored, top) = (git::relative(&project.root, path).unwrap_or_default(), project.root.join(LIST_FILE));
    format!("`{ignored}` is ignored: a project has one list, at its top, `{}`", top.display())
}
