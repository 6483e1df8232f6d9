//! Hooks that were written for one agent, in the real others.

use super::{drive, drive_with, for_each_agent, world_with_tools};
use crate::support::hook_plugins::{add, matching, plugin, runs, says};
use crate::support::*;

fn specific(event: &str, key: &str, value: Value) -> String {
    says(json!({ "hookSpecificOutput": { "hookEventName": event, key: value } }))
}

/// Goes on until the model's last words in the transcript are a promise, as loops that people publish do.
const LOOP: &str = r#"
import json, sys
event = json.load(sys.stdin)
records = [json.loads(line) for line in open(event["transcript_path"]) if '"role":"assistant"' in line]
blocks = [block for record in records for block in record["message"]["content"]]
commands = [block["input"]["command"] for block in blocks if block.get("name") == "Bash"]
last = event["last_assistant_message"]
assert sys.argv[1] == "claude" or [block["text"] for block in blocks if block["type"] == "text"][-1] == last
open("rounds", "a").write(f"{last} {commands[:1]}\n")
if last != "<promise>DONE</promise>":
    print(json.dumps({"decision": "block", "reason": "Keep at it."}))
"#;

fn a_loop_reads_the_transcript_and_ends_at_the_promise(agent: &str) {
    let world = world_with_tools();
    world.write("@/acme/loop.py", LOOP);
    let line = format!("python3 \"${{CLAUDE_PLUGIN_ROOT}}/loop.py\" {agent}");
    plugin(&world, "claude", json!({ "Stop": runs(&line, json!({})) }));
    add(&world, &[agent]).ok().never_says("skipped");
    let steps = [
        "shell:echo one",
        "say:Not yet.",
        "say:Nearly.",
        "shell:echo two",
        "say:<promise>DONE</promise>",
        "shell:touch late",
    ];
    assert!(drive(&world, agent, &world.project, &steps).seen.contains("Keep at it."));
    let rounds = ["Not yet.", "Nearly.", "<promise>DONE</promise>"].map(|said| format!("{said} ['echo one']\n"));
    assert_eq!((world.read("rounds"), world.has("late")), (rounds.concat(), false));
}
for_each_agent!(a_loop_reads_the_transcript_and_ends_at_the_promise);

fn a_hook_hears_of_failures_redacts_results_wakes_the_model_and_ends_the_run(agent: &str) {
    let world = world_with_tools();
    let only = |rule: &str, command: String| json!({ "type": "command", "if": rule, "command": command });
    let hidden = json!({ "stdout": "[hidden]", "stderr": "", "interrupted": false });
    let mut review = only("Bash(echo commit)", "sleep 1; echo A hole was found. >&2; exit 2".into());
    review["asyncRewake"] = true.into();
    let after = [
        only("Bash(cat *)", specific("PostToolUse", "updatedToolOutput", hidden)),
        only("Bash(echo halt)", says(json!({ "continue": false, "stopReason": "Out of budget." }))),
        review,
    ];
    let failure = format!(
        "grep -q 'Exit code 3' && {}",
        specific("PostToolUseFailure", "additionalContext", "Try another way.".into())
    );
    let before = only("Bash(echo commit)", specific("PreToolUse", "additionalContext", "Said before.".into()));
    plugin(
        &world,
        "claude",
        json!({
            "PreToolUse": [{ "hooks": [before, only("Bash(cat *)", says(json!({ "systemMessage": "Only a message." })))] }], "PostToolUse": [{ "hooks": after }], "PostToolUseFailure": runs(&failure, json!({})),
        }),
    );
    add(&world, &[agent]).ok().never_says("skipped");
    world.write("token", "canary-1");
    let seen = drive(&world, agent, &world.project, &["shell:exit 3", "shell:cat token", "shell:echo commit"]).seen;
    let shown = ["Try another way.", "[hidden]", "Said before.", "canary-1"].map(|text| seen.contains(text));
    assert_eq!(
        shown,
        [true, true, true, false],
        "{}",
        &seen[seen.floor_char_boundary(seen.len().saturating_sub(3000))..]
    );
    // A headless Claude Code may end before its background hooks do.
    assert!(seen.contains("A hole was found.") || agent == "claude");
    drive(&world, agent, &world.project, &["shell:echo halt", "shell:touch late"]);
    assert!(!world.has("late"));
}
for_each_agent!(a_hook_hears_of_failures_redacts_results_wakes_the_model_and_ends_the_run);

