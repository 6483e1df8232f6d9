//! Everything that a pack needs from the user before it is switched on: agents, options and consent.

use std::collections::{BTreeMap, BTreeSet};

use super::Session;
use super::inputs::{GivenSecret, option_names};
use crate::adapters::{Agent, FALLBACK, Pointer};
use crate::error::{Code, Error, Result};
use crate::hook::active::ActivePack;
use crate::pack::{Kind, Pack, Selection};
use crate::state::consent::{self, Item};
use crate::state::{Options, Release, ScopeKey, State, Use, Waiting};
use crate::sys::Digest;
use crate::text;

const MAX_ATTEMPTS: usize = 16;

/// What the command line says about a pack's use.
#[derive(Clone, Debug, Default)]
pub struct Wishes {
    pub agents: Vec<String>,
    pub options: Vec<(String, String)>,
    pub yes: bool,
    /// Asks again about what was answered before.
    pub review: bool,
    /// Options to put back to their defaults.
    pub unset: Vec<String>,
    /// The items that one question for them all has approved.
    pub approved: BTreeSet<Digest>,
    /// `None` keeps the choice of components as it is.
    pub selection: Option<Selection>,
}

/// A release to switch on.
pub(super) struct Proposal<'a> {
    pub release: &'a Release,
    pub pack: &'a Pack,
    /// The use that has its name in the scope now.
    pub current: Option<&'a Use>,
    /// Whether that use is of another publisher's pack, whose answers and options do not carry over.
    pub is_stranger: bool,
    /// The release whose stored secrets count.
    pub holder: &'a Release,
    pub is_only_pack: bool,
    pub scope: &'a ScopeKey,
}

pub(super) struct Settled {
    pub used: Use,
    pub secrets: Vec<GivenSecret>,
    /// The use that this was worked out from.
    pub based_on: Option<Use>,
    /// The answers on marking our dispatcher as trusted, by agent.
    pub hook_trust: BTreeMap<String, bool>,
}

