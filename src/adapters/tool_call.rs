//! A tool call. Tools have Claude Code's names and arguments, whichever agent called them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One call of a tool, with its arguments.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub tool: String,
    pub input: Value,
}

/// The groups of tools that a rule can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolKind {
    Shell,
    /// Creating, editing or deleting a file. Agents differ in which of those a change is.
    #[serde(alias = "edit")]
    Write,
    Read,
    Mcp,
    Other,
}

impl ToolKind {
    pub fn of(tool: &str) -> Self {
        match tool {
            "Bash" => Self::Shell,
            "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => Self::Write,
            "Read" | "Grep" => Self::Read,
            name if name.starts_with("mcp__") => Self::Mcp,
            _ => Self::Other,
        }
    }
}

impl Call {
    pub fn new(tool: &str, input: Value) -> Self {
        Self { tool: tool.to_owned(), input }
    }

    pub fn kind(&self) -> ToolKind {
        ToolKind::of(&self.tool)
    }

    /// The server and the tool, if this is a call of an MCP tool.
    pub fn mcp_parts(&self) -> Option<(&str, &str)> {
        self.tool.strip_prefix("mcp__")?.split_once("__")
    }

    /// The line that a shell call runs.
    pub fn command(&self) -> Option<&str> {
        self.input["command"].as_str().filter(|_| self.kind() == ToolKind::Shell)
    }

    /// The file that a read or a write names.
    pub fn path(&self) -> Option<&str> {
        let path = ["file_path", "notebook_path", "path"].iter().find_map(|key| self.input[key].as_str());
        path.filter(|_| matches!(self.kind(), ToolKind::Write | ToolKind::Read))
    }

    /// The text that a write adds, or another tool's arguments as JSON.
    pub fn content(&self) -> String {
        if self.kind() != ToolKind::Write {
            return self.input.to_string();
        }
        let edits = self.input["edits"].as_array().into_iter().flatten().map(|edit| &edit["new_string"]);
        let texts = ["content", "new_string", "new_source"].iter().map(|key| &self.input[key]).chain(edits);
        crate::text::join(texts.filter_map(Value::as_str), "\n")
    }
}

/// The text in a tool's result, whichever shape that has.
pub fn result_text(result: &Value) -> String {
    match result {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(blocks) => crate::text::join(blocks.iter().map(result_text), "\n"),
        _ if result["stdout"].is_string() => {
            let streams = ["stdout", "stderr"].iter().filter_map(|key| result[key].as_str());
            crate::text::join(streams.filter(|text| !text.is_empty()), "\n")
        }
        _ => {
            let inner = ["text", "content", "file"].iter().find_map(|key| result.get(key));
            inner.map_or_else(|| result.to_string(), result_text)
        }
    }
}
