//! From a request to the answer that is printed, whatever goes wrong on the way.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::{Value, json};

use super::context::Context;
use super::index::{InEffect, IndexedPack, Source, View};
use super::linked::{self, FollowLinks};
use super::text_limit::Part;
use super::{events, plugin_config, scripts, transcript};
use crate::adapters::{self, Agent, Agents, Decision, Hooks, Reply};
use crate::error::{Error, Result};
use crate::manifest::HookEvent;
use crate::sys::Env;

/// In a payload, asks only whether the dispatcher is reached. In the answer, names the packs in effect.
pub const PROBE_KEY: &str = "agent_pack_probe";

/// The word in an event's place by which our JavaScript plugin asks for its config entries.
const CONFIG_REQUEST: &str = "config";

/// One call of `pack hook`.
pub struct Request<'a> {
    pub agent: &'a str,
    /// The agent's own name for the event.
    pub event: &'a str,
    /// Set for a handler that only carries a piece of long instructions.
    pub part: Option<Part>,
    /// Null if it was not JSON.
    pub payload: Value,
    pub follow_links: FollowLinks<'a>,
}

/// What to print. The error is for an agent or event that we do not know, and so cannot answer.
#[tracing::instrument(level = "debug", skip_all, fields(agent = request.agent, event = request.event))]
pub fn dispatch(env: &Env, request: &Request<'_>) -> Result<Option<Value>> {
    let is_config_request = request.event == CONFIG_REQUEST;
    let has_event =
        |agent: &Agent| agent.hooks.as_ref().is_some_and(|hooks| hooks.event_named(request.event).is_some());
    let (agent, faults) = Agents::load_one(env, request.agent, |agent| is_config_request || has_event(agent));
    let unknown = || Error::failed(format!("there is no agent `{}` with the event `{}`", request.agent, request.event));
    let agent = agent.ok_or_else(|| faults.first().cloned().unwrap_or_else(unknown))?;
    if is_config_request {
        return Ok(Some(plugin_config::entries(env, &agent, request.follow_links)));
    }
    let known = agent.hooks.as_ref().and_then(|hooks| Some((hooks, hooks.event_named(request.event)?)));
    let (hooks, event) = known.ok_or_else(unknown)?;
    let payload = &request.payload;
    if let Some(caller) = hooks.dialect.other_caller(payload, env) {
        tracing::debug!(?caller, "left the event to the dispatcher of the agent that really called");
        return Ok(caller.answer(event, payload, &Reply::default()));
    }
    let answer = catch_unwind(AssertUnwindSafe(|| answer(env, &agent, hooks, event, request, &faults)));
    Ok(answer.unwrap_or_else(|_| Err(Error::failed("it hit a bug"))).unwrap_or_else(|error| {
        tracing::debug!(code = ?error.code, "could not run the hooks");
        hooks.dialect.answer(event, payload, &failure_reply(event, &error))
    }))
}

/// `faults` are those in the user's descriptors.
fn answer(
    env: &Env,
    agent: &Agent,
    hooks: &Hooks,
    event: HookEvent,
    request: &Request<'_>,
    faults: &[Error],
) -> Result<Option<Value>> {
    let payload = &request.payload;
    let source = Source::find(&env.dirs);
    let start = hooks.dialect.start_folder(payload, env);
    let project = source.project_at(env, &start);
    let view = if event.is_tool_call() { View::ToolCalls } else { View::Whole };
    let mut in_effect = InEffect::load(&env.dirs, &source, project.as_ref(), &agent.id, view)?;
    if linked::are_followed_at(event, hooks) && payload.get(PROBE_KEY).is_none() {
        in_effect = in_effect.with_edits(env, project.as_ref(), &start, &agent.id, request.follow_links)?;
    }
    in_effect.notices.extend(faults.iter().map(|fault| format!("A descriptor of an agent is not applied: {fault}")));
    in_effect.packs.iter_mut().filter(|pack| pack.leaves_hooks_to(&agent.id)).for_each(|pack| pack.hooks.clear());
    let names = || in_effect.packs.iter().map(IndexedPack::name).collect::<Vec<_>>();
    tracing::debug!(project = ?project.as_ref().map(|project| &project.root), packs = ?names(), "found the packs in effect");
    if payload.get(PROBE_KEY).is_some() {
        return Ok(Some(json!({ PROBE_KEY: names() })));
    }
    // The notice has things to say even where no pack is in effect.
    let gives_notice =
        event == HookEvent::SessionStart || (event == HookEvent::UserPromptSubmit && hooks.holds_start_context);
    let reply = if in_effect.packs.is_empty() && !gives_notice {
        Reply::default()
    } else {
        let context = Context::new(env, agent, hooks, event, payload, project, in_effect);
        if let Some(task) = payload.get(scripts::BACKGROUND_KEY) {
            scripts::run_task(&context, task);
            return Ok(None);
        }
        if scripts::listening(&context).any(|(_, hook)| transcript::is_due(&context, hook.form()))
            && let Some(request) = adapters::transcript::request(hooks.dialect, payload)
        {
            return Ok(Some(request));
        }
        events::reply(&context, request.part)?
    };
    tracing::debug!(
        decision = ?reply.decision,
        rewrites = reply.rewrite.is_some(),
        contexts = reply.context.len(),
        notices = reply.notices.len(),
        "decided"
    );
    Ok(hooks.dialect.answer(event, payload, &reply))
}

/// What to say when the hooks cannot run. A call that no guardrail has seen is asked about, and all else goes on.
pub(super) fn failure_reply(event: HookEvent, error: &Error) -> Reply {
    let message = format!("pack could not run its hooks: {error}. `pack doctor` says more.");
    if event == HookEvent::PreToolUse { Reply::decided(Decision::Ask, message) } else { Reply::notice(message) }
}
