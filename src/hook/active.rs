//! What a scope's packs do during a session, worked out at install so that the dispatcher need not.
//!
//! Only what is approved gets in. The files are written in the same transaction as the state.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::instructions;
use crate::adapters::Agent;
use crate::error::Result;
use crate::files::stored::Stored;
use crate::manifest::{Hook, HookEvent, Verification};
use crate::pack::{CapabilityId, Kind, Pack};
use crate::reflex::script::Script;
use crate::reflex::{self, Rule};
use crate::state::consent::{self, Answer};
use crate::state::policy::Policy;
use crate::state::{Project, Release, ScopeKey, Store, Use};
use crate::sys::{Dirs, Env};
use crate::text;

#[derive(Default, Serialize, Deserialize)]
pub struct Active {
    pub packs: Vec<ActivePack>,
    /// The worktrees that have the scope's files.
    pub worktrees: Vec<PathBuf>,
    /// The packs that this view leaves out. They still hide a global pack of their name.
    pub left_out: Vec<String>,
}

/// Each scope has two files, so that a tool call does not pay for packs that have no part in it.
#[derive(Clone, Copy)]
pub enum View {
    Whole,
    ToolCalls,
}

impl Stored for Active {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "run `pack doctor --fix`";
}

#[derive(Serialize, Deserialize)]
pub struct ActivePack {
    pub release: Release,
    pub is_global: bool,
    pub agents: Vec<String>,
    /// The agents that the manifest limits it to. That does not limit its reflexes.
    pub only_for: Option<Vec<String>>,
    pub variables: BTreeMap<String, String>,
    pub options: BTreeMap<String, String>,
    pub servers: Vec<String>,
    /// The path in the pack, and the length in UTF-16 units, which is how agents measure text.
    pub instructions: Option<(String, usize)>,
    pub hooks: Vec<Hook>,
    pub rules: Vec<Rule>,
    pub scripts: Vec<Script>,
    pub checks: Option<Checks>,
    /// What is not applied, and why.
    pub notices: Vec<String>,
    /// Whether something that runs through hooks awaits review.
    pub awaits_review: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Checks {
    pub commands: Verification,
    /// They run the project's own code, so each project has its own answer.
    pub answers: BTreeMap<ScopeKey, bool>,
}

impl Active {
    pub fn path(dirs: &Dirs, scope: &ScopeKey, view: View) -> PathBuf {
        let ending = match view {
            View::Whole => "json",
            View::ToolCalls => "tools.json",
        };
        dirs.data.join("active").join(format!("{}.{ending}", scope.id()))
    }

    pub fn load(dirs: &Dirs, scope: &ScopeKey, view: View) -> Result<Self> {
        Ok(Self::read(&Self::path(dirs, scope, view))?.unwrap_or_default())
    }

    pub fn for_tool_calls(mut self) -> Self {
        let has_no_part = |pack: &mut ActivePack| {
            pack.rules.is_empty()
                && pack.scripts.is_empty()
                && pack.hooks.is_empty()
                && pack.checks.is_none()
                && pack.servers.is_empty()
        };
        self.left_out.extend(self.packs.extract_if(.., has_no_part).map(|pack| pack.name().to_owned()));
        self
    }
}

/// The project that holds `folder`, found without reading the state.
pub fn project_at(env: &Env, folder: &Path) -> Option<Project> {
    Project::containing(folder, &env.home, |key| Active::path(&env.dirs, key, View::Whole).exists())
}

/// The packs that apply in one place, in a stable order: the global ones, then the project's.
pub struct InEffect {
    pub packs: Vec<ActivePack>,
    pub worktrees: Vec<PathBuf>,
}

impl InEffect {
    pub fn load(dirs: &Dirs, project: Option<&Project>, view: View) -> Result<Self> {
        let Active { mut packs, worktrees, left_out } =
            project.map(|project| Active::load(dirs, &project.key, view)).transpose()?.unwrap_or_default();
        let mut global = Active::load(dirs, &ScopeKey::Global, view)?.packs;
        global.retain(|global| {
            packs
                .iter()
                .map(ActivePack::name)
                .chain(left_out.iter().map(String::as_str))
                .all(|name| name != global.name())
        });
        packs.splice(..0, global);
        // The policy can change with no command run, and holds from that moment.
        if !packs.is_empty() {
            let policy = Policy::load(dirs)?;
            packs.retain(|pack| {
                policy.refuse(&pack.release).is_ok() && !pack.release.keys().any(|key| policy.revokes(&key))
            });
        }
        Ok(Self { packs, worktrees })
    }

