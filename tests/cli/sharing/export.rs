//! `pack export`.

use crate::cli::prompts::with_prompts;
use crate::support::*;

fn demo(world: &World) -> SourceFolder<'_> {
    let source = with_prompts(world.demo()).set("instructions", "AGENTS.md".into()).file("AGENTS.md", "House rules.\n");
    source.hook(json!({ "event": "PreToolUse", "matcher": "Bash" }), "guard", "echo no shell >&2; exit 2").signed()
}

#[test]
fn an_exported_claude_plugin_does_what_the_pack_did() {
    let world = World::new();
    demo(&world);
    world.pack("export @/demo --format claude --out @/out").ok().never_says("left out");
    world.pack("export @/demo --format claude --out @/out").fails().says("not an empty folder");
    assert_eq!(
        world.pack("add @/out --allow-unsigned --yes --agent claude,codex").json()["packs"][0]["format"],
        "claude"
    );
    assert_eq!(tell(&world, "demo"), "token= args=<--root><two words> keys=");
    assert!(world.session("codex").start().context.contains("House rules."));
    assert!(world.session("codex").shell("ls").reason.contains("no shell"));
    let files = ["skills/demo/SKILL.md", "agents/acme-reviewer.md", "commands/acme-triage.md", "hooks/hooks.json"];
    assert!(files.iter().all(|path| world.plugin_has(path)));
}

#[test]
fn an_agent_plugin_has_skills_and_servers_and_the_rest_is_named() {
    let world = World::new();
    demo(&world).server_with_token("web", "https://example.test/mcp").signed();
    let report = world.pack("export @/demo --format agent-plugin --out @/out").json();
    let left_out = texts(&report["left_out"], "name").join(", ");
    assert!(
        ["mcp web", "hook", "instructions", "subagent", "command"].iter().all(|part| left_out.contains(part)),
        "{left_out}"
    );
    assert_eq!(
        world.pack("add @/out --allow-unsigned --yes --agent claude").json()["packs"][0]["format"],
        "agent-plugin"
    );
    assert_eq!(tell(&world, "demo"), "token= args=<--root><two words> keys=");
}

#[test]
fn into_writes_files_that_git_takes_and_replaces_only_its_own() {
    let world = World::new();
    world.write("AGENTS.md", "My own line.\r\n");
    world.write(".claude/skills/mine/SKILL.md", skill("mine"));
    world.commit(&world.project);
    demo(&world);
    world.pack("add @/demo --yes --agent claude,codex").ok();
    world.pack("export --into .").ok().says("mcp demo");
    world.commit(&world.project);
    let files = world.git(&world.project, "ls-files");
    assert!(
        [".agents/skills/demo/SKILL.md", ".claude/skills/demo/SKILL.md"].iter().all(|path| files.contains(path)),
        "{files}"
    );
    assert!(
        world.read("AGENTS.md").starts_with("My own line.\r\n") && world.read("AGENTS.md").contains("House rules.")
    );
    assert_eq!(world.git(&world.project, "grep -l House").lines().count(), 2);
    for again in ["export --into .", "install", "audit"] {
        world.pack(again).ok();
        assert_eq!(world.git(&world.project, "status --porcelain"), "", "{again}");
    }
    world.pack("remove demo").ok();
    world.pack("export --into .").ok();
    assert_eq!(world.read("AGENTS.md"), "My own line.\r\n");
    assert!(
        world.has(".claude/skills/mine/SKILL.md")
            && !world.has(".claude/skills/demo")
            && !world.has(".agents/skills/demo")
    );
}

#[test]
fn a_claude_plugin_names_its_servers_tools_as_claude_does() {
    let world = World::new();
    world.demo().hook(json!({ "event": "PreToolUse", "matcher": "mcp__demo__tell" }), "guard", "exit 2").signed();
    world.pack("export @/demo --format claude --out @/out").ok();
    assert!(world.read("@/out/hooks/hooks.json").contains("mcp__plugin_demo_demo__tell"));
}
