//! `pack test`, and `pack check` on a folder of several packs.

use crate::support::*;

fn with_hook<'a>(world: &'a World, hook: Value, script: &str) -> SourceFolder<'a> {
    let mut hook = hook;
    hook["run"] = "hook.sh".into();
    world.source("kit").script("hook.sh", script).push("hooks", hook)
}

/// The tests of the first pack.
fn tests(world: &World, flags: &str, code: i32) -> Vec<Value> {
    let report = world.pack(&format!("test @/kit --json {flags}")).exits(code).json();
    report["packs"][0]["tests"].as_array().unwrap().clone()
}

fn verdicts(tests: &[Value]) -> Vec<String> {
    tests.iter().map(|test| format!("{} {}", text(&test["name"]), text(&test["verdict"]))).collect()
}

#[test]
fn programs_run_in_a_scratch_home_and_nothing_is_left() {
    let world = World::new();
    let script = "set -e\nfor at in \"$HOME\" \"${CODEX_HOME:-$HOME}\" \"${XDG_CONFIG_HOME:-$HOME}\" .; do touch \"$at/mark\"; done\n";
    with_hook(&world, json!({ "event": "SessionStart" }), script).skill("notes").stdio_server("docs").signed();
    let [own, temporary] = ["~/own", "@/temporary"].map(|folder| world.write(&format!("{folder}/keep"), ""));
    let (own, temporary) = (own.parent().unwrap(), temporary.parent().unwrap());
    let before = world.whole_snapshot();
    let test = world.pack("test @/kit").env("CODEX_HOME", own).env("XDG_CONFIG_HOME", own).env("TMPDIR", temporary);
    test.ok().says("Running hook SessionStart hook.sh").says("Running mcp docs").says("0 failed, 2 passed");
    assert!(before == world.whole_snapshot());
    assert_eq!([own, temporary].map(|folder| folder.read_dir().unwrap().count()), [1, 1]);
}

#[test]
fn every_event_has_a_sample_in_each_agent_that_is_wired_for_it() {
    let world = World::new();
    let events = "SessionStart SubagentStart UserPromptSubmit PreToolUse PermissionRequest PostToolUse \
        PostToolUseFailure Notification SubagentStop Stop StopFailure Interrupt PreCompact PostCompact SessionEnd";
    let kit = world.source("kit").script("hook.sh", "grep -q hook_event_name\n");
    events.split(' ').fold(kit, |kit, event| kit.push("hooks", json!({ "event": event, "run": "hook.sh" })));
    let tests = tests(&world, "", 0);
    assert_eq!(tests.len(), 15);
    for test in tests {
        assert_eq!((&test["verdict"], &test["notes"]), (&json!("passed"), &json!([])), "{test}");
    }
}

#[test]
fn a_hook_gets_each_agents_calls_in_its_own_form() {
    let world = World::new();
    let log = world.path("@/heard");
    let script = format!("printf '%s %s\\n' $AGENT_PACK_AGENT \"$(cat)\" >> {}\n", log.display());
    with_hook(&world, json!({ "event": "PreToolUse", "matcher": "Bash|Write" }), &script);
    tests(&world, "", 0);
    let heard = world.read("@/heard");
    for agent in agents::AGENTS {
        let inputs = heard.lines().filter_map(|line| line.strip_prefix(agent));
        let inputs: Vec<Value> = inputs.map(|input| serde_json::from_str(input).unwrap()).collect();
        assert_eq!(inputs.len(), 2, "{agent}");
        assert_eq!(inputs[0]["tool_input"]["command"], "echo hello", "{agent}");
        assert_eq!(inputs[1]["tool_input"]["content"], "hello\n", "{agent}");
    }
}

#[test]
fn a_sample_is_made_to_fit_a_matcher_or_a_condition() {
    let world = World::new();
    for (key, value, wanted) in [
        ("matcher", "mcp__db__(drop|wipe)", "mcp__db__drop"),
        ("matcher", "ExitPlanMode", "ExitPlanMode"),
        ("if", "Bash(git commit *)", "git commit"),
        ("if", "Edit(/src/**/*.ts)", "sample.ts"),
    ] {
        with_hook(&world, json!({ "event": "PostToolUse", key: value }), &format!("grep -q '{wanted}'\n"));
        assert_eq!(
            tests(&world, "--agent claude,gemini", 0)[0]["details"][0],
            "2 samples in claude, gemini",
            "{value}"
        );
    }
    with_hook(&world, json!({ "event": "PostToolUse", "matcher": "x{3}y" }), "true\n");
    assert_eq!(tests(&world, "", 0)[0]["verdict"], "not-tested");
}

