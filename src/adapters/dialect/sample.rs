//! Made-up payloads in each agent's form, which `pack test` puts before a pack's hooks.

use std::path::Path;

use serde_json::{Value, json};

use super::Dialect;
use crate::adapters::{Call, ToolKind, patch};
use crate::manifest::HookEvent::{self, *};

pub const SAMPLE_SESSION: &str = "00000000-0000-4000-8000-000000000000";
const PROMPT: &str = "Summarize notes.txt.";
const ANSWER: &str = "The file says hello.";
const OUTPUT: &str = "hello\n";
const ERROR: &str = "The sample call failed.";
const CALL_ID: &str = "call_sample";
const TIME: &str = "2026-01-01T00:00:00.000Z";
const MILLISECONDS: u64 = 1_767_225_600_000;

/// What is supposed to have happened.
#[derive(Clone, Copy)]
pub struct SampleEvent<'a> {
    pub event: HookEvent,
    /// The event under which the agent tells of it, with its own name for that.
    pub carrier: (HookEvent, &'a str),
    /// What a matcher is tried on, at an event that is about no tool.
    pub subject: &'a str,
    pub call: Option<&'a Call>,
    pub project: &'a Path,
    pub transcript: &'a Path,
}

/// What an agent would send, and what its transcript would hold by then.
pub struct Sample {
    pub payload: Value,
    pub prompt: &'static str,
    pub answer: &'static str,
    pub time: &'static str,
    /// The further lines of the transcript, which the dispatcher would wait for.
    pub records: String,
}

impl Dialect {
    /// How this agent would tell of `supposed`.
    pub fn sample(self, supposed: SampleEvent<'_>) -> Sample {
        let (at, _) = supposed.carrier;
        // An agent may tell of a subagent, or of a request for permission, only as a call of a tool.
        let implied = match supposed.event {
            SubagentStart | SubagentStop => Call::new(
                "Agent",
                json!({ "subagent_type": supposed.subject, "description": "Read", "prompt": PROMPT }),
            ),
            _ => Call::new("Bash", json!({ "command": "echo hello" })),
        };
        let call = supposed.call.unwrap_or(&implied);
        let mut payload = self.envelope(supposed);
        add(
            &mut payload,
            if at.is_tool_call() { self.tool_fields(supposed, call) } else { self.fields(supposed, call) },
        );
        let mut records = self.transcript_mark(&payload).map(|mark| format!("{{{mark}}}\n")).unwrap_or_default();
        if self == Self::Codex && at == PostToolUse {
            let code = u8::from(supposed.event == PostToolUseFailure);
            let ended = json!({ "type": "exec_command_end", "call_id": CALL_ID, "exit_code": code });
            records += &format!("{}\n", json!({ "timestamp": TIME, "type": "event_msg", "payload": ended }));
        }
        Sample { payload, prompt: PROMPT, answer: ANSWER, time: TIME, records }
    }

    /// The fields that every payload has.
    fn envelope(self, SampleEvent { carrier: (_, name), project, transcript, .. }: SampleEvent<'_>) -> Value {
        let (cwd, transcript) = (project.to_string_lossy(), transcript.to_string_lossy());
        let mut shared =
            json!({ "session_id": SAMPLE_SESSION, "transcript_path": transcript, "cwd": cwd, "hook_event_name": name });
        let own = match self {
            Self::Claude => json!({ "permission_mode": "default" }),
            Self::Codex => json!({ "permission_mode": "default", "model": "sample", "turn_id": "1" }),
            Self::Gemini => json!({ "timestamp": TIME }),
            Self::Cursor => json!({
                "conversation_id": SAMPLE_SESSION, "generation_id": "1", "model": "sample",
                "cursor_version": "0.0.0", "workspace_roots": [cwd],
            }),
            Self::Copilot => {
                return json!({
                    "sessionId": SAMPLE_SESSION, "timestamp": MILLISECONDS, "cwd": cwd, "transcriptPath": transcript,
                });
            }
            Self::OpenCode => return json!({ "session_id": SAMPLE_SESSION, "cwd": cwd }),
        };
        add(&mut shared, own);
        shared
    }

