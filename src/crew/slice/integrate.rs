//! Integrating a slice that has passed: merging it, pushing it, or holding it for a person. One slice goes at a time.
//!
//! A merge or push can succeed just before a kill, so git is always asked first whether it has happened.

use std::time::Duration;

use super::build::SliceBuild;
use super::context::SliceContext;
use super::outcome::{Finished, SliceResult, Stopped};
use super::{conflict, gate};
use crate::crew::answers::Finding;
use crate::crew::git::forge::{ChecksResult, Forge};
use crate::crew::git::{branch_ref, tracking_ref};
use crate::crew::markdown::bullets;
use crate::crew::record::ledger::{SliceRecord, Stage};
use crate::crew::record::task_list;
use crate::error::{Error, Result};
use crate::state::roster::Integration;
use crate::text;

const UNCHECKED: &str = "no check has run on it";
const USUAL_SETTLING: Duration = Duration::from_secs(30);

/// What came of integrating a slice.
pub enum Integrated {
    Finished(Finished),
    /// It fails these checks now that the base is merged in.
    Broken(Vec<Finding>),
    /// An executor has settled its conflict with the base, and nobody has checked that yet.
    Changed,
}

/// What is to be done with a slice.
#[derive(Debug, PartialEq)]
enum Action {
    /// Leave it on its local branch for a person, with the reason.
    Hold(String),
    MergeLocally,
    MergeAndPushBase,
    /// Open a pull request, and merge it once its checks are green.
    MergeOnGreen,
    /// Push its branch, and leave the merge to a person. With a `hold`, it counts as escalated.
    Publish {
        wants_pull_request: bool,
        hold: Option<String>,
    },
}

/// `hold` is why a person must see the slice before it merges, if they must.
fn decide(mode: Integration, merges_remotely: bool, has_checks: bool, hold: Option<String>) -> Action {
    match (mode, hold) {
        (Integration::Local, None) => Action::MergeLocally,
        (Integration::Local, Some(why)) => Action::Hold(why),
        (Integration::Push, hold) => Action::Publish { wants_pull_request: false, hold },
        (Integration::PullRequest, hold) => Action::Publish { wants_pull_request: true, hold },
        (Integration::Auto, None) if merges_remotely => Action::MergeOnGreen,
        (Integration::Auto, hold) if merges_remotely => Action::Publish { wants_pull_request: true, hold },
        (Integration::Auto, None) if has_checks => Action::MergeAndPushBase,
        (Integration::Auto, hold) => Action::Hold(hold.unwrap_or(UNCHECKED.into())),
    }
}

fn finished(stage: Stage, detail: String) -> Integrated {
    Integrated::Finished(Finished { stage, detail })
}

/// Takes the slice as far as the run's mode allows. `by_reviewer` is a reviewer's reason to hold it, if any.
#[tracing::instrument(name = "integrate", level = "debug", skip_all)]
pub fn run(build: &mut SliceBuild<'_>, by_reviewer: Option<String>) -> SliceResult<Integrated> {
    let SliceContext { settings, recorder, base, .. } = build.context;
    build.enter(Stage::Landing)?;
    let _alone = base.lock();
    recorder.cancellation.check()?;
    if let Some(why) = task_list::outside_claim(settings.host.env, recorder, &build.slice.id) {
        return Err(Stopped::Taken(why));
    }
    let (mode, mut unmerged) = recorder.read(|ledger| (ledger.integration, ledger.dependencies(build.slice)));
    unmerged.retain(|other| other.stage != Stage::Merged);
    if unmerged.is_empty() && !base.has_anywhere(&build.start)? {
        let why = format!("{} was rewritten meanwhile, and this would bring the old commits back", base.name);
        return Err(Stopped::Flagged(why));
    }
    let by_diff = [&build.diff()?].into_iter().chain(&build.resolution).find_map(|diff| diff.escalation(build.risk));
    let hold = by_diff.or(held_by_guess(build)).or(by_reviewer).or(held_by_dependency(mode, &unmerged));
    tracing::debug!(%mode, is_held = hold.is_some(), unmerged_dependencies = unmerged.len(), "integrating");
    match decide(mode, base.merges_remotely, build.has_checks(), hold) {
        Action::Hold(why) => Ok(finished(Stage::Escalated, why)),
        Action::MergeLocally => merge_locally(build),
        Action::MergeAndPushBase => {
            let merged = merge_locally(build)?;
            if let Integrated::Finished(_) = merged {
                build.context.remote().push(&branch_ref(&base.name), &base.name)?;
            }
            Ok(merged)
        }
        Action::MergeOnGreen => merge_on_green(build),
        Action::Publish { wants_pull_request, hold } => {
            let detail = publish_stacked(build, &unmerged, wants_pull_request)?;
            Ok(hold.map_or(finished(Stage::Ready, detail), |why| finished(Stage::Escalated, why)))
        }
    }
}

