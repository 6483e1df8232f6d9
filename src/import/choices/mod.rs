//! The packs that one source offers: a marketplace's entries, or the folders that have a manifest.

mod marketplace_file;

use std::collections::{BTreeMap, HashSet};

pub use self::marketplace_file::marketplace;
use super::{detect, skill_folders};
use crate::bundle::{self, FileKind, ListedFile, Listing, RelPath};
use crate::error::{Code, Result};
use crate::pack::{Format, Recipe, SKILL_FILE};
use crate::sys::json;
use crate::text;

/// Where a repository may keep a marketplace: its list of plugins.
pub const MARKETPLACES: [&str; 3] =
    [".claude-plugin/marketplace.json", ".agents/plugins/marketplace.json", ".cursor-plugin/marketplace.json"];
const MAX_MARKETPLACE_BYTES: u64 = 16 << 20;
/// The keys of an entry that give its plugin components.
const COMPONENT_KEYS: [&str; 9] =
    ["skills", "commands", "agents", "hooks", "mcpServers", "lspServers", "userConfig", "dependencies", "outputStyles"];
/// A key that we add to an entry whose `skills` replace the default ones.
pub const ONLY_LISTED_SKILLS: &str = "onlyListedSkills";

/// One pack that a source offers.
#[derive(Clone, Debug)]
pub struct Choice {
    pub name: String,
    /// Names that it used to have.
    pub former_names: Vec<String>,
    pub description: String,
    pub recipe: Recipe,
    pub location: Location,
}

/// Where an offered pack's files are.
#[derive(Clone, Debug)]
pub enum Location {
    /// In the source that offers it.
    Here,
    /// Another source, as the user would type it. An archive may come with its SHA-256.
    Elsewhere { source: String, sha256: Option<String> },
    /// Somewhere that we do not fetch from, with the reason.
    Refused(String),
}

/// The keys by which a marketplace's entry gives its plugin components.
pub fn components_of(recipe: &Recipe) -> Vec<&'static str> {
    let is_given = |key: &&str| recipe.entry.as_ref().is_some_and(|entry| entry.get(key).is_some());
    COMPONENT_KEYS.into_iter().filter(is_given).collect()
}

fn read_text(listing: &Listing, path: &str) -> Result<Option<String>> {
    let Some(bytes) = listing.read(path, MAX_MARKETPLACE_BYTES)? else { return Ok(None) };
    Ok(Some(text::decode(path, &bytes).map_err(|error| error.code(Code::InvalidPack))?.into_owned()))
}

/// Whether `listing` is one pack, whatever else it holds.
fn is_one_pack(listing: &Listing) -> bool {
    listing.paths().any(|path| path == Format::Pack.manifest() || bundle::is_signature_file(path))
}

/// The marketplace that `listing` has, if it has one.
fn marketplace_in(listing: &Listing) -> Option<&'static str> {
    MARKETPLACES.into_iter().find(|path| listing.entries.contains_key(*path))
}

/// Whether its packs are found only by looking through all of its folders.
pub fn needs_search(listing: &Listing) -> bool {
    !is_one_pack(listing) && marketplace_in(listing).is_none()
}

/// The files that `find` reads.
pub fn files_to_read(listing: &Listing) -> Result<Vec<ListedFile>> {
    if is_one_pack(listing) {
        return Ok(Vec::new());
    }
    let marketplace = marketplace_in(listing);
    listing.flatten(|path| Some(path) == marketplace || manifest_folder(path, marketplace.is_none()).is_some())
}

/// The folder that `path` may be the manifest of, with its format. Unless `is_search`, only the top counts.
fn manifest_folder(path: &str, is_search: bool) -> Option<(Format, &str)> {
    let (format, folder) = detect::manifest_at(path)?;
    let is_hidden = folder.split('/').any(|part| part.starts_with('.') || part == "node_modules");
    (folder.is_empty() || (is_search && !is_hidden)).then_some((format, folder))
}

/// The packs that `listing` offers. Empty if it is itself one pack.
pub fn find(listing: &Listing) -> Result<Vec<Choice>> {
    if is_one_pack(listing) {
        return Ok(Vec::new());
    }
    let list = marketplace_in(listing);
    let manifests = manifests_by_folder(listing, list.is_none());
    let has_own_manifest = manifests.contains_key("");
    if let Some(path) = list {
        let entries = marketplace(path, &read_text(listing, path)?.unwrap_or_default())?;
        tracing::debug!(path, entries = entries.len(), "read a marketplace");
        let is_the_top = |own: &Option<String>| match &entries[..] {
            [] => true,
            [only] => stands_for_the_top(listing, own.as_deref(), only),
            _ => false,
        };
        return Ok(if manifests.get("").is_some_and(is_the_top) { Vec::new() } else { entries });
    }
    let is_in_a_pack = |path: &str| RelPath::folders_above(path).any(|folder| manifests.contains_key(folder));
    // Skills outside those folders make it a repository of skills that happens to hold a pack.
    let is_loose = |skill: &str| !manifests.contains_key(skill) && !is_in_a_pack(skill);
    if has_own_manifest || skill_folders::find(listing.paths()).into_iter().any(is_loose) {
        return Ok(Vec::new());
    }
    let outermost = manifests.iter().filter(|(folder, _)| !is_in_a_pack(folder));
    Ok(outermost.map(|(folder, text)| folder_choice(folder, text.as_deref())).collect())
}

