//! The record of plans on their way between the database and a state folder.
//!
//! While the database lists a plan as moving, the plan lives in its file if that exists, and in the database if not.
//! So a kill at any step of a move leaves it whole in exactly one store.

use std::path::{Path, PathBuf};

use super::database::Database;
use super::transaction::SharedTransaction;
use crate::error::Result;
use crate::files;
use crate::plan::Paths;
use crate::plan::store::files::{FilesTransaction, plan_file};
use crate::plan::store::interface::{Access, Transaction};

/// Starts a transaction, after settling any move that a kill has left undone.
///
/// `locked` is the state folder whose lock the caller holds, if any.
pub fn begin_settled<'a>(
    database: &'a Database,
    paths: &Paths,
    locked: Option<&Path>,
    access: Access,
) -> Result<SharedTransaction<'a>> {
    loop {
        let transaction = SharedTransaction::begin(database, access)?;
        let read = |row: &rusqlite::Row<'_>| Ok((row.get::<_, String>(0)?, PathBuf::from(row.get::<_, String>(1)?)));
        let Some((plan, state)) = transaction.one("SELECT plan, state FROM moving", [], read)? else {
            return Ok(transaction);
        };
        drop(transaction);
        // A mover that is still at work holds the folder's lock, so taking it waits for the mover.
        let is_locked = locked.is_some_and(|locked| files::real_path(locked) == files::real_path(&state));
        let _lock = (!is_locked).then(|| FilesTransaction::begin(paths, &state, Access::Write)).transpose()?;
        settle(database, &plan, &state)?;
    }
}

/// Lists `plan` as moving. The caller holds the lock of the state folder `state`.
pub fn start(transaction: &SharedTransaction<'_>, plan: &str, state: &Path) -> Result<()> {
    transaction.run("INSERT INTO moving VALUES (?, ?)", (plan, state.to_string_lossy())).map(drop)
}

/// Ends the move of `plan`. If its file exists, the database's copy is deleted.
pub fn settle(database: &Database, plan: &str, state: &Path) -> Result<()> {
    let mut transaction = SharedTransaction::begin(database, Access::Write)?;
    if transaction.run("DELETE FROM moving WHERE plan = ?", [plan])? > 0 {
        let has_file = files::occupied(&plan_file(state, plan));
        tracing::debug!(plan, has_file, "settling a move");
        if has_file {
            files::sync_folder(&state.join("packs"));
            transaction.remove_plan(plan)?;
        }
    }
    transaction.commit()
}
