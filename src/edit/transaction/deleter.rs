//! Deleting a transaction's files and folders, many at once.

use std::io;
use std::path::{Path, PathBuf};

use super::guard::Guard;
use crate::{files, threads};

/// Freeing blocks mostly waits for the disk, so there are more threads than cores.
const THREADS: usize = 8;
const LARGEST_BATCH: usize = 64;

/// Deletes each path that its guard allows, and returns every outcome.
pub(super) fn delete(deletions: &[(PathBuf, Guard)]) -> Vec<io::Result<()>> {
    let (trees, singles): (Vec<_>, Vec<_>) = deletions.iter().partition(|(path, guard)| {
        *guard == Guard::Anything && path.symlink_metadata().is_ok_and(|found| found.is_dir())
    });
    let walk = |(path, _): &&(PathBuf, Guard)| walkdir::WalkDir::new(path).into_iter().flatten();
    let inside: Vec<_> = trees.iter().flat_map(walk).filter(|entry| !entry.file_type().is_dir()).collect();
    let singles = singles.iter().map(|(path, guard)| (path.as_path(), Some(*guard)));
    let all: Vec<_> = singles.chain(inside.iter().map(|entry| (entry.path(), None))).collect();
    // Deleting a file locks its folder, so each thread takes files of one folder.
    let neighbours = all.chunk_by(|(one, _), (other, _)| one.parent() == other.parent());
    let batches: Vec<_> = neighbours.flat_map(|files| files.chunks(LARGEST_BATCH)).collect();
    let delete_batch =
        |batch: &&[(&Path, Option<Guard>)]| Vec::from_iter(batch.iter().map(|(path, guard)| delete_file(path, *guard)));
    let mut results: Vec<_> = threads::map_on(THREADS, &batches, delete_batch).into_iter().flatten().collect();
    results
        .extend(threads::map_on(THREADS, &trees, |(path, _)| files::optional(fs_err::remove_dir_all(path)).map(drop)));
    results
}

/// Deletes one file. One with no guard is in a tree of ours, whose own deletion reports what is left.
fn delete_file(path: &Path, guard: Option<Guard>) -> io::Result<()> {
    if let Some(guard) = guard
        && !files::optional(fs_err::symlink_metadata(path))?.is_some_and(|found| guard.allows(&found))
    {
        return Ok(());
    }
    tracing::trace!(path = %path.display(), "deleting");
    let deleted = files::optional(fs_err::remove_file(path)).map(drop);
    if guard.is_some() { deleted } else { Ok(()) }
}

/// Removes those of `folders` that are empty, in order.
pub(super) fn prune(folders: &[PathBuf]) {
    for folder in folders {
        let _ = std::fs::remove_dir(folder);
    }
}
