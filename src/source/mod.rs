//! From what the user typed to a listing of files: folders, archives, git, the web and the embedded packs.

mod download;
mod embedded;
pub mod folder;
mod git;
pub mod github;
mod loose_files;
mod npm;
mod retry;
mod servers;
mod spec;
mod tarball;
mod unpack;
mod well_known;

pub use embedded::names as built_in_names;
pub use git::VersionTag;
pub use retry::chosen_timeout;
pub use servers::registry as mcp_registry;
pub use spec::{GitSpec, Inline, Package, Source};

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use url::Url;

use self::git::{Extent, large_files};
use crate::bundle::{ArchiveSignature, Build, FileKind, ListedFile, Listing, MAX_TOTAL_BYTES, SigstoreRoot};
use crate::error::{Code, Error, Flag, Result};
use crate::sys::{Digest, Dirs, Env, Progress};

/// Fails for a further place that a source leads to, such as a submodule's repository, if it may not be asked.
pub type Permit<'a> = &'a dyn Fn(&Source) -> Result<()>;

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
    /// What npm's provenance is checked against.
    pub sigstore_root: SigstoreRoot,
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
    /// Who built it, for an npm package whose provenance holds.
    pub provenance: Option<Box<Build>>,
    /// Set for a repository, whose files cannot be read before `Fetcher::fetch_files` has brought them.
    repository: Option<Arc<git::Files>>,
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
            provenance: None,
            repository: None,
        }
    }
}

