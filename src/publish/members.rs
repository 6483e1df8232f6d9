//! Checking each pack of a folder that may hold several, as a marketplace does.

use std::path::{Path, PathBuf};

use super::check::{self, Checked};
use crate::bundle::{Listing, RelPath};
use crate::error::{Code, Error, Result};
use crate::import::choices::{self, Choice, Location};
use crate::manifest::{self, Level, Name, Problems};
use crate::sys::{Env, Progress};
use crate::{import, pack};

/// One of the packs that a folder holds or lists.
pub struct Member {
    /// Its name in the folder's list.
    pub name: String,
    /// Where its files are, from the folder's top.
    pub folder: String,
    pub root: PathBuf,
    pub checked: Result<Checked>,
}

/// The packs of one folder.
pub struct Members {
    /// Whether the folder is itself the one pack.
    pub is_one: bool,
    pub here: Vec<Member>,
    /// The entries whose files are somewhere else, which are never fetched.
    pub elsewhere: Vec<pack::LeftOut>,
}

/// Checks the pack in `root`, or each of the packs that it holds.
pub fn check_each(env: &Env, root: &Path, must_be_signed: bool) -> Result<Members> {
    let (root, listing) = check::list(env, root)?;
    let choices = choices::find(&listing)?;
    let is_here = |choice: &&Choice| matches!(choice.location, Location::Here);
    let is_list = choices.len() > 1 || choices.iter().any(|choice| !choice.recipe.folder.is_empty());
    if !is_list {
        let checked = check::with_signature(env, check::read_listed(&root, &listing, None)?, must_be_signed)?;
        let name = checked.pack.as_ref().map(|pack| pack.name.to_string()).unwrap_or_default();
        let only = Member { name, folder: String::new(), root, checked: Ok(checked) };
        return Ok(Members { is_one: true, here: vec![only], elsewhere: Vec::new() });
    }
    let member = |choice: &Choice| Member {
        name: choice.name.clone(),
        folder: choice.recipe.folder.clone(),
        root: root.join(&choice.recipe.folder).components().collect(),
        checked: check_entry(env, &root, &listing, choice, must_be_signed),
    };
    let elsewhere = choices.iter().filter_map(|choice| {
        let reason = match &choice.location {
            Location::Here => return None,
            Location::Elsewhere { source, .. } => format!("its files are at {source}"),
            Location::Refused(why) => why.clone(),
        };
        Some(pack::LeftOut { name: choice.name.clone(), reason })
    });
    let here = choices.iter().filter(is_here).map(member).collect();
    Ok(Members { is_one: false, here, elsewhere: elsewhere.collect() })
}

/// Reads an entry as `pack add` would, with all that the list says of it.
fn check_entry(env: &Env, root: &Path, listing: &Listing, choice: &Choice, must_be_signed: bool) -> Result<Checked> {
    let folder = &choice.recipe.folder;
    if listing.entries.contains_key(&RelPath::join(folder, manifest::FILE_NAME)) || import::is_signed(listing, folder) {
        return check::check(env, &root.join(folder), must_be_signed);
    } else if !root.join(folder).is_dir() {
        return Err(Error::new(Code::NotFound, format!("there is no folder `{folder}`")));
    }
    let (loaded, mut problems) = (import::load_tree(listing, &choice.recipe)?, Problems::default());
    for part in &loaded.passed_over {
        problems.add(Level::Warning, ".", 1, format!("{} is not carried: {}", part.name, part.reason));
    }
    check::with_signature(env, check::examine(loaded.tree, Name::slug(&choice.name), problems)?, must_be_signed)
}

/// The folders to sign so that `root` is signed: itself, or each pack in it that a signature would leave as it is.
pub fn signable_folders(env: &Env, root: &Path, progress: &dyn Progress) -> Result<Vec<PathBuf>> {
    let (root, listing) = check::list(env, root)?;
    let mut choices = choices::find(&listing)?;
    choices.retain(|choice| matches!(choice.location, Location::Here));
    if choices.iter().all(|choice| choice.recipe.folder.is_empty()) {
        return Ok(vec![root]);
    }
    let mut folders = Vec::new();
    for Choice { name, recipe, .. } in &choices {
        let holders = choices.iter().filter(|other| RelPath::is_within(&other.recipe.folder, &recipe.folder));
        if recipe.folder.is_empty() || holders.count() > 1 {
            progress.warn(&format!("{name} stays unsigned, since its folder holds another pack too"));
        } else if let [key, ..] = choices::components_of(recipe)[..] {
            progress.warn(&format!(
                "{name} stays unsigned until the marketplace's `{key}` for it moves into its own manifest"
            ));
        } else {
            folders.push(root.join(&recipe.folder));
        }
    }
    if folders.is_empty() {
        return Err(Error::new(Code::InvalidPack, "none of this folder's packs can be signed")
            .hint("give each a folder and a manifest of its own"));
    }
    Ok(folders)
}
