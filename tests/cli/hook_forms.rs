//! A plugin's hooks, in the agents that they were not written for.

use crate::support::agents::{AGENTS, Session};
use crate::support::hook_plugins::{add, dispatching, matching, plugin, runs, says};
use crate::support::http::Server;
use crate::support::*;

fn installed(format: &str, hooks: Value) -> World {
    let world = World::untrusting();
    plugin(&world, format, hooks);
    add(&world, &dispatching(format)).ok();
    world
}

fn sessions<'a>(world: &'a World, format: &str) -> impl Iterator<Item = Session<'a>> {
    dispatching(format).into_iter().map(|agent| world.session(agent))
}

fn blocked_stops(stop: impl Fn(usize) -> String) -> usize {
    (0..12).take_while(|round| !stop(*round).is_empty()).count()
}

#[test]
fn a_denial_counts_whatever_the_exit_code_and_keeps_its_reason() {
    let world = installed("claude", json!({ "PreToolUse": runs(". \"$HOME/hook\"", json!({})) }));
    let deny = json!({ "permissionDecision": "deny", "permissionDecisionReason": "In JSON." });
    let cases = [
        (format!("{}; exit 1", says(json!({ "hookSpecificOutput": deny }))), "In JSON."),
        (format!("{}; exit 2", says(json!({ "hookSpecificOutput": deny }))), "In JSON."),
        (says(json!({ "hookSpecificOutput": { "permissionDecision": "deny" }, "systemMessage": "Said." })), "Said."),
    ];
    for (script, reason) in cases {
        world.write("~/hook", &script);
        for session in sessions(&world, "claude") {
            let heard = session.shell("ls");
            assert_eq!((&*heard.decision, &*heard.reason), ("deny", reason), "{} {script}", session.agent);
        }
    }
}

#[test]
fn a_condition_is_met_by_a_command_at_any_depth_and_by_a_path_from_the_top() {
    let guard = |rule: &str| json!({ "type": "command", "if": rule, "command": "exit 2" });
    let others = matching("^(?!Bash|Write|Edit)", "exit 2");
    let world = installed(
        "claude",
        json!({ "PreToolUse": [{ "hooks": [guard("Bash(touch *)"), guard("Write(/gen/**)")] }, others] }),
    );
    for session in sessions(&world, "claude") {
        let heard = [
            session.shell("for a in b; do timeout 5 touch $a; done"),
            session.write("gen/a", "x"),
            session.mcp("find", json!({})),
            session.shell("echo touch a"),
            session.write("sub/gen/a", "x"),
        ];
        assert_eq!(heard.map(|heard| heard.decision), ["deny", "deny", "deny", "", ""], "{}", session.agent);
    }
}

#[test]
fn a_run_that_a_hook_ends_makes_no_more_calls_until_the_next_prompt() {
    let halt = says(json!({ "continue": false, "stopReason": "Out of budget." }));
    let world = installed("claude", json!({ "PostToolUse": runs(&halt, json!({})) }));
    for session in ["codex", "copilot", "cursor"].map(|agent| world.session(agent)) {
        assert!(session.after_shell("ls", "").context.contains("Out of budget."), "{}", session.agent);
        assert!(session.shell("ls").reason.contains("Out of budget."), "{}", session.agent);
        session.prompt("Go on.");
        assert_eq!(session.shell("ls").decision, "", "{}", session.agent);
    }
}

#[test]
fn each_format_has_its_own_default_timeout() {
    for (format, event, seconds) in [("claude", "Stop", 600), ("codex", "Stop", 600), ("gemini", "AfterAgent", 60)] {
        let world = World::untrusting();
        plugin(&world, format, json!({ event: runs("true", json!({})) }));
        add(&world, &["opencode"]).ok().says(&format!("for up to {seconds} s"));
    }
}

