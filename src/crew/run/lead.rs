//! Leading a run: from wherever its ledger stands, through planning and building, to its summary.

use super::{cleanup, review_only, watch};
use crate::crew::answers::plan::Slice;
use crate::crew::config::Settings;
use crate::crew::planning::{MAX_REVIEWS, Planning};
use crate::crew::record::ledger::{Failure, Ledger, RunState};
use crate::crew::record::recorder::Recorder;
use crate::crew::record::status::RunStatus;
use crate::crew::record::task_list;
use crate::crew::slice::{self, BaseBranch};
use crate::crew::task::recon::Category;
use crate::crew::task::request::{Formation, RunRequest};
use crate::crew::worker::Workers;
use crate::crew::worker::panes::Panes;
use crate::crew::worktree::Worktrees;
use crate::error::{Error, Result};
use crate::process::signal::Interruption;
use crate::{files, text};

/// A relay is its shared slice and at least two others.
const MIN_RELAY_SLICES: usize = 3;

/// Does what is left of a run, and leaves nothing running.
#[tracing::instrument(name = "run", level = "debug", skip_all, fields(id = recorder.run_id))]
pub fn run(settings: &Settings<'_>, recorder: &Recorder<'_>, interruption: &Interruption) -> Result<RunStatus> {
    recorder.update(|ledger| {
        ledger.state = RunState::Running;
        ledger.failure = None;
    })?;
    let (state, failure) = match watch::during(recorder, interruption, || work(settings, recorder)) {
        Ok(RunState::Finished) => (RunState::Finished, None),
        _ if recorder.cancellation.is_set() && interruption.is_signalled() => (RunState::Interrupted, None),
        _ if recorder.cancellation.is_set() => (RunState::Stopped, None),
        Ok(state) => (state, None),
        Err(error) => (RunState::Halted, Some(recorder.read(|ledger| halted(ledger, &error)))),
    };
    cleanup::finish(settings.host, settings.repository, recorder, state, failure)
}

/// The stages of a run. Returns the state that it has come to.
fn work(settings: &Settings<'_>, recorder: &Recorder<'_>) -> Result<RunState> {
    let Ledger { request, recon, start, slices, .. } = recorder.read(Ledger::clone);
    let workers = Workers::new(settings, recorder);
    let worktrees = Worktrees::new(settings, recorder);
    match recon.category {
        Category::Review => {
            review_only::run(settings, recorder, &workers, worktrees)?;
            return Ok(RunState::Finished);
        }
        Category::Research => {
            let worktree = worktrees.open_read_only(&start)?;
            let notes = Planning::new(settings, recorder, &workers, worktree.path()).research()?;
            recorder.update(|ledger| ledger.notes = Some((notes.summary, notes.details)))?;
            return Ok(RunState::Finished);
        }
        // An earlier lead has settled the slices, or they are claimed as the work goes on.
        _ if !slices.is_empty() || request.from.is_some() => {}
        _ if !recon.has_planner => record_slices(settings, recorder, vec![single_slice(&request)])?,
        _ => {
            let worktree = worktrees.open_read_only(&start)?;
            let Some(plan) = Planning::new(settings, recorder, &workers, worktree.path()).approved_plan()? else {
                recorder.update(|ledger| ledger.failure = Some(not_approved(ledger)))?;
                return Ok(RunState::Finished);
            };
            worktree.close();
            files::replace(&recorder.folder.join("context-pack.md"), text::printable(&plan.to_markdown()).as_bytes())?;
            record_slices(settings, recorder, plan.in_order().map_err(Error::failed)?)?;
        }
    }
    task_list::update(settings.host.env, recorder);
    if request.plan_only {
        return Ok(RunState::Planned);
    }
    if let Some(session) = workers.panes.as_ref().and_then(Panes::session) {
        recorder.watcher.status("Watch", &format!("the executors with: tmux attach -t {session}"));
    }
    slice::build_all(settings, recorder, &workers, worktrees)?;
    let is_done = recorder.read(|ledger| ledger.slices.iter().all(|record| record.stage.is_final()));
    Ok(if is_done { RunState::Finished } else { RunState::Halted })
}

/// The whole task as one slice, named after its first words.
fn single_slice(request: &RunRequest) -> Slice {
    let words = text::join(request.task.split_whitespace().take(4), " ");
    Slice { id: Slice::id_from(&words), title: request.title(), ..Slice::default() }
}

/// Puts `slices` in the ledger, each with the name of its branch.
fn record_slices(settings: &Settings<'_>, recorder: &Recorder<'_>, slices: Vec<Slice>) -> Result<()> {
    let drops_relay =
        recorder.read(|ledger| ledger.formation == Some(Formation::Relay)) && slices.len() < MIN_RELAY_SLICES;
    if drops_relay {
        recorder.watcher.warn("the relay is dropped: it needs two slices that share an interface");
    }
    let git = settings.repository.git(&recorder.run_id);
    let (base, category) = recorder.read(|ledger| (BaseBranch::of(ledger, git), ledger.recon.category));
    let records = slices.into_iter().map(|slice| base.record_for(slice, category)).collect();
    recorder.update(|ledger| {
        ledger.slices = records;
        if drops_relay {
            ledger.formation = None;
        }
    })
}

fn halted(ledger: &Ledger, error: &Error) -> Failure {
    Failure {
        what: format!("halted: {}", ledger.request.title()),
        why: error.to_string(),
        remedy: error.hints.first().cloned().unwrap_or(format!("pack crew resume {}", ledger.id)),
    }
}

fn not_approved(ledger: &Ledger) -> Failure {
    Failure {
        what: format!("plan not approved after {MAX_REVIEWS} reviews"),
        why: format!(
            "plan not approved: {}",
            text::join(ledger.revisions.iter().map(|reason| text::shorten(reason, 68)), " · ")
        ),
        remedy: "make the task clearer or smaller, and run it again".into(),
    }
}
