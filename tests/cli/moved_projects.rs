//! A project that is copied, moved, or mounted in a container, with its wiring in it.

use std::path::{Path, PathBuf};

use super::prompts::with_prompts;
use crate::support::client::Client;
use crate::support::*;

/// Its server tells the secret of the home that it runs for.
fn acme(world: &World) {
    let server = json!({ "command": "bin/demo server", "env": { "TOKEN": "${secrets.token}" } });
    let source = with_prompts(world.source("acme").skill("acme").stdio_server("acme")).server("acme", server);
    source.server("docs", json!({ "url": "http://127.0.0.1:9/mcp" })).set("secrets", json!({ "token": {} })).signed();
}

fn add(world: &World, source: &World, token: &str) -> Run {
    let words = format!("add --yes --agent {ALL_AGENTS} --trust {}", source.fingerprint("publisher"));
    world.pack(&words).args([source.path("@/acme")]).env("AGENT_PACK_SECRET_TOKEN", token)
}

/// The secret that the server gets when Cursor starts it in `folder`.
fn token(world: &World, folder: &Path) -> String {
    let config: Value = serde_json::from_slice(&std::fs::read(folder.join(".cursor/mcp.json")).unwrap()).unwrap();
    let mut command = world.server_command(&config["mcpServers"]["acme"]);
    command.current_dir(folder);
    Client::connect(command).call("tell", json!({})).split(['=', ' ']).nth(1).unwrap().to_owned()
}

/// Only the unreachable server may be wrong.
#[track_caller]
fn assert_no_findings(world: &World, folder: &Path) {
    assert_eq!(world.pack("doctor --json").at(folder).finishes().json()["problems"], json!([]));
}

fn copy(world: &World, flags: &str) -> PathBuf {
    world.sh(&format!("cp {flags} . ../copy")).ok();
    world.project.with_file_name("copy")
}

#[test]
fn a_copied_or_moved_project_keeps_its_rules_and_says_what_to_run() {
    for (how, fix) in [
        ("cp -a . ../new", None),
        ("mv ../app ../new", None),
        ("cp -a . ../new", Some("doctor --fix")),
        ("mv ../app ../new", Some("doctor --fix")),
    ] {
        let mut world = World::new();
        world.source("acme").hook(json!({ "event": "SessionStart" }), "start", "echo Started.").signed();
        world.pack("add guardrails @/acme --yes --agent claude").ok();
        world.sh(how).ok();
        let old = std::mem::replace(&mut world.project, world.root.join("My Work/new"));
        let (claude, command) = (world.session("claude"), format!("pack use --from '{}'", old.display()));
        assert!(claude.is_guarded(), "{how}");
        let notice = claude.start().context;
        assert!(notice.contains(&command) && !notice.contains("Started."), "{notice}");
        world.pack("list").ok().says(&command);
        match fix {
            Some(fix) => _ = world.pack(fix).ok(),
            None => world.follow_doctor(&world.project),
        }
        let notice = claude.start().context;
        assert!(claude.is_guarded() && notice.contains("Started.") && !notice.contains("--from"), "{notice}");
        assert!(!old.exists() || world.session("claude").at(&old).start().context.contains("Started."));
    }
}

#[test]
fn a_worktree_that_is_moved_without_git_keeps_its_rules_until_it_is_mended() {
    let world = World::new();
    world.demo().signed();
    world.pack("add guardrails @/demo --yes --agent claude,codex").ok();
    world.commit(&world.project);
    world.git(&world.project, "worktree add -q ../second");
    world.pack("install").at(world.path("../second")).ok();
    world.sh("mv ../second ../third; mkdir ../third/sub").ok();
    let third = world.project.with_file_name("third");
    for folder in [&third, &third.join("sub")] {
        let codex = world.session("codex").at(folder);
        assert!(codex.is_guarded() && codex.start().context.contains("was moved without git"));
    }
    world.follow_doctor(&third);
    assert!(world.session("codex").at(&third).start().context.contains("Packs in use"));
    world.pack("remove --all").ok();
    assert!(!third.join(".agents").exists() && !third.join(".codex").exists());
}

