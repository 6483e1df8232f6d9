//! Wanted wiring, compared with the receipts and the disk → the changes to make. It only reads.

mod configs;
mod files;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

pub use self::configs::malformed;
use super::disk_view::{Disk, Found};
use super::receipts::{Key, Ledger, Receipt};
use super::wiring::Wanted;
use crate::edit::{Edit, Transaction};
use crate::error::Result;
use crate::state::{ScopeKey, State};
use crate::sys::Env;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    pub action: Action,
    pub path: PathBuf,
    /// The entry, if the change is inside a config.
    pub entry: Option<String>,
    /// How the disk departs from the receipt.
    pub drift: Option<Drift>,
    /// Where the user's version was copied before it was replaced.
    pub backup: Option<PathBuf>,
    /// Whether we still have a receipt for what was kept, so that a later command can replace it.
    #[serde(skip)]
    pub stays_on_record: bool,
}

impl Change {
    pub fn describe(&self, env: &Env) -> String {
        let entry = self.entry.as_ref().map(|entry| format!("`{entry}` in ")).unwrap_or_default();
        format!("{entry}`{}`", env.show(&self.path))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Delete,
    /// It would have been changed, but is the user's now.
    Keep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Drift {
    Missing,
    Edited,
    Tracked,
}

pub struct Reconciler<'a> {
    pub disk: &'a dyn Disk,
    /// The scopes whose wants are complete. Other scopes keep what they hold.
    pub scopes: &'a BTreeSet<ScopeKey>,
    pub frozen: &'a BTreeSet<(ScopeKey, String)>,
    pub state: &'a State,
    pub follow_ups: &'a [(PathBuf, Edit)],
    /// Where copies of the user's edits go.
    pub backups: &'a Path,
    pub discard_edits: bool,
    pub transaction: &'a mut Transaction,
    pub changes: &'a mut Vec<Change>,
}

/// One key, as the receipts have it and as it is wanted. At least one of the two is there.
struct Case<'a> {
    key: &'a Key,
    receipt: Option<&'a Receipt>,
    wanted: Option<&'a Wanted>,
    holders: BTreeSet<ScopeKey>,
    in_project: bool,
    /// Whether its pack is switched off, not removed. What the user edited then stays on record.
    is_only_off: bool,
}

impl Case<'_> {
    fn pack(&self) -> Option<String> {
        self.wanted.map_or_else(|| self.receipt?.pack.clone(), |wanted| wanted.pack.clone())
    }

    fn empty_receipt(&self) -> Receipt {
        Receipt { pack: self.pack(), holders: self.holders.clone(), ..Receipt::default() }
    }
}

impl Reconciler<'_> {
    /// Adds the changes for one site to the transaction, and returns its receipts as they will be.
    pub fn reconcile(&mut self, ledger: &Ledger, wanted: &BTreeMap<Key, Wanted>, in_project: bool) -> Result<Ledger> {
        let mut next = Ledger::default();
        let follow_ups = self.follow_ups;
        let mut by_config: BTreeMap<&Path, Vec<Case<'_>>> = BTreeMap::new();
        for key in ledger.items.keys().chain(wanted.keys()).collect::<BTreeSet<_>>() {
            let (receipt, wanted) = (ledger.items.get(key), wanted.get(key));
            let held = |by: &dyn Fn(&ScopeKey) -> bool| {
                receipt
                    .iter()
                    .flat_map(|receipt| &receipt.holders)
                    .filter(|holder| by(holder))
                    .cloned()
                    .collect::<BTreeSet<_>>()
            };
            let pack = receipt.and_then(|receipt| receipt.pack.as_ref());
            let is_frozen = |holder: &ScopeKey| {
                self.frozen.iter().any(|(scope, frozen)| scope == holder && pack.is_none_or(|pack| pack == frozen))
            };
            let others = held(&|holder| !self.scopes.contains(holder) || is_frozen(holder));
            let dormant = held(&|holder| {
                wanted.is_none()
                    && pack.is_some_and(|pack| self.state.find_use(holder, pack).is_some_and(|used| !used.on))
            });
            let holders = others.iter().chain(wanted.iter().flat_map(|wanted| &wanted.holders)).cloned().collect();
            // What a project borrows from the global scope stays as the global scope has it.
            let is_borrowed =
                others.contains(&ScopeKey::Global) && receipt.is_some_and(|receipt| receipt.pack.is_some());
            if let Some(receipt) = receipt.filter(|_| is_borrowed || (wanted.is_none() && !others.is_empty())) {
                next.items.insert(key.clone(), Receipt { holders, ..receipt.clone() });
                continue;
            }
            let case = Case {
                key,
                receipt,
                wanted,
                is_only_off: !dormant.is_empty(),
                holders: if dormant.is_empty() { holders } else { dormant },
                in_project,
            };
            if key.is_in_config() {
                by_config.entry(&key.path).or_default().push(case);
            } else if let Some(receipt) = self.files(&case)? {
                next.items.insert(key.clone(), receipt);
            }
        }
        follow_ups.iter().filter(|_| !in_project).for_each(|(path, _)| _ = by_config.entry(path).or_default());
        next.configs = ledger.configs.clone();
        for (path, cases) in by_config {
            self.config(path, &cases, &mut next)?;
        }
        let paths: BTreeSet<_> = next.items.keys().map(|key| &key.path).collect();
        let dropped = next.configs.extract_if(.., |path, _| !paths.contains(path));
        self.transaction.prunings.extend(dropped.flat_map(|(_, (file, _))| file.leaves));

        let above: BTreeSet<_> = paths.iter().flat_map(|path| path.ancestors().skip(1)).collect();
        for folder in &above {
            if ledger.folders.contains(*folder) || self.disk.find(folder)? == Found::Nothing {
                next.folders.insert(folder.to_path_buf());
            }
        }
        self.transaction.prunings.extend(ledger.folders.difference(&next.folders).cloned());
        Ok(next)
    }

    fn note(&mut self, case: &Case<'_>, action: Action, path: &Path, drift: Option<Drift>) -> &mut Change {
        self.changes.push_mut(Change {
            action,
            path: path.to_owned(),
            entry: None,
            drift,
            backup: None,
            stays_on_record: case.wanted.is_some() || case.is_only_off,
        })
    }

    /// Copies the user's version of `path` into our folder. Returns where.
    fn back_up(&mut self, path: &Path, bytes: Vec<u8>) -> PathBuf {
        let copy = self.backups.join(
            path.components().filter(|part| matches!(part, std::path::Component::Normal(_))).collect::<PathBuf>(),
        );
        if self.transaction.puts.iter().all(|put| put.path != copy) {
            self.transaction.puts.push(crate::edit::Put::record(copy.clone(), bytes));
        }
        copy
    }
}
