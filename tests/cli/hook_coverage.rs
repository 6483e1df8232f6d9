//! Nothing of a hook is dropped in silence: each known event, handler key and answer key has an effect, or is named.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::agents::Session;
use crate::support::hook_plugins::{add, dispatching, plugin, says};
use crate::support::*;

const EVENTS: [(&str, &str); 5] = [
    (
        "copilot",
        "sessionStart userPromptSubmitted userPromptTransformed preToolUse PreToolUse preMcpToolCall permissionRequest \
         postToolUse postToolUseFailure notification subagentStart subagentStop agentStop errorOccurred preCompact \
         sessionEnd",
    ),
    (
        "claude",
        "Setup SessionStart UserPromptSubmit UserPromptExpansion PreToolUse PermissionRequest PermissionDenied PostToolUse \
         PostToolUseFailure PostToolBatch Notification MessageDisplay SubagentStart SubagentStop TaskCreated TaskCompleted \
         Stop StopFailure Interrupt TeammateIdle InstructionsLoaded ConfigChange CwdChanged DirectoryAdded FileChanged \
         WorktreeCreate WorktreeRemove PreCompact PostCompact PreModelSwitch PostModelSwitch Elicitation \
         ElicitationResult PreSkillShellCommand SessionEnd",
    ),
    (
        "codex",
        "SessionStart UserPromptSubmit PreModelRequest PostModelRequest PreToolUse PermissionRequest PostToolUse \
         SubagentStart SubagentStop Stop Interrupt PreCompact PostCompact SessionEnd",
    ),
    (
        "gemini",
        "SessionStart BeforeAgent BeforeModel BeforeToolSelection AfterModel BeforeTool AfterTool Notification \
         AfterAgent PreCompress SessionEnd",
    ),
    (
        "cursor",
        "workspaceOpen sessionStart beforeSubmitPrompt preToolUse beforeShellExecution beforeMCPExecution beforeReadFile \
         postToolUse afterShellExecution afterMCPExecution afterFileEdit postToolUseFailure subagentStart subagentStop \
         afterAgentThought afterAgentResponse stop preCompact beforeTabFileRead afterTabFileEdit sessionEnd",
    ),
];

/// An event's list with one handler, grouped where the format does that.
fn list(format: &str, handler: Value) -> Value {
    if ["cursor", "copilot"].contains(&format) { json!([handler]) } else { json!([{ "hooks": [handler] }]) }
}

