//! The format of a descriptor in `adapters/`. `docs/adding-an-agent.md` explains how to write one.

mod limits;
mod plugins;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use strum::IntoEnumIterator;

use self::limits::Limits;
pub use self::plugins::{LanguageServers, Plugins, Setting};
use super::server_settings::ServerSetting;
use super::shell::Shell;
use super::worker::Worker;
use super::{Dialect, Format};
use crate::edit::Syntax;
use crate::manifest::{HookEvent, Name};
use crate::pack::Kind;
use crate::sys::System;

/// What `pack` knows about one agent.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    /// The format's version, which `read_toml` checks.
    #[serde(rename = "format")]
    _format: Option<u32>,
    pub id: Name,
    pub name: String,
    /// Whether the wiring is tested against the real program.
    #[serde(default)]
    pub tested: bool,
    /// Whether, in a linked worktree, it also loads the main worktree's skills, subagents and commands.
    #[serde(default)]
    pub reads_main_worktree: bool,
    /// Variables that hold the agent's own API keys, which a pack's programs do not inherit.
    #[serde(default)]
    pub credentials: Vec<String>,
    /// The files that hold its logins, which no sandbox grants. Only the built-in descriptors' count, through `build.rs`.
    #[serde(default, rename = "credential_files")]
    _credential_files: Vec<String>,
    #[serde(default)]
    pub detect: Detect,
    /// Named folders for use as `{name}`. Each is the first choice whose `$VARIABLE` is set.
    #[serde(default)]
    pub folders: BTreeMap<String, Vec<String>>,
    /// The folders that are elsewhere on `macos` or `windows`.
    #[serde(default)]
    folders_on: BTreeMap<System, BTreeMap<String, Vec<String>>>,
    /// Named sets of things that a place can need.
    #[serde(default)]
    companions: BTreeMap<String, Vec<Companion>>,
    pub skills: Option<Skills>,
    pub mcp: Option<Mcp>,
    pub hooks: Option<Hooks>,
    /// A file for instructions, where the agent would mangle them as hook text.
    pub instructions: Option<Places>,
    pub subagents: Option<Places>,
    pub commands: Option<Places>,
    /// Where it reads instructions for some paths only. Without a place, the dispatcher gives them.
    pub rules: Option<Places>,
    pub plugins: Option<Plugins>,
    pub lsp: Option<LanguageServers>,
    #[serde(default)]
    pub built_in: BuiltIn,
    #[serde(default)]
    pub limits: Limits,
    pub launch: Option<Launch>,
    pub worker: Option<Worker>,
}

/// The names of what comes with the agent. A pack's component of such a name gets its pack's in front.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BuiltIn {
    /// What a skill or a command would hide.
    pub skills: Vec<String>,
    /// What only a command would hide, or be hidden by.
    pub commands: Vec<String>,
    pub subagents: Vec<String>,
}

impl BuiltIn {
    pub fn has(&self, kind: Kind, name: &str) -> bool {
        let is_in = |list: &[String]| list.iter().any(|known| known == name);
        (matches!(kind, Kind::Skill | Kind::Command) && is_in(&self.skills))
            || (kind == Kind::Command && is_in(&self.commands))
            || (kind == Kind::Subagent && is_in(&self.subagents))
    }
}

/// The built-in profile for `pack run`. Arguments may hold `{prompt}`, and `{store}` for the plan store's folder.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Launch {
    pub program: String,
    pub headless: Vec<String>,
    pub interactive: Vec<String>,
}

