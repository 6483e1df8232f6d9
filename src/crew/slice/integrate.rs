//! Integrating a slice that has passed: merging it, pushing it, or holding it for a person. One slice goes at a time.
//!
//! A merge or push can succeed just before a kill, so git is always asked first whether it has happened.

use super::build::SliceBuild;
use super::context::SliceContext;
use super::gate;
use super::outcome::{Finished, SliceResult, Stopped};
use crate::crew::answers::Finding;
use crate::crew::git::remote::{ChecksResult, Remote};
use crate::crew::git::{branch_ref, tracking_ref};
use crate::crew::markdown::bullets;
use crate::crew::record::ledger::{SliceRecord, Stage};
use crate::error::Result;
use crate::state::roster::Integration;
use crate::text;

const UNCHECKED: &str = "no check has run on it";

/// What came of integrating a slice.
pub enum Integrated {
    Finished(Finished),
    /// It fails these checks now that the base is merged in.
    Broken(Vec<Finding>),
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

fn remote<'a>(context: &'a SliceContext<'_>) -> Remote<'a> {
    Remote { root: &context.git.root, cancellation: &context.recorder.cancellation }
}

fn has_checks(build: &SliceBuild<'_>) -> bool {
    build.recorded(|record| !record.checks.is_empty())
}

/// Takes the slice as far as the run's mode allows. `by_reviewer` is a reviewer's reason to hold it, if any.
#[tracing::instrument(name = "integrate", level = "debug", skip_all)]
pub fn run(build: &mut SliceBuild<'_>, by_reviewer: Option<String>) -> SliceResult<Integrated> {
    let SliceContext { recorder, git, base, .. } = build.context;
    build.enter(Stage::Landing)?;
    let _alone = base.lock();
    recorder.cancellation.check()?;
    let (mode, mut unmerged) = recorder.read(|ledger| (ledger.integration, ledger.dependencies(build.slice)));
    unmerged.retain(|other| other.stage != Stage::Merged);
    if unmerged.is_empty() && !git.is_ancestor(&build.start, &branch_ref(&base.name)) && !base.contains(&build.start)? {
        let why = format!("{} was rewritten meanwhile, and this would bring the old commits back", base.name);
        return Err(Stopped::Flagged(why));
    }
    let by_diff = build.diff()?.escalation(build.risk);
    let hold = by_diff.or(held_by_guess(build)).or(by_reviewer).or(held_by_dependency(mode, &unmerged));
    tracing::debug!(%mode, is_held = hold.is_some(), unmerged_dependencies = unmerged.len(), "integrating");
    match decide(mode, base.merges_remotely, has_checks(build), hold) {
        Action::Hold(why) => Ok(finished(Stage::Escalated, why)),
        Action::MergeLocally => merge_locally(build),
        Action::MergeAndPushBase => {
            let merged = merge_locally(build)?;
            if let Integrated::Finished(_) = merged {
                remote(build.context).push(&branch_ref(&base.name), &base.name)?;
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

/// Merges the base in and checks again, until the slice holds the base's tip. Returns the checks that then fail.
fn catch_up(build: &mut SliceBuild<'_>) -> SliceResult<Vec<Finding>> {
    let SliceContext { recorder, git, base, .. } = build.context;
    loop {
        let (step, tip) = (build.step("catch-up", &build.head), base.tip()?);
        if !recorder.has_done(&step) && git.is_ancestor(&tip, &build.head) {
            return Ok(Vec::new());
        }
        // What came with the base is no part of the slice's change.
        build.start = build.merge_in(&step, &tip, &base.name)?;
        let failures = gate::verify(build)?;
        if !failures.is_empty() {
            return Ok(failures);
        }
    }
}

fn merge_locally(build: &mut SliceBuild<'_>) -> SliceResult<Integrated> {
    let SliceContext { git, base, .. } = build.context;
    while !base.contains(&build.head)? {
        let failures = catch_up(build)?;
        let tip = base.tip()?;
        if !failures.is_empty() {
            return Ok(Integrated::Broken(failures));
        } else if git.is_ancestor(&tip, &build.head) {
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

/// Pushes the branch, and opens its pull request `into` another if that is wanted and there is a `gh`.
fn publish(build: &SliceBuild<'_>, into: &str, wants_pull_request: bool) -> Result<Option<u64>> {
    let remote = remote(build.context);
    remote.push(&build.head, build.branch)?;
    if !wants_pull_request || build.context.settings.host.env.which("gh").is_none() {
        return Ok(None);
    }
    let open = || remote.open_pull_request(build.branch, into, &build.slice.title, &pull_request_body(build));
    let number = build.context.recorder.once(&build.step("pull-request", 1), open)?;
    build.update(|record| record.pull_request = Some(number))?;
    Ok(Some(number))
}

fn pull_request_body(build: &SliceBuild<'_>) -> String {
    let summaries = text::join(build.reports.checkpoints.iter().filter_map(|note| note.lines().next()), "\n");
    let facts = build.recorded(|record| {
        let checks = record.checks.iter().map(|outcome| format!("`{}` passed", outcome.line()));
        bullets(
            checks.chain(record.reviews.keys().map(|role| format!("The {role}, a model, found nothing that blocks"))),
        )
    });
    format!("{summaries}\n\n{facts}\n")
}

fn describe_published(branch: &str, pull_request: Option<u64>) -> String {
    pull_request.map_or(format!("{branch} pushed"), |number| format!("PR #{number} ready"))
}

/// Publishes a slice that may build on `unmerged` ones, and says what was done.
fn publish_stacked(build: &SliceBuild<'_>, unmerged: &[SliceRecord], wants_pull_request: bool) -> Result<String> {
    // A pull request shows only its own slice if it goes into the branch that it builds on.
    let below = unmerged.iter().find(|other| other.head.as_ref() == Some(&build.start));
    let into = below.map_or(&build.context.base.name, |other| &other.branch);
    let mut detail = describe_published(build.branch, publish(build, into, wants_pull_request)?);
    if below.is_none() && !unmerged.is_empty() {
        detail += &format!(", with {} in it", text::join(unmerged.iter().map(|other| &other.slice.id), " and "));
    }
    Ok(detail)
}

fn merge_on_green(build: &mut SliceBuild<'_>) -> SliceResult<Integrated> {
    let SliceContext { recorder, git, base, .. } = build.context;
    let remote = remote(build.context);
    let is_merged = |head: &str| git.is_ancestor(head, &tracking_ref(&base.name));
    remote.fetch(&base.name)?;
    if !is_merged(&build.head) {
        let failures = catch_up(build)?;
        if !failures.is_empty() {
            return Ok(Integrated::Broken(failures));
        }
        let Some(number) = publish(build, &base.name, true)? else {
            return Ok(finished(Stage::Ready, describe_published(build.branch, None)));
        };
        if let Some(why) = try_remote_merge(build, number)? {
            recorder.cancellation.check()?;
            return Ok(finished(Stage::Escalated, why));
        }
        remote.fetch(&base.name)?;
        if !is_merged(&build.head) {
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
    let SliceContext { recorder, workers, git, base, .. } = build.context;
    if !git.is_ancestor(&build.start, &tracking_ref(&base.name)) {
        return Ok(Some(format!("{} has commits that origin has not, and merging would take them too", base.name)));
    }
    let remote = remote(build.context);
    let limit = workers.limits.cap(workers.limits.worker_time, recorder.elapsed());
    Ok(match remote.wait_for_checks(number, limit)? {
        ChecksResult::NotGreen(why) => Some(why),
        ChecksResult::Absent if !has_checks(build) => Some(UNCHECKED.into()),
        ChecksResult::Green | ChecksResult::Absent => {
            remote.merge_pull_request(number, &build.head).err().map(|error| error.to_string())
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
