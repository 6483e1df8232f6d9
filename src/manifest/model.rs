//! The types of `pack.json`. Their doc comments become the JSON Schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::HookEvent;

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
    /// Scripts that run at moments of a session.
    pub hooks: Vec<Hook>,
    /// Guardrails that judge each tool call.
    pub reflexes: Vec<Reflex>,
    /// Markdown files that each define a subagent.
    pub subagents: Vec<NamedSource>,
    /// Markdown files that each define a slash command.
    pub commands: Vec<NamedSource>,
    /// Commands that check the agent's work.
    pub verification: Option<Verification>,
    /// A TOML file that says which agent and model fills each role of `pack crew`.
    pub roster: Option<String>,
    /// A folder of plan manifests, tasks, references, skills and agent profiles.
    pub catalog: Option<String>,
    /// Other packs that this one needs, by name.
    pub dependencies: BTreeMap<String, Dependency>,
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
    pub default: Option<serde_json::Value>,
}

impl OptionInput {
    pub fn default_text(&self) -> Option<String> {
        self.default.as_ref().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Server {
    /// Without it, a server with a `url` is http and any other is stdio.
    #[serde(rename = "type")]
    pub declared_transport: Option<Transport>,
    /// stdio: a program on PATH, a file of the pack, or `pack` itself.
    pub command: Option<String>,
    /// stdio: its arguments. No shell reads them.
    pub args: Vec<String>,
    /// stdio: variables added to its environment.
    pub env: BTreeMap<String, String>,
    /// stdio: where it starts. The default is where the agent starts it.
    pub cwd: Option<String>,
    /// http and sse: the endpoint.
    pub url: Option<String>,
    /// http and sse: headers sent with every request.
    pub headers: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    Stdio,
    Http,
    Sse,
}

impl Server {
    pub fn transport(&self) -> Transport {
        self.declared_transport.unwrap_or(if self.url.is_some() { Transport::Http } else { Transport::Stdio })
    }

    /// The command's path in the pack, if it is one of the pack's files: `bin/x` or `${pack.root}/bin/x`.
    pub fn bundled_command(&self) -> Option<&str> {
        let command = self.command.as_deref()?;
        let is_relative = command.contains('/') && !command.starts_with('/') && !command.contains(':');
        command.strip_prefix("${pack.root}/").or(is_relative.then_some(command)).filter(|path| !path.contains("${"))
    }

    /// Every text that may hold `${…}`, with its place in the server's JSON.
    pub fn templates(&self) -> Vec<(String, &str)> {
        let single = [("command", &self.command), ("cwd", &self.cwd), ("url", &self.url)];
        let single = single.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value.as_deref()?)));
        let args = self.args.iter().enumerate().map(|(index, arg)| (format!("args/{index}"), arg.as_str()));
        let env = self.env.iter().map(|(name, value)| (format!("env/{name}"), value.as_str()));
        let headers = self.headers.iter().map(|(name, value)| (format!("headers/{name}"), value.as_str()));
        single.chain(args).chain(env).chain(headers).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NamedSource {
    pub name: String,
    /// A path inside the pack.
    pub source: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Hook {
    pub event: HookEvent,
    /// A script inside the pack.
    pub run: String,
    /// A regular expression that must match the whole tool name, or a session's `source` or `reason`.
    pub matcher: Option<String>,
    /// Seconds until the script is killed: 60 by default, and at most 600.
    pub timeout: Option<u32>,
    #[schemars(skip)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imported: Option<Imported>,
}

/// Marks a hook from another format. Its `run` is a shell line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Imported {
    /// A rule such as `Bash(git commit:*)`, which a call must meet.
    pub condition: Option<String>,
    /// The script's own names for events and tools.
    pub names: BTreeMap<String, String>,
}

impl Hook {
    pub const MAX_SECONDS: u32 = 600;

    /// Its name in reports, which no other hook of the pack has.
    pub fn label(&self) -> String {
        let matcher = self
            .matcher
            .as_ref()
            .filter(|_| self.pattern().is_some())
            .map(|matcher| format!("({matcher})"))
            .unwrap_or_default();
        let Some(imported) = &self.imported else { return format!("{}{matcher} {}", self.event, self.run) };
        let condition = imported.condition.as_ref().map(|rule| format!(" if {rule}")).unwrap_or_default();
        let line = self.run.replace("${CLAUDE_PLUGIN_ROOT}/", "").replace('"', "");
        let mark =
            if line.len() > 60 { format!(" {:.4}", crate::sys::Digest::of(&self.run).short()) } else { String::new() };
        format!("{}{matcher}{condition} {}{mark}", self.event, crate::text::shorten(&line, 60))
    }

    /// The program that runs its script, by the script's first line or its ending. Empty if it runs by itself.
    pub fn interpreter<'a>(&self, first_line: &'a str, is_executable: bool) -> &'a str {
        match (first_line.strip_prefix("#!").filter(|_| cfg!(unix)), self.run.rsplit('.').next()) {
            (Some(named), _) => named,
            (None, Some("js" | "mjs" | "cjs" | "ts" | "mts")) => "node",
            (None, Some("py")) => "python3",
            (None, ending) if ending == Some("sh") || !is_executable => "sh",
            (None, _) => "",
        }
    }

    /// What its script calls one of our events or tools.
    pub fn own_name<'a>(&'a self, ours: &'a str) -> &'a str {
        self.imported.as_ref().and_then(|imported| imported.names.get(ours)).map_or(ours, String::as_str)
    }

    /// `None` if it matches everything.
    pub fn pattern(&self) -> Option<String> {
        self.matcher
            .as_ref()
            .filter(|matcher| !matches!(matcher.as_str(), "" | "*"))
            .map(|matcher| format!("^(?:{matcher})$"))
    }

    pub fn seconds(&self) -> u32 {
        self.timeout.unwrap_or(60).clamp(1, Self::MAX_SECONDS)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Reflex {
    /// The default is the file's name.
    pub name: Option<String>,
    /// A .toml rule file or a JavaScript module inside the pack.
    pub source: String,
    /// Settings handed to a JavaScript reflex.
    pub with: Option<serde_json::Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Verification {
    /// Runs when the agent ends a turn in which files changed.
    pub command: Option<String>,
    /// Runs instead, with {touched_paths} replaced by the changed files.
    pub scoped_command: Option<String>,
    /// Run when the whole job is done.
    pub final_checks: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Dependency {
    /// Any source, a registry's name for it, or a path from this pack's folder.
    pub source: String,
    /// A semantic version range.
    pub version: Option<String>,
}

impl Dependency {
    pub fn range(&self) -> Option<semver::VersionReq> {
        semver::VersionReq::parse(self.version.as_deref()?).ok()
    }
}
