//! Plugins and extensions of Claude Code, Codex, Copilot, Cursor and Gemini CLI, and Agent Plugins.
//!
//! They are one layout in six dialects. A part that cannot be carried is left out by name, and the rest goes on.

mod apm;
mod apm_manifest;
mod extras;
mod form;
mod gemini;
mod hook_events;
mod hooks;
mod instructions;
mod language_servers;
mod needs;
mod permissions;
mod placeholders;
mod prompts;
mod reader;
mod server_settings;
mod servers;
mod settings;
mod skills;
mod unsupported;

use semver::Version;
use serde_json::Value;

use self::reader::{Plugin, items, read_json};
use super::choices::ONLY_LISTED_SKILLS;
use crate::bundle::Tree;
use crate::error::{Code, Error, Result};
use crate::manifest::{self, Level, Manifest, Name, Problems};
use crate::pack::{Format, Pack};

/// Reads a plugin. `entry` is what a marketplace says of it, and `default_name` serves one that has no name.
pub fn read(
    tree: Tree,
    format: Format,
    entry: Option<Value>,
    default_name: Option<Name>,
    problems: &mut Problems,
) -> Result<Pack> {
    let read_manifest = if format == Format::Apm { apm_manifest::read } else { read_json };
    let own = match read_manifest(&tree, format.manifest(), problems)? {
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
    let name = definition["name"].as_str().and_then(Name::slug).or(default_name).ok_or_else(super::no_name)?;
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
    let mut plugin = Plugin::new(definition, Pack::new(format, name, version, manifest, tree), problems);
    settings::read(&mut plugin);
    placeholders::add_variables(&mut plugin.pack);
    servers::read(&mut plugin)?;
    hooks::read(&mut plugin)?;
    skills::read(&mut plugin)?;
    prompts::read(&mut plugin)?;
    instructions::read(&mut plugin)?;
    apm::read(&mut plugin)?;
    permissions::read(&mut plugin);
    needs::read(&mut plugin);
    language_servers::read(&mut plugin)?;
    extras::read(&mut plugin)?;
    form::record(&mut plugin);
    placeholders::mark_skills_to_rewrite(&mut plugin.pack)?;
    unsupported::report(&mut plugin);
    super::refuse_empty(plugin.pack)
}

/// Joins a plugin's manifest and its marketplace entry.
///
/// The entry adds components, and gives the name that the user picked. One that is not `strict` stands alone.
fn merge(own: Value, entry: Value) -> Value {
    let Value::Object(entry) = entry else { return own };
    let mut own = match own {
        Value::Object(own) if entry.get("strict") != Some(&false.into()) => own,
        _ => return entry.into(),
    };
    for (key, value) in entry {
        let merged = match (key.as_str(), own.get(&key)) {
            ("skills" | "commands" | "agents" | "hooks" | "mcpServers" | "dependencies", Some(old)) => {
                items(old).chain(items(&value)).cloned().collect()
            }
            ("name" | ONLY_LISTED_SKILLS, _) | (_, None) => value,
            (_, Some(_)) => continue,
        };
        own.insert(key, merged);
    }
    own.into()
}
