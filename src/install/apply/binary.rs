//! Keeping the copy of the binary for as long as wiring may name it.

use crate::error::Result;
use crate::install::context::Context;
use crate::install::draft::Draft;
use crate::sys::Env;
use crate::sys::binary::{self, copy};

/// Makes the copy if the draft's wiring names it. This comes before the commit, so that no pointer ever leads nowhere.
pub(super) fn make_copy(env: &Env, draft: &Draft) -> Result<()> {
    let (copy, scopes) = (copy::path(&env.dirs), &draft.state.scopes);
    let is_named = scopes.values().any(|scope| scope.binary == copy);
    // Dispatchers serve every scope, and follow the first, even if that is not rewired itself.
    let first = scopes.values().next().filter(|_| !draft.rewire.scopes.is_empty());
    if is_named || first.map(|scope| binary::to_name(env, Some(&scope.binary))).transpose()?.as_ref() == Some(&copy) {
        copy::make(&env.dirs)?;
    }
    Ok(())
}

/// Deletes the copy if no pack is in use any more.
pub(super) fn discard_copy(context: &Context<'_>) {
    let dirs = &context.env.dirs;
    if copy::folder(dirs).exists()
        && context.state().is_ok_and(|state| state.scopes.is_empty())
        && let Err(error) = copy::discard(dirs)
    {
        context.progress.warn(&format!("{error}; `pack gc` tries again"));
    }
}
