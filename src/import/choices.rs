//! The packs that one source offers: a marketplace's entries, or the folders that have a manifest.

use serde_json::{Map, Value};

use super::skill_folders;
use crate::bundle::{self, Listing, RelPath};
use crate::error::{Code, Error, Result};
use crate::pack::{Format, Recipe};
use crate::sys::json;
use crate::text;

pub const MARKETPLACES: [&str; 3] =
    [".claude-plugin/marketplace.json", ".agents/plugins/marketplace.json", ".cursor-plugin/marketplace.json"];
const MAX_MARKETPLACE_BYTES: u64 = 16 << 20;
/// What an entry can say about the plugin itself. The rest is for shop windows.
const DEFINING_KEYS: [&str; 13] = [
    "name",
    "version",
    "description",
    "strict",
    "skills",
    "commands",
    "agents",
    "hooks",
    "mcpServers",
    "lspServers",
    "userConfig",
    "dependencies",
    "outputStyles",
];
/// In an entry: its `skills` replace those that a plugin has by default.
pub const ONLY_LISTED_SKILLS: &str = "onlyListedSkills";

#[derive(Clone, Debug)]
pub struct Choice {
    pub name: String,
    /// Names that it used to have.
    pub former_names: Vec<String>,
    pub description: String,
    pub recipe: Recipe,
    pub whereabouts: Whereabouts,
}

#[derive(Clone, Debug)]
pub enum Whereabouts {
    /// In the source that offers it.
    Here,
    /// Another source, as the user would type it. An archive may come with its SHA-256.
    Elsewhere {
        source: String,
        sha256: Option<String>,
    },
    Refused(String),
}

/// The keys by which a marketplace's entry gives its plugin components.
pub fn components_of(recipe: &Recipe) -> Vec<&'static str> {
    let is_given = |key: &&str| recipe.entry.as_ref().is_some_and(|entry| entry.get(key).is_some());
    DEFINING_KEYS
        .into_iter()
        .filter(|key| !["name", "version", "description", "strict"].contains(key))
        .filter(is_given)
        .collect()
}

fn small_text(listing: &Listing, path: &str) -> Result<Option<String>> {
    let Some(bytes) = listing.read(path, MAX_MARKETPLACE_BYTES)? else { return Ok(None) };
    Ok(Some(text::decode(path, &bytes).map_err(|error| error.code(Code::InvalidPack))?.into_owned()))
}

/// Empty if the source is itself one pack.
pub fn find(listing: &Listing) -> Result<Vec<Choice>> {
    let paths = || listing.entries.keys().map(String::as_str);
    if paths().any(|path| path == Format::Pack.manifest() || bundle::is_signature_file(path)) {
        return Ok(Vec::new());
    }
    let mut declared: Vec<(&str, String)> = Vec::new();
    for (path, folder) in paths().filter_map(|path| Some((path, Format::folder_of_manifest(path)?))) {
        let is_aside = folder.split('/').any(|part| part.starts_with('.') || part == "node_modules");
        if let Some(format) = Format::of_manifest(path, folder).filter(|_| !is_aside) {
            let text = small_text(listing, path).ok().flatten().unwrap_or_default();
            declared.extend(format.is_declared_by(&text).then_some((folder, text)));
        }
    }
    declared.sort_by_key(|(folder, _)| *folder);
    declared.dedup_by(|inner, outer| inner.0 == outer.0 || inner.0.starts_with(&format!("{}/", outer.0)));
    let has_own_manifest = declared.first().is_some_and(|(folder, _)| folder.is_empty());

    if let Some(path) = MARKETPLACES.into_iter().find(|path| listing.entries.contains_key(*path)) {
        let entries = marketplace(path, &small_text(listing, path)?.unwrap_or_default())?;
        let adds_nothing = entries.len() < 2 && entries.iter().all(|entry| components_of(&entry.recipe).is_empty());
        return Ok(if has_own_manifest && adds_nothing { Vec::new() } else { entries });
    }
    // Skills outside those folders make it a repository of skills that happens to hold a pack.
    let is_inside =
        |skill: &&str| declared.iter().any(|(folder, _)| format!("{skill}/").starts_with(&format!("{folder}/")));
    if has_own_manifest || !skill_folders::find(paths()).iter().all(is_inside) {
        return Ok(Vec::new());
    }
    let choice = |(folder, text): &(&str, String)| {
        let manifest = json::value(text).unwrap_or_default();
        Choice {
            name: manifest["name"].as_str().or(folder.rsplit('/').next()).unwrap_or_default().to_owned(),
            former_names: vec![(*folder).to_owned()],
            description: manifest["description"].as_str().unwrap_or_default().to_owned(),
            recipe: Recipe { folder: (*folder).to_owned(), ..Recipe::default() },
            whereabouts: Whereabouts::Here,
        }
    };
    Ok(declared.iter().map(choice).collect())
}

pub fn marketplace(path: &str, text: &str) -> Result<Vec<Choice>> {
    let malformed = |line, why: &str| Error::at(Code::InvalidPack, path, line, why);
    let whole =
        json::value(text).map_err(|fault| malformed(fault.line, &format!("invalid JSON: {}", fault.message)))?;
    let entries = whole["plugins"].as_array().ok_or_else(|| malformed(1, "`plugins` must be a list"))?;
    let root = whole["metadata"]["pluginRoot"].as_str().unwrap_or_default();
    let choice = |entry: &Value| {
        let name = entry["name"].as_str()?;
        let (folder, whereabouts) = match locate(&entry["source"], root) {
            Ok((folder, whereabouts)) => (folder, whereabouts),
            Err(why) => (String::new(), Whereabouts::Refused(why)),
        };
        let defining = entry.as_object()?.iter().filter(|(key, _)| DEFINING_KEYS.contains(&key.as_str()));
        let mut defined: Map<_, _> = defining.map(|(key, value)| (key.clone(), value.clone())).collect();
        if matches!(whereabouts, Whereabouts::Here) && folder.is_empty() && defined.contains_key("skills") {
            defined.insert(ONLY_LISTED_SKILLS.into(), true.into());
        }
        let renames = whole["renames"].as_object().into_iter().flatten();
        Some(Choice {
            name: name.to_owned(),
            former_names: renames.filter(|(_, new)| *new == name).map(|(old, _)| old.clone()).collect(),
            description: entry["description"].as_str().unwrap_or_default().to_owned(),
            recipe: Recipe { folder, format: None, entry: Some(defined.into()) },
            whereabouts,
        })
    };
    Ok(entries.iter().filter_map(choice).collect())
}

/// The plugin's folder within its source, and that source.
fn locate(source: &Value, root: &str) -> Result<(String, Whereabouts), String> {
    let tidy = |path: &str| RelPath::tidy(path).map_err(|why| format!("its source `{path}` {why}"));
    let here = |path: &str| {
        let is_bare = !path.starts_with(['.', '/']) && !root.is_empty();
        Ok((tidy(&if is_bare { format!("{root}/{path}") } else { path.to_owned() })?, Whereabouts::Here))
    };
    let field = |key: &str| source[key].as_str().filter(|text| !text.is_empty());
    let needed = |key: &str| field(key).ok_or_else(|| format!("its source has no `{key}`"));
    let elsewhere = |folder: String, source: String| {
        Ok((folder, Whereabouts::Elsewhere { source, sha256: field("sha256").map(str::to_ascii_lowercase) }))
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
