//! Each command is stopped at each of its changes to the file system in turn, by SIGKILL and by a full disk.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::support::faults::run_with_fault;
use crate::support::*;

/// `observe` runs the next command, and returns all that must then be as before `words`, or as after them.
fn sweep<T: PartialEq + std::fmt::Debug>(world: &World, words: &str, fewest_steps: usize, observe: impl Fn() -> T) {
    let old = observe();
    world.sh("cd ../..; mkdir pristine; cp -a home 'My Work' pristine").ok();
    let reset =
        || Run::new(world.command("sh")).at(&world.root).args(["-ec", "rm -rf home My*; cp -a pristine/* ."]).ok();
    world.pack(words).ok();
    let new = observe();
    assert_ne!(old, new);
    // Many faults leave the very same files, and so the same outcome.
    let mut observed = BTreeMap::new();
    for fault in ["kill", "full"] {
        let mut outcomes = Vec::new();
        for step in 1.. {
            reset();
            let Some(ended) = run_with_fault(world, words, fault, step) else { break };
            let is_clear = ended.code == Some(0) || (ended.code == Some(1) && ended.stderr.contains("error: "));
            assert!(if fault == "kill" { ended.code.is_none() } else { is_clear }, "{fault} at step {step}: {ended:?}");
            // As if the ten seconds had passed after which an agent's lock counts as abandoned.
            let _ = std::fs::File::open(world.path("~/.claude.json.lock"))
                .map(|lock| lock.set_modified(std::time::UNIX_EPOCH));
            let found = &*observed.entry(world.whole_snapshot()).or_insert_with(&observe);
            assert!(
                *found == new || (*found == old && ended.code != Some(0)),
                "{fault} at step {step}: {ended:?}\n{}",
                difference(found, &old, &new)
            );
            outcomes.push(*found == new);
        }
        assert!(outcomes.len() >= fewest_steps && outcomes.contains(&false), "{fault}: {outcomes:?}");
    }
}

fn difference<T: std::fmt::Debug>(found: &T, old: &T, new: &T) -> String {
    let diff = |other: &T| {
        similar::TextDiff::from_lines(&format!("{other:#?}"), &format!("{found:#?}")).unified_diff().to_string()
    };
    format!("from the old state:\n{}\nfrom the new:\n{}", diff(old), diff(new))
}

/// A user with configs of their own, and a pack with a skill, a server with a secret, and a hook.
fn user_and_pack() -> World {
    let mut world = World::new();
    world.env.insert("AGENT_PACK_SECRET_DEMO__TOKEN".into(), "a-token".into());
    world.write("~/.claude.json", "{\r\n  \"mcpServers\": { \"mine\": { \"command\": \"x\" } }\r\n}");
    world.write(".codex/config.toml", "# mine\nmodel = \"m\"\n");
    publish(&world, "1.0.0");
    world
}

fn publish(world: &World, version: &str) {
    let _ = std::fs::remove_dir_all(world.path("@/demo"));
    let source =
        world.source("demo").version(version).skill("demo").file(&format!("skills/demo/{version}.md"), version);
    source
        .server_with_token(&format!("s{}", &version[..1]), "https://demo.example/mcp")
        .hook(json!({ "event": "Stop" }), "stop", "true")
        .signed();
}

const ADD: &str = "add @/demo --yes --agent claude,codex";

/// The user's files whole, the names of ours, and what `pack` makes of them.
fn installed(world: &World) -> (Snapshot, Vec<PathBuf>, Value, Value) {
    world.pack("trust add acme @/keys/publisher.pub").ok();
    let ours = world.whole_snapshot().into_keys().filter(|path| path.iter().any(|part| part == "agent-pack"));
    (
        world.snapshot(),
        ours.collect(),
        world.pack("list").json(),
        world.pack("audit --offline --json").finishes().json(),
    )
}

#[test]
fn add() {
    let world = user_and_pack();
    sweep(&world, ADD, 80, || installed(&world));
}

#[test]
fn update() {
    let world = user_and_pack();
    world.pack(ADD).ok();
    publish(&world, "2.0.0");
    sweep(&world, "update --yes", 60, || installed(&world));
}

#[test]
fn remove() {
    let world = user_and_pack();
    world.pack(ADD).ok();
    sweep(&world, "remove demo", 50, || installed(&world));
}

#[test]
fn adopt() {
    let world = user_and_pack();
    world.write("~/.codex/config.toml", "[mcp_servers.db]\ncommand = 'db'\nenv.API_KEY = 'sk-a1b2c3d4e5f6g7h8i9j0'\n");
    sweep(&world, "adopt db --yes --agent claude,codex", 40, || installed(&world));
}

#[test]
fn a_task_write_in_each_store() {
    for store in STORES {
        let world = World::new();
        world.plan(store, "p", "tasks: [{ id: a }, { id: b, dependsOn: [a] }]");
        sweep(&world, "task done t001 --note finished", 5, || {
            world.pack("task update t002 --title later").ok();
            let tasks = world.pack("task list").json();
            let ready = world.refs("task ready");
            (
                texts(&tasks, "status"),
                texts(&tasks, "notes"),
                ready,
                world.pack("plan summary p").ok().stdout.contains("1/2"),
            )
        });
    }
}
