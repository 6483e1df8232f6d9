//! What an agent has of a project's packs in a worktree that no command has wired yet.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::adapters::{Agent, ConfigPlace, Paths};
use crate::pack::{Kind, Pack};
use crate::state::pins::MAIN_WORKTREE;
use crate::state::{Project, State, Store, Use};
use crate::sys::Env;
use crate::text;

#[derive(Clone, Copy)]
pub struct NewWorktree<'a> {
    pub env: &'a Env,
    /// As this worktree runs it.
    pub state: &'a State,
    pub project: &'a Project,
}

impl<'a> NewWorktree<'a> {
    /// `None` if the worktree is wired, or its project has no packs.
    pub fn of(env: &'a Env, state: &'a State, project: &'a Project) -> Option<Self> {
        (!state.scopes.get(&project.key)?.has_wired(&project.root)).then_some(Self { env, state, project })
    }

    /// What `agent` lacks here, as phrases such as "the skills and servers of acme".
    pub fn lacking(self, agent: &Agent) -> Vec<String> {
        let describe = |(used, pack): (&Use, Pack)| {
            let kinds: BTreeSet<_> = pack.capabilities().map(|capability| capability.kind()).collect();
            let lacking = kinds.into_iter().filter(|kind| !self.reaches(agent, used, *kind));
            let names = text::join(lacking.map(plural), " and ");
            (!names.is_empty()).then(|| format!("the {names} of {}", used.name()))
        };
        self.packs(agent).filter_map(describe).collect()
    }

    /// The main worktree's copies of the skills, for an agent to which our plugin can hand them.
    pub fn skill_folders(self, agent: &Agent) -> Vec<PathBuf> {
        let templates: Vec<_> = agent.skills.iter().flat_map(|skills| &skills.project).collect();
        let packs = self.packs(agent).filter(|(used, _)| self.is_wired_in_main(used));
        let copy = |name: &str| {
            templates.iter().map(|folder| self.project.main_root().join(folder).join(name)).find(|path| path.is_dir())
        };
        let skills = packs.flat_map(|(used, pack)| pack.skills.into_iter().map(move |skill| (used, skill.name)));
        skills.filter_map(|(used, name)| copy(used.name_of(Kind::Skill, &name))).collect()
    }

    /// The project's packs that run here for `agent`.
    fn packs(self, agent: &Agent) -> impl Iterator<Item = (&'a Use, Pack)> {
        let uses = self.state.uses_in(&self.project.key).iter();
        let uses = uses.filter(|used| used.on && !used.is_absent && used.agents.iter().any(|id| **id == *agent.id));
        let load = move |used: &'a Use| Some((used, Store::new(&self.env.dirs).load(&used.release).ok()?));
        uses.filter_map(load).filter(|(_, pack)| pack.is_for(&agent.id))
    }

    /// Whether the main worktree has the files of the very release that runs here.
    fn is_wired_in_main(self, used: &Use) -> bool {
        let is_wired =
            self.state.scopes.get(&self.project.key).is_some_and(|scope| scope.worktrees.contains_key(MAIN_WORKTREE));
        is_wired && used.as_pinned_in(MAIN_WORKTREE).is_some_and(|main| main.release.digest == used.release.digest)
    }

    /// Whether `agent` has here all that it can have of this kind.
    fn reaches(self, agent: &Agent, used: &Use, kind: Kind) -> bool {
        let paths = Paths { agent, env: self.env, project: Some(self.project), variables: Some(&used.variables) };
        let is_shared = |place: &ConfigPlace| {
            !place.file.contains("{worktree}") && paths.locate(&place.file).is_some_and(|found| !found.in_project)
        };
        let has_prompts = |places: &[ConfigPlace]| {
            places
                .first()
                .is_none_or(|place| (agent.reads_main_worktree || is_shared(place)) && self.is_wired_in_main(used))
        };
        match kind {
            _ if used.by_plugin.get(&*agent.id).is_some_and(|kinds| kinds.contains(&kind)) => {
                agent.reads_main_worktree && self.is_wired_in_main(used)
            }
            Kind::Lsp => agent.lsp.as_ref().and_then(|lsp| lsp.project.first()).is_none_or(is_shared),
            Kind::Bin | Kind::Extra => true,
            Kind::Skill => agent.skills.as_ref().and_then(|skills| skills.project.first()).is_none_or(|folder| {
                // A worktree that has such a folder of its own hides the main one's.
                let inherits = agent.reads_main_worktree && !self.project.root.join(folder).exists();
                (inherits || self.has_plugin(agent)) && self.is_wired_in_main(used)
            }),
            Kind::Mcp => agent.mcp.as_ref().and_then(|mcp| mcp.project.first()).is_none_or(is_shared),
            Kind::Subagent => agent.subagents.as_ref().is_none_or(|places| has_prompts(&places.project)),
            Kind::Command => agent.commands.as_ref().is_none_or(|places| has_prompts(&places.project)),
            Kind::Rule => !agent.has_rule_files(true),
            Kind::Npm => true,
            // The dispatcher brings these.
            Kind::Permission => true,
            Kind::Instructions | Kind::Hook | Kind::Reflex | Kind::Verification => true,
            Kind::Roster | Kind::Catalog | Kind::Dependency => true,
        }
    }

    fn has_plugin(self, agent: &Agent) -> bool {
        let paths = Paths { agent, env: self.env, project: None, variables: None };
        agent
            .hooks
            .as_ref()
            .and_then(|hooks| paths.locate(hooks.plugin.as_ref()?))
            .is_some_and(|plugin| plugin.path.exists())
    }
}

/// What a sentence calls several capabilities of this kind.
fn plural(kind: Kind) -> String {
    match kind {
        Kind::Mcp => "servers".to_owned(),
        Kind::Lsp => "language servers".to_owned(),
        Kind::Bin => "programs".to_owned(),
        Kind::Instructions => kind.to_string(),
        _ => format!("{kind}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_worktree_lacks_is_named_in_plain_words() {
        let kinds = [Kind::Skill, Kind::Instructions, Kind::Lsp];
        assert_eq!(kinds.map(plural), ["skills", "instructions", "language servers"]);
    }
}
