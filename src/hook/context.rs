//! All that is known about one event. The parts of the dispatcher read it, and none changes it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde_json::Value;

use super::index::{self, InEffect, IndexedPack};
use super::log::{self, LogEntry, Outcome};
use super::session;
use crate::adapters::{Agent, HookInput, Hooks};
use crate::error::Result;
use crate::manifest::{Hook, HookEvent};
use crate::reflex::Folders;
use crate::state::{Checking, Config, Project};
use crate::sys::Env;

pub struct Context<'a> {
    pub env: &'a Env,
    pub agent: &'a Agent,
    pub hooks: &'a Hooks,
    pub event: HookEvent,
    /// What the agent sent, as it sent it.
    pub payload: &'a Value,
    pub input: HookInput,
    /// The project, seen from the worktree that the agent is working in.
    pub project: Option<Project>,
    pub in_effect: InEffect,
    own_checks: OnceLock<Result<Checking>>,
}

impl<'a> Context<'a> {
    /// Reads the payload. `project` is the one in which the session started.
    pub fn new(
        env: &'a Env,
        agent: &'a Agent,
        hooks: &'a Hooks,
        event: HookEvent,
        payload: &'a Value,
        mut project: Option<Project>,
        in_effect: InEffect,
    ) -> Self {
        let servers: Vec<_> = in_effect.packs.iter().flat_map(|pack| &pack.servers).map(String::as_str).collect();
        let input = hooks.dialect.read(event, payload, env, &servers);
        tracing::debug!(calls = input.calls.len(), is_outside_turn = input.is_outside_turn, "read the payload");
        // The agent may have gone into another worktree, but never takes us to another project.
        if let Some(project) = &mut project
            && input.cwd != input.start
            && let Some(here) = index::project_at(env, &input.cwd).filter(|here| here.key == project.key)
        {
            *project = here;
        }
        Self { env, agent, hooks, event, payload, input, project, in_effect, own_checks: OnceLock::new() }
    }

    /// The packs that are for this agent in all their parts, not only in their reflexes.
    pub fn packs(&self) -> impl Iterator<Item = &IndexedPack> {
        self.in_effect.packs.iter().filter(|pack| pack.is_for(&self.agent.id))
    }

    /// The hooks of those packs, each with its pack.
    pub fn scripts(&self) -> impl Iterator<Item = (&IndexedPack, &Hook)> {
        self.packs().flat_map(|pack| pack.hooks.iter().map(move |hook| (pack, hook)))
    }

    /// The user's own verification settings for here, read only if an event needs them.
    pub fn own_checks(&self) -> Result<&Checking> {
        let load = || Ok(Config::load(&self.env.dirs)?.checking(self.project.as_ref()));
        self.own_checks.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    /// The top of the worktree, or outside any project where the session started.
    pub fn root(&self) -> &Path {
        self.project.as_ref().map_or(&self.input.start, |project| &project.root)
    }

    /// What tells this session from every other, of any agent.
    pub fn session_key(&self) -> String {
        format!("{} {} {}", self.agent.id, self.input.session, self.input.start.display())
    }

    /// This session's file with `ending`.
    pub fn session_file(&self, ending: &str) -> PathBuf {
        session::file(&self.env.dirs, &self.session_key(), ending)
    }

    /// The folders by which the paths in a call are read.
    pub fn folders(&self) -> Folders<'_> {
        Folders::new(self.env, self.root(), &self.input.cwd)
    }

    /// The text of one of the event's fields. Empty if it has none.
    pub fn field(&self, name: &str) -> &str {
        self.input.fields.get(name).and_then(Value::as_str).unwrap_or_default()
    }

    /// Adds a line to what `pack log` shows.
    pub fn record(&self, pack: &str, source: &str, outcome: Outcome, detail: &str) {
        let entry = LogEntry {
            time: jiff::Timestamp::now(),
            project: self.project.as_ref().map(|project| project.main_root().to_owned()),
            agent: self.agent.id.to_string(),
            event: Some(self.event),
            pack: pack.to_owned(),
            source: source.to_owned(),
            outcome,
            detail: detail.to_owned(),
        };
        log::append(&self.env.dirs.data, entry);
    }
}
