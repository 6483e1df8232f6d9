//! Starting each slice, in the plan's order, once its dependencies are through and a writer's slot is free.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use super::base::BaseBranch;
use super::context::SliceContext;
use super::pipeline;
use super::slots::WriterSlots;
use crate::crew::config::Settings;
use crate::crew::record::ledger::{SliceRecord, Stage};
use crate::crew::record::recorder::Recorder;
use crate::crew::worker::Workers;
use crate::crew::worktree::Worktrees;
use crate::error::{Error, Result};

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
        slots: WriterSlots::for_level(recorder.read(|ledger| ledger.recon.level)),
        git,
    };
    let unfinished: Vec<_> = recorder.update(|ledger| {
        for record in ledger.slices.iter_mut().filter(|record| !record.stage.is_final()) {
            record.stage = Stage::Waiting;
        }
        ledger.slices_at(Stage::Waiting).cloned().collect()
    })?;
    run_in_order(&context, unfinished.iter().collect())
}

/// Returns when no slice is running and none of those `waiting` can start.
fn run_in_order<'a>(context: &'a SliceContext<'a>, mut waiting: Vec<&'a SliceRecord>) -> Result<()> {
    let recorder = context.recorder;
    let (sender, ended) = mpsc::channel();
    std::thread::scope(|scope| {
        let mut running = 0;
        loop {
            let readiness_of =
                |record: &&SliceRecord| readiness(&recorder.read(|ledger| ledger.dependencies(&record.slice)));
            let next = waiting.iter().map(readiness_of).enumerate().find(|(_, state)| *state != Readiness::Wait);
            match next.filter(|_| !recorder.cancellation.is_set()) {
                Some((index, Readiness::Skip(why))) => {
                    let id = &waiting.remove(index).slice.id;
                    tracing::debug!(id, why, "skipping a slice");
                    recorder.update_slice(id, |record| {
                        record.stage = Stage::Skipped;
                        record.detail = why;
                    })?;
                }
                Some((index, _)) => {
                    let record = waiting.remove(index);
                    // Taking the slot here, and not on the thread, keeps the plan's order.
                    let slot = context.slots.acquire();
                    let sender = sender.clone();
                    scope.spawn(move || {
                        let result = catch_unwind(AssertUnwindSafe(|| pipeline::run(context, record, slot)));
                        sender.send(result.unwrap_or_else(|_| Err(Error::failed("pack hit a bug"))))
                    });
                    running += 1;
                }
                None if running == 0 => return Ok(()),
                None => {
                    ended.recv()??;
                    running -= 1;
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
