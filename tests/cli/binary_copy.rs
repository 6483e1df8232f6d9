//! Wiring outlives a binary that is in a cache or in a folder of one version, and follows an upgrade.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::support::*;

const COPY: &str = "~/.local/share/agent-pack/bin/pack";
const IN_CACHE: &str = "@/npm/_npx/1f/node_modules/agent-pack-linux-x64/bin/pack";

/// A world with the default setting, in which the tests' own binary is one that `cargo clean` would take away.
fn copying() -> World {
    let mut world = World::new();
    world.env.remove("AGENT_PACK_COPY");
    world
}

fn run(world: &World, binary: &Path, words: &str) -> Run {
    Run::new(world.command(binary)).args(words.split(' '))
}

/// Puts in the place of `path` a program that says that it is this version of `pack`.
fn pose_as(world: &World, path: &str, version: &str) {
    std::fs::remove_file(world.path(path)).unwrap();
    world.script(path, &format!("#!/bin/sh\necho pack {version}\n"));
}

fn is_posing(world: &World, path: &str) -> bool {
    world.path(path).metadata().unwrap().len() < 100
}

fn hook_line(world: &World) -> String {
    world.session("codex").commands("PreToolUse").remove(0)
}

#[track_caller]
fn assert_names(world: &World, path: &str) {
    let line = hook_line(world);
    assert!(line.contains(world.path(path).to_str().unwrap()), "{line}");
}

#[test]
fn guardrails_and_servers_outlive_the_cache_and_the_copy_goes_with_the_last_use() {
    let world = copying();
    world.demo().signed();
    let (cached, before) = (world.binary_at(IN_CACHE), world.whole_snapshot());
    run(&world, &cached, "add guardrails ../../demo --yes --agent claude,codex --dry-run").ok();
    world.assert_unchanged(&before);

    let before = world.snapshot();
    run(&world, &cached, "add guardrails ../../demo --yes --agent claude,codex").ok();
    assert_eq!(world.path(COPY).metadata().unwrap().nlink(), 1, "a write to the original must not reach it");
    world.sh("rm -r ../../npm").ok();
    assert!(world.session("claude").is_guarded() && world.session("codex").is_guarded());
    world.pack("doctor").ok().says("connected");
    for line in [format!("rm {COPY}"), format!("cp /bin/true {COPY}"), format!("cp {COPY} other")] {
        assert!(world.session("claude").shell(&line).reason.contains("protect-pack"), "{line}");
    }

    world.pack("remove demo").ok();
    assert!(world.session("claude").is_guarded());
    run(&world, &world.path(COPY), "remove guardrails").ok();
    assert!(!world.has(&format!("{DATA}/bin")));
    world.assert_unchanged(&before);
}

#[test]
fn the_copy_follows_an_upgrade_and_never_goes_back() {
    let world = copying();
    world.pack("add guardrails --yes --agent codex").ok();
    let wired = hook_line(&world);

    pose_as(&world, COPY, "0.0.1");
    world.pack("doctor").fails().says("is older than this one (it is 0.0.1)");
    world.pack("doctor --fix --dry-run").finishes();
    world.pack("add starter --dry-run").ok();
    assert!(is_posing(&world, COPY));
    world.pack("list").ok().says("the copy of `pack` that agents run, from 0.0.1");
    assert!(world.session("codex").is_guarded());
    assert_eq!(hook_line(&world), wired);

    pose_as(&world, COPY, "999.0.0");
    world.sh(&format!("touch -t 200001010000 {COPY}")).ok();
    world.pack("add starter --agent codex").ok();
    world.pack("doctor --fix").finishes().never_says("copy of `pack`");
    assert!(is_posing(&world, COPY));
}

#[test]
fn doctor_finds_a_missing_or_damaged_copy_and_makes_it_again() {
    let world = copying();
    world.pack("add guardrails --yes --agent codex").ok();
    for (harm, fault) in [("rm", "is missing"), (": >", "is damaged")] {
        world.sh(&format!("{harm} {COPY}")).ok();
        assert_eq!(world.session("codex").shell("ls").decision, "");
        world.pack("doctor").fails().says(&format!("the copy of `pack` that agents run {fault}"));
        world.pack("doctor --fix").ok();
        assert!(world.session("codex").is_guarded());
    }
}

