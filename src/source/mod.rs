//! From what the user typed to a listing of files: folders, archives, git, the web and the embedded packs.

mod download;
mod embedded;
pub mod folder;
mod git;
mod loose;
mod npm;
mod retry;
mod spec;
mod tarball;

pub use embedded::names as built_in_names;
pub use git::VersionTag;
pub use spec::{GitSpec, Source};

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use url::Url;

use crate::bundle::{ArchiveSignature, Listing, MAX_TOTAL_BYTES, archive};
use crate::error::{Code, Error, Result};
use crate::files;
use crate::sys::{Digest, Dirs, Env, Progress};

pub struct Fetcher<'a> {
    pub env: &'a Env,
    pub progress: &'a dyn Progress,
    pub offline: bool,
    /// Whether git may ask for a password on the terminal.
    pub may_prompt: bool,
    /// What `pack` has wired into a local folder, which is no part of it as a source.
    pub wired: BTreeSet<PathBuf>,
}

pub struct Fetched {
    pub listing: Listing,
    /// The source, with the remote having decided what its spelling left open.
    pub source: Source,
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
        Source::Git(spec) => Some(dirs.cache.join("git").join(Digest::of(spec.repository()).short())),
        Source::Download(url) => Some(download::cached(dirs, url)),
        _ => None,
    }
}

impl Fetcher<'_> {
    pub fn fetch(&self, source: &Source) -> Result<Fetched> {
        let listing = match source {
            Source::Git(spec) if is_file_in_git(&spec.folder) => return self.fetch_file_in_git(spec),
            Source::Git(spec) => return self.fetch_git(spec, &cache_of(&self.env.dirs, source).unwrap_or_default()),
            Source::Embedded(name) => embedded::list(name)?,
            Source::Folder(path) => folder::list(path, &self.wired)?,
            Source::Bundle(path) => return unpack(path, &path.to_string_lossy(), source),
            Source::Download(url) if url.path().ends_with("/pack.json") => loose::pack(self, url)?,
            Source::Download(url) => {
                self.progress.status("Downloading", &source.to_string());
                let open = |file: &Path| unpack(file, url.path(), source);
                return open(&download::fetch(self, url, MAX_TOTAL_BYTES, |file| open(file).map(drop))?);
            }
            Source::Npm(package) => {
                self.progress.status("Downloading", &source.to_string());
                return npm::fetch(self, package).map(|(listing, exact)| Fetched::of(listing, Source::Npm(exact)));
            }
        };
        Ok(Fetched::of(listing, source.clone()))
    }

    /// A bundle or a reflex that is committed, as in a registry on a git host.
    fn fetch_file_in_git(&self, spec: &GitSpec) -> Result<Fetched> {
        let (folder, name) = spec.folder.rsplit_once('/').unwrap_or(("", &spec.folder));
        let around = self.fetch(&Source::Git(GitSpec { folder: folder.to_owned(), ..spec.clone() }))?;
        let missing = || Error::new(Code::NotFound, format!("the repository has no file `{}`", spec.folder));
        let file = tempfile::NamedTempFile::new()?;
        fs_err::write(file.path(), around.listing.read(name, MAX_TOTAL_BYTES)?.ok_or_else(missing)?)?;
        Ok(Fetched { commit: around.commit, archive: None, ..unpack(file.path(), name, &Source::Git(spec.clone()))? })
    }

    /// `cache` is the folder for this repository's commits.
    pub fn fetch_git(&self, spec: &GitSpec, cache: &Path) -> Result<Fetched> {
        git::fetch(self, spec, cache)
    }

    /// The repository's version tags, newest first. No commit is fetched.
    pub fn version_tags(&self, spec: &GitSpec) -> Result<Vec<VersionTag>> {
        git::version_tags(self, spec, &cache_of(&self.env.dirs, &Source::Git(spec.clone())).unwrap_or_default())
    }

    /// A small file from the web, or offline from the cache.
    pub fn download(&self, url: &Url, limit: u64) -> Result<Vec<u8>> {
        Ok(fs_err::read(download::fetch(self, url, limit, |_| Ok(()))?)?)
    }
}

fn is_file_in_git(path: &str) -> bool {
    path.ends_with(".pack") || path.ends_with(".aivyxpack") || loose::is_reflex(path)
}

/// `name` is what the file is called where it came from.
fn unpack(file: &Path, name: &str, source: &Source) -> Result<Fetched> {
    let mut start = Vec::new();
    if file.is_file() {
        files::refuse_over(file, MAX_TOTAL_BYTES)?;
        fs_err::File::open(file)?.take(262).read_to_end(&mut start)?;
    }
    let (listing, signature) = match &start[..] {
        [0x1f, 0x8b, ..] => (tarball::open_gzipped(file)?.without_top_folder()?, None),
        tar if tar.ends_with(b"ustar") => {
            tarball::open_aivyx(file).map(|(listing, signature)| (listing, Some(signature)))?
        }
        [_, ..] if loose::is_reflex(name) => (
            loose::reflex(
                name.rsplit(['/', '\\']).next().unwrap_or(name),
                files::read_up_to(file, loose::MAX_FILE_BYTES)?,
            )?,
            None,
        ),
        _ => (archive::open(file)?.without_top_folder()?, None),
    };
    Ok(Fetched { archive: Some(file.to_owned()), signature, ..Fetched::of(listing, source.clone()) })
}

fn not_cached() -> Error {
    Error::new(Code::Source, "it is not in the cache").hint("run the command once without `--offline`")
}

fn too_much_data(limit: u64) -> Error {
    Error::new(Code::TooLarge, format!("the download is over the limit of {} MiB", limit.div_ceil(1 << 20)))
}
