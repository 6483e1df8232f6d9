//! The format of a descriptor in `adapters/`. `docs/agents.md` explains how to write one.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::edit::Syntax;
use crate::manifest::Name;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    /// `Config::read_toml` checks it.
    #[serde(rename = "format")]
    _format: Option<u32>,
    pub id: Name,
    pub name: String,
    /// Whether the wiring is tested against the real program.
    #[serde(default)]
    pub tested: bool,
    /// Variables that hold the agent's own API keys, which a pack's programs do not inherit.
    #[serde(default)]
    pub credentials: Vec<String>,
    #[serde(default)]
    pub detect: Detect,
    /// Named folders for use as `{name}`. Each is the first choice whose `$VARIABLE` is set.
    #[serde(default)]
    pub folders: BTreeMap<String, Vec<String>>,
    pub skills: Option<Skills>,
    pub mcp: Option<Mcp>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Detect {
    pub programs: Vec<String>,
    pub paths: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Skills {
    /// Folders in order of preference.
    pub project: Vec<String>,
    pub user: Vec<String>,
    /// Further folders in which the user may have a skill of the same name.
    pub also_reads: Vec<String>,
    /// Whether a user-level skill hides a project's skill of the same name.
    pub user_wins: bool,
    /// Names that are never copied with a skill, since they would make it more than one.
    pub leave_out: Vec<String>,
    /// What the user should know about a skill in a project.
    pub project_step: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mcp {
    /// The entry for a pointer, with `{command}` and `{args}`, or `{argv}` for both.
    pub stdio: Value,
    /// The entries for a plain URL, with `{url}` and `{headers}`. Without one, the bridge is used.
    pub http: Option<Value>,
    pub sse: Option<Value>,
    /// Added to a user-level pointer, where the agent does not start servers in the project.
    #[serde(default)]
    pub user_args: Vec<String>,
    /// Whether entries of one name in the project and at user level are merged key by key.
    #[serde(default)]
    pub merges: bool,
    /// Files in order of preference. A project falls back on `user`.
    #[serde(default)]
    pub project: Vec<ConfigPlace>,
    #[serde(default)]
    pub user: Vec<ConfigPlace>,
    /// Further files in which the user may have a server of the same name.
    #[serde(default)]
    pub also_reads: Vec<ConfigPlace>,
}

/// An object or list in a config file.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConfigPlace {
    pub file: String,
    pub keys: Vec<String>,
    /// The default follows the file's extension.
    pub syntax: Option<Syntax>,
    /// What a new JSON file starts with.
    pub seed: Option<Value>,
    /// A folder that the agent makes while it writes the file.
    pub lock_folder: Option<String>,
    /// A file whose presence makes the agent ignore this one.
    pub hidden_by: Option<String>,
    /// What is left for the user to do.
    pub step: Option<String>,
    /// What else must be there for the agent to read this place.
    #[serde(default)]
    pub needs: Vec<Companion>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Companion {
    Entry {
        file: String,
        keys: Vec<String>,
        value: Value,
    },
    /// The path of our JavaScript plugin, for an agent that has those and no command hooks.
    Plugin(String),
}

impl ConfigPlace {
    pub fn syntax(&self) -> Syntax {
        self.syntax.unwrap_or(match self.file.rsplit('.').next() {
            Some("toml") => Syntax::Toml,
            Some("jsonc") => Syntax::Jsonc,
            _ => Syntax::Json,
        })
    }
}

impl Agent {
    /// Finds a path that starts from a folder that is not defined.
    pub(super) fn check_paths(&self) -> Result<(), String> {
        let skills =
            self.skills.iter().flat_map(|skills| skills.project.iter().chain(&skills.user).chain(&skills.also_reads));
        let servers = self
            .mcp
            .iter()
            .flat_map(|mcp| mcp.project.iter().chain(&mcp.user).chain(&mcp.also_reads))
            .map(|place| &place.file);
        let mut folders = skills
            .chain(servers)
            .chain(&self.detect.paths)
            .filter_map(|path| Some(path.strip_prefix('{')?.split_once('}')?.0));
        match folders.find(|folder| *folder != "data" && !self.folders.contains_key(*folder)) {
            Some(folder) => Err(format!("`{{{folder}}}` is not a known folder")),
            None => Ok(()),
        }
    }
}
