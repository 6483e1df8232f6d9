//! Servers that come with no pack: adding, logging in to, limiting and adopting them.

mod adoption;
mod bundles;
mod logins;
mod one_line;
mod registry;
mod tool_control;

use std::path::PathBuf;

use crate::support::*;

const TOKEN: &str = "ghp_canary4711canary4711canary4711canary";

/// A machine with Claude Code, on whose PATH `acme-server`, `npx`, `uvx` and `docker` are each `STDIO_SERVER`.
fn machine() -> World {
    let world = World::untrusting();
    for program in ["acme-server", "npx", "uvx", "docker"] {
        world.script(&format!("@/bin/{program}"), STDIO_SERVER);
    }
    world.script("@/bin/claude", "#!/bin/sh\n");
    world
}

/// What the server `name` says of its `TOKEN` and its arguments, with the world's own folder as `@`.
fn told(world: &World, name: &str) -> String {
    let said = tell(world, name);
    said.trim_end_matches(" keys=").replace(world.root.to_str().unwrap(), "@")
}

#[track_caller]
fn assert_is_only_a_secret(world: &World, token: &str) {
    assert_eq!(world.files_holding(token), [PathBuf::from("home/.local/share/agent-pack/secrets.json")]);
}
