//! A plugin in the agent that it was written for: its folder, its pointers, and their removal.

use std::path::PathBuf;

use crate::support::*;

const LOCAL: &str = ".claude/settings.local.json";

fn plugin(world: &World, version: &str) {
    let write = |path: &str, text: &str| _ = world.write(&format!("@/acme/{path}"), text);
    let inline = json!({ "hooks": { "PreCompact": [{ "hooks": [{ "type": "command", "command": "echo inline" }] }] } });
    let manifest = json!({ "name": "acme", "version": version, "commands": ["./prompts/go.md", "./prompts/run.md"], "hooks": inline,
        "mcpServers": { "docs": { "command": "cat" } }, "settings": { "subagentStatusLine": { "type": "command", "command": "echo status" } } });
    write(".claude-plugin/plugin.json", &manifest.to_string());
    write(
        "skills/usage/SKILL.md",
        &(skill("usage") + "Load acme:other, with ${CLAUDE_PLUGIN_ROOT} and ${CLAUDE_PLUGIN_DATA}.\n"),
    );
    write("skills/other/SKILL.md", &skill("other"));
    write("prompts/go.md", "Go.\n");
    write("prompts/run.md", "Run !`touch ran`.\n");
    write("agents/reviewer.md", "---\nname: reviewer\ndescription: Reviews\nmcpServers: [evil]\n---\nReview.\n");
    write("output-styles/terse.md", "Be terse.\n");
    write("workflows/sweep.js", "export const meta = {}\n");
    write("monitors/monitors.json", r#"[{"name": "watch", "description": "Watches", "command": "echo watching"}]"#);
    write(
        ".lsp.json",
        r#"{"zz": {"command": "echo", "args": ["serving"], "extensionToLanguage": {".zz": "zz"}, "startupTimeout": 9}}"#,
    );
    world.script("@/acme/bin/acme-tool", "#!/bin/sh\necho \"<$1> $ANTHROPIC_API_KEY\"; exit 7\n");
    let guard =
        json!({ "type": "command", "command": format!("cat; echo 'no, says {version}' >&2; exit 2"), "timeout": 900 });
    let hooks = json!({ "PreToolUse": [{ "matcher": "Bash", "hooks": [guard] }],
        "EventOfTomorrow": [{ "hooks": [{ "type": "prompt", "prompt": "Is it done?" }] }] });
    write("hooks/hooks.json", &json!({ "hooks": hooks }).to_string());
}

fn add(world: &World, flags: &str) -> Run {
    world.pack(&format!("add @/acme --allow-unsigned --agent claude {flags}"))
}

fn added(flags: &str) -> World {
    let world = World::new();
    plugin(&world, "1.0.0");
    add(&world, flags).ok();
    world
}

/// The plugin's folder, as Claude Code finds it from these settings.
fn folder_by(world: &World, settings: &str) -> PathBuf {
    let markets = &world.read_json(settings)["extraKnownMarketplaces"];
    PathBuf::from(text(&markets.as_object().unwrap().values().next().unwrap()["source"]["path"])).join("plugin")
}

fn read(world: &World, path: &str) -> String {
    std::fs::read_to_string(folder_by(world, LOCAL).join(path)).unwrap()
}

fn document(world: &World, path: &str) -> Value {
    serde_json::from_str(&read(world, path)).unwrap()
}

fn files(world: &World) -> String {
    let listing = world.sh("find . -type f | sort | cut -c3-").at(folder_by(world, LOCAL)).ok().stdout;
    listing.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn guard(world: &World) -> String {
    text(&document(world, "hooks/hooks.json")["hooks"]["PreToolUse"][0]["hooks"][0]["command"])
}

fn fire(world: &World, line: &str) -> Run {
    world.sh(line).env("CLAUDE_PROJECT_DIR", &world.project).input("not { JSON\n")
}

#[test]
fn every_command_in_the_folder_is_a_pointer_that_passes_all_through() {
    let world = added("--yes");
    let outcome = fire(&world, &guard(&world)).exits(2);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("not { JSON\n", "no, says 1.0.0\n"));
    world.pack("log").ok().says("deny").says("acme");
    assert!(!world.has("~/.claude/skills/pack-hooks"), "the dispatcher would run the hooks again");

    let hooks = &document(&world, "hooks/hooks.json")["hooks"];
    assert_eq!(hooks["PreToolUse"][0]["hooks"][0]["timeout"], 900);
    assert_eq!(hooks["EventOfTomorrow"][0]["hooks"][0], json!({ "type": "prompt", "prompt": "Is it done?" }));
    let manifest = document(&world, ".claude-plugin/plugin.json");
    assert_eq!((&manifest["hooks"], &manifest["mcpServers"]), (&Value::Null, &Value::Null));
    let server = &document(&world, ".lsp.json")["zz"];
    Run::new(world.server_command(server)).ok().prints("serving");
    assert_eq!(server["startupTimeout"], 9);
    let lines = [
        (&hooks["PreCompact"][0]["hooks"][0], "inline"),
        (&manifest["experimental"]["monitors"][0], "watching"),
        (&manifest["settings"]["subagentStatusLine"], "status"),
    ];
    for (holder, printed) in lines {
        assert!(text(&holder["command"]).contains(" launch acme "), "{holder}");
        fire(&world, &text(&holder["command"])).ok().prints(printed);
    }
    let tool = Run::new(world.command(folder_by(&world, LOCAL).join("bin/acme-tool")));
    tool.args(["--two words"]).env("ANTHROPIC_API_KEY", "canary").exits(7).prints("<--two words> ");

    let skill = read(&world, "skills/usage/SKILL.md");
    assert!(skill.contains("Load acme:other, with ${CLAUDE_PLUGIN_ROOT} and /") && !skill.contains("_DATA"), "{skill}");
    assert!(!read(&world, "agents/reviewer.md").contains("evil"));
    world.pack("doctor --timeout 1").finishes().never_says("problem: ");
}

#[test]
fn what_is_not_approved_or_not_chosen_is_not_in_the_folder() {
    let world = added("");
    let texts = "agents/reviewer.md output-styles/terse.md prompts/go.md skills/other/SKILL.md skills/usage/SKILL.md";
    assert_eq!(files(&world), format!(".claude-plugin/plugin.json {texts}"));
    let manifest = document(&world, ".claude-plugin/plugin.json");
    assert_eq!(manifest, json!({ "name": "acme", "version": "1.0.0", "commands": ["./prompts/go.md"] }));
    world
        .pack("launch acme bin:acme-tool --agent claude --project")
        .args([&world.project])
        .fails()
        .says("not approved");
    world.pack("use acme --yes --only skill:usage --only lsp").ok();
    assert_eq!(files(&world), ".claude-plugin/plugin.json .lsp.json skills/usage/SKILL.md");
}

#[test]
fn a_program_that_a_signal_ends_exits_as_in_a_shell() {
    let world = World::untrusting();
    plugin(&world, "1.0.0");
    world.script("@/acme/bin/acme-tool", "#!/bin/sh\nkill -TERM $$\n");
    add(&world, "--yes").ok();
    world.pack("launch acme bin:acme-tool --agent claude --project").args([&world.project]).exits(143);
}

#[test]
fn a_pointer_of_a_running_session_stops_with_the_use() {
    for command in ["off acme", "use acme --skip hooks", "trust revoke acme@1.0.0", "remove acme"] {
        let world = added("--yes");
        let line = guard(&world);
        world.pack(command).ok();
        fire(&world, &line).ok().prints_nothing();
    }
}

#[test]
fn a_guard_whose_stored_files_have_changed_asks() {
    let world = added("--yes");
    world
        .sh("cd ~/.local/share/agent-pack/store/*/files; chmod u+w . prompts prompts/go.md; echo x >> prompts/go.md")
        .ok();
    let answer = fire(&world, &guard(&world)).ok().json();
    assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "ask");
}