impl Session<'_> {
    /// Questions are asked without the lock. If another `pack` has changed their subject by the time
    /// we hold it, `work` runs again from the new state.
    pub(super) fn until_undisturbed<T>(&self, work: impl Fn(&State) -> Result<T>) -> Result<T> {
        for _ in 0..MAX_ATTEMPTS {
            match work(&self.state()?) {
                Err(error) if error.code == Code::Raced => {}
                result => return result,
            }
        }
        work(&self.state()?)
    }

    pub(super) fn settle(&self, state: &State, proposal: &Proposal<'_>, wishes: &Wishes) -> Result<Settled> {
        let used = self.next_use(proposal, wishes, self.project(state).map(|project| project.key))?;
        let hook_trust = self.seek_hook_trust(state, proposal, &used, wishes)?;
        let secrets = self.gather_secrets(state, &used, proposal.pack, proposal.holder, proposal.is_only_pack)?;
        Ok(Settled { used, secrets, based_on: proposal.current.cloned(), hook_trust })
    }

    /// `here` is the project that an answer on verification is for.
    fn next_use(&self, proposal: &Proposal<'_>, wishes: &Wishes, here: Option<ScopeKey>) -> Result<Use> {
        let Proposal { release, pack, current, .. } = *proposal;
        let earlier = current.filter(|_| !proposal.is_stranger);
        let (agents, agents_chosen) = self.choose_agents(current, wishes)?;
        let names = agents.iter().filter_map(|id| self.agents.get(id).ok()).flat_map(|agent| agent.variables());
        let variables = names
            .filter_map(|name| Some((name.to_owned(), self.env.resolve(self.env.var(name)?).to_str()?.to_owned())))
            .collect();
        let waiting = earlier.and_then(|used| used.waiting.as_ref()).filter(|waiting| waiting.release.is_same(release));
        let mut options =
            waiting.map(|waiting| &waiting.options).or(earlier.map(|used| &used.options)).cloned().unwrap_or_default();
        options.0.retain(|name, _| !wishes.unset.contains(name));
        options.0.extend(wishes.options.iter().cloned());
        let known = option_names(&pack.manifest);
        options.0.retain(|name, _| known.contains(name.as_str()));
        self.complete_options(pack, &mut options)?;

        let mut items = consent::items(pack, &options);
        items.retain(|item| here.is_some() || item.capability.kind != Kind::Verification);
        let (mut answers, mut checks) =
            earlier.map(|used| (used.answers.clone(), used.checks.clone())).unwrap_or_default();
        answers.extend(here.as_ref().and_then(|here| checks.remove(here)).unwrap_or_default());
        self.list_scripts(proposal);
        for item in &items {
            let answer = self.seek_consent(release, item, answers.get(&item.fingerprint).copied(), wishes)?;
            answers.extend(answer.map(|answer| (item.fingerprint, answer)));
        }

        let running =
            earlier.filter(|used| used.on).and_then(|used| Some((used, self.items_of(&used.release, &used.options)?)));
        let is_among = |items: &[Item], fingerprint: &Digest| items.iter().any(|item| item.fingerprint == *fingerprint);
        let is_unreviewed = |item: &Item, running: &[Item]| {
            !answers.contains_key(&item.fingerprint) && !is_among(running, &item.fingerprint)
        };
        // What was approved keeps running until the changes have been reviewed.
        let running = running.filter(|(_, running)| items.iter().any(|item| is_unreviewed(item, running)));
        items.extend(running.iter().flat_map(|(_, items)| items.clone()));
        let stays = earlier.filter(|used| used.release.is_same(release) || running.is_some());
        let previous = stays.map_or_else(|| earlier.map(|used| used.release.clone()), |used| used.previous.clone());
        // A rollback needs no new answers.
        items.extend(previous.iter().flat_map(|previous| self.items_of(previous, &options)).flatten());
        answers.retain(|fingerprint, _| is_among(&items, fingerprint));
        items.retain(|item| item.capability.kind == Kind::Verification);
        let own_checks: BTreeMap<_, _> =
            answers.extract_if(.., |fingerprint, _| is_among(&items, fingerprint)).collect();
        checks.extend(here.filter(|_| !own_checks.is_empty()).map(|here| (here, own_checks)));

        if let Some((running, _)) = running {
            let waiting = Some(Waiting { release: release.clone(), is_stranger: false, options });
            return Ok(Use { agents, agents_chosen, variables, answers, checks, waiting, ..running.clone() });
        }
        Ok(Use {
            release: release.clone(),
            on: true,
            agents,
            agents_chosen,
            variables,
            options,
            answers,
            checks,
            waiting: None,
            previous,
            is_dependency: current.is_some_and(|used| used.is_dependency),
            listed: current.and_then(|used| used.listed.clone()),
        })
    }

    fn items_of(&self, release: &Release, options: &Options) -> Option<Vec<Item>> {
        Some(consent::items(&release.selection.of(&self.stored_pack(release).ok()?), options))
    }

    fn choose_agents(&self, earlier: Option<&Use>, wishes: &Wishes) -> Result<(Vec<String>, bool)> {
        let mut ids = wishes.agents.clone();
        wishes.agents.iter().try_for_each(|id| self.agents.get(id).map(drop))?;
        let chosen = !ids.is_empty() || earlier.is_some_and(|used| used.agents_chosen);
        if ids.is_empty() {
            ids.extend(earlier.iter().flat_map(|used| &used.agents).filter(|id| chosen || *id != FALLBACK).cloned());
        }
        if !chosen {
            ids.extend(
                self.agents.all().filter(|agent| agent.detect(self.env).is_some()).map(|agent| agent.id.to_string()),
            );
        }
        if ids.is_empty() {
            ids.push(FALLBACK.to_owned());
        }
        ids.sort();
        ids.dedup();
        Ok((ids, chosen))
    }

    fn list_scripts(&self, proposal: &Proposal<'_>) {
        let is_new = proposal.current.is_none_or(|used| used.release.digest != proposal.release.digest);
        for skill in proposal.pack.skills.iter().filter(|_| is_new) {
            let scripts: Vec<_> = skill.scripts(&proposal.pack.tree).collect();
            if !scripts.is_empty() {
                let more =
                    scripts.get(5..).filter(|more| !more.is_empty()).map(|more| format!(" and {} more", more.len()));
                let listed = text::join(scripts.iter().take(5), ", ") + &more.unwrap_or_default();
                self.dialog.status(
                    "Note",
                    &format!("skill {} has scripts, which run if the agent is allowed to: {listed}", skill.name),
                );
            }
        }
    }

    /// The answer from now on, given the `earlier` one.
    fn seek_consent(
        &self,
        release: &Release,
        item: &Item,
        earlier: Option<bool>,
        wishes: &Wishes,
    ) -> Result<Option<bool>> {
        if earlier.is_none() && (wishes.approved.contains(&item.fingerprint) || self.policy.approves(release)) {
            return Ok(Some(true));
        } else if wishes.yes && earlier != Some(true) {
            self.dialog.approved(item);
            return Ok(Some(true));
        } else if wishes.yes || self.dry_run || !self.dialog.is_interactive() || (earlier.is_some() && !wishes.review) {
            return Ok(earlier);
        }
        let details: Vec<_> = item
            .details
            .iter()
            .cloned()
            .chain(item.warnings.iter().map(|warning| format!("warning: {warning}")))
            .collect();
        self.dialog
            .confirm(&format!("{release} needs your approval for {}", item.capability), &details, "Allow it?")
            .map(Some)
    }

    /// Some agents run a hook only once it is marked as trusted. That is asked for once, not per pack.
    fn seek_hook_trust(
        &self,
        state: &State,
        proposal: &Proposal<'_>,
        used: &Use,
        wishes: &Wishes,
    ) -> Result<BTreeMap<String, bool>> {
        let mut answers = BTreeMap::new();
        for agent in used.agents.iter().filter_map(|id| self.agents.get(id).ok()).filter(|_| used.waiting.is_none()) {
            let earlier = state.hook_trust.get(&*agent.id).copied();
            if (earlier != Some(true) || wishes.review)
                && self.needs_hook_trust(agent, proposal.scope, used, proposal.pack)?
            {
                let answer = self.seek_consent(proposal.release, &self.dispatcher_item(agent)?, earlier, wishes)?;
                answers.extend(answer.map(|answer| (agent.id.to_string(), answer)));
            } else {
                answers.extend(earlier.map(|answer| (agent.id.to_string(), answer)));
            }
        }
        Ok(answers)
    }

    pub(super) fn needs_hook_trust(&self, agent: &Agent, scope: &ScopeKey, used: &Use, pack: &Pack) -> Result<bool> {
        let moments = || {
            Ok::<_, Error>(ActivePack::new(&self.env.dirs, scope, used, pack)?.moments(agent, self.config.has_checks()))
        };
        Ok(agent.asks_for_trust() && !moments()?.is_empty())
    }

    fn dispatcher_item(&self, agent: &Agent) -> Result<Item> {
        let command = text::shell_line(&Pointer::new(self.env, None)?.hook(&agent.id, "EVENT")[..4]);
        Ok(consent::dispatcher_trust_item(&agent.name, &command))
    }

    /// The questions of that kind that `pack` may raise, if all of it is approved.
    pub(super) fn dispatcher_questions(
        &self,
        state: &State,
        pack: &Pack,
        used: Option<&Use>,
        wishes: &Wishes,
    ) -> Result<Vec<Item>> {
        let kinds = [Kind::Instructions, Kind::Hook, Kind::Reflex, Kind::Verification];
        if !self.config.has_checks()
            && pack
                .capabilities()
                .map(|capability| capability.id())
                .collect::<Vec<_>>()
                .iter()
                .all(|capability| !kinds.contains(&capability.kind))
        {
            return Ok(Vec::new());
        }
        let (ids, _) = self.choose_agents(used, wishes)?;
        let agents =
            ids.iter().filter(|id| !state.hook_trust.contains_key(*id)).filter_map(|id| self.agents.get(id).ok());
        agents.filter(|agent| agent.asks_for_trust()).map(|agent| self.dispatcher_item(agent)).collect()
    }
}
