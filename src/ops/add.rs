//! `pack add`: install packs and switch them on. Either all of them are, or none is.

use super::dialog::Dialog;
use super::revocations::with_resolver;
use super::steps::{self, AddRequest};
use crate::error::{Code, Error, Result};
use crate::install::consent::{UseOptions, agents, options};
use crate::install::report::Report;
use crate::install::resolve::Candidate;
use crate::install::{Context, PendingInstall, Target};
use crate::state::{ScopeKey, State};
use crate::sys::Secret;

/// With `save`, the packs are listed in `packs.toml` too.
pub fn add(
    context: &Context<'_>,
    dialog: &dyn Dialog,
    request: &AddRequest<'_>,
    use_options: &UseOptions,
    save: bool,
) -> Result<Report> {
    if save && request.link {
        return Err(Error::new(
            Code::Usage,
            "a link cannot be saved in packs.toml, which pins exact files for everyone",
        )
        .hint("use `--link` while you edit the pack, then `--save` without it for the team"));
    }
    agents::check_known(&context.agents, &use_options.agents)?;
    let state = context.state()?;
    let target = Target::choose(context.env, &state, request.global)?;
    let (mut pending, failures) = with_resolver(context, |resolver| {
        let (candidates, failures) = steps::resolve_sources(resolver, dialog, &state, request)?;
        let candidates = select_components(candidates, &state, target.key(), use_options)?;
        let pending =
            candidates.into_iter().map(|candidate| PendingInstall::new(candidate, use_options, &request.overrides));
        Ok((steps::add_dependencies(resolver, &state, target.key(), pending.collect())?, failures))
    })?;
    let use_options = &take_secrets_from_options(&mut pending, use_options);
    options::check_names(use_options, pending.iter().map(|pending| &*pending.candidate.pack))?;
    steps::check_trust(context, dialog, target.key(), &mut pending, steps::Next::Consent)?;
    let report = steps::retry_on_race(context, |state| {
        let approved = steps::seek_consent(context, dialog, state, target.key(), &pending)?;
        steps::switch_on(context, dialog, &target, &approved, |draft| {
            let mut to_list = pending.iter().filter(|pending| save && !pending.is_dependency);
            to_list.try_for_each(|pending| draft.list(&target, &pending.candidate.name))
        })
    })?;
    Ok(Report { failures, ..report })
}

/// Applies `--only` and `--skip`. Without them, a pack that is in use keeps its selection.
fn select_components(
    mut candidates: Vec<Candidate>,
    state: &State,
    scope: &ScopeKey,
    use_options: &UseOptions,
) -> Result<Vec<Candidate>> {
    if let Some(selection) = &use_options.selection {
        selection.check(candidates.iter().map(|candidate| &*candidate.pack))?;
    }
    for candidate in &mut candidates {
        let earlier = state.find_use(scope, &candidate.name).map(|used| &used.intended().selection);
        candidate.selection = use_options.selection.as_ref().or(earlier).cloned().unwrap_or_default();
    }
    Ok(candidates)
}

/// An `--option` that names a secret gives that secret. Returns `use_options` without those.
fn take_secrets_from_options(pending: &mut [PendingInstall], use_options: &UseOptions) -> UseOptions {
    let mut rest = use_options.clone();
    for PendingInstall { candidate, options, .. } in pending.iter_mut().filter(|pending| !pending.is_dependency) {
        let manifest = &candidate.pack.manifest;
        let is_secret = |name: &String| manifest.secrets.contains_key(name) && !manifest.options.contains_key(name);
        let given = options.values.extract_if(.., |(name, _)| is_secret(name));
        candidate.secrets.extend(given.map(|(name, value)| (name, Secret::new(value))));
        rest.values.retain(|(name, _)| !is_secret(name));
    }
    rest
}
