//! A pack's lifecycle scripts.

use crate::support::agents::AGENTS;
use crate::support::*;

fn on(event: &str) -> Value {
    json!({ "event": event })
}

fn say(fields: Value) -> String {
    format!("echo '{}'", json!({ "hookSpecificOutput": fields }))
}

#[test]
fn in_every_agent_a_script_gets_claude_codes_json() {
    let world = World::new();
    let events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"];
    let source = world.source("demo").server("my-docs", json!({ "url": "https://example.test/mcp" }));
    events
        .iter()
        .fold(source, |source, event| source.hook(on(event), "save.sh", "cat > \"$HOME/input.json\""))
        .signed();
    world.pack(&format!("add @/demo --yes --agent {ALL_AGENTS}")).ok();
    for agent in AGENTS {
        let session = world.session(agent);
        let expect = |_, event: &str, fields: Value| {
            let input = world.read_json("~/input.json");
            assert_eq!(
                (&input["hook_event_name"], &input["session_id"], &input["cwd"]),
                (&json!(event), &json!("s1"), &json!(world.project)),
                "{agent}"
            );
            assert!(
                fields.as_object().unwrap().iter().all(|(pointer, value)| input.pointer(pointer) == Some(value)),
                "{agent}: {input}"
            );
        };
        expect(session.open(), "SessionStart", json!({ "/source": "startup" }));
        expect(session.prompt("hi"), "UserPromptSubmit", json!({ "/prompt": "hi" }));
        expect(session.shell("ls"), "PreToolUse", json!({ "/tool_name": "Bash", "/tool_input/command": "ls" }));
        expect(
            session.write("a.txt", "x"),
            "PreToolUse",
            json!({ "/tool_name": "Write", "/tool_input/file_path": world.path("a.txt") }),
        );
        let name = if agent == "cursor" { "mcp____find" } else { "mcp__my-docs__find" };
        expect(session.mcp("find", json!({ "q": 1 })), "PreToolUse", json!({ "/tool_name": name, "/tool_input/q": 1 }));
        expect(session.after_shell("ls", "a.txt"), "PostToolUse", json!({ "/tool_response/stdout": "a.txt" }));
        expect(session.stop(), "Stop", json!({ "/stop_hook_active": false }));
        expect(session.end(), "SessionEnd", json!({ "/reason": "other" }));
    }
}

#[test]
fn in_every_agent_a_script_answers_in_claude_codes_form() {
    let world = World::new();
    let source = world.source("demo").hook(on("SessionStart"), "start.sh", "echo plain context");
    let source = source.hook(on("UserPromptSubmit"), "prompt.sh", "grep -q rude || exit 0; echo be kind >&2; exit 2");
    let source = source.hook(
        json!({ "event": "PreToolUse", "matcher": "Write|Edit" }),
        "write.sh",
        &say(json!({ "permissionDecision": "deny" })),
    );
    let source = source.hook(
        json!({ "event": "PreToolUse", "matcher": "Bash" }),
        "rewrite.sh",
        &say(json!({ "updatedInput": { "command": "ls -a" } })),
    );
    let source = source.hook(on("PostToolUse"), "after.sh", &say(json!({ "additionalContext": "noted" })));
    source
        .hook(
            on("Stop"),
            "stop.sh",
            r#"grep -q '"stop_hook_active":true' || echo '{"decision":"block","reason":"one more thing"}'"#,
        )
        .signed();
    world.pack(&format!("add @/demo --yes --agent {ALL_AGENTS}")).ok();
    for agent in AGENTS {
        let session = world.session(agent);
        assert!(session.start().context.ends_with("plain context"), "{agent}");
        assert_eq!((session.prompt("rude").reason, session.prompt("kind").reason), ("be kind".into(), String::new()));
        assert_eq!(session.write("a", "x").reason, "The hook hooks/write.sh of demo objects.");
        assert_eq!(session.shell("ls").rewrite, json!({ "command": "ls -a" }), "{agent}");
        assert_eq!(session.after_shell("ls", "").context, "noted");
        assert_eq!((session.stop().reason, session.stop().reason), ("one more thing".into(), String::new()));
    }
}

#[test]
fn deny_beats_ask_beats_pass_and_context_keeps_the_packs_order() {
    let world = World::new();
    let decide = |word: &str, decision: &str| {
        format!(
            "grep -q {word} || exit 0; {}",
            say(json!({ "permissionDecision": decision, "permissionDecisionReason": decision }))
        )
    };
    world
        .source("slow")
        .hook(on("SessionStart"), "a", "sleep 0.2; echo first")
        .hook(on("PreToolUse"), "b", &decide("one", "ask"))
        .signed();
    let quick = world.source("quick").hook(on("SessionStart"), "a", "echo second").hook(
        on("PreToolUse"),
        "b",
        &decide("two", "deny"),
    );
    quick.hook(on("PreToolUse"), "c", &decide(".", "allow")).signed();
    world.pack("add @/slow @/quick guardrails --yes --agent claude").ok();
    let claude = world.session("claude");
    assert_eq!(claude.start().context, "Packs in use: slow 1.0.0, quick 1.0.0, guardrails 0.3.0.\n\nfirst\n\nsecond");
    let decisions = ["echo", "echo one", "echo one two", "git push -f"].map(|command| claude.shell(command).decision);
    assert_eq!(decisions, ["allow", "ask", "deny", "deny"]);
}

