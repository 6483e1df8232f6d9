//! File operations that differ by platform or need care.

use std::fs::Metadata;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use super::{Context, Result};

/// Whether an error only says that the path is not there.
pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Turns "not there" into `None`.
pub fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if is_absent(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Whether anything is at `path`, a dangling symlink included.
pub fn occupied(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The file that a write to `path` would reach: every symlink resolved, though its end may not exist.
pub fn real_path(path: &Path) -> PathBuf {
    fn resolve(path: &Path, hops_left: u8) -> PathBuf {
        if let Ok(real) = path.canonicalize() {
            return real;
        }
        let (Some(parent), Some(name)) = (path.parent(), path.components().next_back()) else {
            return path.to_owned();
        };
        let mut real = resolve(parent, hops_left);
        match name {
            std::path::Component::ParentDir => _ = real.pop(),
            name => real.push(name),
        }
        match (real.read_link(), real.parent()) {
            (Ok(target), Some(folder)) if hops_left > 0 => resolve(&folder.join(target), hops_left - 1),
            _ => real,
        }
    }
    resolve(path, 16)
}

/// The ancestors of `folder`, itself included, that do not exist yet; outermost first.
pub fn missing_folders(folder: &Path) -> Vec<PathBuf> {
    let mut missing: Vec<_> = folder.ancestors().take_while(|path| !occupied(path)).map(Path::to_owned).collect();
    missing.reverse();
    missing
}

pub fn is_executable(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0;
    #[cfg(not(unix))]
    return metadata.is_dir();
}

pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && (cfg!(not(unix)) || is_executable(&metadata)))
}

pub fn is_writable(folder: &Path) -> bool {
    #[cfg(unix)]
    return rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok();
    #[cfg(not(unix))]
    return folder.metadata().is_ok_and(|metadata| !metadata.permissions().readonly());
}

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

/// The time of the last write, in nanoseconds since the epoch.
pub fn modified(metadata: &Metadata) -> u64 {
    let since_epoch = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    since_epoch.and_then(|time| time.as_nanos().try_into().ok()).unwrap_or(0)
}

/// Creates a file that must not exist, with `mode` less the umask.
pub fn create_new(path: &Path, mode: u32) -> io::Result<fs_err::File> {
    let mut options = fs_err::OpenOptions::new();
    #[cfg(unix)]
    fs_err::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    #[cfg(not(unix))]
    let _ = mode;
    options.write(true).create_new(true).open(path)
}

/// Gives `file` the mode and owner of the file that it will replace.
pub fn inherit_access(file: &fs_err::File, old: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        // Only root may give a file away; anyone else keeps what they can.
        if std::os::unix::fs::fchown(file.file(), Some(old.uid()), Some(old.gid())).is_err() {
            let _ = std::os::unix::fs::fchown(file.file(), None, Some(old.gid()));
        }
    }
    file.set_permissions(old.permissions())
}

/// Makes the renames and creations in `folder` survive a power cut, where the platform can.
pub fn sync_folder(folder: &Path) {
    if let Ok(handle) = std::fs::File::open(folder) {
        let _ = handle.sync_all();
    }
}

/// Replaces one file atomically. For files that stand alone; wiring goes through a transaction.
pub fn replace_with(path: &Path, fill: impl FnOnce(&mut std::fs::File) -> Result<()>) -> Result<()> {
    let write = || {
        let path = real_path(path);
        let folder = path.parent().unwrap_or(Path::new("."));
        fs_err::create_dir_all(folder)?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut staged = builder.prefix(".pack-").tempfile_in(folder)?;
        fill(staged.as_file_mut())?;
        staged.persist(&path)?;
        Ok::<_, super::Error>(())
    };
    write().context(|| format!("cannot write `{}`", path.display()))
}

pub fn replace(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace_with(path, |file| Ok(file.write_all(bytes.as_ref())?))
}

/// The same, for a file that must survive a power cut.
pub fn replace_durably(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace_with(path, |file| Ok(file.write_all(bytes.as_ref()).and_then(|()| file.sync_all())?))?;
    path.parent().into_iter().for_each(sync_folder);
    Ok(())
}

/// `./docs/a.md`, `.github/x`, `../x` or `.`: an absolute path as seen from `base`.
pub fn relative(base: &Path, path: &Path) -> String {
    let shared = base.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    if shared == 0 {
        return path.display().to_string();
    }
    let up = base.components().skip(shared).map(|_| "..".into());
    let down = path.components().skip(shared).map(|part| part.as_os_str().to_string_lossy());
    match super::text::join(up.chain(down), "/") {
        here if here.is_empty() => ".".to_owned(),
        dotted if dotted.starts_with('.') => dotted,
        plain => format!("./{plain}"),
    }
}
