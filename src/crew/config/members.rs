//! Who fills each role: the command line, else the user's config, else a pack's roster, else an agent that is installed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use strum::VariantArray;

use crate::adapters::Agent;
use crate::adapters::worker::Worker;
use crate::crew::config::profile::read_text;
use crate::crew::config::routing::{Budget, Demand};
use crate::crew::task::recon::Order;
use crate::error::{Code, Error, Result};
use crate::install::Context;
use crate::state::roster::{Effort, Model, Role, Roles, Roster, Seat, Squad, Tier};
use crate::state::{Project, ScopeKey, Store};
use crate::sys::json;
use crate::text;

#[derive(Default)]
pub struct Cast<'a> {
    members: BTreeMap<Role, Member<'a>>,
    /// Those whose signals the repository shows.
    pub squads: Vec<Squad>,
}

#[derive(Clone)]
pub struct Member<'a> {
    pub agent: &'a Agent,
    pub worker: &'a Worker,
    pub program: PathBuf,
    model: Option<Model>,
    effort: Option<Effort>,
    models: BTreeMap<Tier, Model>,
}

/// Who makes one call.
#[derive(Clone, Debug, Serialize, serde::Deserialize)]
pub struct Posting {
    pub role: Role,
    pub agent: String,
    /// `None` leaves these to the agent.
    pub model: Option<Model>,
    pub effort: Option<Effort>,
    pub tier: Tier,
    /// `table`, `roster`, `ladder`, `--fable` or `ceiling`.
    pub reason: String,
}

/// A roster, and the pack that it comes from.
type Layer = (Option<String>, Roster);

impl<'a> Cast<'a> {
    pub fn choose(
        session: &'a Context<'a>,
        project: &Project,
        order: &Order,
        notices: &mut Vec<String>,
    ) -> Result<Self> {
        let layers = layers(session, project, order, notices)?;
        let mut members = BTreeMap::new();
        for &role in Role::VARIANTS {
            let seats = || layers.iter().flat_map(|(pack, roster)| roster.seats(role).map(move |seat| (pack, seat)));
            let mut chosen = None;
            for (pack, id) in seats().filter_map(|(pack, seat)| Some((pack, seat.agent.as_ref()?))) {
                match (Member::of(session, id), pack) {
                    (Ok(member), _) => chosen = Some(member),
                    (Err(error), None) => return Err(error.within(format!("{id} cannot be in the crew"))),
                    (Err(error), Some(pack)) => {
                        notices.push(format!("the roster of {pack} is passed over for {id}: {error}"))
                    }
                }
                if chosen.is_some() {
                    break;
                }
            }
            let mut member = chosen.map_or_else(|| Member::first_installed(session), Ok)?;
            let id = &member.agent.id;
            // A model's name means nothing to another agent than the one that its roster had in mind.
            let is_meant = |roster: &Roster| {
                roster.seats(role).find_map(|seat| seat.agent.as_ref()).is_none_or(|meant| meant == id)
            };
            let fitting = || {
                let seats =
                    layers.iter().filter(|(_, roster)| is_meant(roster)).flat_map(|(_, roster)| roster.seats(role));
                seats.filter(|seat| seat.agent.as_ref().is_none_or(|meant| meant == id))
            };
            member.model = fitting().find_map(|seat| seat.model.clone());
            member.effort = fitting().find_map(|seat| seat.effort);
            member
                .models
                .extend(layers.iter().rev().filter_map(|(_, roster)| roster.models.get(id).cloned()).flatten());
            member.refuse_small_executor(role)?;
            members.insert(role, member);
        }
        let mut names = BTreeSet::new();
        let squads =
            layers.into_iter().flat_map(|(_, roster)| roster.squads).filter(|squad| names.insert(squad.name.clone()));
        Ok(Self { members, squads: shown_in(&project.root, squads) })
    }

    pub fn member(&self, role: Role) -> &Member<'a> {
        &self.members[&role]
    }

    pub fn post(&self, demand: Demand, budget: Budget) -> Posting {
        let member = self.member(demand.role);
        let (tier, effort) = demand.by_table(budget.is_quick);
        let seated = (member.model.as_ref().and_then(Model::tier).unwrap_or(tier), member.effort.unwrap_or(effort));
        let route = demand.climb(seated, budget);
        let named = member.model.clone().filter(|model| model.tier().is_none());
        let by_tier = member.model_of(route.tier);
        let is_seated = member.model.is_some() || member.effort.is_some();
        Posting {
            role: demand.role,
            agent: member.agent.id.to_string(),
            model: if route.tier == seated.0 { named.or(by_tier) } else { by_tier.or(named) },
            effort: (member.worker.takes_effort() && route.tier != Tier::Small).then_some(route.effort),
            tier: route.tier,
            reason: route.cause.unwrap_or(if is_seated { "roster" } else { "table" }).to_owned(),
        }
    }

    /// The specialists that the squads add.
    pub fn added(&self) -> BTreeSet<Role> {
        self.squads
            .iter()
            .flat_map(|squad| &squad.adds)
            .copied()
            .filter(|role| role.is_reviewer() && *role != Role::PlanReviewer)
            .collect()
    }

    pub fn checklist(&self, role: Role) -> impl Iterator<Item = &String> {
        self.squads.iter().filter_map(move |squad| squad.checklists.get(&role)).flatten()
    }
}

