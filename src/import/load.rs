//! Choosing which of a source's files make up the pack.

use super::{detect, skill_folders};
use crate::bundle::{self, File, Listing, RelPath, Tree};
use crate::error::{Code, Error, Result};
use crate::manifest;
use crate::pack::{Format, Recipe};

/// Reads and hashes the files that make up the pack.
///
/// Of an unsigned repository with no manifest, that is only its skills.
pub fn load_tree(listing: &Listing, recipe: &Recipe) -> Result<Tree> {
    let listing = if recipe.folder.is_empty() { listing } else { &listing.below(&recipe.folder)? };
    if listing.paths().any(bundle::is_signature_file) {
        load_signed(listing, recipe)
    } else {
        load_unsigned(listing, recipe)
    }
}

/// A signature covers every file, and so also the format that they are read in.
fn load_signed(listing: &Listing, recipe: &Recipe) -> Result<Tree> {
    let tree = Tree::load(listing.flatten(|_| true)?, &listing.origin)?;
    if recipe.format.is_some_and(|format| format != detect::format_of(&tree, &Recipe::default())) {
        return Err(Error::new(Code::Usage, "a signed pack is read only in the format that it was signed in"));
    }
    Ok(tree)
}

/// Adds the recipe as a file, so that the pinned digest covers how the pack is read.
fn load_unsigned(listing: &Listing, recipe: &Recipe) -> Result<Tree> {
    let folders = if is_only_skills(listing, recipe) { skill_folders::find(listing.paths()) } else { vec![""] };
    let is_wanted = |path: &str| {
        path != bundle::SUM_FILE && RelPath::folders_above(path).any(|folder| folders.binary_search(&folder).is_ok())
    };
    let mut tree = Tree::load(listing.flatten(is_wanted)?, &listing.origin)?;
    // A marketplace's entry adds nothing to a pack that has its own `pack.json`.
    let entry = recipe.entry.clone().filter(|_| tree.get(manifest::FILE_NAME).is_none());
    let kept = Recipe { folder: String::new(), format: recipe.format, entry };
    if !kept.is_plain() {
        let path = RelPath::parse(Recipe::FILE).map_err(Error::failed)?;
        tree.files.insert(path, File::from_bytes(serde_json::to_vec(&kept)?));
    }
    Ok(tree)
}

/// Whether only the skills' folders belong to the pack.
fn is_only_skills(listing: &Listing, recipe: &Recipe) -> bool {
    if let Some(format) = recipe.format {
        return format == Format::Skills;
    }
    let has_manifest = listing.paths().filter_map(detect::manifest_at).any(|(_, folder)| folder.is_empty());
    !has_manifest && recipe.entry.is_none() && !detect::is_bare_plugin(|| listing.paths())
}