/// Where the cache keeps what is fetched for `source`, if it is remote.
pub fn cache_of(dirs: &Dirs, source: &Source) -> Option<PathBuf> {
    match source {
        Source::Git(spec) => Some(git::cache_of(dirs, spec)),
        Source::Download(url) => Some(download::cached(dirs, url)),
        // A package's files are cached as downloads, under addresses that only its registry knows.
        Source::Npm(_) | Source::Pypi(_) | Source::Mcp(_) => None,
        Source::Inline(_) | Source::Embedded(_) | Source::Folder(_) | Source::Bundle(_) => None,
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
            Source::Git(spec) => return self.fetch_repository_or_site(spec),
            Source::Embedded(name) => embedded::list(name)?,
            Source::Folder(path) => folder::list(path, &self.wired)?,
            Source::Bundle(path) => return unpack::open(path, &path.to_string_lossy(), source),
            Source::Download(url) if url.path().ends_with("/pack.json") => loose_files::pack(self, url)?,
            Source::Download(url) if spec::is_skills_index(url.path()) => return well_known::fetch(self, url),
            Source::Download(url) => {
                self.progress.status("Downloading", &source.to_string());
                let fetched =
                    download::read(self, url, MAX_TOTAL_BYTES, |file| unpack::open(file, url.path(), source))?;
                return Ok(Fetched { archive: Some(download::cached(&self.env.dirs, url)), ..fetched });
            }
            Source::Npm(package) => {
                self.progress.status("Downloading", &source.redacted());
                let (files, exact, provenance) = npm::fetch(self, package)?;
                let files = servers::npm::pack(self, files, &exact)?;
                return Ok(Fetched { provenance, ..Fetched::of(files, Source::Npm(exact)) });
            }
            Source::Pypi(package) => {
                self.progress.status("Downloading", &source.redacted());
                return servers::pypi::fetch(self, package);
            }
            Source::Mcp(package) => return servers::registry::fetch(self, package),
            Source::Inline(inline) => servers::inline(inline)?,
        };
        Ok(Fetched::of(listing, source.clone()))
    }

    /// A plain web address may be a repository's, or that of a site which lists its skills.
    fn fetch_repository_or_site(&self, spec: &GitSpec) -> Result<Fetched> {
        let repository = || git::fetch(self, spec, &git::cache_of(&self.env.dirs, spec), Extent::Names);
        let Some(site) = spec.as_site() else { return repository() };
        // Hardly any repository is at a host's top.
        if site.path() == "/" {
            return well_known::find(self, &site).unwrap_or_else(repository);
        }
        match repository() {
            Err(error) if self.offline || error.code == Code::ProgramMissing || git::is_no_repository(&error) => {
                well_known::find(self, &site).unwrap_or(Err(error))
            }
            result => result,
        }
    }

    /// Brings the content of `files`, which are among those that `fetched` lists, to where it can be read.
    pub fn fetch_files(&self, fetched: &Fetched, files: &[ListedFile]) -> Result<()> {
        fetched.repository.as_ref().map_or(Ok(()), |repository| repository.fetch(self, files))
    }

    /// One file's content, which nothing has verified.
    pub fn read(&self, fetched: &Fetched, path: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        self.fetch_files(fetched, &fetched.listing.flatten(|listed| listed == path)?)?;
        fetched.listing.read(path, limit)
    }

    /// `listing`, which is of `fetched`, with the files of each submodule that `is_wanted`.
    pub fn with_submodules<'l>(
        &self,
        fetched: &Fetched,
        listing: Cow<'l, Listing>,
        is_wanted: &dyn Fn(&str) -> bool,
        permit: Permit<'_>,
    ) -> Cow<'l, Listing> {
        match &fetched.repository {
            Some(repository) => git::submodules::add(self, repository, listing, is_wanted, permit),
            None => listing,
        }
    }

    /// Replaces each of `files` that only points into Git LFS, and that `is_wanted` by its path and its content's
    /// digest. With no `permit`, or if the content cannot be had, the file becomes unusable.
    pub fn fetch_large_files(
        &self,
        fetched: &Fetched,
        files: &mut [ListedFile],
        is_wanted: &dyn Fn(&str, Digest) -> bool,
        permit: Option<Permit<'_>>,
    ) {
        let mut pointers = large_files::find(files, &*fetched.listing.origin);
        pointers.retain(|pointer| is_wanted(&files[pointer.position].path, pointer.digest));
        let contents = match fetched.repository.as_ref().zip(permit) {
            Some((repository, permit)) => large_files::fetch(self, repository, &pointers, permit),
            None => vec![Err(Error::failed("this copy has only the pointer; `git lfs pull` gets it")); pointers.len()],
        };
        for (pointer, content) in pointers.iter().zip(contents) {
            let kind = &mut files[pointer.position].kind;
            let executable = matches!(kind, FileKind::File { executable: true, .. });
            *kind = match content {
                Ok(handle) => FileKind::File { handle, executable },
                Err(why) => FileKind::Unusable(format!("is kept in Git LFS, and was not fetched: {why}")),
            };
        }
    }

    /// Fetches a bundle or a reflex that is committed, as in a registry on a git host.
    fn fetch_file_in_git(&self, spec: &GitSpec) -> Result<Fetched> {
        let (folder, name) = spec.folder.rsplit_once('/').unwrap_or(("", &spec.folder));
        let parent = GitSpec { folder: folder.to_owned(), ..spec.clone() };
        let parent = git::fetch(self, &parent, &git::cache_of(&self.env.dirs, spec), Extent::Names)?;
        let missing = || Error::new(Code::NotFound, format!("the repository has no file `{}`", spec.folder));
        let file = tempfile::NamedTempFile::new()?;
        fs_err::write(file.path(), self.read(&parent, name, MAX_TOTAL_BYTES)?.ok_or_else(missing)?)?;
        Ok(Fetched {
            commit: parent.commit,
            archive: None,
            ..unpack::open(file.path(), name, &Source::Git(spec.clone()))?
        })
    }

    /// Gets a folder of a repository with all of its files, keeping the repository's commits in `cache`.
    pub fn fetch_git(&self, spec: &GitSpec, cache: &Path) -> Result<Fetched> {
        git::fetch(self, spec, cache, Extent::Whole)
    }

    /// The repository's version tags, newest first. No commit is fetched.
    pub fn version_tags(&self, spec: &GitSpec) -> Result<Vec<VersionTag>> {
        git::version_tags(self, spec, &git::cache_of(&self.env.dirs, spec))
    }

    /// A small file from the web, or offline from the cache.
    pub fn download(&self, url: &Url, limit: u64) -> Result<Vec<u8>> {
        download::read(self, url, limit, |file| Ok(fs_err::read(file)?))
    }
}

fn not_cached() -> Error {
    Error::new(Code::Source, "it is not in the cache")
        .flag_hint(Flag::Offline, "run the command once without `--offline`")
}

fn too_much_data(limit: u64) -> Error {
    Error::new(Code::TooLarge, format!("the download is over the limit of {} MiB", limit.div_ceil(1 << 20)))
}
