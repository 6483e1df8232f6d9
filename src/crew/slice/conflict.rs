//! Merging another commit into a slice. An executor gets one try at a conflict.

use super::build::SliceBuild;
use super::outcome::{SliceResult, Stopped};
use crate::crew::answers::{WorkReport, WorkStatus};
use crate::crew::markdown::bullets;
use crate::crew::record::ledger::Stage;
use crate::crew::worker::prompt::Work;
use crate::error::Result;
use crate::state::roster::Role;

/// A commit that has been merged into a slice.
pub struct Merged {
    /// The commit that was merged. It may be older than the one asked for, if an earlier lead did the merge.
    pub commit: String,
    /// An executor has settled a conflict, so the slice must be checked and reviewed again.
    pub had_conflict: bool,
}

/// Merges the commit `other`, which the user knows as `name`, into the slice.
pub fn merge_in(build: &mut SliceBuild<'_>, step: &str, other: &str, name: &str) -> SliceResult<Merged> {
    let (recorder, message) = (build.context.recorder, format!("Merge {name} into {}", build.branch));
    let merge = || Ok((other.to_owned(), build.worktree.merge(&build.head, other, &message)?));
    let (other, files) = match recorder.once(step, merge)? {
        (commit, Ok(head)) => {
            build.head = head;
            return Ok(Merged { commit, had_conflict: false });
        }
        (other, Err(files)) => (other, files),
    };
    let conflict = format!("it conflicts with {name} in {}", files.join(", "));
    if build.resolution.is_some() {
        return Err(Stopped::Flagged(format!("{conflict}, after an executor has settled an earlier conflict")));
    }
    let before = build.head.clone();
    let marked = recorder.once(&format!("{step}/marked"), || build.worktree.merge_with_markers(&before, &other))?;
    build.head.clone_from(&marked);
    let fault = settle(build, name, &files)?;
    // The commit with the markers stays out of the history.
    let tree = format!("{}^{{tree}}", build.head);
    build.head = recorder.once(&format!("{step}/settled"), || {
        let head = if fault.is_some() {
            before.clone()
        } else {
            build.context.git.commit_tree(&tree, &[&before, &other], &message)?
        };
        build.worktree.restore(&head).map(|()| head)
    })?;
    if let Some(fault) = fault {
        return Err(Stopped::Flagged(format!("{conflict}, and {fault}")));
    }
    let resolution = build.context.git.diff(&marked, &build.head)?;
    build.risk = build.risk.or(resolution.risk());
    build.resolution = Some(resolution);
    Ok(Merged { commit: other, had_conflict: true })
}

/// Has an executor settle the conflict in `files`. Returns why it is not settled, if it is not.
fn settle(build: &mut SliceBuild<'_>, name: &str, files: &[String]) -> Result<Option<String>> {
    build.enter(Stage::Fixing)?;
    let job = format!(
        "The slice is built. {name} has been merged into it, and these files conflict. Settle each so that what both \
        sides meant is kept, leave no marker, and change nothing else. If you cannot, stop as `blocked`.\n\n{}",
        bullets(files)
    );
    let brief = build.brief(Role::Executor, Work::Fix, 1).with("A merge conflict to settle", job);
    let report: WorkReport = build.ask_writer(
        &brief,
        |_| None,
        |_| "Settle the conflicts".into(),
        |path| files.iter().any(|file| file == path),
    )?;
    if report.status != WorkStatus::Done {
        return Ok(Some(format!("its executor could not settle that: {}", report.summary)));
    }
    let mut search = vec!["grep", "--quiet", "-E", "^(<{7}|>{7}) ", &build.head, "--"];
    search.extend(files.iter().map(String::as_str));
    Ok(build.context.git.run(&search).is_ok().then(|| "its executor has left the markers in".into()))
}
