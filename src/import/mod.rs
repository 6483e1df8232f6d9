//! From a listing of files, in whatever format, to the one pack model.

mod aivyx;
pub mod choices;
mod native;
mod plugin;
mod prompt;
mod scan;
mod skill;
mod skill_folders;

use semver::Version;

pub use self::scan::scan;
use crate::bundle::{self, File, Listing, RelPath, Seal, Sum, Tree};
use crate::error::{Code, Error, Result};
use crate::manifest::{self, Level, Manifest, Name, Problems};
use crate::pack::{Format, Pack, Recipe, read_text};
use crate::sys::{Digest, json};

/// Where a Claude Code plugin with no manifest keeps what is not a skill.
const PLUGIN_PLACES: [&str; 4] = ["commands/", "agents/", "hooks/hooks.json", ".mcp.json"];

fn looks_like_a_plugin<'a>(mut paths: impl Iterator<Item = &'a str>) -> bool {
    paths.any(|path| {
        PLUGIN_PLACES.iter().any(|place| path.starts_with(place)) && (path.ends_with(".md") || path.ends_with(".json"))
    })
}

/// Reads and hashes the files that make up the pack.
///
/// Of an unsigned repository with no manifest, that is only its skills.
pub fn load_tree(listing: &Listing, recipe: &Recipe) -> Result<Tree> {
    let listing = &if recipe.folder.is_empty() { listing.clone() } else { listing.below(&recipe.folder)? };
    let paths = || listing.entries.keys().map(String::as_str);
    let is_signed = paths().any(bundle::is_signature_file);
    let skills = skill_folders::find(paths());
    let is_described = recipe.entry.is_some()
        || recipe.format.is_some()
        || paths().any(|path| Format::folder_of_manifest(path) == Some(""));
    let is_whole = is_signed
        || (recipe.format != Some(Format::Skills)
            && (is_described || (skills.is_empty() && looks_like_a_plugin(paths()))));
    let folders = if is_whole { vec![""] } else { skills };
    let is_inside = |path: &str| {
        let above = path.match_indices('/').map(|(end, _)| &path[..end]);
        above.chain([""]).any(|folder| folders.binary_search(&folder).is_ok())
    };
    let mut tree = Tree::load(
        listing.flatten(|path| is_inside(path) && (is_signed || path != bundle::SUM_FILE))?,
        &listing.origin,
    )?;
    // A signature covers how a pack is read too, so no one else's word changes that.
    let entry = recipe.entry.clone().filter(|_| tree.get(manifest::FILE_NAME).is_none());
    let kept = Recipe { folder: String::new(), format: recipe.format, entry };
    if is_signed && recipe.format.is_some_and(|format| format != format_of(&tree, &Recipe::default())) {
        return Err(Error::new(Code::Usage, "a signed pack is read only in the format that it was signed in"));
    } else if !is_signed && !kept.is_plain() {
        tree.files
            .insert(RelPath::parse(Recipe::FILE).map_err(Error::failed)?, File::from_bytes(serde_json::to_vec(&kept)?));
    }
    Ok(tree)
}

fn format_of(tree: &Tree, recipe: &Recipe) -> Format {
    let paths = || tree.files.keys().map(|path| &**path);
    let is_plugin =
        || recipe.entry.is_some() || (skill_folders::find(paths()).is_empty() && looks_like_a_plugin(paths()));
    let declared = || Format::all_in(tree).first().copied();
    recipe.format.or_else(declared).unwrap_or_else(|| if is_plugin() { Format::Claude } else { Format::Skills })
}

fn nameless() -> Error {
    Error::new(Code::InvalidPack, "no name can be made for this pack").hint("give one with `--as NAME`")
}

/// Reads `tree` as a pack, adding all that is wrong with it to `problems`.
///
/// `default_name` serves a pack that has neither manifest nor signature.
pub fn read(tree: Tree, seal: Option<&Seal>, default_name: Option<Name>, problems: &mut Problems) -> Result<Pack> {
    let recipe = read_text(&tree, Recipe::FILE, problems)?
        .and_then(|text| serde_json::from_value(json::value(&text).ok()?).ok());
    let recipe: Recipe = recipe.unwrap_or_default();
    let name = seal.map(|seal| seal.sum().name.clone()).or(default_name);
    let mut pack = match format_of(&tree, &recipe) {
        Format::Pack => native::read(tree, problems)?,
        Format::Aivyx => aivyx::read(tree, problems)?,
        Format::Skills => {
            let version = seal.map_or(Version::new(0, 0, 0), |seal| seal.sum().version.clone());
            skill_folders::read(tree, name.ok_or_else(nameless)?, version, problems)?
        }
        format => plugin::read(tree, format, recipe.entry, name, problems)?,
    };
    pack.digest = match seal {
        Some(seal) => {
            if (&seal.sum().name, &seal.sum().version) != (&pack.name, &pack.version)
                && problems.refuse(&[Level::Error], "").is_ok()
            {
                let signed = format!("{} {}", seal.sum().name, seal.sum().version);
                let message =
                    format!("the signature is for {signed}, but the manifest says {} {}", pack.name, pack.version);
                return Err(Error::new(Code::BadSignature, message));
            }
            seal.digest()
        }
        None => Digest::of(Sum::of(&pack.name, &pack.version, &pack.tree).render()),
    };
    scan::scan(&pack, problems)?;
    problems.sort();
    Ok(pack)
}

/// Fails if an importer has found nothing that can be installed.
fn refuse_empty(pack: Pack) -> Result<Pack> {
    let Manifest { mcp, hooks, .. } = &pack.manifest;
    let parts = [pack.skills.len(), pack.commands.len(), pack.subagents.len(), mcp.len(), hooks.len()];
    if parts.iter().any(|count| *count > 0) || pack.instructions.is_some() {
        return Ok(pack);
    }
    let error = Error::new(Code::NothingToInstall, format!("nothing in {} can be installed", pack.name));
    Err(pack.left_out.iter().fold(error, |error, part| error.cause(format!("{}: {}", part.name, part.reason))))
}
