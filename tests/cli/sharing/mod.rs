//! Other people's formats, teams, updates, registries and policy.

mod audit;
mod dependencies;
mod export;
mod long_tail;
mod marketplaces;
pub mod names;
mod needs;
mod own_agents;
pub mod plugins;
mod policy;
mod registries;
mod settings;
mod teams;
mod updates;
pub mod worktrees;

use crate::support::*;

fn tar(world: &World, folder: &str, words: &str) {
    Run::new(world.command("tar")).args(words.split(' ')).at(world.path(folder)).ok();
}
