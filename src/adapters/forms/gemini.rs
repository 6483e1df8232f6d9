//! Hooks that were written for Gemini CLI.

use serde_json::{Value, json};

use super::form::{self, Fault, Form, HookRun, Printed, Rounds, object_at, overlaid, text_at, words};
use crate::adapters::{Decision, Dialect, Reply};
use crate::manifest::Hook;
use crate::manifest::HookEvent::*;
use crate::sys::Env;

const CAP: u32 = 100;
const EXTRAS: &[&str] = &["/hookSpecificOutput/clearContext", "/hookSpecificOutput/tailToolCallRequest"];

pub struct Gemini;

/// How the session began or ended, in Gemini CLI's words.
fn cause(at: HookRun<'_>) -> Option<String> {
    let cause = at.subject().pop()?;
    Some(match at.hook.event {
        SessionEnd if !["clear", "logout"].contains(&&*cause) => "exit".to_owned(),
        Notification if cause == "permission_prompt" => "ToolPermission".to_owned(),
        _ => cause,
    })
}

impl Form for Gemini {
    fn subjects(&self, at: HookRun<'_>) -> Option<Vec<String>> {
        match (at.call, at.hook.event) {
            (Some(call), _) => Some(vec![Dialect::Gemini.their_call(call).tool]),
            // It notifies of nothing else, and ignores a matcher there.
            (None, Notification) => (cause(at)? == "ToolPermission").then(Vec::new),
            (None, _) => Some(Vec::from_iter(cause(at))),
        }
    }

    fn input(&self, at: HookRun<'_>) -> Value {
        let mut input = json!({
            "session_id": at.session,
            "transcript_path": at.field("transcript_path"),
            "cwd": at.cwd.to_string_lossy(),
            "hook_event_name": at.written_event(),
            "timestamp": jiff::Timestamp::now(),
        });
        if let Some(call) = at.call {
            let theirs = Dialect::Gemini.their_call(call);
            (input["tool_name"], input["tool_input"]) = (theirs.tool.into(), theirs.input);
            if let Some((server, tool)) = call.mcp_parts() {
                input["mcp_context"] = json!({ "server_name": server, "tool_name": tool });
            }
        } else if let Some(name) = at.hook.event.subject() {
            input[name] = json!(cause(at));
        }
        let own = match at.hook.event {
            UserPromptSubmit => json!({ "prompt": at.field("prompt") }),
            PostToolUse => {
                let mut response = json!({ "llmContent": at.result(), "returnDisplay": at.result() });
                if let Some(error) = at.fields.get("error") {
                    response["error"] = json!({ "message": error });
                }
                json!({ "tool_response": response })
            }
            Stop => json!({
                "prompt": at.field("prompt").as_str().unwrap_or_default(),
                "prompt_response": at.field("last_assistant_message"),
                "stop_hook_active": at.sent_back > 0,
            }),
            Notification => json!({ "message": at.field("message"), "details": {} }),
            _ => Value::Null,
        };
        overlaid(&input, &own)
    }

    /// JSON on either stream outranks the exit code. Plain text is a message with code 0 or 1, and else a denial.
    fn read(&self, at: HookRun<'_>, printed: &Printed<'_>) -> Result<Reply, Fault> {
        let (event, code) = (at.hook.event, printed.code.ok_or(Fault::Ended)?);
        let output = words(printed.stdout).or_else(|| printed.complaint());
        let answer = match (output.as_deref().and_then(form::object), code) {
            (Some(answer), _) => answer,
            (None, 0) => json!({ "systemMessage": output }),
            (None, 2..) if output.is_some() => json!({ "decision": "deny", "reason": output }),
            (None, _) => return Err(Fault::Ended),
        };
        let reason = text_at(&answer, &["/reason"]);
        let mut reply = match (answer["decision"].as_str(), event) {
            (Some("deny" | "block"), UserPromptSubmit | PreToolUse | Stop) => form::denial(reason),
            (Some("deny" | "block"), PostToolUse) => Reply {
                output: Some(reason.unwrap_or("A hook has hidden this result.".into()).into()),
                ..Reply::default()
            },
            (Some("deny" | "block"), _) if code != 0 => return Err(Fault::Ended),
            (Some("ask"), PreToolUse) => {
                Reply { decision: Decision::Ask, ..form::denial(text_at(&answer, &["/systemMessage", "/reason"])) }
            }
            _ => Reply::default(),
        };
        reply.context.extend(text_at(&answer, &["/hookSpecificOutput/additionalContext"]));
        reply.notices.extend(text_at(&answer, &["/systemMessage"]));
        reply.extras = at.extras(&answer, EXTRAS);
        // Its arguments are merged into the model's.
        let changes = object_at(&answer, &["/hookSpecificOutput/tool_input"]).filter(|_| event == PreToolUse);
        if let Some((call, changes)) = at.call.map(|call| Dialect::Gemini.their_call(call)).zip(changes) {
            let changed = Dialect::Gemini.our_calls(&call.tool, overlaid(&call.input, &changes));
            reply.rewrite = changed.into_iter().next().map(|call| call.input);
        }
        if answer["continue"] == false && [UserPromptSubmit, PreToolUse, PostToolUse, Stop].contains(&event) {
            at.halt(&mut reply, text_at(&answer, &["/stopReason", "/reason"]));
        }
        Ok(reply)
    }

    fn exceeded_cap(&self, _hook: &Hook, rounds: Rounds, _env: &Env) -> Option<u32> {
        (rounds.since_last_tool >= CAP).then_some(CAP)
    }

    fn handler_keys(&self) -> &'static [&'static str] {
        &["command", "env", "sequential"]
    }
}
