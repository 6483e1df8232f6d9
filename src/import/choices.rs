//! The packs that one source offers: a marketplace's entries, or the folders that have a manifest.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Map, Value};

use super::{detect, skill_folders};
use crate::bundle::{self, Listing, RelPath};
use crate::error::{Code, Error, Result};
use crate::pack::{Format, Recipe};
use crate::sys::json;
use crate::text;

/// Where a repository may keep a marketplace: its list of plugins.
pub const MARKETPLACES: [&str; 3] =
    [".claude-plugin/marketplace.json", ".agents/plugins/marketplace.json", ".cursor-plugin/marketplace.json"];
const MAX_MARKETPLACE_BYTES: u64 = 16 << 20;
/// The keys of an entry that describe its plugin. Keys in neither list are only for display, and are dropped.
const DESCRIBING_KEYS: [&str; 4] = ["name", "version", "description", "strict"];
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

/// The packs that `listing` offers. Empty if it is itself one pack.
pub fn find(listing: &Listing) -> Result<Vec<Choice>> {
    if listing.paths().any(|path| path == Format::Pack.manifest() || bundle::is_signature_file(path)) {
        return Ok(Vec::new());
    }
    let manifests = manifests_by_folder(listing);
    let has_own_manifest = manifests.contains_key("");
    for path in MARKETPLACES {
        let Some(text) = read_text(listing, path)? else { continue };
        let entries = marketplace(path, &text)?;
        tracing::debug!(path, entries = entries.len(), "read a marketplace");
        let adds_nothing = entries.len() < 2 && entries.iter().all(|entry| components_of(&entry.recipe).is_empty());
        return Ok(if has_own_manifest && adds_nothing { Vec::new() } else { entries });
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

/// Each folder that has a manifest, with its text. That is `None` if it cannot be read, which importing will report.
fn manifests_by_folder(listing: &Listing) -> BTreeMap<&str, Option<String>> {
    let mut manifests = BTreeMap::new();
    for path in listing.paths() {
        let Some((format, folder)) = detect::manifest_at(path) else { continue };
        if folder.split('/').any(|part| part.starts_with('.') || part == "node_modules") {
            continue;
        }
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

/// The entries of the marketplace file at `path`.
pub fn marketplace(path: &str, text: &str) -> Result<Vec<Choice>> {
    let malformed = |line, why: &str| Error::at(Code::InvalidPack, path, line, why);
    let whole =
        json::value(text).map_err(|fault| malformed(fault.line, &format!("invalid JSON: {}", fault.message)))?;
    let entries = whole["plugins"].as_array().ok_or_else(|| malformed(1, "`plugins` must be a list"))?;
    let root = whole["metadata"]["pluginRoot"].as_str().unwrap_or_default();
    let mut former_names: HashMap<&str, Vec<String>> = HashMap::new();
    for (old, new) in whole["renames"].as_object().into_iter().flatten() {
        if let Some(new) = new.as_str() {
            former_names.entry(new).or_default().push(old.clone());
        }
    }
    let is_kept = |key: &str| DESCRIBING_KEYS.contains(&key) || COMPONENT_KEYS.contains(&key);
    let choice = |entry: &Value| {
        let name = entry["name"].as_str()?;
        let (folder, location) = match locate(&entry["source"], root) {
            Ok((folder, location)) => (folder, location),
            Err(why) => (String::new(), Location::Refused(why)),
        };
        let defining = entry.as_object()?.iter().filter(|(key, _)| is_kept(key));
        let mut defined: Map<_, _> = defining.map(|(key, value)| (key.clone(), value.clone())).collect();
        if matches!(location, Location::Here) && folder.is_empty() && defined.contains_key("skills") {
            defined.insert(ONLY_LISTED_SKILLS.into(), true.into());
        }
        Some(Choice {
            name: name.to_owned(),
            former_names: former_names.get(name).cloned().unwrap_or_default(),
            description: entry["description"].as_str().unwrap_or_default().to_owned(),
            recipe: Recipe { folder, format: None, entry: Some(defined.into()) },
            location,
        })
    };
    Ok(entries.iter().filter_map(choice).collect())
}

/// The plugin's folder within its source, and that source.
fn locate(source: &Value, root: &str) -> Result<(String, Location), String> {
    let tidy = |path: &str| RelPath::tidy(path).map_err(|why| format!("its source `{path}` {why}"));
    let here = |path: &str| {
        let is_bare = !path.starts_with(['.', '/']) && !root.is_empty();
        Ok((tidy(&if is_bare { format!("{root}/{path}") } else { path.to_owned() })?, Location::Here))
    };
    let field = |key: &str| source[key].as_str().filter(|text| !text.is_empty());
    let needed = |key: &str| field(key).ok_or_else(|| format!("its source has no `{key}`"));
    let elsewhere = |folder: String, source: String| {
        Ok((folder, Location::Elsewhere { source, sha256: field("sha256").map(str::to_ascii_lowercase) }))
    };
    let in_git = |address: &str| {
        let is_shorthand = !address.contains(':') && address.matches('/').count() == 1;
        let reference = field("sha").or(field("ref")).map(|reference| format!("#{reference}")).unwrap_or_default();
        let prefix = if is_shorthand { "github:" } else { "git+" };
        let folder = tidy(field("path").unwrap_or_default())?;
        let folder = if folder.is_empty() { folder } else { format!("//{folder}") };
        elsewhere(String::new(), format!("{prefix}{}{folder}{reference}", address.trim_end_matches('/')))
    };
    match (source.as_str(), field("source")) {
        (Some(path), _) => here(path),
        (_, Some("local")) => here(needed("path")?),
        (_, Some("url")) if field("url").is_some_and(|url| url.starts_with('.')) => here(needed("url")?),
        (_, Some("github")) => in_git(needed("repo")?),
        (_, Some("url" | "git-subdir")) => in_git(needed("url")?),
        (_, Some("npm")) => {
            let version = field("version").map(|version| format!("@{version}")).unwrap_or_default();
            let registry = field("registry").map(|registry| format!("?registry={registry}")).unwrap_or_default();
            elsewhere(String::new(), format!("npm:{}{version}{registry}", needed("package")?))
        }
        (_, Some("archive")) => elsewhere(String::new(), format!("archive+{}", needed("url")?)),
        (_, Some("command")) => Err("its source is a command to run, which nothing has verified".into()),
        (_, kind) => Err(format!("its source is of the unknown kind `{}`", kind.unwrap_or_default())),
    }
}
