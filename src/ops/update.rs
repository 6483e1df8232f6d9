//! `pack update`: move packs to the newest version that they follow.

use semver::VersionReq;

use super::dialog::Dialog;
use super::revocations::{self, with_resolver};
use super::steps;
use crate::error::{Error, Result};
use crate::install::consent::UseOptions;
use crate::install::difference::Difference;
use crate::install::report::{Failure, Report};
use crate::install::resolve::{Candidate, Resolver};
use crate::install::target::not_in_scope;
use crate::install::trust::{Overrides, TrustCheck, Verdict};
use crate::install::{Context, PendingInstall, Target};
use crate::state::{ScopeKey, State, Use};

pub struct UpdateRequest<'a> {
    /// Empty means all of the scope's.
    pub names: &'a [String],
    pub global: bool,
    /// Go past the range or the tag that a pack was added with.
    pub latest: bool,
    pub options: UseOptions,
    pub overrides: Overrides,
}

/// Each pack is updated by itself, so one that cannot be does not hold up the rest.
pub fn update(context: &Context<'_>, dialog: &dyn Dialog, request: &UpdateRequest<'_>) -> Result<Report> {
    let subjects = subjects(context, request)?;
    with_resolver(context, |resolver| {
        for failure in revocations::refresh(resolver) {
            context.progress.warn(&failure.error.to_string());
        }
        let mut report = Report { dry_run: context.dry_run, ..Report::default() };
        for (target, name) in subjects {
            // An earlier update may have taken a dependency away.
            let state = context.state()?;
            let Some(used) = state.find_use(target.key(), &name) else { continue };
            match update_one(resolver, dialog, &state, &target, used, request) {
                Ok(Some(updated)) => report.absorb(updated),
                Ok(None) => report.current.push(name),
                Err(error) if request.names.len() == 1 => return Err(error.within(format!("{name} was not updated"))),
                Err(error) => report.failures.push(Failure { name, error }),
            }
        }
        Ok(report)
    })
}

/// Returns `None` if the pack is up to date.
fn update_one(
    resolver: &Resolver<'_>,
    dialog: &dyn Dialog,
    state: &State,
    target: &Target,
    used: &Use,
    request: &UpdateRequest<'_>,
) -> Result<Option<Report>> {
    let context = resolver.context;
    let Some(candidate) = newer(resolver, state, target, used, request.latest)? else {
        return state.trust.refuse_revoked(&used.release).map(|()| None);
    };
    let difference = review(context, dialog, state, target.key(), used, &candidate, request)?;
    // A dry run installs nothing, so it needs no yes for an unsigned pack.
    let overrides = Overrides { unsigned: request.overrides.unsigned || context.dry_run, ..request.overrides.clone() };
    let pending = PendingInstall::new(candidate, &request.options, &overrides);
    let report = steps::replace_release(resolver, dialog, state, target, used, pending)?;
    Ok(Some(Report { updates: vec![difference], ..report }))
}

/// The packs to update, each with its scope. Dependencies come last, within what their updated dependants ask.
fn subjects(context: &Context<'_>, request: &UpdateRequest<'_>) -> Result<Vec<(Target, String)>> {
    let state = context.state()?;
    if !request.names.is_empty() {
        let with_scope = |name: &String| {
            let target = Target::with_pack(context.env, &state, name, request.global);
            Ok((target.ok_or_else(|| not_in_scope(&state, name))?, name.clone()))
        };
        return request.names.iter().map(with_scope).collect();
    }
    let target = Target::with_packs(context.env, &state, request.global);
    let mut uses: Vec<_> = state.uses_in(target.key()).iter().collect();
    // One that a revocation has switched off is in need of an update most of all.
    uses.retain(|used| used.on || state.trust.refuse_revoked(&used.release).is_err());
    uses.sort_by_key(|used| used.is_dependency);
    if target.project().is_some() && !uses.is_empty() && !state.uses_in(&ScopeKey::Global).is_empty() {
        context.progress.status("Note", "the global packs are left as they are; `--global` updates those");
    }
    Ok(uses.into_iter().map(|used| (target.clone(), used.name().to_owned())).collect())
}

/// The candidate that `used` would be updated to. `None` if it is up to date.
fn newer(
    resolver: &Resolver<'_>,
    state: &State,
    target: &Target,
    used: &Use,
    latest: bool,
) -> Result<Option<Candidate>> {
    let (request, ranges) = steps::followed(state, target, used)?;
    let unpinned = request.unpinned().filter(|_| latest && !used.is_dependency);
    let mut candidate = resolver.resolve(unpinned.as_ref().unwrap_or(&request), &ranges, Some(&used.release.name))?;
    candidate.selection = used.intended().selection.clone();
    if unpinned.is_some() {
        candidate.request.range = VersionReq::parse(&format!("^{}", candidate.pack.version)).ok();
    }
    let is_current = candidate.pack.digest == used.release.digest
        && candidate.pack.importer == used.release.importer
        && candidate.identity() == used.release.identity
        && used.waiting.is_none();
    Ok((!is_current).then_some(candidate))
}

/// Shows what the update changes, and asks whether to go on. What would be refused outright is not shown.
fn review(
    context: &Context<'_>,
    dialog: &dyn Dialog,
    state: &State,
    scope: &ScopeKey,
    used: &Use,
    candidate: &Candidate,
    request: &UpdateRequest<'_>,
) -> Result<Difference> {
    let check = TrustCheck { state, config: &context.config, scope, candidate, overrides: &request.overrides };
    if let Verdict::Refused(refusal) = check.verdict() {
        return Err(refusal);
    }
    let old = context.stored.selected(&used.release).ok();
    let difference = Difference::between(used, old.as_deref(), &candidate.selected());
    dialog.show_difference(&difference);
    let asks = context.is_interactive && !context.dry_run && !request.options.yes;
    if asks && !dialog.confirm_update(&difference)? {
        return Err(Error::failed("you declined the update"));
    }
    Ok(difference)
}
