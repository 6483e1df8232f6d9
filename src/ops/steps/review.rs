//! Getting the answers on one pack's items: from `--yes`, or from the user in one question.

use super::confinement::note_programs;
use crate::error::{Code, Error, Result};
use crate::install::Context;
use crate::install::consent::{Answers, sandbox};
use crate::install::trust::Doubt;
use crate::ops::dialog::{Consent, Dialog, Review};
use crate::pack::Pack;
use crate::state::consent::Confinable;
use crate::state::{Confinement, Identity};
use crate::text;

const MAX_SCRIPTS_SHOWN: usize = 5;
/// With more skills than this that have scripts, a note only counts them.
const MAX_SCRIPT_NOTES: usize = 2;

/// Asks the question. A no to a publisher who is not trusted ends the command.
pub fn ask(context: &Context<'_>, dialog: &dyn Dialog, review: &Review<'_>) -> Result<Consent> {
    let consent = dialog.review(context.env, review)?;
    let code = match review.doubt.filter(|_| consent == Consent::None) {
        Some(Doubt::Unsigned) => Code::Unsigned,
        Some(Doubt::UnknownPublisher(_)) => Code::UnknownPublisher,
        None => return Ok(consent),
    };
    Err(Error::new(code, format!("{} was not installed", review.release.name)))
}

/// The answers of `yes`, or of the user, who may change the `confinement`. With neither, the items stay open.
pub fn answer(
    context: &Context<'_>,
    dialog: &dyn Dialog,
    review: &Review<'_>,
    yes: bool,
    confinement: &mut Confinement,
) -> Result<Answers> {
    let (release, items, policy) = (review.release, review.items, &context.policy);
    let can_ask = !yes && context.is_interactive && !context.dry_run;
    let consent = if review.doubt.is_some() || (can_ask && !items.is_empty()) {
        let told: Vec<_> = items.iter().map(|item| sandbox::told(item, confinement, release, policy)).collect();
        let sandbox = items.iter().find_map(|item| sandbox::offer(item, confinement, release, policy));
        ask(context, dialog, &Review { items: &told, sandbox, ..*review })?
    } else {
        note_scripts(context, review);
        if !yes {
            return Ok(Answers::new());
        }
        show_approved(context, dialog, review, confinement);
        Consent::All
    };
    if consent == Consent::Confined {
        confinement.sandbox = Some(true);
    }
    let is_approved = |position| match &consent {
        Consent::None => false,
        Consent::All | Consent::Confined => true,
        Consent::Chosen(chosen) => chosen.contains(&position),
    };
    Ok(items.iter().enumerate().map(|(position, item)| (item.fingerprint, is_approved(position))).collect())
}

/// Puts on record what `--yes` approves. What holds the programs that declare no sandbox is said once for them all.
fn show_approved(context: &Context<'_>, dialog: &dyn Dialog, review: &Review<'_>, confinement: &Confinement) {
    let (release, policy) = (review.release, &context.policy);
    let undeclared: Vec<_> = review.items.iter().filter(|item| item.confinable == Confinable::Undeclared).collect();
    let are_free = undeclared.iter().any(|item| sandbox::is_free(item, confinement, release, policy));
    let is_said_once = are_free || undeclared.len() > 1;
    for item in review.items {
        if is_said_once && item.confinable == Confinable::Undeclared {
            dialog.show_approved(item);
        } else {
            dialog.show_approved(&sandbox::told(item, confinement, release, policy));
        }
    }
    if is_said_once && !are_free {
        note_programs(context, release, confinement, &undeclared);
    } else if are_free && release.identity != Identity::BuiltIn && confinement.sandbox.is_none() {
        let programs = text::count(undeclared.len(), "program");
        context.progress.status("Note", &format!("not confined: {programs} of {}; see `--sandbox`", release.name));
    }
}

/// Each skill that has scripts, with their names. They need no consent, since the agent's own permissions govern them.
pub fn scripts_of(pack: &Pack) -> Vec<(String, String)> {
    let lines = pack.skills.iter().filter_map(|skill| {
        let scripts: Vec<_> = skill.scripts(&pack.tree).collect();
        (!scripts.is_empty()).then(|| (skill.name.to_string(), text::some_of(&scripts, MAX_SCRIPTS_SHOWN)))
    });
    lines.collect()
}

fn note_scripts(context: &Context<'_>, Review { release, scripts, .. }: &Review<'_>) {
    if scripts.len() <= MAX_SCRIPT_NOTES {
        for (skill, listed) in *scripts {
            let note = format!("skill {skill} has scripts, which run if the agent is allowed to: {listed}");
            context.progress.status("Note", &note);
        }
        return;
    }
    let (count, name) = (scripts.len(), &release.name);
    let note =
        format!("{count} skills have scripts, which run if the agent is allowed to; `pack inspect {name}` lists them");
    context.progress.status("Note", &note);
}
