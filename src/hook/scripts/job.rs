//! One run of one hook, from its input to its reply.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Map, Value};

use super::http;
use super::launcher::Launcher;
use crate::adapters::forms::{self, Fault, HookRun, Printed};
use crate::adapters::{Call, Decision, Reply};
use crate::error::Result;
use crate::hook::context::Context;
use crate::hook::index::IndexedPack;
use crate::hook::log::Outcome;
use crate::hook::session;
use crate::manifest::{Hook, HookEvent};
use crate::process::capture::{self, Keep};
use crate::text;

/// How much of a hook's output is kept.
const MAX_BYTES: usize = 256 << 10;
const MAX_LAST_WORDS: usize = 300;

#[derive(Clone)]
pub struct Job<'a> {
    pub pack: &'a IndexedPack,
    pub hook: &'a Hook,
    /// The event's fields, as in Claude Code's hook JSON.
    pub fields: Map<String, Value>,
    pub call: Option<Call>,
    /// How often the agent has been sent back in this turn.
    pub sent_back: u32,
    /// Whether the hook gets the agent's payload as it is.
    pub is_native: bool,
    /// The error says why the pack's programs must not run.
    pub launcher: Result<Launcher<'a>>,
}

/// A hook that has run.
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// Completes the sentence "The hook …".
    pub how: String,
}

/// Why a hook did not run, or gave no answer. The text completes the sentence "The hook …".
pub enum NotRun {
    /// Through no fault of its own.
    Withheld(String),
    Failed(String),
}

/// What starts the programs of `pack` at this event.
pub fn launcher<'a>(context: &Context<'a>, pack: &IndexedPack) -> Result<Launcher<'a>> {
    let follows_model = pack.hooks.iter().all(forms::follows_model);
    let cwd = if follows_model { &context.input.cwd } else { &context.input.start };
    Launcher::new(context.env, &context.agent.id, &pack.release, &pack.options, &pack.confinement, context.root(), cwd)
}

/// Whether `hook` was written for the agent that has fired.
pub fn is_in_own_agent(context: &Context<'_>, hook: &Hook) -> bool {
    context.hooks.dialect.form() == Some(hook.form())
}

pub fn hook_run<'a>(
    context: &'a Context<'_>,
    hook: &'a Hook,
    fields: &'a Map<String, Value>,
    call: Option<&'a Call>,
    sent_back: u32,
) -> HookRun<'a> {
    let (session, cwd, project) = (&context.input.session, &context.input.cwd, context.root());
    HookRun { hook, session, cwd, project, fields, call, sent_back, is_in_own_agent: is_in_own_agent(context, hook) }
}

