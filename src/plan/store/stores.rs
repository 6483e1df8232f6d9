//! One store of each kind, as seen from one folder.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use strum::VariantArray;

use super::files::FilesStore;
use super::interface::{Access, Store, Transaction, again_if_cut_off};
use super::postgres::PostgresStore;
use super::shared::SharedStore;
use super::transfer::Mover;
use crate::error::{Code, Error, Result};
use crate::plan::model::StoreKind;
use crate::plan::{CliFlavor, Paths};
use crate::sys::{Env, Progress};

/// Opens transactions on the stores, and remembers whether a plan had to be left out.
pub struct Stores<'a> {
    files: FilesStore,
    shared: SharedStore<'a>,
    postgres: PostgresStore<'a>,
    paths: Rc<Paths>,
    flavor: CliFlavor,
    progress: &'a dyn Progress,
    /// The warnings about plans that were left out, so that each is given once.
    skipped: RefCell<BTreeSet<String>>,
    is_postgres_left_out: Cell<bool>,
}

impl<'a> Stores<'a> {
    /// Opens nothing yet.
    pub fn new(env: &'a Env, paths: &Rc<Paths>, flavor: CliFlavor, progress: &'a dyn Progress) -> Self {
        Self {
            files: FilesStore::new(Rc::clone(paths)),
            shared: SharedStore::new(Rc::clone(paths), progress),
            postgres: PostgresStore::new(env, Rc::clone(paths)),
            is_postgres_left_out: Cell::new(false),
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
            StoreKind::Postgres => &self.postgres,
        }
    }

    fn mover(&self) -> Mover<'_> {
        Mover { files: &self.files, shared: &self.shared, postgres: &self.postgres, paths: &self.paths }
    }

    /// The stores that this flavor works on here.
    pub fn kinds(&self) -> Vec<StoreKind> {
        let is_in_use = |kind| kind != StoreKind::Postgres || (self.postgres.exists() && !self.is_postgres_left_out());
        StoreKind::VARIANTS.iter().copied().filter(|kind| self.flavor.sees(*kind) && is_in_use(*kind)).collect()
    }

    /// The store for a plan that many agents work on: PostgreSQL once the project is connected.
    pub fn for_sharing(&self) -> StoreKind {
        if self.postgres.exists() { StoreKind::Postgres } else { StoreKind::Shared }
    }

    /// Gives PostgreSQL only a moment to answer.
    pub fn hurry(&self) {
        self.postgres.is_hurried.set(true);
    }

    /// Leaves PostgreSQL out of `kinds` from now on, since it has failed.
    pub fn leave_out_postgres(&self) {
        self.is_postgres_left_out.set(true);
    }

    pub fn is_postgres_left_out(&self) -> bool {
        self.is_postgres_left_out.get()
    }

    /// A text that is different after each change to any store.
    pub fn revision(&self) -> Result<String> {
        Ok(self.gather(|_, transaction| Ok(vec![transaction.revision()?]))?.join(" "))
    }

    pub fn exists(&self, kind: StoreKind) -> bool {
        self.get(kind).exists()
    }

    /// Makes the shared store's database, if it is not there.
    pub fn create_database(&self) -> Result<()> {
        self.shared.database(Access::Create).map(drop)
    }

    /// Runs `work` in one transaction, which is committed if it succeeds. `None` if the store is not there.
    ///
    /// If the connection to a database breaks before the commit, `work` runs again from the start.
    pub(in crate::plan) fn transact<T>(
        &self,
        kind: StoreKind,
        access: Access,
        mut work: impl FnMut(&mut dyn Transaction) -> Result<T>,
    ) -> Result<Option<T>> {
        let mut value = None;
        let is_there = self.run(kind, access, &mut |transaction| work(transaction).map(|new| value = Some(new)))?;
        Ok(value.filter(|_| is_there))
    }

    /// The body of `transact`, compiled once for all of its callers. Returns whether the store is there.
    fn run(
        &self,
        kind: StoreKind,
        access: Access,
        work: &mut dyn FnMut(&mut dyn Transaction) -> Result<()>,
    ) -> Result<bool> {
        let is_write = access != Access::Read;
        let _span = is_write.then(|| tracing::debug_span!("write", store = %kind).entered());
        again_if_cut_off(|| {
            let Some(mut transaction) = self.mover().begin_settled(self.get(kind), access)? else {
                tracing::trace!(store = %kind, "the store is not there");
                return if access == Access::Create { Err(not_connected()) } else { Ok(false) };
            };
            let result = work(&mut *transaction);
            transaction.take_repairs().iter().for_each(|repair| self.progress.warn(repair));
            for error in transaction.take_unreadable() {
                self.note_skipped(format!("a {} is left out: {error}", self.flavor.noun()));
            }
            result?;
            if is_write {
                transaction.commit()?;
            }
            Ok(true)
        })
    }

    /// All that `look` finds in the stores that this flavor sees.
    pub(in crate::plan) fn gather<T>(
        &self,
        mut look: impl FnMut(StoreKind, &mut dyn Transaction) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut found = Vec::new();
        for kind in self.kinds() {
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
        if to == StoreKind::Postgres && !self.postgres.exists() {
            return Err(not_connected());
        }
        self.mover().transfer(id, from, to, copy)
    }

    /// Warns, once, that a plan is left out of a listing.
    pub(in crate::plan) fn note_skipped(&self, warning: String) {
        if !self.skipped.borrow().contains(&warning) {
            self.progress.warn(&warning);
            self.skipped.borrow_mut().insert(warning);
        }
    }

    /// The warnings about plans that listings have left out.
    pub fn skipped(&self) -> Vec<String> {
        self.skipped.borrow().iter().cloned().collect()
    }

    /// Whether any listing so far has left a plan out.
    pub fn has_skipped(&self) -> bool {
        !self.skipped.borrow().is_empty()
    }
}

/// Only PostgreSQL cannot be made when it is asked for.
fn not_connected() -> Error {
    Error::new(Code::NotFound, "this project is not connected to PostgreSQL").hint("run: pack plan connect URL")
}
