//! One slice, from its first commit to its end: build, check, review and fix until nothing blocks, then integrate.

use super::build::SliceBuild;
use super::context::SliceContext;
use super::fix::FixRounds;
use super::gauntlet::Gauntlet;
use super::integrate::{self, Integrated};
use super::outcome::{Finished, SliceResult, Stopped};
use super::reviews::Reviews;
use super::slots::WriterSlot;
use super::{duel, executor, gate};
use crate::crew::answers::plan::Slice;
use crate::crew::record::ledger::{SliceRecord, Stage};
use crate::crew::record::task_list;
use crate::crew::task::request::Formation;
use crate::crew::task::risk::Risk;
use crate::crew::worktree::Opened;
use crate::error::{Error, Result};

/// Takes a slice as far as it goes, and records where that is.
#[tracing::instrument(name = "slice", level = "debug", skip_all, fields(id = record.slice.id))]
pub fn run<'a>(context: &'a SliceContext<'a>, record: &'a SliceRecord, slot: WriterSlot<'a>) -> Result<()> {
    let (recorder, id) = (context.recorder, &record.slice.id);
    let mut remedy = None;
    let Finished { stage, detail } = match build_in_worktree(context, record, slot) {
        Ok(finished) => finished,
        Err(Stopped::Flagged(why)) => Finished { stage: Stage::Flagged, detail: why },
        Err(Stopped::Halted(_)) if recorder.cancellation.is_set() => {
            Finished { stage: Stage::Halted, detail: "interrupted".into() }
        }
        Err(Stopped::Halted(error)) => {
            remedy = error.hints.first().cloned();
            Finished { stage: Stage::Halted, detail: error.to_string() }
        }
    };
    tracing::debug!(%stage, "the slice has ended");
    if matches!(stage, Stage::Flagged | Stage::Halted | Stage::Escalated) && !recorder.cancellation.is_set() {
        recorder.flag(format!("{id} {stage}: {detail}"))?;
    }
    recorder.update_slice(id, |record| {
        record.stage = stage;
        record.detail = detail;
        record.remedy = remedy;
    })?;
    task_list::update(context.settings.host.env, recorder);
    Ok(())
}

fn build_in_worktree<'a>(
    context: &'a SliceContext<'a>,
    SliceRecord { slice, branch, .. }: &'a SliceRecord,
    slot: WriterSlot<'a>,
) -> SliceResult<Finished> {
    let recorder = context.recorder;
    recorder.cancellation.check()?;
    if let Some(detail) = task_list::outside_claim(context.settings.host.env, recorder, &slice.id) {
        return Ok(Finished { stage: Stage::Skipped, detail });
    }
    let parents = recorder.once(&format!("{}/parents", slice.id), || parents_of(context, slice))?;
    let (first, others) =
        parents.split_first().ok_or_else(|| Error::failed("the ledger has no commit to start from"))?;
    let Opened::Ready(worktree) = context.worktrees.open_on_branch(&slice.id, branch, first)? else {
        return Err(Stopped::Flagged(format!("someone else has changed {branch}, so it is left alone")));
    };
    let mut build = SliceBuild::new(context, slice, branch, worktree, first);
    build.slot = Some(slot);
    let result = merge_parents(&mut build, others).and_then(|()| run_stages(&mut build));
    build.slot = None;
    build.worktree.close();
    result
}

/// The commits that `slice` starts from: those of its dependencies that are not merged, and the base for the rest.
fn parents_of(context: &SliceContext<'_>, slice: &Slice) -> Result<Vec<String>> {
    let dependencies = context.recorder.read(|ledger| ledger.dependencies(slice));
    let (merged, unmerged): (Vec<_>, Vec<_>) = dependencies.into_iter().partition(|other| other.stage == Stage::Merged);
    let mut parents: Vec<_> = unmerged.into_iter().filter_map(|other| other.head).collect();
    if parents.is_empty() || !merged.is_empty() {
        parents.push(context.base.tip()?);
    }
    Ok(parents)
}

/// Merges the further `parents` in. The slice's own change starts after them.
fn merge_parents(build: &mut SliceBuild<'_>, parents: &[String]) -> SliceResult<()> {
    for parent in parents {
        build.merge_in(&build.step("join", parent), parent, "what it builds on")?;
    }
    build.start = build.head.clone();
    Ok(build.update(|record| record.start = Some(build.start.clone()))?)
}

fn run_stages(build: &mut SliceBuild<'_>) -> SliceResult<Finished> {
    let (formation, has_test_runner) = build.context.recorder.read(|ledger| (ledger.formation, ledger.has_test_runner));
    build.enter(Stage::Building)?;
    executor::design(build)?;
    if formation == Some(Formation::Duel) {
        duel::run(build)?;
    } else {
        executor::first_build(build)?;
    }
    let mut gauntlet = Gauntlet::default();
    let mut reviews = Reviews::default();
    let mut fixes = FixRounds::default();
    loop {
        // Without a plan, an executor may rightly find that there is nothing to do.
        if build.plan.is_none() && build.reports.stuck.is_none() && build.head == build.start {
            let detail = build.reports.checkpoints.last().cloned().unwrap_or_default();
            return Ok(Finished { stage: Stage::Unchanged, detail });
        }
        let mut blockers = gate::inspect(build)?;
        let needs_gauntlet = formation == Some(Formation::Gauntlet) || (build.risk != Risk::None && has_test_runner);
        if blockers.is_empty() && needs_gauntlet {
            blockers = gauntlet.run(build)?;
        }
        if blockers.is_empty() {
            blockers = reviews.run(build)?;
        }
        build.update(|record| {
            record.has_passed_gate = blockers.is_empty();
            record.blockers.clone_from(&blockers);
        })?;
        if blockers.is_empty() {
            match integrate::run(build, reviews.escalation())? {
                Integrated::Finished(finished) => return Ok(finished),
                Integrated::Broken(failures) => blockers = failures,
            }
        }
        fixes.run(build, blockers)?;
    }
}
