//! The one write path: take the lock, let a command change the draft, and make the disk agree in one transaction.

mod binary;
mod global_uses;
mod hook_index;
mod links;
mod names;
mod npm;
mod pins;
mod plugin_leftovers;
mod plugin_routes;
mod rewire;
mod secrets;
mod servers;
mod store;
mod summarize;

use super::context::Context;
use super::draft::Draft;
use super::report::Report;
use super::team;
use crate::edit::{self, Transaction};
use crate::error::{Result, SEE_DOCTOR};
use crate::files::lock::Lock;
use crate::files::stored::Stored;
use crate::state::State;
use crate::sys::Dirs;

/// Commits what `edit` does to the draft. In a dry run nothing is written, and the report says what would be.
pub fn change(context: &Context<'_>, edit: impl FnOnce(&mut Draft) -> Result<()>) -> Result<Report> {
    change_boxed(context, Box::new(edit))
}

/// What `change` would do. It takes no lock and writes nothing.
pub fn preview(context: &Context<'_>, edit: impl FnOnce(&mut Draft) -> Result<()>) -> Result<Report> {
    preview_boxed(context, Box::new(edit))
}

/// A command's edit. It is boxed so that what takes it is compiled once, and not for each command.
type Edit<'a> = Box<dyn FnOnce(&mut Draft) -> Result<()> + 'a>;

#[tracing::instrument(name = "apply", level = "debug", skip_all)]
fn change_boxed(context: &Context<'_>, edit: Edit<'_>) -> Result<Report> {
    if context.dry_run {
        return preview_boxed(context, edit);
    }
    let (dirs, progress) = (&context.env.dirs, context.progress);
    let lock = Lock::acquire(&dirs.data.join("lock"), || progress.status("Waiting", "for another `pack` to finish"));
    let _lock = lock.map_err(|error| error.hint(SEE_DOCTOR))?;
    if edit::recover(&dirs.data)? {
        progress.status("Recovered", "from a command that was cut short");
    }
    let before = context.state()?;
    let mut draft = Draft::new(before.clone());
    edit(&mut draft)?;
    let mut transaction = Transaction::default();
    let mut report = prepare(context, &before, &mut draft, &mut transaction)?;
    store::sync(dirs, &before, &draft, &mut transaction)?;
    secrets::empty_slots(&dirs.data, &before, &mut draft.state, &mut transaction);

    // The keyring cannot take part in a transaction, so what is written to it is taken back if that fails.
    let mut undos = Vec::new();
    let committed = secrets::sync(context.env, &before, &mut draft, &mut transaction, &mut undos).and_then(|stored| {
        report.secrets = stored;
        binary::make_copy(context.env, &draft)?;
        commit(dirs, &draft.state, transaction)
    });
    if committed.is_err() && context.state().is_ok_and(|state| state == before) {
        secrets::undo(undos, progress);
    }
    binary::discard_copy(context);
    for failure in committed? {
        progress.warn(&failure);
    }
    links::make(&report.links);
    npm::sync(context, &draft, &mut report);
    if !draft.state.discarded_secrets.is_empty() {
        secrets::delete_discarded(&mut draft.state, progress);
        commit(dirs, &draft.state, Transaction::default())?;
    }
    Ok(report)
}

fn preview_boxed(context: &Context<'_>, edit: Edit<'_>) -> Result<Report> {
    let before = context.state()?;
    let mut draft = Draft::new(before.clone());
    edit(&mut draft)?;
    prepare(context, &before, &mut draft, &mut Transaction::default())
}

/// Adds to `transaction` the team files, the hook's index and the wiring that follow from the draft.
fn prepare(context: &Context<'_>, before: &State, draft: &mut Draft, transaction: &mut Transaction) -> Result<Report> {
    draft.drop_orphans();
    global_uses::follow(context, draft);
    servers::forget_gone(context, draft);
    let team_files = team::update_files(draft, transaction, context.progress)?;
    let receipts = rewire::load_receipts(&context.env.dirs, draft)?;
    draft.state.scopes.retain(|_, scope| !scope.uses.is_empty());
    let pointers = rewire::refresh_scopes(context.env, draft)?;
    pins::update(draft);
    plugin_routes::update(context, draft)?;
    names::assign(context, before, draft);
    let was_hook_index_stale = hook_index::write(context, draft, transaction)?;
    let (wiring, changes) = rewire::rewire(context, draft, &pointers, receipts, transaction)?;
    std::mem::take(&mut draft.taken).add_to(transaction);
    draft.given_back.give_back(transaction)?;
    Ok(Report { was_hook_index_stale, team_files, ..summarize::report(context, before, draft, wiring, changes)? })
}

/// Commits `transaction` with `state`. Returns what could not be cleaned up.
fn commit(dirs: &Dirs, state: &State, mut transaction: Transaction) -> Result<Vec<String>> {
    transaction.keep_record(State::path(dirs), (*state != State::default()).then(|| state.to_bytes()).transpose()?)?;
    transaction.commit(&dirs.data)
}
