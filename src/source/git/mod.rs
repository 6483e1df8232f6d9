//! Git repositories, through a cache that holds one shallow bare repository per commit.
//!
//! An entry is fetched under a temporary name and renamed when whole, so the cache needs no lock
//! and a broken fetch cannot poison it. Files are read as blobs and never checked out, so no
//! hook, filter or submodule runs and no line end changes.

mod cache;
mod failure;
mod refs;
mod transport;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use self::cache::Cache;
pub use self::refs::VersionTag;
use self::refs::{FULL_ID_LENGTH, Refs, Target};
use self::transport::Remote;
use super::retry::{FetchError, with_retries};
use super::{Fetched, Fetcher, GitSpec, Source};
use crate::bundle::MAX_TOTAL_BYTES;
use crate::error::Result;
use crate::sys::{Digest, Dirs};

/// The cache's folder for the commits of a repository.
pub fn cache_of(dirs: &Dirs, spec: &GitSpec) -> PathBuf {
    dirs.cache.join("git").join(Digest::of(spec.repository()).short())
}

/// Lists what `spec` names, from the cache if it can.
pub fn fetch(fetcher: &Fetcher<'_>, spec: &GitSpec, cache: &Path) -> Result<Fetched> {
    let cache = Cache(cache.to_owned());
    let mut spec = spec.clone();
    let pinned = spec.reference.as_deref().filter(|id| id.len() == FULL_ID_LENGTH).and_then(|id| cache.find(id));
    let (commit, refs) = if let Some(commit) = pinned {
        tracing::debug!(commit, "the pinned commit is cached, so the remote is not asked");
        (commit, Refs::default())
    } else if fetcher.offline {
        let refs = cache.refs();
        let commit = refs.resolve(&mut spec).ok().and_then(|target| cache.find(target.commit()));
        tracing::debug!(commit, "offline, so only the cache is read");
        (commit.ok_or_else(super::not_cached)?, refs)
    } else {
        fetcher.progress.status("Fetching", &Source::Git(spec.clone()).to_string());
        with_retries(fetcher.progress, || fetch_online(fetcher, &cache, &mut spec))?
    };
    let listing = tree::list(&cache.0.join(&commit), &commit, &spec.folder)?;
    let version_tags = refs.version_tags(&spec.folder);
    let default_branch = refs.default_branch().map(str::to_owned);
    Ok(Fetched { commit: Some(commit), default_branch, version_tags, ..Fetched::of(listing, Source::Git(spec)) })
}

/// The repository's version tags, newest first.
pub fn version_tags(fetcher: &Fetcher<'_>, spec: &GitSpec, cache: &Path) -> Result<Vec<VersionTag>> {
    let refs = if fetcher.offline {
        Cache(cache.to_owned()).refs()
    } else {
        with_retries(fetcher.progress, || Remote::new(fetcher, &spec.url, scratch_beside(cache)?.path())?.refs())?
    };
    Ok(refs.version_tags(&spec.folder))
}

/// A temporary folder that can be renamed into `cache`.
fn scratch_beside(cache: &Path) -> Result<tempfile::TempDir> {
    let above = cache.parent().unwrap_or(cache);
    fs_err::create_dir_all(above)?;
    Ok(tempfile::Builder::new().prefix(".fetch-").tempdir_in(above)?)
}

/// Asks the remote what `spec` means now, and fetches that commit unless the cache has it.
fn fetch_online(fetcher: &Fetcher<'_>, cache: &Cache, spec: &mut GitSpec) -> Result<(String, Refs), FetchError> {
    let scratch = scratch_beside(&cache.0)?;
    let remote = Remote::new(fetcher, &spec.url, scratch.path())?;
    let refs = remote.refs()?;
    let target = refs.resolve(spec)?;
    let cached = cache.find(target.commit());
    tracing::debug!(refs = refs.0.len(), commit = target.commit(), is_cached = cached.is_some(), "asked the remote");
    let commit = match cached {
        Some(commit) => commit,
        None => {
            let commit = with_progress(fetcher, scratch.path(), |stop| remote.fetch(&target, stop))?;
            cache.keep(scratch.path(), &commit)?;
            commit
        }
    };
    if let Target::Ref { name, .. } = &target {
        // Every other name for this commit is now good offline too.
        let aliases = refs.0.iter().filter(|(_, id)| **id == commit).map(|(alias, _)| alias);
        cache.record_refs(aliases.chain([name]), &commit)?;
    }
    Ok((commit, refs))
}

/// Runs a fetch while reporting the bytes that arrive, and stops it at the size limit.
fn with_progress<T>(
    fetcher: &Fetcher<'_>,
    repository: &Path,
    fetch: impl FnOnce(&AtomicBool) -> Result<T, FetchError>,
) -> Result<T, FetchError> {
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