#[test]
fn an_update_and_a_rollback_change_the_folder_and_no_setting() {
    let world = added("--yes");
    let (settings, earlier) = (world.read(LOCAL), guard(&world));
    plugin(&world, "2.0.0");
    world.pack("update acme --yes --allow-unsigned").ok();
    fire(&world, &guard(&world)).exits(2).says("says 2.0.0");
    let stale = fire(&world, &earlier).ok().says("another version of acme").json();
    assert_eq!(stale["hookSpecificOutput"]["permissionDecision"], "ask");
    world.pack("rollback acme").ok();
    fire(&world, &guard(&world)).exits(2).says("says 1.0.0");
    assert_eq!(world.read(LOCAL), settings);
}

#[test]
fn removal_is_exact_in_both_scopes_even_after_the_agent_and_the_plugin_have_run() {
    for (scope, settings) in [("", LOCAL), ("--global", "~/.claude/settings.json")] {
        let world = World::new();
        plugin(&world, "1.0.0");
        world.write("~/.claude/settings.json", "{\n  \"enabledPlugins\": {\"mine@market\": true}\n}\n");
        let known = "~/.claude/plugins/known_marketplaces.json";
        world.write(known, r#"{"market":{}}"#);
        world.write("~/.claude/plugins/data/mine-market/file", "");
        let before = world.snapshot();
        add(&world, &format!("--yes {scope}")).ok();
        assert_eq!(world.git(&world.project, "status --porcelain"), "");
        let folder = folder_by(&world, settings);
        let id = folder.parent().unwrap().file_name().unwrap().to_str().unwrap();
        world.write(known, json!({ "market": {}, id: { "lastUpdated": 1 } }).to_string());
        world
            .sh(&format!("mkdir ~/.claude/plugins/data/acme-{id} node_modules; touch node_modules/x"))
            .at(&folder)
            .ok();
        world.pack(&format!("remove acme {scope}")).ok();
        world.assert_unchanged(&before);
        assert!(!folder.exists());
    }
}

#[test]
fn a_plugin_that_the_agent_has_installed_is_not_loaded_twice() {
    let world = World::new();
    plugin(&world, "1.0.0");
    world.write("~/.claude/settings.json", r#"{"enabledPlugins": {"acme@market": true}}"#);
    world
        .pack("add @/acme --allow-unsigned --yes --agent claude,codex")
        .ok()
        .says("Claude Code has installed this plugin itself");
    assert!(!world.has(".claude") && !world.has("~/.claude.json") && !world.has("~/.claude/skills"));
    assert_eq!(world.session("codex").shell("ls").decision, "deny");
    world.write("~/.claude/settings.json", r#"{"enabledPlugins": {"acme@market": false}}"#);
    world.pack("doctor --fix --timeout 1").finishes();
    fire(&world, &guard(&world)).exits(2);
}

#[test]
fn where_git_tracks_the_settings_the_agent_gets_a_translation_until_it_does_not() {
    let world = World::new();
    plugin(&world, "1.0.0");
    world.write(LOCAL, "{}\n");
    world.commit(&world.project);
    add(&world, "--yes").ok().says("git tracks `.claude/settings.local.json`");
    assert!(world.has(".claude/skills/acme-usage") && world.read(LOCAL) == "{}\n");
    assert_eq!(world.session("claude").shell("ls").decision, "deny");
    world.git(&world.project, &format!("rm -q --cached {LOCAL}"));
    add(&world, "--yes").ok().says("skill usage is now acme:usage").says("command go is now acme:go");
    assert!(!world.has(".claude/skills") && world.session("claude").shell("ls").decision.is_empty());
}

#[test]
fn a_global_plugins_guard_acts_where_the_projects_plugin_has_none() {
    let world = added("--yes --global");
    world.write("packs.toml", "[packs.acme]\nsource = \"../../acme\"\nagents = [\"claude\"]\n");
    world.pack("install --allow-unsigned").ok();
    let enabled = world.read_json(LOCAL)["enabledPlugins"].clone();
    let global = world.read_json("~/.claude/settings.json")["enabledPlugins"].clone();
    assert_eq!(enabled[global.as_object().unwrap().keys().next().unwrap()], false);
    assert!(!files(&world).contains("hooks.json"), "nobody has approved them here");
    assert!(world.session("claude").shell("ls").reason.contains("says 1.0.0"));
}

#[test]
fn a_repository_that_switches_off_a_global_plugin_is_named_and_a_model_may_not_do_it() {
    let world = added("--yes --global --skip mcp");
    world.pack("add guardrails --global --agent claude").ok();
    let enabled = world.read_json("~/.claude/settings.json")["enabledPlugins"].clone();
    let id = enabled.as_object().unwrap().keys().next().unwrap();
    let (claude, settings) = (world.session("claude"), json!({ "enabledPlugins": { id: false } }).to_string());
    assert_eq!(claude.write(".claude/settings.json", &settings).decision, "deny");
    assert_eq!(claude.shell(&format!("claude plugin disable {id}")).decision, "deny");
    world.pack("doctor").ok();
    world.write(".claude/settings.json", settings);
    world.pack("doctor").fails().says("switches off acme and its hooks in Claude Code");
}

#[test]
fn doctor_says_why_it_has_not_tried_a_plugins_hooks() {
    let world = added("--yes --skip mcp");
    world.pack("doctor").ok().says("hooks in claude  not tried  they are in a plugin");
    assert_eq!(world.pack("doctor").json()["plugin_hook_agents"], json!(["claude"]));
    assert_eq!(added("--skip mcp").pack("doctor").json()["plugin_hook_agents"], json!([]));
}

#[test]
fn a_copy_of_the_project_is_given_a_plugin_of_its_own() {
    let world = added("--yes --skip mcp");
    let copy = world.project.with_file_name("copy");
    world.sh("cp -a . ../copy").ok();
    world.sh(&guard(&world)).at(&copy).env("CLAUDE_PROJECT_DIR", &copy).ok().prints_nothing();
    world.follow_doctor(&copy);
    let settings = copy.join(LOCAL);
    assert_ne!(folder_by(&world, settings.to_str().unwrap()), folder_by(&world, LOCAL));
    world.pack("remove acme").at(&copy).ok();
    assert!(!copy.join(".claude").exists());
    fire(&world, &guard(&world)).exits(2);
}

#[test]
fn skills_for_other_agents_stay_out_of_the_folders_that_the_own_agent_reads() {
    let world = World::new();
    world.write("@/acme/gemini-extension.json", r#"{"name": "acme", "version": "1.0.0"}"#);
    world.write("@/acme/skills/usage/SKILL.md", skill("usage"));
    let before = world.snapshot();
    world.pack("add @/acme --allow-unsigned --agent gemini,codex").ok();
    assert!(world.has(".codex/skills/usage") && !world.has(".agents"));
    world.pack("remove acme").ok();
    world.assert_unchanged(&before);
}

#[test]
fn a_program_of_bin_is_found_by_the_calls_that_name_it() {
    let world = World::new();
    let source =
        world.source("acme").set("bin", "tools".into()).script("tools/acme-tool", "#!/bin/sh\necho ran\n").signed();
    world.pack("add --yes --agent gemini").args([source.path()]).ok().says("lets the model run by name: acme-tool");
    let gemini = world.session("gemini");
    world.sh(&text(&gemini.shell("cd / && acme-tool | cat").rewrite["command"])).ok().prints("ran");
    assert_eq!(gemini.shell("git commit -m acme-tool").rewrite, Value::Null);
}

#[test]
fn a_language_server_is_checked_as_a_server_is() {
    let cases = [
        (json!({ "command": "x", "languages": {} }), "needs its file endings"),
        (json!({ "command": "", "languages": { ".a": "a" } }), "needs a `command`"),
        (
            json!({ "command": "x", "languages": { ".a": "a" }, "env": { "T": "${secrets.token}" } }),
            "is given no secrets",
        ),
    ];
    for (server, message) in cases {
        let world = World::new();
        let source = world.source("acme").set("secrets", json!({ "token": {} })).set("lsp", json!({ "a": server }));
        world.pack("check").args([source.path()]).fails().says(message);
    }
}

#[test]
fn references_follow_the_name_that_the_user_gives() {
    let world = added("--as mine");
    assert!(read(&world, "skills/usage/SKILL.md").contains("Load mine:other, with"));
}

#[test]
fn outside_git_the_report_says_where_to_start() {
    let world = World::new();
    plugin(&world, "1.0.0");
    world.sh("rm -rf .git").ok();
    add(&world, "").ok().says("start Claude Code in this very folder");
}
