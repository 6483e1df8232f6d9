//! Transactions on one project's schema. A writer holds the project's advisory lock until it ends, which also works
//! behind a pooler.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::time::{Duration, Instant};

use postgres::error::SqlState;
use postgres::types::{ToSql, Type};
use postgres::{Client, SimpleQueryMessage};

use super::address::Address;
use super::session::{Failure, Session};
use crate::error::{Code, Error, Result};
use crate::files::stored;
use crate::plan::model::{Time, new_uuid};
use crate::plan::store::interface::{Access, again_if_cut_off};
use crate::plan::store::sql::{Connection, Row, SqlTransaction, Value};
use crate::sys::Digest;

const FORMAT: u32 = 1;
/// The server ends a writer that is silent for this long, so that a laptop that goes to sleep frees the lock.
const IDLE_LIMIT: &str = "15s";
/// The same for a move, which may have a large plan to write elsewhere.
const IDLE_LIMIT_OF_A_MOVE: &str = "10min";
const LOCK_LIMIT: &str = "25s";
const ANSWER_LIMIT: Duration = Duration::from_secs(30);
const CONNECT_LIMIT: Duration = Duration::from_secs(3);
/// The limit both for connecting and for an answer, while an agent's session waits to start.
const HURRIED_LIMIT: Duration = Duration::from_millis(1500);
/// How long a server that has gone in the middle of a command is waited for.
const RETURN_LIMIT: Duration = Duration::from_secs(10);

pub struct Database {
    pub address: Address,
    /// The project's name, which `project::check_name` has passed.
    pub project: String,
    is_hurried: bool,
    session: RefCell<Option<Session>>,
    /// Whether the last connection broke.
    is_cut_off: Cell<bool>,
}

impl Database {
    /// Connects only when it is first used.
    pub fn new(address: Address, is_hurried: bool) -> Self {
        Self { address, project: String::new(), is_hurried, session: RefCell::default(), is_cut_off: Cell::new(false) }
    }

    /// The address and the project, for messages.
    pub fn name(&self) -> String {
        format!("{} (project {})", self.address.url, self.project)
    }

