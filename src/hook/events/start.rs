//! A session's start: the notice of what is in use, the instructions, and the packs' scripts.

use crate::adapters::{Decision, Reply};
use crate::error::Result;
use crate::hook::context::Context;
use crate::hook::index::IndexedPack;
use crate::hook::session::{self, Turn};
use crate::hook::{checks, instructions, scripts};
use crate::manifest::HookEvent;
use crate::{files, text};

pub fn session(context: &Context<'_>) -> Result<Reply> {
    let notice = notice(context);
    let mut reply = Reply { context: vec![notice.clone()], ..Reply::notice(notice) };
    let dirs = &context.env.dirs;
    session::prune(dirs);
    // Some agents report no prompt, or report the start after it.
    if checks::are_on(context) {
        let mut turn = Turn::load(dirs, &context.session_key());
        checks::set_baseline(context, &mut turn);
        turn.save(dirs, &context.session_key())?;
    }
    reply.join(instructions::whole(context)?);
    reply.join(scripts::run(context, &[]));
    Ok(reply)
}

/// The start-up notice: the packs in use, and a line for each thing that is not applied.
fn notice(context: &Context<'_>) -> String {
    let releases = context.in_effect.packs.iter().map(|pack| &pack.release);
    let mut lines = vec![format!("Packs in use: {}.", text::join(releases, ", "))];
    if let Err(error) = context.own_checks() {
        lines.push(format!("The config of pack is not applied: {error}"));
    }
    for pack in context.packs() {
        lines.extend(pack.notices.iter().cloned());
        lines.extend(unused_checks(context, pack));
    }
    lines.join("\n")
}

/// Why some of the pack's verification does not run here, unless the user has declined it.
fn unused_checks(context: &Context<'_>, pack: &IndexedPack) -> Option<String> {
    let (checks, project) = (&pack.checks.as_ref()?.commands, context.project.as_ref()?);
    let name = pack.name();
    match pack.may_check(Some(project)) {
        None => Some(format!(
            "{name} has verification commands that await review here, and do not run. {}",
            pack.how_to_review()
        )),
        Some(true) => {
            let merged = context.own_checks().ok()?.commands.or(checks);
            let is_overridden = checks.commands().iter().any(|command| !merged.commands().contains(command));
            is_overridden.then(|| {
                format!("Some verification commands of {name} are not used, since the user's own [verification] wins.")
            })
        }
        Some(false) => None,
    }
}

/// Moves the context of a session's start to the first prompt that reaches the model.
pub fn hold_until_first_prompt(context: &Context<'_>, reply: &mut Reply) -> Result<()> {
    let path = session::file(&context.env.dirs, &context.session_key(), "txt");
    if context.event == HookEvent::SessionStart {
        files::replace(&path, std::mem::take(&mut reply.context).join("\n\n"))?;
    } else if context.event == HookEvent::UserPromptSubmit
        && reply.decision != Decision::Deny
        && let Some(held) = files::optional(fs_err::read_to_string(&path))?
    {
        files::optional(fs_err::remove_file(&path))?;
        reply.context.insert(0, held);
    }
    Ok(())
}
