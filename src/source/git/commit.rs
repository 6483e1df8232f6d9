//! One commit in the cache: reading its objects, and fetching those of its files that are not there yet.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use gix_hash::ObjectId;
use gix_object::tree::EntryKind;
use gix_object::{Exists, FindExt};
use gix_odb::HeaderExt;

use super::cache::{self, Cache};
use super::refs::{self, Refs, Target};
use super::transport::{Extent, Remote, Scratch};
use crate::bundle::RelPath;
use crate::error::{Context, Result};
use crate::source::retry::{FetchError, with_retries};
use crate::source::{Fetcher, GitSpec, Source, not_cached};
use crate::sys::git;
use crate::threads::locked;

/// What a tree has under one name.
#[derive(Clone, Copy)]
pub struct Object {
    pub kind: EntryKind,
    pub id: ObjectId,
}

pub struct Commit {
    pub url: String,
    id: ObjectId,
    /// The cache of its repository.
    cache: PathBuf,
    objects: Mutex<gix_odb::HandleArc>,
    /// Set once this command has talked to it.
    remote: Mutex<Option<Remote>>,
}

fn open_objects(entry: &Path, id: ObjectId) -> Result<gix_odb::HandleArc> {
    let objects = gix_odb::at(entry.join("objects"), id.kind()).and_then(gix_odb::Handle::into_arc);
    let mut objects = objects.context(|| format!("cannot open `{}`", entry.display()))?;
    // Many files are absent, and each would have it read the folder again.
    objects.refresh_never();
    Ok(objects)
}

/// Asks the remote what `spec` means now, and fetches that commit unless the cache has it.
fn find_online(
    fetcher: &Fetcher<'_>,
    cache: &Cache,
    spec: &mut GitSpec,
    extent: Extent,
) -> Result<(String, Refs, Remote), FetchError> {
    let scratch = Scratch::beside(&cache.0)?;
    let remote = Remote::new(fetcher, &spec.url, &scratch)?;
    let refs = remote.refs(&scratch)?;
    let target = refs.resolve(spec)?;
    let cached = cache.find(target.commit());
    tracing::debug!(refs = refs.0.len(), commit = target.commit(), is_cached = cached.is_some(), "asked the remote");
    let commit = match cached {
        Some(commit) => commit,
        None => {
            scratch.set_hash_as_in(refs.0.values().next().map_or(target.commit(), String::as_str))?;
            fetch_into(cache, fetcher, &remote, &scratch, &target, extent)?
        }
    };
    cache.record_target(&refs, &target, &commit)?;
    Ok((commit, refs, remote))
}

/// Fetches `target` into `scratch`, and moves that into the cache. Returns the full id of the commit.
fn fetch_into(
    cache: &Cache,
    fetcher: &Fetcher<'_>,
    remote: &Remote,
    scratch: &Scratch,
    target: &Target,
    extent: Extent,
) -> Result<String, FetchError> {
    let commit = scratch.watch(fetcher.progress, |stop| remote.fetch(scratch, target, extent, stop))?;
    cache.keep(scratch.path(), &commit)?;
    Ok(commit)
}

impl Commit {
    /// The commit that `spec` names, from `cache` if it is there, with the refs that were looked at to tell.
    pub fn find(fetcher: &Fetcher<'_>, spec: &mut GitSpec, cache: &Path, extent: Extent) -> Result<(Self, Refs)> {
        let cache = Cache(cache.to_owned());
        let pinned = spec.reference.as_deref().filter(|id| refs::is_full_id(id)).and_then(|id| cache.find(id));
        let (commit, refs, remote) = if let Some(commit) = pinned {
            tracing::debug!(commit, "the pinned commit is cached, so the remote is not asked");
            (commit, Refs::default(), None)
        } else if fetcher.offline {
            let refs = cache.refs();
            let commit = refs.resolve(spec).ok().and_then(|target| cache.find(target.commit()));
            tracing::debug!(commit, "offline, so only the cache is read");
            (commit.ok_or_else(not_cached)?, refs, None)
        } else {
            fetcher.progress.status("Fetching", &Source::Git(spec.clone()).to_string());
            let (commit, refs, remote) = with_retries(fetcher.progress, || find_online(fetcher, &cache, spec, extent))?;
            (commit, refs, Some(remote))
        };
        Ok((Self::open(&spec.url, &cache.0, &commit, remote)?, refs))
    }

    /// The commit at the ref `name` of the same repository. The remote is not asked for its `refs` again.
    pub fn at_other_ref(&self, fetcher: &Fetcher<'_>, refs: &Refs, name: &str) -> Result<Self> {
        let (cache, target) = (Cache(self.cache.clone()), refs.named(name).ok_or_else(not_cached)?);
        let commit = match cache.find(target.commit()) {
            Some(commit) => commit,
            None => self.online(fetcher, |remote, scratch| {
                fetch_into(&cache, fetcher, remote, scratch, &target, Extent::Names)
            })?,
        };
        cache.record_target(refs, &target, &commit)?;
        Self::open(&self.url, &self.cache, &commit, locked(&self.remote).clone())
    }

