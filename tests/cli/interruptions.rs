//! Kills, failed writes and races leave the old state or the new one.

use std::process::Stdio;

use crate::support::*;

/// Starts an add that commits and then waits for Claude Code's lock, which the test holds.
fn add_stalled_on_the_agents_lock(world: &World) -> std::process::Child {
    world.demo().signed();
    world.write("~/.claude.json", "{}");
    std::fs::create_dir(world.path("~/.claude.json.lock")).unwrap();
    let add = world
        .pack("add @/demo --yes --agent claude,codex")
        .command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("it commits", || world.has(&format!("{DATA}/journal.committed")));
    add
}

#[test]
fn a_config_that_the_agent_rewrites_meanwhile_loses_nothing() {
    let world = World::new();
    let mut add = add_stalled_on_the_agents_lock(&world);
    world.write("~/.claude.json", r#"{"numStartups":2}"#);
    std::fs::remove_dir(world.path("~/.claude.json.lock")).unwrap();
    assert!(add.wait().unwrap().success());
    assert!(world.read("~/.claude.json").contains("demo/demo"));
    world.pack("remove demo").ok();
    assert_eq!(world.read("~/.claude.json"), r#"{"numStartups":2}"#);
}

#[test]
fn the_next_command_finishes_a_committed_change() {
    let world = World::new();
    let mut add = add_stalled_on_the_agents_lock(&world);
    add.kill().unwrap();
    add.wait().unwrap();
    std::fs::remove_dir(world.path("~/.claude.json.lock")).unwrap();
    world.pack("trust add other @/keys/publisher.pub").ok().says("Recovered");
    world.pack("doctor").ok().says("connected");
    assert_eq!(world.git(&world.project, "status --porcelain"), "");
}

#[test]
fn a_write_that_fails_changes_nothing() {
    let world = World::new();
    world.write("~/.claude.json", "{}");
    world.demo().file("skills/demo/large.md", &"x".repeat(1 << 20)).signed();
    let before = world.whole_snapshot();
    let limited = format!("trap '' XFSZ; ulimit -f 256; exec \"$0\" add ../../demo --yes --agent {ALL_AGENTS}");
    Run::new(world.command("sh")).args(["-c", &limited, PACK]).fails().says("nothing was changed");
    world.assert_unchanged(&before);
}

#[test]
fn a_change_made_while_a_prompt_is_open_is_not_undone() {
    let world = World::new();
    let options = json!({ "x": { "default": "0" }, "y": { "default": "0" } });
    world
        .source("demo")
        .set("options", options)
        .server("demo", json!({ "command": "sh", "args": ["${options.x}"] }))
        .signed();
    world.pack("add @/demo --yes --agent claude").ok();
    let asking = world.pack("use demo --option x=1").in_terminal().wait_for("runs: sh 1");
    world.pack("use demo --option y=1").ok();
    asking.answer("Allow?", "y").answer("Allow?", "y").exits(0);
    assert_eq!(world.pack("list").json()["packs"][0]["options"], json!({ "x": "1", "y": "1" }));
}
