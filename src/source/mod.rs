//! From what the user typed to a listing of files: folders, bundles, git and the embedded packs.

mod download;
mod embedded;
pub mod folder;
mod git;
mod spec;

pub use embedded::names as built_in_names;
pub use spec::{GitSpec, Source};

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::bundle::{Listing, MAX_TOTAL_BYTES, archive};
use crate::sys::{Code, Digest, Env, Error, Progress, Result};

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
    /// The source, with the remote's refs having decided what a browser address left open.
    pub source: Source,
    pub commit: Option<String>,
    /// The branch that a source with no ref follows, if that can be told.
    pub default_branch: Option<String>,
    /// The repository's version tags, newest first.
    pub version_tags: Vec<String>,
}

impl Fetcher<'_> {
    pub fn fetch(&self, source: &Source) -> Result<Fetched> {
        let listing = match source {
            Source::Git(spec) => {
                return self
                    .fetch_git(spec, &self.env.dirs.cache.join("git").join(Digest::of(spec.repository()).short()));
            }
            Source::Embedded(name) => embedded::list(name)?,
            Source::Folder(path) => folder::list(path, &self.wired)?,
            Source::Bundle(path) => archive::open(path)?,
            Source::Download(url) => archive::open(&download::fetch(self, url)?)?,
        };
        Ok(Fetched { listing, source: source.clone(), commit: None, default_branch: None, version_tags: Vec::new() })
    }

    /// `cache` is the folder for this repository's commits.
    pub fn fetch_git(&self, spec: &GitSpec, cache: &Path) -> Result<Fetched> {
        git::fetch(self, spec, cache)
    }
}

fn not_cached() -> Error {
    Error::new(Code::Source, "it is not in the cache").hint("run the command once without `--offline`")
}

fn too_much_data() -> Error {
    Error::new(Code::TooLarge, format!("the download is over the limit of {} MiB", MAX_TOTAL_BYTES >> 20))
}