fn layers(session: &Context<'_>, project: &Project, order: &Order, notices: &mut Vec<String>) -> Result<Vec<Layer>> {
    let mut typed = Roster::default();
    let seat = |id: &crate::manifest::Name| Seat { agent: Some(id.clone()), ..Seat::default() };
    typed.roles.extend([Roles::All, Roles::Reviewers].into_iter().zip(order.agents.iter().map(seat)));
    typed.roles.extend(order.builder.iter().map(|id| (Roles::One(Role::Executor), seat(id))));
    let mut layers = vec![(None, typed), (None, session.config.crew.roster())];
    let state = session.state()?;
    let mut in_effect = state.in_effect(Some(&project.key));
    in_effect.retain(|(_, used)| {
        state.trust.refuse_revoked(&used.release).and(session.policy.refuse(&used.release)).is_ok()
    });
    in_effect.sort_by_key(|(scope, _)| **scope == ScopeKey::Global);
    for (_, used) in in_effect {
        match Store::new(&session.env.dirs).load(&used.release).and_then(|pack| Roster::of(&pack)) {
            Ok(roster) => layers.extend(roster.map(|roster| (Some(used.name().to_owned()), roster))),
            Err(error) => notices.push(format!("the roster of {} is not used: {error}", used.name())),
        }
    }
    layers.push((None, crate::state::read_toml("the built-in squads", include_bytes!("squads.toml"))?.0));
    Ok(layers)
}

fn shown_in(root: &Path, squads: impl Iterator<Item = Squad>) -> Vec<Squad> {
    let package = package_json(root);
    let has = |name: &&String| ["dependencies", "devDependencies"].iter().any(|list| package[list].get(name).is_some());
    let score = |squad: &Squad| {
        squad.deps.iter().filter(has).count() + squad.paths.iter().filter(|path| root.join(path).exists()).count()
    };
    squads.filter(|squad| score(squad) >= squad.min_score).collect()
}

/// Null if there is none that can be read.
pub fn package_json(root: &Path) -> serde_json::Value {
    let text = read_text(&root.join("package.json")).ok().flatten();
    text.and_then(|text| json::value(&text).ok()).unwrap_or_default()
}

impl<'a> Member<'a> {
    fn of(session: &'a Context<'a>, id: &str) -> Result<Self> {
        let agent = session.agents.get(id)?;
        let worker = agent.worker.as_ref().ok_or_else(|| {
            Error::new(Code::Usage, format!("pack knows no way to run {} as a worker", agent.name))
                .hint("a descriptor with a `[worker]` section adds one")
        })?;
        let by_path = Some(PathBuf::from(&worker.program)).filter(|path| path.is_absolute() && path.exists());
        let program = by_path.or_else(|| session.env.which(&worker.program)).ok_or_else(|| {
            Error::new(Code::ProgramMissing, format!("`{}` is not on PATH", worker.program))
                .hint("install it, or choose another with `--agent` or under `[crew.roles]` in config.toml")
        })?;
        Ok(Self { agent, worker, program, model: None, effort: None, models: worker.models.clone() })
    }

    fn first_installed(session: &'a Context<'a>) -> Result<Self> {
        let able = || session.agents.first_class().filter_map(|agent| Some((agent, agent.worker.as_ref()?)));
        let installed = able().filter_map(|(agent, _)| Self::of(session, &agent.id).ok());
        installed.min_by_key(|member| member.worker.rank.unwrap_or(u32::MAX)).ok_or_else(|| {
            Error::new(Code::ProgramMissing, "no agent that can work in a crew is on PATH")
                .hint(format!("install one of {}", text::join(able().map(|(_, worker)| &worker.program), ", ")))
        })
    }

    fn model_of(&self, tier: Tier) -> Option<Model> {
        self.models.range(tier.min(Tier::Standard)..=tier).next_back().map(|(_, model)| model.clone())
    }

    fn refuse_small_executor(&self, role: Role) -> Result<()> {
        let small = self.models.get(&Tier::Small).filter(|small| Some(*small) != self.models.get(&Tier::Standard));
        match self.model.as_ref().filter(|model| model.tier() == Some(Tier::Small) || Some(*model) == small) {
            Some(model) if role == Role::Executor => {
                Err(Error::new(Code::MalformedConfig, format!("the executor cannot be `{model}`, which only scouts"))
                    .hint("give it another model under `[crew.roles.executor]` in config.toml"))
            }
            _ => Ok(()),
        }
    }
}

impl std::fmt::Display for Posting {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let rest = self.model.iter().map(Model::to_string).chain(self.effort.map(|effort| effort.to_string()));
        out.pad(&text::join([self.agent.clone()].into_iter().chain(rest), " "))
    }
}
