//! Moving a pack that is in use to another release, for `update` and `rollback`.

use semver::VersionReq;

use super::consent::seek_consent;
use super::resolve::add_dependencies;
use super::switch_on::{retry_on_race, switch_on};
use super::trust::{Next, check_trust};
use crate::error::Result;
use crate::install::report::Report;
use crate::install::resolve::{self, Resolver};
use crate::install::{PendingInstall, Target};
use crate::ops::dialog::Dialog;
use crate::ops::revocations;
use crate::state::{Request, State, Use};
use crate::team::Team;

/// The request that `used` follows, and the ranges that its dependants add.
///
/// The list's request outranks a dependant's, which outranks the pack's own.
pub fn followed(state: &State, target: &Target, used: &Use) -> Result<(Request, Vec<VersionReq>)> {
    let (ranges, demanded) = resolve::constraints(state, target.key(), used.name())?;
    let own = &used.intended().request;
    let team =
        target.project().filter(|_| used.listed.is_some()).map(|project| Team::read(&project.root)).transpose()?;
    let listed = team.and_then(|team| team.wanted.get(used.name()).map(|wanted| wanted.request.clone()));
    let demanded = demanded.filter(|_| used.is_dependency).map(|request| Request { pick: own.pick.clone(), ..request });
    Ok((listed.or(demanded).unwrap_or_else(|| own.clone()), ranges))
}

/// Puts `replacement` in the place of `used`, with whatever it needs.
pub fn replace_release(
    resolver: &Resolver<'_>,
    dialog: &dyn Dialog,
    state: &State,
    target: &Target,
    used: &Use,
    replacement: PendingInstall,
) -> Result<Report> {
    let (context, scope) = (resolver.context, target.key());
    // What the user has switched off stays off. What a revocation has switched off comes back.
    let stays_off = !used.on && state.trust.refuse_revoked(&used.release).is_ok();
    let replacement = PendingInstall { is_dependency: used.is_dependency, ..replacement };
    let mut pending = add_dependencies(resolver, state, scope, vec![replacement])?;
    revocations::record(resolver)?;
    check_trust(context, dialog, scope, &mut pending, Next::Consent)?;
    retry_on_race(context, |state| {
        let approved = seek_consent(context, dialog, state, scope, &pending)?;
        switch_on(context, dialog, target, &approved, |draft| {
            let Some(replaced) = draft.find_use(scope, used.name()) else { return Ok(()) };
            replaced.on &= !stays_off;
            // The team gets a version only once someone has approved it, which `use` then locks.
            if replaced.waiting.is_none() {
                draft.team.to_lock.extend(pending.iter().map(|pending| pending.candidate.name.to_string()));
            }
            Ok(())
        })
    })
}
