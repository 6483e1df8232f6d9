//! Git repositories, through a cache that holds one shallow bare repository per commit.
//!
//! An entry is fetched under a temporary name and renamed when whole, so the cache needs no lock and a broken fetch
//! cannot poison it. A commit comes as names first, and its files follow as they are needed. They are read as blobs
//! and never checked out, so no hook or filter runs and no line end changes.

mod cache;
mod commit;
mod failure;
pub mod large_files;
mod refs;
mod signed;
pub mod submodules;
mod transport;
mod tree;

use std::path::Path;
use std::sync::Arc;

pub use self::cache::cache_of;
use self::commit::Commit;
pub use self::failure::is_no_repository;
use self::refs::Refs;
pub use self::refs::VersionTag;
pub use self::transport::Extent;
use self::transport::{Remote, Scratch};
pub use self::tree::Files;
use super::retry::with_retries;
use super::{Fetched, Fetcher, GitSpec, Source};
use crate::bundle::Listing;
use crate::error::Result;

/// Lists what `spec` names, from the cache if it can.
pub fn fetch(fetcher: &Fetcher<'_>, spec: &GitSpec, cache: &Path, extent: Extent) -> Result<Fetched> {
    let mut spec = spec.clone();
    let (commit, refs) = Commit::find(fetcher, &mut spec, cache, extent)?;
    let version_tags = refs.version_tags(&spec.folder);
    // Only packs are fetched by their names first, and only they have signed releases.
    let signed =
        if extent == Extent::Names { signed::find(fetcher, &spec, &refs, &version_tags, &commit)? } else { None };
    let (commit, files) = (Arc::new(signed.unwrap_or(commit)), Arc::new(Files::default()));
    let entries = files.list(fetcher, &commit, &spec.folder)?;
    if extent == Extent::Whole {
        files.fetch(fetcher, &entries)?;
    }
    Ok(Fetched {
        commit: Some(commit.id()),
        default_branch: refs.default_branch().map(str::to_owned),
        version_tags,
        repository: Some(Arc::clone(&files)),
        ..Fetched::of(Listing::new(entries, files)?, Source::Git(spec))
    })
}

/// The repository's version tags, newest first.
pub fn version_tags(fetcher: &Fetcher<'_>, spec: &GitSpec, cache: &Path) -> Result<Vec<VersionTag>> {
    let refs: Refs = if fetcher.offline {
        cache::Cache(cache.to_owned()).refs()
    } else {
        let scratch = Scratch::beside(cache)?;
        with_retries(fetcher.progress, || Remote::new(fetcher, &spec.url, &scratch)?.refs(&scratch))?
    };
    Ok(refs.version_tags(&spec.folder))
}
