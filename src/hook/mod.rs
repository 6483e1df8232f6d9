//! The dispatcher, `pack hook AGENT EVENT`: one payload in, the packs in effect run, one answer out.
//!
//! It runs before every tool call, so it reads two small files that were prepared for it, takes no
//! lock, and leaves at once where no pack is in use.

pub mod active;
pub mod backups;
pub mod instructions;
pub mod log;
mod plugin_config;
mod scripts;
mod session;
mod tool;
mod turn;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::OnceLock;

use serde_json::{Value, json};

use self::active::{ActivePack, InEffect, View};
pub use self::session::folder as sessions_folder;
use crate::adapters::{Agent, Agents, Decision, HookInput, Hooks, Reply};
use crate::error::{Error, Result};
use crate::manifest::HookEvent;
use crate::state::{Checking, Config, Project};
use crate::sys::Env;

/// In a payload, asks only whether the dispatcher is reached. In the answer, names the packs in effect.
pub const PROBE_KEY: &str = "agent_pack_probe";

pub struct Request<'a> {
    pub agent: &'a str,
    pub event: &'a str,
    /// Which piece of long instructions to give, of how many.
    pub part: Option<(usize, usize)>,
    /// Null if it was not JSON.
    pub payload: Value,
}

/// One event, with all that is known about it.
struct Dispatch<'a> {
    env: &'a Env,
    agent: &'a Agent,
    hooks: &'a Hooks,
    moment: HookEvent,
    payload: &'a Value,
    occasion: HookInput,
    /// Seen from the worktree that the agent is working in.
    project: Option<Project>,
    in_effect: &'a InEffect,
    own_checks: OnceLock<Result<Checking>>,
}

/// What to print. The error is for an agent or event that we do not know, and so cannot answer.
pub fn dispatch(env: &Env, request: &Request<'_>) -> Result<Option<Value>> {
    let agent = Agents::load_one(env, request.agent)?;
    if request.event == "config" {
        return Ok(Some(plugin_config::entries(env, &agent)));
    }
    let known = agent.hooks.as_ref().and_then(|hooks| Some((hooks, hooks.moment_of(request.event)?)));
    let (hooks, moment) =
        known.ok_or_else(|| Error::failed(format!("{} has no event `{}`", agent.name, request.event)))?;
    let payload = &request.payload;
    if let Some(caller) = hooks.dialect.impostor(payload, env) {
        return Ok(caller.answer(moment, payload, &Reply::default()));
    }
    let work = || {
        let project = active::project_at(env, &hooks.dialect.start(payload, env));
        let view = if matches!(moment, HookEvent::PreToolUse | HookEvent::PostToolUse) {
            View::ToolCalls
        } else {
            View::Whole
        };
        let in_effect = InEffect::load(&env.dirs, project.as_ref(), view)?.for_agent(&agent.id);
        if payload.get(PROBE_KEY).is_some() {
            return Ok(Err(json!({ PROBE_KEY: in_effect.packs.iter().map(ActivePack::name).collect::<Vec<_>>() })));
        } else if in_effect.packs.is_empty() {
            return Ok(Ok(Reply::default()));
        }
        let servers: Vec<_> = in_effect.packs.iter().flat_map(|pack| &pack.servers).map(String::as_str).collect();
        let occasion = hooks.dialect.read(moment, payload, env, &servers);
        // The agent may have gone into another worktree, but never takes us to another project.
        let moved = project
            .as_ref()
            .filter(|_| occasion.cwd != occasion.start)
            .and_then(|project| active::project_at(env, &occasion.cwd).filter(|here| here.key == project.key));
        let dispatch = Dispatch {
            env,
            agent: &agent,
            hooks,
            moment,
            payload,
            occasion,
            project: moved.or(project),
            in_effect: &in_effect,
            own_checks: OnceLock::new(),
        };
        dispatch.reply(request.part).map(Ok)
    };
    let reply = match catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::failed("it hit a bug"))) {
        Ok(Ok(reply)) => reply,
        Ok(Err(probe)) => return Ok(Some(probe)),
        Err(error) => {
            let message = format!("pack could not run its hooks: {error}. `pack doctor` says more.");
            if moment == HookEvent::PreToolUse {
                Reply::decided(Decision::Ask, message)
            } else {
                Reply { notices: vec![message], ..Reply::default() }
            }
        }
    };
    Ok(hooks.dialect.answer(moment, payload, &reply))
}

impl Dispatch<'_> {
    fn reply(&self, part: Option<(usize, usize)>) -> Result<Reply> {
        let mut reply = match (self.moment, part) {
            (_, Some(part)) => return self.instructions_part(part),
            _ if self.occasion.is_aside => Reply::default(),
            (HookEvent::SessionStart | HookEvent::SubagentStart, _) => self.start()?,
            (HookEvent::UserPromptSubmit, _) => self.prompt()?,
            (HookEvent::PreToolUse, _) => self.before_tool(),
            (HookEvent::Stop, _) => self.stop()?,
            (HookEvent::PostToolUse | HookEvent::SessionEnd, _) => self.run_hooks(&[]),
        };
        if self.hooks.holds_start_context {
            self.hold_start_context(&mut reply)?;
        }
        self.fit_context(&mut reply)?;
        Ok(reply)
    }

    /// The packs that are for this agent in all their parts, not only in their reflexes.
    fn packs(&self) -> impl Iterator<Item = &ActivePack> {
        self.in_effect.packs.iter().filter(|pack| pack.is_for(&self.agent.id))
    }

    /// The user's own verification settings for here, read only if an event needs them.
    fn own_checks(&self) -> Result<&Checking> {
        let load = || Ok(Config::load(&self.env.dirs)?.checking(self.project.as_ref()));
        self.own_checks.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    /// The top of the worktree, or outside any project where the session started.
    fn root(&self) -> &Path {
        self.project.as_ref().map_or(&self.occasion.start, |project| &project.root)
    }

    fn log(&self, pack: &str, source: &str, outcome: &str, detail: &str) {
        let project = self.project.as_ref().map(|project| project.main_root().to_owned());
        let [agent, pack, source, outcome, detail] = [&self.agent.id, pack, source, outcome, detail].map(str::to_owned);
        log::append(
            &self.env.dirs,
            &log::Entry {
                time: jiff::Timestamp::now(),
                project,
                agent,
                event: self.moment,
                pack,
                source,
                outcome,
                detail,
            },
        );
    }
}
