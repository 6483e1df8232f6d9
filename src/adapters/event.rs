//! The one event model. Tools have Claude Code's names and arguments, whichever agent called them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub tool: String,
    pub input: Value,
}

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

    pub fn command(&self) -> Option<&str> {
        self.input["command"].as_str().filter(|_| self.kind() == ToolKind::Shell)
    }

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

/// What an agent told us.
#[derive(Clone, Debug, Default)]
pub struct HookInput {
    pub session: String,
    /// Where the session started. The model cannot change it.
    pub start: PathBuf,
    /// Where the tool would run.
    pub cwd: PathBuf,
    /// One call; or for a patch, one for each file.
    pub calls: Vec<Call>,
    /// The further fields of Claude Code's hook JSON for this moment.
    pub fields: Map<String, Value>,
    /// A subagent's prompt or stop, or a turn that the user broke off: no turn of the conversation.
    pub is_aside: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    #[default]
    Pass,
    /// Go ahead without the agent's own prompt.
    Allow,
    Ask,
    /// Refuse the call or prompt, object to the result, or send the agent back to work.
    Deny,
}

/// What we tell the agent.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub decision: Decision,
    pub reasons: Vec<String>,
    /// For the model.
    pub context: Vec<String>,
    /// For the user.
    pub notices: Vec<String>,
    /// The call's new arguments.
    pub rewrite: Option<Value>,
}

impl Reply {
    pub fn decided(decision: Decision, reason: String) -> Self {
        Self { decision, reasons: vec![reason], ..Self::default() }
    }

    /// The strictest decision wins, with the reasons of all who made it.
    pub fn join(&mut self, other: Self) {
        if other.decision > self.decision {
            (self.decision, self.reasons) = (other.decision, Vec::new());
        }
        for reason in other.reasons.into_iter().filter(|_| other.decision == self.decision) {
            if !self.reasons.contains(&reason) {
                self.reasons.push(reason);
            }
        }
        self.context.extend(other.context);
        self.notices.extend(other.notices);
        self.rewrite = self.rewrite.take().or(other.rewrite);
    }
}
