//! Where things land for each agent, and whose names win.

use crate::support::*;

/// The status of `capability` for `agent`, with its path or reason.
pub fn placement(report: &Value, kind: &str, agent: &str) -> String {
    let wiring = report["packs"][0]["wiring"].as_array().unwrap();
    let placed = wiring.iter().find(|placed| placed["kind"] == kind && placed["agent"] == agent).unwrap();
    format!("{} {}", placed["status"].as_str().unwrap(), placed["path"].as_str().or(placed["reason"].as_str()).unwrap())
}

#[test]
fn the_whole_report_is_a_table_of_capability_and_agent() {
    let world = World::new();
    world.demo().signed();
    world.write(".codex/config.toml", "[mcp_servers.demo]\ncommand = \"mine\"\n");
    let outcome = world.pack("add @/demo --yes --agent claude,codex -v").ok();
    let expected = "\
approved: mcp demo: runs: 'bin/demo server' --root 'two words'
Using demo 1.0.0 in this project

              claude  codex
  skill demo  wired   wired
  mcp demo    wired   skipped (1)

  skill  claude  .claude/skills
  skill  codex   .agents/skills
  mcp    claude  ~/.claude.json
  (1) you have a server of that name in `.codex/config.toml`

Left to you:
  - restart any open session of Claude Code, Codex
";
    assert_eq!(outcome.stdout, expected);
}

#[test]
fn a_project_gets_pointers_and_a_clean_git_status() {
    let world = World::new();
    world.demo().signed();
    let report = world.pack(&format!("add @/demo --yes --agent {ALL_AGENTS}")).json();
    assert!(
        report["packs"][0]["wiring"].as_array().unwrap().iter().all(|placed| placed["status"] == "wired"),
        "{report}"
    );
    assert_eq!(world.git(&world.project, "status --porcelain"), "");

    let args = json!([
        "mcp",
        "demo/demo",
        "--home",
        world.path(DATA),
        "--config",
        world.path("~/.config/agent-pack"),
        "--project",
        world.project
    ]);
    assert_eq!(
        world.read_json(".cursor/mcp.json"),
        json!({ "mcpServers": { "demo": { "command": PACK, "args": args } } })
    );
    assert_eq!(world.read_json(".github/mcp.json")["mcpServers"]["demo"]["args"], args);
    let codex: Value = toml::from_str(&world.read(".codex/config.toml")).unwrap();
    assert_eq!(codex["mcp_servers"]["demo"]["args"], args);
    let opencode = world.pack("hook opencode config").ok().json();
    assert_eq!(opencode["mcp"]["demo"]["command"][2], "demo/demo");
    assert_eq!(world.pack("hook opencode config").at(&world.home).ok().json(), json!({}));
    assert_eq!(world.read(".claude/skills/demo/SKILL.md"), world.read(".agents/skills/demo/SKILL.md"));
}

#[test]
fn global_wiring_follows_the_agents_own_variables() {
    let world = World::new();
    world.demo().signed();
    let add = world.pack("add @/demo --yes --global --agent claude,codex");
    add.env("CLAUDE_CONFIG_DIR", world.path("~/c")).env("CODEX_HOME", world.path("~/x")).ok();
    for path in ["~/c/skills/demo/SKILL.md", "~/c/.claude.json", "~/x/config.toml", "~/.agents/skills/demo/SKILL.md"] {
        assert!(world.has(path), "{path}");
    }
    world.pack("add starter --global --agent cursor").ok();
    assert!(world.has("~/x/config.toml") && !world.has("~/.codex"), "a shell without the variables moves nothing");
    world.pack("remove demo").ok();
    assert!(!world.has("~/c") && !world.has("~/x"));
}

#[test]
fn agents_are_detected_and_with_none_skills_go_to_the_shared_folder() {
    let world = World::new();
    world.pack("add guardrails").ok().says("no agent was detected").never_says(".agents/skills");
    world.pack("add starter").ok().says("no agent was detected, so skills went to");
    assert!(world.has(".agents/skills/using-pack/SKILL.md") && !world.has(".claude"));

    world.script("@/bin/claude", "#!/bin/sh\n");
    world.write("~/.codex/config.toml", "");
    assert_eq!(world.pack("add starter").json()["packs"][0]["agents"], json!(["claude", "codex"]));
    let agents = world.pack("agents").json();
    let detected = agents["agents"].as_array().unwrap().iter().filter(|agent| agent["detected"] == true);
    assert_eq!(detected.map(|agent| agent["id"].as_str().unwrap()).collect::<Vec<_>>(), ["claude", "codex"]);
    world.pack("add starter --agent claud").exits(2).says("did you mean `claude`?");
}

#[test]
fn adding_or_installing_again_changes_nothing() {
    let world = World::new();
    world.demo().signed();
    world.pack(&format!("add @/demo --yes --agent {ALL_AGENTS}")).ok();
    let before = world.whole_snapshot();
    for command in ["add @/demo", "install", "install", "use demo"] {
        assert_eq!(world.pack(command).json()["changes"], json!([]), "{command}");
    }
    world.assert_unchanged(&before);
}

