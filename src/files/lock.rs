//! An exclusive lock between `pack` processes, released by the system when its holder dies.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use crate::error::{Context, Result};
use crate::files;

/// A held lock. Dropping it releases it.
#[derive(Debug)]
pub struct Lock {
    _file: File,
    path: PathBuf,
    /// The folders that were created to hold the lock file, outermost first.
    folders_made: Vec<PathBuf>,
}

impl Lock {
    /// Waits for the lock at `path`, calling `on_wait` if someone else has it.
    pub fn acquire(path: &Path, on_wait: impl Fn()) -> Result<Self> {
        let _span = tracing::debug_span!("lock", path = %path.display()).entered();
        Self::wait_for(path, on_wait).context(|| format!("cannot lock `{}`", path.display()))
    }

    /// Takes the lock without waiting. `None` if someone else has it.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        let file = fs_err::OpenOptions::new().write(true).create(true).truncate(false).open(path)?.into_parts().0;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file, path: path.to_owned(), folders_made: Vec::new() })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).context(|| format!("cannot lock `{}`", path.display())),
        }
    }

    /// Whether someone has the lock. Asking needs no right to write, but for an instant it makes `try_acquire` fail.
    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn wait_for(path: &Path, on_wait: impl Fn()) -> std::io::Result<Self> {
        let folder = path.parent().unwrap_or(path);
        loop {
            let folders_made = files::missing_folders(folder);
            fs_err::create_dir_all(folder)?;
            let opened = File::options().write(true).create(true).truncate(false).open(path);
            let Some(file) = files::optional(opened)? else { continue };
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => {
                    on_wait();
                    file.lock()?;
                }
                Err(TryLockError::Error(error)) => return Err(error),
            }
            // The last holder may have deleted the file that we waited on: see `drop`.
            if is_linked(&file) {
                return Ok(Self { _file: file, path: path.to_owned(), folders_made });
            }
        }
    }
}

/// Whether the open file still has a name.
fn is_linked(file: &File) -> bool {
    #[cfg(unix)]
    return file.metadata().is_ok_and(|metadata| std::os::unix::fs::MetadataExt::nlink(&metadata) > 0);
    #[cfg(not(unix))]
    return file.metadata().is_ok();
}

impl Drop for Lock {
    /// Removes the folders made for the lock if nothing else went into them, so that such a command leaves no trace.
    fn drop(&mut self) {
        let holds_only_the_lock = |folder: &PathBuf| folder.read_dir().is_ok_and(|entries| entries.count() == 1);
        if cfg!(unix) && self.folders_made.last().is_some_and(holds_only_the_lock) {
            let _ = std::fs::remove_file(&self.path);
            for folder in self.folders_made.iter().rev() {
                let _ = std::fs::remove_dir(folder);
            }
        }
    }
}
