//! Preparing what the dispatcher reads, and which events each agent must send it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Draft, Session};
use crate::edit::{Guard, Transaction};
use crate::error::Result;
use crate::files;
use crate::files::stored::Stored;
use crate::hook::active::{Active, ActivePack, View};
use crate::hook::{self, instructions};
use crate::state::{Listening, ScopeKey, Use};

impl Session<'_> {
    /// Returns whether a file for the dispatcher was missing or out of date.
    pub(super) fn activate(&self, draft: &mut Draft, transaction: &mut Transaction) -> Result<bool> {
        let dirs = &self.env.dirs;
        let mut was_inactive = false;
        for key in draft.scopes.clone() {
            let [whole, tool_calls] = [View::Whole, View::ToolCalls].map(|view| Active::path(dirs, &key, view));
            let Some(scope) = draft.state.scopes.get(&key) else {
                transaction.keep_record(whole, None)?;
                transaction.keep_record(tool_calls, None)?;
                continue;
            };
            let mut earlier = None;
            let mut packs = Vec::new();
            for used in scope.uses.iter().filter(|used| used.on) {
                match self.active_pack(draft, &key, used) {
                    Ok(pack) => packs.push(pack),
                    // A pack that the store has lost keeps its guardrails.
                    Err(_) => {
                        let earlier =
                            earlier.get_or_insert_with(|| Active::load(dirs, &key, View::Whole).unwrap_or_default());
                        packs.extend(earlier.packs.extract_if(.., |pack| pack.release.is_same(&used.release)));
                    }
                }
            }
            let listening = self.listening(&packs);
            let active = Active { packs, worktrees: scope.worktrees.values().cloned().collect(), left_out: Vec::new() };
            was_inactive |= keep(transaction, whole, &active)?;
            was_inactive |= keep(transaction, tool_calls, &active.for_tool_calls())?;
            draft.state.scopes.entry(key).and_modify(|scope| scope.listening = listening);
        }
        let state = &mut draft.state;
        state.hook_trust.retain(|agent, _| {
            state.scopes.values().flat_map(|scope| &scope.listening).any(|listening| listening.agent == *agent)
        });
        if state.scopes.is_empty() && !draft.removed.is_empty() {
            let leftovers = [hook::sessions_folder(dirs), hook::log::folder(dirs), hook::backups::folder(dirs)];
            transaction.deletions.extend(
                leftovers.into_iter().filter(|folder| files::occupied(folder)).map(|folder| (folder, Guard::Anything)),
            );
        }
        Ok(was_inactive)
    }

    fn active_pack(&self, draft: &Draft, scope: &ScopeKey, used: &Use) -> Result<ActivePack> {
        ActivePack::new(&self.env.dirs, scope, used, &*self.pack_of(draft, &used.release)?)
    }

    fn listening(&self, packs: &[ActivePack]) -> Vec<Listening> {
        let mut all: BTreeMap<_, Listening> = BTreeMap::new();
        for (pack, agent) in packs
            .iter()
            .flat_map(|pack| pack.agents.iter().filter_map(move |id| Some((pack, self.agents.get(id).ok()?))))
        {
            let (agent_id, variables) = (agent.id.to_string(), agent.own_variables(&pack.variables));
            let listening = all.entry((agent_id.clone(), variables.clone())).or_insert_with(|| Listening {
                agent: agent_id,
                variables,
                ..Listening::default()
            });
            listening.moments.extend(pack.moments(agent, self.config.has_checks()));
            listening.instruction_units += instructions::units(pack);
        }
        all.into_values().filter(|listening| !listening.moments.is_empty()).collect()
    }
}

/// Returns whether the dispatcher would have acted otherwise. It covers a new worktree without being told of it.
fn keep(transaction: &mut Transaction, path: PathBuf, active: &Active) -> Result<bool> {
    let (records, bytes) = (transaction.puts.len(), active.to_bytes()?);
    transaction.keep_record(path.clone(), Some(bytes.clone()))?;
    let has_same_packs =
        |old: Active| Active { worktrees: active.worktrees.clone(), ..old }.to_bytes().is_ok_and(|old| old == bytes);
    Ok(transaction.puts.len() > records && !Active::read(&path).ok().flatten().is_some_and(has_same_packs))
}
