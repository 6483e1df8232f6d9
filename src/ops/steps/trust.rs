//! Getting each pack's verdict, and asking the user where only they can decide.

use super::link::{self, LINK_TERMS};
use super::review;
use crate::error::Result;
use crate::import;
use crate::install::resolve::Candidate;
use crate::install::trust::{Question, TrustCheck, Trusted, Verdict};
use crate::install::{Context, PendingInstall};
use crate::ops::dialog::{Dialog, Review};
use crate::pack::Format;
use crate::state::{Identity, ScopeKey, State};
use crate::sys::Progress;
use crate::text;

/// What follows the check of trust.
#[derive(Clone, Copy, PartialEq)]
pub enum Next {
    Store,
    /// `seek_consent`, which then asks about a doubt and the pack's items as one question.
    Consent,
}

/// Fails unless every pack is trusted, or will be asked about `next`. Each yes is added to that pack's overrides.
#[tracing::instrument(name = "trust", level = "debug", skip_all)]
pub fn check_trust(
    context: &Context<'_>,
    dialog: &dyn Dialog,
    scope: &ScopeKey,
    pending: &mut [PendingInstall],
    next: Next,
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
        let (trusted, doubt) = match verdict(context, state, scope, pending) {
            Verdict::Ask(Question { doubt, .. }) if context.is_interactive => {
                pending.overrides.accept(&doubt);
                (verdict(context, state, scope, pending).into_result()?, Some(doubt))
            }
            verdict => (verdict.into_result()?, None),
        };
        let (release, is_new) = (&trusted.release, pending.candidate.stored.is_none());
        match doubt {
            Some(doubt) if next == Next::Consent && !pending.options.yes && !context.dry_run => {
                pending.open_doubt = Some(doubt);
            }
            Some(doubt) => {
                let review = Review {
                    release,
                    trust: &state.trust,
                    doubt: Some(&doubt),
                    items: &[],
                    approved: &[],
                    scripts: &[],
                    sandbox: None,
                };
                review::ask(context, dialog, &review)?;
            }
            None if is_new => announce(context.progress, state, &trusted),
            None => {}
        }
        tracing::debug!(%release, signer = %release.identity, "trusted");
        if is_new {
            tell_of_import(context.progress, dialog, &pending.candidate);
        }
    }
    Ok(())
}

pub fn verdict(context: &Context<'_>, state: &State, scope: &ScopeKey, pending: &PendingInstall) -> Verdict {
    let PendingInstall { candidate, overrides, .. } = pending;
    TrustCheck { state, config: &context.config, scope, candidate, overrides }.verdict()
}

/// Tells the user who the pack is from, where no question shows that.
fn announce(progress: &dyn Progress, state: &State, trusted: &Trusted) {
    let release = &trusted.release;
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
}

/// Tells the user how the pack was read, and what the importer warns of.
fn tell_of_import(progress: &dyn Progress, dialog: &dyn Dialog, candidate: &Candidate) {
    let pack = &candidate.pack;
    if ![Format::Pack, Format::Skills].contains(&pack.format) {
        let others =
            text::list(import::formats_in(&pack.tree).into_iter().filter(|format| *format != pack.format), "or");
        let others = if others.is_empty() { others } else { format!("; `--format` can choose {others}") };
        progress.status("Imported", &format!("{} as {}{others}", candidate.name, pack.format.title()));
    }
    for problem in &candidate.problems.0 {
        dialog.show_problem(problem);
    }
}