    /// Starts a transaction, and makes the project's schema if it is not there.
    pub fn begin(&self, access: Access) -> Result<SqlTransaction<'_>> {
        Ok(SqlTransaction::new(self, access, self.open_transaction(access, IDLE_LIMIT)?))
    }

    /// Starts a transaction that excludes all others which do so on `schema`.
    pub fn lock(&self, schema: &str) -> Result<()> {
        self.script(begin_locked(schema, IDLE_LIMIT)).map(drop)
    }

    pub fn begin_move(&self) -> Result<SqlTransaction<'_>> {
        Ok(SqlTransaction::new(self, Access::Write, self.open_transaction(Access::Write, IDLE_LIMIT_OF_A_MOVE)?))
    }

    /// Returns the time on the server's clock, once the lock is held.
    fn open_transaction(&self, access: Access, idle_limit: &str) -> Result<Time> {
        let start = match access {
            Access::Read => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY".to_owned(),
            Access::Write | Access::Create => begin_locked(&self.schema(), idle_limit),
        };
        let sql = format!(
            "{start}; SET LOCAL search_path = {}; SET LOCAL jit = off;
             SELECT format, (extract(epoch FROM clock_timestamp()) * 1000)::bigint FROM version",
            self.schema()
        );
        let mut answer = self.try_script(sql.clone())?;
        if answer.as_ref().is_err_and(|failure| failure.state() == Some(&SqlState::UNDEFINED_TABLE)) {
            self.set_up(&self.schema(), include_str!("schema.sql"))?;
            answer = self.try_script(sql)?;
        }
        let numbers: Vec<i64> =
            answer.map_err(|it| self.explain(it))?.iter().filter_map(|it| it.parse().ok()).collect();
        match numbers[..] {
            [format, now] if format == i64::from(FORMAT) => Ok(Time::from_millis(now)),
            _ => {
                self.roll_back();
                let format = numbers.first().and_then(|format| (*format).try_into().ok()).unwrap_or(u32::MAX);
                Err(stored::newer_format(Path::new(&self.name()), format, FORMAT))
            }
        }
    }

    fn schema(&self) -> String {
        format!("\"agent_pack_{}\"", self.project)
    }

    /// Makes `schema` with `tables`, which include `version`, unless another client gets there first.
    pub fn set_up(&self, schema: &str, tables: &str) -> Result<()> {
        let begin = begin_locked(schema, IDLE_LIMIT);
        // `to_regclass` could answer from what this connection saw before it had the lock.
        let look = format!(
            "SELECT 1 FROM pg_tables WHERE schemaname = '{}' AND tablename = 'version'",
            schema.trim_matches('"')
        );
        if self.script(format!("{begin}; {look}"))?.is_empty() {
            tracing::debug!(schema, "making the tables");
            self.script(format!("CREATE SCHEMA IF NOT EXISTS {schema}; SET LOCAL search_path = {schema}; {tables}"))?;
        }
        self.script("COMMIT".into()).map(drop)
    }

    /// Runs statements that hold no text of a user's, and returns the first row of the last.
    pub fn script(&self, sql: String) -> Result<Vec<String>> {
        self.try_script(sql)?.map_err(|failure| self.explain(failure))
    }

    fn try_script(&self, sql: String) -> Result<Result<Vec<String>, Failure>> {
        let messages = self.call(move |client| client.simple_query(&sql))?;
        Ok(messages.map(|messages| match messages.iter().rev().nth(1) {
            Some(SimpleQueryMessage::Row(row)) => {
                (0..row.len()).flat_map(|at| row.get(at)).map(str::to_owned).collect()
            }
            _ => Vec::new(),
        }))
    }

    /// Runs `job` on the connection. The outer error is for a connection that cannot be made.
    fn call<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Client) -> Result<T, postgres::Error> + Send + 'static,
    ) -> Result<Result<T, Failure>> {
        let session = self.session.take().map_or_else(|| self.connect(), Ok)?;
        let answer = session.call(if self.is_hurried { HURRIED_LIMIT } else { ANSWER_LIMIT }, job);
        match &answer {
            Err(failure) if failure.is_outage() => {
                self.is_cut_off.set(true);
                return Ok(answer);
            }
            Err(_) => session.send("ROLLBACK"),
            Ok(_) => {}
        }
        self.session.replace(Some(session));
        Ok(answer)
    }

    #[tracing::instrument(level = "debug", skip_all, fields(url = self.address.url))]
    fn connect(&self) -> Result<Session> {
        let asked = self.address.config.get_connect_timeout().copied();
        let limit = if self.is_hurried { HURRIED_LIMIT } else { asked.unwrap_or(CONNECT_LIMIT) };
        let (started, was_cut_off) = (Instant::now(), self.is_cut_off.take());
        loop {
            let failure = match Session::open(&self.address, limit)? {
                Ok(session) => return Ok(session),
                Err(failure) => failure,
            };
            // A server that answers, if only that it is full or starting, will soon do more.
            let is_worth_waiting = failure.is_outage() && (was_cut_off || failure.state().is_some());
            if !is_worth_waiting || self.is_hurried || started.elapsed() > RETURN_LIMIT {
                return Err(failure.explain(&self.address));
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// The error for a failure within a transaction. If the connection broke, the transaction can be tried again.
    fn explain(&self, failure: Failure) -> Error {
        let can_be_repeated = failure.is_outage() && !self.is_hurried && matches!(failure, Failure::Refused(_));
        let error = failure.explain(&self.address);
        if can_be_repeated { error.code(Code::CutOff) } else { error }
    }

    /// Whether the commit with this receipt happened. Taking the lock waits until the server has ended it either way.
    fn has_committed(&self, receipt: &str) -> Result<bool> {
        let schema = self.schema();
        let sql =
            format!("{}; SELECT 1 FROM {schema}.receipt WHERE id = '{receipt}'", begin_locked(&schema, IDLE_LIMIT));
        let found = again_if_cut_off(|| self.script(sql.clone()))?;
        self.roll_back();
        Ok(!found.is_empty())
    }
}

/// The statements that start a transaction and wait for the lock on `schema`.
fn begin_locked(schema: &str, idle_limit: &str) -> String {
    format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{LOCK_LIMIT}';
         SET LOCAL idle_in_transaction_session_timeout = '{idle_limit}';
         SELECT pg_advisory_xact_lock(x'{:.16}'::bigint)",
        Digest::of(schema).to_string()
    )
}

impl Connection for Database {
    fn query(&self, sql: &str, mut parameters: Vec<Value>) -> Result<Vec<Row>> {
        tracing::trace!(sql = %crate::text::shorten(sql.trim(), 120), "querying PostgreSQL");
        let sql = sql.replace('?', "$");
        for value in &mut parameters {
            // PostgreSQL's text cannot hold a zero. In a record, which is JSON, it is escaped.
            if let Value::Text(Some(text)) = value {
                text.retain(|character| character != '\0');
            }
        }
        let rows = self.call(move |client| {
            let typed = parameters.iter().map(|value| match value {
                Value::Integer(number) => (number as &(dyn ToSql + Sync), Type::INT8),
                Value::Text(text) => (text as _, Type::TEXT),
            });
            let read = |row: &postgres::Row, at: usize| match *row.columns()[at].type_() {
                Type::INT8 => row.try_get(at).map(Value::Integer),
                _ => row.try_get(at).map(Value::Text),
            };
            let rows = client.query_typed(&sql, &typed.collect::<Vec<_>>())?;
            rows.iter().map(|row| (0..row.len()).map(|at| read(row, at)).collect::<Result<_, _>>().map(Row)).collect()
        })?;
        rows.map_err(|failure| self.explain(failure))
    }

    fn indexed_by(&self, _: &str) -> String {
        String::new()
    }

    /// If the answer is lost, the receipt shows whether the commit happened, so that nothing is done twice.
    fn commit(&self) -> Result<()> {
        let receipt = new_uuid();
        // One commit in 256 clears old receipts away.
        let tidy =
            if receipt.ends_with("00") { "DELETE FROM receipt WHERE at < now() - interval '1 hour';" } else { "" };
        let failure = match self.try_script(format!("{tidy} INSERT INTO receipt VALUES ('{receipt}'); COMMIT"))? {
            Ok(_) => return Ok(()),
            Err(failure) if !failure.is_outage() => return Err(self.explain(failure)),
            Err(failure) => failure,
        };
        let has_committed = self.has_committed(&receipt).map_err(|error| {
            let error = error.within("the connection broke at the commit, so the change may or may not have been made");
            error.code(Code::Unavailable).hint("when the database is back, `pack plan log` shows which")
        })?;
        if has_committed { Ok(()) } else { Err(self.explain(failure)) }
    }

    fn roll_back(&self) {
        if let Some(session) = &*self.session.borrow() {
            session.send("ROLLBACK");
        }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let Some(session) = self.session.take() {
            session.close();
        }
    }
}
