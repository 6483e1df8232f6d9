//! Hooks that were written for Copilot CLI. An event that starts with a capital gets its fields in snake case.

use serde_json::{Value, json};

use super::form::{self, BLOCKING_CODE, Fault, Form, HookRun, Printed, Rounds, object_at, overlaid, text_at, words};
use crate::adapters::{Decision, Dialect, Reply, ToolKind};
use crate::manifest::Hook;
use crate::manifest::HookEvent::*;
use crate::sys::Env;

const CAP: u32 = 8;

pub struct Copilot;

fn has_snake_case(at: HookRun<'_>) -> bool {
    at.written_event().starts_with(char::is_uppercase)
}

/// The keys of `object` in snake case, with the two that change further.
fn in_snake_case(object: &Value) -> Value {
    let snake = |key: &str| match key {
        "toolArgs" => "tool_input".to_owned(),
        "response" => "last_assistant_message".to_owned(),
        _ => key.chars().flat_map(|it| it.is_uppercase().then_some('_').into_iter().chain(it.to_lowercase())).collect(),
    };
    let field = |(key, value): (&String, &Value)| {
        (snake(key), if key == "toolResult" { in_snake_case(value) } else { value.clone() })
    };
    Value::Object(object.as_object().into_iter().flatten().map(field).collect())
}

impl Form for Copilot {
    fn subjects(&self, at: HookRun<'_>) -> Option<Vec<String>> {
        let Some(call) = at.call else {
            return Some(if [Notification, PreCompact, SubagentStart].contains(&at.hook.event) {
                at.subject()
            } else {
                Vec::new()
            });
        };
        Some(
            [Dialect::Copilot.their_call(call).tool]
                .into_iter()
                .chain(has_snake_case(at).then(|| call.tool.clone()))
                .collect(),
        )
    }

    fn input(&self, at: HookRun<'_>) -> Value {
        let (event, now) = (at.hook.event, jiff::Timestamp::now());
        let mut input =
            json!({ "sessionId": at.session, "timestamp": now.as_millisecond(), "cwd": at.cwd.to_string_lossy() });
        if let Some(call) = at.call {
            let theirs = Dialect::Copilot.their_call(call);
            let keeps_our_name = has_snake_case(at) && call.kind() != ToolKind::Mcp;
            input["toolName"] = json!(if keeps_our_name { &call.tool } else { &theirs.tool });
            input[if event == PermissionRequest { "toolInput" } else { "toolArgs" }] = theirs.input;
        }
        let (transcript, kind) = (at.field("transcript_path"), at.field("agent_type"));
        let subagent = json!({ "transcriptPath": transcript, "agentId": at.field("agent_id"), "agentType": kind, "agentName": kind });
        let stop =
            json!({ "transcriptPath": transcript, "stopReason": "end_turn", "stop_hook_active": at.sent_back > 0 });
        let own = match event {
            SessionStart => json!({ "source": if *at.field("source") == "startup" { "new" } else { "resume" } }),
            SubagentStart => subagent,
            UserPromptSubmit => json!({ "prompt": at.field("prompt") }),
            PostToolUse => json!({ "toolResult": { "resultType": "success", "textResultForLlm": at.result() } }),
            PostToolUseFailure => json!({ "error": at.field("error") }),
            Notification => {
                json!({ "message": at.field("message"), "notification_type": at.field("notification_type") })
            }
            SubagentStop => {
                overlaid(&overlaid(&subagent, &stop), &json!({ "response": at.field("last_assistant_message") }))
            }
            Stop => stop,
            StopFailure => {
                let error = json!({ "name": at.field("error"), "message": at.field("error_details") });
                json!({ "error": error, "errorContext": "model_call", "recoverable": false })
            }
            PreCompact => json!({
                "transcriptPath": transcript, "trigger": at.field("trigger"), "customInstructions": at.field("custom_instructions"),
            }),
            SessionEnd => json!({ "reason": "complete" }),
            PreToolUse | PermissionRequest | Interrupt | PostCompact | PreModelRequest | PostModelRequest | Other => {
                Value::Null
            }
        };
        let input = overlaid(&input, &own);
        if !has_snake_case(at) {
            return input;
        }
        overlaid(&in_snake_case(&input), &json!({ "hook_event_name": at.written_event(), "timestamp": now }))
    }

    /// Before a tool, any exit code but 0 denies the call. A timeout does not.
    fn read(&self, at: HookRun<'_>, printed: &Printed<'_>) -> Result<Reply, Fault> {
        let (event, code) = (at.hook.event, printed.code.ok_or(Fault::Ended)?);
        let (output, progress) = printed.split_off(|line| line["type"] == "progress");
        let whole = form::object(&output).unwrap_or_default();
        // It also reads the answers of hooks that were written for Claude Code.
        let answer = overlaid(&whole["hookSpecificOutput"], &whole);
        let reason = text_at(&answer, &["/permissionDecisionReason", "/message", "/reason"]);
        let word = |key: &str| answer[key].as_str();
        let mut reply = match (event, code) {
            (PreToolUse, 1..) | (PermissionRequest, BLOCKING_CODE) => form::denial(reason),
            (PostToolUseFailure, BLOCKING_CODE) if whole.is_null() => {
                Reply { context: Vec::from_iter(words(&output)), ..Reply::default() }
            }
            (PreToolUse | PermissionRequest, 0) => {
                let decision = match word(if event == PreToolUse { "permissionDecision" } else { "behavior" }) {
                    Some("deny") => Decision::Deny,
                    Some("ask") if event == PreToolUse => Decision::Ask,
                    Some("allow") => Decision::Allow,
                    _ => Decision::Pass,
                };
                Reply { decision, ..form::denial(reason) }
            }
            (UserPromptSubmit | SubagentStop | Stop, 0) if word("decision") == Some("block") => form::denial(reason),
            (PostToolUse, 0) if word("decision") == Some("block") => {
                Reply { output: Some(reason.unwrap_or_default().into()), ..Reply::default() }
            }
            (_, 0) | (PostToolUseFailure, BLOCKING_CODE) => Reply::default(),
            _ => return Err(Fault::Ended),
        };
        reply.notices.extend(
            progress.iter().filter(|line| line["temporary"] != true).filter_map(|line| text_at(line, &["/message"])),
        );
        reply.context.extend(text_at(&answer, &["/additionalContext"]));
        let result = answer.pointer("/modifiedResult/textResultForLlm").filter(|_| event == PostToolUse);
        reply.output = reply.output.or(result.cloned());
        reply.extras = at.extras(&answer, &["/modifiedResponse"]);
        let arguments = object_at(&answer, &["/modifiedArgs", "/updatedInput"]).filter(|_| event == PreToolUse);
        if let Some((call, arguments)) = at.call.map(|call| Dialect::Copilot.their_call(call)).zip(arguments) {
            reply.rewrite = Dialect::Copilot.our_calls(&call.tool, arguments).into_iter().next().map(|call| call.input);
        }
        if event == PermissionRequest && reply.decision == Decision::Deny && answer["interrupt"] == true {
            at.halt(&mut reply, None);
        }
        Ok(reply)
    }

    fn exceeded_cap(&self, _hook: &Hook, rounds: Rounds, _env: &Env) -> Option<u32> {
        (rounds.in_turn >= CAP).then_some(CAP)
    }

    fn handler_keys(&self) -> &'static [&'static str] {
        &[
            "bash",
            "powershell",
            "command",
            "exec",
            "args",
            "cwd",
            "env",
            "timeoutSec",
            "url",
            "headers",
            "allowedEnvVars",
        ]
    }
}
