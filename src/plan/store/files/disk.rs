//! Reading, writing and locking the files of a state folder.

use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::error::{Code, Error, Result};
use crate::files;
use crate::plan::model::Event;
use crate::plan::store::interface::unwritable;

const MAX_PLAN_BYTES: u64 = 256 << 20;

/// The file of the plan `id` in the state folder `state`.
pub fn plan_file(state: &Path, id: &str) -> PathBuf {
    state.join("packs").join(format!("{id}.json"))
}

/// Takes the store's write lock. It is on the folder itself, so that there is no lock file to commit, and no need of a
/// cache that a sandbox may hide.
pub fn lock_folder(state: &Path) -> Result<std::fs::File> {
    let file = if cfg!(unix) { fs_err::File::open(state)? } else { open_lock_file(state)? };
    file.lock()?;
    Ok(file.into_file())
}

/// Windows locks no folder, so there it is a file, in a folder that git ignores.
fn open_lock_file(state: &Path) -> Result<fs_err::File> {
    let folder = state.join(".windows-lock");
    let (ignore, lock) = (folder.join(".gitignore"), folder.join("lock"));
    [&folder, &ignore, &lock].into_iter().try_for_each(|path| refuse_link(path))?;
    if !ignore.exists() {
        fs_err::create_dir_all(&folder)?;
        fs_err::write(ignore, "*\n")?;
    }
    // A file that is open only to append cannot be locked.
    Ok(fs_err::OpenOptions::new().write(true).create(true).truncate(false).open(lock)?)
}

/// Refuses a symlink. State comes with clones, and a link in it could lead anywhere.
pub fn refuse_link(path: &Path) -> Result<()> {
    let error = || {
        Error::new(Code::UnsafeContent, format!("`{}` is a symlink", path.display()))
            .hint("put the file or folder itself there; AGENT_PACK_STATE_DIR moves the whole state")
    };
    if path.is_symlink() { Err(error()) } else { Ok(()) }
}

/// The bytes of a file in the state folder; `None` if it is not there.
pub fn read_state_file(path: &Path) -> Result<Option<Vec<u8>>> {
    refuse_link(path)?;
    match files::optional(fs_err::metadata(path))? {
        Some(found) if found.len() > MAX_PLAN_BYTES || !found.is_file() => {
            Err(Error::new(Code::TooLarge, format!("`{}` is not a file of at most 256 MiB", path.display())))
        }
        _ => Ok(files::optional(fs_err::read(path))?),
    }
}

/// The bytes of a plan's file, or of the index.
pub fn pretty(content: &impl serde::Serialize) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(content)?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// The lines of a log.
pub fn lines(events: &[Event]) -> serde_json::Result<Vec<u8>> {
    let mut lines = Vec::new();
    for event in events {
        serde_json::to_writer(&mut lines, event)?;
        lines.push(b'\n');
    }
    Ok(lines)
}

/// Replaces a file by a rename. The caller holds the lock, so one name does for the staged file, and kills leave at
/// most one behind.
pub fn replace(path: &Path, bytes: &[u8], must_sync: bool) -> Result<()> {
    let staged = path.with_file_name(".staged.tmp");
    let write = || {
        files::optional(fs_err::remove_file(&staged))?;
        let mut file = files::create_new(&staged, 0o666)?;
        file.write_all(bytes)?;
        if must_sync {
            file.sync_data()?;
        }
        fs_err::rename(&staged, path)
    };
    write().map_err(|error| {
        let _ = std::fs::remove_file(&staged);
        write_failure(error, path)
    })
}

/// Adds events to a plan's log.
pub fn append(path: &Path, events: &[Event], is_new_plan: bool) -> std::io::Result<()> {
    fs_err::create_dir_all(path.parent().unwrap_or(path))?;
    if let Some(first) = events.first().filter(|_| is_new_plan) {
        // A move that was killed has left a copy of this history. What is before it is an earlier plan's, and stays.
        let (old, first) = (files::optional(fs_err::read(path))?.unwrap_or_default(), serde_json::to_vec(first)?);
        if let Some(start) = old.windows(first.len()).position(|part| part == first) {
            fs_err::OpenOptions::new().write(true).open(path)?.set_len(start as u64)?;
        }
    }
    let mut file = fs_err::OpenOptions::new().read(true).append(true).create(true).open(path)?;
    let mut last = [b'\n'];
    if file.seek(SeekFrom::End(-1)).is_ok() {
        file.read_exact(&mut last)?;
    }
    // A torn last line is ended, so that it does not take the next event with it.
    let start: &[u8] = if last == [b'\n'] { b"" } else { b"\n" };
    file.write_all(&[start, &lines(events)?].concat())
}

/// Adopts an error from a write, with advice if the write was forbidden.
pub fn write_failure(error: std::io::Error, path: &Path) -> Error {
    match error.kind() {
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => unwritable(error.into(), path),
        _ => error.into(),
    }
}
