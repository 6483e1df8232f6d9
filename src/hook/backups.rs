//! Copies of files, made just before an agent changes them.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::error::{Code, Error, Result};
use crate::files;
use crate::sys::{Digest, Dirs};

const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_COPIES: usize = 200;

pub fn folder(dirs: &Dirs) -> PathBuf {
    dirs.data.join("backups")
}

/// Every copy, the oldest first. A name is the time, then a digest of the file's path.
fn copies(dirs: &Dirs) -> Vec<PathBuf> {
    let mut copies: Vec<_> =
        folder(dirs).read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    copies.sort();
    copies
}

/// Copies `path`. Returns false where there is nothing to copy: a new file, a folder, or a file over the limit.
pub fn save(dirs: &Dirs, path: &Path) -> Result<bool> {
    if !path.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_FILE_BYTES) {
        return Ok(false);
    }
    fs_err::create_dir_all(folder(dirs))?;
    let copy = folder(dirs).join(format!("{}-{}", jiff::Timestamp::now().as_nanosecond(), Digest::name_for(path)));
    files::create_new(&copy, 0o600)?.write_all(&fs_err::read(path)?)?;
    for old in copies(dirs).iter().rev().skip(MAX_COPIES) {
        let _ = std::fs::remove_file(old);
    }
    Ok(true)
}

/// Puts back the latest copy of `path`, and keeps what it replaces as the new latest.
pub fn restore(dirs: &Dirs, path: &Path) -> Result<()> {
    let latest = copies(dirs).into_iter().rfind(|copy| copy.to_string_lossy().ends_with(&Digest::name_for(path)));
    let latest = latest.ok_or_else(|| {
        Error::new(Code::NotFound, format!("there is no copy of `{}`", path.display()))
            .hint("`pack log` shows which files were copied")
    })?;
    let bytes = fs_err::read(latest)?;
    save(dirs, path)?;
    fs_err::create_dir_all(path.parent().unwrap_or(path))?;
    Ok(fs_err::write(path, bytes)?)
}
