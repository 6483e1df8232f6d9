//! Deciding the name under which each skill, command, subagent and server is wired.
//!
//! The first pack keeps a name, and a later one gets its pack's name in front, as does one that would hide an agent's
//! own. A component has one name in all of its agents, since they share files that refer to it. The names are stored
//! with each use, and decided again only when a pack of that scope is set or removed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::adapters::Agent;
use crate::install::context::Context;
use crate::install::draft::Draft;
use crate::manifest::Name;
use crate::manifest::template::Reference;
use crate::pack::{Capability, Kind, Pack};
use crate::state::{GivenName, Holder, Identity, Names, Placeholders, ScopeKey, State, Use, consent};

const NAMED_KINDS: [Kind; 4] = [Kind::Skill, Kind::Command, Kind::Subagent, Kind::Mcp];

/// A use that has names, or wants some.
struct Party<'a> {
    used: &'a Use,
    pack: Arc<Pack>,
    agents: Vec<&'a Agent>,
    is_in_scope: bool,
    /// Whether its names are decided now.
    is_open: bool,
}

impl Party<'_> {
    /// The agents that know its components of this kind by their plain names.
    fn agents_of(&self, kind: Kind) -> impl Iterator<Item = &Agent> {
        self.agents.iter().copied().filter(move |agent| {
            let is_prefixed = agent.plugins.as_ref().is_some_and(|plugins| plugins.prefixes_names);
            !(self.used.installed_by.contains_key(&*agent.id) || (is_prefixed && self.is_in_plugin(agent, kind)))
        })
    }

    fn is_in_plugin(&self, agent: &Agent, kind: Kind) -> bool {
        self.used.is_by_plugin(&agent.id, kind, &self.pack)
    }
}

/// One component, with the place of its party in the list.
#[derive(Clone, Copy)]
struct Claim<'a> {
    party: usize,
    capability: Capability<'a>,
}

/// Who has which name. Skills and commands share theirs.
struct Register<'a> {
    parties: &'a [Party<'a>],
    taken: BTreeMap<(Kind, String), Vec<Claim<'a>>>,
}

pub(super) fn assign(context: &Context<'_>, before: &State, draft: &mut Draft) {
    if draft.rewire.scopes.is_empty() {
        return;
    }
    let is_rerouted = |(scope, used): &(&ScopeKey, &Use)| {
        let earlier = before.find_use(scope, used.name());
        earlier
            .is_some_and(|earlier| (&earlier.by_plugin, &earlier.installed_by) != (&used.by_plugin, &used.installed_by))
    };
    let rerouted = draft.state.uses().filter(is_rerouted).map(|(scope, _)| scope);
    let removed = draft.summary.removed.iter().filter_map(|(scope, _)| scope.as_ref());
    let set = draft.summary.changed.iter().map(|(scope, _)| scope);
    let scopes: BTreeSet<_> = set.chain(removed).chain(rerouted).cloned().collect();
    for scope in &scopes {
        for (pack, names) in decide(context, before, scope, &parties(context, before, draft, scope)) {
            if let Some(used) = draft.find_use(scope, &pack) {
                used.names = Some(names);
            }
        }
    }
}

/// The uses of `scope`, and those that an agent sees together with them.
fn parties<'a>(context: &'a Context<'_>, before: &State, draft: &'a Draft, scope: &ScopeKey) -> Vec<Party<'a>> {
    let is_seen = |key: &ScopeKey| {
        key == scope || *key == ScopeKey::Global || (*scope == ScopeKey::Global && !key.has_vanished())
    };
    let party = |(key, used): (&ScopeKey, &'a Use)| {
        let is_set = || draft.summary.changed.iter().any(|(set_in, name)| set_in == key && name == used.name());
        // What an earlier release wired keeps its names until its pack is fetched again, as by `add` or `update`.
        let is_as_it_was = || {
            let earlier = before.find_use(key, used.name()).filter(|earlier| earlier.on && earlier.names.is_none());
            earlier.is_some_and(|earlier| earlier.release.is_same(&used.release))
                && !draft.store.packs.contains_key(&used.release.digest)
        };
        Some(Party {
            used,
            pack: draft.pack_of(&context.stored, &used.release).ok()?,
            agents: used.agents.iter().filter_map(|id| context.agents.get(id).ok()).collect(),
            is_in_scope: key == scope,
            is_open: key == scope && (used.names.is_some() || (is_set() && !is_as_it_was())),
        })
    };
    draft.state.uses().filter(|(key, used)| used.on && is_seen(key)).filter_map(party).collect()
}

