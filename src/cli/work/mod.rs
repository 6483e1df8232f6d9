//! The work commands: `plan`, `task`, `brief` and `run`, and the same under the names `agent-pack` and `agentbook`.
//!
//! With `--json` they print the shapes of those two tools, and so no `ok` key.

pub mod agent_pack;
pub mod agentbook;
pub mod args;
mod board;
mod includes;
mod manifested;
mod plans;
mod report;
mod run;
mod tasks;

use std::io::IsTerminal;
use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::ui::Ui;
use crate::error::{Code, Error, Result};
use crate::plan::compose::Fetching;
use crate::plan::git::Refresh;
use crate::plan::{Front, Workspace};
use crate::sys::Env;
use crate::sys::words::Word;

pub struct Work<'a> {
    workspace: Workspace<'a>,
    ui: &'a Ui,
}

impl<'a> Work<'a> {
    /// `state` is `--state-dir`.
    pub fn new(env: &'a Env, ui: &'a Ui, front: Front, state: Option<&Path>) -> Self {
        Self { workspace: Workspace::new(env, ui, front, &super::invoked_as(), state), ui }
    }

    /// Prints whichever form was asked for, and makes only that.
    fn show<J: Serialize>(&self, json: impl FnOnce() -> J, text: impl FnOnce() -> String) -> Result<u8> {
        if self.ui.json {
            self.ui.document(&json())?
        } else {
            self.ui.text(&text())
        }
        Ok(0)
    }

    /// The exit code of a listing, which fails if it had to leave a plan out.
    fn listed(&self) -> Result<u8> {
        Ok(self.workspace.met_damage().into())
    }

    fn is_native(&self) -> bool {
        self.workspace.front == Front::Pack
    }

    fn fetching(&self, flag: &args::GitRefresh) -> Result<Fetching> {
        let from_env = |word: &str| {
            let message = format!("AGENT_PACK_GIT_REFRESH must be auto, always or never, not `{word}`");
            Refresh::from_word(word).ok_or_else(|| Error::new(Code::Usage, message))
        };
        let default = || self.workspace.env.var("AGENT_PACK_GIT_REFRESH").map_or(Ok(Refresh::Auto), from_env);
        Ok(Fetching { refresh: flag.git_refresh.map_or_else(default, Ok)?, may_prompt: std::io::stdin().is_terminal() })
    }

    pub fn brief(&self, subject: &args::Subject) -> Result<u8> {
        let handle = self.workspace.choose(subject.name())?;
        let names_plan = subject.name().is_some() || self.workspace.env.var("AGENT_PACK_ID").is_none();
        let brief = self.workspace.brief(&handle, names_plan)?;
        self.show(|| json!({ "id": handle.id, "brief": brief }), || brief.clone())
    }
}
