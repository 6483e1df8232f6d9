//! Kills, failed writes and races leave the old state or the new one.

use std::process::Stdio;
use std::time::Duration;

use crate::support::*;

#[test]
fn eight_adds_at_once_all_land() {
    let world = World::new();
    world.write("~/.claude.json", r#"{"mcpServers":{"mine":{"command":"x"}}}"#);
    let before = world.snapshot();
    let names: Vec<_> = (0..8).map(|number| format!("p{number}")).collect();
    names.iter().for_each(|name| _ = world.source(name).skill(name).stdio_server(name).signed());
    let all_at_once = |command: &(dyn Fn(&str) -> String + Sync)| {
        std::thread::scope(|scope| names.iter().for_each(|name| _ = scope.spawn(|| world.pack(&command(name)).ok())));
    };
    all_at_once(&|name| format!("add @/{name} --yes --agent {ALL_AGENTS}"));
    assert_eq!(world.pack("list").json()["packs"].as_array().unwrap().len(), 8);
    assert_eq!(world.read_json(".cursor/mcp.json")["mcpServers"].as_object().unwrap().len(), 8);
    assert_eq!(world.pack("doctor").json()["servers"].as_array().unwrap().len(), 8);
    all_at_once(&|name| format!("remove {name}"));
    world.assert_unchanged(&before);
}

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
fn a_kill_at_any_moment_leaves_one_whole_version() {
    let world = World::new();
    let publish = |version: &str| {
        let source = world
            .source_at(&format!("@/{version}"), "demo")
            .version(version)
            .skill("demo")
            .skill(&format!("only-{}", &version[..1]));
        (0..40)
            .fold(source.stdio_server(&format!("s{}", &version[..1])), |source, number| {
                source.file(&format!("skills/demo/{number}.md"), version)
            })
            .signed();
        world.pack(&format!("add @/{version} --yes --allow-downgrade --agent codex,cursor,gemini")).ok();
        world.snapshot()
    };
    publish("2.0.0");
    let whole = [publish("1.0.0"), publish("2.0.0")];
    for round in 0..24 {
        let mut add = world.pack(&format!("add @/{}.0.0 --yes --allow-downgrade", 1 + round % 2));
        let mut add = add.command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        // The writing starts with the journal, so the kills are spread over what follows it.
        while add.try_wait().unwrap().is_none()
            && !["staging", "committed"].iter().any(|phase| world.has(&format!("{DATA}/journal.{phase}")))
        {
            std::thread::sleep(Duration::from_micros(100));
        }
        std::thread::sleep(Duration::from_millis(round * 2));
        add.kill().unwrap();
        add.wait().unwrap();
        world.pack("trust add acme @/keys/publisher.pub").ok();
        let is_new = world.pack("list").json()["packs"][0]["version"] == "2.0.0";
        world.assert_unchanged(&whole[usize::from(is_new)]);
    }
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
    asking.answer("Allow it?", "y").answer("Allow it?", "y").exits(0);
    assert_eq!(world.pack("list").json()["packs"][0]["options"], json!({ "x": "1", "y": "1" }));
}
