//! `pack task serve`: the task commands as MCP tools.
//!
//! An agent starts its servers outside its sandbox, so these work where its shell cannot write to `.git`.
//! For the same reason they offer no `--force`, read no file by name, and start no agent.

mod session;
mod table;

use serde_json::Value;

use self::session::Session;
use self::table::Table;
use super::server::{self, Tools};
use crate::error::{Flag, Result};
use crate::sys::{Env, Progress};

struct Server<'a> {
    table: Table,
    session: Session<'a>,
}

pub fn serve(env: &Env, progress: &dyn Progress) -> Result<u8> {
    server::serve(&mut Server { table: Table::load()?, session: Session::new(env, progress) }).map(|()| 0)
}

impl Tools for Server<'_> {
    /// A compaction leaves the system prompt alone, and not every agent runs a hook after one.
    fn instructions(&self) -> Option<&str> {
        Some("After a compaction, call task_status to see which plan is open and which task you hold.")
    }

    fn list(&self) -> Vec<Value> {
        self.table.list()
    }

    fn call(&mut self, name: &str, arguments: Value) -> Option<Result<String>> {
        let tool = self.table.tool(name)?;
        let _span = tracing::debug_span!("tool", name).entered();
        let answer = tool.read(arguments).and_then(|arguments| self.session.run(tool.name, arguments));
        tracing::debug!(ok = answer.is_ok(), "answered a call");
        Some(answer.map_err(|error| error.without_flag(Flag::Force)))
    }
}
