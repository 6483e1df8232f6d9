//! `pack crew stop`: end a run's workers and remove its worktrees. Branches that hold work stay.

use std::time::Duration;

use super::cleanup;
use crate::crew::host::{Host, Repository};
use crate::crew::record::lead_lock;
use crate::crew::record::ledger::{Ledger, RunState};
use crate::crew::record::recorder::Recorder;
use crate::crew::record::status::RunStatus;
use crate::crew::record::watcher::Watcher;
use crate::error::{Code, Error, Result};

/// Asks the lead of the run `id` to stop, waits for it, and clears up if it has not.
pub fn stop(host: &Host<'_>, repository: &Repository, id: &str, watcher: &dyn Watcher) -> Result<RunStatus> {
    let folder = repository.runs_folder.join(id);
    lead_lock::request_stop(&folder)?;
    tracing::debug!(id, "asked the run to stop");
    let mut taken = lead_lock::take(&folder, Duration::from_secs(3))?;
    if taken.is_none() {
        watcher.status("Waiting", "for the run to wind up; if its `pack crew` is suspended, bring that back with `fg`");
        taken = lead_lock::take(&folder, Duration::from_secs(60))?;
    }
    let (_lock, ledger) = taken.ok_or_else(|| {
        Error::new(Code::Conflict, format!("run {id} has not stopped yet")).hint("try again, or kill its `pack crew`")
    })?;
    let is_open = ledger.state.is_open();
    let recorder = Recorder::new(folder, ledger, watcher);
    cleanup::take_over(host, repository, &recorder)?;
    if is_open {
        return cleanup::finish(host, repository, &recorder, RunState::Stopped, None);
    }
    Ok(RunStatus::of(host.env, &recorder.folder, recorder.read(Ledger::clone)))
}