fn with(mut object: Value, more: &Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

/// All that can happen in a session of this agent: our word for it, the agent's event, and its fields.
fn happenings(world: &World, session: &Session<'_>) -> Vec<(&'static str, &'static str, Value)> {
    let (before, after, none) = (session.before_event(), session.after_event(), json!({}));
    let ran = session.shell_result("ls", "a.txt");
    let call = |names: [&str; 5], input: Value| with(ran.clone(), &session.call(session.own(names), input));
    let task =
        call(["Agent", "task", "Task", "invoke_agent", "task"], json!({ "subagent_type": "scout", "prompt": "Look." }));
    let edit = call(["Write", "create", "Write", "write_file", "write"], json!({ "file_path": "a", "content": "x" }));
    let read = call(["Read", "view", "Read", "read_file", "read"], json!({ "file_path": "a" }));
    let mcp = call(["mcp__db__find", "db-find", "MCP:find", "mcp_db_find", "my-docs_find"], json!({}));
    let mcp = with(mcp, &json!({ "mcp_context": { "server_name": "db", "tool_name": "find" } }));
    let record = json!({ "payload": { "item": { "id": "failed", "exit_code": 1 } } }).to_string();
    let failed = match session.agent {
        "codex" => (after, json!({ "tool_use_id": "failed", "transcript_path": world.write("~/rollout", record) })),
        "gemini" => (after, json!({ "tool_response": { "error": { "message": "No." } } })),
        _ => (
            session.own(["PostToolUseFailure", "postToolUseFailure", "postToolUseFailure", "", "tool-failure"]),
            json!({ "error": "No." }),
        ),
    };
    let asked = json!({ "notification_type": "permission_prompt", "details": { "type": "exec", "command": "ls" } });
    let rest: [(&str, [&str; 5], Value); 14] = [
        ("start", ["SessionStart", "sessionStart", "sessionStart", "SessionStart", "session-start"], none.clone()),
        (
            "prompt",
            ["UserPromptSubmit", "userPromptSubmitted", "beforeSubmitPrompt", "BeforeAgent", "prompt"],
            json!({ "prompt": "Hi." }),
        ),
        (
            "ask",
            ["PermissionRequest", "permissionRequest", "", "Notification", "permission-request"],
            with(ran.clone(), &asked),
        ),
        ("notify", ["Notification", "notification", "", "", ""], asked),
        ("delegate", ["SubagentStart", "subagentStart", "", "", "subagent-start"], none.clone()),
        ("return", ["SubagentStop", "subagentStop", "subagentStop", "", ""], none.clone()),
        ("stop", ["Stop", "agentStop", "stop", "AfterAgent", "stop"], none.clone()),
        ("error", ["StopFailure", "errorOccurred", "stop", "", "stop-failure"], json!({ "status": "error" })),
        ("abort", ["Interrupt", "", "stop", "", "interrupt"], json!({ "status": "aborted" })),
        (
            "compact",
            ["PreCompact", "preCompact", "preCompact", "PreCompress", "pre-compact"],
            json!({ "trigger": "manual" }),
        ),
        ("compacted", ["PostCompact", "", "", "", "post-compact"], none.clone()),
        ("request", ["PreModelRequest", "", "", "", ""], none.clone()),
        ("response", ["PostModelRequest", "", "", "", ""], none.clone()),
        ("end", ["SessionEnd", "sessionEnd", "sessionEnd", "SessionEnd", "session-end"], none),
    ];
    let mut all =
        vec![("before", before, ran.clone()), ("after", after, ran.clone()), ("fail", failed.0, with(ran, &failed.1))];
    all.extend(
        [(before, read), (before, mcp.clone()), (after, mcp), (after, edit), (before, task.clone()), (after, task)]
            .map(|(event, fields)| ("tool", event, fields)),
    );
    all.extend(rest.map(|(word, names, fields)| (word, session.own(names), fields)));
    all.retain(|(_, event, _)| !event.is_empty());
    all
}

/// All that the dispatcher prints at each of the happenings called `words`.
fn provoke(world: &World, session: &Session<'_>, words: &[&str]) -> String {
    let all = happenings(world, session);
    let chosen = all.into_iter().filter(|(word, ..)| words.is_empty() || words.contains(word));
    chosen.flat_map(|(_, event, fields)| session.fire_raw(event, &session.payload(event, fields))).collect()
}

#[test]
fn each_event_fires_in_an_agent_or_is_skipped_there_with_a_reason() {
    for (format, events) in EVENTS {
        let world = World::untrusting();
        let handler = |event| json!({ "type": "command", "command": format!("echo {event} >> ~/f") });
        plugin(&world, format, Value::from_iter(events.split(' ').map(|event| (event, list(format, handler(event))))));
        let report = add(&world, &dispatching(format)).json();
        assert_eq!(report["packs"][0]["left_out"], Value::Null);
        for agent in dispatching(format) {
            world.write("~/f", "");
            provoke(&world, &world.session(agent), &[]);
            let fired: BTreeSet<_> = world.read("~/f").lines().map(str::to_owned).collect();
            let rows = report["packs"][0]["wiring"].as_array().unwrap();
            for event in events.split(' ') {
                let is_its =
                    |row: &&Value| row["agent"] == agent && text(&row["name"]).contains(&format!("echo {event} "));
                let row = rows.iter().find(is_its).unwrap_or_else(|| panic!("{format} {event} is not reported"));
                let is_explained = row["reason"].as_str().is_some_and(|reason| !reason.is_empty());
                let expected = (row["status"] == "wired", row["status"] != "wired");
                assert_eq!((fired.contains(event), is_explained), expected, "{format} {event} in {agent}: {row}");
            }
            assert!(fired.len() >= 7, "{format} in {agent}: {fired:?}");
        }
    }
}

#[test]
fn each_key_of_a_handler_has_an_effect_or_is_named() {
    let deny = "echo No. >&2; exit 2";
    let waking = json!({ "command": deny, "asyncRewake": true });
    // The format, its event, a handler, and the key that is added to that.
    let cases = [
        ("claude", "PreToolUse", json!({ "command": deny }), json!({ "if": "Bash(rm *)" })),
        ("claude", "PreToolUse", json!({ "command": deny }), json!({ "async": true })),
        ("claude", "PreToolUse", json!({ "command": deny }), json!({ "asyncRewake": true })),
        ("claude", "PreToolUse", waking.clone(), json!({ "rewakeMessage": "Look:" })),
        ("claude", "PreToolUse", waking, json!({ "rewakeSummary": "Found." })),
        ("claude", "PreToolUse", json!({ "command": "sh" }), json!({ "args": ["-c", deny] })),
        ("claude", "PreToolUse", json!({ "command": deny }), json!({ "shell": "no-such-shell" })),
        ("claude", "PreToolUse", json!({ "command": "sleep 2" }), json!({ "timeout": 1 })),
        ("claude", "PreToolUse", json!({ "command": "true" }), json!({ "timeout": 900 })),
        ("claude", "PreToolUse", json!({ "command": "exit 1" }), json!({ "onFailure": "block" })),
        ("claude", "PreToolUse", json!({ "command": "true" }), json!({ "statusMessage": "Checking" })),
        ("claude", "PreToolUse", json!({ "command": "true" }), json!({ "newInSomeRelease": 1 })),
        ("claude", "PreToolUse", json!({ "command": deny, "prompt": "Safe?" }), json!({ "type": "prompt" })),
        ("claude", "PreToolUse", json!({ "command": deny, "prompt": "Safe?" }), json!({ "type": "agent" })),
        ("claude", "PreToolUse", json!({ "command": deny, "server": "a", "tool": "b" }), json!({ "type": "mcp_tool" })),
        ("codex", "PreToolUse", json!({ "command": deny }), json!({ "async": true })),
        ("codex", "PreToolUse", json!({ "command": "exit 1" }), json!({ "onFailure": "block" })),
        ("codex", "Stop", json!({ "command": "exit 1" }), json!({ "onFailure": "block" })),
        ("codex", "PreToolUse", json!({ "command": "true" }), json!({ "statusMessage": "Checking" })),
        ("codex", "PreToolUse", json!({ "command": "true" }), json!({ "additionalContextLimit": 9 })),
        ("codex", "PreToolUse", json!({ "command": "true" }), json!({ "commandWindows": "rem" })),
        ("gemini", "BeforeTool", json!({ "command": "echo $A" }), json!({ "env": { "A": "b" } })),
        ("gemini", "BeforeTool", json!({ "command": "sleep 2" }), json!({ "timeout": 1000 })),
        ("copilot", "preToolUse", json!({ "command": "true" }), json!({ "bash": deny })),
        ("copilot", "preToolUse", json!({ "bash": "test -z \"$A\"" }), json!({ "env": { "A": "$HOME" } })),
        ("copilot", "preToolUse", json!({ "bash": "test -d .git" }), json!({ "cwd": "." })),
        ("copilot", "preToolUse", json!({ "bash": "sleep 2" }), json!({ "timeoutSec": 1 })),
        ("cursor", "preToolUse", json!({ "command": deny }), json!({ "matcher": "Write" })),
        ("cursor", "preToolUse", json!({ "command": "exit 1" }), json!({ "failClosed": true })),
        (
            "cursor",
            "stop",
            json!({ "command": says(json!({ "followup_message": "On." })) }),
            json!({ "loop_limit": 0 }),
        ),
    ];
    let mut plain = BTreeMap::new();
    for (format, event, handler, key) in cases {
        let outcome = |handler: Value| {
            let world = World::untrusting();
            plugin(&world, format, json!({ event: list(format, handler) }));
            let row = add(&world, &["opencode"]).json()["packs"][0]["wiring"][0].clone();
            (
                provoke(&world, &world.session("opencode"), &["before", "stop"]),
                format!("{} {}", row["note"], row["reason"]),
            )
        };
        let (answers, report) = outcome(with(handler.clone(), &key));
        let (name, value) = key.as_object().unwrap().iter().next().unwrap();
        let is_named =
            [name.as_str(), value.as_str().unwrap_or(name)].iter().any(|word| report.contains(&format!("`{word}`")));
        let without =
            || plain.entry(format!("{format} {event} {handler}")).or_insert_with(|| outcome(handler).0).clone();
        assert!(is_named || answers != { without }(), "{format} {key}: {answers} {report}");
    }
}

/// A format's event, our word for it, and answers to it that each differ from silence in one key.
type Answers = (&'static str, &'static str, Vec<Value>);

fn answers() -> [(&'static str, Vec<Answers>); 5] {
    let inner =
        |event: &str, key: &str, value: Value| json!({ "hookSpecificOutput": { "hookEventName": event, key: value } });
    let context = |event: &str| inner(event, "additionalContext", "More.".into());
    let (block, halt) =
        (json!({ "decision": "block", "reason": "No." }), json!({ "continue": false, "stopReason": "Over." }));
    let permission = |word: &str| inner("PreToolUse", "permissionDecision", word.into());
    let request = |decision: Value| inner("PermissionRequest", "decision", decision);
    let (other, message) = (json!({ "command": "pwd" }), json!({ "systemMessage": "Hello." }));
    let start = |key: &str, value: Value| inner("SessionStart", key, value);
    let rewrite = json!({ "hookSpecificOutput": { "hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": other } });
    let claude = vec![
        (
            "SessionStart",
            "start",
            vec![
                context("SessionStart"),
                start("initialUserMessage", "Begin.".into()),
                start("sessionTitle", "Title".into()),
                start("watchPaths", json!(["/a"])),
                start("reloadSkills", true.into()),
                halt.clone(),
                json!({ "terminalSequence": "\u{7}" }),
            ],
        ),
        (
            "UserPromptSubmit",
            "prompt",
            vec![block.clone(), halt.clone(), inner("UserPromptSubmit", "suppressOriginalPrompt", true.into())],
        ),
        (
            "PreToolUse",
            "before",
            vec![
                permission("deny"),
                permission("ask"),
                permission("allow"),
                permission("defer"),
                context("PreToolUse"),
                inner("PreToolUse", "updatedInput", other.clone()),
                halt.clone(),
                message.clone(),
            ],
        ),
        (
            "PermissionRequest",
            "ask",
            vec![
                request(json!({ "behavior": "allow" })),
                request(json!({ "behavior": "deny", "message": "No." })),
                request(json!({ "updatedInput": other })),
                request(json!({ "updatedPermissions": [] })),
                request(json!({ "interrupt": true })),
            ],
        ),
        (
            "PostToolUse",
            "after",
            vec![
                block.clone(),
                halt.clone(),
                inner("PostToolUse", "updatedToolOutput", json!({ "stdout": "Hidden." })),
                inner("PostToolUse", "updatedMCPToolOutput", "Hidden.".into()),
                inner("PostToolUse", "classifierContext", "Fine.".into()),
            ],
        ),
        ("PostToolUseFailure", "fail", vec![context("PostToolUseFailure")]),
        ("Stop", "stop", vec![block.clone(), context("Stop")]),
        ("PreCompact", "compact", vec![block.clone()]),
    ];
    let codex = vec![
        ("PreToolUse", "before", vec![block.clone(), rewrite, context("PreToolUse")]),
        ("PostToolUse", "after", vec![block.clone(), halt.clone()]),
        ("PreCompact", "compact", vec![halt.clone()]),
    ];
    let asking = ["deny", "ask", "allow"].map(|word| json!({ "permissionDecision": word }));
    let copilot = vec![
        (
            "preToolUse",
            "before",
            [&asking[..], &[json!({ "modifiedArgs": other }), json!({ "additionalContext": "More." })]].concat(),
        ),
        (
            "permissionRequest",
            "ask",
            vec![json!({ "behavior": "allow" }), json!({ "behavior": "deny", "interrupt": true })],
        ),
        ("postToolUse", "after", vec![json!({ "modifiedResult": { "textResultForLlm": "Hidden." } }), block.clone()]),
        (
            "agentStop",
            "stop",
            vec![
                block.clone(),
                json!({ "modifiedResponse": "Hidden." }),
                json!({ "type": "progress", "message": "Hello." }),
            ],
        ),
    ];
    let gemini = vec![
        (
            "BeforeTool",
            "before",
            vec![
                json!({ "decision": "deny" }),
                json!({ "decision": "ask" }),
                inner("BeforeTool", "tool_input", other.clone()),
                halt,
            ],
        ),
        (
            "AfterTool",
            "after",
            vec![
                block.clone(),
                context("AfterTool"),
                inner("AfterTool", "tailToolCallRequest", json!({ "name": "glob" })),
            ],
        ),
        ("AfterAgent", "stop", vec![block, inner("AfterAgent", "clearContext", true.into()), message]),
    ];
    let cursor = vec![
        ("sessionStart", "start", vec![json!({ "additional_context": "More." }), json!({ "env": { "A": "b" } })]),
        ("beforeSubmitPrompt", "prompt", vec![json!({ "continue": false })]),
        (
            "preToolUse",
            "before",
            vec![json!({ "permission": "deny" }), json!({ "permission": "ask" }), json!({ "updated_input": other })],
        ),
        ("postToolUse", "after", vec![json!({ "updated_mcp_tool_output": { "content": [] } })]),
        ("stop", "stop", vec![json!({ "followup_message": "On." })]),
    ];
    [("claude", claude), ("codex", codex), ("gemini", gemini), ("cursor", cursor), ("copilot", copilot)]
}

#[test]
fn each_key_of_an_answer_has_an_effect_or_is_named() {
    let mut silent = Vec::new();
    for (format, events) in answers() {
        let world = World::untrusting();
        let handler = |word| json!({ "type": "command", "command": format!("cat ~/{word} 2>/dev/null; true") });
        plugin(
            &world,
            format,
            Value::from_iter(events.iter().map(|(event, word, _)| (*event, list(format, handler(word))))),
        );
        let report = add(&world, &dispatching(format)).json();
        let rows = report["packs"][0]["wiring"].as_array().unwrap();
        for (agent, (_, word, answers)) in
            dispatching(format).into_iter().flat_map(|agent| events.iter().map(move |event| (agent, event)))
        {
            if rows.iter().any(|row| {
                row["agent"] == agent && text(&row["name"]).contains(&format!("~/{word} ")) && row["status"] != "wired"
            }) {
                continue;
            }
            let session = world.session(agent);
            // Context may be held until the next result or prompt.
            let later = match (*word, agent) {
                ("start", "gemini") => "prompt",
                ("before" | "fail", "gemini" | "cursor") => "after",
                _ => word,
            };
            let outcome = |answer: &str| {
                world.write(&format!("~/{word}"), answer);
                let printed = provoke(&world, &session, &[word])
                    + &if later == *word { String::new() } else { provoke(&world, &session, &[later]) };
                let log =
                    std::fs::read_to_string(world.path(&format!("{DATA}/log/current.1.jsonl"))).unwrap_or_default();
                for folder in ["sessions", "log"] {
                    let _ = std::fs::remove_dir_all(world.path(&format!("{DATA}/{folder}")));
                }
                (printed, log.contains("cannot act on"))
            };
            let outcomes: Vec<_> = answers.iter().map(|answer| outcome(&answer.to_string())).collect();
            let silence = outcome("");
            let unheard = answers.iter().zip(outcomes).filter(|(_, outcome)| *outcome == silence);
            silent.extend(unheard.map(|(answer, _)| format!("{format} at {word} in {agent}: {answer}")));
        }
    }
    assert!(silent.is_empty(), "{silent:#?}");
}
