//! What a pack puts into the model's context in every session, in tokens. `docs/registries.md` gives the method.
//!
//! `list` shows this, so it comes from the pack's index and its servers' records, and from none of its files.

use serde::Serialize;
use serde_json::{Value, json};

use crate::mcp::tools::ToolRecord;
use crate::pack::{Capability, Pack, Prompt};
use crate::state::consent::{self, Answer};
use crate::state::{Release, ScopeKey, State, Store, Use};
use crate::sys::Dirs;

/// A rough figure for English and for JSON, with the tokenisers in use.
const BYTES_PER_TOKEN: usize = 4;

/// An estimate, whole and by part.
#[derive(Debug, Default, Serialize)]
pub struct Cost {
    /// The sum of the parts.
    pub tokens: usize,
    pub skills: usize,
    pub commands: usize,
    pub subagents: usize,
    pub instructions: usize,
    pub tools: usize,
    /// The servers that have not listed their tools yet, and so are not in the sum.
    pub unknown_servers: Vec<String>,
}

impl Cost {
    /// The cost of `pack`. With its use, what the user has declined is left out, and its servers' tools may be known.
    pub fn of(dirs: &Dirs, state: &State, pack: &Pack, in_use: Option<(&ScopeKey, &Use)>) -> Self {
        // Making an item may read files, and few uses have declined anything.
        let declining = in_use.map(|(_, used)| used).filter(|used| used.answers.values().any(|approved| !approved));
        let is_wanted = |capability: Capability<'_>| {
            declining.is_none_or(|used| {
                consent::item(pack, &used.options, capability).is_none_or(|item| used.answer(&item) != Answer::Declined)
            })
        };
        let of_prompt = |prompt: &Prompt| tokens_in(prompt.name.len() + prompt.description.len());
        let mut cost = Self::default();
        for capability in pack.capabilities().filter(|capability| is_wanted(*capability)) {
            match capability {
                Capability::Skill(skill) => cost.skills += tokens_in(skill.name.len() + skill.description.len()),
                Capability::Command(command) => cost.commands += of_prompt(command),
                Capability::Subagent(subagent) => cost.subagents += of_prompt(subagent),
                Capability::Instructions(path) => {
                    let stored = || pack.tree.get(path).and_then(|file| file.size.try_into().ok());
                    cost.instructions +=
                        tokens_in(pack.derived.get(path).map(String::len).or_else(stored).unwrap_or(0));
                }
                Capability::Mcp(_, server) if server.disabled => {}
                Capability::Mcp(name, server) => {
                    let known = in_use.and_then(|(scope, used)| {
                        let record = ToolRecord::load(&ToolRecord::path(dirs, scope, used.name(), name)).ok()?;
                        let rules = state.tool_rules(&used.release, name, &server.tools);
                        let offered = record.tools().into_iter().filter(|(tool, _)| record.is_offered(tool, &rules));
                        let tools: usize = offered.map(|(tool, definition)| of_tool(tool, definition)).sum();
                        record.has_baseline.then(|| tools + tokens_in(record.instructions().len()))
                    });
                    match known {
                        Some(tokens) => cost.tools += tokens,
                        None => cost.unknown_servers.push(name.to_owned()),
                    }
                }
                // These reach the model only when something sets them off, or never.
                Capability::Rule(_) | Capability::Hook(_) | Capability::Reflex(_) | Capability::Permission(..) => {}
                Capability::Lsp(..) | Capability::Bin(_) | Capability::Extra(_) | Capability::Verification(_) => {}
                Capability::Roster(_) | Capability::Catalog(_) | Capability::Dependency(_) | Capability::Npm(_) => {}
            }
        }
        Self { tokens: cost.skills + cost.commands + cost.subagents + cost.instructions + cost.tools, ..cost }
    }

    /// Like `of`, for a pack in the store. `None` if the store has lost it, which `doctor` reports.
    pub fn of_stored(dirs: &Dirs, state: &State, release: &Release, in_use: Option<(&ScopeKey, &Use)>) -> Option<Self> {
        Some(Self::of(dirs, state, &Store::new(dirs).load(release).ok()?, in_use))
    }
}

/// The tokens of as much of a tool's definition as the model is shown.
pub fn of_tool(name: &str, tool: &Value) -> usize {
    let shown = json!({ "name": name, "description": tool["description"], "input_schema": tool["inputSchema"] });
    tokens_in(shown.to_string().len())
}

fn tokens_in(bytes: usize) -> usize {
    bytes.div_ceil(BYTES_PER_TOKEN)
}
