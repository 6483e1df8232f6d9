//! Clearing up: after a lead that died, and at the end of every run.

use std::time::Duration;

use crate::crew::config::Settings;
use crate::crew::git::GIT_VARIABLE;
use crate::crew::host::{Host, Repository};
use crate::crew::record::backlog::Backlog;
use crate::crew::record::ledger::{Failure, Ledger, RunState};
use crate::crew::record::recorder::Recorder;
use crate::crew::record::status::RunStatus;
use crate::crew::record::{lead_lock, summary, task_list};
use crate::crew::slice::BaseBranch;
use crate::crew::worker::panes::Panes;
use crate::crew::worker::run_mark;
use crate::crew::worktree::Worktrees;
use crate::error::Result;
use crate::process::process_tree;
use crate::sys::Env;

/// How long a dead lead's workers get to end by themselves.
const WORKER_GRACE: Duration = Duration::from_secs(2);
/// How long its git commands get, since killing one could leave a merge half done.
const GIT_GRACE: Duration = Duration::from_secs(60);

/// Ends what the last lead left running, and saves what the user may have left in its worktrees.
#[tracing::instrument(level = "debug", skip_all)]
pub fn take_over(host: &Host<'_>, repository: &Repository, recorder: &Recorder<'_>) -> Result<()> {
    process_tree::end_marked(&run_mark(&recorder.run_id), WORKER_GRACE);
    process_tree::end_marked(&format!("{GIT_VARIABLE}={}", recorder.run_id), GIT_GRACE);
    close_panes(host.env, recorder);
    lead_lock::clear_stop_request(&recorder.folder)?;
    Worktrees { host, repository, recorder, settings: None }.save_foreign_changes()
}

/// Ends a run in `state`: removes its processes, worktrees and spent branches, and writes its report.
///
/// The state is recorded last, so a lead that dies in here leaves a run that can be resumed.
#[tracing::instrument(level = "debug", skip_all, fields(state = %state))]
pub fn finish(
    host: &Host<'_>,
    repository: &Repository,
    recorder: &Recorder<'_>,
    state: RunState,
    failure: Option<Failure>,
) -> Result<RunStatus> {
    process_tree::end_marked(&run_mark(&recorder.run_id), Duration::ZERO);
    close_panes(host.env, recorder);
    Worktrees { host, repository, recorder, settings: None }.close_all();
    delete_spent_branches(repository, recorder);
    recorder.update(|ledger| ledger.failure = failure.or(ledger.failure.take()))?;
    let status = RunStatus::of(host.env, &recorder.folder, Ledger { state, ..recorder.read(Ledger::clone) });
    status.write_report()?;
    if status.ledger.request.is_from_backlog {
        Backlog::of(repository).finish(&recorder.run_id, why_not_merged(&status).as_deref())?;
    }
    recorder.update(|ledger| {
        ledger.state = state;
        // The plan that was asked for is there, so `resume` goes on to build it.
        if state == RunState::Planned {
            ledger.request.plan_only = false;
        }
    })?;
    task_list::update(host.env, recorder);
    Ok(status)
}

/// Removes a run that has called no worker.
pub fn discard(settings: &Settings<'_>, recorder: &Recorder<'_>) -> Result<()> {
    process_tree::end_marked(&run_mark(&recorder.run_id), Duration::ZERO);
    Worktrees::new(settings, recorder).close_all();
    fs_err::remove_file(Ledger::path(&recorder.folder))?;
    // Some systems cannot delete a lock that is held. The folder may then stay, since without a ledger it is no run.
    let _ = std::fs::remove_dir_all(&recorder.folder);
    Ok(())
}

fn close_panes(env: &Env, recorder: &Recorder<'_>) {
    if let Some(panes) = Panes::of_run(env, &recorder.run_id, recorder.read(|ledger| ledger.recon.transport)) {
        panes.close_all();
    }
}

fn delete_spent_branches(repository: &Repository, recorder: &Recorder<'_>) {
    let ledger = recorder.read(Ledger::clone);
    let base = BaseBranch::of(&ledger, repository.git(&ledger.id));
    for record in &ledger.slices {
        if let Some(worktree) = ledger.worktrees.get(&record.slice.id)
            && let Err(error) = base.delete_if_spent(record, worktree)
        {
            recorder.watcher.warn(&error.to_string());
        }
    }
}

fn why_not_merged(status: &RunStatus) -> Option<String> {
    if status.is_all_merged() {
        return None;
    }
    let first_flag = summary::open_flags(&status.ledger).into_iter().next();
    Some(first_flag.or_else(|| summary::failure(&status.ledger)).unwrap_or("nothing was merged".into()))
}