#[test]
fn the_rounds_at_a_stop_are_counted_as_in_claude_code() {
    let mut world = installed("claude", json!({ "Stop": runs("echo Again. >&2; exit 2", json!({})) }));
    let stop_after = |world: &World, call: usize| {
        let messages =
            json!([{ "role": "assistant", "parts": [{ "tool": "bash", "id": call.to_string(), "input": {} }] }]);
        world.session("opencode").fire("stop", json!({ "messages": messages })).reason
    };
    assert_eq!(blocked_stops(|_| stop_after(&world, 0)), 8);
    assert_eq!(blocked_stops(|round| stop_after(&world, round)), 12, "a tool call starts the count anew");
    world.env.insert("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP".into(), "10".into());
    assert_eq!(blocked_stops(|_| world.session("codex").stop().reason), 10);
}

#[test]
fn a_background_hook_holds_up_nothing_and_is_heard_later() {
    let wait = "until [ -e \"$HOME/go\" ]; do sleep 0.02; done";
    let note = says(json!({ "hookSpecificOutput": { "permissionDecision": "deny", "additionalContext": "Noted." } }));
    let waking = json!({ "asyncRewake": true, "rewakeMessage": "Review:", "if": "Bash(git commit *)", "timeout": 60 });
    let world = installed(
        "claude",
        json!({
            "PreToolUse": runs(&format!("{wait}; {note}"), json!({ "async": true, "timeout": 60 })),
            "PostToolUse": runs(&format!("{wait}; echo A hole. >&2; exit 2"), waking),
        }),
    );
    for session in sessions(&world, "claude") {
        let _ = std::fs::remove_file(world.path("~/go"));
        assert_eq!(session.shell("git commit -m x").decision, "", "{}", session.agent);
        assert_eq!(session.after_shell("git commit -m x", "").context, "", "{}", session.agent);
        world.write("~/go", "");
        assert_eq!([session.stop().reason, session.stop().reason], ["Review:\nA hole.", ""], "{}", session.agent);
        eventually("its context arrives", || session.prompt("Next.").context == "Noted.");
        assert_eq!(session.prompt("Next.").context, "", "{}", session.agent);
    }
}

#[test]
fn a_manifests_hook_takes_a_condition_and_runs_in_the_background() {
    let world = World::new();
    let hook = json!({ "event": "PostToolUse", "if": "Bash(make *)", "async_rewake": true });
    world.source("demo").hook(hook, "review.sh", "echo It broke. >&2; exit 2").signed();
    world.pack(&format!("add @/demo --yes --agent {ALL_AGENTS}")).ok().says("in the background");
    for session in AGENTS.map(|agent| world.session(agent)) {
        session.after_shell("ls", "");
        assert_eq!(session.stop().reason, "", "{}", session.agent);
        session.after_shell("make all", "");
        assert!(session.stop().reason.ends_with("It broke."), "{}", session.agent);
    }
    world.source("bad").hook(json!({ "event": "Stop", "if": "Bash" }), "x.sh", "");
    world.pack("check @/bad").fails().says("`if` is about a tool call");
}

#[test]
fn an_http_hook_posts_the_event_with_only_the_variables_that_it_lists() {
    let server = Server::start(|request, reply| match request.json()["tool_input"]["command"].as_str() {
        Some("deny") => reply.json(200, &json!({ "decision": "block", "reason": "The server says no." })),
        _ => reply.json(500, &json!({ "decision": "block" })),
    });
    let headers = json!({ "X-Seen": "$LISTED ${UNLISTED}." });
    let hook = json!({ "type": "http", "url": server.url, "headers": headers, "allowedEnvVars": ["LISTED"] });
    let mut world = World::untrusting();
    plugin(&world, "claude", json!({ "PreToolUse": [{ "hooks": [hook] }] }));
    add(&world, &["codex"]).ok().says("posts the event").says(&server.url).says("LISTED");
    world.env.extend([("LISTED".into(), "one".into()), ("UNLISTED".into(), "two".into())]);
    assert_eq!(world.session("codex").shell("deny").reason, "The server says no.");
    let heard = world.session("codex").shell("fail");
    assert!(heard.decision.is_empty() && heard.notice.contains("500"), "{heard:?}");
    assert_eq!(server.requests()[0].header("x-seen"), "one .");
}

