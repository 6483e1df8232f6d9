//! Reading what an agent sends.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::Dialect;
use crate::adapters::event::HookInput;
use crate::manifest::HookEvent;
use crate::sys::Env;

/// The first of `keys` that `payload` has.
fn first<'a>(payload: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter().map(|key| &payload[key]).find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

impl Dialect {
    /// The agent that really called, if it is one that also runs this agent's hooks. It has a dispatcher of its own.
    pub fn impostor(self, payload: &Value, env: &Env) -> Option<Self> {
        match self {
            Self::Claude if payload.get("cursor_version").is_some() => Some(Self::Cursor),
            Self::Claude if env.var("COPILOT_PROJECT_DIR").is_some() && payload.get("timestamp").is_some() => {
                Some(Self::Copilot)
            }
            _ => None,
        }
    }

    /// Where the session started, from whatever the model's `cd` does not move.
    pub fn start(self, payload: &Value, env: &Env) -> PathBuf {
        let named = match self {
            Self::Claude => env.var("CLAUDE_PROJECT_DIR"),
            Self::Codex | Self::OpenCode => None,
            Self::Gemini => env.var("GEMINI_PROJECT_DIR").or(payload["cwd"].as_str()),
            Self::Copilot => env.var("COPILOT_PROJECT_DIR").or(payload["cwd"].as_str()),
            Self::Cursor => payload["workspace_roots"][0].as_str().or(env.var("CURSOR_PROJECT_DIR")),
        };
        named.map_or_else(|| env.cwd.clone(), |folder| env.cwd.join(folder))
    }

    pub fn read(self, moment: HookEvent, payload: &Value, env: &Env, servers: &[&str]) -> HookInput {
        let start = self.start(payload, env);
        let mut cwd = start.join(payload["cwd"].as_str().unwrap_or_default());
        let is_tool = matches!(moment, HookEvent::PreToolUse | HookEvent::PostToolUse);
        let mut calls = if is_tool { self.calls(payload, servers) } else { Vec::new() };
        for call in &mut calls {
            if call.command().is_some() {
                cwd.extend(first(&call.input, &["dir_path", "workdir", "working_directory"]).as_str());
            } else if let Some(path) = call.path().filter(|_| call.input["file_path"].is_string()) {
                // Scripts written for Claude Code count on absolute paths.
                call.input["file_path"] = json!(cwd.join(path));
            }
        }
        let is_aside = matches!(moment, HookEvent::UserPromptSubmit | HookEvent::Stop)
            && (!payload["parentAgentId"].is_null()
                || payload["status"].as_str().is_some_and(|status| status != "completed"));
        let session =
            first(payload, &["conversation_id", "session_id", "sessionId"]).as_str().unwrap_or_default().to_owned();
        HookInput {
            session,
            start,
            cwd: cwd.components().collect(),
            calls,
            fields: self.fields(moment, payload),
            is_aside,
        }
    }

    fn fields(self, moment: HookEvent, payload: &Value) -> Map<String, Value> {
        let mut fields =
            payload.as_object().filter(|_| matches!(self, Self::Claude | Self::Codex)).cloned().unwrap_or_default();
        let mut set = |name: &str, keys: &[&str], default: &str| {
            let value = first(payload, keys);
            fields.insert(name.to_owned(), if value.is_null() { default.into() } else { value.clone() });
        };
        set("transcript_path", &["transcript_path", "transcriptPath"], "");
        match moment {
            HookEvent::SessionStart if payload["source"] == "new" => set("source", &[], "startup"),
            HookEvent::SessionStart => set("source", &["source"], "startup"),
            HookEvent::UserPromptSubmit => set("prompt", &["prompt"], ""),
            HookEvent::Stop => set("last_assistant_message", &["last_assistant_message", "prompt_response"], ""),
            HookEvent::SessionEnd => set("reason", &["reason"], "other"),
            HookEvent::PostToolUse if self != Self::Claude => {
                _ = fields.insert("tool_response".into(), self.response(payload))
            }
            HookEvent::PostToolUse | HookEvent::PreToolUse | HookEvent::SubagentStart => {}
        }
        fields
    }

    fn response(self, payload: &Value) -> Value {
        let response = first(payload, &["tool_response", "toolResult", "tool_output"]);
        let inner = first(response, &["llmContent", "textResultForLlm", "content"]);
        let response = if inner.is_null() { response } else { inner };
        match response.as_str().filter(|_| self.calls(payload, &[]).iter().any(|call| call.command().is_some())) {
            Some(output) => json!({ "stdout": output, "stderr": "", "interrupted": false }),
            None => response.clone(),
        }
    }
}
