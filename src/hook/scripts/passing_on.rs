//! Getting one hook's reply to an agent that cannot hear all of it now. What it cannot hear at all is named.

use super::job::{self, Job};
use crate::adapters::{AnswerPart, Decision, Reply, forms};
use crate::hook::context::Context;
use crate::hook::log::Outcome;
use crate::hook::mail::{self, Letter};
use crate::hook::session;
use crate::manifest::HookEvent;
use crate::{files, text};

/// Leaves in `reply` only what the agent's answer can hold. Returns the keys that are lost in translation.
pub fn fit_to_agent(context: &Context<'_>, job: &Job<'_>, reply: &mut Reply) -> Vec<String> {
    let (dialect, event, is_in_own_agent) =
        (context.hooks.dialect, context.event, job::is_in_own_agent(context, job.hook));
    if reply.decision == Decision::Deny && forms::objection_hides_result(job.hook, context.hooks) {
        (reply.decision, reply.output) = (Decision::Pass, Some(std::mem::take(&mut reply.reasons).join("\n").into()));
    }
    // At a stop, to halt is only to overrule the other hooks.
    let overruling = reply.halt.take_if(|_| job.hook.event.is_stop()).filter(|_| event.is_stop());
    let can_refuse_calls = event.is_tool_call() && job.hook.original().is_some() && !is_in_own_agent;
    if let Some(reason) = reply.halt.take_if(|_| can_refuse_calls && !dialect.takes(event, AnswerPart::Halt)) {
        reply.context.push(mail::halt(context, &reason));
        reply.notices.push(reason);
    }
    let mut lost: Vec<_> =
        dialect.remove_unheard(event, context.payload, reply).into_iter().map(str::to_owned).collect();
    reply.halt = reply.halt.take().or(overruling);

    let is_briefing = job.hook.event == HookEvent::SubagentStart && event == HookEvent::PreToolUse;
    if !reply.context.is_empty() && !is_briefing && !dialect.takes(event, AnswerPart::Context) {
        let letter = Letter { context: std::mem::take(&mut reply.context), ..Letter::default() };
        if (event.is_tool_call() || job.hook.event == HookEvent::SessionStart) && !job.is_native {
            mail::post(context, mail::next_number(), &letter);
        } else {
            lost.push("additionalContext".into());
        }
    }
    for (pointer, value) in reply.extras.extract_if(.., |_| !is_in_own_agent) {
        let word = value.as_str().filter(|_| pointer.ends_with("Decision"));
        lost.extend(word.or(pointer.rsplit('/').next()).map(str::to_owned));
    }
    if let Some((name, path)) = job.stray_env_file(context) {
        lost.extend(path.metadata().is_ok_and(|found| found.len() > 0).then(|| name.to_owned()));
        let _ = std::fs::remove_file(path);
    }
    // Its own agent would pass over these in the same way.
    lost.retain(|_| !job.is_native);
    if !lost.is_empty() {
        name_once(context, job, &lost, reply);
    }
    lost
}

/// Tells the user and the log, once in a session, of what the agent cannot do.
fn name_once(context: &Context<'_>, job: &Job<'_>, lost: &[String], reply: &mut Reply) {
    let (pack, script) = (job.pack.name(), &job.hook.run);
    let keys = text::join(lost.iter().map(|key| format!("`{key}`")), ", ");
    let told = session::file(&context.env.dirs, &format!("{} {pack} {script} {keys}", context.session_key()), "told");
    if !told.exists() {
        // If that cannot be noted, it is only said again.
        let _ = files::replace(&told, "");
        let what = format!("{} cannot act on {keys} at {}", context.agent.name, job.hook.event);
        context.record(pack, script, Outcome::Ignored, &what);
        reply.notices.push(format!("{what}, which the hook {script} of {pack} asks for."));
    }
}
