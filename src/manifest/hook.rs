//! A hook in `pack.json`: a script that runs at one event of a session.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{HookEvent, Sandbox};
use crate::sys::Digest;
use crate::text;

/// How much of a shell line a label shows.
const LABEL_LENGTH: usize = 60;
const DEFAULT_SECONDS: u32 = 60;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Hook {
    pub event: HookEvent,
    /// A script inside the pack.
    pub run: String,
    /// A regular expression that must match the whole of what the event is about, such as a tool's name.
    pub matcher: Option<String>,
    /// Seconds until the script is killed: 60 by default, and at most 600 unless it runs in the background.
    pub timeout: Option<u32>,
    /// A rule such as `Bash(git commit *)` or `Edit(/src/**)`, which a tool call must meet.
    #[serde(rename = "if", default, skip_serializing_if = "Option::is_none")]
    pub only_if: Option<String>,
    /// Run in the background. The script decides nothing, and its context is passed on later.
    #[serde(rename = "async", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_async: bool,
    /// Run in the background, and send the agent back to work if the script exits with code 2.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub async_rewake: bool,
    /// All that the script may use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Sandbox>,
    #[schemars(skip)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imported: Option<Imported>,
}

/// Marks a hook from another format. Its `run` is a shell line, or for another type its address, prompt or tool.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Imported {
    /// A rule such as `Bash(git commit:*)`, which a call must meet.
    pub condition: Option<String>,
    /// The script's own names for events and tools, where there is no `original` to tell its form.
    pub names: BTreeMap<String, String>,
    /// The hook as its plugin wrote it. The importer of generation 0 did not keep that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub original: Option<Original>,
    /// What the matcher must not match, where the plugin's begins with a negative look-ahead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unless: Option<String>,
    /// The plugin's settings that are secrets, which a command is given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
    /// The agents' keys that the plugin's scripts name, and that no hook is given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
    /// Tells it from earlier hooks of the plugin that would have the same label.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub number: Option<usize>,
}

/// One handler in a plugin's file of hooks, with what stands around it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Original {
    #[serde(default)]
    pub form: HookForm,
    pub event: String,
    /// The fields of its group, such as `matcher`. `None` where an event's list holds the handlers themselves.
    pub group: Option<Map<String, Value>>,
    pub handler: Map<String, Value>,
}

/// The agent that a hook was written for. It decides the hook's variables, its input and what its answer means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::EnumIter)]
#[serde(rename_all = "lowercase")]
pub enum HookForm {
    #[default]
    Claude,
    Codex,
    Gemini,
    Cursor,
    Copilot,
}

/// Whether the agent waits for a hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    Awaited,
    /// It runs in the background, and what it says is passed on later.
    Background,
    /// As `Background`, and exit code 2 sends the agent back to work.
    Waking,
}

impl Hook {
    pub const MAX_SECONDS: u32 = 600;

    pub fn original(&self) -> Option<&Original> {
        self.imported.as_ref()?.original.as_ref()
    }

    pub fn form(&self) -> HookForm {
        self.original().map(|original| original.form).unwrap_or_default()
    }

    /// A field of its plugin's handler, or of the handler's group. Null if there is none.
    pub fn setting(&self, key: &str) -> &Value {
        let found = self.original().and_then(|it| it.handler.get(key).or_else(|| it.group.as_ref()?.get(key)));
        found.unwrap_or(&Value::Null)
    }

    /// Its type, as plugins spell it: `command`, `http`, `prompt`, `agent` or `mcp_tool`.
    pub fn kind(&self) -> &str {
        self.setting("type").as_str().unwrap_or("command")
    }

    /// Whether it starts a program.
    pub fn is_command(&self) -> bool {
        self.kind() == "command"
    }

    /// The shell that its line is written for, unless that is a POSIX one.
    pub fn other_shell(&self) -> Option<&str> {
        let only_powershell = ["bash", "command", "exec"].iter().all(|key| self.setting(key).is_null())
            && self.setting("powershell").is_string();
        let shell = if only_powershell { Some("powershell") } else { self.setting("shell").as_str() };
        shell.filter(|shell| !["bash", "sh"].contains(shell) && self.setting("args").is_null())
    }

