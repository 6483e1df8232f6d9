//! The shared store's connection: one SQLite database for all of a project's worktrees.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension};

use super::shared_records::Transaction;
use super::{Access, Files, Records, agentbook};
use crate::error::{Code, Error, Result};
use crate::files::{self, stored};
use crate::plan::Places;
use crate::sys::Progress;

const FORMAT: u32 = 1;
/// "pack", in the database's header.
const APPLICATION_ID: u32 = 0x7061_636b;
const PATIENCE: Duration = Duration::from_secs(120);
/// The first process to open the database reads all of the log, so it is kept short.
const MAX_LOG_BYTES: u64 = 512 << 10;

pub struct Shared {
    pub(super) connection: Connection,
    path: PathBuf,
    /// Whether to wait for another process's lock.
    is_patient: Arc<AtomicBool>,
}

impl Shared {
    /// `None` if there is no database, and nothing calls for one.
    pub fn open(places: &Places, create: bool, progress: &dyn Progress) -> Result<Option<Self>> {
        let path = &places.database;
        let old = places.agentbook.iter().find(|old| old.is_file());
        if old.is_some_and(|old| files::real_path(old) == files::real_path(path)) {
            return Err(not_ours(path));
        } else if !create && old.is_none() && !path.exists() {
            return Ok(None);
        }
        let shared = Self::connect(path).map_err(|error| explain(error, path))?;
        if let Some(old) = old {
            agentbook::import_once(&shared, places, old, progress)?;
        }
        Ok(Some(shared))
    }

    fn connect(path: &Path) -> Result<Self> {
        if !path.exists() {
            fs_err::create_dir_all(path.parent().unwrap_or(path))?;
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = Connection::open_with_flags(path, flags)?;
        let is_patient = Arc::new(AtomicBool::new(true));
        let may_wait = Arc::clone(&is_patient);
        connection.busy_handler(Some(move |tries| may_wait.load(Ordering::Relaxed) && wait(tries)))?;
        // A checkpoint syncs the disk, which would cost each command more than all else. The log that this leaves
        // in place also lets a sandboxed process read.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        // Outside git, the database may have come with the folder.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
        connection.execute_batch("PRAGMA synchronous = NORMAL")?;
        let shared = Self { connection, path: path.to_owned(), is_patient };
        if !shared.is_set_up()? {
            shared.set_up()?;
        }
        Ok(shared)
    }

    fn is_set_up(&self) -> Result<bool> {
        let number = |name| self.connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
        let is_empty = || self.connection.query_row("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0));
        // Emptiness is asked before the id is asked again, since another process may be setting it up.
        if number("application_id")? != i64::from(APPLICATION_ID) {
            if is_empty()? {
                return Ok(false);
            } else if number("application_id")? != i64::from(APPLICATION_ID) {
                return Err(not_ours(&self.path));
            }
        }
        match number("user_version")?.try_into() {
            Ok(FORMAT) => Ok(true),
            found => Err(stored::newer_format(&self.path, found.unwrap_or(u32::MAX), FORMAT)),
        }
    }

    fn set_up(&self) -> Result<()> {
        // SQLite does not wait for its turn to change the journal mode.
        let deadline = Instant::now() + PATIENCE;
        while let Err(error) = self.connection.pragma_update(None, "journal_mode", "WAL") {
            if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || Instant::now() > deadline {
                return Err(error.into());
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        let mut transaction = Transaction::begin(self, Access::Write)?;
        if !self.is_set_up()? {
            self.connection.execute_batch(include_str!("schema.sql"))?;
            self.connection.pragma_update(None, "application_id", APPLICATION_ID)?;
            self.connection.pragma_update(None, "user_version", FORMAT)?;
        }
        transaction.commit()
    }

    /// First finishes any move that a kill has left undone.
    pub fn begin(&self, places: &Places, access: Access) -> Result<Transaction<'_>> {
        self.begin_holding(places, Path::new(""), access)
    }

    /// The same, for a caller that has the lock of the files store at `held`.
    pub fn begin_holding(&self, places: &Places, held: &Path, access: Access) -> Result<Transaction<'_>> {
        loop {
            let transaction = Transaction::begin(self, access).map_err(|error| self.explain(error))?;
            let mut moving = self.connection.prepare_cached("SELECT plan, state FROM moving")?;
            let found = moving.query_row([], |row| Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?)));
            let Some((plan, state)) = found.optional()? else { return Ok(transaction) };
            drop(transaction);
            // A mover that is still at work holds this.
            let is_held = files::real_path(state.as_ref()) == files::real_path(held);
            let _files = (!is_held).then(|| Files::begin(places, state.as_ref(), Access::Write)).transpose()?;
            self.end_move(&plan, state.as_ref())?;
        }
    }

    /// Call it in a transaction, while holding the files store's lock.
    pub fn start_move(&self, plan: &str, state: &Path) -> Result<()> {
        self.connection.execute("INSERT INTO moving VALUES (?, ?)", (plan, state.to_string_lossy()))?;
        Ok(())
    }

    pub fn end_move(&self, plan: &str, state: &Path) -> Result<()> {
        let mut transaction = Transaction::begin(self, Access::Write).map_err(|error| self.explain(error))?;
        let was_moving = self.connection.execute("DELETE FROM moving WHERE plan = ?", [plan])? > 0;
        if was_moving && files::occupied(&Files::plan_file(state, plan)) {
            files::sync_folder(&state.join("packs"));
            transaction.remove_plan(plan)?;
        }
        transaction.commit()
    }

    /// Puts all that was committed on the disk for good. Other processes may hold it up.
    pub fn checkpoint(&self) {
        let _ = self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    }

    pub(super) fn keep_log_short(&self) {
        let mut log = self.path.clone().into_os_string();
        log.push("-wal");
        if std::fs::metadata(log).is_ok_and(|log| log.len() > MAX_LOG_BYTES) {
            // If others are at work, one of them will.
            self.is_patient.store(false, Ordering::Relaxed);
            self.checkpoint();
            self.is_patient.store(true, Ordering::Relaxed);
        }
    }

    pub(super) fn explain(&self, error: Error) -> Error {
        explain(error, &self.path)
    }
}

/// SQLite's own pauses grow to 100 ms, which lets newcomers starve a process that has waited long.
fn wait(tries: i32) -> bool {
    let pause = Duration::from_micros(if tries < 20 { 250 } else { 4000 });
    std::thread::sleep(pause);
    pause * tries.unsigned_abs() < PATIENCE
}

fn not_ours(path: &Path) -> Error {
    Error::new(Code::InvalidPlan, format!("`{}` is another program's database", path.display()))
        .hint("point AGENT_PACK_DB at a new file; to import from agentbook, name its database in AGENTBOOK_DB")
}

fn explain(error: Error, path: &Path) -> Error {
    let text = error.to_string().to_lowercase();
    let says = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    if error.code != Code::Failed {
        error
    } else if says(&["readonly", "read-only", "permission denied", "not permitted", "unable to open"]) {
        super::unwritable(error, path)
    } else if says(&["not a database", "malformed"]) {
        let error = error.within(format!("`{}` is damaged", path.display())).code(Code::InvalidPlan);
        error.hint("restore it from a backup, or move it aside to start afresh")
    } else {
        error.within(format!("cannot use `{}`", path.display()))
    }
}
