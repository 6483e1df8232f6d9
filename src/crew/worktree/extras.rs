//! What a project needs in order to run, and a fresh checkout lacks: ignored `.env*` files, `node_modules`, submodules.
//!
//! They are copied, since a link would let a worker change the user's own.

use crate::crew::git::Git;
use crate::error::Result;
use crate::files;

/// The mode with which git's index lists a submodule.
const SUBMODULE_MODE: &str = "160000";

/// Whether an ignored path is worth copying. A folder's ends in `/`.
fn is_needed(path: &str) -> bool {
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    name == "node_modules" || (name.starts_with(".env") && !path.ends_with('/'))
}

/// The ignored paths of the user's `checkout` that `worktree` needs and has a real folder for.
pub fn ignored_paths(checkout: &Git, worktree: &Git) -> Result<Vec<String>> {
    let ignored = checkout.paths(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
    let has_room = |path: &&str| {
        let target = worktree.root.join(path);
        !files::occupied(&target)
            && target.parent().is_some_and(|folder| folder.is_dir() && files::real_path(folder) == folder)
    };
    let needed = ignored.iter().filter(|path| is_needed(path)).map(|path| path.trim_end_matches('/'));
    Ok(needed.filter(has_room).map(str::to_owned).collect())
}

pub fn submodules(worktree: &Git) -> Result<Vec<String>> {
    if !worktree.root.join(".gitmodules").exists() {
        return Ok(Vec::new());
    }
    let staged = worktree.paths(&["ls-files", "-z", "--stage"])?;
    let lines = staged.iter().filter(|line| line.starts_with(SUBMODULE_MODE));
    Ok(lines.filter_map(|line| Some(line.split_once('\t')?.1.to_owned())).collect())
}
