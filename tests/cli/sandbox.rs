//! A sandbox where nothing can be enforced, and one that is written wrongly. `real::sandbox` has the rest.

use crate::support::*;

#[test]
fn where_nothing_is_enforced_that_is_said_and_the_policy_can_refuse() {
    let world = World::new();
    world.demo().server("demo", json!({ "command": "bin/demo server", "sandbox": { "read": ["{project}"] } })).signed();
    let said =
        world.pack("add @/demo --yes --agent claude").ok().says("its sandbox is not enforced here: reads this project");
    said.never_says("confined:");
    assert!(tell(&world, "demo").starts_with("token="));
    world.pack("doctor").ok().says("enforces nothing").says("sandbox not enforced: demo");

    let policy = world.write("@/policy.toml", "allow_unenforced = false\n");
    world.pack("mcp demo/demo").env("AGENT_PACK_POLICY", &policy).fails().says("not enforced");
    world.pack("doctor").env("AGENT_PACK_POLICY", &policy).fails().says("does not run");
}

#[test]
fn a_sandbox_that_is_written_wrongly_is_refused_with_its_place() {
    let world = World::new();
    let cases = [
        (json!({ "command": "cat", "sandbox": { "read": ["src"] } }), "must start with"),
        (json!({ "command": "cat", "sandbox": { "write": ["{project}/../x"] } }), "no `..`"),
        (json!({ "command": "cat", "sandbox": { "hosts": ["https://acme.dev"] } }), "must be a host"),
        (json!({ "command": "cat", "sandbox": { "host": ["acme.dev"] } }), "`host`"),
        (json!({ "command": "cat", "sandbox": true }), "sandbox"),
        (json!({ "url": "https://acme.dev", "sandbox": {} }), "only for a stdio server"),
    ];
    for (server, said) in cases {
        world.source("demo").server("db", server);
        world.pack("check @/demo").fails().says("pack.json:").says(said);
    }
    world.pack("add starter --grant exec:/bin").exits(2).says("read:PATH");
    world.pack("add starter --agent claude --grant host:a/b").exits(2).says("must be a host");
    world.write("~/.config/agent-pack/config.toml", "\n[crew]\nsandbox.read = ['src']\n");
    world.pack("agents").fails().says("config.toml:3");
}
