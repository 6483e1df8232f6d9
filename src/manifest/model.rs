//! The top level of `pack.json`.
//!
//! Doc comments on these types, and on `Server`, `Hook` and `Verification`, become the JSON Schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Hook, Permissions, Server, Verification};
use crate::sys::json;

/// A pack of capabilities for coding agents.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "pack.json", extend("required" = ["name"]))]
pub struct Manifest {
    /// Lower-case letters, digits and hyphens.
    pub name: String,
    /// A semantic version, such as 1.2.0.
    pub version: Option<String>,
    /// A name for people.
    pub title: Option<String>,
    /// What the pack is for, in one line.
    pub description: Option<String>,
    pub license: Option<String>,
    pub homepage: Option<String>,
    pub category: Option<String>,
    /// The oldest version of `pack` that can install this pack.
    pub requires: Option<String>,
    /// Git-ignored paths that belong to the pack all the same, as .gitignore patterns.
    pub include: Vec<String>,
    /// The agents that the pack is for. Leave it out for all.
    pub agents: Option<Vec<String>>,
    /// Values kept in the keyring, used as ${secrets.NAME}.
    pub secrets: BTreeMap<String, SecretInput>,
    /// Settings of each scope, used as ${options.NAME}.
    pub options: BTreeMap<String, OptionInput>,
    /// MCP servers by name.
    pub mcp: BTreeMap<String, Server>,
    /// Folders that each hold a SKILL.md.
    pub skills: Vec<NamedSource>,
    /// A Markdown file that the model reads in every session.
    pub instructions: Option<String>,
    /// Markdown files that the model reads once it touches a path that they match.
    pub rules: Vec<RuleSource>,
    /// Tool calls that are allowed, asked about or denied, in Claude Code's form.
    pub permissions: Permissions,
    /// Scripts that run at moments of a session.
    pub hooks: Vec<Hook>,
    /// Guardrails that judge each tool call.
    pub reflexes: Vec<Reflex>,
    /// Markdown files that each define a subagent.
    pub subagents: Vec<NamedSource>,
    /// Markdown files that each define a slash command.
    pub commands: Vec<NamedSource>,
    /// Language servers by name.
    pub lsp: BTreeMap<String, super::LanguageServer>,
    /// A folder of programs that the model can run by name.
    pub bin: Option<String>,
    /// Commands that check the agent's work.
    pub verification: Option<Verification>,
    /// A TOML file that says which agent and model fills each role of `pack crew`.
    pub roster: Option<String>,
    /// A folder of plan manifests, tasks, references, skills and agent profiles.
    pub catalog: Option<String>,
    /// Other packs that this one needs, by name.
    pub dependencies: BTreeMap<String, Dependency>,
    /// Whether the packages of its package-lock.json are installed for its programs, with their scripts off.
    pub npm: bool,
}

impl Manifest {
    /// The manifest as a person would write it, with no key that has its default.
    pub fn to_short_json(&self) -> serde_json::Result<Value> {
        let mut whole = serde_json::to_value(self)?;
        let plain_server = serde_json::to_value(Server::default())?;
        for server in whole["mcp"].as_object_mut().into_iter().flat_map(|servers| servers.values_mut()) {
            drop_defaults(server, &plain_server);
        }
        drop_defaults(&mut whole, &serde_json::to_value(Self::default())?);
        Ok(json::without_nulls(whole))
    }
}

fn drop_defaults(value: &mut Value, default: &Value) {
    if let Value::Object(members) = value {
        members.retain(|key, member| default.get(key) != Some(member));
        members.iter_mut().for_each(|(key, member)| drop_defaults(member, &default[key]));
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SecretInput {
    /// What the prompt calls it.
    pub title: Option<String>,
    /// Where to get one.
    pub description: Option<String>,
    /// False lets the user leave it empty.
    pub required: Option<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct OptionInput {
    /// What the prompt calls it.
    pub title: Option<String>,
    pub description: Option<String>,
    /// A string, number or boolean. Without one, the user must give a value.
    #[schemars(extend("type" = ["string", "number", "boolean", "null"]))]
    pub default: Option<Value>,
    /// Whether it is a list with commas between. An argument that is only this option becomes one for each.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub multiple: bool,
    /// The flag that goes before each such argument. For an option that is true or false, the flag stands alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flag: Option<String>,
    /// Whether it holds paths, in which `~` is the home folder.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub path: bool,
}

impl OptionInput {
    /// The default, as it is put into a template.
    pub fn default_text(&self) -> Option<String> {
        self.default.as_ref().map(json::as_text)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NamedSource {
    pub name: String,
    /// A path inside the pack.
    pub source: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RuleSource {
    /// The default is the file's name.
    pub name: Option<String>,
    /// A Markdown file inside the pack.
    pub source: String,
    /// Globs from the project's top. The default is the file's own `paths`, `globs` or `applyTo`.
    #[serde(default)]
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Reflex {
    /// The default is the file's name.
    pub name: Option<String>,
    /// A .toml rule file or a JavaScript module inside the pack.
    pub source: String,
    /// Settings handed to a JavaScript reflex.
    pub with: Option<Value>,
    /// All that a JavaScript reflex may use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<super::Sandbox>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Dependency {
    /// Any source, a registry's name for it, or a path from this pack's folder.
    pub source: String,
    /// A semantic version range.
    pub version: Option<String>,
}

impl Dependency {
    /// The source of a plugin's dependency: whichever marketplace the plugin itself was taken from.
    pub const MARKETPLACE: &str = "marketplace:";

    pub fn is_in_marketplace(&self) -> bool {
        self.source == Self::MARKETPLACE
    }

    /// The versions that will do. `None` is any.
    pub fn range(&self) -> Option<semver::VersionReq> {
        semver::VersionReq::parse(self.version.as_deref()?).ok()
    }
}
