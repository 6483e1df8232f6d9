//! From what the user typed to a listing of files: folders, archives, git, the web and the embedded packs.

mod download;
mod embedded;
pub mod folder;
mod git;
mod loose_files;
mod npm;
mod retry;
mod spec;
mod tarball;
mod unpack;

pub use embedded::names as built_in_names;
pub use git::VersionTag;
pub use spec::{GitSpec, Source};

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use url::Url;

use crate::bundle::{ArchiveSignature, Listing, MAX_TOTAL_BYTES};
use crate::error::{Code, Error, Result};
use crate::sys::{Dirs, Env, Progress};

/// Fetches sources, with the settings of one command.
pub struct Fetcher<'a> {
    pub env: &'a Env,
    pub progress: &'a dyn Progress,
    /// Whether only the cache may be used.
    pub offline: bool,
    /// Whether git may ask for a password on the terminal.
    pub may_prompt: bool,
    /// What `pack` has wired into a local folder, which is no part of it as a source.
    pub wired: BTreeSet<PathBuf>,
}

/// A source's files, not yet read, and what fetching them has shown.
pub struct Fetched {
    pub listing: Listing,
    /// The source, made exact: an npm range is now a version, and a git ref is apart from its folder.
    pub source: Source,
    /// The full id of the commit, for a repository.
    pub commit: Option<String>,
    /// The branch that a source with no ref follows, if that can be told.
    pub default_branch: Option<String>,
    /// The repository's version tags, newest first.
    pub version_tags: Vec<VersionTag>,
    /// The file that it was unpacked from.
    pub archive: Option<PathBuf>,
    /// Set if that whole file is signed.
    pub signature: Option<ArchiveSignature>,
}

impl Fetched {
    pub fn of(listing: Listing, source: Source) -> Self {
        Self {
            listing,
            source,
            commit: None,
            default_branch: None,
            version_tags: Vec::new(),
            archive: None,
            signature: None,
        }
    }
}

/// Where the cache keeps what is fetched for `source`, if it is remote.
pub fn cache_of(dirs: &Dirs, source: &Source) -> Option<PathBuf> {
    match source {
        Source::Git(spec) => Some(git::cache_of(dirs, spec)),
        Source::Download(url) => Some(download::cached(dirs, url)),
        // A package's files are cached as downloads, under addresses that only its registry knows.
        Source::Npm(_) => None,
        Source::Embedded(_) | Source::Folder(_) | Source::Bundle(_) => None,
    }
}

impl Fetcher<'_> {
    /// Lists the files of `source`, which it first brings into the cache if they are remote.
    #[tracing::instrument(level = "debug", skip_all)]
    pub fn fetch(&self, source: &Source) -> Result<Fetched> {
        let fetched = self.list(source)?;
        let files = fetched.listing.entries.len();
        tracing::debug!(source = fetched.source.redacted(), commit = fetched.commit, files, "listed");
        Ok(fetched)
    }

    fn list(&self, source: &Source) -> Result<Fetched> {
        let listing = match source {
            Source::Git(spec) if unpack::is_pack_file(&spec.folder) => return self.fetch_file_in_git(spec),
            Source::Git(spec) => return self.fetch_git(spec, &git::cache_of(&self.env.dirs, spec)),
            Source::Embedded(name) => embedded::list(name)?,
            Source::Folder(path) => folder::list(path, &self.wired)?,
            Source::Bundle(path) => return unpack::open(path, &path.to_string_lossy(), source),
            Source::Download(url) if url.path().ends_with("/pack.json") => loose_files::pack(self, url)?,
            Source::Download(url) => {
                self.progress.status("Downloading", &source.to_string());
                let open = |file: &Path| unpack::open(file, url.path(), source);
                return open(&download::fetch(self, url, MAX_TOTAL_BYTES, |file| open(file).map(drop))?);
            }
            Source::Npm(package) => {
                self.progress.status("Downloading", &source.to_string());
                return npm::fetch(self, package).map(|(listing, exact)| Fetched::of(listing, Source::Npm(exact)));
            }
        };
        Ok(Fetched::of(listing, source.clone()))
    }

    /// Fetches a bundle or a reflex that is committed, as in a registry on a git host.
    fn fetch_file_in_git(&self, spec: &GitSpec) -> Result<Fetched> {
        let (folder, name) = spec.folder.rsplit_once('/').unwrap_or(("", &spec.folder));
        let parent = self.fetch(&Source::Git(GitSpec { folder: folder.to_owned(), ..spec.clone() }))?;
        let missing = || Error::new(Code::NotFound, format!("the repository has no file `{}`", spec.folder));
        let file = tempfile::NamedTempFile::new()?;
        fs_err::write(file.path(), parent.listing.read(name, MAX_TOTAL_BYTES)?.ok_or_else(missing)?)?;
        Ok(Fetched {
            commit: parent.commit,
            archive: None,
            ..unpack::open(file.path(), name, &Source::Git(spec.clone()))?
        })
    }

    /// Lists a folder of a repository, keeping the repository's commits in `cache`.
    pub fn fetch_git(&self, spec: &GitSpec, cache: &Path) -> Result<Fetched> {
        git::fetch(self, spec, cache)
    }

    /// The repository's version tags, newest first. No commit is fetched.
    pub fn version_tags(&self, spec: &GitSpec) -> Result<Vec<VersionTag>> {
        git::version_tags(self, spec, &git::cache_of(&self.env.dirs, spec))
    }

    /// A small file from the web, or offline from the cache.
    pub fn download(&self, url: &Url, limit: u64) -> Result<Vec<u8>> {
        Ok(fs_err::read(download::fetch(self, url, limit, |_| Ok(()))?)?)
    }
}

fn not_cached() -> Error {
    Error::new(Code::Source, "it is not in the cache").hint("run the command once without `--offline`")
}

fn too_much_data(limit: u64) -> Error {
    Error::new(Code::TooLarge, format!("the download is over the limit of {} MiB", limit.div_ceil(1 << 20)))
}
