//! Plugins and extensions of Claude Code, Codex, Cursor and Gemini CLI, and Agent Plugins.
//!
//! They are one layout in five dialects. A part that cannot be carried is left out by name, and the rest goes on.

mod content;
mod hooks;
mod servers;
mod values;

use semver::Version;
use serde_json::Value;

use super::choices::ONLY_LISTED_SKILLS;
use crate::bundle::{RelPath, Tree};
use crate::error::{Code, Error, Result};
use crate::manifest::{self, Level, Manifest, Name, Problems};
use crate::pack::{Format, LeftOut, Pack, read_text};
use crate::sys::json;
use crate::text;

const OWN_AGENT_ONLY: &str = "only its own agent has these";
/// A manifest key, the default place, and why it is not carried.
const NEVER_CARRIED: [(&str, &str, &str); 14] = [
    ("lspServers", ".lsp.json", "pack wires no language servers"),
    ("outputStyles", "output-styles", OWN_AGENT_ONLY),
    ("workflows", "workflows", OWN_AGENT_ONLY),
    ("themes", "themes", OWN_AGENT_ONLY),
    ("monitors", "monitors", OWN_AGENT_ONLY),
    ("channels", "", OWN_AGENT_ONLY),
    ("experimental", "", OWN_AGENT_ONLY),
    ("apps", ".app.json", OWN_AGENT_ONLY),
    ("excludeTools", "", OWN_AGENT_ONLY),
    ("plan", "", OWN_AGENT_ONLY),
    ("policies", "policies", OWN_AGENT_ONLY),
    ("", "settings.json", "pack does not change an agent's settings"),
    ("", "bin", "its programs are not put on the PATH"),
    ("dependencies", "", "add the plugins that it needs yourself"),
];

struct Plugin<'a> {
    format: Format,
    /// The manifest, with what a marketplace adds.
    definition: Value,
    pack: Pack,
    problems: &'a mut Problems,
}

pub fn read(
    tree: Tree,
    format: Format,
    entry: Option<Value>,
    fallback: Option<Name>,
    problems: &mut Problems,
) -> Result<Pack> {
    let own = match read_json(&tree, format.manifest(), problems)? {
        Some(own) if own.is_object() => own,
        _ if format == Format::Claude && tree.get(format.manifest()).is_none() => Value::Null,
        _ => {
            problems.refuse(&[Level::Error], "the plugin")?;
            return Err(Error::new(
                Code::InvalidPack,
                format!("there is no `{}` with an object in it", format.manifest()),
            ));
        }
    };
    let definition = merge(own, entry.unwrap_or_default());
    let name = definition["name"].as_str().and_then(Name::slug).or(fallback).ok_or_else(super::nameless)?;
    let version = definition["version"].as_str().and_then(manifest::loose_version).unwrap_or(Version::new(0, 0, 0));
    let field = |key: &str| definition[key].as_str().map(str::to_owned);
    let manifest = Manifest {
        name: name.to_string(),
        version: Some(version.to_string()),
        description: field("description"),
        license: field("license"),
        homepage: field("homepage"),
        ..Manifest::default()
    };
    let mut plugin = Plugin { format, definition, pack: Pack::new(format, name, version, manifest, tree), problems };
    plugin.read_values();
    plugin.read_servers()?;
    plugin.read_hooks()?;
    plugin.read_content()?;
    plugin.note_the_rest();
    super::refuse_empty(plugin.pack)
}

/// An entry adds to the manifest, and gives the name that the user picked it by. If not `strict`, it stands alone.
fn merge(own: Value, entry: Value) -> Value {
    let (Value::Object(mut own), Value::Object(entry)) = (own.clone(), entry.clone()) else {
        return if entry.is_object() { entry } else { own };
    };
    if entry.get("strict") == Some(&false.into()) {
        return entry.into();
    }
    for (key, value) in entry {
        let merged = match (key.as_str(), own.get(&key)) {
            ("skills" | "commands" | "agents" | "hooks" | "mcpServers", Some(old)) => {
                items(old).chain(items(&value)).cloned().collect()
            }
            ("name" | ONLY_LISTED_SKILLS, _) | (_, None) => value,
            (_, Some(_)) => continue,
        };
        own.insert(key, merged);
    }
    own.into()
}