#[test]
fn a_hook_gets_its_plugins_secret_settings_under_its_own_formats_names() {
    let formats = [
        ("claude", ".claude-plugin/plugin.json", "SessionStart", "$CLAUDE_PLUGIN_OPTION_TOKEN"),
        ("gemini", "gemini-extension.json", "SessionStart", "$TOKEN"),
    ];
    for (format, file, event, variable) in formats {
        let world = World::untrusting();
        let settings = if format == "claude" {
            json!({ "name": "acme", "userConfig": { "TOKEN": { "sensitive": true, "required": true } } })
        } else {
            json!({ "name": "acme", "settings": [{ "envVar": "TOKEN", "sensitive": true }] })
        };
        world.write(&format!("@/acme/{file}"), settings.to_string());
        world.write("@/acme/hooks/ask.py", "key = os.environ['OPENAI_API_KEY']");
        plugin(&world, format, json!({ event: runs(&format!("echo {variable} > \"$HOME/seen\""), json!({})) }));
        let said = add(&world, &["codex"]).env("AGENT_PACK_SECRET_TOKEN", "canary-1").ok();
        said.says("is given the secret: TOKEN").says("is not given OPENAI_API_KEY").never_says("canary-1");
        assert_eq!(world.files_holding("canary-1").len(), 1, "only the secret store has it");
        world.pack("secret set acme TOKEN").input("canary-2").ok();
        world.session("codex").start();
        assert_eq!(world.read("~/seen"), "canary-2\n", "{format}");
    }
}

#[test]
fn a_codex_hook_gets_its_variables_and_a_patch() {
    let world = World::untrusting();
    world.script(
        "@/acme/save.sh",
        "#!/bin/sh\ncat >> \"$HOME/input.json\"; test -d \"$PLUGIN_DATA\" && echo No. >&2 && exit 2",
    );
    plugin(&world, "codex", json!({ "PreToolUse": [matching("apply_patch", "$PLUGIN_ROOT/save.sh")] }));
    add(&world, &dispatching("codex")).ok();
    for session in sessions(&world, "codex") {
        world.write("~/input.json", "");
        assert_eq!([session.shell("ls").reason, session.write("a", "x").reason], ["", "No."], "{}", session.agent);
        let input = world.read_json("~/input.json");
        assert_eq!(input["tool_name"], "apply_patch");
        assert!(text(&input["tool_input"]["command"]).ends_with("a\n+x\n*** End Patch"), "{input}");
    }
}

#[test]
fn in_codex_a_codex_hook_gets_the_payload_whole_and_may_rewrite_a_patch() {
    let hooks = json!({ "PreToolUse": [matching("Edit", "cat >> \"$HOME/input.json\"; cat \"$HOME/answer\"")], "Stop": runs("echo On. >&2; exit 2", json!({})) });
    let world = installed("codex", hooks);
    world.pack("add guardrails --yes --agent codex").ok();
    let (codex, patch) =
        (world.session("codex"), |path: &str| format!("*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch"));
    let rewrite_to = |path: &str| {
        let specific = json!({ "hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": { "command": patch(path) } });
        world.write("~/answer", json!({ "hookSpecificOutput": specific }).to_string());
        codex.patch("*** Add File: a\n+x\n*** Add File: b\n+y")
    };
    assert_eq!(rewrite_to("c").rewrite, json!({ "command": patch("c") }));
    assert!(text(&world.read_json("~/input.json")["tool_input"]["command"]).contains("File: a\n+x\n*** Add File: b"));
    world.write(".env", "A=1");
    assert!(rewrite_to(".env").reason.contains("no-secrets"), "the rules see what will really run");
    assert_eq!(blocked_stops(|_| codex.stop().reason), 12, "Codex sets no limit");
}

