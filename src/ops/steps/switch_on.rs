//! Switching approved packs on, in one transaction.

use super::consent::Approved;
use super::{secrets, trust};
use crate::error::{Code, Result};
use crate::install::draft::Draft;
use crate::install::report::Report;
use crate::install::trust::Trusted;
use crate::install::{Context, PendingInstall, Target, apply};
use crate::ops::dialog::Dialog;
use crate::state::{ScopeKey, State};

const MAX_RETRIES: usize = 16;

/// Runs `work` on the current state, and again whenever it loses a race.
///
/// Questions are asked without the lock, so another `pack` may have changed their subject by the time we hold it.
pub fn retry_on_race<T>(context: &Context<'_>, work: impl Fn(&State) -> Result<T>) -> Result<T> {
    for _ in 0..MAX_RETRIES {
        match work(&context.state()?) {
            Err(error) if error.code == Code::Raced => tracing::debug!(%error, "starting again"),
            result => return result,
        }
    }
    work(&context.state()?)
}

/// Stores the packs and switches them on. `finish` can add to the same transaction.
pub fn switch_on(
    context: &Context<'_>,
    dialog: &dyn Dialog,
    target: &Target,
    approved: &[Approved<'_>],
    finish: impl FnOnce(&mut Draft) -> Result<()>,
) -> Result<Report> {
    let mut report = apply::change(context, |draft| {
        for Approved { pending, consented } in approved {
            store(context, draft, target.key(), pending)?;
            draft.switch_on(target, consented)?;
        }
        finish(draft)
    })?;
    for Approved { pending, consented } in
        approved.iter().filter(|approved| approved.pending.candidate.stored.is_none())
    {
        report.secrets.extend(secrets::replace_rejected(
            context,
            dialog,
            target,
            &pending.candidate.selected(),
            consented,
        )?);
    }
    Ok(report)
}

/// Stores a pack. Its trust is checked again under the lock, since another `pack` may have taken its name meanwhile.
pub fn store(context: &Context<'_>, draft: &mut Draft, scope: &ScopeKey, pending: &PendingInstall) -> Result<Trusted> {
    let trusted = trust::verdict(context, &draft.state, scope, pending).into_result()?;
    draft.store_trusted(&pending.candidate, &trusted);
    Ok(trusted)
}
