//! `pack adopt`: make packs of what the user has in their agents, in one transaction; and `--undo`.

use std::path::PathBuf;

use super::dialog::Dialog;
use super::revocations::with_resolver;
use super::steps;
use crate::error::{Code, Error, Result};
use crate::install::adopt::{self, Found, Kind, Left};
use crate::install::consent::{Consented, UseOptions, agents};
use crate::install::draft::{Draft, NewAdoption};
use crate::install::originals::Taken;
use crate::install::report::Report;
use crate::install::wiring::Status;
use crate::install::{Context, PendingInstall, apply};
use crate::pack;
use crate::state::consent::{self, Answer};
use crate::state::{Slot, State};

/// A server, skill or plugin that has passed trust and consent, and can be adopted.
struct Chosen {
    found: Found,
    pending: PendingInstall,
    consented: Consented,
}

/// What the user has in the agents of `options`, or else in the detected ones; and what of that cannot be adopted.
pub fn find(context: &Context<'_>, options: &UseOptions, global: bool) -> Result<(Vec<Found>, Vec<Left>)> {
    agents::check_known(&context.agents, &options.agents)?;
    let agents = if options.agents.is_empty() { context.detected_agents() } else { &options.agents };
    adopt::find(context, &context.state()?, agents, global)
}

/// Adopts each of `found` that would go on working as it does now. Returns the report, and those that are left.
pub fn adopt(
    context: &Context<'_>,
    dialog: &dyn Dialog,
    found: Vec<Found>,
    options: &UseOptions,
) -> Result<(Report, Vec<Left>)> {
    let (state, mut chosen, mut left) = (context.state()?, Vec::new(), Vec::new());
    for mut found in found {
        match prepare(context, dialog, &state, &mut found, options)? {
            Ok((pending, consented)) => chosen.push(Chosen { found, pending, consented }),
            Err(why) => left.push(found.left(why)),
        }
    }
    spare_what_would_be_lost(context, &mut chosen, &mut left)?;
    if chosen.is_empty() {
        return Ok((Report { dry_run: context.dry_run, ..Report::default() }, left));
    }
    let mut report = apply::change(context, |draft| edit(context, draft, &chosen))?;
    report.steps.splice(0..0, chosen.into_iter().flat_map(|one| one.found.notes));
    Ok((report, left))
}

/// Takes one thing through trust and consent. The inner error is why it stays as it is.
fn prepare(
    context: &Context<'_>,
    dialog: &dyn Dialog,
    state: &State,
    found: &mut Found,
    options: &UseOptions,
) -> Result<Result<(PendingInstall, Consented), Error>> {
    let pending = with_resolver(context, |resolver| found.pending(resolver, options));
    let scope = found.target.key();
    let pending = match pending.and_then(|it| steps::verdict(context, state, scope, &it).into_result().map(|_| [it])) {
        Ok(pending) => pending,
        Err(why) => return Ok(Err(why)),
    };
    let consented = match steps::seek_consent(context, dialog, state, scope, &pending) {
        Err(why) if why.code == Code::MissingValue => return Ok(Err(why)),
        approved => approved?.remove(0).consented,
    };
    let ([pending], used) = (pending, &consented.used);
    let items = consent::items(&pending.candidate.selected(), &used.options);
    match items.iter().find(|item| !context.dry_run && used.answer_in(item, Some(scope)) != Answer::Approved) {
        Some(item) => Ok(Err(Error::new(Code::NotApproved, format!("its {} is not approved", item.capability)))),
        None => Ok(Ok((pending, consented))),
    }
}

/// Switches the packs on in place of their originals.
fn edit(context: &Context<'_>, draft: &mut Draft, chosen: &[Chosen]) -> Result<()> {
    let mut names = (1..).map(|number| format!("adoption-{number}"));
    let name = names.find(|name| draft.state.slots().all(|slot| slot.name != *name)).unwrap_or_default();
    let originals;
    (draft.taken, originals) =
        Taken::of(chosen.iter().flat_map(|one| &one.found.originals), &Slot::folder(&context.env.dirs.data, &name))?;
    for Chosen { found, pending, consented } in chosen {
        steps::store(context, draft, found.target.key(), pending)?;
        draft.switch_on(&found.target, consented)?;
    }
    let packs = chosen.iter().map(|Chosen { found, consented, .. }| {
        (found.target.key().clone(), found.name.to_string(), consented.used.release.identity.clone())
    });
    draft.adoption = Some(NewAdoption { name, packs: packs.collect(), originals });
    Ok(())
}

/// An original is taken out only if each agent that has it would get all of the pack. A server whose entry has to
/// stay is not adopted at all, since its token would stay in that entry.
fn spare_what_would_be_lost(context: &Context<'_>, chosen: &mut Vec<Chosen>, left: &mut Vec<Left>) -> Result<()> {
    if chosen.is_empty() {
        return Ok(());
    }
    let trial = apply::preview(context, |draft| edit(context, draft, chosen))?;
    chosen.retain_mut(|Chosen { found, consented, .. }| {
        let of_it = trial.placements.iter().filter(|it| it.scope == *found.target.key() && *it.pack == *found.name);
        let has_own = |agent: &String| consented.used.installed_by.contains_key(agent) || !found.agents.contains(agent);
        let mut had = of_it.filter(|it| !has_own(&it.agent) && it.capability.kind != pack::Kind::Dependency);
        let loss = had.find_map(|placed| match &placed.status {
            Status::Skipped { reason } if !context.dry_run => {
                Some(format!("{} would lose its {}: {reason}", placed.agent, placed.capability))
            }
            _ => None,
        });
        let Some(loss) = loss.filter(|_| !found.originals.is_empty()) else { return true };
        found.originals.clear();
        match found.kind {
            Kind::Server => left.push(found.left(loss)),
            Kind::Skill | Kind::Plugin | Kind::Package => {
                found.notes.push(format!("the original of {} stays, since {loss}", found.name))
            }
        }
        found.kind != Kind::Server
    });
    Ok(())
}

/// Removes the packs of the latest adoption, and gives back what it took. Returns the files that get something back.
pub fn undo(context: &Context<'_>) -> Result<(Report, Vec<PathBuf>)> {
    let mut places = Vec::new();
    let report = apply::change(context, |draft| {
        let adoption =
            draft.state.adoptions.pop().ok_or_else(|| Error::new(Code::NotFound, "nothing has been adopted"))?;
        draft.given_back = adoption.slot.read(&context.env.dirs.data)?.ok_or_else(|| {
            Error::new(Code::NotFound, "the record of what was adopted has been deleted")
                .hint("`pack remove` takes the packs out")
        })?;
        places.extend(draft.given_back.places().map(PathBuf::from));
        for (scope, name) in draft.state.adopted_uses(&adoption) {
            draft.drop_use(scope, name);
            draft.drop_if_unused(name);
        }
        Ok(())
    })?;
    places.sort();
    places.dedup();
    Ok((report, places))
}
