//! `pack doctor --fix`, and the draft by which `doctor` sees what that would change.

use std::collections::BTreeSet;
use std::path::Path;

use super::diagnosis::Diagnosis;
use super::project;
use crate::adapters::Pointer;
use crate::error::Result;
use crate::hook::NewWorktree;
use crate::install::draft::Draft;
use crate::install::reconcile::Action;
use crate::install::resolve::Resolver;
use crate::install::target::current_project;
use crate::install::{Context, Target, apply};
use crate::ops::{revocations, r#use};
use crate::pack::Pack;
use crate::state::origin::Origin;
use crate::state::{Project, Release, State, Store};
use crate::sys::git;
use crate::text;

/// Marks this project and the global scope in `draft`, so that they are wired again and lose all that has no record.
pub fn touch_here(context: &Context<'_>, draft: &mut Draft) -> Result<()> {
    draft.touch_unrecorded(&context.env.dirs);
    let state = &draft.state;
    let Some(project) = current_project(context.env, state) else { return Ok(()) };
    // Wiring that came from a project on record is to be taken over, not out.
    let is_from_elsewhere = project::origin(context, state, &project).is_some_and(|origin| origin.scope().is_some());
    if project::may_have_moved_unmarked(state, &project)
        || (is_from_elsewhere && !state.scopes.contains_key(&project.key))
    {
        return Ok(());
    } else if needs_no_wiring(context, state, &project) {
        draft.touch_scope(&project.key);
    } else {
        draft.touch(&Target::Project(project));
    }
    Ok(())
}

/// Whether `project` is a new worktree in which no agent lacks anything.
fn needs_no_wiring(context: &Context<'_>, state: &State, project: &Project) -> bool {
    let ids: BTreeSet<_> = state.uses_in(&project.key).iter().flat_map(|used| &used.agents).collect();
    let mut agents = ids.into_iter().filter_map(|id| context.agents.get(id).ok());
    let is_linked = !project.worktree_name().is_empty();
    let has_moved =
        state.scopes.get(&project.key).is_some_and(|scope| scope.worktrees.contains_key(&project.worktree_name()));
    let new = NewWorktree::of(context.env, state, project).filter(|_| is_linked && !has_moved);
    new.is_some_and(|new| agents.all(|agent| new.lacking(agent).is_empty()))
}

/// Gives a folder that was moved or copied the packs that it had.
fn take_over(context: &Context<'_>, diagnosis: &mut Diagnosis) -> Result<()> {
    let state = context.state()?;
    match current_project(context.env, &state).and_then(|project| project::origin(context, &state, &project)) {
        Some(Origin::Project(scope)) => {
            diagnosis.fixed.extend(r#use::move_here(context, scope.folder().unwrap_or(Path::new("")))?.changes);
        }
        Some(Origin::MovedWorktree(..)) if context.dry_run => {
            context.progress.status("Would run", "git worktree repair")
        }
        Some(Origin::MovedWorktree(_, root)) => {
            git::paths(git::command().current_dir(root).args(["worktree", "repair"]))?;
        }
        Some(Origin::OtherHome(_) | Origin::Lost) | None => {}
    }
    Ok(())
}

/// Switches off what may not run, fetches damaged packs again, and rewires.
pub fn repair(context: &Context<'_>, diagnosis: &mut Diagnosis) -> Result<()> {
    revocations::switch_off_refused(context, &context.state()?)?;
    if let Err(error) = take_over(context, diagnosis) {
        context.progress.warn(&format!("this project's packs could not be taken over: {error}"));
    }
    let resolver = Resolver::new(context);
    let state = context.state()?;
    let mut sound = Vec::new();
    for (release, _) in damaged_releases(context, &state) {
        match resolver.refetch(release) {
            Ok(pack) => sound.push((release, pack)),
            Err(error) => context.progress.warn(&error.to_string()),
        }
    }
    let report = apply::change(context, |draft| {
        for (release, pack) in &sound {
            draft.store((*release).clone(), pack);
        }
        // Every project's pointers name the binary, so all are rewritten when it has moved.
        for (key, scope) in &state.scopes {
            if !key.has_vanished() && Pointer::new(context.env, Some(&scope.binary))?.binary != scope.binary {
                draft.touch_scope(key);
            }
        }
        draft.store.garbage = Store::new(&context.env.dirs).unrecorded(&draft.state.releases);
        touch_here(context, draft)
    });
    match report {
        Ok(report) => {
            diagnosis.fixed.extend(report.changes);
            diagnosis.fixed.retain(|change| change.action != Action::Keep || change.backup.is_some());
            diagnosis.refetched = sound.iter().map(|(release, _)| release.to_string()).collect();
        }
        Err(error) => context.progress.warn(&format!("nothing could be repaired: {error}")),
    }
    Ok(())
}

/// The releases in use here whose stored files are not the verified ones, each with how.
pub fn damaged_releases<'a>(context: &Context<'_>, state: &'a State) -> Vec<(&'a Release, String)> {
    let store = Store::new(&context.env.dirs);
    let here = current_project(context.env, state).map(|project| project.key);
    let uses = state.uses().filter(|(key, used)| used.on && (key.folder().is_none() || Some(*key) == here.as_ref()));
    let damage = |release: &Release| {
        let Ok(pack) = store.load(release) else { return Some("the index is missing or damaged".to_owned()) };
        Some(text::join(store_faults(&store, &pack).iter().take(3), ", ")).filter(|faults| !faults.is_empty())
    };
    uses.filter_map(|(_, used)| Some((&used.release, damage(&used.release)?))).collect()
}

/// How the stored files of `pack` differ from those that it came with.
pub fn store_faults(store: &Store, pack: &Pack) -> Vec<String> {
    let changed = store.changed_files(pack).into_iter().map(|path| format!("`{path}` is changed or missing"));
    changed.chain(store.added_files(pack).into_iter().map(|path| format!("`{path}` was added"))).collect()
}