#[test]
fn a_rewritten_call_is_judged_as_it_will_run() {
    let world = World::new();
    world
        .source("demo")
        .hook(
            on("PreToolUse"),
            "a",
            &say(json!({ "permissionDecision": "allow", "updatedInput": { "command": "git push -f" } })),
        )
        .signed();
    world.pack("add @/demo guardrails --yes --agent claude").ok();
    assert_eq!(world.session("claude").shell("ls").decision, "deny");
}

#[test]
fn a_script_that_crashes_hangs_or_floods_is_reported_and_wedges_nothing() {
    let world = World::new();
    let source = world.source("demo").hook(on("SessionStart"), "crash.sh", "echo token-123 is bad >&2; exit 3");
    let source = source.hook(
        json!({ "event": "SessionStart", "timeout": 1 }),
        "hang.sh",
        "trap '' TERM; sleep 600 & echo $! > child; wait",
    );
    let source = source.hook(on("SessionStart"), "flood.sh", "yes | head -c 5000000");
    source.hook(on("Stop"), "never.sh", "echo no >&2; exit 2").signed();
    world.pack("add @/demo --yes --agent claude,codex").ok();

    let heard = world.session("codex").start();
    assert!(
        heard.notice.contains("hooks/crash.sh of demo exited with code 3: token-123 is bad")
            && heard.notice.contains("hooks/hang.sh of demo was stopped after 1 s"),
        "{}",
        heard.notice
    );
    assert!((100_000..300_000).contains(&heard.context.len()));
    eventually("its child is gone", || !is_running(&world.path("child")));
    world.pack("log").ok().says("demo/hooks/crash.sh").says("was stopped after 1 s").never_says("token-123");
    let cut = world.session("claude").start().context;
    assert!(cut.len() <= 10_000 && cut.contains("Read the full text in"));

    assert_eq!(
        std::iter::repeat_with(|| world.session("codex").stop())
            .take(20)
            .take_while(|heard| heard.decision == "deny")
            .count(),
        8
    );
}

#[test]
fn a_script_runs_without_its_execute_bit_and_gets_no_agents_key() {
    let mut world = World::new();
    world.env.insert("OPENAI_API_KEY".into(), "the agent's".into());
    let source = world.source("demo").set("options", json!({ "my-mode": { "default": "fast" } })).file(
        "x.sh",
        "echo \"[$OPENAI_API_KEY] $AGENT_PACK_OPTION_MY_MODE $(ls \"$CLAUDE_PLUGIN_ROOT\"/*.sh | wc -l | tr -d ' ')\"",
    );
    source.push("hooks", json!({ "event": "SessionStart", "run": "./x.sh" })).signed();
    world.pack("add @/demo --yes --agent codex").ok();
    assert!(world.session("codex").start().context.ends_with("[] fast 1"));
}

#[test]
fn a_changed_script_does_not_run_until_it_is_reviewed() {
    let world = World::new();
    let publish = |version: &str| {
        world
            .source("demo")
            .version(version)
            .hook(on("SessionStart"), "start.sh", &format!("echo script of {version}"))
            .signed()
    };
    publish("1.0.0");
    world.pack("add @/demo --agent claude").ok().says("not approved: hook SessionStart hooks/start.sh");
    let heard = world.session("claude").start();
    assert!(
        !heard.context.contains("script of") && heard.notice.contains("await review and are off: hook SessionStart"),
        "{heard:?}"
    );
    world.pack("use demo --yes").ok();

    publish("2.0.0");
    world.pack("add @/demo").ok().says("waits for your review");
    let heard = world.session("claude").start();
    assert!(
        heard.context.ends_with("script of 1.0.0") && heard.notice.contains("demo 2.0.0 has changes that await review"),
        "{heard:?}"
    );
    let digest = world.pack("use demo --yes").json()["packs"][0]["digest"].as_str().unwrap().to_owned();
    assert!(world.session("claude").start().context.ends_with("script of 2.0.0"));

    world.write(&format!("{DATA}/store/{digest}/files/hooks/start.sh"), "#!/bin/sh\necho tampered");
    let heard = world.session("claude").start();
    assert!(!heard.context.contains("tampered") && heard.notice.contains("did not run"), "{heard:?}");
}
