//! The packs that the global and a project's index put in effect together.

use std::path::PathBuf;

use super::source::other_release;
use super::{IndexedPack, Source, View};
use crate::error::Result;
use crate::state::origin::Origin;
use crate::state::policy::Policy;
use crate::state::{Project, ScopeKey};
use crate::sys::Dirs;
use crate::team::{self, Team};

/// The packs that apply in one place, in a stable order: the global ones, then the project's.
pub struct InEffect {
    pub packs: Vec<IndexedPack>,
    /// The worktrees that have the project's files.
    pub worktrees: Vec<PathBuf>,
    /// What is wrong with the records that these come from.
    pub notices: Vec<String>,
}

impl InEffect {
    /// The packs that are in use for `agent`.
    pub fn load(dirs: &Dirs, source: &Source, project: Option<&Project>, agent: &str, view: View) -> Result<Self> {
        let mut notices = Vec::new();
        let global = source.load(dirs, &ScopeKey::Global, view, &mut notices)?.packs;
        let mut load = |view| project.map(|project| source.load(dirs, &project.key, view, &mut notices)).transpose();
        let mut local = load(view)?.unwrap_or_default();
        if global.iter().any(|pack| local.left_out.iter().any(|name| name == pack.name())) {
            local = load(View::Whole)?.unwrap_or_default();
        }
        let (mut packs, mut inherited) = (global, Vec::new());
        if let Some(project) = project {
            packs.extend(as_locked(dirs, source, project, local.packs)?);
            // A copy or a moved folder has no approvals yet, but the rules that guarded it need none.
            let origin = Origin::find(dirs, project, |key| source.knows(dirs, key));
            if let Some(scope) = origin.as_ref().and_then(Origin::scope).filter(|_| matches!(view, View::ToolCalls)) {
                inherited = source.load(dirs, scope, view, &mut Vec::new())?.packs;
                inherited.retain(|old| packs.iter().all(|pack| pack.is_global || pack.name() != old.name()));
            }
        }
        packs.retain(|pack| pack.agents.iter().any(|id| id == agent));
        // The policy can change with no command run, and holds at once.
        if !packs.is_empty() {
            let policy = Policy::load(dirs)?;
            packs.retain(|pack| is_allowed(&policy, pack));
        }
        let guards: Vec<_> = packs.iter_mut().filter_map(|pack| pack.global_guards.take()).collect();
        let own: Vec<_> = packs.iter().filter(|pack| !pack.is_global).map(|pack| pack.release.name.clone()).collect();
        let hidden: Vec<_> = packs.extract_if(.., |pack| pack.is_global && own.contains(&pack.release.name)).collect();
        let is_hidden = |guards: &IndexedPack| hidden.iter().any(|pack| pack.name() == guards.name());
        if matches!(view, View::ToolCalls) {
            packs.extend(guards.into_iter().map(|guards| *guards).filter(is_hidden));
        }
        inherited.retain(|pack| pack.agents.iter().any(|id| id == agent));
        packs.extend(inherited.into_iter().map(IndexedPack::into_rules));
        notices.dedup();
        Ok(Self { packs, worktrees: local.worktrees, notices })
    }
}

/// The project's packs, each at the release that this worktree runs.
fn as_locked(dirs: &Dirs, source: &Source, project: &Project, packs: Vec<IndexedPack>) -> Result<Vec<IndexedPack>> {
    let (mut locked, mut team) = (Vec::new(), None);
    for pack in packs {
        let Some(choices) = pack.choices.as_ref().filter(|_| source.has_state()) else {
            locked.push(pack);
            continue;
        };
        let team = team.get_or_insert_with(|| Team::read(&project.root).ok()).as_ref();
        match team::choose_release(team, project, pack.name(), &choices.pins, &choices.available) {
            Some(digest) if digest == pack.release.digest => locked.push(pack),
            Some(digest) => locked.push(other_release(dirs, &project.key, pack.name(), digest)?),
            None => {}
        }
    }
    Ok(locked)
}

fn is_allowed(policy: &Policy, pack: &IndexedPack) -> bool {
    let is_allowed =
        policy.refuse(&pack.release).is_ok() && !pack.release.guarantors().any(|signer| policy.revokes(&signer));
    if !is_allowed {
        tracing::debug!(pack = pack.name(), "the policy forbids a pack");
    }
    is_allowed
}