fn a_subagent_is_briefed_and_a_failed_read_is_heard_of(agent: &str) {
    let world = world_with_tools();
    let record = |name: &str| format!("cat >> \"$HOME/{name}.json\"");
    let context = |event: &str, text: &str| specific(event, "additionalContext", text.into());
    let source = world.source("acme");
    let source = source.hook(
        json!({ "event": "SubagentStart" }),
        "a",
        &format!("{}; {}", record("start"), context("SubagentStart", "Be brief.")),
    );
    let source = source.hook(json!({ "event": "SubagentStop" }), "b", &record("stop"));
    source
        .hook(
            json!({ "event": "PostToolUseFailure", "matcher": "Read" }),
            "c",
            &context("PostToolUseFailure", "Look elsewhere."),
        )
        .signed();
    world.pack(&format!("add @/acme --yes --agent {agent}")).ok().never_says("skipped");
    let missing = world.path("missing");
    let (read, task, kind) = match agent {
        "claude" => (
            format!("Read:{}", json!({ "file_path": missing })),
            r#"Agent:{"subagent_type":"general-purpose","description":"d","prompt":"Look.","run_in_background":false}"#,
            "general-purpose",
        ),
        "copilot" => (
            format!("view:{}", json!({ "path": missing })),
            r#"task:{"agent_type":"explore","name":"n","description":"d","prompt":"Look.","mode":"sync"}"#,
            "explore",
        ),
        "gemini" => (
            format!("read_file:{}", json!({ "file_path": missing })),
            r#"invoke_agent:{"agent_name":"generalist","prompt":"Look."}"#,
            "generalist",
        ),
        _ => (
            format!("read:{}", json!({ "filePath": missing })),
            r#"task:{"subagent_type":"general","description":"d","prompt":"Look."}"#,
            "general",
        ),
    };
    let seen =
        drive(&world, agent, &world.project, &[&format!("tool:{read}"), &format!("tool:{task}"), "say:Found."]).seen;
    assert!(seen.contains("Look elsewhere."));
    assert_eq!(
        ["start", "stop"].map(|name| text(&world.read_json(&format!("~/{name}.json"))["agent_type"])),
        [kind; 2]
    );
}
mod a_subagent_is_briefed_and_a_failed_read_is_heard_of {
    super::for_each_agent!(a_subagent_is_briefed_and_a_failed_read_is_heard_of: claude copilot gemini opencode);
}

