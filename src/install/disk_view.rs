//! A read-only view of the disk for one reconcile, in which each file is read once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;

use super::originals::Taken;
use crate::edit::{Document, Stamp, Syntax};
use crate::error::Result;
use crate::manifest::{self, front_matter};
use crate::pack::SKILL_FILE;
use crate::source::folder::Gitignores;
use crate::sys::Digest;
use crate::sys::git::{Checkout, Tracked};
use crate::sys::json::Fault;
use crate::{files, text};

/// The largest config that is read. Some agents keep their history in their config.
const MAX_CONFIG_BYTES: u64 = 256 << 20;

/// What is at a path, symlinks not followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    Nothing,
    File { stamp: Stamp, executable: bool },
    Folder,
    Other,
}

/// A config file as it was read, or why it cannot be.
pub type Config = Result<Document, Fault>;

/// The folders of skills, by their names in lower case.
pub type SkillsByName = HashMap<String, PathBuf>;

/// All that reconciling asks of the disk.
pub trait Disk {
    fn find(&self, path: &Path) -> Result<Found>;
    fn read(&self, path: &Path) -> Result<Vec<u8>>;
    /// Whether git tracks `path` or anything below it.
    fn is_tracked(&self, path: &Path) -> Result<bool>;

    /// Whether something can be put at `path`, or taken away.
    fn is_writable(&self, _path: &Path) -> bool {
        true
    }

    /// The caches that Python has made of the script `path`.
    fn caches_of(&self, _path: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    fn digest(&self, path: &Path) -> Result<Digest> {
        self.read(path).map(Digest::of)
    }

    fn config(&self, path: &Path, syntax: Syntax) -> Result<Rc<Config>> {
        let bytes = if self.find(path)? == Found::Nothing { None } else { Some(self.read(path)?) };
        Ok(Rc::new(Document::parse(bytes, syntax)))
    }
}

/// The real disk.
#[derive(Default)]
pub struct DiskView {
    configs: Cache<Config>,
    /// Those read as JSON with comments. They are kept apart, since another agent may read the same file strictly.
    lenient_configs: Cache<Config>,
    checkouts: Cache<Option<Checkout>>,
    indexes: Cache<Tracked>,
    gitignores: Cache<Gitignores>,
    real_paths: files::RealPaths,
    blocked: Cache<bool>,
    writable: Cache<bool>,
    skills: Cache<SkillsByName>,
    /// The paths that are taken to be gone, and the configs that are taken to hold other bytes.
    gone: Vec<PathBuf>,
    edited: HashMap<PathBuf, Vec<u8>>,
}

/// What has been found out about each path.
struct Cache<V>(RefCell<HashMap<OsString, Rc<V>>>);

impl<V> Default for Cache<V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<V> Cache<V> {
    fn get(&self, path: &Path, make: impl FnOnce() -> Result<V>) -> Result<Rc<V>> {
        if let Some(known) = self.0.borrow().get(path.as_os_str()) {
            return Ok(Rc::clone(known));
        }
        let value = Rc::new(make()?);
        self.0.borrow_mut().insert(path.into(), Rc::clone(&value));
        Ok(value)
    }
}

impl Disk for DiskView {
    fn find(&self, path: &Path) -> Result<Found> {
        Ok(match files::optional(fs_err::symlink_metadata(path))? {
            None => Found::Nothing,
            Some(_) if self.is_gone(path) => Found::Nothing,
            Some(found) if found.is_file() => {
                Found::File { stamp: Stamp::of(&found), executable: files::is_executable(&found) }
            }
            Some(found) if found.is_dir() => Found::Folder,
            Some(_) => Found::Other,
        })
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        Ok(fs_err::read(path)?)
    }

    fn is_writable(&self, path: &Path) -> bool {
        let folder = path.parent().unwrap_or(path);
        let nearest = || folder.ancestors().find(|folder| files::occupied(folder));
        let is_writable = || Ok(nearest().is_some_and(|nearest| nearest.is_dir() && files::is_writable(nearest)));
        self.writable.get(folder, is_writable).is_ok_and(|is_writable| *is_writable)
    }

