//! Learning what registries have revoked, and switching off the packs that may no longer run.

use crate::error::Result;
use crate::install::registry::RegistryUpdate;
use crate::install::report::{Failure, PackReport};
use crate::install::resolve::Resolver;
use crate::install::{Context, apply};
use crate::state::registries::Revocations;
use crate::state::{State, Use};

/// Runs `work` with a resolver, and then records what the registries that it opened have revoked, even if it failed.
pub fn with_resolver<'a, T>(context: &'a Context<'a>, work: impl FnOnce(&Resolver<'a>) -> Result<T>) -> Result<T> {
    let resolver = Resolver::new(context);
    let outcome = work(&resolver);
    let recorded = record(&resolver);
    outcome.and_then(|value| recorded.map(|()| value))
}

/// Opens every signed registry, and acts on its revocations. Returns the registries for which that failed.
pub fn refresh(resolver: &Resolver<'_>) -> Vec<Failure> {
    let registries = resolver.context.state().map(|state| state.registries).unwrap_or_default();
    let signed = registries.into_iter().filter(|registry| registry.key.is_some());
    let failures = signed.filter_map(|registry| {
        let refreshed = resolver.registries.open(&resolver.sources, &registry).and_then(|_| record(resolver));
        Some(Failure { error: refreshed.err()?, name: registry.name.to_string() })
    });
    failures.collect()
}

/// Records the newer indexes that `resolver` has seen, and switches off what they revoke.
pub(super) fn record(resolver: &Resolver<'_>) -> Result<()> {
    let updates = resolver.registries.take_updates();
    if updates.is_empty() {
        return Ok(());
    }
    apply::change(resolver.context, |draft| {
        for RegistryUpdate { registry, revoked } in &updates {
            // Another command may have removed or replaced the registry meanwhile.
            let mut known = draft.state.registries.iter_mut();
            if let Some(known) = known.find(|known| known.is_same(registry)) {
                known.serial = known.serial.max(registry.serial);
                add_revocations(&mut draft.state, &registry.name, revoked);
            }
        }
        Ok(())
    })?;
    switch_off_refused(resolver.context, &resolver.context.state()?).map(drop)
}

pub(super) fn add_revocations(state: &mut State, registry: &str, revoked: &Revocations) {
    let known = state.trust.withdrawn.entry(registry.to_owned()).or_default();
    known.keys.extend(revoked.keys.iter().cloned());
    known.digests.extend(&revoked.digests);
}

/// Switches off every pack that `state` has as revoked, or that the policy forbids.
///
/// Each has a transaction of its own, so that one broken config does not keep the others on.
pub fn switch_off_refused(context: &Context<'_>, state: &State) -> Result<Vec<PackReport>> {
    let (mut packs, mut failure) = (Vec::new(), None);
    for (scope, used) in state.uses().filter(|(_, used)| used.on) {
        let Err(refusal) = state.trust.refuse_revoked(&used.release) else { continue };
        let switched = apply::change(context, |draft| {
            draft.switch_off(scope, used.name());
            Ok(())
        });
        match switched {
            Ok(report) => {
                let place = scope.folder().map_or("the global scope".into(), |folder| folder.display().to_string());
                let is = if context.dry_run { "would be" } else { "is" };
                context.progress.warn(&format!("{refusal}, so it {is} switched off in {place}"));
                packs.extend(report.packs);
            }
            Err(error) => {
                failure = Some(error.within(format!("{} is revoked, but is still wired in {scope}", used.name())))
            }
        }
    }
    // Other worktrees may run another release of a listed pack. Rewiring drops those that are revoked.
    let keeps_revoked = |used: &Use| used.versions.kept.iter().any(|kept| state.trust.refuse_revoked(kept).is_err());
    for (scope, _) in state.uses().filter(|(_, used)| keeps_revoked(used)) {
        apply::change(context, |draft| {
            draft.touch_scope(scope);
            Ok(())
        })?;
    }
    failure.map_or(Ok(packs), Err)
}
