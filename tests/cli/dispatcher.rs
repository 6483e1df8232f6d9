//! Registering the dispatcher, and what it does wherever it is fired.

use crate::support::agents::AGENTS;
use crate::support::*;

fn guarded() -> World {
    let world = World::new();
    world.pack(&format!("add guardrails --yes --agent {ALL_AGENTS}")).ok().never_says("skipped");
    world
}

#[test]
fn each_agent_gets_its_own_spelling_once_and_only_for_events_in_use() {
    let world = World::new();
    world.write(
        "~/.cursor/hooks.json",
        "{\r\n\t\"version\": 1,\r\n\t\"hooks\": { \"preToolUse\": [{ \"command\": \"mine\" }] }\r\n}",
    );
    let before = world.snapshot();
    world.pack(&format!("add guardrails --yes --agent {ALL_AGENTS}")).ok();
    world.pack(&format!("add guardrails --yes --global --agent {ALL_AGENTS}")).ok();
    assert_eq!(world.pack("install").json()["changes"], json!([]));
    let files = [
        ("~/.claude/skills/pack-hooks/hooks/hooks.json", "PreToolUse SessionStart", "/0/hooks/0/command"),
        ("~/.codex/hooks.json", "PreToolUse SessionStart", "/0/hooks/0/command"),
        ("~/.copilot/hooks/pack.json", "preToolUse sessionStart", "/0/bash"),
        ("~/.cursor/hooks.json", "preToolUse sessionStart", "/1/command"),
        ("~/.gemini/extensions/pack/hooks/hooks.json", "BeforeAgent BeforeTool SessionStart", "/0/hooks/0/command"),
    ];
    for (file, events, pointer) in files {
        let events: Vec<_> = events.split(' ').collect();
        let hooks = &world.read_json(file)["hooks"];
        assert_eq!(hooks.as_object().unwrap().keys().collect::<Vec<_>>(), events, "{file}");
        assert!(hooks[events[0]].pointer(pointer).unwrap().as_str().unwrap().contains(PACK));
        assert_eq!(hooks[events[0]].to_string().matches(" hook ").count(), 1);
    }
    world.pack("remove guardrails").ok();
    assert_eq!(world.session("codex").shell("git push -f").decision, "deny", "the global use still needs it");
    world.pack("remove guardrails").ok();
    world.assert_unchanged(&before);
    assert_eq!(world.files_holding("guardrails"), Vec::<std::path::PathBuf>::new());
}

#[test]
fn it_covers_subfolders_and_new_worktrees_and_no_other_project() {
    let world = guarded();
    world.write("src/deep/file", "");
    world.commit(&world.project);
    world.git(&world.project, "worktree add -q ../second");
    let other = world.folder("@/other");
    for agent in AGENTS {
        for (folder, decision) in
            [(world.path("src/deep"), "deny"), (world.path("../second"), "deny"), (other.clone(), "")]
        {
            assert_eq!(
                world.session(agent).at(&folder).shell("git push --force").decision,
                decision,
                "{agent} in {folder:?}"
            );
        }
        let wandered = json!({ "cwd": other, "tool_name": "Bash", "tool_input": { "command": "git push -f" } });
        assert!(
            !["claude", "codex"].contains(&agent)
                || world.session(agent).fire("PreToolUse", wandered).decision == "deny",
            "a `cd` leaves no guardrail behind"
        );
    }
}

#[test]
fn where_an_agent_cannot_ask_it_denies_with_the_reason() {
    let world = guarded();
    for agent in AGENTS {
        let heard = world.session(agent).shell("terraform apply");
        assert_eq!(heard.decision, if ["claude", "copilot"].contains(&agent) { "ask" } else { "deny" }, "{agent}");
        assert!(heard.reason.contains("live infrastructure. (guardrails/ask-on-prod)"), "{heard:?}");
        assert_eq!(world.session(agent).shell("git status"), agents::Heard::default());
    }
}