    /// Opens the commit with the full id `id`, which `cache` holds.
    fn open(url: &str, cache: &Path, id: &str, remote: Option<Remote>) -> Result<Self> {
        let (entry, id) = (cache.join(id), ObjectId::from_hex(id.as_bytes())?);
        let objects = Mutex::new(open_objects(&entry, id)?);
        Ok(Self { url: url.to_owned(), id, cache: cache.to_owned(), objects, remote: Mutex::new(remote) })
    }

    pub fn id(&self) -> String {
        self.id.to_string()
    }

    /// Its folder in the cache.
    pub fn entry(&self) -> PathBuf {
        self.cache.join(self.id())
    }

    pub fn size_of(&self, id: ObjectId) -> Result<u64> {
        Ok(locked(&self.objects).header(id)?.size())
    }

    pub fn read(&self, id: ObjectId) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy(id, &mut bytes).map(|()| bytes)
    }

    pub fn copy(&self, id: ObjectId, out: &mut dyn Write) -> Result<()> {
        let mut buffer = Vec::new();
        let blob = locked(&self.objects).find(&id, &mut buffer)?;
        Ok(out.write_all(blob.data)?)
    }

    /// Its top folder.
    pub fn tree(&self) -> Result<ObjectId> {
        Ok(locked(&self.objects).find_commit(&self.id, &mut Vec::new())?.tree())
    }

    pub fn children(&self, tree: ObjectId) -> Result<Vec<(String, Object)>> {
        let mut buffer = Vec::new();
        let entries = locked(&self.objects).find_tree(&tree, &mut buffer)?.entries.into_iter();
        Ok(entries
            .map(|entry| (entry.filename.to_string(), Object { kind: entry.mode.kind(), id: entry.oid.to_owned() }))
            .collect())
    }

    /// Walks `path` through folders. Returns the last object that it reaches, with that object's path.
    pub fn descend(&self, path: &str) -> Result<Option<(String, Object)>> {
        let mut reached = (String::new(), Object { kind: EntryKind::Tree, id: self.tree()? });
        for part in path.split('/').filter(|part| !part.is_empty()) {
            if reached.1.kind != EntryKind::Tree {
                break;
            }
            match self.children(reached.1.id)?.into_iter().find(|(name, _)| name == part) {
                Some((_, object)) => reached = (RelPath::join(&reached.0, part), object),
                None => return Ok(None),
            }
        }
        Ok(Some(reached))
    }

    /// Brings those of the files `ids` that the cache lacks into it, in one request.
    pub fn fetch(&self, fetcher: &Fetcher<'_>, mut ids: Vec<ObjectId>) -> Result<()> {
        ids.retain(|id| !locked(&self.objects).exists(id));
        ids.sort_unstable();
        ids.dedup();
        if ids.is_empty() {
            return Ok(());
        }
        tracing::debug!(files = ids.len(), commit = self.id(), "the cache lacks files");
        self.online(fetcher, |remote, scratch| {
            scratch.watch(fetcher.progress, |stop| remote.fetch_blobs(scratch, &self.id(), &ids, stop))?;
            Ok(cache::add_objects(scratch.path(), &self.entry())?)
        })?;
        *locked(&self.objects) = open_objects(&self.entry(), self.id)?;
        Ok(())
    }

    /// Runs `attempt` with the remote and an empty repository, and again if its failure may be temporary.
    pub fn online<T>(
        &self,
        fetcher: &Fetcher<'_>,
        attempt: impl Fn(&Remote, &Scratch) -> Result<T, FetchError>,
    ) -> Result<T> {
        if fetcher.offline {
            return Err(not_cached());
        }
        with_retries(fetcher.progress, || {
            let scratch = Scratch::beside(&self.cache)?;
            scratch.set_hash_as_in(&self.id())?;
            let known = locked(&self.remote).clone();
            let remote = known.map_or_else(|| Remote::new(fetcher, &self.url, &scratch), Ok)?;
            *locked(&self.remote) = Some(remote.clone());
            attempt(&remote, &scratch)
        })
    }

    /// The keys and values in a file of git's config format at the repository's top, such as `.gitmodules`.
    pub fn settings_in(&self, fetcher: &Fetcher<'_>, file: &str) -> Result<Vec<(String, String)>> {
        let Some((_, Object { kind: EntryKind::Blob | EntryKind::BlobExecutable, id })) = self.descend(file)? else {
            return Ok(Vec::new());
        };
        self.fetch(fetcher, vec![id])?;
        let mut config = git::command();
        config.arg("--git-dir").arg(self.entry());
        config.args(["config", "--no-includes", "--list", "--null", "--blob", &id.to_string()]);
        let lines = git::paths(&mut config).context(|| format!("cannot read `{file}`"))?;
        let settings = lines.iter().filter_map(|line| line.split_once('\n'));
        Ok(settings.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }
}
