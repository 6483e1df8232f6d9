//! Each agent's tools, under Claude Code's names.

use serde_json::Value;

use super::Dialect;
use crate::adapters::event::Call;
use crate::adapters::patch;

/// The agent's name for a tool, ours, and the arguments that are named differently.
type Tool = (&'static str, &'static str, &'static [(&'static str, &'static str)]);

const GEMINI: &[Tool] = &[
    ("run_shell_command", "Bash", &[]),
    ("write_file", "Write", &[]),
    ("replace", "Edit", &[]),
    ("read_file", "Read", &[]),
    ("grep_search", "Grep", &[("dir_path", "path")]),
    ("glob", "Glob", &[("dir_path", "path")]),
    ("list_directory", "LS", &[("dir_path", "path")]),
    ("web_fetch", "WebFetch", &[]),
    ("google_web_search", "WebSearch", &[]),
    ("write_todos", "TodoWrite", &[]),
    ("activate_skill", "Skill", &[("name", "skill")]),
    ("invoke_agent", "Agent", &[("agent_name", "subagent_type")]),
];

const COPILOT: &[Tool] = &[
    ("bash", "Bash", &[]),
    ("create", "Write", &[("path", "file_path"), ("file_text", "content")]),
    ("edit", "Edit", &[("path", "file_path"), ("old_str", "old_string"), ("new_str", "new_string")]),
    ("view", "Read", &[("path", "file_path")]),
    ("grep", "Grep", &[]),
    ("rg", "Grep", &[]),
    ("glob", "Glob", &[]),
    ("web_fetch", "WebFetch", &[]),
    ("skill", "Skill", &[]),
    ("task", "Agent", &[("agent_type", "subagent_type")]),
];

const OPENCODE: &[Tool] = &[
    ("bash", "Bash", &[]),
    ("write", "Write", &[("filePath", "file_path")]),
    (
        "edit",
        "Edit",
        &[
            ("filePath", "file_path"),
            ("oldString", "old_string"),
            ("newString", "new_string"),
            ("replaceAll", "replace_all"),
        ],
    ),
    ("read", "Read", &[("filePath", "file_path")]),
    ("grep", "Grep", &[]),
    ("glob", "Glob", &[]),
    ("webfetch", "WebFetch", &[]),
    ("websearch", "WebSearch", &[]),
    ("todowrite", "TodoWrite", &[]),
    ("skill", "Skill", &[("name", "skill")]),
    ("task", "Agent", &[]),
];

const CURSOR: &[Tool] = &[("Shell", "Bash", &[]), ("Delete", "Edit", &[]), ("Task", "Agent", &[])];

impl Dialect {
    fn tools(self) -> &'static [Tool] {
        match self {
            Self::Claude | Self::Codex => &[],
            Self::Gemini => GEMINI,
            Self::Copilot => COPILOT,
            Self::Cursor => CURSOR,
            Self::OpenCode => OPENCODE,
        }
    }

    /// The agent's name for one of Claude Code's tools.
    pub fn own_tool_name(self, tool: &str) -> Option<&'static str> {
        self.tools().iter().find(|known| known.1 == tool).map(|known| known.0)
    }

    /// The tool's name and arguments as the agent sent them.
    pub(super) fn raw_call(self, payload: &Value) -> (&str, Value) {
        let (name, input) = if self == Self::Copilot { ("toolName", "toolArgs") } else { ("tool_name", "tool_input") };
        // Some versions send the arguments as JSON inside a string.
        let unwrapped =
            payload[input].as_str().and_then(|text| serde_json::from_str(text).ok()).filter(Value::is_object);
        (payload[name].as_str().unwrap_or_default(), unwrapped.unwrap_or_else(|| payload[input].clone()))
    }

    /// `servers` are MCP servers' names, which show where one ends in a tool's name.
    pub(super) fn calls(self, payload: &Value, servers: &[&str]) -> Vec<Call> {
        let (name, input) = self.raw_call(payload);
        if name == "apply_patch" {
            let text =
                [&input, &input["command"], &input["patchText"], &input["input"]].into_iter().find_map(Value::as_str);
            return patch::calls(text.unwrap_or_default());
        }
        if let Some(files) = input["include"].as_array().filter(|_| name == "read_many_files") {
            return files.iter().map(|path| Call::new("Read", serde_json::json!({ "file_path": path }))).collect();
        }
        vec![match self.tools().iter().find(|known| known.0 == name) {
            Some((_, tool, renames)) => Call::new(tool, rename(input, renames.iter().copied())),
            None => Call::new(&self.mcp_name(name, payload, servers).unwrap_or_else(|| name.to_owned()), input),
        }]
    }

    fn mcp_name(self, name: &str, payload: &Value, servers: &[&str]) -> Option<String> {
        let listed = payload["servers"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let after = |prefix: &str, separator: &str, spell: fn(&str) -> String| {
            let known = servers.iter().copied().chain(listed.clone());
            let matches = known.filter_map(|server| {
                Some((server, name.strip_prefix(prefix)?.strip_prefix(&spell(server))?.strip_prefix(separator)?))
            });
            matches.max_by_key(|(server, _)| server.len())
        };
        let (server, tool) = match self {
            Self::Claude => None,
            Self::Codex => after("mcp__", "__", |server| server.replace('-', "_")),
            Self::Gemini => {
                payload["mcp_context"]["server_name"].as_str().zip(payload["mcp_context"]["tool_name"].as_str())
            }
            Self::Copilot => after("", "-", str::to_owned).or_else(|| name.split_once('-')),
            Self::Cursor => {
                name.strip_prefix("MCP:").map(|tool| (payload["mcp_server_name"].as_str().unwrap_or(""), tool))
            }
            Self::OpenCode => after("", "_", |server| server.replace(['.', '/'], "_")),
        }?;
        Some(format!("mcp__{server}__{tool}"))
    }

    /// Whether the call's arguments can be replaced. A patch's cannot.
    pub fn can_rewrite(self, payload: &Value) -> bool {
        !matches!(self.raw_call(payload).0, "apply_patch" | "read_many_files")
    }

    /// `input` with the agent's own names for the arguments.
    pub(super) fn own_input(self, payload: &Value, input: &Value) -> Value {
        let name = self.raw_call(payload).0;
        let renames = self.tools().iter().filter(|known| known.0 == name).flat_map(|known| known.2);
        rename(input.clone(), renames.map(|(own, ours)| (*ours, *own)))
    }
}

fn rename(mut input: Value, renames: impl Iterator<Item = (&'static str, &'static str)>) -> Value {
    if let Value::Object(fields) = &mut input {
        for (from, to) in renames {
            if let Some(value) = fields.shift_remove(from) {
                fields.insert(to.to_owned(), value);
            }
        }
    }
    input
}
