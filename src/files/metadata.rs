//! What the file system says about a path, the same way on every platform.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

/// Whether anything is at `path`, a dangling symlink included.
pub fn occupied(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The ancestors of `folder`, itself included, that do not exist yet; outermost first.
pub fn missing_folders(folder: &Path) -> Vec<PathBuf> {
    let mut missing: Vec<_> = folder.ancestors().take_while(|path| !occupied(path)).map(Path::to_owned).collect();
    missing.reverse();
    missing
}

/// Whether the owner's execute bit is set. Where there is no such bit, only folders count.
pub fn is_executable(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0;
    #[cfg(not(unix))]
    return metadata.is_dir();
}

/// Whether `path` is a file that can be run.
pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && (cfg!(not(unix)) || is_executable(&metadata)))
}

/// Whether both paths lead to one file or folder, as two mounts of it or two hard links do.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    same_file::is_same_file(one, other).unwrap_or(false)
}

/// Whether this user may create files in `folder`.
pub fn is_writable(folder: &Path) -> bool {
    #[cfg(unix)]
    return rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok();
    #[cfg(not(unix))]
    return folder.metadata().is_ok_and(|metadata| !metadata.permissions().readonly());
}

/// The time of the last write, in nanoseconds since the epoch.
pub fn modified(metadata: &Metadata) -> u64 {
    let since_epoch = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    since_epoch.and_then(|time| time.as_nanos().try_into().ok()).unwrap_or(0)
}

/// The time of the last change of any kind, a rename or a new mode included, in the same unit.
pub fn changed(metadata: &Metadata) -> u64 {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        (metadata.ctime().unsigned_abs().saturating_mul(1_000_000_000))
            .saturating_add(metadata.ctime_nsec().unsigned_abs())
    }
    #[cfg(not(unix))]
    modified(metadata)
}

/// What tells a folder from every other, and survives a rename. An inode's number alone is used again.
pub fn identity(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    let created = metadata.created().ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos();
    #[cfg(unix)]
    return Some(format!("{created} {}", std::os::unix::fs::MetadataExt::ino(&metadata)));
    #[cfg(not(unix))]
    return Some(created.to_string());
}

/// Whether its owner may write it and everyone may read it, as with a file that was just made.
pub fn has_usual_mode(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(metadata) & 0o7646 == 0o644;
    #[cfg(not(unix))]
    return !metadata.permissions().readonly();
}