impl Job<'_> {
    fn hook_run<'a>(&'a self, context: &'a Context<'_>) -> HookRun<'a> {
        hook_run(context, self.hook, &self.fields, self.call.as_ref(), self.sent_back)
    }

    /// The JSON that the hook reads.
    pub fn input(&self, context: &Context<'_>) -> Value {
        if self.is_native { context.payload.clone() } else { forms::of(self.hook).input(self.hook_run(context)) }
    }

    /// The file in which the hook may leave variables for the model's shell, where no agent would read it.
    pub fn stray_env_file(&self, context: &Context<'_>) -> Option<(&'static str, PathBuf)> {
        let name = forms::env_file_variable(self.hook).filter(|_| !is_in_own_agent(context, self.hook))?;
        let key = format!("{} {} {}", context.session_key(), self.pack.name(), self.hook.label());
        Some((name, session::file(&context.env.dirs, &key, "env")))
    }

    pub fn execute(&self, context: &Context<'_>, input: &Value) -> Result<Ran, NotRun> {
        let withheld = |why: &dyn std::fmt::Display| NotRun::Withheld(format!("did not run: {why}"));
        let launcher = self.launcher.as_ref().map_err(|why| withheld(why))?;
        let limit = Duration::from_secs(self.hook.seconds().into());
        if !self.hook.is_command() {
            let stdout = http::post(self.hook, launcher, input, limit, MAX_BYTES)
                .map_err(|why| NotRun::Failed(format!("got no answer: {why}")))?;
            return Ok(Ran { code: Some(0), stdout, stderr: String::new(), how: String::new() });
        }
        let mut command = launcher.command(self.hook).map_err(|why| withheld(&why))?;
        command.envs(forms::session_variable(self.hook).map(|name| (name, &context.input.session)));
        let confined =
            launcher.confine(&mut command, self.hook.sandbox.as_ref(), input).map_err(|why| withheld(&why))?;
        if let Some((name, path)) = self.stray_env_file(context).filter(|_| confined.is_none()) {
            let _ = std::fs::create_dir_all(session::folder(&context.env.dirs));
            command.env(name, path);
        }
        let ended = capture::run(&mut command, input.to_string().into_bytes(), limit, Keep::Start(MAX_BYTES))
            .map_err(|error| NotRun::Failed(format!("could not be started: {error}")))?;
        let advice =
            confined.filter(|_| !ended.succeeded()).and_then(|it| it.advice(&ended.stderr, self.pack.is_global));
        let how = ended.describe() + &advice.map(|advice| format!(" ({advice})")).unwrap_or_default();
        Ok(Ran { code: ended.code(), how, stdout: ended.stdout, stderr: ended.stderr })
    }

    /// What the hook has said, read in its own form.
    pub fn read(&self, context: &Context<'_>, ran: &Ran) -> Result<Reply, Fault> {
        let printed = Printed { code: ran.code, stdout: &ran.stdout, stderr: &ran.stderr };
        forms::of(self.hook).read(self.hook_run(context), &printed)
    }

    /// What the run comes to. An objection or a failure is recorded.
    pub fn reply(&self, context: &Context<'_>, ran: Result<Ran, NotRun>) -> Reply {
        let ran = match ran {
            Ok(ran) => ran,
            // A script's own crash is its author's affair, but a guard that we could not start has judged nothing.
            Err(NotRun::Withheld(how)) if self.hook.event == HookEvent::PreToolUse => {
                let mut reply = self.failure(context, &how, "");
                reply.join(Reply::decided(Decision::Ask, reply.notices.concat()));
                return Reply { notices: Vec::new(), ..reply };
            }
            Err(NotRun::Withheld(how) | NotRun::Failed(how)) => return self.failure(context, &how, ""),
        };
        let mut reply = match self.read(context, &ran) {
            Ok(reply) => reply,
            Err(Fault::Ended) => return self.failure(context, &ran.how, &ran.stderr),
            Err(Fault::Printed(how)) => return self.failure(context, &how, ""),
        };
        let (pack, script) = (self.pack.name(), &self.hook.run);
        // The script is not named here, since an imported one is a whole shell line.
        tracing::debug!(pack, decision = ?reply.decision, "ran a hook");
        let outcome = match reply.decision {
            // It has seen one file of a patch, and cannot allow the rest.
            Decision::Allow if context.input.calls.len() > 1 && !self.is_native => {
                return Reply { decision: Decision::Pass, ..reply };
            }
            Decision::Pass | Decision::Allow => return reply,
            Decision::Ask => Outcome::Ask,
            Decision::Deny => Outcome::Deny,
        };
        context.record(pack, script, outcome, self.call.as_ref().map_or("", |call| &call.tool));
        // Some agents treat a refusal with no reason as a failed hook, and go ahead.
        if reply.reasons.is_empty() {
            reply.reasons.push(format!("The hook {script} of {pack} objects."));
        }
        reply
    }

    /// Names the hook to the user. Its error output may hold a secret, so only the user sees that, and no log.
    fn failure(&self, context: &Context<'_>, how: &str, stderr: &str) -> Reply {
        let (pack, script) = (self.pack.name(), &self.hook.run);
        context.record(pack, script, Outcome::Failed, how);
        let last_line = stderr.lines().map(str::trim).rfind(|line| !line.is_empty());
        let said = last_line.map(|line| format!(": {}", text::escape(&text::shorten(line, MAX_LAST_WORDS))));
        let failed = format!("The hook {script} of {pack} {how}");
        let mut reply = Reply::notice(format!("{failed}{}", said.unwrap_or_default()));
        if self.hook.blocks_on_failure() {
            reply.join(Reply::decided(Decision::Deny, failed));
        }
        reply
    }
}
