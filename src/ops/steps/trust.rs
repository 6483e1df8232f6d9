//! Getting each pack's verdict, and asking the user where only they can decide.

use super::link::{self, LINK_TERMS};
use crate::error::{Error, Result};
use crate::import;
use crate::install::resolve::Candidate;
use crate::install::trust::{Question, TrustCheck, Trusted, Verdict};
use crate::install::{Context, PendingInstall};
use crate::ops::dialog::Dialog;
use crate::pack::Format;
use crate::state::{Identity, ScopeKey, State};
use crate::sys::Progress;
use crate::text;

/// Fails unless every pack is trusted. Each yes is added to that pack's overrides.
#[tracing::instrument(name = "trust", level = "debug", skip_all)]
pub fn check_trust(
    context: &Context<'_>,
    dialog: &dyn Dialog,
    scope: &ScopeKey,
    pending: &mut [PendingInstall],
) -> Result<()> {
    if pending.is_empty() {
        return Ok(());
    }
    // Resolving may have brought revocations.
    let state = &context.state()?;
    for pending in pending {
        if pending.candidate.request.link {
            link::agree(context, dialog, state, scope, pending)?;
        }
        let trusted = match verdict(context, state, scope, pending) {
            Verdict::Ask(Question { doubt, refusal }) if context.is_interactive => {
                if !dialog.trust(context.env, &pending.candidate, &doubt, &refusal.message)? {
                    return Err(Error::new(refusal.code, format!("{} was not installed", pending.candidate.name)));
                }
                pending.overrides.accept(&doubt);
                verdict(context, state, scope, pending).into_result()?
            }
            verdict => verdict.into_result()?,
        };
        tracing::debug!(release = %trusted.release, signer = %trusted.release.identity, "trusted");
        if pending.candidate.stored.is_none() {
            announce(context.progress, state, &pending.candidate, &trusted);
        }
    }
    Ok(())
}

pub fn verdict(context: &Context<'_>, state: &State, scope: &ScopeKey, pending: &PendingInstall) -> Verdict {
    let PendingInstall { candidate, overrides, .. } = pending;
    TrustCheck { state, config: &context.config, scope, candidate, overrides }.verdict()
}

/// Tells the user who the pack is from, how it was read, and what the importer warns of.
fn announce(progress: &dyn Progress, state: &State, candidate: &Candidate, trusted: &Trusted) {
    let (release, pack) = (&trusted.release, &candidate.pack);
    match release.signer() {
        _ if release.identity == Identity::BuiltIn => {
            progress.status("Verified", &format!("{release}, built into pack"))
        }
        Some(signer) => {
            let voucher =
                release.vouched_by.as_ref().map(|by| format!(", vouched for by {}", state.trust.describe(by)));
            let credit = state.trust.credit(&signer) + &voucher.unwrap_or_default();
            progress.status("Verified", &format!("{release}, {credit}"));
        }
        None if release.request.link => progress.status("Linked", &format!("{release}, unsigned: {LINK_TERMS}")),
        None => progress.status("Accepted", &format!("{release}, unsigned, pinned to {}", release.digest.short())),
    }
    if let Some(build) = &release.provenance {
        progress.status("Verified", &format!("its npm package, built by {build}"));
    }
    if let Some(old) = trusted.inherits.as_ref().filter(|old| old.is_signer()) {
        let new = if matches!(release.identity, Identity::Key(_)) { "this key" } else { "this repository" };
        progress.status("Note", &format!("{old} has handed {} over to {new}", release.name));
    }
    if ![Format::Pack, Format::Skills].contains(&pack.format) {
        let others =
            text::join(import::formats_in(&pack.tree).into_iter().filter(|format| *format != pack.format), ", ");
        let others = if others.is_empty() { others } else { format!("; `--format` can choose {others} instead") };
        progress.status("Imported", &format!("{} as {}{others}", release.name, pack.format.title()));
    }
    for problem in &candidate.problems.0 {
        progress.warn(&problem.to_string());
    }
}
