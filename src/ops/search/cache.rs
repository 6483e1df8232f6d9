//! What one public list has answered before: a file for each query, whose age is its time of change.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::public::{Entry, PublicList};
use crate::files::{self, stored::Stored};
use crate::sys::{Digest, Env};

const FRESH_FOR: Duration = Duration::from_secs(24 * 60 * 60);
/// How long a list that gave no answer in time is left alone, so that not every search waits for it.
const SILENT_FOR: Duration = Duration::from_secs(5 * 60);
const SILENCE_MARKER: &str = "silent";

#[derive(Serialize, Deserialize)]
struct Answer(Vec<Entry>);

impl Stored for Answer {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "delete the file";
}

/// A file that cannot be read counts as absent, and a failure to write one stops no search.
pub struct Cache(PathBuf);

impl Cache {
    pub fn of(env: &Env, list: PublicList) -> Self {
        Self(env.dirs.cache.join("search").join(Digest::of(list.address(env)).to_string()))
    }

    fn path(&self, query: &str) -> PathBuf {
        self.0.join(format!("{}.json", Digest::of(query)))
    }

    /// The answer to `query`, if it is recent.
    pub fn fresh(&self, query: &str) -> Option<Vec<Entry>> {
        let path = self.path(query);
        age_of(&path).filter(|age| *age < FRESH_FOR).and_then(|_| read(&path))
    }

    /// Every answer to any query, each with its age, the newest first.
    pub fn everything(&self) -> Vec<(Duration, Vec<Entry>)> {
        let paths = self.0.read_dir().into_iter().flatten().flatten().map(|file| file.path());
        let mut all: Vec<_> =
            paths.filter_map(|path| Some((age_of(&path).unwrap_or_default(), read(&path)?))).collect();
        all.sort_by_key(|(age, _)| *age);
        all
    }

    pub fn keep(&self, query: &str, entries: &[Entry]) {
        _ = Answer(entries.to_vec()).to_bytes().and_then(|bytes| files::replace(&self.path(query), bytes));
    }

    pub fn note_silence(&self) {
        _ = files::replace(&self.0.join(SILENCE_MARKER), "");
    }

    pub fn was_silent_lately(&self) -> bool {
        age_of(&self.0.join(SILENCE_MARKER)).is_some_and(|age| age < SILENT_FOR)
    }
}

fn read(path: &Path) -> Option<Vec<Entry>> {
    Some(Answer::read(path).ok()??.0)
}

fn age_of(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}
