//! `pack hook AGENT EVENT`: what an agent asks of us during a session.

use serde_json::{Map, Value, json};

use crate::adapters::{Agents, Companion, Paths};
use crate::edit::{Document, Marks};
use crate::state::{Project, State};
use crate::sys::{Env, Result};

/// The answer for an agent's plugin.
pub fn answer(env: &Env, agent: &str, event: &str) -> Result<Value> {
    if event == "config" { servers(env, agent) } else { Ok(json!({})) }
}

/// The entries that are kept in our own folder for `agent`. A project's win over the global ones.
fn servers(env: &Env, agent: &str) -> Result<Value> {
    let (state, agents) = (State::load(&env.dirs)?, Agents::load(env)?);
    let project = Project::containing(&env.cwd, &env.home, |key| state.scopes.contains_key(key));
    let agent = agents.get(agent)?;
    let paths = Paths { agent, env, project: project.as_ref(), variables: None };
    let places = agent.mcp.iter().flat_map(|mcp| mcp.user.iter().chain(&mcp.project));
    let mut servers = Map::new();
    for place in places.filter(|place| place.needs.iter().any(|need| matches!(need, Companion::Plugin(_)))) {
        let bytes = paths.locate(&place.file).and_then(|location| std::fs::read(location.path).ok());
        let document = Document::parse(bytes.as_deref(), place.syntax(), Marks::default()).ok();
        servers
            .extend(document.and_then(|document| document.get(&place.keys)?.as_object().cloned()).unwrap_or_default());
    }
    Ok(json!({ "mcp": servers }))
}
