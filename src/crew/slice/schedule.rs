//! Starting each slice, in the plan's order, once its dependencies are through and a writer's slot is free.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::base::BaseBranch;
use super::context::SliceContext;
use super::intake::Intake;
use super::questions::Questions;
use super::slots::WriterSlots;
use super::{pipeline, retry};
use crate::crew::config::Settings;
use crate::crew::record::ledger::{Ledger, SliceRecord, Stage};
use crate::crew::record::recorder::Recorder;
use crate::crew::record::task_list;
use crate::crew::worker::Workers;
use crate::crew::worktree::Worktrees;
use crate::error::{Error, Result};

const TICK: Duration = Duration::from_millis(20);
const LOOK_FOR_ANSWERS_EVERY: Duration = Duration::from_secs(1);

/// What a slice's dependencies mean for it.
#[derive(Debug, PartialEq)]
enum Readiness {
    Wait,
    Start,
    /// A dependency will never get through, so neither will the slice. With the reason.
    Skip(String),
}

fn readiness(dependencies: &[SliceRecord]) -> Readiness {
    if dependencies.iter().any(|other| !other.stage.is_final()) {
        return Readiness::Wait;
    }
    match dependencies.iter().find(|other| !other.stage.is_cleared()) {
        Some(other) => Readiness::Skip(format!("it needs {}, which is {}", other.slice.id, other.stage)),
        None => Readiness::Start,
    }
}

/// Builds every slice of the run that has not ended for good, each on a thread of its own.
pub fn build_all(
    settings: &Settings<'_>,
    recorder: &Recorder<'_>,
    workers: &Workers<'_>,
    worktrees: Worktrees<'_>,
) -> Result<()> {
    let git = settings.repository.git(&recorder.run_id);
    let context = SliceContext {
        settings,
        recorder,
        workers,
        worktrees,
        base: recorder.read(|ledger| BaseBranch::of(ledger, git.clone())),
        slots: recorder.read(|ledger| WriterSlots::new(ledger.request.jobs, ledger.recon.level)),
        git,
    };
    recorder.update(|ledger| {
        for record in ledger.slices.iter_mut().filter(|record| !record.stage.is_final()) {
            record.stage = Stage::Waiting;
        }
    })?;
    task_list::update(settings.host.env, recorder);
    let mut intake = Intake::open(&context)?;
    let result = run_in_order(&context, intake.as_mut());
    result.and(intake.map_or(Ok(()), Intake::close))
}

/// The first waiting slice that is not `running` and need wait no longer.
fn next_due(ledger: &Ledger, running: &BTreeSet<String>) -> Option<(SliceRecord, Readiness)> {
    let idle = ledger.slices_at(Stage::Waiting).filter(|record| !running.contains(&record.slice.id));
    let mut judged = idle.map(|record| (record, readiness(&ledger.dependencies(&record.slice))));
    judged.find(|(_, readiness)| *readiness != Readiness::Wait).map(|(record, readiness)| (record.clone(), readiness))
}

/// Returns when no slice is running, none can start, and no question is open.
fn run_in_order<'a>(context: &'a SliceContext<'a>, mut intake: Option<&mut Intake<'_>>) -> Result<()> {
    let SliceContext { settings, recorder, slots, .. } = context;
    // A thread sends the id of its slice as it ends, or none if it has put a question.
    let (sender, ended) = mpsc::channel::<(Option<String>, Result<()>)>();
    let questions = &Questions::new(context);
    std::thread::scope(|scope| {
        let (mut running, mut is_asking) = (BTreeSet::new(), false);
        let (mut has_news, mut looked) = (true, Instant::now());
        loop {
            let is_on = !recorder.cancellation.is_set();
            if is_on && (has_news || looked.elapsed() > LOOK_FOR_ANSWERS_EVERY) {
                retry::reopen_answered(settings, recorder)?;
                looked = Instant::now();
            }
            match recorder.read(|ledger| next_due(ledger, &running)).filter(|_| is_on) {
                Some((record, Readiness::Skip(why))) => {
                    tracing::debug!(id = record.slice.id, why, "skipping a slice");
                    recorder.update_slice(&record.slice.id, |record| {
                        (record.stage, record.detail) = (Stage::Skipped, why)
                    })?;
                    continue;
                }
                // Taking the slot here, and not on the thread, keeps the plan's order.
                Some((record, _)) => {
                    if let Some(slot) = slots.try_acquire() {
                        running.insert(record.slice.id.clone());
                        let sender = sender.clone();
                        scope.spawn(move || {
                            let result = catch_unwind(AssertUnwindSafe(|| pipeline::run(context, &record, slot)));
                            sender.send((
                                Some(record.slice.id),
                                result.unwrap_or_else(|_| Err(Error::failed("pack hit a bug"))),
                            ))
                        });
                        continue;
                    }
                }
                None => {
                    let is_free = is_on && slots.try_acquire().is_some();
                    if is_free && intake.as_mut().is_some_and(|intake| intake.claim(has_news)) {
                        continue;
                    }
                }
            }
            if let Some(record) = (is_on && !is_asking).then(|| questions.next()).flatten() {
                is_asking = true;
                let sender = sender.clone();
                scope.spawn(move || sender.send((None, questions.ask(&record))));
            }
            if running.is_empty() && !is_asking {
                return Ok(());
            } else if !running.is_empty() {
                questions.note_other_work();
            }
            if let Some(intake) = &mut intake {
                intake.renew();
            }
            has_news = false;
            if let Ok((id, result)) = ended.recv_timeout(TICK) {
                result?;
                has_news = true;
                match id {
                    Some(id) => _ = running.remove(&id),
                    None => is_asking = false,
                }
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crew::answers::plan::Slice;

    #[test]
    fn a_slice_waits_for_every_dependency_and_is_skipped_if_one_failed() {
        let skip = |stage: &str| Readiness::Skip(format!("it needs a, which is {stage}"));
        for (stages, expected) in [
            (&[][..], Readiness::Start),
            (&[Stage::Merged, Stage::Ready, Stage::Escalated, Stage::Unchanged], Readiness::Start),
            (&[Stage::Merged, Stage::Landing], Readiness::Wait),
            (&[Stage::Halted], Readiness::Wait),
            (&[Stage::Flagged, Stage::Building], Readiness::Wait),
            (&[Stage::Merged, Stage::Flagged], skip("flagged")),
            (&[Stage::Skipped], skip("skipped")),
        ] {
            let record = SliceRecord::new(Slice { id: "a".into(), ..Slice::default() }, "feat/a".into());
            let dependencies: Vec<_> = stages.iter().map(|&stage| SliceRecord { stage, ..record.clone() }).collect();
            assert_eq!(readiness(&dependencies), expected, "{stages:?}");
        }
    }
}
