//! Git sources of plans. The installer's fetcher gets the commit, and a snapshot makes it readable.
//!
//! The cache has `git/HASH` and `snapshots/HASH/COMMIT` for each repository, and all of it can be made again.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::model::{GitSource, Source};
use super::store::FolderLock;
use super::{Document, Places, StoreKind, Workspace, glob};
use crate::bundle::{self, Listing, RelPath};
use crate::error::{Code, Error, Result};
use crate::files;
use crate::files::lock::Lock;
use crate::source::{self, Fetched, Fetcher, GitSpec};
use crate::sys::{Digest, http};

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

#[derive(Clone, Copy)]
pub struct Fetching {
    pub refresh: Refresh,
    /// Whether git may ask for a password on the terminal.
    pub may_prompt: bool,
}

pub struct Repositories<'a> {
    workspace: &'a Workspace<'a>,
    fetching: Fetching,
    /// By hash and ref, so that one command sees each ref at one commit.
    fetched: RefCell<HashMap<String, Rc<Fetched>>>,
}

fn invalid(address: &str, why: &str) -> Error {
    Error::new(Code::Source, format!("invalid git source git+{}: {why}", http::hide_credentials(address)))
        .hint("write git+URL, git+URL//PATH or git+URL//PATH#REF")
}

/// The URL, the path and the ref of `URL//PATH#REF`.
fn split(address: &str) -> (&str, Option<&str>, Option<&str>) {
    let (rest, reference) =
        address.rsplit_once('#').map_or((address, None), |(rest, reference)| (rest, Some(reference)));
    let after_scheme = rest.find("://").map_or(0, |at| at + "://".len());
    let end = rest.find(".git//").map(|at| at + ".git".len());
    match end.or_else(|| Some(after_scheme + rest[after_scheme..].find("//")?)) {
        Some(end) => (&rest[..end], Some(rest[end + 2..].trim_matches('/')).filter(|path| !path.is_empty()), reference),
        None => (rest, None, reference),
    }
}

/// Where a source's commit is unpacked. The source may be from a clone's state, so its parts are checked.
pub fn snapshot(places: &Places, source: &GitSource) -> Result<PathBuf> {
    let is_hex = |text: &str| text.len() >= 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    if !is_hex(&source.repo_hash)
        || !is_hex(&source.resolved_commit)
        || source.path.as_deref().is_some_and(RelPath::escapes)
    {
        return Err(invalid(&source.url, "its stored hash, commit or path is malformed").code(Code::InvalidPlan));
    }
    Ok(places.cache.join("snapshots").join(&source.repo_hash).join(&source.resolved_commit))
}

impl<'a> Repositories<'a> {
    pub fn new(workspace: &'a Workspace<'a>, fetching: Fetching) -> Self {
        Self { workspace, fetching, fetched: RefCell::default() }
    }

    /// `address` is what follows `git+`. Its snapshot is there afterwards.
    pub fn resolve(&self, address: &str) -> Result<GitSource> {
        let (url, path, reference) = split(address);
        if path.is_some_and(RelPath::escapes) {
            return Err(invalid(address, "its path leads out of the repository"));
        }
        let (spec, repo_hash) = (self.spec(url, reference)?, Digest::of(url).to_string()[..16].to_owned());
        let _lock = lock(self.workspace, &repo_hash)?;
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
        unpack(&fetched.listing, &snapshot(&self.workspace.places, &source)?)?;
        Ok(source)
    }

    /// Restores the commits that a plan recorded. It never moves the plan to newer ones.
    pub fn sync(&self, document: &Document) -> Result<()> {
        let seems_whole = self.workspace.localized(StoreKind::Files, document.plan.clone(), true).is_ok();
        for source in document.plan.sources().filter_map(Source::git) {
            let folder = snapshot(&self.workspace.places, source)?;
            let _lock = lock(self.workspace, &source.repo_hash)?;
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
            return Err(invalid(url, "a ref cannot hold `..`"));
        }
        let typed = format!("git+{url}{}", reference.map(|reference| format!("#{reference}")).unwrap_or_default());
        match source::Source::parse(&typed, self.workspace.env)? {
            source::Source::Git(spec) if spec.folder.is_empty() => Ok(spec),
            _ => Err(invalid(url, "that is not a repository's address")),
        }
    }

