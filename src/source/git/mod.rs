//! Git repositories, through a cache that holds one shallow bare repository per commit.
//!
//! An entry is fetched under a temporary name and renamed when whole, so the cache needs no lock
//! and a broken fetch cannot poison it. Files are read as blobs and never checked out, so no
//! hook, filter or submodule runs and no line end changes.

mod failure;
mod refs;
mod transport;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

pub use self::refs::VersionTag;
use self::refs::{Refs, Target};
use self::transport::Remote;
use super::retry::Trouble;
use super::{Fetched, Fetcher, GitSpec, Source};
use crate::bundle::MAX_TOTAL_BYTES;
use crate::error::Result;
use crate::files;
use crate::files::stored::Stored;

pub fn fetch(fetcher: &Fetcher<'_>, spec: &GitSpec, cache: &Path) -> Result<Fetched> {
    let cache = Cache(cache.to_owned());
    let mut spec = spec.clone();
    let pinned = spec.reference.as_deref().filter(|id| id.len() == 40).and_then(|id| cache.find(id));
    let (commit, refs) = if let Some(commit) = pinned {
        (commit, Refs::default())
    } else if fetcher.offline {
        let refs = cache.refs();
        let commit = match refs.resolve(&mut spec) {
            Ok(Target::Ref { commit: id, .. } | Target::Commit(id)) => cache.find(&id),
            Err(_) => None,
        };
        (commit.ok_or_else(super::not_cached)?, refs)
    } else {
        fetcher.progress.status("Fetching", &Source::Git(spec.clone()).to_string());
        fetcher.persistently(|| update(fetcher, &cache, &mut spec))?
    };
    let listing = tree::list(&cache.0.join(&commit), &commit, &spec.folder)?;
    let version_tags = refs.version_tags(&spec.folder);
    let default_branch = refs.default_branch().map(str::to_owned);
    Ok(Fetched { commit: Some(commit), default_branch, version_tags, ..Fetched::of(listing, Source::Git(spec)) })
}

pub fn version_tags(fetcher: &Fetcher<'_>, spec: &GitSpec, cache: &Path) -> Result<Vec<VersionTag>> {
    let refs = match fetcher.offline {
        true => Cache(cache.to_owned()).refs(),
        false => fetcher.persistently(|| Remote::new(fetcher, &spec.url, scratch_beside(cache)?.path())?.refs())?,
    };
    Ok(refs.version_tags(&spec.folder))
}

fn scratch_beside(cache: &Path) -> Result<tempfile::TempDir> {
    let above = cache.parent().unwrap_or(cache);
    fs_err::create_dir_all(above)?;
    Ok(tempfile::Builder::new().prefix(".fetch-").tempdir_in(above)?)
}

/// Asks the remote what `spec` means now, and fetches that commit unless the cache has it.
fn update(fetcher: &Fetcher<'_>, cache: &Cache, spec: &mut GitSpec) -> Result<(String, Refs), Trouble> {
    let scratch = scratch_beside(&cache.0)?;
    let remote = Remote::new(fetcher, &spec.url, scratch.path())?;
    let refs = remote.refs()?;
    let target = refs.resolve(spec)?;
    let (Target::Ref { commit: id, .. } | Target::Commit(id)) = &target;
    let commit = match cache.find(id) {
        Some(commit) => commit,
        None => {
            let commit = watched(fetcher, scratch.path(), |stop| remote.fetch(&target, stop))?;
            cache.keep(scratch.path(), &commit)?;
            commit
        }
    };
    if let Target::Ref { name, .. } = target {
        let mut fetched = cache.refs();
        // Every other name for this commit is now good offline too.
        let names = refs.0.iter().filter(|(_, id)| **id == commit).map(|(name, _)| name.clone()).chain([name]);
        let changed = names.filter(|name| fetched.0.insert(name.clone(), commit.clone()).as_ref() != Some(&commit));
        if changed.count() > 0 {
            files::replace(&cache.refs_file(), fetched.to_bytes()?)?;
        }
    }
    Ok((commit, refs))
}

/// Runs a fetch while reporting the bytes that arrive, and stops it at the size limit.
fn watched<T>(
    fetcher: &Fetcher<'_>,
    repository: &Path,
    fetch: impl FnOnce(&AtomicBool) -> Result<T, Trouble>,
) -> Result<T, Trouble> {
    let stop = &AtomicBool::new(false);
    let (running, ended) = mpsc::channel::<()>();
    let progress = fetcher.progress;
    let result = std::thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
                let packs = repository.join("objects/pack").read_dir().into_iter().flatten().flatten();
                let bytes = packs.filter_map(|pack| Some(pack.metadata().ok()?.len())).sum();
                progress.received(bytes, None);
                stop.fetch_or(bytes > MAX_TOTAL_BYTES, Ordering::Relaxed);
            }
        });
        let _running = running;
        fetch(stop)
    });
    progress.fetch_ended();
    if stop.load(Ordering::Relaxed) { Err(super::too_much_data(MAX_TOTAL_BYTES).into()) } else { result }
}

/// The cached commits of one repository.
struct Cache(PathBuf);

impl Cache {
    fn refs_file(&self) -> PathBuf {
        self.0.join("refs.json")
    }

    /// Where each ref stood when it was last fetched.
    fn refs(&self) -> Refs {
        Refs::read(&self.refs_file()).ok().flatten().unwrap_or_default()
    }

    /// The one cached commit whose id starts with `prefix`.
    fn find(&self, prefix: &str) -> Option<String> {
        let names = self.0.read_dir().ok()?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        let mut matches: Vec<_> = names.filter(|name| name.starts_with(prefix)).collect();
        matches.pop().filter(|_| matches.is_empty())
    }

    fn keep(&self, fetched: &Path, commit: &str) -> Result<()> {
        fs_err::create_dir_all(&self.0)?;
        let entry = self.0.join(commit);
        // Another process may have fetched the same commit meanwhile.
        fs_err::rename(fetched, &entry).or_else(|error| if entry.is_dir() { Ok(()) } else { Err(error.into()) })
    }
}