/// The names of each open party, by its pack's name.
fn decide(context: &Context<'_>, before: &State, scope: &ScopeKey, parties: &[Party<'_>]) -> Vec<(String, Names)> {
    let mut register = Register { parties, taken: BTreeMap::new() };
    let mut open = Vec::new();
    for (index, party) in parties.iter().enumerate() {
        let earlier = before.find_use(scope, party.used.name()).filter(|used| used.on && party.is_open);
        let earlier_pack = earlier.and_then(|used| context.stored.selected(&used.release).ok());
        let offered: BTreeSet<_> =
            earlier_pack.iter().flat_map(|pack| pack.capabilities()).map(Capability::id).collect();
        for capability in NAMED_KINDS.into_iter().flat_map(|kind| party.pack.capabilities_of(kind)) {
            let (claim, id) = (Claim { party: index, capability }, capability.id());
            if party.is_open {
                let had_name = earlier.is_some_and(|used| used.given_name(id.kind, &id.name).is_none());
                let is_fixed = party.agents_of(id.kind).any(|agent| party.is_in_plugin(agent, id.kind));
                open.push(((is_fixed, had_name && offered.contains(&id)), claim));
            } else {
                register.take(party.used.name_of(id.kind, &id.name), claim);
            }
        }
    }
    // First comes what an agent loads under its declared name whatever we say, and then who had the name.
    // After that, the order is the one in which the packs were added.
    open.sort_by_key(|(rank, _)| Reverse(*rank));
    let mut names = vec![Names::default(); parties.len()];
    let mut displaced = Vec::new();
    for (_, claim) in open {
        let (kind, name) = (claim.capability.kind(), claim.capability.name());
        let rivals = register.rivals(&name, claim);
        let unlike = rivals.iter().find(|rival| !register.are_twins(context, claim, **rival));
        let other_pack = unlike.map(|rival| Holder::Pack(parties[rival.party].used.name().to_owned()));
        match register.agent_with(&name, claim).or(other_pack) {
            Some(holder) => displaced.push((claim, holder)),
            None => {
                for party in rivals.iter().flat_map(|rival| [rival.party, claim.party]) {
                    names[party].add_twin(kind, &name);
                }
                register.take(&name, claim);
            }
        }
    }
    for (claim, taken_by) in displaced {
        let name = register.free_name(claim);
        register.take(&name, claim);
        names[claim.party].give(claim.capability.kind(), &claim.capability.name(), GivenName { name, taken_by });
    }
    let decided = parties.iter().zip(names).filter(|(party, _)| party.is_open);
    decided.map(|(party, names)| (party.used.name().to_owned(), names)).collect()
}

impl<'a> Register<'a> {
    fn key(name: &str, claim: Claim<'_>) -> (Kind, String) {
        let kind = claim.capability.kind();
        (if kind == Kind::Command { Kind::Skill } else { kind }, name.to_owned())
    }

    fn take(&mut self, name: &str, claim: Claim<'a>) {
        self.taken.entry(Self::key(name, claim)).or_default().push(claim);
    }

