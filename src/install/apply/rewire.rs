//! Running the `wiring` and `reconcile` stages for the scopes that a draft has touched.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::adapters::Pointer;
use crate::edit::Transaction;
use crate::error::{Error, Result};
use crate::files::stored::Stored;
use crate::install::context::Context;
use crate::install::disk_view::DiskView;
use crate::install::draft::Draft;
use crate::install::receipts::{Ledger, Site};
use crate::install::reconcile::{Change, Reconciler, malformed};
use crate::install::wiring::{self, Unreadable, Wiring};
use crate::state::{Project, ScopeKey};
use crate::sys::{Dirs, Env};
use crate::text;

/// Reads the receipts of the touched scopes, following projects, worktrees and links that have moved.
pub(super) fn load_receipts(dirs: &Dirs, draft: &mut Draft) -> Result<BTreeMap<Site, Ledger>> {
    let mut ledgers = BTreeMap::new();
    if draft.rewire.scopes.is_empty() {
        return Ok(ledgers);
    }
    let user = Ledger::load(dirs, &Site::User)?;
    if draft.rewire.scopes.contains(&ScopeKey::Global) {
        // A project that has borrowed a global entry needs its own once that one changes or goes.
        let receipts = user.items.values().filter(|receipt| receipt.pack.is_some());
        let global = receipts.filter(|receipt| receipt.holders.contains(&ScopeKey::Global));
        draft
            .rewire
            .scopes
            .extend(global.flat_map(|receipt| &receipt.holders).filter(|key| !key.has_vanished()).cloned());
    }
    ledgers.insert(Site::User, user);
    draft.follow_worktrees();
    for key in draft.rewire.scopes.iter().filter(|key| **key != ScopeKey::Global) {
        // A project that has vanished keeps its receipts, for when it turns up under another path.
        if !key.has_vanished() || draft.state.uses_in(key).is_empty() {
            let site = Site::Project(key.clone());
            ledgers.insert(site.clone(), Ledger::load(dirs, &site)?);
        }
    }
    for moved in &draft.rewire.moves {
        let rebase = |path: &Path, _| {
            Some(path.strip_prefix(&moved.from).map_or_else(|_| path.to_owned(), |rest| moved.to.join(rest)))
        };
        let old = std::mem::take(ledgers.entry(Site::Project(moved.from_scope.clone())).or_default());
        let mut ledger = old.relocate(rebase);
        for receipt in ledger.items.values_mut() {
            receipt.holders = [moved.to_scope.clone()].into();
        }
        ledgers.entry(Site::Project(moved.to_scope.clone())).or_default().absorb(ledger);
    }
    for (site, ledger) in &mut ledgers {
        let worktrees =
            |key| draft.state.scopes.get(key).into_iter().flat_map(|scope| scope.worktrees.values().cloned());
        let bounds = match site {
            Site::Project(key) => Some(Vec::from_iter(worktrees(key))),
            Site::User => None,
        };
        *ledger = std::mem::take(ledger).follow_links(bounds.as_deref());
    }
    Ok(ledgers)
}

/// Brings each touched scope's record of the binary and of its worktrees up to date. Returns how each points at `pack`.
pub(super) fn refresh_scopes(env: &Env, draft: &mut Draft) -> Result<BTreeMap<ScopeKey, Pointer>> {
    let mut pointers = BTreeMap::new();
    for (key, scope) in &mut draft.state.scopes {
        if draft.rewire.scopes.contains(key) && !key.has_vanished() {
            let pointer = Pointer::new(env, Some(&scope.binary))?;
            scope.binary.clone_from(&pointer.binary);
            scope.worktrees.retain(|_, root| Project::at(key, root).is_some());
            pointers.insert(key.clone(), pointer);
        }
    }
    Ok(pointers)
}

/// Works out the wiring that is wanted, and adds to `transaction` the changes that make it so, with their receipts.
pub(super) fn rewire(
    context: &Context<'_>,
    draft: &Draft,
    pointers: &BTreeMap<ScopeKey, Pointer>,
    ledgers: &BTreeMap<Site, Ledger>,
    transaction: &mut Transaction,
) -> Result<(Wiring, Vec<Change>)> {
    let (dirs, disk) = (&context.env.dirs, DiskView::default());
    let wiring = wiring::wanted(context, draft, pointers, &disk, ledgers)?;
    if let Some(config) = wiring.unreadable.iter().find(|config| is_needed(config, draft, &wiring)) {
        return Err(unreadable_config(context, draft, config));
    }

    let _timed = tracing::debug_span!("reconcile").entered();
    let mut changes = Vec::new();
    let backups = dirs.data.join("edits").join(jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ").to_string());
    for (site, ledger) in ledgers {
        let mut reconciler = Reconciler {
            disk: &disk,
            scopes: &draft.rewire.scopes,
            frozen: &wiring.frozen,
            state: &draft.state,
            follow_ups: &wiring.follow_ups,
            backups: &backups,
            discard_edits: context.discard_edits,
            transaction,
            changes: &mut changes,
        };
        let next =
            reconciler.reconcile(ledger, wiring.wanted.get(site).unwrap_or(&BTreeMap::new()), *site != Site::User)?;
        let bytes = (next != Ledger::default()).then(|| next.to_bytes()).transpose()?;
        transaction.keep_record(Ledger::path(dirs, site), bytes)?;
    }
    for change in &changes {
        tracing::debug!(action = ?change.action, path = %change.path.display(), drift = ?change.drift, "change");
    }
    Ok((wiring, changes))
}

/// Whether a pack that this command sets needs the unreadable `config`. Other packs' configs do not stop it.
fn is_needed(config: &Unreadable, draft: &Draft, wiring: &Wiring) -> bool {
    let is_set =
        |scope: &ScopeKey, pack: &str| draft.summary.changed.iter().any(|set| (&set.0, &*set.1) == (scope, pack));
    match &config.scope {
        Some(scope) => is_set(scope, &config.pack),
        None => wiring.placements.iter().any(|placed| {
            placed.agent == config.agent
                && placed.capability.kind.uses_dispatcher()
                && is_set(&placed.scope, &placed.pack)
        }),
    }
}

/// The error for `config`, which says how to go on without its agent.
fn unreadable_config(context: &Context<'_>, draft: &Draft, config: &Unreadable) -> Error {
    let uses = draft.summary.changed.iter().filter_map(|(scope, name)| draft.state.find_use(scope, name));
    let others: BTreeSet<_> = uses.flat_map(|used| &used.agents).filter(|id| **id != config.agent).collect();
    let others = if others.is_empty() { "OTHER".to_owned() } else { text::join(others, ",") };
    let name = context.agents.get(&config.agent).map_or(&*config.agent, |agent| &agent.name);
    malformed(&config.path, &config.fault).hint(format!("fix that line, or leave {name} out with `--agent {others}`"))
}
