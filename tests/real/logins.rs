//! `pack login` against the MCP conformance suite, and against a real authorization server.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::{REAL_AGENTS, drive, world_with_tools};
use crate::support::client::Client;
use crate::support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A browser is played by curl, with cookies.
fn world_with_browser() -> World {
    let mut world = world_with_tools();
    world.env.insert("BROWSER".into(), "curl --silent --location --cookie /dev/null".into());
    world.link("@/bin/pack", PACK);
    world
}

#[test]
#[ignore = "needs the conformance suite"]
fn every_client_scenario_but_the_extensions_passes() {
    let suite = |world: &World| {
        Run::new(world.command("node22")).args([tools_folder().join("peers/node_modules/.bin/conformance")])
    };
    let listed = suite(&world_with_tools()).args(["list", "--client"]).ok().stdout;
    let lines = listed.lines().filter_map(|line| line.strip_prefix("  - ")?.split_once(' '));
    let (extensions, scenarios): (Vec<_>, Vec<_>) = lines.partition(|(_, versions)| *versions == "[extension]");
    assert_eq!((scenarios.len(), extensions.len()), (23, 3));
    let client = format!("python3 {ROOT}/tests/rig/conformance_client.py");
    let failure = |(scenario, _)| {
        let world = world_with_browser();
        let outcome = suite(&world).args(["client", "--command", &client, "--scenario", scenario]).run();
        let said = outcome.stdout + &outcome.stderr;
        (outcome.code != Some(0) || !said.contains("0 failed, 0 warnings")).then_some(said)
    };
    let failures: Vec<_> = scenarios.into_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Adds the server `web`, whose tokens last `seconds`. The process that is returned prints what it sees.
fn protected(world: &World, seconds: &str) -> Client {
    let mut command = world.command("node22");
    command.arg(format!("{ROOT}/tests/support/protected_server.mjs"));
    command.arg(tools_folder().join("peers/node_modules")).arg(seconds);
    let server = Client::start(command);
    world.pack(&format!("mcp add web {} --yes", server.line())).ok();
    server
}

#[test]
#[ignore = "needs oidc-provider"]
fn a_login_outlives_sixteen_bridges_of_which_some_are_killed_in_the_middle_of_a_refresh() {
    let world = world_with_browser();
    let server = protected(&world, "5");
    world.pack("login").ok().says("Logged in to web/web");
    let connect = || Client::connect(world.wired_server("web"));
    let is_over = AtomicBool::new(false);
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "whoami" } });
    // In the first three rounds only the doomed ask, so the one that refreshes is among them.
    let mut bridges: Vec<_> = (0..12).map(|_| connect()).collect();
    for _ in 0..3 {
        let mut doomed: Vec<_> = (0..4).map(|_| connect()).collect();
        eventually("a refresh is under way", || {
            doomed.iter_mut().for_each(|bridge| bridge.send(&call));
            server.line_within(100).inspect(|event| assert_eq!(event, "refreshed")).is_some()
        });
        drop(doomed);
        bridges.iter_mut().for_each(|bridge| assert_eq!(bridge.call("whoami", json!({})), "you are user"));
        assert_eq!(server.line_within(0), None, "the killed bridge's refresh has served them all");
    }
    bridges.extend((0..4).map(|_| connect()));
    let events = std::thread::scope(|scope| {
        for mut bridge in bridges {
            let is_over = &is_over;
            scope.spawn(move || {
                while !is_over.load(SeqCst) {
                    assert_eq!(bridge.call("whoami", json!({})), "you are user");
                    std::thread::sleep(std::time::Duration::from_millis(100));
                }
            });
        }
        let events = [(); 3].map(|()| server.line_within(30_000).unwrap_or_default());
        is_over.store(true, SeqCst);
        events
    });
    assert_eq!(events, ["refreshed"; 3]);
    world.pack("doctor").ok().says("renewed as needed");
    world.pack("logout web").ok().says("revoked");
    assert!(std::iter::repeat_with(|| server.line()).any(|event| event == "revoked"));
}

#[test]
#[ignore = "needs oidc-provider and the real agents"]
fn after_one_login_five_agents_call_a_tool() {
    let world = world_with_browser();
    let _server = protected(&world, "5");
    world.pack("login web").ok();
    for agent in REAL_AGENTS {
        let results = drive(&world, agent, &world.project, &["mcp:whoami:{}"]).results;
        assert!(matches!(&results[..], [said] if said.contains("you are user")), "{agent}: {results:?}");
    }
}
