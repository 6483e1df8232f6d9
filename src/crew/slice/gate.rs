//! What stands between a slice and its base: its own files only, evidence, the project's checks, and reviewers.

use super::Bench;
use crate::crew::answers::Finding;
use crate::crew::record::ledger::Stage;
use crate::crew::review::Subject;
use crate::crew::worker::RUN_VARIABLE;
use crate::crew::worker::prompt::{Brief, bullets, fenced};
use crate::error::Result;
use crate::state::roster::Role;
use crate::sys::git;
use crate::text;
use crate::verify::{self, Outcome};

impl Bench<'_> {
    /// What the program can find by itself.
    pub(super) fn inspect(&mut self) -> Result<Vec<Finding>> {
        if let Some(why) = &self.stuck {
            return Ok(vec![Finding::blocking(format!("its executor is stuck: {why}"), "")]);
        }
        self.enter(Stage::Verifying)?;
        let change = self.run.git.change(&self.start, &self.head)?;
        self.risk = self.risk.or(change.risk());
        let mut found = Vec::from_iter(change.files.is_empty().then(|| Finding::blocking("it changes nothing", "")));
        let strays: Vec<_> =
            change.files.iter().filter(|path| !self.slice.owns(path) && !self.tests.contains_key(*path)).collect();
        if !strays.is_empty() {
            let listed = text::join(strays.iter().take(20), ", ");
            let fix = format!(
                "Put them back as they are in commit {}, or stop as `blocked` if the slice needs them.",
                self.start
            );
            found.push(Finding::blocking(format!("it changes files outside the slice: {listed}"), fix));
        }
        let named: Vec<_> = self.slice.files.iter().map(String::as_str).collect();
        let ignored: Vec<String> = self.run.once(&self.step("ignored", self.turns), || {
            let mut files = named.clone();
            files.retain(|path| self.worktree.path().join(path).is_file());
            let listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"];
            if files.is_empty() { Ok(Vec::new()) } else { self.worktree.git.paths(&[&listing[..], &files].concat()) }
        })?;
        if !ignored.is_empty() {
            let fix = "The checks would pass here and fail after the merge. Do without it, or stop as `blocked`.";
            found
                .push(Finding::blocking(format!("git ignores {}, which would not be merged", ignored.join(", ")), fix));
        }
        for (path, commit) in &self.tests {
            if self.run.git.changed_files(commit, &self.head)?.contains(path) {
                let fix = format!("Put it back as it is in commit {commit}, and fix the code.");
                found.push(Finding::blocking(format!("it changes the adversary's test {path}"), fix));
            }
        }
        for number in &self.slice.acceptance {
            let problem = match self.evidence.get(number).filter(|given| !given.evidence.trim().is_empty()) {
                None => format!("there is no evidence for criterion {number}"),
                Some(given) if !given.met => format!("criterion {number} is not met: {}", given.evidence),
                Some(_) => continue,
            };
            found.push(Finding::blocking(problem, "Meet it, check it, and report the result under `evidence`."));
        }
        found.extend(self.verify()?);
        Ok(found)
    }

    /// Runs the project's approved checks on the latest commit, until one fails.
    pub(super) fn verify(&self) -> Result<Vec<Finding>> {
        let (crew, root) = (self.run.crew, self.worktree.path());
        let files = self.run.git.changed_files(&self.start, &self.head)?;
        let outcomes: Vec<Outcome> = self.run.once(&self.step("checks", &self.head), || {
            self.worktree.restore(&self.head)?;
            let mut outcomes: Vec<Outcome> = Vec::new();
            for words in crew.checks.commands_in(root, &files) {
                if outcomes.iter().all(|outcome| outcome.passed) && !self.run.is_cancelled() {
                    outcomes.push(verify::run(
                        &words,
                        root,
                        crew.checks.timeout().min(self.run.time_left()),
                        |command| {
                            command.env(RUN_VARIABLE, &self.run.id).env("PWD", root);
                            git::REPOSITORY_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
                        },
                    ));
                }
            }
            if outcomes.iter().any(|outcome| !outcome.passed) {
                // One that was cut short by the run's limit has not failed.
                self.run.refuse_if_out_of_time()?;
            }
            self.worktree.restore(&self.head).map(|()| outcomes)
        })?;
        let failure = |outcome: &Outcome| {
            let output = if outcome.output.is_empty() { String::new() } else { fenced("text", &outcome.output) };
            Finding::blocking(format!("`{}` {}", outcome.line(), outcome.status), output)
        };
        let failures = outcomes.iter().filter(|outcome| !outcome.passed).map(failure).collect();
        self.note(|progress| {
            (progress.head, progress.files, progress.checks) = (Some(self.head.clone()), files, outcomes);
            progress.evidence = self.evidence.values().cloned().collect();
        })?;
        Ok(failures)
    }

    /// A specialist that was satisfied once is not asked again. The others see every version.
    pub(super) fn review(&mut self) -> Result<Vec<Finding>> {
        if self.is_solo() {
            return Ok(Vec::new());
        }
        self.enter(Stage::Reviewing)?;
        let change = self.run.git.change(&self.start, &self.head)?;
        let mut roles = self.run.reviewers_for(&change, self.risk);
        roles.retain(|role| {
            matches!(role, Role::CodeReviewer | Role::SecurityReviewer) || !self.satisfied.contains(role)
        });
        let progress = self.run.read(|ledger| ledger.progress(&self.slice.id).cloned());
        let (fixes, checks) = progress.map(|progress| (progress.fixes, progress.checks)).unwrap_or_default();
        let evidence = bullets(self.evidence.values().map(|given| format!("{}: {}", given.criterion, given.evidence)));
        let tell = |brief: Brief| {
            self.describe(brief)
                .with("The executor's evidence, which you should doubt", &evidence)
                .with("Checks that have passed", bullets(checks.iter().map(Outcome::line)))
                .with("Earlier findings: confirm that each is fixed", bullets(fixes.iter().flatten()))
        };
        let subject = Subject {
            slice: &self.slice.id,
            worktree: &self.worktree,
            head: &self.head,
            change: &change,
            risk: self.risk,
        };
        let mut blockers = Vec::new();
        for (role, review) in self.run.review(&subject, roles, tell)? {
            self.satisfied.extend((!review.findings.iter().any(Finding::blocks)).then_some(role));
            self.escalations.extend(review.escalate.filter(|why| !why.trim().is_empty()).map(|why| (role, why)));
            blockers.extend(review.findings.into_iter().filter(Finding::blocks));
        }
        Ok(blockers)
    }

    /// Why a person must see it before it merges.
    pub(super) fn escalation(&self) -> Result<Option<String>> {
        let guess = self.plan.iter().flat_map(|plan| &plan.assumptions).find(|assumption| assumption.is_guess);
        let by_diff = self.run.git.change(&self.start, &self.head)?.escalation(self.risk);
        let by_reviewer = self.escalations.iter().next().map(|(role, why)| format!("the {role} says: {why}"));
        Ok(by_diff.or(guess.map(|guess| format!("the plan guesses: {}", guess.text))).or(by_reviewer))
    }
}
