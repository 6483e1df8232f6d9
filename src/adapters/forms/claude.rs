//! Hooks that were written for Claude Code, and those in `pack.json`.

use serde_json::{Value, json};

use super::form::{self, BLOCKING_CODE, Fault, Form, HookRun, Printed, Rounds, can_block, object_at, text_at, words};
use crate::adapters::{Decision, Reply};
use crate::manifest::Hook;
use crate::manifest::HookEvent::*;
use crate::sys::Env;

const DEFAULT_CAP: u32 = 8;
const PERMISSION: &str = "/hookSpecificOutput/permissionDecision";
const CONTEXT: &str = "/hookSpecificOutput/additionalContext";
const FIRST_MESSAGE: &str = "/hookSpecificOutput/initialUserMessage";
/// The fields of an answer that no other agent has a use for.
const EXTRAS: &[&str] = &[
    "/terminalSequence",
    "/hookSpecificOutput/watchPaths",
    "/hookSpecificOutput/reloadSkills",
    "/hookSpecificOutput/suppressOriginalPrompt",
    "/hookSpecificOutput/classifierContext",
    "/hookSpecificOutput/decision/updatedPermissions",
];

pub struct Claude;

impl Form for Claude {
    fn subjects(&self, at: HookRun<'_>) -> Option<Vec<String>> {
        Some(at.call.map_or_else(|| at.subject(), |call| self.aliases(at.hook.own_name(&call.tool))))
    }

    fn aliases(&self, name: &str) -> Vec<String> {
        [name].into_iter().chain((name == "Agent").then_some("Task")).map(str::to_owned).collect()
    }

    fn input(&self, at: HookRun<'_>) -> Value {
        let mut input = Value::Object(at.fields.clone());
        input["session_id"] = json!(at.session);
        input["cwd"] = json!(at.cwd.to_string_lossy());
        input["hook_event_name"] = at.written_event().into();
        if let Some(call) = at.call {
            input["tool_name"] = at.hook.own_name(&call.tool).into();
            input["tool_input"] = call.input.clone();
        }
        if at.hook.event.is_stop() {
            input["stop_hook_active"] = (at.sent_back > 0).into();
        }
        input
    }

    /// JSON counts whatever the exit code is, and code 2 objects whatever the JSON says.
    fn read(&self, at: HookRun<'_>, printed: &Printed<'_>) -> Result<Reply, Fault> {
        let (event, code) = (at.hook.event, printed.code.ok_or(Fault::Ended)?);
        // A hook may first say that it need not be waited for.
        let (output, _) = printed.split_off(|line| line["async"] == true);
        let mut reply = match form::object(&output) {
            Some(answer) => read_answer(at, &answer),
            None if code == BLOCKING_CODE && (can_block(event) || event == PostToolUseFailure) => Reply::default(),
            None if code != 0 => return Err(Fault::Ended),
            None if [SessionStart, UserPromptSubmit].contains(&event) => {
                Reply { context: Vec::from_iter(words(&output)), ..Reply::default() }
            }
            None if output.starts_with('{') => return Err(form::malformed()),
            None => Reply::default(),
        };
        if code == BLOCKING_CODE && !can_block(event) {
            let said = if event == PostToolUseFailure { &mut reply.context } else { &mut reply.notices };
            said.extend(printed.complaint());
        } else if code == BLOCKING_CODE && reply.halt.is_none() {
            let stated = reply.reasons.pop().filter(|_| reply.decision == Decision::Deny);
            let stated = stated.or_else(|| printed.complaint()).or_else(|| text_at(&form::object(&output)?, REASONS));
            (reply.decision, reply.reasons) = (Decision::Deny, Vec::from_iter(stated));
        }
        // Some hooks give their reason only as a message to the user, which not every agent shows.
        if reply.decision >= Decision::Ask && reply.reasons.is_empty() {
            reply.reasons.clone_from(&reply.notices);
        }
        Ok(reply)
    }