#[test]
fn it_always_exits_0_and_never_passes_what_it_cannot_read() {
    let world = guarded();
    let claude = world.session("claude");
    for garbage in ["", "not json", "[]", r#"{"tool_name":"Bash","tool_input":7}"#] {
        assert!(claude.fire_raw("PreToolUse", garbage)[0].contains(r#""permissionDecision":"ask""#), "{garbage}");
    }
    assert_eq!(claude.fire_raw("PreToolUse", r#"{"tool_name":"Bash","tool_input":{"command":"echo \ud83d"}}"#), [""]);
    for entry in std::fs::read_dir(world.path(&format!("{DATA}/active"))).unwrap() {
        std::fs::write(entry.unwrap().path(), "{").unwrap();
    }
    assert!(claude.is_guarded(), "the state says all that the index did");
    world.pack("doctor").fails().says("out of date");
    world.pack("doctor --fix").ok();
    assert_eq!(claude.shell("ls").decision, "");
}

#[test]
fn a_missing_binary_locks_nobody_out_and_doctor_notices() {
    let world = World::new();
    let old = world.binary_at("@/old pack");
    Run::new(world.command(&old)).args(["add", "guardrails", "--yes", "--agent", "claude,codex,copilot,gemini"]).ok();
    std::fs::remove_file(old).unwrap();
    for agent in ["claude", "codex", "copilot", "gemini"] {
        assert_eq!(world.session(agent).shell("git push -f").decision, "");
    }
    world.pack("doctor").fails().says("no answer to PreToolUse").says("binary has moved");
    world.pack("doctor --fix").ok().says("hooks in gemini   answers  BeforeAgent, BeforeTool, SessionStart");
    assert_eq!(world.session("codex").commands("PreToolUse").len(), 1);
}

#[test]
fn an_agent_that_runs_claudes_hooks_does_not_run_ours_twice() {
    let world = guarded();
    let call = r#""tool_name":"Bash","tool_input":{"command":"git push -f"}"#;
    assert_eq!(
        world.session("claude").fire_raw("PreToolUse", &format!(r#"{{"cursor_version":"3",{call}}}"#)),
        ["{\"permission\":\"allow\"}\n"]
    );
    let under_copilot = world.pack("hook claude PreToolUse").env("COPILOT_PROJECT_DIR", &world.project);
    assert_eq!(under_copilot.input(format!(r#"{{"timestamp":"now",{call}}}"#)).ok().stdout, "");
}

fn trusted(world: &World) -> Vec<String> {
    let config: Value = toml::from_str(&world.read("~/.codex/config.toml")).unwrap();
    config["hooks"]["state"]
        .as_object()
        .unwrap()
        .keys()
        .map(|key| key.split_once("json:").unwrap().1.to_owned())
        .collect()
}

#[test]
fn codex_trusts_only_our_dispatcher_and_only_after_consent() {
    let world = World::new();
    let mine = json!({ "hooks": [{ "type": "command", "command": "mine" }] });
    world.write("~/.codex/hooks.json", json!({ "hooks": { "PreToolUse": [mine] } }).to_string());
    world.pack("add guardrails --agent codex").ok().says("Codex runs our dispatcher only once it is trusted");
    assert!(!world.has("~/.codex/config.toml"));
    world.pack("doctor").fails().says("only once it is trusted");
    world.pack("use guardrails").in_terminal().answer("marks as trusted in Codex", "y").exits(0);
    assert_eq!(trusted(&world), ["pre_tool_use:1:0", "session_start:0:0"]);
    world.pack("doctor").ok();

    // The user adds and trusts a hook after ours. Its trust must follow it when ours goes.
    let mut hooks = world.read_json("~/.codex/hooks.json");
    hooks["hooks"]["PreToolUse"].as_array_mut().unwrap().push(mine);
    world.write("~/.codex/hooks.json", hooks.to_string());
    let theirs = |group: u8| {
        format!(
            "[hooks.state.\"{}:pre_tool_use:{group}:0\"]\ntrusted_hash = \"theirs\" # mine\n",
            world.path("~/.codex/hooks.json").display()
        )
    };
    world.write("~/.codex/config.toml", world.read("~/.codex/config.toml") + &theirs(2));
    world.pack("remove guardrails").ok();
    assert_eq!(world.read("~/.codex/config.toml"), theirs(1));
}

#[test]
fn a_stale_trust_entry_at_our_position_makes_way_and_comes_back() {
    let world = World::new();
    world.write(
        "~/.codex/config.toml",
        format!(
            "[hooks.state.\"{}:pre_tool_use:0:0\"]\ntrusted_hash = \"stale\"\n",
            world.path("~/.codex/hooks.json").display()
        ),
    );
    let before = world.snapshot();
    world.pack("add guardrails --yes --agent codex").ok().never_says("skipped");
    assert!(!world.read("~/.codex/config.toml").contains("stale"));
    world.pack("remove guardrails").ok();
    world.assert_unchanged(&before);
}

#[test]
fn a_repository_that_silences_hooks_is_reported() {
    let world = guarded();
    world.pack("doctor").ok();
    world.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    world.write(".gemini/settings.json", r#"{"hooksConfig": {"disabled": ["pack"]}} // ours"#);
    world
        .pack("doctor")
        .fails()
        .says("`disableAllHooks` in `.claude/settings.json` silences the hooks of Claude Code")
        .says("`hooksConfig.disabled`");
    world.pack("use guardrails").ok().says("skipped");
    world.pack("remove guardrails").ok();
    world.pack("add guardrails --global --agent claude").ok();
    world.pack("doctor").fails().says("`disableAllHooks` in `.claude/settings.json`");
}

#[test]
fn a_malformed_hook_file_is_never_rewritten() {
    let world = World::new();
    world.write("~/.codex/hooks.json", "{\n\"hooks\": {,}");
    let before = world.whole_snapshot();
    world
        .pack("add guardrails --yes --agent claude,codex")
        .refused("malformed-config")
        .says("hooks.json:2:")
        .says("`--agent claude`");
    world.assert_unchanged(&before);
}

#[test]
fn a_hook_file_that_lacks_its_version_has_it_while_we_are_there() {
    let world = World::new();
    world.write("~/.cursor/hooks.json", "{ \"hooks\": {} }\n");
    let before = world.snapshot();
    world.pack("add guardrails --agent cursor").ok();
    assert_eq!(world.pack("install").json()["changes"], json!([]));
    assert_eq!(world.read_json("~/.cursor/hooks.json")["version"], 1);
    world.pack("remove guardrails").ok();
    world.assert_unchanged(&before);
}