fn held_by_guess(build: &SliceBuild<'_>) -> Option<String> {
    let guess = build.plan.as_ref()?.assumptions.iter().find(|assumption| assumption.is_guess)?;
    Some(format!("the plan guesses: {}", guess.text))
}

/// A merge would take an `unmerged` dependency along. A push waits only for one that is itself held.
fn held_by_dependency(mode: Integration, unmerged: &[SliceRecord]) -> Option<String> {
    let would_merge = matches!(mode, Integration::Local | Integration::Auto);
    let other = unmerged.iter().find(|other| would_merge || other.stage == Stage::Escalated)?;
    Some(format!("it builds on {}, which is not merged", other.slice.id))
}

/// Merges the base in and checks again, until the slice holds the base's tip. Returns what sends it back, if anything does.
fn catch_up(build: &mut SliceBuild<'_>) -> SliceResult<Option<Integrated>> {
    let SliceContext { recorder, git, base, .. } = build.context;
    loop {
        let (step, tip) = (build.step("catch-up", &build.head), base.tip()?);
        if !recorder.has_done(&step) && git.is_ancestor(&tip, &build.head) {
            return Ok(None);
        }
        // What came with the base is no part of the slice's change.
        let merged = conflict::merge_in(build, &step, &tip, &base.name)?;
        build.start = merged.commit;
        if merged.had_conflict {
            return Ok(Some(Integrated::Changed));
        }
        let failures = gate::verify(build)?;
        if !failures.is_empty() {
            return Ok(Some(Integrated::Broken(failures)));
        }
    }
}

fn merge_locally(build: &mut SliceBuild<'_>) -> SliceResult<Integrated> {
    let SliceContext { git, base, .. } = build.context;
    while !base.contains(&build.head)? {
        if let Some(sent_back) = catch_up(build)? {
            return Ok(sent_back);
        }
        let tip = base.tip()?;
        if git.is_ancestor(&tip, &build.head) {
            // The slice holds the base, so the merge has exactly the files that were checked.
            let message = format!("Merge branch '{}'\n\n{}", build.branch, build.slice.title);
            let merge = git.commit_tree(&format!("{}^{{tree}}", build.head), &[&tip, &build.head], &message)?;
            let advanced = base.advance(&merge);
            // If the user moved the base meanwhile, a failure only means going round again.
            if base.tip()? == tip {
                advanced?;
            }
        }
    }
    Ok(finished(Stage::Merged, format!("merged into {}", base.name)))
}

fn forge<'a>(build: &SliceBuild<'a>) -> Result<&'a Forge> {
    build.context.settings.forge().map_err(Error::failed)
}

/// Opens the pull request of the pushed branch `into` another.
fn open_pull_request(build: &SliceBuild<'_>, into: &str) -> Result<u64> {
    let (remote, body) = (build.context.remote(), pull_request_body(build));
    let open = || forge(build)?.open_pull_request(&remote, build.branch, into, &build.subject(), &body);
    let number = build.context.recorder.once(&build.step("pull-request", 1), open)?;
    build.update(|record| record.pull_request = Some(number)).map(|()| number)
}

fn pull_request_body(build: &SliceBuild<'_>) -> String {
    let summaries = text::join(build.reports.checkpoints.iter().filter_map(|note| note.lines().next()), "\n");
    let facts = build.recorded(|record| bullets(record.passed()));
    format!("{summaries}\n\n{facts}\n")
}

