//! The options, agents and components that `packs.toml` sets. A change to them needs consent:
//! options can aim a secret or disarm a guardrail, and so can leaving out parts or agents of a pack that is in use.

use std::collections::BTreeSet;

use crate::error::{Code, Error, Result};
use crate::install::consent::{inheritance, options};
use crate::install::context::Context;
use crate::install::pending::PendingInstall;
use crate::state::{Confinement, Listed, Options, ScopeKey, Settings, State, Use};
use crate::team::LIST_FILE;

/// How the list's settings for one pack differ from those that the user has taken.
#[derive(Default)]
pub struct SettingChanges {
    /// Each change, in words.
    pub described: Vec<String>,
    /// The settings that hold while the changes are not approved.
    unchanged: Settings,
    /// The options that it sets to the values that they have anyway.
    unasked: BTreeSet<String>,
    has_new_selection: bool,
}

/// The settings that `used` last took from the list.
fn taken(used: Option<&Use>) -> Settings {
    used.and_then(|used| used.listed.as_ref()).map(|listed| listed.settings.clone()).unwrap_or_default()
}

/// The options that hold for the pack before the list has a say.
pub fn options_now(state: &State, scope: &ScopeKey, pending: &PendingInstall) -> Options {
    let global = || inheritance::global_options(state, scope, &pending.candidate.claimed_release());
    state.find_use(scope, &pending.candidate.name).map_or_else(global, |used| used.options.clone())
}

pub(super) fn changes(state: &State, scope: &ScopeKey, pending: &PendingInstall) -> SettingChanges {
    let used = state.find_use(scope, &pending.candidate.name);
    let Some(Listed { settings: new, .. }) = &pending.listed else { return SettingChanges::default() };
    let mut old = taken(used);
    // Nothing can be taken away from a pack that is not in use yet.
    if used.or_else(|| state.find_use(&ScopeKey::Global, &pending.candidate.name)).is_none() {
        (old.agents, old.selection) = (new.agents.clone(), new.selection.clone());
        old.confinement.sandbox = new.confinement.sandbox.filter(|is_on| *is_on);
    }
    let (manifest, now) = (&pending.candidate.pack.manifest, options_now(state, scope, pending));
    let (mut described, mut unasked) = (Vec::new(), BTreeSet::new());
    for (name, value) in new.options.iter().filter(|(name, value)| old.options.get(*name) != Some(value)) {
        if now.value(manifest, name).as_ref() != Some(value) {
            described.push(format!("option {name} = {value}"));
        } else if used.is_none_or(|used| used.own_options().all(|(own, _)| own != name)) {
            unasked.insert(name.clone());
        }
    }
    // Beside a global use, an option that the list drops goes back to the user's own global value, which needs no yes.
    let release = pending.candidate.claimed_release();
    if state.global_under(scope, &release.name).is_none_or(|global| !global.release.is_same_pack(&release)) {
        let dropped = old.options.keys().filter(|name| !new.options.contains_key(*name));
        described.extend(dropped.map(|name| format!("option {name} goes back to its default")));
    }
    let has_new_selection = old.selection != new.selection;
    if has_new_selection {
        let listed = |items: &[String], none: &str| if items.is_empty() { none.to_owned() } else { items.join(", ") };
        let (only, skip) = (listed(&new.selection.only, "all parts"), listed(&new.selection.skip, "none"));
        described.push(format!("takes {only} and skips {skip}"));
    }
    if old.agents != new.agents && !new.agents.is_empty() {
        described.push(format!("is only for {}", new.agents.join(", ")));
    }
    // A guard that is confined may cease to work, so that needs a yes too.
    described.extend(new.confinement.changes_from(&old.confinement));
    SettingChanges { described, unchanged: old, unasked, has_new_selection }
}

/// Puts off changes that nobody can approve, and returns the step that is left to the user.
///
/// It fails if `is_strict`, or if the pack cannot work without one of the options.
pub fn postpone(
    pending: &mut PendingInstall,
    changes: &SettingChanges,
    now: &Options,
    is_strict: bool,
) -> Result<Option<String>> {
    let Some(listed) = pending.listed.as_mut().filter(|_| !changes.described.is_empty()) else { return Ok(None) };
    let (name, described) = (&pending.candidate.name, changes.described.join("; "));
    let refusal = format!("{LIST_FILE} changes settings of {name}, which needs your approval: {described}");
    let missing = options::missing(&pending.candidate.pack.manifest, now);
    if is_strict || missing.iter().any(|name| listed.settings.options.contains_key(*name)) {
        return Err(Error::new(Code::NotApproved, refusal).hint("run `pack install` in a terminal, or add `--yes`"));
    }
    listed.settings.clone_from(&changes.unchanged);
    Ok(Some(format!("run `pack install` in a terminal, or with `--yes`: {refusal}")))
}

/// Carries the listed settings that have changed into the pack's options. What the user has set besides stays.
pub fn take(context: &Context<'_>, pending: &mut PendingInstall, changes: &SettingChanges, used: Option<&Use>) {
    let Some(Listed { settings: Settings { agents, options, selection, confinement }, .. }) = &pending.listed else {
        pending.candidate.selection = used.map(|used| used.release.selection.clone()).unwrap_or_default();
        return;
    };
    let earlier = taken(used);
    let changed = options.iter().filter(|(name, value)| earlier.options.get(*name) != Some(value));
    pending.options.values = changed.map(|(name, value)| (name.clone(), value.clone())).collect();
    pending.options.unasked.clone_from(&changes.unasked);
    pending.options.unset = earlier.options.into_keys().filter(|name| !options.contains_key(name)).collect();
    if pending.options.agents.is_empty() && *agents != earlier.agents {
        let (known, unknown): (Vec<_>, Vec<_>) = agents.iter().cloned().partition(|id| context.agents.get(id).is_ok());
        for id in unknown {
            context.progress.warn(&format!("{LIST_FILE} names the agent `{id}`, which is not known here"));
        }
        pending.options.agents = known;
    }
    pending.options.listed_confinement = (*confinement != earlier.confinement).then(|| {
        let own = used.map(|used| &used.confinement.grants - &earlier.confinement.grants).unwrap_or_default();
        let sandbox = confinement
            .sandbox
            .or(used.and_then(|used| used.confinement.sandbox).filter(|_| earlier.confinement.sandbox.is_none()));
        Confinement { sandbox, grants: &own | &confinement.grants }
    });
    let own = used.filter(|_| *selection == earlier.selection).map(|used| &used.intended().selection);
    pending.candidate.selection = own.unwrap_or(selection).clone();
    // A choice of components that the user has approved counts as one that they typed.
    let is_approved = changes.has_new_selection && *selection != changes.unchanged.selection;
    pending.options.selection = is_approved.then(|| selection.clone());
}
