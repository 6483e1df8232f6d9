//! Moving a plan between two stores, so that a kill at any step leaves it whole in exactly one.
//!
//! `shared::moves` records a move between the two stores of this machine. A move to or from PostgreSQL is recorded in
//! a file beside the shared store. While that file exists, the plan lives in PostgreSQL if it is there, since other
//! machines may have gone on with it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::files::{FilesStore, FilesTransaction};
use super::interface::{Access, Store, Transaction};
use super::postgres::PostgresStore;
use super::shared::{SharedStore, moves};
use crate::error::{Code, Error, Result};
use crate::files::{self, stored::Stored};
use crate::plan::Paths;
use crate::plan::model::StoreKind;

pub struct Mover<'a> {
    pub files: &'a FilesStore,
    pub shared: &'a SharedStore<'a>,
    pub postgres: &'a PostgresStore<'a>,
    pub paths: &'a Paths,
}

/// A plan on its way between PostgreSQL and a store of this machine.
#[derive(PartialEq, Serialize, Deserialize)]
struct Moving {
    plan: String,
    /// The state folder; `None` for the shared store.
    state: Option<PathBuf>,
    database: String,
}

impl Stored for Moving {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "delete it; `pack plan list` then says if a plan is in two stores";
}

impl Mover<'_> {
    fn record_path(&self) -> PathBuf {
        self.paths.database.with_extension("moving")
    }

    /// Starts a transaction on `store`, after settling any move that a kill has left undone.
    pub fn begin_settled<'s>(&self, store: &'s dyn Store, access: Access) -> Result<Option<Box<dyn Transaction + 's>>> {
        loop {
            let transaction = store.begin(access)?;
            if !self.record_path().exists() {
                return Ok(transaction);
            }
            drop(transaction);
            self.settle()?;
        }
    }

    /// `copy` is given a transaction on `from` and one on `to`, and writes the plan to the second.
    pub fn transfer<T>(
        &self,
        id: &str,
        from: StoreKind,
        to: StoreKind,
        copy: impl FnOnce(&mut dyn Transaction, &mut dyn Transaction) -> Result<T>,
    ) -> Result<T> {
        let local = match (from, to) {
            _ if from == to => return Err(Error::failed(format!("the plan is already in the {to} store"))),
            (StoreKind::Postgres, local) | (local, StoreKind::Postgres) => local,
            _ => return self.transfer_on_this_machine(id, to == StoreKind::Files, copy),
        };
        let state = (local == StoreKind::Files).then(|| self.paths.state.clone());
        let store: &dyn Store = if state.is_some() { self.files } else { self.shared };
        let database = self.postgres.database()?.ok_or_else(unavailable)?;
        let mut here = self.begin_settled(store, Access::Create)?.ok_or_else(unavailable)?;
        let mut there = database.begin_move()?;
        if self.record_path().exists() {
            return Err(Error::new(Code::Raced, "another plan is being moved").hint("try again"));
        }
        let (source, target): (&mut dyn Transaction, &mut dyn Transaction) =
            if from == local { (&mut *here, &mut there) } else { (&mut there, &mut *here) };
        let copied = copy(source, target)?;
        source.remove_plan(id)?;
        let moving = Moving { plan: id.to_owned(), state, database: database.name() };
        files::replace_durably(&self.record_path(), moving.to_bytes()?)?;
        let committed = target.commit().and_then(|()| {
            if from != local {
                self.make_durable(&moving)?;
            }
            source.commit()
        });
        drop((here, there));
        committed.and(self.settle()).map(|()| copied)
    }

    /// Puts this machine's copy on the disk for good, before PostgreSQL's is deleted.
    fn make_durable(&self, moving: &Moving) -> Result<()> {
        if let Some(state) = &moving.state {
            files::sync_folder(&state.join("packs"));
        } else if let Some(database) = self.shared.database(Access::Write)? {
            database.checkpoint();
        }
        Ok(())
    }

    /// Ends the recorded move, if there is one. Taking both locks waits for a mover that is still at work.
    fn settle(&self) -> Result<()> {
        let path = self.record_path();
        let Some(moving) = Moving::read(&path)? else { return Ok(()) };
        let unfinished = |error: Error| {
            let error =
                error.within(format!("the move of the plan {} was interrupted, and cannot be ended", moving.plan));
            error.hint(format!(
                "connect to {}, or delete `{}` to keep any copy that is here",
                moving.database,
                path.display()
            ))
        };
        let database =
            self.postgres.database().map_err(unfinished)?.filter(|database| database.name() == moving.database);
        let database =
            database.ok_or_else(|| unfinished(Error::new(Code::Conflict, "its database is not the one in use")))?;
        let here = match &moving.state {
            Some(state) => FilesTransaction::begin(self.paths, state, Access::Write)?.map(|files| Box::new(files) as _),
            None => self.shared.begin(Access::Write)?,
        };
        let mut there = database.begin(Access::Write).map_err(unfinished)?;
        if Moving::read(&path)?.as_ref() != Some(&moving) {
            return Ok(());
        }
        if let Some(mut here) = here
            && there.plan(&moving.plan)?.is_some()
            && here.plan(&moving.plan)?.is_some()
        {
            here.remove_plan(&moving.plan)?;
            here.commit()?;
        }
        Ok(fs_err::remove_file(path)?)
    }

    fn transfer_on_this_machine<T>(
        &self,
        id: &str,
        is_to_files: bool,
        copy: impl FnOnce(&mut dyn Transaction, &mut dyn Transaction) -> Result<T>,
    ) -> Result<T> {
        let state = &self.paths.state;
        let database = self.shared.database(Access::Create)?.ok_or_else(unavailable)?;
        let mut files = FilesTransaction::begin(self.paths, state, Access::Create)?.ok_or_else(unavailable)?;
        let mut shared = moves::begin_settled(database, self.paths, Some(state), Access::Write)?;
        let copied = if is_to_files { copy(&mut shared, &mut files)? } else { copy(&mut files, &mut shared)? };
        if !is_to_files {
            files.remove_plan(id)?;
        }
        moves::start(&mut shared, id, state)?;
        shared.commit()?;
        database.checkpoint();
        let committed = files.commit();
        moves::settle(database, id, state)?;
        committed.map(|()| copied)
    }
}

fn unavailable() -> Error {
    Error::failed("a store could not be made")
}