/// How the agent is made to call the dispatcher.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hooks {
    pub dialect: Dialect,
    /// The user-level object that has a list of handlers for each event.
    pub place: Option<ConfigPlace>,
    /// Instead of `place`, the path of our JavaScript plugin.
    pub plugin: Option<String>,
    /// One handler, with `{command}` or `{guarded_command}`, and `{seconds}` or `{milliseconds}`.
    #[serde(default)]
    pub handler: Value,
    /// What runs a handler's command on Windows.
    #[serde(default)]
    pub windows_shell: Shell,
    /// The handler's key for that command on Windows, if it is not the usual one.
    pub windows_key: Option<String>,
    /// Whether a list's elements are groups, `{"hooks": [handler]}`.
    #[serde(default)]
    pub grouped: bool,
    pub events: BTreeMap<HookEvent, NativeEvent>,
    /// The events that packs' scripts get from what the agent says at another.
    #[serde(default)]
    pub derived: BTreeMap<HookEvent, DerivedEvent>,
    /// How much context one handler can give, in UTF-16 units.
    pub limit: Option<usize>,
    /// How often the agent lets one turn be sent back, where it has a limit that no tool call lifts.
    pub most_rounds: Option<u32>,
    /// Whether a session's first context is held back until its first prompt.
    #[serde(default)]
    pub holds_start_context: bool,
    /// What it has read by the time that it reports a session's start. An edit to a linked pack misses those.
    #[serde(default)]
    pub reads_before_start: Vec<Kind>,
    /// The JSON pointer of the field that, set to true in the answer to a session's start, has it read its skills again.
    pub reloads_skills_by: Option<String>,
    /// The config in which a handler must be marked as trusted, in Codex's way.
    pub trust_file: Option<String>,
    /// Folders that the agent makes for our drop-in. They go with it if they are empty.
    #[serde(default)]
    pub leaves: Vec<String>,
    #[serde(default)]
    pub silenced_by: Vec<Silencer>,
    #[serde(default)]
    pub silenced_by_variables: Vec<String>,
    /// What the report says that the agent cannot do, by kind of capability.
    #[serde(default)]
    pub limits: BTreeMap<Kind, String>,
}

/// One of our events, as the agent knows it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NativeEvent {
    /// The agent's own name for it.
    pub name: String,
    /// Fields added to its handler.
    #[serde(default)]
    pub with: serde_json::Map<String, Value>,
    /// What the report says of whatever needs this event.
    pub limit: Option<String>,
}

/// One of our events that the agent tells of only under another.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DerivedEvent {
    pub at: HookEvent,
    /// What the report says of a hook on it.
    pub limit: Option<String>,
}

/// A setting that turns hooks off: `value` at `keys`, or in a list there.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Silencer {
    pub file: String,
    pub keys: Vec<String>,
    pub value: Value,
}

/// Where files of one kind go, in order of preference. A path may hold `{name}`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Places {
    pub project: Vec<ConfigPlace>,
    pub user: Vec<ConfigPlace>,
    pub also_reads: Vec<ConfigPlace>,
}

impl Places {
    pub fn places(&self, in_project: bool) -> &[ConfigPlace] {
        if in_project { &self.project } else { &self.user }
    }
}

/// The signs that the agent is installed: programs on PATH, and files.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Detect {
    pub programs: Vec<String>,
    pub paths: Vec<String>,
}

/// Where the agent reads skills.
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
    /// Whether it reads all of Claude Code's front matter and placeholders, so that a skill needs no translation.
    pub as_written: bool,
    /// The keys of that front matter which it honours in a translated skill.
    pub honours: Vec<String>,
    /// Whether a hook can change the name in a call of its skill or subagent tool, before the agent looks it up.
    pub takes_rewritten_names: bool,
    /// What the user should know about a skill in a project.
    pub project_step: Option<String>,
}

/// Where the agent reads MCP servers, and what an entry looks like.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mcp {
    /// The entry for a pointer, with `{command}` and `{args}`, or `{argv}` for both.
    pub stdio: Value,
    /// The entries for a plain URL, with `{url}` and `{headers}`. Without one, the bridge is used.
    pub http: Option<Value>,
    pub sse: Option<Value>,
    /// For each setting of a server that the agent has, what is merged into the entry.
    #[serde(default)]
    pub settings: BTreeMap<ServerSetting, Value>,
    /// How many seconds a tool may take by default, where one key limits both that and the server's start.
    pub default_timeout: Option<u32>,
    /// Merged into a pointer for each variable `{name}` that the server needs, where the agent would not pass it on.
    pub pass_variable: Option<Value>,
    /// Added to a user-level pointer, where the agent does not start servers in the project.
    #[serde(default)]
    pub user_args: Vec<String>,
    /// Whether servers are the elements of a list at user level. `stdio` then has their `{name}`, and our `{mark}`.
    #[serde(default)]
    pub is_list: bool,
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
    /// The lists and tables, apart from its entry, in which the user can switch a server off.
    #[serde(default)]
    pub off: Vec<ConfigPlace>,
    /// Whether a `$` in an entry is only text.
    #[serde(default)]
    pub plain_dollars: bool,
}

