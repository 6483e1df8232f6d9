//! `update`, `list --outdated`, `rollback` and `gc`.

use crate::support::faults::run_with_fault;
use crate::support::*;

fn demo(world: &World) -> SourceFolder<'_> {
    let source = world.hosted("demo").stdio_server("demo").script("skills/demo/run.sh", "#!/bin/sh\necho ran\n");
    source.hook(json!({ "event": "PreToolUse" }), "guard", "echo guarded >&2; exit 2")
}

fn with_argument<'a>(source: SourceFolder<'a>, argument: &str) -> SourceFolder<'a> {
    source.server("demo", json!({ "command": "bin/demo server", "args": [argument] }))
}

#[test]
fn an_update_stays_in_range_and_a_rollback_needs_no_source() {
    let world = World::new();
    let source = demo(&world).released("1.0.0");
    world.pack("add github:acme/demo#^1 --save --yes --agent claude").ok();
    world.pack("rollback demo").refused("not-found");
    assert_eq!(world.pack("update").json()["current"], json!(["demo"]));
    source.released("1.9.0").released("1.10.0").released("1.11.0-rc.1").released("2.0.0");
    let outdated = &world.pack("list --outdated").json()["packs"][0];
    assert_eq!([&outdated["version"], &outdated["wanted"], &outdated["latest"]], ["1.0.0", "1.10.0", "2.0.0"]);
    let before = world.snapshot();
    world.pack("update --dry-run").ok().says("1.10.0");
    world.assert_unchanged(&before);
    world.pack("update --yes").ok();
    assert_eq!(world.in_use(), ["demo 1.10.0"]);
    assert!(world.read("packs.lock").contains("version = \"1.10.0\""));
    Run::new(world.command(world.path(".claude/skills/demo/run.sh"))).ok().says("ran");
    assert!(world.session("claude").shell("ls").reason.contains("guarded"));

    std::fs::rename(world.path("@/hub"), world.path("@/gone")).unwrap();
    std::fs::remove_dir_all(world.path("~/.cache/agent-pack")).unwrap();
    world.pack("rollback demo").ok();
    world.assert_unchanged(&before);
    std::fs::rename(world.path("@/gone"), world.path("@/hub")).unwrap();
    world.pack("update --latest --yes").ok();
    assert_eq!(world.in_use(), ["demo 2.0.0"]);
    assert!(world.read("packs.toml").contains("\"^2.0.0\""));
}

#[test]
fn commands_hosts_and_secrets_are_shown_before_the_text_and_only_they_are_asked() {
    let world = World::new();
    let source =
        world.hosted("demo").stdio_server("demo").server("same", json!({ "command": "cat" })).released("1.0.0");
    world.pack("add github:acme/demo --yes --agent claude").ok();
    let source = with_argument(source, "changed").server_with_token("web", "https://new.example.test/mcp");
    source.file("skills/demo/notes.md", "A new line.\n").released("1.1.0");
    let update = || world.pack("update").env("AGENT_PACK_SECRET_DEMO__TOKEN", "x").in_terminal();
    let screen = update().answer("Update it?", "n").exits(1);
    let at = |text: &str| screen.find(text).unwrap_or_else(|| panic!("no {text} in {screen}"));
    assert!(["mcp demo", "new.example.test", "token"].iter().all(|text| at(text) < at("+A new line.")), "{screen}");
    assert_eq!(world.in_use(), ["demo 1.0.0"]);
    let screen = update().answer("Update it?", "y").answer("Allow?", "c").answer("Allow which?", " ").exits(0);
    assert!(screen.contains("[ ] mcp web") && !screen.contains("] mcp same"), "the server `same` is as it was");
    assert!(tell(&world, "demo").contains("<changed>"));
}

#[test]
fn with_nobody_to_ask_a_changed_command_waits_and_the_old_one_runs() {
    let world = World::new();
    let source = demo(&world).released("1.0.0");
    world.pack("add github:acme/demo --yes --agent claude").ok();
    let source = with_argument(source, "changed").released("1.1.0");
    assert_eq!(world.pack("update").json()["packs"][0]["waiting"], "1.1.0");
    assert!(tell(&world, "demo").contains("<two words>"));
    source.version("1.2.0").signed_by("thief").tagged();
    world.pack("update demo --yes").refused("key-changed");
}

