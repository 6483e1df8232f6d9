//! One store of each kind, as seen from one folder.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::files::{FilesStore, FilesTransaction};
use super::interface::{Access, Store, Transaction};
use super::shared::{SharedStore, moves};
use crate::error::{Error, Result};
use crate::plan::model::StoreKind;
use crate::plan::{CliFlavor, Paths};
use crate::sys::Progress;

/// Opens transactions on the stores, and remembers whether a plan had to be left out.
pub struct Stores<'a> {
    files: FilesStore,
    shared: SharedStore<'a>,
    paths: Rc<Paths>,
    flavor: CliFlavor,
    progress: &'a dyn Progress,
    /// The warnings about plans that were left out, so that each is given once.
    skipped: RefCell<BTreeSet<String>>,
}

impl<'a> Stores<'a> {
    /// Opens nothing yet.
    pub fn new(paths: &Rc<Paths>, flavor: CliFlavor, progress: &'a dyn Progress) -> Self {
        Self {
            files: FilesStore::new(Rc::clone(paths)),
            shared: SharedStore::new(Rc::clone(paths), progress),
            paths: Rc::clone(paths),
            flavor,
            progress,
            skipped: RefCell::default(),
        }
    }

    fn get(&self, kind: StoreKind) -> &dyn Store {
        match kind {
            StoreKind::Files => &self.files,
            StoreKind::Shared => &self.shared,
        }
    }

    pub fn exists(&self, kind: StoreKind) -> bool {
        self.get(kind).exists()
    }

    /// Makes the shared store's database, if it is not there.
    pub fn create_database(&self) -> Result<()> {
        self.shared.database(Access::Create).map(drop)
    }

    /// Runs `work` in one transaction, which is committed if it succeeds. `None` if the store is not there.
    pub(in crate::plan) fn transact<T>(
        &self,
        kind: StoreKind,
        access: Access,
        work: impl FnOnce(&mut dyn Transaction) -> Result<T>,
    ) -> Result<Option<T>> {
        let is_write = access != Access::Read;
        let _span = is_write.then(|| tracing::debug_span!("write", store = %kind).entered());
        let Some(mut transaction) = self.get(kind).begin(access)? else {
            tracing::trace!(store = %kind, "the store is not there");
            return Ok(None);
        };
        let result = work(&mut *transaction);
        for error in transaction.take_unreadable() {
            self.note_skipped(format!("a {} is left out: {error}", self.flavor.noun()));
        }
        let value = result?;
        if is_write {
            transaction.commit()?;
        }
        Ok(Some(value))
    }

    /// All that `look` finds in the stores that this flavor sees.
    pub(in crate::plan) fn gather<T>(
        &self,
        mut look: impl FnMut(StoreKind, &mut dyn Transaction) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut found = Vec::new();
        for kind in self.flavor.stores() {
            let part = self.transact(kind, Access::Read, |transaction| look(kind, transaction))?.unwrap_or_default();
            // Most lists come from one store, and need not be copied.
            if found.is_empty() { found = part } else { found.extend(part) }
        }
        Ok(found)
    }

    /// Moves the plan `id` between two stores, so that a kill at any step leaves it whole in exactly one.
    ///
    /// `copy` is given a transaction on `from` and one on `to`, and writes the plan to the second.
    pub(in crate::plan) fn transfer<T>(
        &self,
        id: &str,
        from: StoreKind,
        to: StoreKind,
        copy: impl FnOnce(&mut dyn Transaction, &mut dyn Transaction) -> Result<T>,
    ) -> Result<T> {
        let is_to_files = match (from, to) {
            (StoreKind::Shared, StoreKind::Files) => true,
            (StoreKind::Files, StoreKind::Shared) => false,
            (StoreKind::Files, StoreKind::Files) | (StoreKind::Shared, StoreKind::Shared) => {
                return Err(Error::failed(format!("the plan is already in the {to} store")));
            }
        };
        let unavailable = || Error::failed("a store could not be made");
        let state = &self.paths.state;
        let database = self.shared.database(Access::Create)?.ok_or_else(unavailable)?;
        let mut files = FilesTransaction::begin(&self.paths, state, Access::Create)?.ok_or_else(unavailable)?;
        let mut shared = moves::begin_settled(database, &self.paths, Some(state), Access::Write)?;
        let copied = if is_to_files { copy(&mut shared, &mut files)? } else { copy(&mut files, &mut shared)? };
        if !is_to_files {
            files.remove_plan(id)?;
        }
        moves::start(&shared, id, state)?;
        shared.commit()?;
        database.checkpoint();
        let committed = files.commit();
        moves::settle(database, id, state)?;
        committed.map(|()| copied)
    }

    /// Warns, once, that a plan is left out of a listing.
    pub(in crate::plan) fn note_skipped(&self, warning: String) {
        if !self.skipped.borrow().contains(&warning) {
            self.progress.warn(&warning);
            self.skipped.borrow_mut().insert(warning);
        }
    }

    /// Whether any listing so far has left a plan out.
    pub fn has_skipped(&self) -> bool {
        !self.skipped.borrow().is_empty()
    }
}