#[test]
fn a_dry_run_lists_the_changes_and_makes_none() {
    let world = World::new();
    world.demo().signed();
    let before = world.whole_snapshot();
    let add = format!("add @/demo --yes --agent {ALL_AGENTS}");
    world.pack(&add).args(["--dry-run"]).ok().says("would create `demo` in `~/.claude.json`");
    let planned = world.pack(&add).args(["--dry-run"]).json();
    world.assert_unchanged(&before);
    assert_eq!(world.pack(&add).json()["changes"], planned["changes"]);

    let installed = world.whole_snapshot();
    world.pack("remove demo --dry-run").ok().says("would delete `.claude/skills/demo`");
    world.assert_unchanged(&installed);
}

#[test]
fn a_newer_version_leaves_no_stale_file() {
    let world = World::new();
    world.demo().skill("old").file("skills/demo/a", "a file").file("skills/demo/b/c.md", "in a folder").signed();
    world.pack("add @/demo --yes --agent claude,codex").ok();
    std::fs::remove_dir_all(world.path("@/demo")).unwrap();
    world
        .source("demo")
        .version("2.0.0")
        .skill("demo")
        .file("skills/demo/a/x.md", "in a folder")
        .file("skills/demo/b", "a file")
        .signed();
    world.pack("add @/demo").ok();
    let upgraded = world.snapshot();

    world.pack("remove demo").ok();
    world.pack("add @/demo --agent claude,codex").ok();
    world.assert_unchanged(&upgraded);
    assert!(!world.has("~/.claude.json") && !world.has(".claude/skills/old"));
}

#[test]
fn a_tracked_config_is_left_alone_and_the_entry_goes_to_user_level() {
    let world = World::new();
    world.write(".codex/config.toml", "model = \"x\"\n");
    world.commit(&world.project);
    world.demo().signed();
    let report = world.pack("add @/demo --yes --agent codex").json();
    assert_eq!(placement(&report, "mcp", "codex"), format!("wired {}", world.path("~/.codex/config.toml").display()));
    assert_eq!(world.git(&world.project, "status --porcelain"), "");
    assert!(!world.read("~/.codex/config.toml").contains("--project"));
}

#[test]
fn what_was_committed_after_we_wired_it_is_left_alone() {
    let world = World::new();
    world.demo().signed();
    world.pack("add @/demo --yes --agent codex").ok();
    world.git(&world.project, "add -f .agents .codex");
    world.commit(&world.project);
    world.pack("remove demo").ok().says("since git tracks it");
    assert_eq!(world.git(&world.project, "status --porcelain"), "");
}

#[test]
fn copilot_is_not_given_a_file_that_mcp_json_hides() {
    let world = World::new();
    world.write(".mcp.json", "{}");
    world.demo().signed();
    assert!(
        placement(&world.pack("add @/demo --yes --agent copilot").json(), "mcp", "copilot")
            .ends_with(".copilot/mcp-config.json")
    );
}

