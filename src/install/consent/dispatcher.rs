//! Some agents run a hook only once it is marked as trusted. We ask to mark our dispatcher once, not for each pack.

use crate::adapters::{Agent, Pointer};
use crate::error::Result;
use crate::hook::index::{events_needed, index_pack};
use crate::install::context::Context;
use crate::pack::Pack;
use crate::state::consent::{self, Item};
use crate::state::{ScopeKey, State, Use};
use crate::text;

/// Whether `used` needs the dispatcher in `agent`, and `agent` needs that to be marked as trusted.
pub fn needs_trust(context: &Context<'_>, agent: &Agent, scope: &ScopeKey, used: &Use, pack: &Pack) -> Result<bool> {
    if !agent.asks_for_trust() {
        return Ok(false);
    }
    let indexed = index_pack(&context.env.dirs, scope, used, pack)?;
    Ok(!events_needed(&indexed, agent, context.config.has_checks()).is_empty())
}

/// The question for `agent`. It shows the dispatcher's command, without the flags that name our folders.
pub fn item(context: &Context<'_>, agent: &Agent) -> Result<Item> {
    let words = Pointer::new(context.env, None)?.hook(&agent.id, "EVENT");
    let shown: Vec<_> = words.into_iter().take_while(|word| !word.starts_with("--")).collect();
    Ok(consent::dispatcher_trust_item(&agent.name, &text::shell_line(&shown)))
}

/// The questions that `pack` may raise for the agents `ids`, if all of it is approved.
pub fn possible_items(context: &Context<'_>, state: &State, pack: &Pack, ids: &[String]) -> Result<Vec<Item>> {
    if !context.config.has_checks() && !pack.capabilities().any(|capability| capability.kind().uses_dispatcher()) {
        return Ok(Vec::new());
    }
    let unasked = ids.iter().filter(|id| !state.hook_trust.contains_key(*id));
    let agents = unasked.filter_map(|id| context.agents.get(id).ok()).filter(|agent| agent.asks_for_trust());
    agents.map(|agent| item(context, agent)).collect()
}
