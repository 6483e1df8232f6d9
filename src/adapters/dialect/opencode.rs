//! OpenCode. It has no command hooks, so this protocol is spoken by our own JavaScript plugin, `plugin.js`.

use serde_json::{Value, json};

use super::answer::{Answer, without_nulls};
use super::protocol::Protocol;
use super::tools::{McpTool, Tool};
use crate::sys::Env;

const TOOLS: &[Tool] = &[
    Tool::new("bash", "Bash"),
    Tool::new("write", "Write").renaming(&[("filePath", "file_path")]),
    Tool::new("edit", "Edit").renaming(&[
        ("filePath", "file_path"),
        ("oldString", "old_string"),
        ("newString", "new_string"),
        ("replaceAll", "replace_all"),
    ]),
    Tool::new("read", "Read").renaming(&[("filePath", "file_path")]),
    Tool::new("grep", "Grep"),
    Tool::new("glob", "Glob"),
    Tool::new("webfetch", "WebFetch"),
    Tool::new("websearch", "WebSearch"),
    Tool::new("todowrite", "TodoWrite"),
    Tool::new("skill", "Skill").renaming(&[("name", "skill")]),
    Tool::new("task", "Agent"),
];

pub struct OpenCode;

impl Protocol for OpenCode {
    fn tools(&self) -> &'static [Tool] {
        TOOLS
    }

    /// The plugin lists every server that OpenCode has, the user's own too.
    fn mcp_tool<'a>(&self, name: &'a str, payload: &'a Value, servers: &[&'a str]) -> Option<McpTool<'a>> {
        let listed = payload["servers"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let servers: Vec<_> = servers.iter().copied().chain(listed).collect();
        McpTool::split(name, &servers, |server| format!("{}_", server.replace(['.', '/'], "_")))
    }

    fn start_folder<'a>(&self, _payload: &'a Value, _env: &'a Env) -> Option<&'a str> {
        None
    }

    fn write(&self, answer: Answer) -> Option<Value> {
        Some(without_nulls(json!({
            "deny": answer.reason,
            "context": answer.context,
            "notice": answer.notice,
            "args": answer.rewrite,
        })))
    }
}