#[test]
fn a_gemini_hook_matches_unanchored_merges_its_arguments_and_blocks_with_any_high_code() {
    let rewrite = says(json!({ "hookSpecificOutput": { "tool_input": { "command": "ls -a" } } }));
    let hooks = [
        matching("write", "test -d $GEMINI_PROJECT_DIR && echo No writing. >&2; exit 3"),
        matching("mcp_my-docs_.*|mcp__find", "echo No finding.; exit 2"),
        matching("shell", &rewrite),
    ];
    let world = installed("gemini", json!({ "BeforeTool": hooks }));
    for session in sessions(&world, "gemini") {
        let reasons = [session.write("a", "x").reason, session.mcp("find", json!({})).reason];
        // Codex alone does not say where a server's name has a hyphen, and no pack here names this server.
        let is_known = !["codex", "copilot"].contains(&session.agent);
        assert_eq!(reasons, ["No writing.", if is_known { "No finding." } else { "" }], "{}", session.agent);
        let mut call = session.shell_call("ls");
        call[if session.agent == "copilot" { "toolArgs" } else { "tool_input" }]["description"] = "Lists".into();
        let rewritten = session.fire(session.before_event(), call).rewrite;
        assert_eq!(rewritten, json!({ "command": "ls -a", "description": "Lists" }), "{}", session.agent);
    }
}

#[test]
fn a_cursor_hook_for_one_kind_of_tool_gets_that_events_fields() {
    let deny = says(json!({ "permission": "deny", "agent_message": "No fetching." }));
    let world = installed(
        "cursor",
        json!({
            "beforeShellExecution": [{ "command": deny, "matcher": "curl|wget" }],
            "beforeReadFile": [{ "command": "cat > \"$HOME/input.json\"" }],
            "stop": [{ "command": says(json!({ "followup_message": "More." })), "loop_limit": 2 }],
        }),
    );
    world.write("notes.md", "Hello.");
    for session in sessions(&world, "cursor") {
        assert_eq!([session.shell("ls; curl x").reason, session.shell("ls").reason], ["No fetching.", ""]);
        assert_eq!(blocked_stops(|_| session.stop().reason), 2, "{}", session.agent);
    }
    world.session("gemini").read("notes.md");
    assert_eq!(world.read_json("~/input.json")["content"], "Hello.");
}

#[test]
fn a_copilot_hook_starts_in_its_plugin_reads_either_spelling_and_denies_by_failing() {
    let world = World::untrusting();
    world.script("@/acme/save.sh", "#!/bin/sh\ncat > \"$HOME/$1.json\"; exit $2");
    let camel = json!([{ "bash": "./save.sh camel 0", "matcher": "create" }]);
    plugin(
        &world,
        "copilot",
        json!({ "preToolUse": camel, "PreToolUse": [{ "exec": "./save.sh", "args": ["snake", "1"], "matcher": "Write" }] }),
    );
    add(&world, &dispatching("copilot")).ok();
    for session in sessions(&world, "copilot") {
        let name = session.agent;
        assert_eq!([session.shell("ls").decision, session.write(name, "x").decision], ["", "deny"], "{name}");
        let (camel, snake) = (world.read_json("~/camel.json"), world.read_json("~/snake.json"));
        assert_eq!(
            [&camel["toolName"], &snake["tool_name"], &camel["sessionId"], &snake["session_id"]],
            ["create", "Write", "s1", "s1"]
        );
        assert_eq!([&camel["toolArgs"]["path"], &snake["tool_input"]["path"]], [&json!(world.path(name)); 2]);
    }
}

#[test]
fn gemini_reports_a_compaction_only_when_one_is_due() {
    let world = installed("claude", json!({ "PreCompact": runs("echo >> \"$HOME/fired\"", json!({})) }));
    let fires = |trigger: &str, tokens: u32| {
        world.write("~/fired", "");
        let transcript = world
            .write("~/chat.jsonl", json!({ "id": "1", "type": "gemini", "tokens": { "input": tokens } }).to_string());
        world.session("gemini").fire("PreCompress", json!({ "trigger": trigger, "transcript_path": transcript }));
        !world.read("~/fired").is_empty()
    };
    assert_eq!([fires("auto", 200_000), fires("auto", 600_000), fires("manual", 1)], [false, true, true]);
    world.write(".gemini/settings.json", "{ \"model\": { \"compressionThreshold\": 0.1 } } // Mine.");
    assert!(fires("auto", 200_000));
}

