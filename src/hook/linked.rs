//! Linked packs at a session's start and end. The index says which packs are linked, so without one nothing here runs.

use std::path::{Path, PathBuf};

use super::context::Context;
use super::index::{InEffect, IndexedPack, Source, View};
use super::{instructions, session};
use crate::adapters::{Hooks, Paths, Reply};
use crate::error::Result;
use crate::manifest::HookEvent;
use crate::pack::{Kind, Pack, SKILL_FILE, Skill};
use crate::state::{Project, ScopeKey, State, Store, Use};
use crate::sys::Env;
use crate::{files, text};

/// How many edited skills the model is told of.
const MAX_NAMED: usize = 10;

/// Takes the edits of the linked packs that are in effect in a folder, and returns what the session should be told.
/// Taking them is an install, which is a layer above the dispatcher, so the caller passes this in.
pub type FollowLinks<'a> = &'a dyn Fn(&Path) -> Vec<String>;

/// Whether edits are taken at `event`. An agent that reads early then has those that were made in its last session.
pub fn are_followed_at(event: HookEvent, hooks: &Hooks) -> bool {
    event == HookEvent::SessionStart || (event == HookEvent::SessionEnd && !hooks.reads_before_start.is_empty())
}

impl InEffect {
    /// The packs once the edits of the linked ones are taken. The session started in `start`.
    pub(super) fn with_edits(
        self,
        env: &Env,
        project: Option<&Project>,
        start: &Path,
        agent: &str,
        follow: FollowLinks<'_>,
    ) -> Result<Self> {
        if !self.packs.iter().any(IndexedPack::is_linked) {
            return Ok(self);
        }
        let notices = follow(project.map_or(start, |project| &project.root));
        let mut edited = Self::load(&env.dirs, &Source::find(&env.dirs), project, agent, View::Whole)?;
        edited.notices.extend(notices);
        Ok(edited)
    }
}

/// Makes up for an agent's having read skills or instructions before their edits were taken.
pub fn catch_up(context: &Context<'_>) -> Reply {
    let (mut reply, is_start) = (Reply::default(), context.event == HookEvent::SessionStart);
    if !are_followed_at(context.event, context.hooks) || !context.packs().any(IndexedPack::is_linked) {
        return reply;
    }
    reply.extras.extend(context.hooks.reloads_skills_by.clone().filter(|_| is_start).map(|field| (field, true.into())));
    let is_late = |kind| context.hooks.reads_before_start.contains(&kind);
    if !is_late(Kind::Skill) && !is_late(Kind::Instructions) {
        return reply;
    }
    let Ok(state) = State::load(&context.env.dirs) else { return reply };
    let store = Store::new(&context.env.dirs);
    for (scope, used) in state.in_effect(context.project.as_ref().map(|project| &project.key)) {
        let is_ours = used.is_linked() && context.packs().any(|pack| pack.name() == used.name());
        if is_ours
            && is_new_to_agent(context, scope, used)
            && is_start
            && let Some(Ok(old)) = used.previous.as_ref().map(|previous| store.load(previous))
            && let Ok(new) = store.load(&used.release)
        {
            reply.context.extend(edited_skills(context, scope, used, &old, &new).filter(|_| is_late(Kind::Skill)));
            reply.context.extend(edited_instructions(used, &old, &new).filter(|_| is_late(Kind::Instructions)));
        }
    }
    reply
}

/// Whether this agent's last session had another release. It notes that this one has been seen.
fn is_new_to_agent(context: &Context<'_>, scope: &ScopeKey, used: &Use) -> bool {
    let key = format!("{} {} {}", context.agent.id, scope.id(), used.name());
    let (path, digest) = (session::file(&context.env.dirs, &key, "link"), used.release.digest.to_string());
    let is_new = !std::fs::read_to_string(&path).is_ok_and(|seen| seen == digest);
    if is_new {
        // If this fails, the model is only told once more.
        _ = files::replace(&path, digest);
    }
    is_new
}

/// The instructions, if the last edit has changed them.
fn edited_instructions(used: &Use, old: &Pack, new: &Pack) -> Option<String> {
    let text = |pack: &Pack| pack.text_of(pack.instructions.as_ref()?).ok();
    let edited = text(new).filter(|edited| text(old).as_ref() != Some(edited))?;
    let section = instructions::section(&used.release, &edited);
    Some(format!("The instructions of {} were just edited. These replace any earlier ones:\n\n{section}", used.name()))
}

/// Tells the model of the skills that the last edit has changed, added or removed.
fn edited_skills(context: &Context<'_>, scope: &ScopeKey, used: &Use, old: &Pack, new: &Pack) -> Option<String> {
    let store = Store::new(&context.env.dirs);
    let digest_in = |pack: &Pack, name: &str| {
        let skill = pack.skills.iter().find(|skill| *skill.name == *name)?;
        Some(pack.tree.get(&Skill::file_in(&skill.folder))?.digest)
    };
    let edited = new.skills.iter().filter(|skill| digest_in(old, &skill.name) != digest_in(new, &skill.name));
    let edited = edited.filter_map(|skill| {
        let name = used.name_of(Kind::Skill, &skill.name);
        let in_store = || store.root(new.digest).join(Skill::file_in(&skill.folder));
        let is_in_plugin = used.is_by_plugin(&context.agent.id, Kind::Skill, new) && skill.grants.lines.is_empty();
        let path = if is_in_plugin { in_store() } else { wired_copy(context, scope, used, name)? };
        Some(format!("- {name}: {} (read {})", text::one_line(&skill.description), path.display()))
    });
    let removed = old.skills.iter().filter(|skill| digest_in(new, &skill.name).is_none());
    let lines = edited.chain(removed.map(|skill| format!("- {}: removed, so do not use it", skill.name)));
    let lines = text::join(lines.take(MAX_NAMED), "\n");
    (!lines.is_empty()).then(|| {
        format!(
            "These skills of {} were edited after {} may have read them. To use one, read its file, not the listed skill:\n{lines}",
            used.name(),
            context.agent.name
        )
    })
}

/// The agent's copy of a skill's file.
fn wired_copy(context: &Context<'_>, scope: &ScopeKey, used: &Use, name: &str) -> Option<PathBuf> {
    let Context { agent, env, project, .. } = context;
    let paths = Paths { agent, env, project: project.as_ref(), variables: Some(&used.variables) };
    let folders = agent.skills.as_ref().map(|it| if *scope == ScopeKey::Global { &it.user } else { &it.project })?;
    let folders = folders.iter().filter_map(|folder| paths.locate(folder));
    folders.map(|folder| folder.path.join(name).join(SKILL_FILE)).find(|path| path.is_file())
}