    fn fetch(&self, spec: &GitSpec, repo_hash: &str, refresh: Refresh) -> Result<Rc<Fetched>> {
        let key = format!("{repo_hash}#{}", spec.reference.as_deref().unwrap_or_default());
        if let Some(fetched) = self.fetched.borrow().get(&key) {
            return Ok(Rc::clone(fetched));
        }
        let Workspace { env, progress, places, .. } = self.workspace;
        let fetch = |offline| {
            let fetcher = Fetcher {
                env,
                progress: *progress,
                offline,
                may_prompt: self.fetching.may_prompt,
                wired: BTreeSet::new(),
            };
            fetcher.fetch_git(spec, &places.cache.join("git").join(repo_hash))
        };
        let fetched = match refresh {
            Refresh::Auto => fetch(true).or_else(|_| fetch(false)),
            Refresh::Always => fetch(false),
            Refresh::Never => fetch(true),
        };
        let fetched = Rc::new(fetched.map_err(|mut error| {
            error.hints.retain(|hint| !hint.contains("--offline"));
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

/// The folder lock is dropped first, while the other still keeps our own processes out.
fn lock(workspace: &Workspace<'_>, repo_hash: &str) -> Result<(FolderLock, Lock)> {
    let (cache, name) = (&workspace.places.cache, format!("cache-{repo_hash}"));
    let waiting = || workspace.progress.status("Waiting", "for another process that is using this repository");
    let ours = Lock::acquire(&cache.join("locks").join(format!("{name}.flock")), waiting)?;
    Ok((FolderLock::acquire(cache, &name)?, ours))
}

/// A symlink is never unpacked, so a source that takes one in would lack it without a word.
fn refuse_links(listing: &Listing, wanted: Option<&str>) -> Result<()> {
    let pattern = wanted.filter(|path| glob::is_pattern(path)).map(glob::matcher).transpose()?;
    let is_wanted = |link: &str| {
        let is_related = |path: &str| Path::new(link).starts_with(path) || Path::new(path).starts_with(link);
        wanted.is_none_or(is_related) || pattern.as_ref().is_some_and(|pattern| pattern.is_match(link))
    };
    let mut links = listing.entries.iter().filter(|(_, kind)| !matches!(kind, bundle::FileKind::File { .. }));
    links.find(|(path, _)| is_wanted(path)).map_or(Ok(()), |(path, _)| {
        Err(Error::new(
            Code::UnsafeContent,
            format!("`{path}` in the repository is a symlink, which a snapshot cannot hold"),
        )
        .hint("name a path after `//` that does not take it in"))
    })
}

/// Makes the snapshot, or puts back the files that it has lost.
fn unpack(listing: &Listing, folder: &Path) -> Result<()> {
    let is_repair = folder.is_dir();
    // One name will do, under the repository's lock.
    let staged = folder.with_file_name(".staged");
    files::optional(fs_err::remove_dir_all(&staged))?;
    fs_err::create_dir_all(&staged)?;
    let mut total = 0;
    for (path, kind) in &listing.entries {
        let bundle::FileKind::File { handle, size, executable } = kind else { continue };
        if is_repair && files::occupied(&folder.join(path)) {
            continue;
        }
        total += size;
        if total > bundle::MAX_TOTAL_BYTES {
            fs_err::remove_dir_all(&staged)?;
            return Err(Error::new(Code::TooLarge, "the repository's files are over the limit of 512 MiB"));
        } else if !path.split(['/', '\\']).any(|part| part.eq_ignore_ascii_case(".git")) {
            let file = staged.join(path);
            fs_err::create_dir_all(file.parent().unwrap_or(&staged))?;
            listing.origin.copy(*handle, &mut files::create_new(&file, if *executable { 0o777 } else { 0o666 })?)?;
            if is_repair {
                let lost = folder.join(path);
                fs_err::create_dir_all(lost.parent().unwrap_or(folder))?;
                fs_err::rename(file, lost)?;
            }
        }
    }
    Ok(if is_repair { fs_err::remove_dir_all(&staged) } else { fs_err::rename(&staged, folder) }?)
}

/// Deletes what the cache has of these plans' repositories. Returns their hashes, and the paths that went.
pub fn clean(workspace: &Workspace<'_>, documents: &[Document]) -> Result<(BTreeSet<String>, Vec<PathBuf>)> {
    let mut hashes = BTreeSet::new();
    for Document { plan, tasks } in documents {
        let more = tasks.iter().map(|task| &task.source).chain(plan.agents.iter().map(|agent| &agent.source));
        for source in plan.sources().chain(more.flatten()).filter_map(Source::git) {
            snapshot(&workspace.places, source)?;
            hashes.insert(source.repo_hash.clone());
        }
    }
    let mut removed = Vec::new();
    for hash in &hashes {
        let _lock = lock(workspace, hash)?;
        for folder in ["git", "snapshots"].map(|kind| workspace.places.cache.join(kind).join(hash)) {
            removed.extend(files::optional(fs_err::remove_dir_all(&folder))?.map(|()| folder));
        }
    }
    Ok((hashes, removed))
}