/// Whether a marketplace's `only` entry offers nothing but the plugin at the top, which has the manifest `own`.
fn stands_for_the_top(listing: &Listing, own: Option<&str>, only: &Choice) -> bool {
    let own = own.and_then(|text| json::value(text).ok()).unwrap_or_default();
    let is_component =
        |path: &str| path == SKILL_FILE || path.starts_with("skills") || detect::plugin_place_of(path).is_some();
    let has_content = listing.paths().any(is_component) || COMPONENT_KEYS.iter().any(|key| own.get(key).is_some());
    components_of(&only.recipe).is_empty()
        && match only.location {
            Location::Here if only.recipe.folder.is_empty() => true,
            // The top is where the plugin of that name is built from.
            Location::Here => has_content && own["name"] != only.name.as_str(),
            Location::Elsewhere { .. } => has_content,
            Location::Refused(_) => true,
        }
}

/// A warning that names the skills of `listing` which none of its `choices` has, if there are any.
pub fn warn_of_other_skills(listing: &Listing, choices: &[Choice]) -> Option<String> {
    let mut claimed = HashSet::new();
    for Choice { recipe, location, .. } in choices {
        let listed =
            recipe.entry.as_ref().filter(|entry| entry[ONLY_LISTED_SKILLS] == true).map(|entry| &entry["skills"]);
        match (location, listed) {
            (Location::Here, Some(listed)) => {
                let paths = json::as_list(listed);
                claimed.extend(paths.iter().filter_map(|path| RelPath::tidy(path.as_str()?).ok()));
            }
            (Location::Here, None) => _ = claimed.insert(recipe.folder.clone()),
            // It may be this very repository, by its address.
            (Location::Elsewhere { source, .. }, _) => {
                let folder = source.split('#').next().and_then(|address| address.rsplit_once("//"));
                claimed.extend(folder.map(|(_, folder)| folder.to_owned()));
            }
            (Location::Refused(_), _) => {}
        }
    }
    let links = listing.entries.iter().filter(|(_, kind)| matches!(kind, FileKind::Link(_))).map(|(link, _)| link);
    let links = links.filter(|link| RelPath::folders_above(link).any(|above| claimed.contains(above)));
    let targets: Vec<_> = links.filter_map(|link| listing.follow(link).ok()).collect();
    claimed.extend(targets);
    let is_claimed =
        |folder: &&str| RelPath::folders_above(folder).chain([*folder]).any(|above| claimed.contains(above));
    let (taken, mut others): (Vec<_>, Vec<_>) = skill_folders::all(listing.paths()).into_iter().partition(is_claimed);
    // A copy for another agent has the same name.
    let names: HashSet<_> = taken.iter().map(|folder| folder.rsplit('/').next()).collect();
    others.retain(|folder| !names.contains(&folder.rsplit('/').next()));
    let why = "which none of the source's packs lists; `--format skills` takes all of its skills as one pack";
    (!choices.is_empty() && !others.is_empty()).then(|| skill_folders::describe_others(&others, why))
}

/// Each folder that has a manifest, with its text. That is `None` if it cannot be read, which importing will report.
fn manifests_by_folder(listing: &Listing, is_search: bool) -> BTreeMap<&str, Option<String>> {
    let mut manifests = BTreeMap::new();
    for path in listing.paths() {
        let Some((format, folder)) = manifest_folder(path, is_search) else { continue };
        let text = read_text(listing, path).ok().flatten();
        if detect::is_manifest(format, text.as_deref()) {
            manifests.entry(folder).or_insert(text);
        }
    }
    manifests
}

/// The pack in `folder`. It is named after the folder unless its manifest is JSON that has a name.
fn folder_choice(folder: &str, manifest: Option<&str>) -> Choice {
    let manifest = manifest.and_then(|text| json::value(text).ok());
    let field = |key: &str| manifest.as_ref()?[key].as_str();
    Choice {
        name: field("name").or(folder.rsplit('/').next()).unwrap_or_default().to_owned(),
        former_names: vec![folder.to_owned()],
        description: field("description").unwrap_or_default().to_owned(),
        recipe: Recipe { folder: folder.to_owned(), ..Recipe::default() },
        location: Location::Here,
    }
}
