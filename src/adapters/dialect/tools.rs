//! Translating an agent's names for tools and their arguments to Claude Code's, which are ours.

use std::fmt;

use serde_json::Value;

/// One of an agent's tools.
pub struct Tool {
    pub theirs: &'static str,
    pub ours: &'static str,
    /// The arguments that are named differently: their name, then ours.
    arguments: &'static [(&'static str, &'static str)],
}

impl Tool {
    pub const fn new(theirs: &'static str, ours: &'static str) -> Self {
        Self { theirs, ours, arguments: &[] }
    }

    pub const fn renaming(self, arguments: &'static [(&'static str, &'static str)]) -> Self {
        Self { arguments, ..self }
    }

    /// `input` with our names for the arguments.
    pub fn our_input(&self, input: Value) -> Value {
        rename(input, self.arguments.iter().copied())
    }

    /// `input` with the agent's names for the arguments.
    pub fn their_input(&self, input: Value) -> Value {
        rename(input, self.arguments.iter().map(|(theirs, ours)| (*ours, *theirs)))
    }
}

/// The tool that the agent calls `name`.
pub fn find<'a>(tools: &'a [Tool], name: &str) -> Option<&'a Tool> {
    tools.iter().find(|tool| tool.theirs == name)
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

/// A tool of an MCP server. It is displayed as our name for it.
pub struct McpTool<'a> {
    pub server: &'a str,
    pub tool: &'a str,
}

impl<'a> McpTool<'a> {
    /// Splits `name` after the longest server's name that fits. `prefix` gives what a server's tools start with.
    pub fn split(name: &'a str, servers: &[&'a str], prefix: fn(&str) -> String) -> Option<Self> {
        let fitting =
            servers.iter().filter_map(|server| Some(Self { server, tool: name.strip_prefix(&prefix(server))? }));
        fitting.max_by_key(|found| found.server.len())
    }
}

impl fmt::Display for McpTool<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "mcp__{}__{}", self.server, self.tool)
    }
}
