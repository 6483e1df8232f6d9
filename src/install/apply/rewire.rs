//! Running the `wiring` and `reconcile` stages for the scopes that a draft has touched.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{links, plugin_leftovers};
use crate::adapters::Pointer;
use crate::edit::Transaction;
use crate::error::{Error, Result};
use crate::files::{self, stored::Stored};
use crate::install::context::Context;
use crate::install::disk_view::{Disk, DiskView};
use crate::install::draft::Draft;
use crate::install::receipts::{Receipts, Site};
use crate::install::recognize;
use crate::install::reconcile::{self, Change, malformed};
use crate::install::wiring::{self, Unreadable, Wiring};
use crate::state::origin::Mark;
use crate::state::{Project, ScopeKey};
use crate::sys::{Dirs, Env};
use crate::text;

/// Reads the receipts of the touched scopes, following projects, worktrees and links that have moved.
pub(super) fn load_receipts(dirs: &Dirs, draft: &mut Draft) -> Result<BTreeMap<Site, Receipts>> {
    let mut by_site = BTreeMap::new();
    if draft.rewire.scopes.is_empty() {
        return Ok(by_site);
    }
    let user = Receipts::load(dirs, &Site::User)?;
    if draft.rewire.scopes.contains(&ScopeKey::Global) {
        // A project that has borrowed a global entry needs its own once that one changes or goes.
        let receipts = user.items.values().filter(|receipt| receipt.pack.is_some());
        let global = receipts.filter(|receipt| receipt.holders.contains(&ScopeKey::Global));
        draft
            .rewire
            .scopes
            .extend(global.flat_map(|receipt| &receipt.holders).filter(|key| !key.has_vanished()).cloned());
    }
    by_site.insert(Site::User, user);
    draft.follow_worktrees();
    for key in draft.rewire.scopes.iter().filter(|key| **key != ScopeKey::Global) {
        // A project that has vanished keeps its receipts, for when it turns up under another path.
        if !key.has_vanished() || draft.state.uses_in(key).is_empty() {
            let site = Site::Project(key.clone());
            by_site.insert(site.clone(), Receipts::load(dirs, &site)?);
        }
    }
    for moved in &draft.rewire.moves {
        let rebase = |path: &Path, _| {
            Some(path.strip_prefix(&moved.from).map_or_else(|_| path.to_owned(), |rest| moved.to.join(rest)))
        };
        let old = std::mem::take(by_site.entry(Site::Project(moved.from_scope.clone())).or_default());
        let mut receipts = old.relocate(rebase);
        for receipt in receipts.items.values_mut() {
            receipt.holders = [moved.to_scope.clone()].into();
        }
        by_site.entry(Site::Project(moved.to_scope.clone())).or_default().absorb(receipts);
    }
    for (site, receipts) in &mut by_site {
        let worktrees =
            |key| draft.state.scopes.get(key).into_iter().flat_map(|scope| scope.worktrees.values().cloned());
        let bounds = match site {
            Site::Project(key) => Some(Vec::from_iter(worktrees(key))),
            Site::User => None,
        };
        *receipts = std::mem::take(receipts).follow_links(bounds.as_deref());
    }
    Ok(by_site)
}

/// Brings each touched scope's record of the binary and of its worktrees up to date. Returns how each points at `pack`.
pub(super) fn refresh_scopes(env: &Env, draft: &mut Draft) -> Result<BTreeMap<ScopeKey, Pointer>> {
    let mut pointers = BTreeMap::new();
    // A new scope has no record yet, and starts from what the others name.
    let mut recorded = draft.state.scopes.values().map(|scope| scope.binary.clone());
    let usual = recorded.find(|binary| binary.is_absolute());
    for (key, scope) in &mut draft.state.scopes {
        if draft.rewire.scopes.contains(key) && !key.has_vanished() {
            let pointer = Pointer::new(env, Some(&*scope.binary).filter(|it| it.is_absolute()).or(usual.as_deref()))?;
            scope.binary.clone_from(&pointer.binary);
            scope.worktrees.retain(|_, root| Project::at(key, root).is_some());
            let plain_folder =
                key.folder().and_then(|folder| Project::at(key, folder)).filter(|it| it.checkout.is_none());
            scope.folder_identity =
                plain_folder.filter(|it| scope.has_wired(&it.root)).and_then(|it| files::identity(&it.root));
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
    mut by_site: BTreeMap<Site, Receipts>,
    transaction: &mut Transaction,
) -> Result<(Wiring, Vec<Change>)> {
    let (dirs, disk) = (&context.env.dirs, DiskView::without(&draft.taken));
    let recognized = recognize::add_receipts(context, draft, &disk, &mut by_site)?;
    let mut wiring = wiring::wanted(context, draft, pointers, &disk, &by_site, &recognized)?;
    for (site, receipts) in &mut by_site {
        receipts.items.retain(|key, _| !recognized.doubtful.contains(key) || wiring.is_wanted(site, key));
    }
    if let Some(config) = wiring.unreadable.iter().find(|config| is_needed(config, draft, &wiring)) {
        return Err(unreadable_config(context, draft, config));
    }

    let claim = |receipts| plugin_leftovers::claim(context, draft, &disk, &wiring, receipts);
    let retired = by_site.get_mut(&Site::User).map(claim).transpose()?.unwrap_or_default();
    let _timed = tracing::debug_span!("reconcile").entered();
    let inputs = reconcile::Inputs {
        disk: &disk,
        state: &draft.state,
        scopes: &draft.rewire.scopes,
        lost_packs: &wiring.lost_packs,
        trust_renames: &wiring.trust_renames,
        discard_edits: context.discard_edits,
    };
    let backups = dirs.data.join("edits").join(jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ").to_string());
    let (mut output, nothing) = (reconcile::Output::new(transaction, backups), BTreeMap::new());
    for (site, receipts) in &by_site {
        let wanted = wiring.wanted.get(site).unwrap_or(&nothing);
        let next = reconcile::reconcile(&inputs, receipts, wanted, *site != Site::User, &mut output)?;
        let bytes = (next != Receipts::default()).then(|| next.to_bytes()).transpose()?;
        if let Site::Project(scope) = site {
            wiring.links.extend(links::update(dirs, scope, &disk, receipts, &next, &mut output)?);
        }
        if let Some(spare) = Receipts::spare_path(dirs, site).filter(|spare| disk.is_writable(spare)) {
            output.transaction.keep_spare(spare, bytes.clone(), &dirs.cache);
        }
        output.transaction.keep_record(Receipts::path(dirs, site), bytes)?;
    }
    retired.clear(&disk, &mut output);
    let mut changes = output.changes;
    // The mark changes nothing for any agent.
    changes.retain(|change| !change.entry.as_ref().is_some_and(|line| line.starts_with(Mark::OPENING)));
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