    /// What has `name` already, where an agent would find `claim` beside it.
    fn rivals(&self, name: &str, claim: Claim<'_>) -> Vec<Claim<'a>> {
        let own = &self.parties[claim.party];
        let is_rival = |other: &&Claim<'_>| {
            let theirs = &self.parties[other.party];
            let is_itself = theirs.used.name() == own.used.name() && other.capability.name() == claim.capability.name();
            let are_skills = claim.capability.kind() == Kind::Skill && other.capability.kind() == Kind::Skill;
            let meet = |one: &Agent, other: &Agent| {
                one.id == other.id || (are_skills && (reads_skills_of(one, other) || reads_skills_of(other, one)))
            };
            let meets = |one| theirs.agents_of(other.capability.kind()).any(|other| meet(one, other));
            !is_itself && own.agents_of(claim.capability.kind()).any(meets)
        };
        self.taken.get(&Self::key(name, claim)).into_iter().flatten().filter(is_rival).copied().collect()
    }

    /// The agent that has something of its own under `name`. Our own packs keep the names that they are known by.
    fn agent_with(&self, name: &str, claim: Claim<'_>) -> Option<Holder> {
        let party = &self.parties[claim.party];
        let kind = claim.capability.kind();
        let agent = party.agents_of(kind).find(|agent| agent.built_in.has(kind, name))?;
        (party.used.release.identity != Identity::BuiltIn).then(|| Holder::Agent(agent.name.clone()))
    }

    /// `PACK-NAME`, with a number after it if that is taken too.
    fn free_name(&self, claim: Claim<'_>) -> String {
        let whole = format!("{}-{}", self.parties[claim.party].used.name(), claim.capability.name());
        let numbered = |number: usize| {
            let ending = if number == 1 { String::new() } else { format!("-{number}") };
            let start: String = whole.chars().take(Name::MAX_LENGTH - ending.len()).collect();
            format!("{}{ending}", start.trim_end_matches('-'))
        };
        let is_free = |name: &String| self.rivals(name, claim).is_empty() && self.agent_with(name, claim).is_none();
        (1..).map(numbered).find(is_free).unwrap_or_default()
    }

    /// Whether either would do for the other.
    fn are_twins(&self, context: &Context<'_>, one: Claim<'_>, other: Claim<'_>) -> bool {
        let content = |claim: Claim<'_>| content(context, &self.parties[claim.party], claim.capability);
        // A project has its own copy of a global file, but its entry for a server would stand in the global one's way.
        let can_share = one.capability.kind() != Kind::Mcp || self.parties[other.party].is_in_scope;
        can_share
            && one.capability.id() == other.capability.id()
            && content(one).is_some_and(|own| Some(own) == content(other))
    }
}

/// Whether `reader` looks in the folder that `writer` has its skills in.
fn reads_skills_of(reader: &Agent, writer: &Agent) -> bool {
    let (Some(reader), Some(writer)) = (&reader.skills, &writer.skills) else { return false };
    reader.project.iter().chain(&reader.also_reads).any(|folder| writer.project.first() == Some(folder))
}

/// All that decides what a component does. `None` if it depends on the rest of its pack.
fn content(context: &Context<'_>, party: &Party<'_>, capability: Capability<'_>) -> Option<Value> {
    let pack = &party.pack;
    let placeholders = || Placeholders::variables(&context.env.dirs, party.used, pack).ok();
    let is_own = |text: &str| text.contains(&format!("{}:", pack.name));
    if let Capability::Skill(skill) = capability {
        let (files, placeholders) = (skill.files(pack, str::to_owned, |_| false), placeholders()?);
        for (path, file) in files.iter().filter(|(path, _)| pack.is_templated(skill, path)) {
            let text = String::from_utf8(file.read().ok()?).ok()?;
            if is_own(&text) || placeholders.text(&text) != text || skill.reaches_out(pack, path, &text) {
                return None;
            }
        }
        Some(files.iter().map(|(path, file)| json!([path, file])).collect())
    } else if let Capability::Subagent(prompt) | Capability::Command(prompt) = capability {
        let filled = placeholders()?.prompt(prompt);
        Some(json!([filled.description, filled.fields, filled.body])).filter(|content| !is_own(&content.to_string()))
    } else if let Capability::Mcp(_, server) = capability {
        let is_shared = |reference| matches!(reference, Reference::Env(_) | Reference::ProjectRoot);
        (!consent::names_pack_root(server) && consent::references(server).all(is_shared)).then(|| json!(server))
    } else {
        None
    }
}
