//! Finding the servers, skills and plugins that the user has in each agent, and that are not ours. It only reads.

mod apm;
mod candidate;
mod found;
mod plugins;
mod search;
mod servers;
mod skills;

use std::collections::BTreeMap;

pub use self::found::{Found, Kind, Left};
use self::search::Search;
pub use self::servers::OpenToken;
use super::context::Context;
use crate::error::Result;
use crate::manifest::Name;
use crate::state::State;

/// What can be adopted from `agents`, with duplicates merged, and what cannot. With `global`, projects are passed over.
pub fn find(context: &Context<'_>, state: &State, agents: &[String], global: bool) -> Result<(Vec<Found>, Vec<Left>)> {
    let mut search = Search::new(context, state, agents, global)?;
    plugins::find(&mut search)?;
    servers::find(&mut search)?;
    let deployed = apm::find(&mut search)?;
    skills::find(&mut search, &deployed)?;
    let Search { mut found, left, .. } = search;
    give_free_names(state, &mut found);
    Ok((found, left))
}

/// The entries of this project and of the user's own configs that hold a credential.
pub fn open_tokens(context: &Context<'_>, state: &State) -> Result<Vec<OpenToken>> {
    servers::open_tokens(&Search::new(context, state, context.detected_agents(), false)?)
}

/// Numbers each name that is taken.
///
/// A project's pack may have a global one's name, and so take its place there, unless they would share a secret.
fn give_free_names(state: &State, found: &mut [Found]) {
    let mut given: BTreeMap<Name, Vec<usize>> = BTreeMap::new();
    for index in 0..found.len() {
        let own = &found[index];
        let can_share = |other: &usize| {
            let other = &found[*other];
            other.kind == own.kind && other.target.key() != own.target.key() && !own.has_other_secrets_than(other)
        };
        let is_free = |name: &Name| {
            state.releases.iter().all(|release| release.name != *name)
                && crate::source::built_in_names().all(|built_in| built_in != &**name)
                && given.get(name).is_none_or(|others| others.iter().all(can_share))
        };
        let numbered = (2..).filter_map(|number| Name::slug(&format!("{:.58}-{number}", &*own.name)));
        if let Some(name) = [own.name.clone()].into_iter().chain(numbered).find(is_free) {
            given.entry(name.clone()).or_default().push(index);
            found[index].name = name;
        }
    }
}
