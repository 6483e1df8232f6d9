//! Which of the project's checks stand between a task and its new status, and what is recorded of them.

use super::task_change::TaskChange;
use crate::error::{Code, Error, Flag};
use crate::plan::model::{Counts, Status, Task};
use crate::verify::{Outcome, Part};

/// How much of the end of a check's output goes into its note.
const EVIDENCE_LINES: usize = 20;

/// The checks that must pass before `change` is made to `task`, in order. `counts` are the plan's before the change.
pub fn due(task: &Task, change: &TaskChange, counts: &Counts) -> Vec<Part> {
    let completes = change.status == Some(Status::Completed);
    let closes = change.status.is_some_and(Status::is_closed) && !task.status.is_closed();
    // Cancelling the last task completes the plan too, unless none of it was done.
    let completes_plan = closes && counts.open() == 1 && (completes || counts.completed > 0);
    let parts = [
        (Part::Main, completes && change.verify),
        (Part::Final, completes_plan && !change.force && !change.has_passed_checks),
    ];
    parts.into_iter().filter(|(_, is_due)| *is_due).map(|(part, _)| part).collect()
}

/// The note that records how a check went.
pub fn evidence(outcome: &Outcome) -> String {
    let lines: Vec<_> = outcome.output.lines().collect();
    let end = lines[lines.len().saturating_sub(EVIDENCE_LINES)..].join("\n");
    let verdict = if outcome.passed { "passed" } else { "failed" };
    format!("Verification {verdict}: {} {}\n{end}", outcome.line(), outcome.status)
}

/// The error for a change to the task `id` that a failed check has stopped.
pub fn failure(id: &str, change: &TaskChange, part: Part, failed: &Outcome) -> Error {
    let what = match part {
        Part::Main => "verification",
        Part::Final => "a final check",
    };
    let status = change.status.unwrap_or(Status::Completed);
    let message = format!("{id} is not {status}: {what} failed: {} {}", failed.line(), failed.status);
    let output = failed.output.lines().map(|line| line.replace('\t', "    "));
    let error = output.fold(Error::new(Code::ChecksFailed, message), Error::cause);
    match part {
        Part::Main => error.hint("fix that, and complete the task again"),
        Part::Final => {
            error.flag_hint(Flag::Force, "it is the plan's last task: fix that, or skip the checks with `--force`")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::model::Status::{Blocked, Cancelled, Completed, Pending};
    use crate::plan::rules::samples::task;

    #[test]
    fn verification_is_asked_for_and_the_last_task_brings_the_final_checks() {
        let to = |status| TaskChange { status: Some(status), ..TaskChange::default() };
        let verified = || TaskChange { verify: true, ..to(Completed) };
        let cases: [(_, _, _, &[Part]); 9] = [
            ("one of two", [Pending, Pending], to(Completed), &[]),
            ("one of two, verified", [Pending, Pending], verified(), &[Part::Main]),
            ("the last", [Pending, Cancelled], to(Completed), &[Part::Final]),
            ("the last, verified", [Pending, Completed], verified(), &[Part::Main, Part::Final]),
            ("the last, forced", [Pending, Completed], TaskChange { force: true, ..verified() }, &[Part::Main]),
            ("the last, cancelled", [Pending, Completed], to(Cancelled), &[Part::Final]),
            ("all cancelled", [Pending, Cancelled], to(Cancelled), &[]),
            ("the last, blocked", [Pending, Completed], to(Blocked), &[]),
            ("completed again", [Completed, Pending], to(Completed), &[]),
        ];
        for (case, statuses, change, expected) in cases {
            let tasks = statuses.map(|status| task("t", status, &[]));
            assert!(due(&tasks[0], &change, &Counts::of(&tasks)) == expected, "{case}");
        }
    }
}
