//! The debug log's file: private, bounded, and shared by every hook and server that runs at once.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use crate::files;

const CURRENT: &str = "debug.log";
const OLDER: &str = "debug.older.log";

/// At this size the current file replaces the older one.
const ROTATE_AT: u64 = 1 << 20;
/// At this size lines are dropped. It is reached only if rotating keeps failing.
const FULL_AT: u64 = ROTATE_AT + (64 << 10);

#[derive(Clone)]
pub struct LogFile {
    folder: PathBuf,
}

impl LogFile {
    pub fn in_folder(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Adds a line without waiting for any other process.
    ///
    /// The file is opened for each line, so that a long-running server follows rotations.
    pub fn append(&self, line: &str) -> io::Result<()> {
        if self.size()? >= ROTATE_AT && self.rotate().is_err() && self.size()? >= FULL_AT {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        fs::create_dir_all(&self.folder)?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        // One write in append mode, so that the lines of different processes do not mix.
        options.append(true).create(true).open(self.folder.join(CURRENT))?.write_all(line.as_bytes())
    }

    /// The current file's size. Anything but a regular file is an error, since opening a pipe would wait for ever.
    fn size(&self) -> io::Result<u64> {
        match files::optional(self.folder.join(CURRENT).symlink_metadata())? {
            None => Ok(0),
            Some(metadata) if metadata.is_file() => Ok(metadata.len()),
            Some(_) => Err(io::ErrorKind::InvalidInput.into()),
        }
    }

    fn rotate(&self) -> io::Result<()> {
        let current = self.folder.join(CURRENT);
        let full = File::open(&current)?;
        full.try_lock()?;
        // Another process may have rotated it first. Doing so again would replace a full file with an empty one.
        if self.size()? >= ROTATE_AT { fs::rename(current, self.folder.join(OLDER)) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writers_that_race_keep_whole_lines_and_a_full_older_file() {
        let folder = tempfile::tempdir().unwrap();
        let log = LogFile::in_folder(folder.path().to_owned());
        let line = "x".repeat(999) + "\n";
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..1000).filter(|_| log.append(&line).is_ok()).count());
            }
        });
        let older = fs::read_to_string(folder.path().join(OLDER)).unwrap();
        assert!((ROTATE_AT..FULL_AT + 4000).contains(&(older.len() as u64)), "{}", older.len());
        assert!(older.split_inclusive('\n').all(|written| written == line));
    }

    #[test]
    fn a_file_that_cannot_be_rotated_stops_growing() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join(OLDER)).unwrap();
        let log = LogFile::in_folder(folder.path().to_owned());
        log.append(&"x".repeat(FULL_AT as usize)).unwrap();
        assert!(log.append("more").is_err());
        assert_eq!(log.size().unwrap(), FULL_AT);
    }
}
