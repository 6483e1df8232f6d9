//! The entries that are kept in our own folder for an agent's plugin to hand over.

use serde_json::{Map, Value, json};

use super::index::{self, InEffect, Source, View};
use super::linked::FollowLinks;
use super::new_worktree::NewWorktree;
use crate::adapters::{Agent, Companion, Paths};
use crate::sys::Env;
use crate::team;

/// The entries for the current folder, by section. A project's win over the global ones.
pub fn entries(env: &Env, agent: &Agent, follow_links: FollowLinks<'_>) -> Value {
    let project = index::project_at(env, &env.cwd);
    // The agent has read no skill yet. What goes wrong here is said at the session's start.
    _ = InEffect::load(&env.dirs, &Source::find(&env.dirs), project.as_ref(), &agent.id, View::Whole)
        .and_then(|packs| packs.with_edits(env, project.as_ref(), &env.cwd, &agent.id, follow_links));
    let paths = Paths { agent, env, project: project.as_ref(), variables: None };
    let places = agent.mcp.iter().flat_map(|mcp| mcp.user.iter().chain(&mcp.project));
    let files = places
        .filter(|place| agent.companions_of(place).iter().any(|need| matches!(need, Companion::Plugin(_))))
        .filter_map(|place| paths.locate(&place.file));
    let documents =
        files.filter_map(|file| serde_json::from_slice::<Map<String, Value>>(&std::fs::read(file.path).ok()?).ok());
    let mut merged = Value::Object(Map::new());
    for (section, entries) in documents.flatten() {
        for (name, entry) in entries.as_object().into_iter().flatten() {
            merged[&section][name] = entry.clone();
        }
    }
    if let Some(project) = &project
        && let Ok(state) = team::load_state(env)
        && let Some(worktree) = NewWorktree::of(env, &state, project)
    {
        merged["skills"]["paths"] = json!(worktree.skill_folders(agent));
    }
    merged
}