/// Publishes a slice that may build on `unmerged` ones, and says what was done.
fn publish_stacked(build: &SliceBuild<'_>, unmerged: &[SliceRecord], wants_pull_request: bool) -> Result<String> {
    // A pull request shows only its own slice if it goes into the branch that it builds on, which a fork's cannot.
    let can_stack = !wants_pull_request || forge(build)?.fork_owner.is_none();
    let below = unmerged.iter().find(|other| can_stack && other.head.as_ref() == Some(&build.start));
    let into = below.map_or(&build.context.base.name, |other| &other.branch);
    build.context.remote().push(&build.head, build.branch)?;
    let mut detail = match wants_pull_request {
        true => format!("PR #{} ready", open_pull_request(build, into)?),
        false => format!("{} pushed", build.branch),
    };
    if below.is_none() && !unmerged.is_empty() {
        detail += &format!(", with {} in it", text::join(unmerged.iter().map(|other| &other.slice.id), " and "));
    }
    Ok(detail)
}

fn merge_on_green(build: &mut SliceBuild<'_>) -> SliceResult<Integrated> {
    let SliceContext { recorder, git, base, .. } = build.context;
    let remote = build.context.remote();
    let is_merged = |build: &SliceBuild<'_>| -> Result<bool> {
        let number = recorder.recall::<u64>(&build.step("pull-request", 1))?;
        let is_in_base = git.is_ancestor(&build.head, &tracking_ref(&base.name));
        Ok(is_in_base || number.map(|number| forge(build)?.is_merged(&remote, number)).transpose()? == Some(true))
    };
    remote.fetch(&base.name)?;
    if !is_merged(build)? {
        if let Some(sent_back) = catch_up(build)? {
            return Ok(sent_back);
        }
        remote.push(&build.head, build.branch)?;
        let number = open_pull_request(build, &base.name)?;
        if let Some(why) = try_remote_merge(build, number)? {
            recorder.cancellation.check()?;
            return Ok(finished(Stage::Escalated, why));
        }
        remote.fetch(&base.name)?;
        if !is_merged(build)? {
            return Ok(finished(Stage::Ready, format!("PR #{number} is queued to merge")));
        }
    }
    remote.delete_branch(build.branch);
    if let Err(error) = base.tip().and_then(|tip| base.advance(&tip)) {
        recorder.watcher.warn(&format!("your {} stays behind origin: {error}", base.name));
    }
    let detail = match recorder.recall::<u64>(&build.step("pull-request", 1))? {
        Some(number) => format!("merged PR #{number}"),
        None => format!("merged into {}", base.name),
    };
    Ok(finished(Stage::Merged, detail))
}

/// Merges the pull request `number` once it is green. Returns why it was not merged, if it was not.
fn try_remote_merge(build: &SliceBuild<'_>, number: u64) -> Result<Option<String>> {
    let SliceContext { settings, recorder, workers, git, base, .. } = build.context;
    if !git.is_ancestor(&build.start, &tracking_ref(&base.name)) {
        return Ok(Some(format!("{} has commits that origin has not, and merging would take them too", base.name)));
    }
    let remote = build.context.remote();
    let limit = workers.limits.cap(workers.limits.worker_time, recorder.elapsed());
    let settle = settings.host.config.checks_settle.map_or(USUAL_SETTLING, |span| span.0);
    Ok(match forge(build)?.wait_for_checks(&remote, number, settle, limit)? {
        ChecksResult::NotGreen(why) => Some(why),
        ChecksResult::Absent if !build.has_checks() => Some(UNCHECKED.into()),
        ChecksResult::Green | ChecksResult::Absent => {
            forge(build)?.merge_pull_request(&remote, number, &build.head).err().map(|error| error.to_string())
        }
    })
}

#[cfg(test)]
mod tests {
    use Integration::{Auto, Local, PullRequest, Push};

    use super::*;

    #[test]
    fn no_mode_merges_a_held_slice() {
        let held = || Some("risky".to_owned());
        let publish = |wants_pull_request, hold| Action::Publish { wants_pull_request, hold };
        for (mode, merges_remotely, has_checks, hold, expected) in [
            (Local, false, false, None, Action::MergeLocally),
            (Local, false, true, held(), Action::Hold("risky".into())),
            (Push, false, true, None, publish(false, None)),
            (Push, false, true, held(), publish(false, held())),
            (PullRequest, false, true, None, publish(true, None)),
            (Auto, true, false, None, Action::MergeOnGreen),
            (Auto, true, true, held(), publish(true, held())),
            (Auto, false, true, None, Action::MergeAndPushBase),
            (Auto, false, false, None, Action::Hold(UNCHECKED.into())),
            (Auto, false, true, held(), Action::Hold("risky".into())),
        ] {
            assert_eq!(decide(mode, merges_remotely, has_checks, hold), expected, "{mode}");
        }
    }
}
