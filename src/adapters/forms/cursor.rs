//! Hooks that were written for Cursor. This follows its documentation, and has not been run against the real program.

use serde_json::{Value, json};

use super::form::{self, BLOCKING_CODE, Fault, Form, HookRun, Printed, Rounds, object_at, overlaid, text_at};
use crate::adapters::{Call, Decision, Dialect, Reply, ToolKind};
use crate::manifest::Hook;
use crate::manifest::HookEvent::*;
use crate::sys::Env;

const DEFAULT_CAP: u32 = 5;

pub struct Cursor;

fn tool_name(call: &Call) -> String {
    if call.kind() == ToolKind::Write { "Write".to_owned() } else { Dialect::Cursor.their_call(call).tool }
}

/// The fields that tell of a call. Some of its events are for one kind of tool, and have fields of their own.
fn call_fields(at: HookRun<'_>, call: &Call) -> Value {
    let (input, path) = (&call.input, call.path());
    let mcp_tool = call.mcp_parts().map(|(_, tool)| tool);
    match at.written_event() {
        "beforeShellExecution" => json!({ "command": input["command"] }),
        "afterShellExecution" => json!({ "command": input["command"], "output": at.result() }),
        "beforeMCPExecution" => json!({ "tool_name": mcp_tool, "tool_input": input.to_string() }),
        "afterMCPExecution" => json!({
            "tool_name": mcp_tool, "tool_input": input.to_string(), "result_json": at.field("tool_response").to_string(),
        }),
        "beforeReadFile" => {
            let content = path.and_then(|path| crate::files::read_text(path.as_ref(), 16 << 20).ok());
            json!({ "file_path": path, "content": content.unwrap_or_default(), "attachments": [] })
        }
        "afterFileEdit" => {
            let edit =
                json!({ "old_string": input["old_string"].as_str().unwrap_or_default(), "new_string": call.content() });
            json!({ "file_path": path, "edits": [edit] })
        }
        "postToolUse" => json!({ "tool_name": tool_name(call), "tool_input": input, "tool_output": at.result() }),
        "postToolUseFailure" => json!({
            "tool_name": tool_name(call), "tool_input": input, "error_message": at.field("error"), "failure_type": "error",
        }),
        _ => json!({ "tool_name": tool_name(call), "tool_input": input }),
    }
}

impl Form for Cursor {
    fn subjects(&self, at: HookRun<'_>) -> Option<Vec<String>> {
        let Some(call) = at.call else {
            return Some(if [SubagentStart, SubagentStop].contains(&at.hook.event) {
                at.subject()
            } else {
                Vec::new()
            });
        };
        let is_meant = match at.written_event() {
            "beforeShellExecution" | "afterShellExecution" => return Some(vec![call.command()?.to_owned()]),
            "beforeMCPExecution" | "afterMCPExecution" => call.kind() == ToolKind::Mcp,
            "beforeReadFile" => call.tool == "Read",
            "afterFileEdit" => call.kind() == ToolKind::Write,
            _ => true,
        };
        is_meant.then(|| vec![tool_name(call)])
    }

    fn input(&self, at: HookRun<'_>) -> Value {
        let shared = json!({
            "conversation_id": at.session,
            "session_id": at.session,
            "generation_id": "",
            "hook_event_name": at.written_event(),
            "workspace_roots": [at.project.to_string_lossy()],
            "cwd": at.cwd.to_string_lossy(),
            "transcript_path": at.field("transcript_path"),
        });
        let (kind, message) = (at.field("agent_type"), at.field("last_assistant_message"));
        let own = match (at.call, at.hook.event) {
            (Some(call), _) => call_fields(at, call),
            (None, UserPromptSubmit) => json!({ "prompt": at.field("prompt"), "attachments": [] }),
            (None, SubagentStart) => json!({ "subagent_id": at.field("agent_id"), "subagent_type": kind }),
            (None, SubagentStop) => {
                json!({ "subagent_type": kind, "status": "completed", "summary": message, "loop_count": at.sent_back })
            }
            (None, Stop) => json!({ "status": "completed", "loop_count": at.sent_back, "text": message }),
            (None, PreCompact) => json!({ "trigger": at.field("trigger") }),
            (None, SessionEnd) => json!({ "reason": at.field("reason") }),
            (None, _) => Value::Null,
        };
        overlaid(&shared, &own)
    }

    fn read(&self, at: HookRun<'_>, printed: &Printed<'_>) -> Result<Reply, Fault> {
        let event = at.hook.event;
        let is_gate = [UserPromptSubmit, PreToolUse, SubagentStart].contains(&event);
        let is_blocked = is_gate && printed.code == Some(BLOCKING_CODE);
        let answer = match form::object(printed.stdout) {
            _ if !is_blocked && printed.code != Some(0) => return Err(Fault::Ended),
            None if !is_blocked && printed.stdout.trim_start().starts_with('{') => return Err(form::malformed()),
            answer => answer.unwrap_or_default(),
        };
        let for_user = text_at(&answer, &["/user_message", "/userMessage"]);
        let reason = text_at(&answer, &["/agent_message", "/agentMessage"]).or(for_user.clone());
        let follow_up = text_at(&answer, &["/followup_message"]).filter(|_| at.written_event() != "afterAgentResponse");
        // Its "allow" skips no approval, and so says nothing.
        let mut reply = match answer["permission"].as_str() {
            _ if is_blocked => form::denial(reason.or_else(|| printed.complaint())),
            _ if event == UserPromptSubmit && answer["continue"] == false => form::denial(reason),
            _ if event.is_stop() && follow_up.is_some() => form::denial(follow_up),
            Some("deny") if is_gate => form::denial(reason),
            Some("ask") if event == PreToolUse => Reply { decision: Decision::Ask, ..form::denial(reason) },
            _ => Reply::default(),
        };
        reply.notices.extend(for_user);
        reply.context.extend(text_at(&answer, &["/additional_context"]));
        reply.rewrite = object_at(&answer, &["/updated_input"]).filter(|_| event == PreToolUse);
        reply.output =
            answer.get("updated_mcp_tool_output").filter(|it| event == PostToolUse && !it.is_null()).cloned();
        reply.extras = at.extras(&answer, &["/env"]);
        Ok(reply)
    }

    /// A `loop_limit` of null is no limit.
    fn exceeded_cap(&self, hook: &Hook, rounds: Rounds, _env: &Env) -> Option<u32> {
        let cap = match hook.original()?.handler.get("loop_limit") {
            Some(limit) => limit.as_u64()?.try_into().ok()?,
            None => DEFAULT_CAP,
        };
        (rounds.in_turn >= cap).then_some(cap)
    }

    fn handler_keys(&self) -> &'static [&'static str] {
        &["command", "failClosed", "loop_limit"]
    }
}
