//! Getting the user's yes to a link. It stands for all later edits, so it takes the place of accepting exact files.

use crate::error::{Code, Error, Result};
use crate::install::{Context, PendingInstall};
use crate::ops::dialog::Dialog;
use crate::state::{Release, ScopeKey, State, Use};
use crate::team::LIST_FILE;

/// What the user must know before they link a folder.
pub const LINK_TERMS: &str =
    "edits to its text reach your agents, and edits to its approved scripts will run, with no further question";

/// Fails unless `pending` may follow its folder, and then lifts the refusals that an edit would meet.
pub fn agree(
    context: &Context<'_>,
    dialog: &dyn Dialog,
    state: &State,
    scope: &ScopeKey,
    pending: &mut PendingInstall,
) -> Result<()> {
    let release = pending.candidate.claimed_release();
    let (name, current) = (&release.name, state.find_use(scope, &release.name));
    state.trust.refuse_revoked(&release)?;
    if current.is_some_and(|used| used.listed.is_some()) {
        return Err(Error::new(Code::Conflict, format!("{name} follows {LIST_FILE}, which pins its exact files"))
            .hint("link its folder in another project, or here under another name with `pack add --link --as NAME`"));
    }
    let is_of_folder = |other: &Release| other.name == *name && other.source == release.source;
    let was_agreed = current.map(Use::intended).is_some_and(|used| used.request.link && is_of_folder(used));
    let is_known = state.releases.iter().any(|stored| is_of_folder(stored) && !stored.identity.is_signer());
    // `--yes` extends no trust to a folder that the user has never accepted as unsigned.
    let is_flagged = pending.overrides.unsigned || (pending.options.yes && is_known);
    let is_asked = !was_agreed && context.is_interactive && !(is_flagged && pending.options.yes);
    if !was_agreed && !context.dry_run {
        if is_asked {
            if !dialog.link(context.env, &pending.candidate)? {
                return Err(Error::new(Code::NotApproved, format!("{name} was not linked")));
            }
        } else if !is_flagged {
            let (code, flag) =
                if is_known { (Code::NotApproved, "--yes") } else { (Code::Unsigned, "--allow-unsigned") };
            return Err(Error::new(
                code,
                format!("linking {name} needs your yes, since no signature can cover its edits"),
            )
            .cause(LINK_TERMS)
            .hint(format!("run this in a terminal, or add `{flag}`")));
        }
    }
    pending.overrides.unsigned = true;
    pending.overrides.downgrade |= was_agreed;
    // The question has said that no signature is checked. With no question, losing one takes its own flag.
    let holder = current.map(|used| &used.release).or_else(|| state.releases.iter().rfind(|it| it.name == *name));
    pending.overrides.signature_loss |= (is_asked || was_agreed) && holder.is_some_and(is_of_folder);
    Ok(())
}
