//! What earlier releases stored still opens whole. `tests/fixtures/record` makes a fixture; none is ever made again.

use std::path::Path;

use super::repository::root;
use crate::support::*;

/// Stored files name their project by its path, so a fixture is unpacked where it was made.
const PLACE: &str = "/tmp/agent-pack-fixture";

/// Holds the place for one test at a time.
fn lock_place() -> std::fs::File {
    let lock = std::fs::File::open("/tmp").unwrap();
    lock.lock().unwrap();
    lock
}

fn unpacked(fixture: &Path) -> World {
    let mut world = World::untrusting();
    world
        .sh(&format!(
            "rm -rf {PLACE}; mkdir {PLACE}; tar -xpzf '{}' -C {PLACE}; ln -s '{PACK}' {PLACE}/bin/pack",
            fixture.display()
        ))
        .ok();
    (world.root, world.home, world.project) =
        (PLACE.into(), format!("{PLACE}/home").into(), format!("{PLACE}/app").into());
    world.env.insert("HOME".into(), format!("{PLACE}/home"));
    world.env.insert("PATH".into(), format!("{PLACE}/bin:{}", world.env["PATH"]));
    world.env.insert("AGENT_PACK_POLICY".into(), format!("{PLACE}/policy.toml"));
    world
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_stored_connection_leads_to_a_stored_schema() {
    let (_lock, mut server) = (lock_place(), postgres::Postgres::start());
    let world = unpacked(&root().join("tests/fixtures/plans-2.tar.gz"));
    server.sql(&format!("ALTER ROLE pack PASSWORD 'fixture-password'; {}", world.read("@/postgres.sql")));
    server.port = 54330;
    server.configure(&format!("port = {}", server.port));
    server.require_password("host");
    world.pack("task show t001").at(world.path("@/team")).ok().says("Café");
    world.pack("task claim").at(world.path("@/team")).ok().says("in-postgres/t002");
    std::fs::remove_dir_all(PLACE).unwrap();
}

#[test]
fn every_format_of_every_fixture_is_read() {
    let _lock = lock_place();
    let mut fixtures: Vec<_> =
        root().join("tests/fixtures").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    fixtures.retain(|path| path.to_str().unwrap().ends_with(".tar.gz"));
    assert!(!fixtures.is_empty());
    for fixture in fixtures {
        let world = unpacked(&fixture);
        read_packs(&world);
        read_work(&world);
        if fixture.ends_with("0.1.0.tar.gz") {
            move_to_a_plugin(&world);
        }
        world.pack("remove --all --everywhere").ok();
        assert_eq!(world.read("~/.claude.json"), "{\"mcpServers\": {\"mine\": {\"command\": \"x\"}}}\n");
        assert!(!world.has(".codex") && !world.has(".claude/skills/demo"));
        std::fs::remove_dir_all(PLACE).unwrap();
    }
}

#[test]
fn stored_ci_identities_and_links_are_read() {
    let _lock = lock_place();
    let world = unpacked(&root().join("tests/fixtures/signers/state-3.tar.gz"));
    world.pack("audit").ok();
    world.pack("trust list").ok().says("github.com/acme/*,owner-id=3").says("github.com/lost/kit");
    world.pack("inspect kit").ok().says("github.com/acme/kit, workflow release.yml, at v0.1.0, trusted");
    assert_eq!(world.pack("install --locked --offline").json()["changes"], json!([]));

    world.write("@/live/skills/live/SKILL.md", "---\nname: live\ndescription: A skill.\n---\nEdited.\n");
    world.pack("hook codex SessionStart").input(json!({ "session_id": "s", "cwd": world.project }).to_string()).ok();
    assert!(world.read(".agents/skills/live/SKILL.md").contains("Edited."));
    std::fs::remove_dir_all(PLACE).unwrap();
}

fn read_packs(world: &World) {
    // The dispatcher and the launcher read what is there, with no command having rewritten it.
    let hook = |event: &str, more: Value| {
        let payload = json!({ "session_id": "s", "cwd": world.project, "tool_name": "Bash", "tool_input": more });
        world.pack(&format!("hook claude {event}")).input(payload.to_string()).ok()
    };
    hook("PreToolUse", json!({ "command": "forbidden" })).says("It is forbidden");
    hook("SessionStart", json!({})).says("The house rules").says("from the hook");
    world.write("changed", "");
    hook("Stop", json!({})).never_says("could not");
    world.pack("mcp demo/demo").ok().says("token=fixture-token region=eu");
    world.pack("log").ok().says("forbid").says("verification");

    world.write("notes.md", "");
    world.pack("log --restore notes.md").ok();
    assert_eq!(world.read("notes.md"), "The first notes.\n");

    // A journal was left committed.
    world.pack("trust add other").args([format!("{PLACE}/key.pub")]).ok().says("Recovered");
    if world.has("~/.cursor") {
        read_servers(world);
    }
    assert_eq!(world.in_use(), ["demo 2.0.0", "late 1.0.0", "plugin 0.0.0"]);
    assert!(world.read("~/.claude.json").contains("late/late"));
    world.pack("trust list").ok().says("acme").says("revoked");
    world.pack("trust add lost @/lost.pub").refused("revoked");
    world.pack("use plugin --global").ok().says("you declined it").says("skill plugin");
    world.pack("audit").ok();
    assert_eq!(world.pack("install --locked --offline").json()["changes"], json!([]));
    world.pack("search demo").ok().says("team");
    world.pack("inspect @/site/demo.pack").ok().says("signed by");
    world.pack("export --into @/exported").ok();
    assert!(!world.has("@/exported/.agents/skills/gone"), "the last export's record says what is its own");
    world.pack("rollback demo").ok();
    assert!(world.has(".claude/skills/gone"));
}

/// The server is not running, so all of this comes from the records.
fn read_servers(world: &World) {
    let listed = world.pack("mcp tools web --pin").json();
    assert_eq!(
        (texts(&listed["tools"], "name"), &listed["tools"][0]["offered"]),
        (vec!["drop".into(), "read".into()], &json!(false))
    );
    world.pack("doctor").fails().says("renewed as needed");
    world.pack("adopt --undo").ok();
    assert_eq!(world.read_json("~/.cursor/mcp.json")["mcpServers"]["web"]["url"], world.read("@/url") + "/mcp");
}

/// That release gave Claude Code a translation, which stays until the pack's own update.
fn move_to_a_plugin(world: &World) {
    let is_translated = || world.has("~/.claude/skills/plugin");
    world.pack("add @/market --allow-unsigned --agent claude").ok();
    world.pack("use plugin --global").ok();
    assert!(is_translated() && world.plugin_has("skills/plugin/SKILL.md"));
    world.pack("update plugin --global").ok().says("skill plugin is now plugin:plugin");
    assert!(!is_translated());
    world.pack("update plugin --global").ok().says("Up to date");
}

fn read_work(world: &World) {
    if world.has("@/postgres.sql") {
        assert_eq!(world.refs("task list --label old"), ["tracker-files/t001", "tracker-shared/t001"]);
        for plan in ["tracker-files", "tracker-shared"] {
            world.pack(&format!("task done {plan}/t002")).ok();
            assert_eq!(world.pack(&format!("task claim --plan {plan}")).json()["priority"], 2);
        }
    }
    assert_eq!(world.refs("task search cafe"), ["in-files/t001", "in-shared/t001"]);
    for plan in ["in-files", "in-shared"] {
        let tasks = world.pack(&format!("task list --plan {plan}")).json();
        assert_eq!(
            (texts(&tasks, "status"), text(&tasks[0]["notes"])),
            (vec!["completed".into(), "pending".into()], "Café".into())
        );
        world.pack(&format!("plan log {plan} --task t001")).ok().says("Café");
        // Its profile was approved when the plan was made.
        world.pack(&format!("run --plan {plan}")).ok();
        assert_eq!(world.refs(&format!("task list --plan {plan} --status completed")).len(), 2);
    }
    world.pack("crew status").ok().says("halted");
    world.pack("crew resume --max-calls 9").ok().says("merged into main");
    assert_eq!(world.read("@/calls"), "planner\nplan-reviewer\nexecutor\ncode-reviewer\n");
}
