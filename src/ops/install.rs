//! `pack install`: store packs without switching them on, or with no source, restore the project.

use super::dialog::Dialog;
use super::revocations::with_resolver;
use super::steps::{self, AddRequest};
use crate::error::Result;
use crate::install::consent::UseOptions;
use crate::install::draft::Draft;
use crate::install::report::Report;
use crate::install::team::sync::{self, SyncRequest, SyncSteps};
use crate::install::trust::Trusted;
use crate::install::{Context, PendingInstall, Target, apply};
use crate::state::{Project, ScopeKey, Waiting};
use crate::team::{self, Team};

/// Verifies and stores each source. Where its pack is in use, the new release waits for `pack use`.
pub fn store(context: &Context<'_>, dialog: &dyn Dialog, request: &AddRequest<'_>) -> Result<Report> {
    let state = context.state()?;
    let target = Target::choose(context.env, &state, request.global).unwrap_or(Target::Global);
    let (candidates, failures) =
        with_resolver(context, |resolver| steps::resolve_sources(resolver, dialog, &state, request))?;
    let as_pending = |candidate| PendingInstall::new(candidate, &UseOptions::default(), &request.overrides);
    let mut pending: Vec<_> = candidates.into_iter().map(as_pending).collect();
    steps::check_trust(context, dialog, target.key(), &mut pending, steps::Next::Store)?;
    let report = apply::change(context, |draft| {
        for pending in &pending {
            let trusted = steps::store(context, draft, target.key(), pending)?;
            offer_to_scope(draft, target.key(), trusted);
        }
        Ok(())
    })?;
    Ok(Report { failures, ..report })
}

/// Takes in what the project lists, and wires all that the scope has on, into this worktree too.
pub fn restore(context: &Context<'_>, dialog: &dyn Dialog, request: &SyncRequest) -> Result<Report> {
    let state = context.state()?;
    let target = Target::choose(context.env, &state, request.global).unwrap_or(Target::Global);
    let (scope, team) = (target.key(), target.project().map(|project| Team::read(&project.root)).transpose()?);
    if request.locked {
        sync::require_current_lock(team.as_ref())?;
    }
    let SyncSteps { steps: listed, dropped, to_lock } = match &team {
        Some(team) => with_resolver(context, |resolver| sync::resolve(resolver, &state, scope, team, request))?,
        None => SyncSteps::default(),
    };
    let (mut pending, left_to_user) = steps::review_team(context, dialog, &state, scope, listed, request)?;
    steps::check_trust(context, dialog, scope, &mut pending, steps::Next::Consent)?;
    let is_unlisted = |name: &str| {
        !dropped.iter().any(|gone| gone == name) && !pending.iter().any(|pending| *pending.candidate.name == *name)
    };
    let is_listed_elsewhere = |name: &str| {
        let worktrees = target.project().map(Project::worktrees).unwrap_or_default();
        worktrees.iter().any(|other| Team::read(&other.root).is_ok_and(|team| team.wanted.contains_key(name)))
    };
    let mut report = steps::retry_on_race(context, |state| {
        let others = steps::complete_consent(context, dialog, state, scope, request.options.yes, is_unlisted)?;
        let approved = steps::seek_consent(context, dialog, state, scope, &pending)?;
        steps::switch_on(context, dialog, &target, &approved, |draft| {
            draft.touch(&target);
            others.iter().try_for_each(|consented| draft.switch_on(&target, consented))?;
            for name in &dropped {
                if is_listed_elsewhere(name) { draft.leave_out(scope, name) } else { draft.unlist(scope, name) }
            }
            draft.team.to_lock.extend(to_lock.iter().cloned());
            draft.team.is_lock_stale = team.as_ref().is_some_and(|team| !team.lock_faults().is_empty());
            match &team {
                Some(team) if request.locked => sync::require_complete(context, draft, scope, team),
                _ => Ok(()),
            }
        })
    })?;
    report.steps.extend(left_to_user);
    if let (Some(project), Some(team)) = (target.project(), &team) {
        let find = if team.list_bytes.is_some() { team::ignored_above } else { team::ignored_anywhere };
        for path in find(project, &context.env.cwd) {
            context.progress.warn(&team::why_ignored(project, &path));
        }
        if !context.dry_run {
            report.out_of_step = team::out_of_step(project, &context.state()?)?;
        }
    }
    Ok(report)
}

/// Reports a release as stored, and has it wait in the scope if another release of it is in use there.
fn offer_to_scope(draft: &mut Draft, scope: &ScopeKey, Trusted { mut release, inherits, .. }: Trusted) {
    draft.summary.stored.push(release.clone());
    if let Some(used) = draft.find_use(scope, &release.name).filter(|used| !used.release.is_same(&release)) {
        let is_stranger = used.release.identity != release.identity && inherits.is_none();
        release.selection.clone_from(&used.release.selection);
        used.waiting = Some(Waiting { release, is_stranger, options: used.options.clone() });
    }
}