#[test]
fn the_users_edits_and_the_agents_choices_survive() {
    let world = World::new();
    let source = demo(&world).released("1.0.0");
    world.pack("add github:acme/demo --yes --agent codex").ok();
    let edited = world.read(".agents/skills/demo/SKILL.md") + "My line.\n";
    world.write(".agents/skills/demo/SKILL.md", &edited);
    world.write(".agents/skills/demo/mine.md", "Mine.");
    let choice = "[mcp_servers.demo.tools.fetch]\napproval_mode = \"approve\"\n";
    world.write(".codex/config.toml", world.read(".codex/config.toml") + choice);
    world.pack("install").ok();
    with_argument(source, "changed").file("skills/demo/SKILL.md", &(skill("demo") + "More.\n")).released("1.1.0");
    world.pack("update --yes").ok().says(".agents/skills/demo/SKILL.md");
    assert_eq!(world.in_use(), ["demo 1.1.0"]);
    assert_eq!(
        [world.read(".agents/skills/demo/SKILL.md"), world.read(".agents/skills/demo/mine.md")],
        [&*edited, "Mine."]
    );
    assert!(world.read(".codex/config.toml").contains(choice));
}

#[test]
fn one_source_that_is_gone_fails_the_update_and_holds_up_no_other() {
    let world = World::new();
    let [a, _] = ["a", "b"].map(|name| world.hosted(name).released("1.0.0"));
    world.pack("add github:acme/a github:acme/b").ok();
    a.released("1.1.0");
    std::fs::rename(world.path("@/hub/acme/b"), world.path("@/gone")).unwrap();
    world.pack("list --outdated").fails().says("github:acme/b").never_says("up to date");
    let report = world.pack("update --json").fails().json();
    assert_eq!((texts(&report["failures"], "name"), &report["current"]), (vec!["b".to_owned()], &json!([])));
    assert_eq!(world.in_use(), ["a 1.1.0", "b 1.0.0"]);
    assert!(world.has(".agents/skills/b/SKILL.md"));
}

#[test]
fn a_killed_update_leaves_a_whole_hook_and_a_lock_that_matches() {
    let world = World::new();
    let guard = |version: &str| {
        world
            .hosted("demo")
            .hook(json!({ "event": "PreToolUse" }), "guard", &format!("echo guard {version} >&2; exit 2"))
            .released(version)
    };
    guard("1.0.0");
    world.pack("add github:acme/demo --save --yes --agent claude").ok();
    let mut phases = std::collections::BTreeSet::new();
    for (round, step) in (1..).zip((1..).step_by(5)) {
        let versions = [world.in_use()[0].replace("demo", "guard"), format!("guard 1.{round}.0")];
        guard(&format!("1.{round}.0"));
        // Fetched beforehand, so that the changes that are counted are the update's own and not git's.
        world.pack("update --dry-run").ok();
        let Some(ended) = run_with_fault(&world, "update --yes --offline", "kill", step) else { break };
        assert_eq!(ended.code, None, "at step {step}: {ended:?}");
        let has_journal = |phase: &&str| world.has(&format!("{DATA}/journal.{phase}"));
        phases.extend(["staging", "committed"].into_iter().filter(has_journal));
        let reason = world.session("claude").shell("ls").reason;
        assert!(versions.iter().any(|version| reason.contains(version)), "{reason}");
        world.pack("trust add acme @/keys/publisher.pub").ok();
        world.pack("audit").ok();
    }
    assert_eq!(phases.len(), 2, "kills must land both before and after the commit, but landed in {phases:?}");
}

#[test]
fn gc_frees_only_what_nothing_uses_or_can_go_back_to() {
    let world = World::new();
    let source = world.hosted("demo").released("1.0.0");
    world.hosted("idle").file("skills/idle/idle.md", "Idle text.").released("1.0.0");
    world.pack("add github:acme/demo").ok();
    world.pack("install github:acme/idle").ok();
    source.released("1.1.0");
    world.pack("update").ok();
    let before = world.whole_snapshot();
    assert_eq!(world.pack("gc --dry-run").json()["releases"], json!(["idle 1.0.0"]));
    world.assert_unchanged(&before);
    assert!(world.pack("gc").json()["bytes"].as_u64().unwrap() > 0);
    assert_eq!(world.files_holding("Idle text."), [] as [std::path::PathBuf; 0]);
    assert_eq!(world.pack("gc").json()["bytes"], 0);
    world.pack("rollback demo").ok();
    world.pack("audit").ok();
}
