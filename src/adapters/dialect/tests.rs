//! Tables of payloads in and answers out.

use std::path::Path;

use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::Dialect::{self, Claude, Codex, Copilot, Cursor, Gemini, OpenCode};
use super::HookInput;
use crate::adapters::{Decision, Reply};
use crate::manifest::HookEvent::{self, PostToolUse, PreToolUse, SessionEnd, SessionStart, Stop, UserPromptSubmit};
use crate::sys::Env;

fn read(dialect: Dialect, event: HookEvent, payload: &Value) -> HookInput {
    dialect.read(event, payload, &Env::bare(Path::new("/app")), &["my", "my-docs"])
}

fn call(dialect: Dialect, tool: &str, input: Value) -> Value {
    match dialect {
        Copilot => json!({ "toolName": tool, "toolArgs": input }),
        _ => json!({ "tool_name": tool, "tool_input": input }),
    }
}

fn in_app(path: &str) -> Value {
    json!(Path::new("/app").join(path))
}

#[test]
fn tools_and_their_arguments_get_our_names() {
    let shell = json!([["Bash", { "command": "ls" }]]);
    let write = json!([["Write", { "file_path": in_app("a"), "content": "x\n" }]]);
    let patch = "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch";
    let cases = [
        (Claude, "Bash", json!({ "command": "ls" }), &shell),
        (Codex, "Bash", json!({ "command": "ls" }), &shell),
        (Gemini, "run_shell_command", json!({ "command": "ls" }), &shell),
        (Copilot, "bash", json!(r#"{"command": "ls"}"#), &shell),
        (Cursor, "Shell", json!({ "command": "ls" }), &shell),
        (OpenCode, "bash", json!({ "command": "ls" }), &shell),
        (Claude, "Write", json!({ "file_path": "a", "content": "x\n" }), &write),
        (Gemini, "write_file", json!({ "file_path": "a", "content": "x\n" }), &write),
        (Copilot, "create", json!({ "path": "a", "file_text": "x\n" }), &write),
        (OpenCode, "write", json!({ "filePath": "a", "content": "x\n" }), &write),
        (Codex, "apply_patch", json!({ "command": patch }), &write),
        (Copilot, "apply_patch", json!(patch), &write),
        (OpenCode, "apply_patch", json!({ "patchText": patch }), &write),
        (
            Gemini,
            "read_many_files",
            json!({ "include": ["a", "b"] }),
            &json!([["Read", { "file_path": in_app("a") }], ["Read", { "file_path": in_app("b") }]]),
        ),
    ];
    for (dialect, tool, input, expected) in cases {
        let payload = call(dialect, tool, input);
        let calls = read(dialect, PreToolUse, &payload).calls;
        let calls: Value = calls.into_iter().map(|call| json!([call.tool, call.input])).collect();
        assert_eq!(calls, *expected, "{dialect:?} {tool}");
        assert_eq!(dialect.can_rewrite(&payload), !["apply_patch", "read_many_files"].contains(&tool));
    }
}

#[test]
fn an_mcp_tool_is_named_after_its_server() {
    let context = json!({ "server_name": "my-docs", "tool_name": "find" });
    let cases = [
        (Claude, json!({ "tool_name": "mcp__my-docs__find" }), "mcp__my-docs__find"),
        (Codex, json!({ "tool_name": "mcp__my_docs__find" }), "mcp__my-docs__find"),
        (Gemini, json!({ "tool_name": "mcp_my-docs_find", "mcp_context": context }), "mcp__my-docs__find"),
        (Copilot, json!({ "toolName": "my-docs-find" }), "mcp__my-docs__find"),
        (Copilot, json!({ "toolName": "other-find-all" }), "mcp__other__find-all"),
        (Cursor, json!({ "tool_name": "MCP:find", "mcp_server_name": "my-docs" }), "mcp__my-docs__find"),
        (Cursor, json!({ "tool_name": "MCP:find" }), "mcp____find"),
        (OpenCode, json!({ "tool_name": "a_b_find", "servers": ["a.b"] }), "mcp__a.b__find"),
        (OpenCode, json!({ "tool_name": "a_b_find" }), "a_b_find"),
    ];
    for (dialect, payload, expected) in cases {
        assert_eq!(read(dialect, PreToolUse, &payload).calls[0].tool, expected, "{dialect:?}");
    }
}

#[test]
fn a_command_may_run_elsewhere_but_the_start_stays() {
    let cases = [
        (Claude, json!({ "session_id": "s", "cwd": "/app/sub" })),
        (Codex, json!({ "session_id": "s", "tool_name": "Bash", "tool_input": { "command": "ls", "workdir": "sub" } })),
        (
            Gemini,
            json!({ "session_id": "s", "tool_name": "run_shell_command", "tool_input": { "command": "ls", "dir_path": "sub" } }),
        ),
        (Copilot, json!({ "sessionId": "s", "toolName": "bash", "toolArgs": { "command": "ls", "workdir": "sub" } })),
        (Cursor, json!({ "conversation_id": "s", "workspace_roots": ["/app"], "cwd": "/app/sub" })),
    ];
    for (dialect, payload) in cases {
        let input = read(dialect, PreToolUse, &payload);
        let expected = ("s", Path::new("/app"), Path::new("/app/sub"));
        assert_eq!((&*input.session, &*input.start, &*input.cwd), expected, "{dialect:?}");
    }
}

#[test]
fn scripts_get_the_same_fields_from_every_agent() {
    let after = |dialect, tool, key: &str, response| {
        let mut payload = call(dialect, tool, json!({ "command": "ls" }));
        payload[key] = response;
        (dialect, payload)
    };
    for (dialect, payload) in [
        after(Claude, "Bash", "tool_response", json!({ "stdout": "a" })),
        after(Codex, "Bash", "tool_response", json!("a")),
        after(Gemini, "run_shell_command", "tool_response", json!({ "llmContent": "a" })),
        after(Copilot, "bash", "toolResult", json!({ "textResultForLlm": "a" })),
        after(Cursor, "Shell", "tool_output", json!("a")),
        after(OpenCode, "bash", "tool_response", json!("a")),
    ] {
        assert_eq!(read(dialect, PostToolUse, &payload).fields["tool_response"]["stdout"], "a", "{dialect:?}");
    }
    let cases = [
        (Copilot, SessionStart, json!({ "source": "new" }), "source", "startup"),
        (Copilot, Stop, json!({ "transcriptPath": "/t" }), "transcript_path", "/t"),
        (OpenCode, SessionStart, json!({ "source": "compact" }), "source", "compact"),
        (OpenCode, SessionEnd, json!({}), "reason", "other"),
        (Gemini, Stop, json!({ "prompt_response": "Done." }), "last_assistant_message", "Done."),
        (Codex, UserPromptSubmit, json!({ "model": "m" }), "model", "m"),
    ];
    for (dialect, event, payload, field, expected) in cases {
        assert_eq!(read(dialect, event, &payload).fields[field], expected, "{dialect:?} {event}");
    }
}

#[test]
fn a_subagent_or_an_abort_is_outside_the_turn() {
    let cases = [
        (Copilot, Stop, json!({ "parentAgentId": "a" }), true),
        (Copilot, PreToolUse, json!({ "parentAgentId": "a" }), false),
        (Cursor, Stop, json!({ "status": "aborted" }), true),
        (Cursor, Stop, json!({ "status": "completed" }), false),
    ];
    for (dialect, event, payload, expected) in cases {
        assert_eq!(read(dialect, event, &payload).is_outside_turn, expected, "{dialect:?} {payload}");
    }
}

#[test]
fn each_agent_is_denied_in_its_own_words() {
    let specific =
        json!({ "permissionDecision": "deny", "permissionDecisionReason": "No.", "hookEventName": "PreToolUse" });
    let block = json!({ "decision": "block", "reason": "No." });
    let cases = [
        (Claude, PreToolUse, json!({ "hookSpecificOutput": specific })),
        (Codex, PreToolUse, json!({ "hookSpecificOutput": specific })),
        (Gemini, PreToolUse, json!({ "decision": "deny", "reason": "No." })),
        (Copilot, PreToolUse, json!({ "permissionDecision": "deny", "permissionDecisionReason": "No." })),
        (Cursor, PreToolUse, json!({ "permission": "deny", "agent_message": "No.", "user_message": "No." })),
        (OpenCode, PreToolUse, json!({ "deny": "No." })),
        (Claude, PostToolUse, block.clone()),
        (Gemini, PostToolUse, json!({ "hookSpecificOutput": { "additionalContext": "No." } })),
        (Copilot, PostToolUse, json!({ "additionalContext": "No." })),
        (Cursor, PostToolUse, json!({ "additional_context": "No." })),
        (Cursor, UserPromptSubmit, json!({ "continue": false, "user_message": "No." })),
        (Codex, Stop, block.clone()),
        (Gemini, Stop, block.clone()),
        (Copilot, Stop, block),
        (Cursor, Stop, json!({ "followup_message": "No." })),
    ];
    for (dialect, event, expected) in cases {
        let answer = dialect.answer(event, &Value::Null, &Reply::decided(Decision::Deny, "No.".into()));
        assert_eq!(answer, Some(expected), "{dialect:?} {event}");
    }
}

#[test]
fn an_agent_that_cannot_ask_denies_and_one_that_cannot_allow_passes() {
    for dialect in Dialect::iter() {
        let answer = |decision| dialect.answer(PreToolUse, &Value::Null, &Reply::decided(decision, "Why.".into()));
        let can = matches!(dialect, Claude | Copilot);
        let asked = answer(Decision::Ask).unwrap().to_string();
        assert_eq!((asked.contains(r#""ask""#), asked.contains(r#""deny""#)), (can, !can), "{dialect:?}");
        assert_eq!(answer(Decision::Allow) != answer(Decision::Pass), can, "{dialect:?}");
    }
}

#[test]
fn with_nothing_to_say_only_those_that_need_an_answer_get_one() {
    let cases = [
        (Claude, None),
        (Codex, None),
        (Gemini, None),
        (Copilot, None),
        (Cursor, Some(json!({ "permission": "allow" }))),
        (OpenCode, Some(json!({}))),
    ];
    for (dialect, expected) in cases {
        assert_eq!(dialect.answer(PreToolUse, &Value::Null, &Reply::default()), expected, "{dialect:?}");
    }
}

#[test]
fn a_rewrite_goes_back_under_the_agents_own_names() {
    let reply = Reply { rewrite: Some(json!({ "file_path": "b" })), ..Reply::default() };
    let cases = [
        (Claude, "Read", "/hookSpecificOutput/updatedInput/file_path", "b"),
        (Codex, "Read", "/hookSpecificOutput/permissionDecision", "allow"),
        (Gemini, "read_file", "/hookSpecificOutput/tool_input/file_path", "b"),
        (Copilot, "view", "/modifiedArgs/path", "b"),
        (Cursor, "Read", "/updated_input/file_path", "b"),
        (OpenCode, "read", "/args/filePath", "b"),
    ];
    for (dialect, tool, place, expected) in cases {
        let answer = dialect.answer(PreToolUse, &call(dialect, tool, json!({})), &reply).unwrap();
        assert_eq!(answer.pointer(place), Some(&json!(expected)), "{dialect:?}");
    }
}