    pub fn for_agent(mut self, id: &str) -> Self {
        self.packs.retain(|pack| pack.agents.iter().any(|agent| agent == id));
        self
    }
}

impl ActivePack {
    pub fn new(dirs: &Dirs, scope: &ScopeKey, used: &Use, pack: &Pack) -> Result<Self> {
        let (manifest, root) = (&pack.manifest, Store::new(dirs).root(pack.digest));
        let items = consent::items(pack, &used.options);
        let is_approved = |capability: CapabilityId| {
            items.iter().any(|item| item.capability == capability && used.answer(item) == Answer::Approved)
        };
        let (scripts, rule_files): (Vec<_>, Vec<_>) = pack.reflexes.iter().partition(|reflex| reflex.is_script());
        let scripts = scripts.into_iter().filter(|reflex| is_approved(CapabilityId::new(Kind::Reflex, &reflex.name)));
        let checks = items
            .iter()
            .find(|item| item.capability.kind == Kind::Verification)
            .zip(manifest.verification.clone())
            .map(|(item, commands)| {
                let answers = used
                    .checks
                    .iter()
                    .filter_map(|(project, answers)| Some((project.clone(), *answers.get(&item.fingerprint)?)));
                Checks { commands, answers: answers.collect() }
            });
        let instructions = pack
            .instructions
            .as_ref()
            .map(|path| pack.text_of(path).map(|text| (path.clone(), instructions::length(&text))));
        let unanswered: Vec<_> = items
            .iter()
            .filter(|item| item.capability.kind != Kind::Verification && used.answer(item) == Answer::Unanswered)
            .map(|item| &item.capability)
            .collect();
        let mut active = Self {
            release: used.release.clone(),
            is_global: *scope == ScopeKey::Global,
            agents: used.agents.clone(),
            only_for: manifest.agents.clone(),
            variables: used.variables.clone(),
            options: manifest
                .options
                .keys()
                .filter(|_| !manifest.hooks.is_empty())
                .filter_map(|name| Some((name.clone(), used.options.value(manifest, name)?)))
                .collect(),
            servers: manifest.mcp.keys().cloned().collect(),
            instructions: instructions.transpose()?,
            hooks: manifest
                .hooks
                .iter()
                .filter(|hook| is_approved(CapabilityId::new(Kind::Hook, hook.label())))
                .cloned()
                .collect(),
            rules: rule_files
                .into_iter()
                .map(|reflex| reflex::rules_of(pack, reflex, &used.options))
                .collect::<Result<Vec<_>>>()?
                .concat(),
            scripts: scripts
                .map(|reflex| Script {
                    name: reflex.name.to_string(),
                    path: root.join(&reflex.path),
                    with: reflex.with.clone(),
                })
                .collect(),
            checks,
            notices: Vec::new(),
            awaits_review: unanswered.iter().any(|capability| matches!(capability.kind, Kind::Hook | Kind::Reflex)),
        };
        if let Some(waiting) = &used.waiting {
            let notice = format!(
                "{} has changes that await review, so the approved {} still runs. {}",
                waiting.release,
                used.release.version,
                active.how_to_review()
            );
            active.notices.push(notice);
        } else if !unanswered.is_empty() {
            active.notices.push(format!(
                "{} has parts that await review and are off: {}. {}",
                used.name(),
                text::join(unanswered, ", "),
                active.how_to_review()
            ));
        }
        Ok(active)
    }

    pub fn name(&self) -> &str {
        &self.release.name
    }

    pub fn review_command(&self) -> String {
        format!("pack use {}{}", self.name(), if self.is_global { " --global" } else { "" })
    }

    pub fn how_to_review(&self) -> String {
        format!("The user can run `{}` to review them.", self.review_command())
    }

    pub fn is_for(&self, agent: &str) -> bool {
        self.only_for.as_ref().is_none_or(|ids| ids.iter().any(|id| id == agent))
    }

    /// Whether its verification may run in `project`. `None` if it has none, or nobody has said.
    pub fn may_check(&self, project: Option<&Project>) -> Option<bool> {
        self.checks.as_ref()?.answers.get(&project?.key).copied()
    }

    /// The moments at which `agent` has to call us for this pack.
    pub fn moments(&self, agent: &Agent, has_own_checks: bool) -> BTreeSet<HookEvent> {
        let Some(hooks) = &agent.hooks else { return BTreeSet::new() };
        let mut moments = BTreeSet::new();
        moments.extend((!self.rules.is_empty() || !self.scripts.is_empty()).then_some(HookEvent::PreToolUse));
        if self.is_for(&agent.id) {
            moments.extend(self.hooks.iter().map(|hook| hook.event));
            moments.extend(self.instructions.iter().flat_map(|_| [HookEvent::SessionStart, HookEvent::SubagentStart]));
            let is_checking = self.checks.as_ref().is_some_and(|checks| checks.answers.values().any(|yes| *yes));
            // A prompt is where a turn starts, for counting its stops and comparing its files.
            if is_checking || has_own_checks || self.hooks.iter().any(|hook| hook.event == HookEvent::Stop) {
                moments.extend([HookEvent::UserPromptSubmit, HookEvent::Stop]);
            }
            moments.extend((is_checking && hooks.dialect.can_allow()).then_some(HookEvent::PreToolUse));
            let may_ask_for_checks =
                self.checks.as_ref().is_some_and(|checks| self.is_global || checks.answers.is_empty());
            moments.extend((self.awaits_review || may_ask_for_checks).then_some(HookEvent::SessionStart));
        }
        // The start-up notice.
        moments.extend((!moments.is_empty()).then_some(HookEvent::SessionStart));
        moments.extend((!moments.is_empty() && hooks.holds_start_context).then_some(HookEvent::UserPromptSubmit));
        moments.retain(|moment| hooks.events.contains_key(moment));
        moments
    }
}
