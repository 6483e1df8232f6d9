//! Tables of what hooks print, and what that means in each format.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::{Fault, HookRun, Printed};
use crate::adapters::Decision::{self, Allow, Ask, Deny, Pass};
use crate::adapters::{Call, Reply};
use crate::manifest::Hook;
use crate::manifest::HookEvent::{self, PostToolUse, PreToolUse, SessionStart, Stop, UserPromptSubmit};
use crate::manifest::HookForm::{self, Claude, Codex, Copilot, Cursor, Gemini};

fn read(form: HookForm, event: HookEvent, code: i32, stdout: &str, stderr: &str) -> Result<Reply, Fault> {
    let original = json!({ "form": form, "event": event, "group": null, "handler": {} });
    let hook = json!({ "event": event, "run": "x", "imported": { "names": {}, "original": original } });
    let hook: Hook = serde_json::from_value(hook).unwrap();
    let (folder, call) = (Path::new("/app"), Call::new("Bash", json!({ "command": "ls" })));
    let at = HookRun {
        hook: &hook,
        session: "s",
        cwd: folder,
        project: folder,
        fields: &Map::new(),
        call: event.is_tool_call().then_some(&call),
        sent_back: 0,
        is_in_own_agent: form == Codex,
    };
    super::of(&hook).read(at, &Printed { code: Some(code), stdout, stderr })
}

fn permission(word: &str) -> Value {
    json!({ "hookSpecificOutput": { "hookEventName": "PreToolUse", "permissionDecision": word } })
}

#[test]
fn a_script_decides_only_what_its_event_allows() {
    let cases = [
        (PreToolUse, permission("deny"), Deny),
        (PreToolUse, permission("ask"), Ask),
        (PreToolUse, permission("defer"), Ask),
        (PreToolUse, permission("allow"), Allow),
        (PreToolUse, json!({ "decision": "approve" }), Allow),
        (PostToolUse, permission("deny"), Pass),
        (PostToolUse, json!({ "decision": "block" }), Deny),
        (UserPromptSubmit, json!({ "continue": false }), Deny),
        (Stop, json!({ "decision": "block" }), Deny),
        (Stop, json!({ "decision": "block", "continue": false }), Pass),
        (Stop, json!({ "hookSpecificOutput": { "additionalContext": "More." } }), Deny),
        (SessionStart, json!({ "decision": "block" }), Pass),
    ];
    for (event, answer, expected) in cases {
        assert_eq!(read(Claude, event, 0, &answer.to_string(), "").unwrap().decision, expected, "{event} {answer}");
    }
}

#[test]
fn plain_output_is_context_only_at_a_start_or_a_prompt() {
    let cases = [
        (SessionStart, " Hello.\n", Some("Hello.")),
        (SessionStart, "{\"async\": true}\n{\"metrics\": {}}\n", Some("")),
        (UserPromptSubmit, "{not JSON", Some("{not JSON")),
        (PostToolUse, "Hello.", Some("")),
        (PostToolUse, "\u{feff}{\"additionalContext\": \"Hello.\"}", Some("Hello.")),
        (PreToolUse, "{not JSON", None),
    ];
    for (event, stdout, expected) in cases {
        let context = read(Claude, event, 0, stdout, "").ok().map(|reply| reply.context.concat());
        assert_eq!(context.as_deref(), expected, "{event} {stdout}");
    }
}

#[test]
fn each_format_has_its_own_exit_codes() {
    let block = r#"{"decision": "block", "reason": "JSON"}"#;
    let (bare, ask) = (permission("deny").to_string(), permission("ask").to_string());
    let message = r#"{"decision": "block", "systemMessage": "message"}"#;
    let denied = |reason| Some((Deny, reason));
    type Expected = Option<(Decision, &'static str)>;
    let cases: [(HookForm, i32, &str, &str, Expected); 22] = [
        (Claude, 1, block, "error", denied("JSON")),
        (Claude, 2, block, "error", denied("JSON")),
        (Claude, 2, "{}", "error", denied("error")),
        (Claude, 0, message, "", denied("message")),
        (Claude, 1, "", "error", None),
        (Claude, 3, "", "error", None),
        (Codex, 0, block, "", denied("JSON")),
        (Codex, 1, block, "", None),
        (Codex, 2, block, "error", denied("error")),
        (Codex, 2, "", "", None),
        (Codex, 0, &bare, "", None),
        (Codex, 0, &ask, "", None),
        (Gemini, 3, "", "error", denied("error")),
        (Gemini, 2, "out", "error", denied("out")),
        (Gemini, 1, "", block, denied("JSON")),
        (Gemini, 2, "{}", "error", Some((Pass, ""))),
        (Gemini, 1, "", "error", None),
        (Cursor, 2, "", "error", denied("error")),
        (Cursor, 1, r#"{"permission": "deny"}"#, "", None),
        (Cursor, 0, r#"{"permission": "allow"}"#, "", Some((Pass, ""))),
        (Copilot, 1, r#"{"permissionDecision": "allow"}"#, "error", denied("")),
        (Copilot, 0, "{\"type\": \"progress\"}\n{\"permissionDecision\": \"ask\"}", "", Some((Ask, ""))),
    ];
    for (form, code, stdout, stderr, expected) in cases {
        let found = read(form, PreToolUse, code, stdout, stderr).ok().map(|it| (it.decision, it.reasons.concat()));
        assert_eq!(found, expected.map(|(decision, reason)| (decision, reason.to_owned())), "{form:?} {code} {stdout}");
    }
}
