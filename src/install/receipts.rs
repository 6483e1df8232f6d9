//! What we have written outside our own folders. Ownership rests on a receipt, never on a name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use super::config_file::{ConfigFile, TrustFile};
use crate::edit::{Document, Edit, Scaffolding, Stamp, member_keys};
use crate::error::Result;
use crate::files;
use crate::files::stored::Stored;
use crate::state::{Project, ScopeKey, State};
use crate::sys::{Digest, Dirs, Env};

/// The comment above our lines in git's `info/exclude`.
pub const EXCLUDE_HEADING: &str = "# Wired by pack, and removed with it:";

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
    /// One line of the file at `path`.
    pub fn line(path: PathBuf, line: &str) -> Self {
        Self { path, part: Part::Element(Vec::new(), line.to_owned()) }
    }

    pub fn is_in_config(&self) -> bool {
        matches!(self.part, Part::Entry(_) | Part::Position(_) | Part::Element(..))
    }
}

/// The index of the string that is `marker`, or of the object that has it in one of its strings.
pub fn find_element(list: &[Value], marker: &str) -> Option<usize> {
    list.iter().position(|element| *element == marker || (element.is_object() && has_marker(element, marker)))
}

/// Whether `marker` is in the text of `element`, or starts the arguments of a hook that is run with no shell.
pub fn has_marker(element: &Value, marker: &str) -> bool {
    let quoted = Value::from(marker).to_string();
    let starts_arguments = |handler: &Value| {
        Vec::deserialize(&handler["args"]).is_ok_and(|words| crate::text::shell_line(&words).starts_with(marker))
    };
    element.to_string().contains(&quoted[1..quoted.len() - 1])
        || [element, &element["hooks"][0]].into_iter().any(starts_arguments)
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
    /// What was at a position, or in an entry that we share, before us. It is put back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub displaced: Option<Value>,
    /// Whether these files were wired by another `pack` that may still use them, so that they stay when we are done.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_borrowed: bool,
}

/// A file as we wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileReceipt {
    pub digest: Digest,
    pub stamp: Stamp,
    pub executable: bool,
}

impl FileReceipt {
    /// The receipt for the file at `path`, as it is now.
    pub fn of(path: &Path) -> Result<Self> {
        let found = fs_err::metadata(path)?;
        Ok(Self { digest: Digest::of_file(path)?, stamp: Stamp::of(&found), executable: files::is_executable(&found) })
    }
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
    const FORMAT: u32 = 2;
    const REPAIR: &'static str = "restore it from a backup; or delete it, then run `pack doctor --fix`";
}

impl Receipts {
    pub fn path(dirs: &Dirs, site: &Site) -> PathBuf {
        let name = match site {
            Site::User => "user".to_owned(),
            Site::Project(key) => key.id(),
        };
        dirs.data.join("receipts").join(format!("{name}.json"))
    }

    /// Where the cache has a spare copy of each file, by which wiring is still known once the data folder is lost.
    /// `None` if the cache would be lost with it.
    fn spare_folder(dirs: &Dirs) -> Option<PathBuf> {
        let name = format!("receipts-{}", Digest::name_for(&dirs.data));
        (!dirs.cache.starts_with(&dirs.data)).then(|| dirs.cache.join(name))
    }

    pub fn spare_path(dirs: &Dirs, site: &Site) -> Option<PathBuf> {
        Some(Self::spare_folder(dirs)?.join(Self::path(dirs, site).file_name()?))
    }

    pub fn load(dirs: &Dirs, site: &Site) -> Result<Self> {
        let spare = || Self::read(&Self::spare_path(dirs, site)?).ok()?;
        Ok(Self::read(&Self::path(dirs, site))?.or_else(spare).unwrap_or_default())
    }

    /// The scopes that hold some wiring, and that `state` has no record of.
    pub fn unrecorded_holders(dirs: &Dirs, state: &State) -> BTreeSet<ScopeKey> {
        let recorded = state.scopes.keys().map(|key| Self::path(dirs, &Site::Project(key.clone())));
        let recorded: BTreeSet<_> = recorded.filter_map(|path| Some(path.file_name()?.to_owned())).collect();
        let folders = Self::spare_folder(dirs).into_iter().chain([dirs.data.join("receipts")]);
        let files = folders.flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
        let files = files.filter(|entry| !recorded.contains(&entry.file_name()));
        let items = files.filter_map(|entry| Self::read(&entry.path()).ok()?).flat_map(|read| read.items.into_values());
        items.flat_map(|receipt| receipt.holders).filter(|key| !state.scopes.contains_key(key)).collect()
    }

    /// How the config at `path` is written, if we made that file.
    pub fn made_config(&self, path: &Path) -> Option<&ConfigFile> {
        self.configs.get(path).filter(|(_, scaffolding)| scaffolding.created).map(|(file, _)| file)
    }

    /// Whether nothing would be left of `document`, as the config at `path`, without the entries of any `pack`.
    /// `wanted` are ours too, though they may have no receipt yet.
    pub fn holds_only_ours<'a>(
        &'a self,
        path: &Path,
        document: &Document,
        wanted: impl Iterator<Item = &'a ItemKey>,
    ) -> bool {
        let Some((file, scaffolding)) = self.configs.get(path) else { return false };
        let entries = self.items.keys().chain(wanted).filter(|key| key.path == path);
        let ours: BTreeSet<_> =
            entries.filter_map(|key| if let Part::Entry(keys) = &key.part { Some(keys) } else { None }).collect();
        let parents: BTreeSet<_> = ours.iter().filter_map(|keys| Some(keys.split_last()?.1)).collect();
        let mut edits = Vec::new();
        for parent in parents {
            for (name, value) in document.get(parent).and_then(Value::as_object).into_iter().flatten() {
                let keys = member_keys(parent, name);
                let is_pointer = || ["--home", "--project"].iter().all(|flag| value.to_string().contains(flag));
                if ours.contains(&keys) || is_pointer() {
                    edits.push(Edit::Remove { keys, value: value.clone() });
                }
            }
        }
        document.apply(&edits, &file.seed, scaffolding.clone()).is_ok_and(|left| left.bytes.is_none())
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