#[test]
fn a_hook_that_runs_while_the_copy_is_replaced_still_answers() {
    let world = copying();
    world.pack("add guardrails --yes --agent codex").ok();
    let call = world.session("codex").shell_call("git push --force");
    world.write("@/call.json", world.session("codex").payload("PreToolUse", call));
    let upgrade = format!("touch -t 200001010000 {COPY}; '{PACK}' list > /dev/null; cat ../../call.json");
    let old = world.path(COPY).metadata().unwrap().ino();
    world.sh(&format!("({upgrade}) | ({})", hook_line(&world))).ok().says("no-force-push");
    assert_ne!(world.path(COPY).metadata().unwrap().ino(), old);
}

#[test]
fn an_installed_binary_is_named_where_it_is_and_gives_way_only_to_a_newer_one() {
    let world = copying();
    let installed = "~/.cargo/bin/pack";
    run(&world, &world.binary_at(installed), "add guardrails --yes --agent codex").ok();
    world.pack("add starter --global --yes --agent codex").ok();
    assert_names(&world, installed);

    pose_as(&world, installed, "999.0.0");
    run(&world, &world.binary_at("@/other/bin/pack"), "use guardrails").ok();
    assert_names(&world, installed);
    assert!(!world.has(COPY));

    pose_as(&world, installed, "0.0.1");
    world.pack("doctor --fix").ok();
    assert_names(&world, COPY);
}

#[test]
fn homebrews_link_is_named_and_not_the_folder_of_one_version() {
    let world = copying();
    let old = world.binary_at("@/brew/Cellar/agent-pack/0.1.0/bin/pack");
    world.link("@/brew/opt/agent-pack", "../Cellar/agent-pack/0.1.0");
    run(&world, &old, "add guardrails --yes --agent codex").ok();
    world.sh("cd ../../brew; mv Cellar/agent-pack/0.{1,2}.0; ln -sfn ../Cellar/agent-pack/0.2.0 opt/agent-pack").ok();
    assert!(world.session("codex").is_guarded() && !world.has(COPY));
}

#[test]
fn a_pointer_into_a_cache_works_until_doctor_moves_it_to_the_copy() {
    let world = copying();
    let cached = world.binary_at(IN_CACHE);
    run(&world, &cached, "add guardrails --yes --agent codex").env("AGENT_PACK_COPY", "off").ok();
    assert_names(&world, IN_CACHE);
    assert!(world.session("codex").is_guarded() && !world.has(COPY));
    run(&world, &cached, "doctor").fails().says("binary has moved");
    run(&world, &cached, "doctor --fix").ok();
    world.sh("rm -r ../../npm").ok();
    assert!(world.session("codex").is_guarded());
}

#[test]
fn links_and_the_merge_driver_keep_the_copy_until_they_go() {
    let world = copying();
    world.pack("links").ok();
    assert_eq!(world.path("~/.local/bin/agentbook").read_link().unwrap(), world.path(COPY));
    world.pack("gc").ok();
    run(&world, &world.path("~/.local/bin/agentbook"), "--help").ok();
    world.pack("links --remove").ok();
    assert!(!world.has(COPY) && !world.has("~/.local/bin/agentbook"));

    world.pack("plan init --manifest demo --store files").ok();
    assert!(world.read(".git/config").contains(world.path(COPY).to_str().unwrap()));
    world.pack("gc").ok();
    assert!(world.has(COPY));
    world.git(&world.project, "config --remove-section merge.agent-pack");
    assert_eq!(world.pack("gc --dry-run").json()["paths"], json!([world.path(&format!("{DATA}/bin"))]));
    assert!(world.has(COPY));
    world.pack("gc").ok();
    assert!(!world.has(COPY) && !world.has(&format!("{DATA}/bin-holders")));
}
