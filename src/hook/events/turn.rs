//! A turn's start and end: a prompt, and the agent's wish to stop.

use super::start::cannot_write;
use crate::adapters::{Decision, Reply, forms};
use crate::error::Result;
use crate::hook::context::Context;
use crate::hook::session::Turn;
use crate::hook::{checks, mail, scripts, transcript};
use crate::manifest::{HookEvent, Timing};

/// Whether anything could send the agent back, so that its turns must be tracked.
fn tracks_turns(context: &Context<'_>) -> bool {
    let has_stop_hook =
        || context.scripts().any(|(_, hook)| hook.event == HookEvent::Stop || hook.timing() == Timing::Waking);
    !context.in_effect.packs.is_empty() && (checks::are_on(context) || has_stop_hook())
}

pub fn prompt(context: &Context<'_>) -> Reply {
    let mut reply = Reply::default();
    if tracks_turns(context) {
        let mut turn = Turn::load(&context.env.dirs, &context.session_key());
        let prompt = context.field("prompt");
        if turn.is_own_prompt(prompt) {
            tracing::debug!("the prompt is our own reason for sending the agent back, so the turn goes on");
            return reply;
        }
        checks::set_baseline(context, &mut turn);
        turn.begin();
        reply.notices.extend(turn.save(&context.env.dirs, &context.session_key()).err().map(cannot_write));
    }
    mail::lift_halt(context);
    reply.join(scripts::run(context));
    reply
}

pub fn stop(context: &Context<'_>) -> Result<Reply> {
    if !tracks_turns(context) {
        return Ok(Reply::default());
    }
    let mut turn = Turn::load(&context.env.dirs, &context.session_key());
    let mut reply = if mail::halted(context).is_some() { Reply::default() } else { objections(context, &mut turn) };
    reply.join(checks::run(context, &mut turn)?);
    turn.end_or_go_on(&reply);
    // If the count cannot be saved, the error lets the agent stop, where a block could loop for ever.
    turn.save(&context.env.dirs, &context.session_key())?;
    Ok(reply)
}

/// A subagent's rounds are counted apart from those of the turn that started it.
pub fn subagent_stop(context: &Context<'_>) -> Result<Reply> {
    if scripts::listening(context).next().is_none() {
        return Ok(Reply::default());
    }
    let id = context.field("agent_id");
    let key = format!("{} subagent {id}", context.session_key());
    let mut turn = Turn::load(&context.env.dirs, &key);
    let reply = objections(context, &mut turn);
    turn.end_or_go_on(&reply);
    turn.save(&context.env.dirs, &key)?;
    Ok(reply)
}

/// What the scripts say to a stop. Each is overruled after as many rounds as its own agent would allow it.
fn objections(context: &Context<'_>, turn: &mut Turn) -> Reply {
    let mut replies = scripts::each(context, turn.times_sent_back());
    let waking = context.scripts().find(|(_, hook)| hook.timing() == Timing::Waking);
    replies.extend(waking.filter(|_| context.event == HookEvent::Stop).map(|(_, hook)| (hook, mail::at_stop(context))));
    let is_blocked = replies.iter().any(|(_, reply)| reply.decision == Decision::Deny);
    let rounds = is_blocked.then(|| turn.count_block(transcript::last_call(context)));
    let mut joined = Reply::default();
    for (hook, mut reply) in replies {
        let rounds = rounds.filter(|_| reply.decision == Decision::Deny);
        if let Some(cap) = rounds.and_then(|rounds| forms::of(hook).exceeded_cap(hook, rounds, context.env)) {
            let event = context.event;
            reply
                .notices
                .push(format!("A pack's {event} hook has sent the agent back {cap} times in a row, and is overruled."));
            (reply.decision, reply.reasons) = (Decision::Pass, Vec::new());
        }
        joined.join(reply);
    }
    if let Some(reason) = joined.halt.take() {
        (joined.decision, joined.reasons) = (Decision::Pass, Vec::new());
        joined.notices.push(reason);
    }
    joined
}
