//! A session's start: the notice, the instructions, and the packs' scripts.

use crate::adapters::{Decision, Reply};
use crate::error::{Error, Result};
use crate::files;
use crate::hook::context::Context;
use crate::hook::session::{self, Turn};
use crate::hook::{checks, instructions, notice, scripts};
use crate::manifest::HookEvent;

pub fn session(context: &Context<'_>) -> Reply {
    let notice = notice::text(context);
    if notice.is_empty() {
        return Reply::default();
    }
    let mut reply = Reply { context: vec![notice.clone()], ..Reply::notice(notice) };
    let dirs = &context.env.dirs;
    session::prune(dirs);
    // Some agents report no prompt, or report the start after it.
    if !context.in_effect.packs.is_empty() && checks::are_on(context) {
        let mut turn = Turn::load(dirs, &context.session_key());
        checks::set_baseline(context, &mut turn);
        reply.notices.extend(turn.save(dirs, &context.session_key()).err().map(cannot_write));
    }
    reply.join(instructions::whole(context));
    reply.join(scripts::run(context));
    reply
}

pub fn subagent(context: &Context<'_>) -> Reply {
    let mut reply = instructions::whole(context);
    reply.join(scripts::run(context));
    reply
}

/// The notice of a record that could not be saved, as on a full disk. The session gets its context all the same.
pub fn cannot_write(error: Error) -> String {
    format!("pack could not save the state of this turn: {error}. `pack doctor` says more.")
}

/// Moves the context of a session's start to the first prompt that reaches the model.
pub fn hold_until_first_prompt(context: &Context<'_>, reply: &mut Reply) -> Result<()> {
    let path = context.session_file("txt");
    if context.event == HookEvent::SessionStart {
        // If it cannot be held, it is better given early than lost.
        if !reply.context.is_empty() && files::replace(&path, reply.context.join("\n\n")).is_ok() {
            reply.context.clear();
        }
    } else if context.event == HookEvent::UserPromptSubmit
        && reply.decision != Decision::Deny
        && let Some(held) = files::optional(fs_err::read_to_string(&path))?
    {
        files::optional(fs_err::remove_file(&path))?;
        reply.context.insert(0, held);
    }
    Ok(())
}
