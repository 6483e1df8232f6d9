//! What the commands that change wiring share.

use crate::cli::args::Common;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::install::Context;
use crate::ops::revocations;
use crate::sys::{Env, Progress, Prompter};

/// The context of a command, with no flags set.
pub fn load<'a>(env: &'a Env, ui: &'a Ui) -> Result<Context<'a>> {
    Context::load(env, ui, ui.is_interactive())
}

/// The context of a command that changes wiring. Packs that the policy has come to forbid are switched off first.
pub fn for_change<'a>(flags: &Common, env: &'a Env, ui: &'a Ui) -> Result<Context<'a>> {
    let Common { dry_run, offline, discard_edits, .. } = *flags;
    let context = Context { dry_run, offline, discard_edits, ..load(env, ui)? };
    // A config in the way must not stop this command. `doctor` reports it.
    if !context.policy.is_empty()
        && let Err(error) = context.state().and_then(|state| revocations::switch_off_refused(&context, &state))
    {
        ui.warn(&error.to_string());
    }
    Ok(context)
}

/// The context of a command whose own output does not say that it is a dry run.
pub fn with_dry_run<'a>(dry_run: bool, env: &'a Env, ui: &'a Ui) -> Result<Context<'a>> {
    if dry_run {
        ui.line("This is a dry run. It would report:");
    }
    Ok(Context { dry_run, ..load(env, ui)? })
}
