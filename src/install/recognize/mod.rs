//! Knowing our own wiring where its receipts are missing: in a copy of a project, in a container over a wired folder, or
//! after the data folder is lost. What is recognised gets a receipt, so reconciling takes it over or takes it out.

mod copies;
mod project;
mod user;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::context::Context;
use super::disk_view::DiskView;
use super::draft::{Draft, Search};
use super::receipts::{ConfigFile, ItemKey, Part, Receipt, Receipts, Site};
use crate::edit::Scaffolding;
use crate::error::Result;
use crate::state::ScopeKey;

/// What was recognised, beside the receipts that were added.
#[derive(Default)]
pub struct Recognized {
    /// The items that may be the user's. They are ours only if some pack wants them.
    pub doubtful: BTreeSet<ItemKey>,
    /// The project's configs that a `pack` made, each with whether that `pack` may still use it.
    pub configs: BTreeMap<PathBuf, bool>,
    /// Whether the project as a whole came without receipts.
    is_unrecorded: bool,
}

/// Adds to `by_site` a receipt for each thing of ours that has none.
pub(super) fn add_receipts(
    context: &Context<'_>,
    draft: &Draft,
    disk: &DiskView,
    by_site: &mut BTreeMap<Site, Receipts>,
) -> Result<Recognized> {
    let mut recognized = Recognized::default();
    let (here, is_thorough) = (draft.rewire.here.as_ref(), draft.rewire.search != Search::Quick);
    if let Some(project) = here
        && let Some(receipts) = by_site.get_mut(&Site::Project(project.key.clone()))
    {
        let top = Top::Project(project.worktrees().into_iter().map(|worktree| worktree.root).collect());
        let finder = &mut Finder { context, disk, receipts, holder: Some(project.key.clone()), top };
        project::find(finder, draft, project, &mut recognized)?;
    }
    if let Some(receipts) = by_site.get_mut(&Site::User).filter(|_| is_thorough || recognized.is_unrecorded) {
        let finder = &mut Finder { context, disk, receipts, holder: None, top: Top::Home };
        if let Some(project) = here {
            user::find(finder, Some(project))?;
        }
        // Dotfiles may be synced with a machine that has other packs, so only the user's word takes these out.
        if is_thorough && draft.rewire.scopes.contains(&ScopeKey::Global) {
            user::find(finder, None)?;
        }
    }
    Ok(recognized)
}

/// What the folders that we may have made are below.
enum Top {
    Home,
    /// The top of each worktree.
    Project(Vec<PathBuf>),
}

/// Adds receipts to one site.
struct Finder<'a> {
    context: &'a Context<'a>,
    disk: &'a DiskView,
    receipts: &'a mut Receipts,
    holder: Option<ScopeKey>,
    top: Top,
}

impl Finder<'_> {
    /// Claims an item that has no receipt. Returns whether it had none.
    fn claim(&mut self, key: ItemKey, receipt: Receipt) -> bool {
        if self.receipts.items.contains_key(&key) {
            return false;
        }
        tracing::debug!(path = %key.path.display(), "recognised wiring that has no receipt");
        if !receipt.is_borrowed {
            self.claim_folders_above(&key.path);
        }
        self.receipts.items.insert(key, Receipt { holders: self.holder.iter().cloned().collect(), ..receipt });
        true
    }

    /// Takes the folders above `path` for ours. That is safe, since a folder is deleted only once it is empty.
    fn claim_folders_above(&mut self, path: &Path) {
        let home = [self.disk.real_path(&self.context.env.home)];
        let tops = match &self.top {
            Top::Home => &home[..],
            Top::Project(roots) => roots,
        };
        let is_below =
            |folder: &&Path| tops.iter().all(|top| top != folder) && tops.iter().any(|top| folder.starts_with(top));
        let folders = path.ancestors().skip(1).take_while(is_below);
        self.receipts
            .folders
            .extend(folders.filter(|folder| folder.iter().all(|part| part != ".git")).map(Path::to_owned));
    }

    /// Claims an entry of a config that is written as `file` says.
    fn claim_entry(&mut self, path: &Path, file: &ConfigFile, part: Part, value: &Value) {
        if self.claim(ItemKey { path: path.to_owned(), part }, Receipt { value: value.clone(), ..Receipt::default() }) {
            self.receipts.configs.entry(path.to_owned()).or_insert_with(|| (file.clone(), Scaffolding::default()));
        }
    }

    /// Claims an entry, and takes the file around it for ours if nothing else turns out to be in it.
    fn claim_entry_and_file(&mut self, path: &Path, file: &ConfigFile, part: Part, value: &Value) {
        let known = self.receipts.configs.get(path).map(|(_, scaffolding)| scaffolding.clone());
        let before = self.receipts.items.len();
        self.claim_entry(path, file, part, value);
        if self.receipts.items.len() == before || known.is_some_and(|known| !known.created) {
            return;
        }
        let parents = self.receipts.items.keys().filter(|key| key.path == path).filter_map(|key| match &key.part {
            Part::Entry(keys) | Part::Position(keys) => Some(keys.split_last()?.1),
            Part::Element(keys, _) => Some(&keys[..]),
            Part::Folder | Part::File => None,
        });
        self.receipts
            .configs
            .insert(path.to_owned(), (file.clone(), Scaffolding::assumed(file.syntax, &file.seed, parents)));
    }

    /// The value at `keys` in a config. One that cannot be read has none.
    fn read(&self, path: &Path, file: &ConfigFile, keys: &[String]) -> Result<Option<Value>> {
        self.disk.value_at(path, file.syntax, keys)
    }
}