    /// A plugin's hook gets Claude Code's count, which each call of a tool starts anew.
    fn exceeded_cap(&self, hook: &Hook, rounds: Rounds, env: &Env) -> Option<u32> {
        let cap = env.var("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP").and_then(|cap| cap.trim().parse().ok());
        let count = if hook.original().is_some() { rounds.since_last_tool } else { rounds.in_turn };
        Some(cap.unwrap_or(DEFAULT_CAP)).filter(|cap| *cap != 0 && count >= *cap)
    }

    /// `once` has an effect only in a skill's front matter.
    fn handler_keys(&self) -> &'static [&'static str] {
        &[
            "command",
            "args",
            "shell",
            "if",
            "async",
            "asyncRewake",
            "rewakeMessage",
            "rewakeSummary",
            "onFailure",
            "once",
            "url",
            "headers",
            "allowedEnvVars",
        ]
    }
}

const REASONS: &[&str] =
    &["/hookSpecificOutput/permissionDecisionReason", "/hookSpecificOutput/decision/message", "/reason"];

/// What a JSON answer says.
pub fn read_answer(at: HookRun<'_>, answer: &Value) -> Reply {
    let (event, specific) = (at.hook.event, &answer["hookSpecificOutput"]);
    let output =
        ["updatedToolOutput", "updatedMCPToolOutput"].iter().map(|key| &specific[key]).find(|it| !it.is_null());
    let mut reply = Reply {
        decision: decision(at, answer),
        reasons: Vec::from_iter(text_at(answer, REASONS)),
        context: Vec::from_iter(text_at(answer, &[CONTEXT, "/additionalContext", "/additional_context"])),
        notices: Vec::from_iter(text_at(answer, &["/systemMessage"])),
        rewrite: object_at(answer, &["/hookSpecificOutput/updatedInput", "/hookSpecificOutput/decision/updatedInput"])
            .filter(|_| [PreToolUse, PermissionRequest].contains(&event)),
        output: output.filter(|_| event == PostToolUse).cloned(),
        halt: None,
        title: text_at(answer, &["/hookSpecificOutput/sessionTitle"]),
        extras: at.extras(answer, EXTRAS),
    };
    if at.is_in_own_agent {
        reply.extras.extend(at.extras(answer, &[FIRST_MESSAGE]));
    } else {
        reply.context.extend(text_at(answer, &[FIRST_MESSAGE]));
    }
    if event == PreToolUse && specific["permissionDecision"] == "defer" {
        reply.extras.push((PERMISSION.to_owned(), "defer".into()));
    }
    if event == PostToolUseFailure && answer["decision"] == "block" {
        reply.context.append(&mut reply.reasons);
    }
    // Context at a stop keeps the agent going, so that it can act on it.
    if event.is_stop() && text_at(answer, &[CONTEXT]).is_some() {
        reply.reasons.retain(|_| reply.decision == Decision::Deny);
        reply.reasons.append(&mut reply.context);
        reply.decision = Decision::Deny;
    }
    if answer["continue"] == false || specific["decision"]["interrupt"] == true {
        at.halt(&mut reply, text_at(answer, &["/stopReason"]));
    }
    reply
}

fn decision(at: HookRun<'_>, answer: &Value) -> Decision {
    let (event, specific) = (at.hook.event, &answer["hookSpecificOutput"]);
    let permission =
        if event == PermissionRequest { &specific["decision"]["behavior"] } else { &specific["permissionDecision"] };
    let permission = permission.as_str().filter(|_| [PreToolUse, PermissionRequest].contains(&event));
    match (permission, answer["decision"].as_str()) {
        _ if !can_block(event) => Decision::Pass,
        (Some("deny"), _) | (_, Some("block" | "deny")) => Decision::Deny,
        (Some("ask"), _) if event == PreToolUse => Decision::Ask,
        // No other agent can put a call off, and it must not simply run.
        (Some("defer"), _) if event == PreToolUse && !at.is_in_own_agent => Decision::Ask,
        (Some("allow"), _) => Decision::Allow,
        (_, Some("approve")) if event == PreToolUse => Decision::Allow,
        _ => Decision::Pass,
    }
}
