//! One pack's entry in the index.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::manifest::{Hook, HookEvent, Permissions, Verification};
use crate::reflex::Rule;
use crate::reflex::script::Script;
use crate::state::pins::Pins;
use crate::state::{Confinement, Project, References, Release, ScopeKey};
use crate::sys::Digest;

/// Room for the heading of one pack's instructions, in UTF-16 units.
const HEADING_UNITS: usize = 400;

/// The approved parts of a pack in use that the dispatcher acts on.
#[derive(Serialize, Deserialize)]
pub struct IndexedPack {
    pub release: Release,
    pub is_global: bool,
    /// The agents that it is in use for.
    pub agents: Vec<String>,
    /// The agents that the manifest limits it to. That does not limit its reflexes.
    pub only_for: Option<Vec<String>>,
    /// The variables that moved those agents' folders when it was added.
    pub variables: BTreeMap<String, String>,
    /// The options' values, if it has hooks to give them to.
    pub options: BTreeMap<String, String>,
    /// Its MCP servers' names, approved or not. They serve only to split tools' names.
    pub servers: Vec<String>,
    /// The path in the pack, and the length in UTF-16 units, which is how agents measure text.
    pub instructions: Option<(String, usize)>,
    pub hooks: Vec<Hook>,
    /// The agents that run its hooks themselves, from its plugin.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hooks_by_plugin: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub programs: Option<Programs>,
    /// The rules of its rule files that the options leave on.
    pub rules: Vec<Rule>,
    /// Its JavaScript reflexes.
    pub scripts: Vec<Script>,
    #[serde(default, skip_serializing_if = "Permissions::is_empty")]
    pub permissions: Permissions,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub path_rules: Vec<PathRule>,
    /// Set if its texts say `plugin:name`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub references: Option<References>,
    /// The agents that know those names, since they load its skills in a plugin.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub names_by_plugin: Vec<String>,
    pub checks: Option<Checks>,
    #[serde(default, skip_serializing_if = "Confinement::is_unset")]
    pub confinement: Confinement,
    /// What is not applied, and why.
    pub notices: Vec<String>,
    /// Whether something that runs through hooks awaits review.
    pub awaits_review: bool,
    /// The guards of the global use that this one hides and lacks. They act all the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub global_guards: Option<Box<IndexedPack>>,
    /// Set if worktrees may differ in what they run of it. This entry is then that of the newest release.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choices: Option<Choices>,
}

/// Instructions for the paths that match some globs.
#[derive(Serialize, Deserialize)]
pub struct PathRule {
    pub name: String,
    pub paths: Vec<String>,
    pub text: String,
}

/// A pack's `bin` folder.
#[derive(Serialize, Deserialize)]
pub struct Programs {
    pub folder: String,
    pub names: Vec<String>,
    /// The agents that have them from its plugin.
    pub by_plugin: Vec<String>,
}

impl Programs {
    pub fn is_in_plugin_of(&self, agent: &str) -> bool {
        self.by_plugin.iter().any(|id| id == agent)
    }
}

/// What it takes to tell which release a worktree runs.
#[derive(Serialize, Deserialize)]
pub struct Choices {
    pub pins: Pins,
    pub available: Vec<Digest>,
}

/// A pack's verification, and where it may run.
#[derive(Serialize, Deserialize)]
pub struct Checks {
    pub commands: Verification,
    /// Each project's answer. The commands run the project's own code, so no answer holds for another.
    pub answers: BTreeMap<ScopeKey, bool>,
}

impl IndexedPack {
    pub fn name(&self) -> &str {
        &self.release.name
    }

    pub fn is_linked(&self) -> bool {
        self.release.request.link
    }

    /// The command that asks about its unanswered parts.
    pub fn review_command(&self) -> String {
        format!("pack use {}{}", self.name(), if self.is_global { " --global" } else { "" })
    }

    /// A sentence that tells the model of that command.
    pub fn how_to_review(&self) -> String {
        format!("The user can run `{}` to review them.", self.review_command())
    }

    /// Whether the manifest allows it for this agent.
    pub fn is_for(&self, agent: &str) -> bool {
        self.only_for.as_ref().is_none_or(|ids| ids.iter().any(|id| id == agent))
    }

    /// Whether `agent` runs its hooks itself, so that the dispatcher must not.
    pub fn leaves_hooks_to(&self, agent: &str) -> bool {
        self.hooks_by_plugin.iter().any(|id| id == agent)
    }

    /// What `plugin:name` stands for in `agent`, unless that knows such names itself.
    pub fn references_in(&self, agent: &str) -> Option<&References> {
        self.references.as_ref().filter(|_| self.names_by_plugin.iter().all(|id| id != agent))
    }

    pub fn has_reflexes(&self) -> bool {
        !self.rules.is_empty() || !self.scripts.is_empty() || self.permissions.can_object()
    }

    pub fn has_hook_on(&self, event: HookEvent) -> bool {
        self.hooks.iter().any(|hook| hook.event == event)
    }

    /// Leaves only what can stop a tool call.
    pub(super) fn into_guards(mut self) -> Self {
        self.hooks.retain(|hook| hook.event == HookEvent::PreToolUse);
        self.permissions.allow.clear();
        self.path_rules.clear();
        // Its plugin is switched off where the project's takes its place.
        (self.hooks_by_plugin, self.programs) = (Vec::new(), None);
        self.references = None;
        Self { instructions: None, checks: None, notices: Vec::new(), awaits_review: false, ..self }
    }

    /// Leaves only the rules, which run no program.
    pub(super) fn into_rules(self) -> Self {
        Self { hooks: Vec::new(), scripts: Vec::new(), global_guards: None, ..self.into_guards() }
    }

    pub(super) fn has_part_in_tool_calls(&self) -> bool {
        // Every field is named, so that a new one has to be weighed here.
        let Self {
            rules,
            permissions,
            path_rules,
            references,
            scripts,
            hooks,
            checks,
            servers,
            global_guards,
            choices,
            programs,
            hooks_by_plugin: _,
            names_by_plugin: _,
            release: _,
            is_global: _,
            agents: _,
            only_for: _,
            variables: _,
            options: _,
            instructions: _,
            notices: _,
            confinement: _,
            awaits_review: _,
        } = self;
        let has_programs = !scripts.is_empty() || !hooks.is_empty() || checks.is_some() || programs.is_some();
        let has_rules = !rules.is_empty() || !permissions.is_empty() || !path_rules.is_empty();
        has_rules
            || references.is_some()
            || has_programs
            || !servers.is_empty()
            || global_guards.is_some()
            || choices.is_some()
    }

    /// Whether its verification may run in `project`. `None` if it has none, or nobody has said.
    pub fn may_check(&self, project: Option<&Project>) -> Option<bool> {
        self.checks.as_ref()?.answers.get(&project?.key).copied()
    }

    /// An upper bound on the length of its instructions with their heading, in UTF-16 units.
    pub fn instruction_units(&self) -> usize {
        self.instructions.as_ref().map_or(0, |(_, units)| units + HEADING_UNITS)
    }
}