#[test]
fn the_users_names_stay_theirs() {
    let world = World::new();
    world.write(".claude/skills/demo/SKILL.md", "mine");
    world.write("~/.gemini/skills/other-folder/SKILL.md", "---\nname: demo\ndescription: mine\n---\n");
    world.write("~/.claude.json", r#"{"mcpServers":{"demo":{"command":"mine"}}}"#);
    world.write("opencode.jsonc", "{ \"mcp\": { \"demo\": {} }, // mine\n}");
    world.demo().signed();
    let before = world.snapshot();
    let report = world.pack("add @/demo --yes --agent claude,codex,gemini,opencode").json();
    assert_eq!(placement(&report, "skill", "claude"), "skipped you have a skill of that name, `.claude/skills/demo`");
    assert_eq!(
        placement(&report, "skill", "gemini"),
        "skipped you have a skill of that name, `~/.gemini/skills/other-folder`"
    );
    assert_eq!(placement(&report, "mcp", "claude"), "skipped you have a server of that name in `~/.claude.json`");
    assert_eq!(placement(&report, "mcp", "opencode"), "skipped you have a server of that name in `opencode.jsonc`");
    // In `.agents/skills`, it would hide the user's skill from Gemini.
    assert!(placement(&report, "skill", "codex").ends_with(".codex/skills/demo"));
    world.pack("remove demo").ok();
    world.assert_unchanged(&before);
}

#[test]
fn between_packs_the_first_keeps_a_name_until_it_leaves() {
    let world = World::new();
    world.demo().signed();
    world.source("second").skill("demo").file("skills/demo/second.md", "").stdio_server("demo").signed();
    world.pack("add @/demo --yes --agent claude").ok();
    let report = world.pack("add @/second --yes --agent claude").json();
    assert!(placement(&report, "skill", "claude").ends_with(".claude/skills/second-demo"));
    assert_eq!(texts(&report["packs"][0]["wiring"], "as"), ["second-demo", "second-demo"]);
    world.pack("remove demo").ok();
    assert!(world.has(".claude/skills/demo/second.md") && world.read("~/.claude.json").contains("second/demo"));
}

#[test]
fn a_server_that_needs_no_secret_is_a_plain_url_in_its_own_scope_only() {
    let world = World::new();
    world.write(".cursor/mcp.json", "{}");
    world.commit(&world.project);
    let plain = json!({ "type": "http", "url": "https://example.test/mcp", "headers": { "X-Team": "a" } });
    let expands = json!({ "url": "https://example.test/mcp?key=$OPENAI_API_KEY" });
    world.source("web").server("plain", plain.clone()).server("expands", expands).signed();
    world.pack("add @/web --yes --agent claude,cursor").ok();
    let claude = &world.read_json("~/.claude.json")["projects"][world.project.to_str().unwrap()]["mcpServers"];
    assert_eq!(claude["plain"], plain);
    assert_eq!(claude["expands"]["command"], PACK, "the agent would fill in the variable");
    assert_eq!(world.read_json("~/.cursor/mcp.json")["mcpServers"]["plain"]["command"], PACK);
}

#[test]
fn codex_never_gets_a_command_and_a_url_under_one_name() {
    let world = World::new();
    world.source("web").server("demo", json!({ "url": "https://example.test/mcp" })).signed();
    world.demo().signed();
    world.pack("add @/demo --yes --agent codex").ok();
    world.pack("add @/web --yes --global --agent codex").ok().says("named `web-demo`");
    assert_eq!(world.read("~/.codex/config.toml").lines().next(), Some("[mcp_servers.web-demo]"));
    world.write(".codex/config.toml", "[mcp_servers.mine]\ncommand = \"mine\"\n");
    world.source("more").server("mine", json!({ "url": "https://example.test/mcp" })).signed();
    assert!(
        placement(&world.pack("add @/more --yes --global --agent codex").json(), "mcp", "codex").starts_with("skipped")
    );
}

#[test]
fn project_wiring_never_follows_a_symlink_out_of_the_project() {
    let world = World::new();
    world.write("@/outside/keep", "");
    world.link(".claude", world.path("@/outside"));
    world.link(".codex", world.path("@/outside"));
    world.demo().signed();
    let report = world.pack("add @/demo --yes --agent claude,codex").json();
    assert_eq!(
        placement(&report, "skill", "claude"),
        "skipped `.claude/skills` is a symlink that leads out of the project"
    );
    assert_eq!(std::fs::read_dir(world.path("@/outside")).unwrap().count(), 1);
}

#[test]
fn a_folder_that_two_agents_share_by_symlink_gets_one_copy() {
    let world = World::new();
    world.write(".agents/skills/.keep", "");
    world.link(".claude/skills", "../.agents/skills");
    let before = world.snapshot();
    let report = world.pack("add starter --agent claude,codex").json();
    assert_eq!(placement(&report, "skill", "claude"), placement(&report, "skill", "codex"));
    world.pack("remove starter").ok();
    world.assert_unchanged(&before);
}

#[test]
fn an_exact_pointer_with_no_receipt_is_adopted() {
    let world = World::new();
    world.demo().signed();
    world.pack("add @/demo --yes --global --agent codex").ok();
    let synced = world.read("~/.codex/config.toml");
    world.pack("remove demo").ok();
    world.write("~/.codex/config.toml", synced);
    assert!(
        placement(&world.pack("add @/demo --yes --global --agent codex").json(), "mcp", "codex").starts_with("wired")
    );
    world.pack("remove demo").ok();
    assert_eq!(world.read("~/.codex/config.toml"), "");
}

#[test]
fn a_descriptor_in_the_config_folder_adds_an_agent() {
    let world = World::new();
    let descriptor = "id = 'zed9'\nname = 'Zed Nine'\n[skills]\nproject = ['.z/skills']\n[mcp]\nstdio = { run = '{argv}' }\n[[mcp.project]]\nfile = '.z/mcp.json'\nkeys = ['tools']\n";
    world.write("~/.config/agent-pack/adapters/zed9.toml", descriptor);
    world.demo().signed();
    world.pack("add @/demo --yes --agent zed9").ok();
    assert!(world.has(".z/skills/demo/SKILL.md"));
    assert_eq!(world.read_json(".z/mcp.json")["tools"]["demo"]["run"][2], "demo/demo");
}

#[test]
fn git_status_stays_clean_under_a_gitignore_that_lets_everything_in() {
    let world = World::new();
    world.write(".gitignore", "*\n!*/\n!*.md\n!*.toml\n");
    world.demo().signed();
    world.pack("add @/demo --yes --agent codex").ok().says("do not commit `.codex/config.toml`");
    assert_eq!(world.git(&world.project, "status --porcelain"), "?? .codex/");
}

#[test]
fn a_global_url_does_not_outlive_its_use_through_a_project_that_shares_the_file() {
    let world = World::new();
    world.write(".cursor/mcp.json", "{}");
    world.commit(&world.project);
    world.source("web").server("web", json!({ "url": "https://example.test/mcp" })).signed();
    world.pack("add @/web --yes --agent cursor").ok();
    world.pack("add @/web --yes --agent cursor --global").ok();
    world.pack("remove web --global").ok();
    assert_eq!(world.read_json("~/.cursor/mcp.json")["mcpServers"]["web"]["command"], PACK);
}
