//! Fix rounds: what happens to a slice that something blocks, and when the crew gives up on it.

use super::build::SliceBuild;
use super::executor;
use super::outcome::{SliceResult, Stopped};
use crate::crew::answers::{Finding, Notes, worst};
use crate::crew::markdown::bullets;
use crate::crew::record::ledger::Stage;
use crate::crew::worker::prompt::Work;
use crate::error::Result;
use crate::state::roster::Role;
use crate::text;

/// How many fix rounds a slice gets. A diagnosis may add one more.
const MAX_ROUNDS: u32 = 2;

/// The fix rounds that a slice has had.
#[derive(Default)]
pub struct FixRounds {
    done: u32,
    has_had_diagnosis: bool,
}

#[derive(Debug, PartialEq)]
enum Next {
    Fix,
    /// A planner first looks for the root cause.
    DiagnoseAndFix,
    GiveUp,
}

impl FixRounds {
    /// One diagnosis goes to an executor that is stuck, or to a repair that has used its rounds.
    fn next(&self, is_stuck: bool, is_repair: bool) -> Next {
        let are_used_up = self.done >= MAX_ROUNDS;
        if !self.has_had_diagnosis && (is_stuck || (are_used_up && is_repair)) {
            Next::DiagnoseAndFix
        } else if is_stuck || are_used_up {
            Next::GiveUp
        } else {
            Next::Fix
        }
    }

    /// Sends `blockers` to an executor, or flags the slice if it has no round left.
    pub fn run(&mut self, build: &mut SliceBuild<'_>, blockers: Vec<Finding>) -> SliceResult<()> {
        build.update(|record| record.blockers.clone_from(&blockers))?;
        let next = self.next(build.reports.stuck.is_some(), build.recon.category.is_repair());
        tracing::debug!(blockers = blockers.len(), rounds_done = self.done, ?next, "the slice is blocked");
        if next == Next::GiveUp {
            let rounds = text::count(self.done as usize, "fix round");
            return Err(Stopped::Flagged(format!("after {rounds}, {}", worst(&blockers))));
        }
        build.enter(Stage::Fixing)?;
        let mut to_fix = bullets(blockers.iter().map(|finding| format!("{finding}\n{}", finding.fix)));
        if next == Next::DiagnoseAndFix {
            self.has_had_diagnosis = true;
            let failures = if self.done >= MAX_ROUNDS { self.done } else { 0 };
            let Notes { summary, details } = diagnose(build, failures, &to_fix)?;
            to_fix += &format!("\n\nRoot cause: {summary}\n\n{details}");
        }
        build.update(|record| {
            // A resumed run comes through here again for rounds that are already recorded.
            record.fixes.truncate(self.done as usize);
            record.fixes.push(blockers);
        })?;
        self.done += 1;
        executor::fix(build, self.done, &to_fix)
    }
}

fn diagnose(build: &SliceBuild<'_>, failures: u32, to_fix: &str) -> Result<Notes> {
    let job = "Make no plan. Find the root cause of what still fails: give it as `summary`, and the fix as `details`.";
    let brief = build
        .brief(Role::Planner, Work::Diagnose, failures)
        .with("Your job", job)
        .with("What was tried", bullets(&build.reports.checkpoints))
        .with("What still fails", to_fix)
        .with_diff("The change so far", &build.diff()?);
    build.ask_reader(&build.step("diagnosis", 1), &brief)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_gets_two_rounds_and_one_diagnosis_at_most() {
        for (done, has_had_diagnosis, is_stuck, is_repair, expected) in [
            (0, false, false, true, Next::Fix),
            (1, true, false, false, Next::Fix),
            (2, false, false, false, Next::GiveUp),
            (2, false, false, true, Next::DiagnoseAndFix),
            (2, true, false, true, Next::GiveUp),
            (0, false, true, false, Next::DiagnoseAndFix),
            (2, false, true, false, Next::DiagnoseAndFix),
            (1, true, true, true, Next::GiveUp),
        ] {
            let next = FixRounds { done, has_had_diagnosis }.next(is_stuck, is_repair);
            assert_eq!(
                next, expected,
                "{done} done, diagnosed {has_had_diagnosis}, stuck {is_stuck}, repair {is_repair}"
            );
        }
    }
}
