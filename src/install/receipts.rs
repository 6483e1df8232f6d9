//! What we have written outside our own folders. Ownership rests on a receipt, never on a name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::edit::{Scaffolding, Stamp, Syntax};
use crate::error::Result;
use crate::files;
use crate::files::stored::Stored;
use crate::state::{Project, ScopeKey};
use crate::sys::{Digest, Dirs, Env};

/// Where wiring is: at user level, which all scopes share, or inside one project.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Site {
    User,
    Project(ScopeKey),
}

impl Site {
    /// Where an item goes that `scope` wants, inside the project or not.
    pub fn of(scope: Option<&ScopeKey>, in_project: bool) -> Self {
        scope.filter(|_| in_project).cloned().map_or(Self::User, Self::Project)
    }
}

/// Names one thing that we can own: a folder, a file, or an entry in a config. No folder above it is a symlink.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ItemKey {
    pub path: PathBuf,
    pub part: Part,
}

/// What we own at a path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Folder,
    File,
    /// A member of an object in a config, by its keys.
    Entry(Vec<String>),
    /// An entry whose name is only a position in some list, so that whatever was there is out of date.
    Position(Vec<String>),
    /// An element of a list in a config: the list's keys, and the text by which `find_element` knows it.
    Element(Vec<String>, String),
}

impl ItemKey {
    pub fn is_in_config(&self) -> bool {
        matches!(self.part, Part::Entry(_) | Part::Position(_) | Part::Element(..))
    }
}

/// The index of the string that is `marker`, or of the object that has it in one of its strings.
pub fn find_element(list: &[Value], marker: &str) -> Option<usize> {
    let quoted = Value::from(marker).to_string();
    let escaped = quoted.strip_prefix('"')?.strip_suffix('"')?;
    list.iter().position(|element| *element == marker || (element.is_object() && element.to_string().contains(escaped)))
}

/// The record of one item that we own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    /// The pack that it comes from; `None` for what serves all packs, such as a line in `info/exclude`.
    pub pack: Option<String>,
    /// The scopes that want it. It goes when the last of them stops.
    pub holders: BTreeSet<ScopeKey>,
    /// A folder's files, by path within it; or a single file, under the empty path.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, FileReceipt>,
    /// A config entry's value.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub value: Value,
    /// What was at a position before us, to put back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub displaced: Option<Value>,
}

/// A file as we wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileReceipt {
    pub digest: Digest,
    pub stamp: Stamp,
    pub executable: bool,
}

/// How a config file is read and written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConfigFile {
    pub syntax: Syntax,
    /// The JSON object that a file with no value starts from.
    pub seed: Value,
    /// The agent's own lock on the file.
    pub lock_folder: Option<PathBuf>,
    pub trust: Option<TrustFile>,
    /// Folders that the agent makes because of this file, which go with it if they are empty.
    pub leaves: Vec<PathBuf>,
}

impl ConfigFile {
    pub fn new(syntax: Syntax) -> Self {
        Self { syntax, seed: Value::Object(serde_json::Map::new()), lock_folder: None, trust: None, leaves: Vec::new() }
    }
}

/// The file in which an agent marks hooks as trusted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrustFile {
    pub path: PathBuf,
    /// The file of hooks, as the trust file spells it.
    pub hooks_file: PathBuf,
}

/// The receipts of one site.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipts {
    #[serde(with = "pairs")]
    pub items: BTreeMap<ItemKey, Receipt>,
    /// The configs that we have entries in.
    pub configs: BTreeMap<PathBuf, (ConfigFile, Scaffolding)>,
    /// Folders that we made on the way to an item.
    pub folders: BTreeSet<PathBuf>,
}

impl Stored for Receipts {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str =
        "restore it from a backup; or delete it, and the wired skills with it, then run `pack install`";
}

impl Receipts {
    pub fn path(dirs: &Dirs, site: &Site) -> PathBuf {
        let name = match site {
            Site::User => "user".to_owned(),
            Site::Project(key) => key.id(),
        };
        dirs.data.join("receipts").join(format!("{name}.json"))
    }

    pub fn load(dirs: &Dirs, site: &Site) -> Result<Self> {
        Ok(Self::read(&Self::path(dirs, site))?.unwrap_or_default())
    }

