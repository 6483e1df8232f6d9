//! `pack remove`: take packs out of a scope, and with their last use out of the store.

use std::collections::BTreeSet;

use super::dialog::Dialog;
use crate::error::{Code, Error, Result};
use crate::install::draft::{Draft, Search};
use crate::install::report::Report;
use crate::install::target::{current_project, not_in_scope};
use crate::install::{Context, Target, apply};
use crate::state::origin::Origin;
use crate::state::{Project, State, Store};
use crate::sys::Env;
use crate::team::{LIST_FILE, Team};

pub struct RemoveRequest<'a> {
    /// Empty means all of them.
    pub names: &'a [String],
    pub global: bool,
    pub everywhere: bool,
}

pub fn remove(context: &Context<'_>, dialog: &dyn Dialog, request: &RemoveRequest<'_>) -> Result<Report> {
    confirm_global_removal(context, dialog, request)?;
    apply::change(context, |draft| {
        let is_stray = is_stray(context.env, &draft.state, request);
        let names = names_to_remove(context.env, &draft.state, request);
        let is_global = Target::with_packs(context.env, &draft.state, request.global).project().is_none() && !is_stray;
        unlist(context.env, draft, &names, request);
        for name in &names {
            drop_pack(context.env, draft, name, request)?;
        }
        if request.names.is_empty() {
            take_out_leftovers(context.env, draft, request, is_global, is_stray);
        }
        draft.drop_orphans();
        refuse_needed(draft)
    })
}

/// Whether the current project has wiring but no packs on record, as after a copy or a move.
fn is_stray(env: &Env, state: &State, request: &RemoveRequest<'_>) -> bool {
    let project =
        current_project(env, state).filter(|project| !request.global && !state.scopes.contains_key(&project.key));
    project.is_some_and(|project| Origin::unsettled(&env.dirs, state, &project).is_some())
}

/// `--all` also takes out the wiring that no record accounts for.
fn take_out_leftovers(env: &Env, draft: &mut Draft, request: &RemoveRequest<'_>, is_global: bool, is_stray: bool) {
    if is_global || request.everywhere {
        draft.touch_unrecorded(&env.dirs);
    }
    if let Some(project) = current_project(env, &draft.state).filter(|_| !request.global) {
        draft.touch(&Target::Project(project));
    }
    // Uninstalling in a container must not unwire its host.
    draft.rewire.search = if is_stray && !request.everywhere { Search::IncludingShared } else { Search::Thorough };
    if request.everywhere {
        draft.store.garbage = Store::new(&env.dirs).entries();
    }
}

/// `--all` in a project that has no packs reaches the global ones, which may be a surprise.
fn confirm_global_removal(context: &Context<'_>, dialog: &dyn Dialog, request: &RemoveRequest<'_>) -> Result<()> {
    if !context.is_interactive || !request.names.is_empty() || request.global || request.everywhere {
        return Ok(());
    }
    let state = context.state()?;
    let is_bare = current_project(context.env, &state).is_some_and(|project| !state.scopes.contains_key(&project.key));
    let names = Vec::from_iter(names_to_remove(context.env, &state, request));
    if is_bare && !names.is_empty() && !dialog.confirm_global_removal(&names)? {
        return Err(Error::failed("nothing was removed"));
    }
    Ok(())
}

fn names_to_remove(env: &Env, state: &State, request: &RemoveRequest<'_>) -> BTreeSet<String> {
    if !request.names.is_empty() {
        request.names.iter().cloned().collect()
    } else if request.everywhere {
        state.releases.iter().map(|release| release.name.to_string()).collect()
    } else if is_stray(env, state, request) {
        BTreeSet::new()
    } else {
        let target = Target::with_packs(env, state, request.global);
        state.uses_in(target.key()).iter().map(|used| used.name().to_owned()).collect()
    }
}

/// Takes those of `names` that this project lists out of its `packs.toml`.
fn unlist(env: &Env, draft: &mut Draft, names: &BTreeSet<String>, request: &RemoveRequest<'_>) {
    // Uninstalling from this machine must not edit a list that the team has committed.
    let is_uninstall = request.names.is_empty() && request.everywhere;
    let project = current_project(env, &draft.state).filter(|_| !request.global);
    let Some(project) = project.filter(|project| !(is_uninstall && has_committed_list(project))) else { return };
    // A list that cannot be read holds up only the removal of a pack that is known to be on it.
    let team = Team::read(&project.root).ok();
    let is_listed = |name: &&String| {
        team.as_ref().is_some_and(|team| team.wanted.contains_key(name.as_str()))
            || draft.state.find_use(&project.key, name).is_some_and(|used| used.listed.is_some())
    };
    draft.team.to_unlist = names.iter().filter(is_listed).cloned().collect();
    draft.team.project = Some(project);
}

fn has_committed_list(project: &Project) -> bool {
    let tracked = project.checkout.as_ref().and_then(|checkout| checkout.tracked().ok());
    tracked.is_some_and(|tracked| tracked.holds(&project.root.join(LIST_FILE)))
}

/// Drops the use of `name` that the request means, and the pack itself if that was its last.
fn drop_pack(env: &Env, draft: &mut Draft, name: &str, request: &RemoveRequest<'_>) -> Result<()> {
    let uses = draft.state.uses().filter(|(_, used)| used.name() == name);
    let scopes: Vec<_> = uses.map(|(key, _)| key.clone()).collect();
    let is_stored = draft.state.releases.iter().any(|release| *release.name == *name);
    let is_only_listed = draft.team.to_unlist.contains(name)
        && draft.team.project.as_ref().is_some_and(|project| !scopes.contains(&project.key));
    if is_only_listed && !request.everywhere {
        return Ok(());
    } else if is_stored && (request.everywhere || scopes.is_empty()) {
        for scope in &scopes {
            draft.drop_use(scope, name);
        }
    } else if let Some(target) = Target::with_pack(env, &draft.state, name, request.global) {
        draft.drop_use(target.key(), name);
    } else {
        let error = not_in_scope(&draft.state, name);
        return Err(if is_stored { error.hint("add `--everywhere` to remove it from every project") } else { error });
    }
    draft.drop_if_unused(name);
    Ok(())
}

/// Fails if a pack that stays needs one that goes.
fn refuse_needed(draft: &Draft) -> Result<()> {
    for (scope, release) in &draft.summary.removed {
        let name = &release.name;
        let dependants = scope.as_ref().map(|scope| draft.dependants(scope, name, false)).unwrap_or_default();
        if !dependants.is_empty() {
            return Err(Error::new(
                Code::DependencyConflict,
                format!("{name} is needed by {}", dependants.join(" and ")),
            )
            .hint(format!("remove them together: pack remove {} {name}", dependants.join(" "))));
        }
    }
    Ok(())
}
