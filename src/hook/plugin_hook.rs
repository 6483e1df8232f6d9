//! Running one hook for the agent that has loaded its plugin. Input, output and exit code pass through untouched.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use super::context::Context;
use super::dispatch::failure_reply;
use super::index::{InEffect, Source, View};
use super::linked::FollowLinks;
use super::log::Outcome;
use super::scripts::Launcher;
use crate::adapters::forms::BLOCKING_CODE;
use crate::adapters::{Agent, Agents, Hooks};
use crate::error::{Context as _, Error, Result};
use crate::manifest::{Hook, HookEvent};
use crate::process::Group;
use crate::process::capture::tee;
use crate::sys::Env;

/// How long the output may stay open once the hook has ended, as it does when the hook leaves a daemon behind.
const DRAIN: Duration = Duration::from_secs(1);

/// What a pointer in a plugin's file of hooks says.
pub struct PluginHook<'a> {
    pub agent: &'a str,
    pub pack: &'a str,
    /// From `Hook::launch_name`.
    pub name: &'a str,
    pub is_global: bool,
    pub follow_links: FollowLinks<'a>,
}

impl PluginHook<'_> {
    /// Returns the exit code. A hook that is not in effect here does nothing.
    pub fn run(&self, env: &Env) -> Result<u8> {
        let (agent, _) = Agents::load_one(env, self.agent, |agent| agent.hooks.is_some());
        let unknown = || Error::failed(format!("there is no agent `{}` with hooks", self.agent));
        let agent = agent.ok_or_else(unknown)?;
        let hooks = agent.hooks.as_ref().ok_or_else(unknown)?;
        self.run_approved(env, &agent, hooks).or_else(|error| {
            // A guard that could not start has judged nothing.
            let event = HookEvent::PreToolUse;
            if !self.is_guard() {
                return Err(error);
            }
            if let Some(answer) = hooks.dialect.answer(event, &Value::Null, &failure_reply(event, &error)) {
                writeln!(std::io::stdout(), "{answer}")?;
            }
            Ok(0)
        })
    }

    fn is_guard(&self) -> bool {
        self.is_on(HookEvent::PreToolUse)
    }

    fn is_on(&self, event: HookEvent) -> bool {
        self.name.split(':').next() == Some(event.name())
    }

    fn run_approved(&self, env: &Env, agent: &Agent, hooks: &Hooks) -> Result<u8> {
        let (source, start) = (Source::find(&env.dirs), hooks.dialect.start_folder(&Value::Null, env));
        let project = source.project_at(env, &start);
        let mut in_effect = InEffect::load(&env.dirs, &source, project.as_ref(), &agent.id, View::Whole)?;
        // The agent starts this beside the dispatcher, which may not have taken the edits yet.
        if self.is_on(HookEvent::SessionStart) {
            in_effect = in_effect.with_edits(env, project.as_ref(), &start, &agent.id, self.follow_links)?;
        }
        let Some(at) = in_effect.packs.iter().position(|pack| {
            pack.name() == self.pack && pack.is_global == self.is_global && pack.leaves_hooks_to(&agent.id)
        }) else {
            return Ok(0);
        };
        let Some(hook) = in_effect.packs[at].hooks.iter().find(|hook| hook.launch_name() == self.name).cloned() else {
            // The session has the plugin of another version, and so lacks the guards that are in effect now.
            if self.is_guard() && in_effect.packs[at].has_hook_on(HookEvent::PreToolUse) {
                let stale = format!("this session has the hooks of another version of {}", self.pack);
                return Err(Error::failed(format!("{stale}; run `pack install`, then start a new session")));
            }
            return Ok(0);
        };
        let context = Context::new(env, agent, hooks, hook.event, &Value::Null, project, in_effect);
        let pack = &context.in_effect.packs[at];
        Agents::withhold_user_credentials(env)?;
        let launcher =
            Launcher::new(env, &agent.id, &pack.release, &pack.options, &pack.confinement, &start, &env.cwd)?;
        let (code, output) = execute(&launcher, &hook)?;
        if let Some(outcome) = outcome(code, &output) {
            let detail = if outcome == Outcome::Failed { format!("exited with {code}") } else { String::new() };
            context.record(pack.name(), &hook.run, outcome, &detail);
        }
        Ok(code)
    }
}

/// Runs `hook`, in its sandbox if it has one. Returns its exit code, and the start of its output.
fn execute(launcher: &Launcher<'_>, hook: &Hook) -> Result<(u8, Vec<u8>)> {
    let mut command = launcher.command(hook)?;
    if launcher.sandbox(hook.sandbox.as_ref()).is_none() {
        return pass_through(command, None).map(|(code, output, _)| (code, output));
    }
    // The input names the transcript, which the sandbox must let the hook read.
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    let payload = serde_json::from_slice(&input).unwrap_or_default();
    let confined = launcher.confine(&mut command, hook.sandbox.as_ref(), &payload)?;
    let (code, output, errors) = pass_through(command, Some(input))?;
    if let Some(confined) = confined.filter(|_| code != 0) {
        confined.refused(&String::from_utf8_lossy(&errors));
    }
    Ok((code, output))
}

/// Runs `command` on our own input and output. Returns its exit code, and the start of its output and of its errors.
///
/// Given the `input` that we have read, it gets that, and only then are its errors looked at.
fn pass_through(mut command: Command, input: Option<Vec<u8>>) -> Result<(u8, Vec<u8>, Vec<u8>)> {
    if input.is_some() {
        command.stdin(Stdio::piped()).stderr(Stdio::piped());
    }
    let mut group = Group::spawn(command.stdout(Stdio::piped())).context(|| "cannot start the hook")?;
    if let Some((mut pipe, input)) = group.child.stdin.take().zip(input) {
        std::thread::spawn(move || pipe.write_all(&input));
    }
    let output = group.child.stdout.take().map(|pipe| tee(pipe, std::io::stdout()));
    let errors = group.child.stderr.take().map(|pipe| tee(pipe, std::io::stderr()));
    // The agent keeps the time, and ends us with the hook.
    let status = group.child.wait()?;
    group.release();
    let code = status.code().and_then(|code| code.try_into().ok()).unwrap_or(1);
    let [output, errors] =
        [output, errors].map(|kept| kept.and_then(|kept| kept.recv_timeout(DRAIN).ok()).unwrap_or_default());
    Ok((code, output, errors))
}

/// What the log should say. `None` if the hook had no objection.
fn outcome(code: u8, output: &[u8]) -> Option<Outcome> {
    let answer: Value = serde_json::from_slice(output).unwrap_or_default();
    let places = ["/hookSpecificOutput/permissionDecision", "/permissionDecision", "/decision"];
    match (i32::from(code), places.iter().find_map(|place| answer.pointer(place)?.as_str())) {
        (BLOCKING_CODE, _) | (_, Some("deny" | "block")) => Some(Outcome::Deny),
        (_, Some("ask")) => Some(Outcome::Ask),
        (0, _) => None,
        _ => Some(Outcome::Failed),
    }
}
