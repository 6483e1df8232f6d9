//! Git sources of plans. The installer's fetcher gets the commit, and a snapshot makes it readable.
//!
//! The cache has `git/HASH` and `snapshots/HASH/COMMIT` for each repository, and all of it can be made again.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::rc::Rc;

use super::localize::{IfUncached, localize};
use super::snapshot::{self, invalid_source, refuse_links, unpack};
use crate::bundle::RelPath;
use crate::error::{Code, Flag, Result};
use crate::files;
use crate::files::lock::Lock;
use crate::plan::Context;
use crate::plan::model::{Document, GitSource, Source, StoreKind};
use crate::plan::store::{FolderLock, short_hash};
use crate::source::{self, Fetched, Fetcher, GitSpec};

/// When git sources are fetched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Refresh {
    /// Fetch only what the cache lacks.
    Auto,
    Always,
    Never,
}

/// How git sources are fetched.
#[derive(Clone, Copy)]
pub struct FetchOptions {
    pub refresh: Refresh,
    /// Whether git may ask for a password on the terminal.
    pub may_prompt: bool,
}

/// The repositories that one command uses.
pub struct Repositories<'a> {
    context: &'a Context<'a>,
    fetching: FetchOptions,
    /// What has been fetched, by hash and ref, so that one command sees each ref at one commit.
    fetched: RefCell<HashMap<String, Rc<Fetched>>>,
}

/// The parts of `URL//PATH#REF`.
struct Address<'a> {
    url: &'a str,
    path: Option<&'a str>,
    reference: Option<&'a str>,
}

impl<'a> Address<'a> {
    fn parse(address: &'a str) -> Self {
        let (rest, reference) =
            address.rsplit_once('#').map_or((address, None), |(rest, reference)| (rest, Some(reference)));
        let after_scheme = rest.find("://").map_or(0, |at| at + "://".len());
        let end = rest.find(".git//").map(|at| at + ".git".len());
        let end = end.or_else(|| Some(after_scheme + rest[after_scheme..].find("//")?)).unwrap_or(rest.len());
        let (url, path) = rest.split_at(end);
        Self { url, path: Some(path.trim_matches('/')).filter(|path| !path.is_empty()), reference }
    }
}

impl<'a> Repositories<'a> {
    pub fn new(context: &'a Context<'a>, fetching: FetchOptions) -> Self {
        Self { context, fetching, fetched: RefCell::default() }
    }

    /// Pins a source to a commit, and unpacks its snapshot. `address` is what follows `git+`.
    #[tracing::instrument(name = "git_source", level = "debug", skip_all)]
    pub fn resolve(&self, address: &str) -> Result<GitSource> {
        let Address { url, path, reference } = Address::parse(address);
        if path.is_some_and(RelPath::escapes) {
            return Err(invalid_source(address, "its path leads out of the repository"));
        }
        let (spec, repo_hash) = (self.spec(url, reference)?, short_hash(url));
        let _lock = lock(self.context, &repo_hash)?;
        let fetched = self.fetch(&spec, &repo_hash, self.fetching.refresh)?;
        let source = GitSource {
            url: spec.url,
            requested_ref: reference.map(str::to_owned),
            resolved_ref: reference.or(fetched.default_branch.as_deref()).unwrap_or("HEAD").to_owned(),
            resolved_commit: fetched.commit.clone().unwrap_or_default(),
            path: path.map(|path| path.trim_start_matches("./").to_owned()),
            repo_hash,
        };
        refuse_links(&fetched.listing, source.path.as_deref())?;
        unpack(&fetched.listing, &snapshot::folder(&self.context.paths, &source)?)?;
        tracing::debug!(repository = source.repo_hash, commit = source.resolved_commit, "resolved a git source");
        Ok(source)
    }