    /// The receipts with their paths changed by `moved`, which is also told whether a path is a config's.
    /// Those for which it gives `None` are forgotten.
    pub fn relocate(self, moved: impl Fn(&Path, bool) -> Option<PathBuf>) -> Self {
        let item = |(key, receipt): (ItemKey, Receipt)| {
            Some((ItemKey { path: moved(&key.path, key.is_in_config())?, ..key }, receipt))
        };
        Self {
            items: self.items.into_iter().filter_map(item).collect(),
            configs: self
                .configs
                .into_iter()
                .filter_map(|(path, config)| Some((moved(&path, true)?, config)))
                .collect(),
            folders: self.folders.into_iter().filter_map(|path| moved(&path, false)).collect(),
        }
    }

    /// Follows what the user has since moved behind a symlink, as into their dotfiles.
    /// What that takes outside `bounds` is no longer ours to touch.
    pub fn follow_links(mut self, bounds: Option<&[PathBuf]>) -> Self {
        // Deleting the file would leave the user's new link dangling.
        for (path, (_, scaffolding)) in &mut self.configs {
            scaffolding.created &= !path.is_symlink();
        }
        let real_paths = files::RealPaths::default();
        self.relocate(|path, is_config| {
            let real =
                if is_config { real_paths.of(path) } else { real_paths.of(path.parent()?).join(path.file_name()?) };
            (real == path || bounds.is_none_or(|bounds| bounds.iter().any(|root| real.starts_with(root))))
                .then_some(real)
        })
    }

    pub fn absorb(&mut self, other: Self) {
        self.items.extend(other.items);
        self.configs.extend(other.configs);
        self.folders.extend(other.folders);
    }
}

/// The files and folders that we have made in the project that holds `folder`.
pub fn wired_paths(env: &Env, folder: &Path) -> BTreeSet<PathBuf> {
    let site = |key: &ScopeKey| Site::Project(key.clone());
    let project = Project::containing(folder, &env.home, |key| Receipts::path(&env.dirs, &site(key)).exists());
    let receipts = project.and_then(|project| Receipts::load(&env.dirs, &site(&project.key)).ok()).unwrap_or_default();
    let configs =
        receipts.configs.into_iter().filter(|(_, (_, scaffolding))| scaffolding.created).map(|(path, _)| path);
    receipts.items.into_keys().filter(|key| !key.is_in_config()).map(|key| key.path).chain(configs).collect()
}

/// JSON's keys are strings, so a map with structured keys is stored as a list of pairs.
mod pairs {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serializer};

    use super::{ItemKey, Receipt};

    pub fn serialize<S: Serializer>(map: &BTreeMap<ItemKey, Receipt>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(map)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<ItemKey, Receipt>, D::Error> {
        Ok(Vec::deserialize(deserializer)?.into_iter().collect())
    }
}

/// A wired file that is not as its receipt says: its pack, if it has one, and what is wrong.
type WiringFault = (Option<String>, String);

/// Hashes every wired file of `scopes`, whatever its size and time say. Returns how many, and the faults.
pub fn rehash_wiring(env: &Env, scopes: &[ScopeKey]) -> Result<(usize, Vec<WiringFault>)> {
    let projects = scopes.iter().filter(|key| **key != ScopeKey::Global).cloned().map(Site::Project);
    let (mut count, mut faults) = (0, Vec::new());
    for site in projects.chain([Site::User]) {
        let items = Receipts::load(&env.dirs, &site)?.items;
        let is_ours =
            |receipt: &Receipt| receipt.holders.is_empty() || scopes.iter().any(|key| receipt.holders.contains(key));
        for (key, receipt) in items.iter().filter(|(_, receipt)| is_ours(receipt)) {
            let mut fault =
                |path: &Path, how: &str| faults.push((receipt.pack.clone(), format!("`{}` {how}", env.show(path))));
            for (inner, file) in &receipt.files {
                let path = if inner.is_empty() { key.path.clone() } else { key.path.join(inner) };
                match Digest::of_file(&path) {
                    Ok(digest) if digest == file.digest => {}
                    Ok(_) => fault(&path, "is not as it was wired"),
                    Err(_) => fault(&path, "is missing"),
                }
            }
            count += receipt.files.len();
            let found =
                (key.part == Part::Folder).then(|| walkdir::WalkDir::new(&key.path)).into_iter().flatten().flatten();
            for entry in found.filter(|entry| !entry.file_type().is_dir()) {
                let inner = crate::sys::git::relative(&key.path, entry.path()).unwrap_or_default();
                if !receipt.files.contains_key(&inner) && !inner.contains("__pycache__/") {
                    fault(entry.path(), "was added");
                }
            }
        }
    }
    Ok((count, faults))
}