/// A list's elements, or a lone value, or nothing.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter(|item| !item.is_null())
}

fn read_json(tree: &Tree, path: &str, problems: &mut Problems) -> Result<Option<Value>> {
    let Some(text) = read_text(tree, path, problems)? else { return Ok(None) };
    let report =
        |fault: json::Fault| problems.add(Level::Error, path, fault.line, format!("invalid JSON: {}", fault.message));
    Ok(json::value(&text).map_err(report).ok())
}

impl Plugin<'_> {
    fn leave_out(&mut self, name: impl Into<String>, reason: impl Into<String>) {
        let part = LeftOut { name: name.into(), reason: reason.into() };
        if !self.pack.left_out.contains(&part) {
            self.pack.left_out.push(part);
        }
    }

    /// Takes the problems found in one part. An error costs only that part, and the answer is then false.
    fn bear(&mut self, name: &str, found: Problems) -> bool {
        match found.0.iter().find(|problem| problem.level == Level::Error) {
            Some(error) => self.leave_out(name, error.to_string()),
            None => {
                self.problems.0.extend(found.0);
                return true;
            }
        }
        false
    }

    /// The path in the plugin that `written` names, unless it leads out.
    fn path(&mut self, key: &str, written: &str) -> Option<String> {
        RelPath::tidy(written).map_err(|why| self.leave_out(format!("{key} {written}"), format!("the path {why}"))).ok()
    }

    /// The JSON under a manifest key, whether inline or in files, and in the default file. Each comes with its source.
    fn documents(&mut self, key: &str, default: &str) -> Result<Vec<(String, Value)>> {
        let listed: Vec<_> = items(&self.definition[key]).cloned().collect();
        // Only Claude Code reads the default as well.
        let has_default = (listed.is_empty() || self.format == Format::Claude) && self.pack.tree.get(default).is_some();
        let mut documents: Vec<(String, Value)> = Vec::new();
        for item in has_default.then(|| default.into()).into_iter().chain(listed) {
            let Some(written) = item.as_str() else {
                documents.push((self.format.manifest().to_owned(), item));
                continue;
            };
            let Some(path) = self.path(key, written).filter(|path| documents.iter().all(|(known, _)| known != path))
            else {
                continue;
            };
            let mut found = Problems::default();
            let document = read_json(&self.pack.tree, &path, &mut found)?;
            if self.bear(&format!("{key} {path}"), found) {
                match document {
                    Some(document) => documents.push((path, document)),
                    None => self.leave_out(format!("{key} {path}"), "there is no such file"),
                }
            }
        }
        Ok(documents)
    }

    fn note_the_rest(&mut self) {
        for (key, place, reason) in NEVER_CARRIED {
            let declared = &self.definition[key];
            let names: Vec<_> = match declared {
                Value::Object(members) => members.keys().map(String::as_str).collect(),
                other => items(other).filter_map(|item| item.as_str().or(item["name"].as_str())).collect(),
            };
            let tree = &self.pack.tree;
            let has_default = [Format::Claude, Format::Gemini].contains(&self.format)
                && !place.is_empty()
                && (tree.get(place).is_some() || tree.below(place).next().is_some());
            if !names.is_empty() {
                self.leave_out(format!("{key} {}", text::join(names, ", ")), reason);
            } else if has_default {
                self.leave_out(place, reason);
            }
        }
        let locks = ["package-lock.json", "bun.lock", "bun.lockb"];
        let runs_own_code = !self.pack.manifest.hooks.is_empty()
            || self.pack.manifest.mcp.values().any(|server| server.command.is_some());
        if runs_own_code && locks.iter().any(|lock| self.pack.tree.get(lock).is_some()) {
            self.leave_out("npm dependencies", "they are not installed, so its programs may fail");
        }
    }
}