    fn caches_of(&self, path: &Path) -> Vec<PathBuf> {
        let Some(stem) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".py")) else {
            return Vec::new();
        };
        let is_its_cache = |name: &str| name.starts_with(&format!("{stem}.")) && name.ends_with(".pyc");
        let entries = path.with_file_name("__pycache__").read_dir().into_iter().flatten().flatten();
        entries.filter(|entry| entry.file_name().to_str().is_some_and(is_its_cache)).map(|entry| entry.path()).collect()
    }

    fn digest(&self, path: &Path) -> Result<Digest> {
        Ok(Digest::of_file(path)?)
    }

    fn is_tracked(&self, path: &Path) -> Result<bool> {
        let folder = path.parent().unwrap_or(path);
        let checkout = self.checkouts.get(folder, || Ok(Checkout::working_copy_containing(folder)))?;
        let Some(checkout) = &*checkout else { return Ok(false) };
        Ok(self.indexes.get(&checkout.root, || checkout.tracked())?.holds(path))
    }

    fn config(&self, path: &Path, syntax: Syntax) -> Result<Rc<Config>> {
        let cache = if syntax == Syntax::Jsonc { &self.lenient_configs } else { &self.configs };
        cache.get(path, || {
            let read = files::optional(
                self.edited.get(path).cloned().map_or_else(|| files::read_regular(path, MAX_CONFIG_BYTES), Ok),
            );
            if let Ok(Some(bytes)) = &read {
                tracing::debug!(path = %path.display(), bytes = bytes.len(), "read a config");
            }
            let read = read.map_err(|error| Fault { line: 1, message: error.to_string() });
            Ok(read.and_then(|bytes| Document::parse(bytes, syntax)))
        })
    }
}

impl DiskView {
    /// The disk as it will be once `taken` is out.
    pub fn without(taken: &Taken) -> Self {
        let edited = taken.configs().map(|(path, bytes)| (path.clone(), bytes.clone())).collect();
        Self { gone: taken.paths().to_vec(), edited, ..Self::default() }
    }

    fn is_gone(&self, path: &Path) -> bool {
        self.gone.iter().any(|gone| path.starts_with(gone))
    }

    /// The value at `keys` in a config. One that cannot be read has none.
    pub fn value_at(&self, path: &Path, syntax: Syntax, keys: &[String]) -> Result<Option<Value>> {
        // A file that has passed a strict reading has the same values in a lenient one, and may be large.
        let strict = self.configs.0.borrow().get(path.as_os_str()).filter(|config| config.is_ok()).cloned();
        let config = strict.map_or_else(|| self.config(path, syntax), Ok)?;
        Ok(config.as_ref().as_ref().ok().and_then(|document| document.get(keys).cloned()))
    }

    /// `path` with every symlink resolved.
    pub fn real_path(&self, path: &Path) -> PathBuf {
        self.real_paths.of(path)
    }

    /// Whether a `!` rule in a `.gitignore` of `checkout` brings `path` back.
    pub fn is_unignored(&self, checkout: &Checkout, path: &Path, is_folder: bool) -> bool {
        let folder = path.parent().unwrap_or(path);
        let rules = self.gitignores.get(folder, || Ok(Gitignores::of(checkout, folder)));
        rules.is_ok_and(|rules| rules.is_unignored(path, is_folder))
    }

    /// Whether a file stands where `folder`, or one above it, would be.
    pub fn is_blocked(&self, folder: &Path) -> Result<bool> {
        self.blocked.get(folder, || Ok(folder.ancestors().any(Path::is_file))).map(|is_blocked| *is_blocked)
    }

    /// The skills in `folder` that are not `ours`, under both their folder's name and their own.
    pub fn other_skills(&self, folder: &Path, ours: impl Fn(&Path) -> bool) -> Result<Rc<SkillsByName>> {
        self.skills.get(folder, || {
            let mut skills = HashMap::new();
            for entry in folder
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .filter(|entry| !ours(&entry.path()) && !self.is_gone(&entry.path()))
            {
                let (path, file) = (entry.path(), entry.path().join(SKILL_FILE));
                if entry.file_type().is_ok_and(|kind| kind.is_dir())
                    && path.read_dir().is_ok_and(|mut inside| inside.next().is_none())
                {
                    continue;
                }
                let bytes = files::read_regular(&file, manifest::MAX_BYTES).unwrap_or_default();
                let document = front_matter::Document::parse(&text::decode_lossy(&bytes));
                skills.extend(document.text("name").map(|name| (name.to_lowercase(), path.clone())));
                skills.insert(entry.file_name().to_string_lossy().to_lowercase(), path);
            }
            Ok(skills)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lenient_reading_does_not_stand_for_a_strict_one() {
        let folder = tempfile::tempdir().unwrap();
        let (path, disk) = (folder.path().join("settings.json"), DiskView::default());
        fs_err::write(&path, r#"{"a": 1,}"#).unwrap();
        assert!(disk.config(&path, Syntax::Jsonc).unwrap().is_ok());
        assert!(disk.config(&path, Syntax::Json).unwrap().is_err());
    }
}
