//! Finding the agents to which packs give more skills or tools than they can take.
//!
//! Only what `pack` has wired is counted, so the user's own skills and servers may pass a limit unnoticed.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::placements::PlacementsByUse;
use super::servers::ServerHealth;
use crate::adapters::{Agent, skill_settings};
use crate::install::Context;
use crate::install::wiring::{Placement, Status};
use crate::manifest::front_matter::Document;
use crate::pack::{Kind, Pack, Skill};
use crate::state::{Project, State, Use};

#[derive(Debug, Serialize)]
pub struct PassedLimit {
    pub agent: String,
    /// `skills`, in characters of the agent's list of them, or `tools`.
    pub of: &'static str,
    pub used: usize,
    pub limit: usize,
    pub message: String,
    pub fix: String,
}

/// The capabilities that one agent has of one use, by kind and name.
struct Given<'a> {
    used: &'a Use,
    wired: BTreeSet<(Kind, &'a str)>,
}

pub fn passed(
    context: &Context<'_>,
    state: &State,
    project: Option<&Project>,
    placements: &[Placement],
    servers: &[ServerHealth],
) -> Vec<PassedLimit> {
    let in_effect = state.in_effect(project.map(|project| &project.key));
    let (by_use, mut passed) = (PlacementsByUse::new(placements), Vec::new());
    for agent in context.agents.all().filter(|agent| agent.limits.skills.is_some() || agent.limits.tools.is_some()) {
        let given = in_effect.iter().map(|&(scope, used)| {
            let own = by_use.of(scope, used);
            let wired = own.filter(|placed| placed.agent == *agent.id && matches!(placed.status, Status::Wired { .. }));
            Given { used, wired: wired.map(|placed| (placed.capability.kind, &*placed.capability.name)).collect() }
        });
        let given: Vec<_> = given.filter(|given| !given.wired.is_empty()).collect();
        passed.extend(of_skills(context, agent, &given));
        passed.extend(of_tools(agent, &given, servers));
    }
    passed
}

fn of_skills(context: &Context<'_>, agent: &Agent, given: &[Given<'_>]) -> Option<PassedLimit> {
    let limit = agent.limits.skills.as_ref()?;
    let mut by_pack = BTreeMap::new();
    for Given { used, wired } in given {
        let Ok(pack) = context.stored.selected(&used.release) else { continue };
        let skills = pack.skills.iter().filter(|skill| !is_typed_only(&pack, skill));
        let skills = skills.map(|skill| (Kind::Skill, &*skill.name, &skill.description));
        let commands =
            pack.commands.iter().filter(|it| limit.lists_commands && !skill_settings::is_typed_only(&it.fields));
        let commands = commands.map(|command| (Kind::Command, &*command.name, &command.description));
        let listed = skills.chain(commands).filter(|(kind, name, _)| wired.contains(&(*kind, *name)));
        let room = listed.map(|(kind, name, description)| limit.room_for(used.name_of(kind, name), description));
        by_pack.insert(used.name(), room.sum::<usize>());
    }
    let (used, largest) = sum_over(limit.characters, by_pack)?;
    Some(PassedLimit {
        agent: agent.id.to_string(),
        of: "skills",
        used,
        limit: limit.characters,
        message: format!(
            "{} has room for about {} characters in its list of skills, and your packs take {used}, so {}",
            agent.name, limit.characters, limit.effect
        ),
        fix: format!("{largest} takes the most; leave skills out with `pack use {largest} --skip skill:NAME`"),
    })
}

/// The model is not told of a skill that only a person may start.
fn is_typed_only(pack: &Pack, skill: &Skill) -> bool {
    let text = pack.text_of(&Skill::file_in(&skill.folder));
    text.is_ok_and(|text| skill_settings::is_typed_only(&Document::parse(&text).fields))
}

/// A probe goes through `pack mcp`, so it has counted only the tools that agents are offered.
fn of_tools(agent: &Agent, given: &[Given<'_>], servers: &[ServerHealth]) -> Option<PassedLimit> {
    let limit = agent.limits.tools.as_ref()?;
    let is_given = |health: &&ServerHealth| {
        given.iter().any(|it| it.used.name() == health.pack && it.wired.contains(&(Kind::Mcp, &*health.server)))
    };
    let counted = |health: &ServerHealth| Some((format!("{}/{}", health.pack, health.server), health.probe.tools?));
    let (used, largest) = sum_over(limit.count, servers.iter().filter(is_given).filter_map(counted).collect())?;
    Some(PassedLimit {
        agent: agent.id.to_string(),
        of: "tools",
        used,
        limit: limit.count,
        message: format!(
            "{} takes {} tools at most, and your packs offer {used}, so {}",
            agent.name, limit.count, limit.effect
        ),
        fix: format!("{largest} has the most; choose among them with `pack mcp tools {largest} --allow TOOL,…`"),
    })
}

/// The sum of `shares` and the holder of the largest, if the sum is over `limit`.
fn sum_over<T>(limit: usize, shares: BTreeMap<T, usize>) -> Option<(usize, T)> {
    let sum = shares.values().sum();
    let (largest, _) = shares.into_iter().max_by_key(|(_, share)| *share)?;
    (sum > limit).then_some((sum, largest))
}