    /// The fields of an event that is about no tool.
    fn fields(self, SampleEvent { event, carrier: (at, _), subject, .. }: SampleEvent<'_>, call: &Call) -> Value {
        match (at, self) {
            (SessionStart, Self::Copilot) if subject == "startup" => json!({ "source": "new" }),
            (SessionStart, _) => json!({ "source": subject }),
            (UserPromptSubmit, _) => json!({ "prompt": PROMPT }),
            (SubagentStart | SubagentStop, Self::Copilot) => json!({ "agentName": subject, "response": ANSWER }),
            (SubagentStop, Self::Cursor) => {
                json!({ "subagent_type": subject, "status": "completed", "summary": ANSWER })
            }
            (SubagentStart, _) => json!({ "agent_id": "sample", "agent_type": subject }),
            (SubagentStop, _) => json!({
                "agent_id": "sample", "agent_type": subject, "stop_hook_active": false, "last_assistant_message": ANSWER,
            }),
            (Notification, Self::Gemini) => {
                let details = match (call.command(), call.path()) {
                    (Some(command), _) => json!({ "type": "exec", "command": command }),
                    (_, Some(path)) => json!({ "type": "edit", "filePath": path, "newContent": OUTPUT }),
                    _ => json!({ "type": "info", "urls": ["https://example.com/"], "prompt": PROMPT }),
                };
                json!({ "notification_type": "ToolPermission", "message": "A tool needs permission.", "details": details })
            }
            (Notification, _) => json!({ "notification_type": subject, "message": "The agent is waiting for you." }),
            (Stop, Self::Cursor) if event == StopFailure => json!({ "status": "error", "loop_count": 0 }),
            (Stop, Self::Cursor) if event == Interrupt => json!({ "status": "aborted", "loop_count": 0 }),
            (Stop, Self::Cursor) => json!({ "status": "completed", "loop_count": 0 }),
            (Stop, Self::Copilot) => json!({ "stopReason": "end_turn" }),
            (Stop, Self::Gemini) => json!({ "prompt": PROMPT, "prompt_response": ANSWER, "stop_hook_active": false }),
            (Stop, _) => json!({ "stop_hook_active": false, "last_assistant_message": ANSWER }),
            (StopFailure, Self::Copilot) => {
                json!({ "error": { "message": ERROR }, "errorContext": "model_call", "recoverable": false })
            }
            (StopFailure, _) => json!({ "error": subject, "error_details": ERROR }),
            (PreCompact | PostCompact, _) => json!({ "trigger": if event == at { subject } else { "manual" } }),
            (SessionEnd, _) => json!({ "reason": subject }),
            (PreToolUse | PermissionRequest | PostToolUse | PostToolUseFailure, _) => json!({}),
            (Interrupt | PreModelRequest | PostModelRequest | Other, _) => json!({}),
        }
    }

    /// The fields of an event that is about `call`.
    fn tool_fields(self, supposed: SampleEvent<'_>, call: &Call) -> Value {
        let Call { tool, input } = match patch::of(call).filter(|_| self == Self::Codex) {
            Some(patch) => Call::new(patch::TOOL, json!({ "command": patch })),
            None => self.their_call(call),
        };
        let mut fields = match self {
            Self::Copilot if supposed.carrier.0 == PermissionRequest => json!({ "toolName": tool, "toolInput": input }),
            Self::Copilot => json!({ "toolName": tool, "toolArgs": input }),
            _ => json!({ "tool_name": tool, "tool_input": input, "tool_use_id": CALL_ID }),
        };
        if let Some((server, tool)) = call.mcp_parts() {
            let named = match self {
                Self::Gemini => json!({ "mcp_context": { "server_name": server, "tool_name": tool } }),
                Self::OpenCode => json!({ "servers": [server] }),
                Self::Claude | Self::Codex | Self::Copilot | Self::Cursor => json!({}),
            };
            add(&mut fields, named);
        }
        match supposed.carrier.0 {
            PostToolUse => add(&mut fields, self.result(call, supposed.event == PostToolUseFailure)),
            PostToolUseFailure if self == Self::Cursor => fields["error_message"] = ERROR.into(),
            PostToolUseFailure => add(&mut fields, json!({ "error": ERROR, "is_interrupt": false })),
            _ => {}
        }
        fields
    }

    /// The fields that hold the result of `call`.
    fn result(self, call: &Call, has_failed: bool) -> Value {
        let (code, blocks) = (u8::from(has_failed), json!([{ "type": "text", "text": OUTPUT }]));
        let response = match (self, call.kind()) {
            (Self::Claude, ToolKind::Shell) => json!({ "stdout": OUTPUT, "stderr": "", "interrupted": false }),
            (Self::Claude, ToolKind::Write) => json!({ "filePath": call.path(), "success": true }),
            (Self::Claude, ToolKind::Read) => {
                json!({ "type": "text", "file": { "filePath": call.path(), "content": OUTPUT } })
            }
            (Self::Claude, ToolKind::Mcp) => blocks,
            (Self::Claude, ToolKind::Other) => json!({ "content": blocks }),
            (Self::Codex, ToolKind::Mcp) => json!({ "content": blocks, "isError": has_failed }),
            (Self::Codex, _) => OUTPUT.into(),
            (Self::Gemini, _) if has_failed => json!({ "llmContent": ERROR, "error": { "message": ERROR } }),
            (Self::Gemini, _) => json!({ "llmContent": OUTPUT, "returnDisplay": OUTPUT }),
            (Self::Cursor, _) => return json!({ "tool_output": OUTPUT }),
            (Self::OpenCode, _) => return json!({ "tool_response": OUTPUT, "exit_code": code }),
            (Self::Copilot, kind) => {
                let ending = (kind == ToolKind::Shell).then(|| format!("<exited with exit code {code}>"));
                let text = format!("{OUTPUT}{}", ending.unwrap_or_default());
                return json!({ "toolResult": { "resultType": "success", "textResultForLlm": text } });
            }
        };
        json!({ "tool_response": response })
    }
}

fn add(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more);
    }
}
