//! agent-pack's locks, which are folders in the cache. We take them too, so that both tools can run at once.
//!
//! Each is taken while holding a lock of the system's, which keeps our own processes apart.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::error::{Code, Error, Result};
use crate::plan::model::Time;
use crate::sys::Digest;
use crate::{process, text};

const HOLDER: &str = "holder.json";
/// The key in `holder.json` that marks a lock as ours. If a process that has the system's lock finds one, its holder is
/// dead.
const OURS: &str = "underSystemLock";
/// The age at which a lock that names no holder is broken.
const ABANDONED_AFTER: Duration = Duration::from_secs(5);

/// How many hex digits of a SHA-256 agent-pack puts in a name.
const SHORT_HASH_LENGTH: usize = 16;

/// The hash by which agent-pack names a state folder or a repository, in locks and in the cache.
pub fn short_hash(content: impl AsRef<[u8]>) -> String {
    format!("{:.SHORT_HASH_LENGTH$}", Digest::of(content).to_string())
}

/// One of agent-pack's locks, released on drop. It holds no path if none could be taken.
pub struct FolderLock(Option<PathBuf>);

impl FolderLock {
    /// Takes the lock `name`. Where the cache cannot be written, agent-pack cannot run either, and nothing is taken.
    pub fn acquire(cache: &Path, name: &str) -> Result<Self> {
        let path = cache.join("locks").join(format!("{name}.lock"));
        // It appears and goes by a rename, so that a kill never leaves it without its holder.
        let staged = staging_path(&path);
        let holder = json!({
            "pid": std::process::id(),
            "command": text::join(std::env::args_os().map(|word| word.to_string_lossy().into_owned()), " "),
            "cwd": std::env::current_dir().unwrap_or_default().to_string_lossy(),
            "createdAt": Time::now(),
            OURS: true,
        });
        if std::fs::create_dir_all(&staged)
            .and_then(|()| std::fs::write(staged.join(HOLDER), holder.to_string()))
            .is_err()
        {
            tracing::debug!(path = %path.display(), "the cache cannot be written, so the lock is not taken");
            return Ok(Self(None));
        }
        let deadline = Instant::now() + ABANDONED_AFTER + Duration::from_secs(1);
        while let Err(error) = rename_new(&staged, &path) {
            if Instant::now() > deadline {
                let _ = std::fs::remove_dir_all(&staged);
                let error = Error::from(error).within(format!("the lock `{}` is stuck", path.display()));
                return Err(error.code(Code::Conflict).hint("if agent-pack is not running, remove that folder"));
            } else if !is_stale(&path) || std::fs::remove_dir_all(&path).is_err() {
                std::thread::sleep(Duration::from_millis(20));
            }
        }
        Ok(Self(Some(path)))
    }
}

fn staging_path(path: &Path) -> PathBuf {
    path.with_extension("staged")
}

/// Renames, and fails if `to` exists.
fn rename_new(from: &Path, to: &Path) -> std::io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
            // Not every file system has that flag.
            Err(rustix::io::Errno::INVAL | rustix::io::Errno::NOSYS | rustix::io::Errno::NOTSUP) => {}
            result => return Ok(result?),
        }
    }
    if to.exists() { Err(ErrorKind::AlreadyExists.into()) } else { std::fs::rename(from, to) }
}

/// Whether the lock's holder has gone.
fn is_stale(path: &Path) -> bool {
    let holder = std::fs::read(path.join(HOLDER)).ok().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
    match holder.as_ref().and_then(|holder| Some((holder[OURS] == true, holder["pid"].as_u64()?.try_into().ok()?))) {
        Some((is_ours, pid)) => is_ours || !process::is_alive(pid),
        None => {
            let changed = path.metadata().and_then(|folder| folder.modified());
            changed.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED_AFTER))
        }
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        if let Some(path) = &self.0 {
            let _ =
                std::fs::rename(path, staging_path(path)).and_then(|()| std::fs::remove_dir_all(staging_path(path)));
        }
    }
}