#[test]
fn adding_one_of_its_packs_to_a_copy_does_not_silence_the_others() {
    let world = World::new();
    world.demo().signed();
    world.pack("add guardrails @/demo --yes --agent claude").ok();
    let copy = copy(&world, "-a");
    world.pack("add @/demo --yes --agent claude").at(&copy).ok();
    assert!(world.session("claude").at(&copy).is_guarded());
    world.pack("doctor").at(&copy).fails().says("of guardrails only the rules act");
    world.pack("add guardrails --agent claude").at(&copy).ok();
    world.pack("doctor").at(&copy).ok();
}

#[test]
fn a_copys_wiring_is_taken_over_and_then_removed_exactly() {
    for (flags, is_other_home) in [("-a", false), ("-r", false), ("-a", true)] {
        let world = World::new();
        acme(&world);
        let excludes = world.read(".git/info/exclude");
        add(&world, &world, "first").ok();
        let (copy, other) = (copy(&world, flags), World::untrusting());
        let (user, secret) = if is_other_home { (&other, "second") } else { (&world, "first") };
        add(user, &world, secret).at(&copy).ok().never_says("skipped").never_says("kept");
        assert_eq!(token(user, &copy), secret);
        world.sh("! grep -r 'My Work/app' ../copy").ok();
        assert_eq!(world.git(&copy, "status --porcelain"), "");
        assert_no_findings(user, &copy);

        user.pack("remove acme").at(&copy).ok();
        assert_eq!(std::fs::read_dir(&copy).unwrap().count(), 1, "only `.git` is left");
        assert_eq!(world.read("../copy/.git/info/exclude"), excludes);
        assert_eq!(token(&world, &world.project), "first");
    }
}

#[test]
fn a_copy_can_be_cleared_instead_and_keeps_the_users_edits() {
    let world = World::new();
    acme(&world);
    world.pack("add guardrails --global --agent claude").ok();
    add(&world, &world, "first").ok();
    let copy = copy(&world, "-a");
    world.write("../copy/.claude/skills/acme/notes.md", "Mine.");
    world.pack("remove --all").at(&copy).ok();
    assert_eq!(world.git(&copy, "status --porcelain --ignored -uall"), "?? .claude/skills/acme/notes.md");
    world.pack("doctor").at(&copy).ok();
    assert!(world.session("claude").at(&copy).is_guarded() && world.has(".claude/skills/acme/SKILL.md"));
}

#[test]
fn a_host_and_a_container_share_one_folder() {
    let host = World::new();
    acme(&host);
    let untouched = host.snapshot();
    add(&host, &host, "host").ok();
    let (folder, wired) = (&host.project, host.snapshot());
    let container = World::untrusting();
    container.pack("doctor").at(folder).fails().says("wired by the pack in");
    container.pack("doctor --fix").at(folder).fails();
    host.assert_unchanged(&wired);

    add(&container, &host, "container").at(folder).ok().never_says("skipped").never_says("kept");
    for _ in 0..2 {
        assert_eq!([token(&host, folder), token(&container, folder)], ["host", "container"]);
        assert_eq!(host.git(folder, "status --porcelain"), "");
        for world in [&host, &container] {
            assert_no_findings(world, folder);
            assert_eq!(world.pack("install").at(folder).json()["changes"], json!([]));
        }
    }
    container.pack("remove --all --everywhere").at(folder).ok();
    assert_eq!(token(&host, folder), "host");
    assert_no_findings(&host, folder);
    host.pack("remove acme").ok();
    host.assert_unchanged(&untouched);
}

#[test]
fn a_folder_outside_git_that_is_moved_says_what_to_run() {
    let world = World::new();
    world.sh("mkdir ../plain ../other").ok();
    let [plain, moved, other] = ["plain", "moved", "other"].map(|name| world.project.with_file_name(name));
    world.pack("add guardrails --agent claude").at(&plain).ok();
    std::fs::rename(&plain, &moved).unwrap();
    assert!(world.session("claude").at(&moved).start().context.contains("pack use --from"));
    world.pack("doctor").at(&moved).fails().says("has moved here from");
    assert_no_findings(&world, &other);
    world.pack("doctor --fix").at(&moved).ok();
    assert!(world.session("claude").at(&moved).is_guarded());
}