#[test]
fn a_crash_a_timeout_and_an_unreadable_answer_fail_and_come_first() {
    let world = World::new();
    for (event, script, said) in [
        ("PreToolUse", "echo 'no such module' >&2; exit 1", "no such module"),
        ("PreToolUse", "if then", "exited with code 2"),
        ("Stop", "[ $AGENT_PACK_AGENT != gemini ]", "gemini: it exited with code 1"),
        ("Stop", "sleep 30", "was stopped after 2 s"),
        ("PostToolUse", "echo '{\"decision\": '", "malformed"),
        ("SessionStart", "echo '{\"context\": unquoted}'", "malformed"),
    ] {
        with_hook(&world, json!({ "event": event, "timeout": 2 }), script).skill("notes");
        let outcome = world.pack("test @/kit").fails().says(said);
        assert!(outcome.stdout.starts_with("failed      hook "), "{}", outcome.stdout);
        let lines = outcome.stdout.lines().chain(outcome.stderr.lines());
        assert_eq!(lines.filter(|line| line.chars().count() > 80).collect::<Vec<_>>(), [""; 0]);
    }
    with_hook(&world, json!({ "event": "PostToolUse", "async": true }), "exit 3");
    world.pack("test @/kit").fails().says("exited with code 3");
    with_hook(&world, json!({ "event": "PreToolUse", "matcher": "Bash" }), "echo Never. >&2; exit 2");
    assert!(text(&tests(&world, "", 0)[0]["notes"][0]).ends_with("on `echo hello`, it objects: Never."));
}

#[test]
fn rules_and_javascript_reflexes_are_tested() {
    let world = World::new();
    let rule = |example: &str| {
        format!("[[rule]]\nname = 'r'\ndecision = 'deny'\nreason = 'No.'\nwhen = {{ program = 'rm' }}\n{example}\n")
    };
    let module = |body: &str| format!("export default {{ name: 'x', onToolCall(ctx) {{ {body} }} }};");
    let files = [
        ("good.toml", rule("examples.matches = ['rm a']")),
        ("wrong.toml", rule("examples.matches = ['ls']")),
        ("bare.toml", rule("")),
        ("calm.mjs", module("return { action: 'pass' };")),
        ("throws.mjs", module("ctx.command.trim(); return { action: 'pass' };")),
    ];
    files.iter().fold(world.source("kit"), |kit, (path, text)| {
        kit.file(path, text).push("reflexes", json!({ "source": path }))
    });
    let tests = tests(&world, "--agent codex", 1);
    assert_eq!(verdicts(&tests), ["good passed", "wrong failed", "bare not-tested", "calm passed", "throws failed"]);
    assert!(text(&tests[4]["details"][0]).starts_with("codex: on Write, it could not be evaluated"), "{}", tests[4]);
}

#[test]
fn a_server_that_lacks_a_value_or_the_network_is_not_tested() {
    let world = World::new();
    let (server, _mood) = mcp_server::guarded("right-token");
    let kit = world.source("kit").server_with_token("api", &server.url).stdio_server("local");
    kit.set("options", json!({ "url": {} })).server("own", json!({ "url": "${options.url}" }));
    let expect = |api: &str| [format!("api {api}"), "local passed".into(), "own not-tested".into()];
    let lacking = tests(&world, "", 0);
    assert_eq!(verdicts(&lacking), expect("not-tested"));
    assert!(text(&lacking[0]["details"][0]).ends_with("set AGENT_PACK_SECRET_TOKEN"));
    assert_eq!(verdicts(&tests(&world, "--option token=right-token --offline", 0)), expect("not-tested"));
    assert_eq!(verdicts(&tests(&world, "--option token=wrong-token", 1)), expect("failed"));

    let test = world.pack(&format!("test @/kit --option url={}", server.url));
    let outcome = test.env("AGENT_PACK_SECRET_TOKEN", "right-token").ok().never_says("right-token");
    outcome.says("it needs a login").says("0 failed, 2 passed, 1 not tested");
    assert!(world.files_holding("right-token").is_empty());
    world.pack("test @/kit --option uri=x").exits(2).says("there is no option `uri`");
}

