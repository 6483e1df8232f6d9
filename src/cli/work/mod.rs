//! What the work commands share: `plan`, `task`, `brief` and `run`.
//!
//! With `--json` they print the shapes of agent-pack and agentbook, and so no `ok` key.

pub mod report;

use std::io::IsTerminal;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::args::work::{GitRefresh, Init};
use crate::cli::ui::{Ui, plain};
use crate::error::{Code, Error, Result};
use crate::plan::compose::{ComposedPlan, PlanRequest};
use crate::plan::model::{PlanHandle, PlanOverview, StoreKind};
use crate::plan::ops::query;
use crate::plan::render::json;
use crate::plan::sources::git::{FetchOptions, Refresh};
use crate::plan::sources::localize::{IfUncached, localize};
use crate::plan::{CliFlavor, Context, compose};
use crate::sys::words::Word;
use crate::sys::{Env, Progress};

/// One invocation of a work command: the plans that it sees, and where it prints.
pub struct Invocation<'a> {
    pub context: Context<'a>,
    pub ui: &'a Ui,
}

impl<'a> Invocation<'a> {
    /// `state_dir` is `--state-dir`.
    pub fn new(flavor: CliFlavor, state_dir: Option<&Path>, env: &'a Env, ui: &'a Ui) -> Self {
        // A database that exists there is imported, and the import says so itself.
        if flavor == CliFlavor::Pack && env.var("AGENTBOOK_DB").is_some_and(|path| !env.resolve(path).exists()) {
            warn_of_agentbook_db(env, ui);
        }
        Self { context: Context::new(env, ui, flavor, &super::invoked_as(), state_dir), ui }
    }

    /// The exit code of a listing, which fails if it had to leave a plan out.
    pub fn listing_exit_code(&self) -> Result<u8> {
        Ok(self.context.stores.has_skipped().into())
    }

    /// Prints the JSON or the text, whichever was asked for, and makes only that one.
    pub fn show<J: Serialize>(&self, json: impl FnOnce() -> J, text: impl FnOnce() -> String) -> Result<u8> {
        if self.ui.json {
            self.ui.document(&json())?
        } else {
            self.ui.text(&text())
        }
        Ok(0)
    }

    /// Whether the binary runs under its own name.
    pub fn is_native(&self) -> bool {
        self.context.flavor == CliFlavor::Pack
    }

    /// How to fetch git sources, from the flag or else the environment.
    pub fn fetching(&self, flag: &GitRefresh) -> Result<FetchOptions> {
        let from_env = |word: &str| {
            let message = format!("AGENT_PACK_GIT_REFRESH must be auto, always or never, not `{word}`");
            Refresh::from_word(word).ok_or_else(|| Error::new(Code::Usage, message))
        };
        let default = || self.context.env.var("AGENT_PACK_GIT_REFRESH").map_or(Ok(Refresh::Auto), from_env);
        Ok(FetchOptions {
            refresh: flag.git_refresh.map_or_else(default, Ok)?,
            may_prompt: std::io::stdin().is_terminal(),
        })
    }

    /// Prints a table, or the JSON. `heading` has the columns' names, separated by spaces.
    pub fn table(
        &self,
        json: impl FnOnce() -> Value,
        heading: &str,
        rows: impl Iterator<Item = Vec<String>>,
    ) -> Result<u8> {
        if self.ui.json {
            return self.ui.document(&json()).map(|()| 0);
        }
        let rows: Vec<_> = rows.map(|row| row.into_iter().map(plain).collect()).collect();
        self.ui.table(&heading.split(' ').collect::<Vec<_>>(), &rows);
        Ok(0)
    }

    /// Makes the plan that the flags of `init` or `run` describe, and does not store it.
    pub fn compose(&self, Init { create_id, name, inputs, includes, git, store, .. }: Init) -> Result<ComposedPlan> {
        let store = store.unwrap_or(StoreKind::Files);
        if !self.context.flavor.sees(store) {
            return Err(Error::new(Code::Usage, "only the files store is seen here").hint("use `pack plan init`"));
        }
        let request = PlanRequest { id: create_id, name, prompt: includes.prompt, inputs, includes: includes.list };
        compose::compose(&self.context, request, store, self.fetching(&git)?)
    }

    /// A plan's summary, in this flavor's shape.
    pub fn summary_json(&self, overview: &PlanOverview) -> Value {
        if self.is_native() { json::plan(overview) } else { json::summary(&overview.plan, &overview.counts) }
    }

    /// A plan's summary as text. It reads the tasks only if some are stuck.
    pub fn summary_text(&self, overview: &PlanOverview) -> Result<String> {
        let has_stuck = overview.counts.stuck() > 0;
        let tasks = has_stuck.then(|| query::document(&self.context, &overview.handle())).transpose()?;
        Ok(report::summary(self.context.flavor, overview, &tasks.map(|document| document.tasks).unwrap_or_default()))
    }

    /// Prints a plan in full.
    pub fn show_report(&self, handle: &PlanHandle) -> Result<u8> {
        let document = query::document(&self.context, handle)?;
        let plan = localize(&self.context, handle.store, document.plan.clone(), IfUncached::ShowStored)?;
        let overview = PlanOverview { store: handle.store, plan, counts: document.counts() };
        self.show(|| &document, || report::report(self.context.flavor, &overview, &document.tasks))
    }
}

/// Warns that `AGENTBOOK_DB` does not choose the database here, as it does in agentbook.
pub fn warn_of_agentbook_db(env: &Env, ui: &Ui) {
    if env.var("AGENTBOOK_DB").is_some() && env.var("AGENT_PACK_DB").is_none() {
        ui.warn("AGENTBOOK_DB only names a database to import once; to keep plans apart, set AGENT_PACK_DB");
    }
}