    pub fn timing(&self) -> Timing {
        if self.async_rewake || (self.is_command() && self.setting("asyncRewake") == true) {
            Timing::Waking
        } else if self.is_async || (self.is_command() && self.setting("async") == true) {
            Timing::Background
        } else {
            Timing::Awaited
        }
    }

    /// The rule that a call must meet.
    pub fn condition(&self) -> Option<&str> {
        self.only_if.as_deref().or_else(|| self.imported.as_ref()?.condition.as_deref())
    }

    /// Whether a prompt or a call is refused if the hook crashes or times out.
    pub fn blocks_on_failure(&self) -> bool {
        let is_gate = [HookEvent::UserPromptSubmit, HookEvent::PreToolUse, HookEvent::PermissionRequest];
        is_gate.contains(&self.event) && (self.setting("onFailure") == "block" || self.setting("failClosed") == true)
    }

    /// Whether it waits for the hook before it, and sees the call as that left it.
    pub fn is_sequential(&self) -> bool {
        self.form() == HookForm::Copilot || self.setting("sequential") == true
    }

    /// Whether it was imported before hooks kept their form. It then hears only the event that the agent names.
    pub fn is_formless(&self) -> bool {
        self.imported.is_some() && self.original().is_none()
    }

    /// The names of the secrets that it is given.
    pub fn secrets(&self) -> &[String] {
        self.imported.as_ref().map_or(&[], |imported| &imported.secrets)
    }

    /// Its event's name. One that we do not know keeps the plugin's.
    pub fn event_name(&self) -> &str {
        self.original().filter(|_| self.event == HookEvent::Other).map_or(self.event.name(), |it| &it.event)
    }

    /// Its name in reports, which no other hook of the pack has.
    pub fn label(&self) -> String {
        let matcher = self
            .matcher
            .as_ref()
            .filter(|_| self.pattern().is_some())
            .map(|matcher| format!("({matcher})"))
            .unwrap_or_default();
        let condition = self.condition().map(|rule| format!(" if {rule}")).unwrap_or_default();
        let start = format!("{}{matcher}{condition}", self.event_name());
        let Some(imported) = &self.imported else { return format!("{start} {}", self.run) };
        let line = self.run.replace("${CLAUDE_PLUGIN_ROOT}/", "").replace('"', "");
        // Two long lines may start alike, and part of a digest tells them apart.
        let mark =
            if line.len() > LABEL_LENGTH { format!(" {:.4}", Digest::of(&self.run).short()) } else { String::new() };
        let line = if self.is_command() { line } else { format!("{}: {}", self.kind(), text::one_line(&line)) };
        let number = imported.number.map(|number| format!(" #{number}")).unwrap_or_default();
        format!("{start} {}{mark}{number}", text::shorten(&line, LABEL_LENGTH))
    }

    /// The word by which a pointer names it.
    pub fn launch_name(&self) -> String {
        format!("{}:{}", self.event, Digest::of(self.label()).short())
    }

    /// The program that runs its script, by the script's first line or its ending. Empty if it runs by itself.
    pub fn interpreter<'a>(&self, first_line: &'a str, is_executable: bool) -> &'a str {
        match (first_line.strip_prefix("#!"), self.run.rsplit('.').next()) {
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

    /// Its matcher as an anchored regular expression. `None` if it matches everything.
    pub fn pattern(&self) -> Option<String> {
        self.matcher
            .as_ref()
            .filter(|matcher| !matches!(matcher.as_str(), "" | "*"))
            .map(|matcher| format!("^(?:{matcher})$"))
    }

    /// How long its script may run.
    pub fn seconds(&self) -> u32 {
        let most = if self.timing() == Timing::Awaited { Self::MAX_SECONDS } else { u32::MAX };
        self.timeout.unwrap_or(DEFAULT_SECONDS).clamp(1, most)
    }
}
