//! Confined programs, against the real kernel. They need Landlock 9 or later.

mod choices;
mod escapes;
mod hosts;
mod in_agents;
mod too_tight;

use crate::support::client::Client;
use crate::support::*;

const LIMIT: &str = "AGENT_PACK_SANDBOX_LIMIT";
const ADD: &str = "add @/demo --allow-unsigned --yes --agent claude";

/// A world that has the kernel's own Landlock level.
fn enforcing(mut world: World) -> World {
    world.env.remove(LIMIT);
    world
}

/// The pack `demo`, whose server `pry` declares `sandbox`.
fn prying(world: &World, sandbox: Value) -> SourceFolder<'_> {
    let server = json!({ "command": "bin/pry", "env": { "OWN_TOKEN": "${secrets.token}" }, "sandbox": sandbox });
    let source = world.source("demo").script("bin/pry", include_str!("../../support/prying_server.py"));
    source.set("secrets", json!({ "token": { "required": false } })).server("pry", server)
}

/// What comes of `attempt`, which is an action and its target.
#[track_caller]
fn tried(client: &mut Client, attempt: &str) -> String {
    let (action, target) = attempt.split_once(' ').unwrap();
    client.call("try", json!({ "action": action, "target": target }))
}

#[track_caller]
fn assert_can(world: &World, can: &[&str], cannot: &[&str]) {
    let mut client = Client::connect(world.wired_server("pry"));
    for attempt in can.iter().chain(cannot) {
        let said = tried(&mut client, &attempt.replace("@/", &format!("{}/", world.root.display())));
        assert_eq!(said == "done", can.contains(attempt), "{attempt}: {said}");
    }
}

#[test]
#[ignore = "needs Landlock"]
fn a_confined_program_may_start_the_copy_of_pack_and_not_change_it() {
    let mut world = enforcing(World::untrusting());
    world.env.remove("AGENT_PACK_COPY");
    prying(&world, json!({ "write": ["~/.local"] }));
    world.pack(ADD).ok();
    let data = "@/home/.local/share/agent-pack";
    assert_can(
        &world,
        &[&format!("child {data}/bin/pack --version")],
        &[&format!("write {data}/bin/pack"), &format!("write {data}/bin/other"), &format!("read {data}/state.json")],
    );
}
