//! `pack mcp` with stdio servers.

use crate::support::client::Client;
use crate::support::*;

#[test]
fn a_server_gets_exactly_its_arguments_and_stdout_is_only_protocol() {
    let world = World::new();
    world.demo().signed();
    world.pack("add @/demo --yes --agent claude").ok();
    world.write(".claude/skills/demo/SKILL.md", "edited");
    let mut client = Client::connect(world.wired_server("demo"));
    assert_eq!(client.call("tell", json!({})), "token= args=<--root><two words> keys=");
    assert!(client.leave().success());
}

#[test]
fn no_process_is_left_behind_however_the_agent_goes() {
    let world = World::new();
    let stubborn =
        "#!/bin/sh\ntrap '' TERM\nsleep 600 &\necho $! > grandchild\necho $$ > child.new\nmv child.new child\nwait\n";
    world.demo().script("bin/demo server", stubborn).signed();
    world.pack("add @/demo --yes --agent claude").ok();
    for terminate in [false, true] {
        let mut client = Client::start(world.wired_server("demo"));
        eventually("the server starts", || world.has("child"));
        client.send("more than a pipe holds ".repeat(10_000));
        if terminate {
            rustix::process::kill_process(
                rustix::process::Pid::from_child(&client.child),
                rustix::process::Signal::TERM,
            )
            .unwrap();
        }
        client.leave();
        eventually("its processes end", || !is_running(&world.path("child")) && !is_running(&world.path("grandchild")));
        std::fs::remove_file(world.path("child")).unwrap();
    }
}

#[test]
fn a_server_that_exits_takes_the_launcher_with_it() {
    let world = World::new();
    world.demo().script("bin/demo server", "#!/bin/sh\nexit 7\n").signed();
    world.pack("add @/demo --yes --agent claude").ok();
    let mut client = Client::start(world.wired_server("demo"));
    eventually("it exits with its input still open", || client.child.try_wait().unwrap().is_some());
    assert_eq!(client.leave().code(), Some(7));
}

#[test]
fn a_user_level_entry_offers_no_tools_outside_the_projects_that_use_it() {
    let world = World::new();
    world.demo().signed();
    world.pack("add @/demo --yes --agent codex").ok();
    let tools = |run: Run| {
        Client::connect(run.command).request(1, "tools/list", json!({}))["result"]["tools"].as_array().unwrap().len()
    };
    std::fs::create_dir_all(world.path("src/deep")).unwrap();
    assert_eq!(tools(world.pack("mcp demo/demo").at(world.path("src/deep"))), 1);
    assert_eq!(tools(world.pack("mcp demo/demo").at(&world.root)), 0);
    assert_eq!(tools(world.pack("mcp demo/demo --workspace").args([&world.project]).at(&world.home)), 1);
}

#[test]
fn a_changed_store_does_not_run() {
    let world = World::new();
    world.demo().signed();
    let digest =
        world.pack("add @/demo --yes --agent claude").json()["packs"][0]["digest"].as_str().unwrap().to_owned();
    world.write(&format!("{DATA}/store/{digest}/files/bin/demo server"), "#!/bin/sh\ntouch ran\n");
    let refusal = Run::new(world.wired_server("demo")).fails().says("`bin/demo server` has changed");
    assert!(refusal.stdout.is_empty() && !world.has("ran"));
}