/// An object in a config file, or with no keys a file of ours.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConfigPlace {
    pub file: String,
    #[serde(default)]
    pub keys: Vec<String>,
    /// What a subagent or command is translated to.
    pub format: Option<Format>,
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
    /// The name of the companions without which the agent does not read this place.
    pub needs: Option<String>,
}

/// Something else that must be there for the agent to read a place.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Companion {
    /// A value in a config file.
    Entry { file: String, keys: Vec<String>, value: Value, seed: Option<Value> },
    /// The path of our JavaScript plugin, for an agent that has those and no command hooks.
    Plugin(String),
}

impl ConfigPlace {
    pub fn syntax(&self) -> Syntax {
        self.syntax.unwrap_or_else(|| Self::syntax_of(&self.file))
    }

    pub fn syntax_of(file: &str) -> Syntax {
        match file.rsplit('.').next() {
            Some("toml") => Syntax::Toml,
            Some("jsonc") => Syntax::Jsonc,
            _ => Syntax::Json,
        }
    }
}

impl Agent {
    pub fn companions_of(&self, place: &ConfigPlace) -> &[Companion] {
        place.needs.as_ref().and_then(|name| self.companions.get(name)).map_or(&[], Vec::as_slice)
    }

    /// Whether it reads a scope's rules from files of its own.
    pub fn has_rule_files(&self, in_project: bool) -> bool {
        self.rules.as_ref().is_some_and(|support| !support.places(in_project).is_empty())
    }

    /// Whether it runs a hook only once that is marked as trusted.
    pub fn asks_for_trust(&self) -> bool {
        self.hooks.as_ref().is_some_and(|hooks| hooks.trust_file.is_some())
    }

    /// The choices for the folder `name` on `system`.
    pub(super) fn folder(&self, name: &str, system: System) -> Option<&Vec<String>> {
        self.folders_on.get(&system).and_then(|folders| folders.get(name)).or_else(|| self.folders.get(name))
    }

    /// The variables that move its folders.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        let choices = self.folders.keys().filter_map(|name| self.folder(name, System::THIS));
        choices.flatten().filter_map(|choice| choice.strip_prefix('$')?.split('/').next())
    }

    /// The variables that a use has recorded, less those of other agents.
    pub fn own_variables(&self, recorded: &BTreeMap<String, String>) -> BTreeMap<String, String> {
        self.variables().filter_map(|name| Some((name.to_owned(), recorded.get(name)?.clone()))).collect()
    }

    /// The kinds of capability that it has a place for. `Hook` stands for all that go through the dispatcher.
    pub fn wires(&self) -> Vec<Kind> {
        let has_place = |kind: &Kind| match kind {
            Kind::Skill => self.skills.is_some(),
            Kind::Mcp => self.mcp.is_some(),
            Kind::Hook => self.hooks.is_some(),
            Kind::Subagent => self.subagents.is_some(),
            Kind::Command => self.commands.is_some(),
            Kind::Instructions | Kind::Reflex | Kind::Verification => false,
            Kind::Rule | Kind::Permission | Kind::Npm => false,
            Kind::Lsp | Kind::Bin | Kind::Extra => false,
            // `pack` uses these itself.
            Kind::Roster | Kind::Catalog | Kind::Dependency => false,
        };
        Kind::iter().filter(has_place).collect()
    }

    /// The first `{folder}` that a path starts from and that is not defined.
    pub(super) fn undefined_folder(&self) -> Option<&str> {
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
        folders.find(|folder| !["data", "app"].contains(folder) && !self.folders.contains_key(*folder))
    }
}
