//! Tests against real programs. `tests/rig/suite` installs those and runs these with no network.

mod adoption;
mod agents;
mod alone;
mod board;
mod crew;
mod file_systems;
mod hook_events;
mod hooks;
mod keyless;
mod keyring;
mod limits;
mod live_editing;
mod logins;
mod npm_packages;
mod own_agents;
mod packages;
mod plugins;
mod postgres;
mod sandbox;
mod servers;
mod shells;
mod signatures;
mod sources;
mod tasks;
mod teams;
mod tools;
mod translation;

use std::collections::BTreeMap;
use std::path::Path;

use crate::support::*;

const DRIVE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rig/drive");

const REAL_AGENTS: [&str; 5] = ["claude", "codex", "copilot", "gemini", "opencode"];

/// A world whose PATH has the real agents, node and Python.
fn world_with_tools() -> World {
    let mut world = World::new();
    world.env.insert("PATH".into(), format!("{}/bin:{}", tools_folder().display(), world.env["PATH"]));
    world
}

/// What the stand-in model was shown, and what its tool calls returned.
#[derive(Debug, serde::Deserialize)]
struct Transcript {
    seen: String,
    tools: Vec<String>,
    /// The names of each tool's arguments.
    arguments: BTreeMap<String, Vec<String>>,
    results: Vec<String>,
    exit: Option<i32>,
    stdout: String,
}

/// Runs a real agent in `folder`, with the model taking `steps`.
fn drive(world: &World, agent: &str, folder: &Path, steps: &[&str]) -> Transcript {
    drive_with(world, agent, folder, &step_flags(steps))
}

fn step_flags(steps: &[impl AsRef<str>]) -> Vec<&str> {
    steps.iter().flat_map(|step| ["--step", step.as_ref()]).collect()
}

/// Commits the project, and gives it `@/remote.git` as its `origin`.
fn add_remote(world: &World) {
    world.commit(&world.project);
    world.git(&world.root, "init -q --bare remote.git");
    world.git(&world.project, &format!("remote add origin {}/remote.git", world.root.display()));
}

fn drive_with(world: &World, agent: &str, folder: &Path, flags: &[&str]) -> Transcript {
    let cache = format!("COPILOT_CACHE_HOME={}/copilot-cache", tools_folder().display());
    let run = Run::new(world.command(DRIVE));
    let run = run.args([agent, "--timeout", "240", "--env", &cache]).args([
        "--home".as_ref(),
        world.home.as_os_str(),
        "--project".as_ref(),
        folder.as_os_str(),
    ]);
    serde_json::from_value(run.args(flags).ok().json()).unwrap()
}

/// The command `acme-triage`. Where it is a skill, it is in what the model has `seen`.
fn assert_command_loads(world: &World, agent: &str, seen: String) {
    let seen = match agent {
        "claude" if world.plugin_has("commands") => {
            drive_with(world, agent, &world.project, &["--prompt", "/acme:acme-triage T-1"]).seen
        }
        "claude" | "gemini" => drive_with(world, agent, &world.project, &["--prompt", "/acme-triage T-1"]).seen,
        "opencode" => {
            Run::new(world.command("opencode")).env("npm_config_offline", "true").args(["debug", "config"]).ok().stdout
        }
        _ => seen,
    };
    assert!(seen.contains(if ["claude", "gemini"].contains(&agent) { "Triage T-1" } else { "acme-triage" }), "{seen}");
}

/// Makes one test per agent from a function that takes the agent's id.
macro_rules! for_each_agent {
    ($scenario:ident) => {
        mod $scenario {
            $crate::real::for_each_agent!($scenario: claude codex copilot gemini opencode);
        }
    };
    ($scenario:ident: $($agent:ident)*) => {
        $(
            #[test]
            #[ignore = "needs the real agents"]
            fn $agent() {
                super::$scenario(stringify!($agent));
            }
        )*
    };
}
use for_each_agent;