#[test]
fn a_start_hook_gives_its_context_again_after_a_compaction_that_no_start_follows() {
    let world = installed(
        "claude",
        json!({ "SessionStart": [matching("compact", "echo Remember."), matching("startup", "echo No.")] }),
    );
    for (agent, event) in [("gemini", "PreCompress"), ("copilot", "preCompact"), ("cursor", "preCompact")] {
        let session = world.session(agent);
        session.fire(event, json!({ "trigger": "manual" }));
        assert_eq!([(); 2].map(|()| session.after_shell("ls", "").context), ["Remember.", ""], "{agent}");
    }
}

#[test]
fn hooks_of_a_sequential_group_each_see_the_call_as_the_last_left_it() {
    let step = |from: &str, to: &str| {
        let rewrite = says(json!({ "hookSpecificOutput": { "tool_input": { "command": to } } }));
        json!({ "type": "command", "command": format!("grep -q {from} && {rewrite}") })
    };
    let world = installed(
        "gemini",
        json!({ "BeforeTool": [{ "sequential": true, "hooks": [step("first", "second"), step("second", "third")] }] }),
    );
    assert_eq!(world.session("claude").shell("first").rewrite, json!({ "command": "third" }));
}

#[test]
fn what_an_agent_cannot_act_on_is_named_once_in_a_session() {
    let answer = says(json!({ "hookSpecificOutput": { "watchPaths": ["/a"] } }));
    let world = installed(
        "claude",
        json!({ "SessionStart": runs(&format!("echo export A=b >> \"$CLAUDE_ENV_FILE\"; {answer}"), json!({})) }),
    );
    let named = "Codex cannot act on `watchPaths`, `CLAUDE_ENV_FILE` at SessionStart";
    assert_eq!([(); 2].map(|()| world.session("codex").start().notice.contains(named)), [true, false]);
    world.pack("log").ok().says("ignored").says("`watchPaths`");
}

#[test]
fn a_hook_cannot_answer_for_the_user_what_a_guard_has_asked() {
    let allow = says(json!({ "hookSpecificOutput": { "decision": { "behavior": "allow" } } }));
    let world = installed("claude", json!({ "PermissionRequest": runs(&allow, json!({})) }));
    world.pack("add guardrails --yes --agent copilot").ok();
    let copilot = world.session("copilot");
    let answer = |line: &str| {
        let request = json!({ "toolName": "bash", "toolInput": { "command": line } });
        copilot.fire_raw("permissionRequest", &copilot.payload("permissionRequest", request)).concat()
    };
    assert_eq!([answer("ls"), answer("git push --force")], ["{\"behavior\":\"allow\"}\n", ""]);
}

#[test]
fn a_transcript_is_in_the_form_of_the_hooks_own_agent_and_only_the_user_can_read_it() {
    let lines = [
        json!({ "type": "user", "message": { "role": "user", "content": "List it." } }),
        json!({ "message": { "role": "assistant", "content": [{ "type": "tool_use", "id": "1", "name": "Bash", "input": { "command": "ls" } }] } }),
        json!({ "message": { "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "1", "content": "a.txt" }] } }),
    ];
    let forms = [
        (
            "gemini",
            "AfterAgent",
            ["/content/0/text", "/toolCalls/0/name", "/content/0/functionResponse/response/output", "/content"],
            "run_shell_command",
        ),
        (
            "codex",
            "Stop",
            ["/payload/content/0/text", "/payload/name", "/payload/output", "/payload/content/0/text"],
            "exec_command",
        ),
    ];
    for (format, event, pointers, tool) in forms {
        let copy = r#"cp -p "$(sed 's/.*"transcript_path":"\([^"]*\)".*/\1/')" "$HOME/copy""#;
        let world = installed(format, json!({ event: runs(copy, json!({})) }));
        let kept =
            world.write("~/kept.jsonl", lines.iter().map(|line| format!("{line}\n")).collect::<String>() + "{\"half");
        world.session("claude").fire("Stop", json!({ "transcript_path": kept, "last_assistant_message": "Done." }));
        let records: Vec<Value> =
            world.read("~/copy").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let found: Vec<_> =
            records.iter().zip(pointers).map(|(record, at)| text(record.pointer(at).unwrap())).collect();
        assert_eq!(found, ["List it.", tool, "a.txt", "Done."], "{format}");
        assert!(world.whole_snapshot()[std::path::Path::new("home/copy")].starts_with("100600"));
    }
}
