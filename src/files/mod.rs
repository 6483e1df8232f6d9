//! File operations that differ by platform or need care.

pub mod lock;
pub mod stored;

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::Metadata;
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

use crate::error::{Context, Result};

/// No system opens a path with more parts.
const MAX_DEPTH: usize = 2048;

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

/// Fails if the file is larger than `limit`.
pub fn refuse_over(path: &Path, limit: u64) -> io::Result<()> {
    if fs_err::metadata(path)?.len() > limit { Err(too_large(path, limit)) } else { Ok(()) }
}

pub fn too_large(path: &Path, limit: u64) -> io::Error {
    let limit = if limit < 1 << 20 { format!("{} KiB", limit >> 10) } else { format!("{} MiB", limit >> 20) };
    io::Error::new(io::ErrorKind::FileTooLarge, format!("`{}` is over the limit of {limit}", path.display()))
}

/// Reads a file that someone else chose. It may be a pipe, which states no size.
pub fn read_up_to(path: impl AsRef<Path>, limit: u64) -> io::Result<Vec<u8>> {
    let (path, mut bytes) = (path.as_ref(), Vec::new());
    refuse_over(path, limit)?;
    fs_err::File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    tracing::trace!(path = %path.display(), bytes = bytes.len(), "read");
    if bytes.len() as u64 > limit { Err(too_large(path, limit)) } else { Ok(bytes) }
}

/// The same for a file that nobody chose, such as a repository's. Opening a pipe there would wait for ever.
pub fn read_regular(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let refusal = || io::Error::other(format!("`{}` is not a regular file", path.display()));
    if fs_err::metadata(path)?.is_file() { read_up_to(path, limit) } else { Err(refusal()) }
}

/// Reads a text file that a person wrote. Anything but a regular file of at most `limit` bytes is refused.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    Ok(crate::text::decode(path.display(), &read_regular(path, limit)?)?.into_owned())
}

/// The same for a file that need not be there.
pub fn read_optional_text(path: &Path, limit: u64) -> Result<Option<String>> {
    if optional(fs_err::metadata(path))?.is_some() { read_text(path, limit).map(Some) } else { Ok(None) }
}

/// Folds `.` and `..` away without asking the disk.
pub fn tidy(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut tidy, part| {
        match part {
            Component::ParentDir => _ = tidy.pop(),
            Component::CurDir => {}
            part => tidy.push(part),
        }
        tidy
    })
}

/// Whether anything is at `path`, a dangling symlink included.
pub fn occupied(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The file that a write to `path` would reach: every symlink resolved, though its end may not exist.
pub fn real_path(path: &Path) -> PathBuf {
    RealPaths::default().of(path)
}

/// `real_path` for many paths at one moment, asking the disk about each folder once.
#[derive(Default)]
pub struct RealPaths(RefCell<HashMap<OsString, PathBuf>>);

impl RealPaths {
    pub fn of(&self, path: &Path) -> PathBuf {
        let real = self.resolve(path, 40);
        self.0.borrow_mut().entry(path.into()).or_insert(real).clone()
    }

    fn resolve(&self, path: &Path, hops_left: u8) -> PathBuf {
        // Except on Linux, only the system knows a name's true case and prefix.
        let by_system = |above: &Path| {
            (cfg!(not(target_os = "linux")) || above.is_relative()).then(|| above.canonicalize().ok())?
        };
        let known = |above: &Path| self.0.borrow().get(above.as_os_str()).cloned().or_else(|| by_system(above));
        let mut unknown = Vec::new();
        let mut ancestors = path.ancestors().take(MAX_DEPTH).inspect(|above| unknown.push(*above));
        let start = ancestors.find_map(known);
        let mut real = start.or(unknown.last().map(PathBuf::from)).unwrap_or_default();
        for above in unknown.into_iter().rev().skip(1) {
            match above.components().next_back() {
                Some(Component::ParentDir) => _ = real.pop(),
                name => real.extend(name),
            }
            if let (Ok(target), Some(folder), 1..) = (real.read_link(), real.parent(), hops_left) {
                real = self.resolve(&folder.join(target), hops_left - 1);
            }
            self.0.borrow_mut().insert(above.into(), real.clone());
        }
        real
    }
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

/// Gives the empty file `to` the content of `from` without copying it. Returns whether that could be done.
pub fn reflink(from: &Path, to: &std::fs::File) -> bool {
    #[cfg(target_os = "linux")]
    return std::fs::File::open(from).is_ok_and(|from| rustix::fs::ioctl_ficlone(to, from).is_ok());
    #[cfg(not(target_os = "linux"))]
    return {
        let _ = (from, to);
        false
    };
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
        tracing::debug!(path = %path.display(), "wrote");
        Ok::<_, crate::error::Error>(())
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
    match crate::text::join(up.chain(down), "/") {
        here if here.is_empty() => ".".to_owned(),
        dotted if dotted.starts_with('.') => dotted,
        plain => format!("./{plain}"),
    }
}
