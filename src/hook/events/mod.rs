//! What the dispatcher does at each event.

mod start;
mod tool_call;
mod turn;

use super::context::Context;
use super::text_limit::Part;
use super::{instructions, linked, mail, path_rules, prefixed_names, scripts};
use crate::adapters::Reply;
use crate::error::Result;
use crate::manifest::HookEvent;

/// The packs' joint reply to the event. With `part`, it is only that piece of their instructions.
pub fn reply(context: &Context<'_>, part: Option<Part>) -> Result<Reply> {
    if let Some(part) = part {
        return Ok(instructions::part(context, part));
    }
    let mut reply = match context.event {
        _ if context.input.is_outside_turn => scripts::run(context),
        HookEvent::SessionStart => start::session(context),
        HookEvent::SubagentStart => start::subagent(context),
        HookEvent::UserPromptSubmit => turn::prompt(context),
        HookEvent::PreToolUse => tool_call::before(context),
        HookEvent::PermissionRequest => tool_call::permission(context),
        HookEvent::SubagentStop => turn::subagent_stop(context)?,
        HookEvent::Stop => turn::stop(context)?,
        HookEvent::PostToolUse | HookEvent::PostToolUseFailure | HookEvent::Notification => scripts::run(context),
        HookEvent::StopFailure | HookEvent::Interrupt | HookEvent::SessionEnd => scripts::run(context),
        HookEvent::PreCompact | HookEvent::PostCompact => scripts::run(context),
        HookEvent::PreModelRequest | HookEvent::PostModelRequest | HookEvent::Other => scripts::run(context),
    };
    reply.join(linked::catch_up(context));
    mail::deliver(context, &mut reply);
    reply.join(path_rules::at_event(context));
    prefixed_names::resolve(context, &mut reply);
    if context.hooks.holds_start_context {
        start::hold_until_first_prompt(context, &mut reply)?;
    }
    instructions::cut_to_limit(context, &mut reply);
    Ok(reply)
}
