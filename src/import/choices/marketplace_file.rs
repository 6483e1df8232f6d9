//! Reading a marketplace: a file that lists plugins, and says where each is.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::{COMPONENT_KEYS, Choice, Location, ONLY_LISTED_SKILLS};
use crate::bundle::RelPath;
use crate::error::{Code, Error, Result};
use crate::pack::Recipe;
use crate::sys::json;

/// The keys of an entry that describe its plugin. Any other that gives no component is only for display, and is dropped.
const DESCRIBING_KEYS: [&str; 4] = ["name", "version", "description", "strict"];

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
        let (folder, location) =
            locate(&entry["source"], root).unwrap_or_else(|why| (String::new(), Location::Refused(why)));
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