    /// Restores the commits that a plan recorded. It never moves the plan to newer ones.
    pub fn sync(&self, document: &Document) -> Result<()> {
        let seems_whole = localize(self.context, StoreKind::Files, document.plan.clone(), IfUncached::Fail).is_ok();
        for source in document.plan.sources().filter_map(Source::git) {
            let folder = snapshot::folder(&self.context.paths, source)?;
            let _lock = lock(self.context, &source.repo_hash)?;
            if self.fetching.refresh == Refresh::Always {
                // A branch that is gone is no reason not to restore its commit.
                match self.fetch(
                    &self.spec(&source.url, source.requested_ref.as_deref())?,
                    &source.repo_hash,
                    Refresh::Always,
                ) {
                    Err(error) if error.code != Code::NotFound => return Err(error),
                    _ => {}
                }
            }
            let pinned = self.spec(&source.url, Some(&source.resolved_commit))?;
            // A snapshot that seems whole is compared with its commit only if that takes no fetch.
            match self.fetch(
                &pinned,
                &source.repo_hash,
                if seems_whole { Refresh::Never } else { self.fetching.refresh },
            ) {
                Err(_) if seems_whole => {}
                fetched => unpack(&fetched?.listing, &folder)?,
            }
        }
        Ok(())
    }

    fn spec(&self, url: &str, reference: Option<&str>) -> Result<GitSpec> {
        if reference.is_some_and(|reference| reference.contains("..")) {
            return Err(invalid_source(url, "a ref cannot hold `..`"));
        }
        let typed = format!("git+{url}{}", reference.map(|reference| format!("#{reference}")).unwrap_or_default());
        match source::Source::parse(&typed, self.context.env)? {
            source::Source::Git(spec) if spec.folder.is_empty() => Ok(spec),
            _ => Err(invalid_source(url, "that is not a repository's address")),
        }
    }

    fn fetch(&self, spec: &GitSpec, repo_hash: &str, refresh: Refresh) -> Result<Rc<Fetched>> {
        let key = format!("{repo_hash}#{}", spec.reference.as_deref().unwrap_or_default());
        if let Some(fetched) = self.fetched.borrow().get(&key) {
            return Ok(Rc::clone(fetched));
        }
        let Context { env, progress, paths, .. } = self.context;
        let fetch = |offline| {
            let fetcher = Fetcher {
                sigstore_root: Default::default(),
                env,
                progress: *progress,
                offline,
                may_prompt: self.fetching.may_prompt,
                wired: BTreeSet::new(),
            };
            fetcher.fetch_git(spec, &paths.cache.join("git").join(repo_hash))
        };
        let fetched = match refresh {
            Refresh::Auto => fetch(true).or_else(|_| fetch(false)),
            Refresh::Always => fetch(false),
            Refresh::Never => fetch(true),
        };
        let fetched = Rc::new(fetched.map_err(|error| {
            let error = error.without_flag(Flag::Offline);
            let hint = if refresh == Refresh::Never {
                "fetch it with `--git-refresh auto`"
            } else {
                "check the address and the ref"
            };
            let error = if error.hints.is_empty() { error.hint(hint) } else { error };
            error.within(format!("cannot get the git source {}", source::Source::Git(spec.clone())))
        })?);
        self.fetched.borrow_mut().insert(key, Rc::clone(&fetched));
        Ok(fetched)
    }
}

/// Locks a repository's part of the cache. agent-pack's lock is dropped first, while ours still keeps our own processes
/// out.
fn lock(context: &Context<'_>, repo_hash: &str) -> Result<(FolderLock, Lock)> {
    let (cache, name) = (&context.paths.cache, format!("cache-{repo_hash}"));
    let waiting = || context.progress.status("Waiting", "for another process that is using this repository");
    let ours = Lock::acquire(&cache.join("locks").join(format!("{name}.flock")), waiting)?;
    Ok((FolderLock::acquire(cache, &name)?, ours))
}

/// Deletes what the cache has of these plans' repositories. Returns their hashes, and the paths that went.
pub fn clean(context: &Context<'_>, documents: &[Document]) -> Result<(BTreeSet<String>, Vec<PathBuf>)> {
    let mut hashes = BTreeSet::new();
    for Document { plan, tasks } in documents {
        let more = tasks.iter().map(|task| &task.source).chain(plan.agents.iter().map(|agent| &agent.source));
        for source in plan.sources().chain(more.flatten()).filter_map(Source::git) {
            snapshot::folder(&context.paths, source)?;
            hashes.insert(source.repo_hash.clone());
        }
    }
    let mut removed = Vec::new();
    for hash in &hashes {
        let _lock = lock(context, hash)?;
        for folder in ["git", "snapshots"].map(|kind| context.paths.cache.join(kind).join(hash)) {
            removed.extend(files::optional(fs_err::remove_dir_all(&folder))?.map(|()| folder));
        }
    }
    Ok((hashes, removed))
}
