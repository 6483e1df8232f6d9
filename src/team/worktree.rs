//! One worktree beside its two files: what it runs, and where it is out of step.

use super::lock::Locked;
use super::{LIST_FILE, Team};
use crate::error::Result;
use crate::manifest;
use crate::manifest::Name;
use crate::state::pins::Pins;
use crate::state::{Identity, Project, State, Use};
use crate::sys::{Digest, Env};
use crate::text;

/// The last committed state, as the worktree that holds the current folder runs it.
pub fn load_state(env: &Env) -> Result<State> {
    let mut state = State::load(&env.dirs)?;
    if state.uses().any(|(_, used)| used.has_versions())
        && let Some(project) = Project::containing(&env.cwd, &env.home, |key| state.scopes.contains_key(key))
    {
        follow_lock(&mut state, &project);
    }
    Ok(state)
}

/// Turns each of the project's uses to the release that this worktree runs.
pub fn follow_lock(state: &mut State, project: &Project) {
    let Some(scope) = state.scopes.get_mut(&project.key) else { return };
    let mut team = None;
    for used in scope.uses.iter_mut().filter(|used| used.has_versions()) {
        let team = team.get_or_insert_with(|| Team::read(&project.root).ok()).as_ref();
        used.turn_to(choose_release(team, project, used.name(), &used.versions.pins, &used.available(&state.trust)));
    }
}

/// The release of the pack `name` that the worktree runs. Files that cannot be read, for which `team` is `None`,
/// count as unchanged.
pub fn choose_release(
    team: Option<&Team>,
    project: &Project,
    name: &str,
    pins: &Pins,
    available: &[Digest],
) -> Option<Digest> {
    let worktree = project.worktree_name();
    let locked = match team {
        Some(team) => team.locked.get(name).map(|locked| locked.digest),
        None => pins.0.get(&worktree).and_then(|pin| pin.locked),
    };
    pins.choose(&worktree, locked, available)
}

/// Each way in which the worktree differs from its two files, and which `pack install` would end.
///
/// `state` must have followed the worktree's lock. The error is for a file that cannot be read.
pub fn out_of_step(project: &Project, state: &State) -> Result<Vec<String>> {
    let (team, uses) = (Team::read(&project.root)?, state.uses_in(&project.key));
    let find = |name: &str| uses.iter().find(|used| used.name() == name);
    let missing = text::join(team.wanted.keys().filter(|name| find(name).is_none()), ", ");
    if !missing.is_empty() {
        return Ok(vec![format!("{LIST_FILE} lists what is not installed here: {missing}")]);
    }
    // The user's own `off` stands, and a built-in pack changes with `pack` itself.
    let is_excused = |used: &Use, locked: &Locked| {
        let is_built_in = used.release.identity == Identity::BuiltIn && used.release.source == locked.source;
        !used.on || (is_built_in && team.has_given_settings(used))
    };
    let has_off_pack = uses.iter().any(|used| !used.on && used.listed.is_some());
    let counts = |name: &Name, locked: &Locked| find(name).map_or(!has_off_pack, |used| !is_excused(used, locked));
    let locked = team.locked.iter().filter(|(name, locked)| counts(name, locked));
    let mut faults = if has_off_pack { Vec::new() } else { team.lock_faults() };
    faults.extend(locked.filter_map(|(name, locked)| team.use_fault(name, locked, find(name))));
    faults.extend(team.dropped_faults(uses));
    if state.scopes.get(&project.key).is_some_and(|scope| scope.has_wired(&project.root)) {
        faults.extend(uses.iter().filter_map(|used| stale_files(project, used)));
    }
    Ok(faults)
}

/// The fault for a use whose wired files are those of another release.
///
/// Hooks and servers follow a checkout at once. Skills and the like are files, which stay as they were wired.
fn stale_files(project: &Project, used: &Use) -> Option<String> {
    let wired = used.versions.pins.0.get(&project.worktree_name())?.runs;
    (used.on && !used.is_absent && wired != Some(used.release.digest))
        .then(|| format!("{} runs here now, and its files are not wired yet", used.release))
}

impl Team {
    /// How the project's packs differ from the lock.
    pub fn use_faults(&self, uses: &[Use]) -> Vec<String> {
        let fault =
            |(name, locked): (&Name, _)| self.use_fault(name, locked, uses.iter().find(|used| used.name() == &**name));
        self.locked.iter().filter_map(fault).chain(self.dropped_faults(uses)).collect()
    }

    fn use_fault(&self, name: &str, locked: &Locked, used: Option<&Use>) -> Option<String> {
        match used {
            None => Some(format!("{name} is locked, but not installed")),
            Some(used) if !used.on => Some(format!("{name} is locked, but switched off")),
            Some(used) if !locked.is_of(&used.release) => {
                let version = manifest::declared(&locked.version).filter(|version| **version != used.release.version);
                let locked = version.map_or("files".to_owned(), ToString::to_string);
                Some(format!("{} is in use, and is not the locked {locked}", used.release))
            }
            Some(used) if !self.has_given_settings(used) => {
                Some(format!("{name} has not taken the settings that {LIST_FILE} gives it"))
            }
            Some(_) => None,
        }
    }

    /// The packs in use that the list has dropped. One that the user also added themselves may stay, and is no fault.
    fn dropped_faults(&self, uses: &[Use]) -> impl Iterator<Item = String> {
        let is_own = |used: &Use| used.listed.as_ref().is_some_and(|listed| listed.is_own);
        let dropped = uses.iter().filter(move |used| self.has_dropped(used) && !used.is_absent && !is_own(used));
        dropped.map(|used| format!("{} is no longer in {LIST_FILE}", used.name()))
    }
}