fn a_codex_hook_guards_patches_and_replaces_results(agent: &str) {
    let world = world_with_tools();
    world
        .script("@/acme/guard.sh", "#!/bin/sh\ngrep -q 'Add File: .*frozen' || exit 0; echo It is frozen. >&2; exit 2");
    let replace = format!("grep -q canary || exit 0; {}", says(json!({ "decision": "block", "reason": "[hidden]" })));
    let mut hooks = json!({ "PreToolUse": [matching("apply_patch", "$PLUGIN_ROOT/guard.sh")], "PostToolUse": [matching("Bash", &replace)] });
    for event in ["PreModelRequest", "PermissionRequest", "SubagentStop", "Interrupt", "PreCompact", "PostCompact"] {
        hooks[event] = runs(&format!("touch \"$HOME/{event}\""), json!({}));
    }
    plugin(&world, "codex", hooks);
    add(&world, &[agent]).ok();
    world.write("token", "canary-1");
    let results =
        drive(&world, agent, &world.project, &["write:frozen.txt:x", "write:free.txt:x", "shell:cat token"]).results;
    assert!(
        results[0].contains("It is frozen") && results[2].contains("[hidden]") && !results[2].contains("canary"),
        "{results:?}"
    );
    assert_eq!(
        ["frozen.txt", "free.txt", "~/PreModelRequest"].map(|path| world.has(path)),
        [false, true, agent == "codex"]
    );
    if agent == "codex" {
        let ask = r#"(echo '{"id":0,"method":"initialize","params":{"clientInfo":{"name":"t","version":"0"}}}'; echo '{"id":1,"method":"hooks/list","params":{}}'; for _ in $(seq 600); do grep -q trustStatus "$HOME/listed" && break; sleep 0.1; done) | timeout 60 codex app-server > "$HOME/listed""#;
        world.sh(ask).ok();
        let listed = world.read("~/listed");
        assert_eq!(
            listed.matches(r#""trustStatus":"trusted""#).count(),
            9,
            "Codex trusts each of our handlers: {listed}"
        );
    }
}
for_each_agent!(a_codex_hook_guards_patches_and_replaces_results);

fn a_compaction_is_heard_of_and_the_start_hook_speaks_again(agent: &str) {
    let world = world_with_tools();
    let record = |event: &str| runs(&format!("touch \"$HOME/{event}\""), json!({}));
    let start = [matching("compact", "echo Remember the rules.")];
    plugin(
        &world,
        "claude",
        json!({ "PreCompact": record("PreCompact"), "PostCompact": record("PostCompact"), "SessionStart": start }),
    );
    // Each of these has the agent compact after the first turn.
    let limit = json!({ "provider": { "rig": { "models": { "stand-in": { "limit": { "context": 100_000, "output": 1000 } } } } } });
    match agent {
        "codex" => world.write("~/.codex/config.toml", "model_auto_compact_token_limit = 100000\n"),
        "gemini" => world.write(".gemini/settings.json", r#"{"model": {"compressionThreshold": 0.0000001}}"#),
        _ => world.write("opencode.json", limit.to_string()),
    };
    let report = add(&world, &[agent]).ok();
    let flags =
        ["--env", "RIG_TOKENS=200000", "--timeout", "60", "--step", "shell:echo one", "--step", "shell:echo two"];
    let seen = drive_with(&world, agent, &world.project, &flags).seen;
    assert_eq!([world.has("~/PreCompact"), seen.contains("Remember the rules.")], [true; 2]);
    assert_eq!(world.has("~/PostCompact"), !report.stdout.contains("has no such event"));
}
mod a_compaction_is_heard_of_and_the_start_hook_speaks_again {
    super::for_each_agent!(a_compaction_is_heard_of_and_the_start_hook_speaks_again: codex gemini opencode);
}

fn a_hook_refuses_a_request_for_permission(agent: &str) {
    let world = world_with_tools();
    let refusal = specific("PermissionRequest", "decision", json!({ "behavior": "deny", "message": "Not that." }));
    let hook = json!({ "event": "PermissionRequest", "matcher": "Bash", "if": "Bash(touch *)" });
    world.source("acme").hook(hook, "refuse", &format!("touch \"$HOME/asked\"; {refusal}")).signed();
    world.write(".claude/settings.json", r#"{"permissions": {"ask": ["Bash(touch *)"]}}"#);
    world.write("opencode.json", r#"{"permission": {"bash": "ask"}}"#);
    world.pack(&format!("add @/acme --yes --agent {agent}")).ok().never_says("skipped");
    let results = drive(&world, agent, &world.project, &["shell:touch made"]).results;
    assert!(world.has("~/asked"));
    // The rig's OpenCode approves each request at once, and so is quicker than any hook.
    assert!(agent == "opencode" || (results[0].contains("Not that.") && !world.has("made")), "{results:?}");
}
mod a_hook_refuses_a_request_for_permission {
    super::for_each_agent!(a_hook_refuses_a_request_for_permission: claude copilot opencode);
}
