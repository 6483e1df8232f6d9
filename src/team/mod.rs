//! `packs.toml` and `packs.lock`, through which a team keeps everyone on the same packs.
//!
//! They come with the repository, so they only ask: trust and consent are still each user's own.

mod list;
pub mod lock;
mod nested;
mod worktree;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use self::list::Wanted;
use self::lock::Locked;
pub use self::nested::{ignored_above, ignored_anywhere, why_ignored};
pub use self::worktree::{choose_release, follow_lock, load_state, out_of_step};
use crate::error::{Code, Error, Result};
use crate::files;
use crate::manifest::Name;
use crate::state::{Release, Use};

pub const LIST_FILE: &str = "packs.toml";
pub const LOCK_FILE: &str = "packs.lock";
const MAX_FILE_BYTES: u64 = 4 << 20;

/// The two files of one worktree, as they are now.
pub struct Team {
    pub root: PathBuf,
    pub wanted: BTreeMap<Name, Wanted>,
    pub locked: BTreeMap<Name, Locked>,
    pub list_bytes: Option<Vec<u8>>,
    pub lock_bytes: Option<Vec<u8>>,
    pub has_conflict: bool,
}

/// A path of this machine as a path from the project's top.
pub fn spell(source: &str, root: &Path) -> String {
    match Path::new(source).is_absolute().then(|| files::relative(root, source.as_ref())) {
        Some(path) if path.starts_with("./") || path.starts_with("..") || path == "." => path,
        Some(hidden) => format!("./{hidden}"),
        None => source.to_owned(),
    }
}

fn read_file(path: &Path) -> Result<Option<Vec<u8>>> {
    match files::optional(fs_err::symlink_metadata(path))? {
        Some(found) if !found.is_file() || found.len() > MAX_FILE_BYTES => {
            Err(Error::new(Code::MalformedConfig, format!("`{}` is not a plain file of at most 4 MiB", path.display())))
        }
        found => Ok(found.map(|_| fs_err::read(path)).transpose()?),
    }
}

impl Team {
    pub fn schema() -> schemars::Schema {
        list::schema()
    }

    /// Reads the two files in `root`. One that is not there reads as empty.
    pub fn read(root: &Path) -> Result<Self> {
        let (list_bytes, lock_bytes) = (read_file(&root.join(LIST_FILE))?, read_file(&root.join(LOCK_FILE))?);
        let wanted = list::parse(list_bytes.as_deref().unwrap_or_default(), root)?;
        let (locked, has_conflict) = lock::parse(LOCK_FILE, lock_bytes.as_deref().unwrap_or_default())?;
        Ok(Self { root: root.to_owned(), wanted, locked, list_bytes, lock_bytes, has_conflict })
    }

    /// The names that the listed packs reach through the lock.
    pub fn reached(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.wanted.keys().map(|name| &**name).collect();
        let mut next = 0;
        while let Some(name) = names.get(next) {
            let needed = self.locked.get(*name).into_iter().flat_map(|locked| &locked.dependencies).map(String::as_str);
            let new: Vec<_> = needed.filter(|needed| !names.contains(needed)).collect();
            names.extend(new);
            next += 1;
        }
        names
    }

    /// Whether the lock names exactly this release.
    pub fn locks(&self, release: &Release) -> bool {
        self.locked.get(&release.name).is_some_and(|locked| locked.is_of(release))
    }

    /// How the lock fails to answer the list.
    pub fn lock_faults(&self) -> Vec<String> {
        let reached = self.reached();
        let missing = reached.iter().filter_map(|name| match (self.locked.get(*name), self.wanted.get(*name)) {
            (None, _) => Some(format!("{name} is not in {LOCK_FILE}")),
            (Some(locked), Some(wanted)) if !locked.answers(&wanted.request, &self.root) => Some(format!(
                "{LOCK_FILE} has {} from {}, which is not what {LIST_FILE} asks for",
                crate::manifest::versioned(name, &locked.version),
                locked.source
            )),
            _ => None,
        });
        let surplus = self
            .locked
            .keys()
            .filter(|name| !reached.contains(&&***name))
            .map(|name| format!("{LOCK_FILE} has {name}, which nothing asks for"));
        missing.chain(surplus).chain(self.has_conflict.then(|| format!("{LOCK_FILE} has a merge conflict"))).collect()
    }

    /// Whether `used` has taken the list's settings for it, if there are any.
    pub fn has_given_settings(&self, used: &Use) -> bool {
        let taken = used.listed.as_ref().map(|listed| &listed.settings);
        self.wanted.get(used.name()).is_none_or(|wanted| taken == Some(&wanted.settings))
    }

    /// Whether `used` came from the list, which no longer has it.
    ///
    /// Another worktree that has no list may only be on a branch from before there was one, so that drops nothing.
    pub fn has_dropped(&self, used: &Use) -> bool {
        let is_ours = |listed: &crate::state::Listed| self.list_bytes.is_some() || listed.worktree == self.root;
        used.listed.as_ref().is_some_and(is_ours) && !self.wanted.contains_key(used.name())
    }
}
