//! Deleting a transaction's files and folders, many at once.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::guard::Guard;
use crate::{files, threads};

/// Freeing blocks mostly waits for the disk, so there are more threads than cores.
const THREADS: usize = 16;
const LARGEST_BATCH: usize = 64;
const FOLDERS_FOR_A_THREAD: usize = 8;

/// Deletes each path that its guard allows, and returns every outcome.
pub(super) fn delete(deletions: &[(PathBuf, Guard)]) -> Vec<io::Result<()>> {
    let (trees, singles): (Vec<_>, Vec<_>) = deletions.iter().partition(|(path, guard)| {
        *guard == Guard::Anything && path.symlink_metadata().is_ok_and(|found| found.is_dir())
    });
    let walk = |(path, _): &&(PathBuf, Guard)| walkdir::WalkDir::new(path).into_iter().flatten();
    let (folders, inside): (Vec<_>, Vec<_>) = trees.iter().flat_map(walk).partition(|entry| entry.file_type().is_dir());
    let singles = singles.iter().map(|(path, guard)| (path.as_path(), Some(*guard)));
    let all: Vec<_> = singles.chain(inside.iter().map(|entry| (entry.path(), None))).collect();
    // Deleting a file locks its folder, so each thread takes files of one folder.
    let neighbours = all.chunk_by(|(one, _), (other, _)| one.parent() == other.parent());
    let batches: Vec<_> = neighbours.flat_map(|files| files.chunks(LARGEST_BATCH)).collect();
    let delete_batch =
        |batch: &&[(&Path, Option<Guard>)]| Vec::from_iter(batch.iter().map(|(path, guard)| delete_file(path, *guard)));
    let mut results: Vec<_> = threads::map_on(THREADS, &batches, delete_batch).into_iter().flatten().collect();
    prune(&Vec::from_iter(folders.into_iter().map(walkdir::DirEntry::into_path)));
    results.extend(trees.iter().map(|(path, _)| files::optional(fs_err::remove_dir_all(path)).map(drop)));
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

/// Removes those of `folders` that are empty, the deepest first. Those of one depth do not wait for each other.
pub(super) fn prune(folders: &[PathBuf]) {
    let mut by_depth = BTreeMap::<_, Vec<_>>::new();
    for folder in folders {
        by_depth.entry(folder.components().count()).or_default().push(folder);
    }
    for level in by_depth.values().rev() {
        let threads = (level.len() / FOLDERS_FOR_A_THREAD).min(THREADS);
        threads::map_on(threads, level, |folder| _ = std::fs::remove_dir(folder));
    }
}
