//! Hooks that were written for Codex. It follows Claude Code, but edits files by patches, and is strict with answers.

use serde_json::{Value, json};

use super::claude::{self, Claude};
use super::form::{self, BLOCKING_CODE, Fault, Form, HookRun, Printed, Rounds, can_block, overlaid, text_at, words};
use crate::adapters::{Call, Decision, Dialect, Reply, ToolKind, patch};
use crate::manifest::Hook;
use crate::manifest::HookEvent::{self, *};
use crate::sys::Env;

pub struct Codex;

fn their_call(call: &Call) -> Call {
    match (patch::of(call), call.command()) {
        (Some(text), _) => Call::new(patch::TOOL, json!({ "command": text })),
        (None, Some(line)) => Call::new("Bash", json!({ "command": line })),
        (None, None) => Dialect::Codex.their_call(call),
    }
}

impl Form for Codex {
    fn subjects(&self, at: HookRun<'_>) -> Option<Vec<String>> {
        Some(at.call.map_or_else(|| at.subject(), |call| self.aliases(&their_call(call).tool)))
    }

    fn aliases(&self, name: &str) -> Vec<String> {
        let groups: [&[&str]; 2] = [&[patch::TOOL, "Write", "Edit"], &["spawn_agent", "Agent"]];
        let group = groups.into_iter().find(|group| group.contains(&name));
        group.unwrap_or(&[name]).iter().map(|name| (*name).to_owned()).collect()
    }

    fn input(&self, at: HookRun<'_>) -> Value {
        let call = at.call.map(their_call);
        let mut input = Claude.input(HookRun { call: call.as_ref(), ..at });
        if at.hook.event == PostToolUse {
            let is_mcp = call.is_some_and(|call| call.kind() == ToolKind::Mcp);
            let text = at.result();
            input["tool_response"] =
                if is_mcp { json!({ "content": [{ "type": "text", "text": text }] }) } else { text.into() };
        }
        overlaid(&json!({ "model": "", "permission_mode": "default", "turn_id": "" }), &input)
    }

    /// Only exit code 0 has its JSON read, and code 2 needs a reason.
    fn read(&self, at: HookRun<'_>, printed: &Printed<'_>) -> Result<Reply, Fault> {
        let (event, output) = (at.hook.event, printed.stdout.trim());
        let mut reply = match (printed.code, form::object(output)) {
            (Some(BLOCKING_CODE), _) if can_block(event) && event != PreCompact => {
                form::denial(Some(printed.complaint().ok_or(Fault::Ended)?))
            }
            (Some(0), Some(answer)) => read_answer(at, &answer)?,
            (Some(0), None) if output.starts_with(['{', '[']) || (event.is_stop() && !output.is_empty()) => {
                return Err(form::malformed());
            }
            (Some(0), None) => {
                let is_heard = [SessionStart, SubagentStart, UserPromptSubmit].contains(&event);
                Reply { context: Vec::from_iter(words(output).filter(|_| is_heard)), ..Reply::default() }
            }
            _ => return Err(Fault::Ended),
        };
        if event == PostToolUse && reply.decision == Decision::Deny {
            (reply.decision, reply.output) = (Decision::Pass, reply.reasons.pop().map(Value::from));
        }
        Ok(reply)
    }

    /// Codex sets no limit.
    fn exceeded_cap(&self, _hook: &Hook, _rounds: Rounds, _env: &Env) -> Option<u32> {
        None
    }

    fn handler_keys(&self) -> &'static [&'static str] {
        &["command", "async", "onFailure"]
    }
}