#[cfg(target_os = "linux")]
#[test]
fn a_server_is_started_inside_its_sandbox() {
    let mut world = World::new();
    world.env.remove("AGENT_PACK_SANDBOX_LIMIT");
    let outside = world.write("@/outside/file", "");
    let script = format!("#!/bin/sh\ncat {} && exec {PACK} task serve\n", outside.display());
    let kit = |server: Value| world.source("kit").script("bin/serve", &script).server("docs", server);
    kit(json!({ "command": "bin/serve" }));
    assert_eq!(verdicts(&tests(&world, "", 0)), ["docs passed"]);
    kit(json!({ "command": "bin/serve", "sandbox": {} }));
    let confined = tests(&world, "", 1);
    assert!(confined[0].to_string().contains("outside/file"), "{}", confined[0]);
    let unconfined = world.pack("test @/kit").env("AGENT_PACK_SANDBOX_LIMIT", "0");
    unconfined.ok().says("its sandbox is not tested in full here").never_says("inside its sandbox");
    world.pack("new @/new --with server").ok();
    world.pack("test @/new").ok().says("1 tool, inside its sandbox");
}

#[test]
fn the_table_says_what_each_agent_gets_and_loses() {
    let world = World::new();
    with_hook(&world, json!({ "event": "PostCompact" }), "true").skill("notes");
    let shown = world.pack("test @/kit").ok().stdout;
    let row = |start: &str| {
        shown.lines().find(|line| line.starts_with(start)).unwrap().split_whitespace().collect::<Vec<_>>()
    };
    assert_eq!(row("Gets"), ["Gets", "claude", "codex", "copilot", "cursor", "gemini", "opencode"]);
    assert_eq!(row("hook"), ["hook", "1/1", "1/1", "0/1", "0/1", "0/1", "1/1"]);
    assert_eq!((row("lost")[2].trim_end_matches([',', ':']), row("others")[1]), ("copilot", "skill:"));
}

#[test]
fn nothing_runs_in_a_dry_run_or_against_the_users_word() {
    let world = World::new();
    let script = format!("touch {}\n", world.path("@/ran").display());
    with_hook(&world, json!({ "event": "Stop" }), &script).signed();
    world.pack("test @/kit --dry-run").ok().says("Would run hook Stop hook.sh").says("0 passed, 1 not tested");
    let policy = world.write("@/policy.toml", "revoked_packs = ['kit']\n");
    world.pack("test @/kit").env("AGENT_PACK_POLICY", policy).fails().says("revoked");
    world.pack("test github:acme/kit").fails().says("there is no folder");

    let digest = text(&world.pack("add @/kit --agent claude").json()["packs"][0]["digest"]);
    world.pack(&format!("test ~/.local/share/agent-pack/store/{digest}")).fails().says("only once they are approved");
    world.pack("trust revoke kit@1.0.0").ok();
    world.pack("test @/kit").fails().says("revoked");
    assert!(!world.has("@/ran"));
}

#[test]
fn each_pack_of_a_marketplace_is_checked_and_tested() {
    let world = World::new();
    let hooks = |line: &str| json!({ "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": line }] }] } });
    for (name, line) in [("good", "true"), ("bad", "false")] {
        world.write(&format!("{name}/hooks/hooks.json"), hooks(line).to_string());
    }
    let entries = json!([
        { "name": "good", "source": "./good" },
        { "name": "bad", "source": "./bad" },
        { "name": "far", "source": { "source": "github", "repo": "acme/far" } },
    ]);
    world.write(".claude-plugin/marketplace.json", json!({ "name": "market", "plugins": entries }).to_string());
    world.pack("check").ok().says("good passes").says("bad passes").says("far is not checked");
    let outcome = world.pack("test").fails().says("Checked 2 packs: 1 failed, 1 passed, 1 not tested.");
    assert!(outcome.stdout.starts_with("failed      bad: hook Stop false"), "{}", outcome.stdout);

    world.write("bad/commands/go.md", "Go.");
    world.write("bad/hooks/hooks.json", hooks("${CLAUDE_PLUGIN_ROOT}/gone.sh").to_string());
    world.pack("test").fails().says("`gone.sh` is not in the plugin").never_says("warning");

    world.write("bad/pack.json", "{");
    world.pack("check").fails().says("bad/pack.json:1").says("good passes");
    world.pack("test").fails().says("bad/pack.json:1").says("1 failed, 1 passed");
}
