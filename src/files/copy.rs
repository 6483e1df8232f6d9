//! Copying files and folders.

use std::fs::File;
use std::path::Path;

use super::read::optional;
use crate::error::Result;

/// Copies a file, or a folder without any `.git` in it. Links inside a folder stay links, where the platform has them.
pub fn copy_all(from: &Path, to: &Path) -> Result<()> {
    if !from.is_dir() {
        return Ok(optional(fs_err::copy(from, to)).map(drop)?);
    }
    fs_err::create_dir_all(to)?;
    let walk = walkdir::WalkDir::new(from).min_depth(1).follow_links(cfg!(not(unix)));
    for entry in walk.into_iter().filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from)?);
        match entry.file_type() {
            kind if kind.is_dir() => fs_err::create_dir_all(target)?,
            kind if kind.is_file() => _ = fs_err::copy(entry.path(), target)?,
            #[cfg(unix)]
            kind if kind.is_symlink() => fs_err::os::unix::fs::symlink(fs_err::read_link(entry.path())?, target)?,
            _ => {}
        }
    }
    Ok(())
}

/// Gives the empty file `to` the content of `from` without copying it. Returns whether that could be done.
pub fn reflink(from: &Path, to: &File) -> bool {
    let is_done = File::open(from).and_then(|from| reflink_copy::reflink_file(&from, to)).is_ok();
    if cfg!(windows) && !is_done {
        // There the file is grown before the attempt.
        let _ = to.set_len(0);
    }
    is_done
}