fn read_answer(at: HookRun<'_>, answer: &Value) -> Result<Reply, Fault> {
    let event = at.hook.event;
    if [PreModelRequest, PostModelRequest].contains(&event) {
        let fields = answer.as_object().into_iter().flatten();
        return Ok(Reply {
            extras: fields.map(|(key, value)| (format!("/{key}"), value.clone())).collect(),
            ..Reply::default()
        });
    }
    if let Some(what) = refusal(event, answer).filter(|_| at.is_in_own_agent) {
        return Err(Fault::Printed(format!("answered with {what}, which Codex refuses")));
    }
    let mut reply = claude::read_answer(at, answer);
    if event == PostToolUse && at.is_in_own_agent && reply.halt.take().is_some() {
        reply.extras.extend([("/continue".to_owned(), false.into())]);
        reply.extras.extend(at.extras(answer, &["/stopReason"]));
    }
    if event == PreToolUse && reply.decision == Decision::Allow {
        // This is its way to say "with these arguments". It approves nothing.
        reply.decision = Decision::Pass;
    }
    if let (Some(call), Some(new)) = (at.call.filter(|_| !at.is_in_own_agent), reply.rewrite.clone()) {
        let files = patch::of(call).and(new["command"].as_str()).map(patch::calls);
        reply.rewrite = match files.as_deref() {
            None => Some(overlaid(&call.input, &new)),
            Some([file]) if file.tool == "Write" && call.tool == "Write" => Some(file.input.clone()),
            Some(_) => {
                reply.join(Reply::decided(Decision::Ask, "A hook wants to turn this edit into a patch.".into()));
                None
            }
        };
    }
    Ok(reply)
}

/// What in `answer` makes Codex take the hook for failed, and go on as if it had said nothing.
fn refusal(event: HookEvent, answer: &Value) -> Option<String> {
    let (own, specific): (&[&str], &[&str]) = match event {
        SessionStart | SubagentStart => (&[], &["additionalContext"]),
        UserPromptSubmit => (&["decision", "reason"], &["additionalContext"]),
        PreToolUse => (
            &["decision", "reason"],
            &["additionalContext", "permissionDecision", "permissionDecisionReason", "updatedInput"],
        ),
        PermissionRequest => (&[], &["decision"]),
        PostToolUse => (&["decision", "reason"], &["additionalContext"]),
        SubagentStop | Stop => (&["decision", "reason"], &[]),
        PreCompact | PostCompact | Interrupt | SessionEnd | PreModelRequest | PostModelRequest => (&[], &[]),
        PostToolUseFailure | Notification | StopFailure | Other => (&[], &[]),
    };
    let (inner, shared) =
        (&answer["hookSpecificOutput"], ["continue", "stopReason", "suppressOutput", "systemMessage"]);
    let keys = |object: &Value| Vec::from_iter(object.as_object().into_iter().flatten().map(|(key, _)| key.clone()));
    let is_known = |key: &str| {
        shared.contains(&key) || own.contains(&key) || (key == "hookSpecificOutput" && !specific.is_empty())
    };
    let unknown = keys(answer).into_iter().find(|key| !is_known(key));
    if let Some(key) =
        unknown.or(keys(inner).into_iter().find(|key| key != "hookEventName" && !specific.contains(&&**key)))
    {
        return Some(format!("`{key}`"));
    }
    let (permission, request) = (inner["permissionDecision"].as_str(), &inner["decision"]);
    let is_waiting = [PreToolUse, PermissionRequest].contains(&event);
    let has_reason = |pointer| text_at(answer, &[pointer]).is_some();
    let faults = [
        (inner.is_object() && inner["hookEventName"].is_null(), "no `hookEventName`"),
        (is_waiting && (answer["continue"] == false || answer["stopReason"].is_string()), "`continue`"),
        (event.is_tool_call() && answer["suppressOutput"] == true, "`suppressOutput`"),
        (answer["decision"].as_str().is_some_and(|word| word != "block"), "that `decision`"),
        (answer["decision"] == "block" && !has_reason("/reason"), "no reason"),
        (permission == Some("deny") && !has_reason("/hookSpecificOutput/permissionDecisionReason"), "no reason"),
        (permission.is_some_and(|word| !["allow", "deny"].contains(&word)), "that `permissionDecision`"),
        ((permission == Some("allow")) != inner["updatedInput"].is_object(), "only one of `allow` and `updatedInput`"),
        (request["interrupt"] == true, "`interrupt`"),
        (!request["updatedInput"].is_null(), "`updatedInput`"),
        (!request["updatedPermissions"].is_null(), "`updatedPermissions`"),
    ];
    faults.into_iter().find(|(holds, _)| *holds).map(|(_, what)| what.to_owned())
}
