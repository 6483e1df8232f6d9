//! The executor's turns: the build, replacements from a checkpoint, and fix rounds up the ladder.

use super::{Bench, Setback, Step, worst};
use crate::crew::answers::plan::SHARED;
use crate::crew::answers::{Answer, Finding, Notes, WorkReport, WorkStatus};
use crate::crew::config::routing::Demand;
use crate::crew::record::ledger::Stage;
use crate::crew::task::recon::Category;
use crate::crew::worker::prompt::{Brief, Work, bullets};
use crate::error::Result;
use crate::state::roster::Role;
use crate::sys::words::Word;
use crate::{files, text};

/// A diagnosis may buy one more.
const FIX_ATTEMPTS: u32 = 2;
const MAX_REPLACEMENTS: u32 = 3;
const CHECKPOINT_LINES: usize = 10;

const DEBUG_LOOP: &str = "Reproduce the fault with the real command, and note the line that fails. Form one \
    hypothesis, make the smallest change that tests it, and run the command again. After three misses, stop as `stuck` \
    and name the assumption that may be wrong. Leave a test that fails without your fix.";

impl Bench<'_> {
    pub(super) fn demand(&self, role: Role) -> Demand {
        Demand { is_large: self.plan.as_ref().is_some_and(|plan| plan.is_large()), risk: self.risk, ..Demand::of(role) }
    }

    /// Adds the slice, and of the plan only what concerns it.
    pub(super) fn describe(&self, brief: Brief) -> Brief {
        let Some(plan) = &self.plan else { return brief.with("Binding direction", &self.direction) };
        let criteria = self
            .slice
            .acceptance
            .iter()
            .filter_map(|number| Some(format!("{number}. {}", plan.acceptance.get(number - 1)?)));
        let frozen = plan.shared.iter().filter(|_| self.slice.id != SHARED).flat_map(|shared| &shared.files);
        brief
            .with("The plan's goal", format!("{}\n\n{}", plan.goal, plan.context))
            .with("Assumptions", bullets(plan.assumptions.iter().map(|assumption| &assumption.text)))
            .with(
                &format!("The slice `{}`", self.slice.id),
                format!("{}\n\n{}", self.slice.title, self.slice.instructions),
            )
            .with("The only files that the slice may change", bullets(&self.slice.files))
            .with("Frozen shared files", bullets(frozen))
            .with("The slice's acceptance criteria", text::join(criteria, "\n"))
            .with("Binding direction", &self.direction)
    }

    pub(super) fn brief(&self, demand: Demand, work: Work) -> Brief {
        self.describe(Brief::new(demand, work, Some(&self.slice.id)))
    }

    /// Asks a worker that only reads. Nothing that it does to the files lasts.
    pub(super) fn consult<A: Answer>(&self, step: &str, brief: &Brief) -> Result<A> {
        self.run.once(&format!("{step}/restored"), || {
            self.worktree.restore(&self.head)?;
            let answer = self.run.ask(step, brief, self.worktree.path(), |_| None);
            self.worktree.restore(&self.head).and(answer)
        })
    }

    /// Asks a worker that writes, and commits those of its changes that are `wanted`.
    pub(super) fn write<A: Answer>(
        &mut self,
        brief: &Brief,
        fault: impl Fn(&A) -> Option<String>,
        message: impl FnOnce(&A) -> String,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<A> {
        self.turns += 1;
        let (step, kept) = (self.step(brief.demand.role.word(), self.turns), self.seat.take());
        let seat = (!self.run.has_done(&step)).then(|| kept.unwrap_or_else(|| self.run.seat()));
        if seat.is_some() {
            self.worktree.will_be_written()?;
        }
        let answer = self.run.ask(&step, brief, self.worktree.path(), fault)?;
        drop(seat);
        let commit = || self.worktree.commit(&self.head, &message(&answer), wanted);
        self.head = self.run.once(&self.step("commit", self.turns), commit)?;
        Ok(answer)
    }

    pub(super) fn design(&mut self) -> Result<()> {
        if self.recon.category == Category::Design && !self.is_solo() && self.slice.id != SHARED {
            let brief = self.brief(self.demand(Role::UiPrototyper), Work::Build);
            let Notes { summary, details } = self.consult(&self.step("design", 1), &brief)?;
            self.direction = format!("{summary}\n\n{details}");
        }
        Ok(())
    }

    pub(super) fn build(&mut self) -> Step<()> {
        self.execute(Work::Build, "")
    }

    fn execute(&mut self, work: Work, to_fix: &str) -> Step<()> {
        let subject = text::shorten(self.slice.title.lines().next().unwrap_or_default(), 72).into_owned();
        let subject = if work == Work::Fix { format!("Address review: {subject}") } else { subject };
        for _ in 0..=MAX_REPLACEMENTS {
            let brief = self
                .brief(Demand { setbacks: self.attempts, ..self.demand(Role::Executor) }, work)
                .with("How to debug", if self.recon.category.mends() { DEBUG_LOOP } else { "" })
                .with("Checks that will be run", bullets(self.run.crew.check_lines()))
                .with("Tests that you must not change", bullets(self.tests.keys()))
                .with("Checkpoint: what earlier executors did here", bullets(&self.checkpoint))
                .with("What to fix now", to_fix);
            let message = |report: &WorkReport| format!("{subject}\n\n{}", report.summary);
            let report = self.write(&brief, |_| None, message, |_| true)?;
            self.keep_checkpoint(&report)?;
            self.evidence.extend(report.evidence.into_iter().map(|evidence| (evidence.criterion, evidence)));
            self.stuck = (report.status == WorkStatus::Stuck).then(|| report.summary.clone());
            match report.status {
                WorkStatus::Done | WorkStatus::Stuck => return Ok(()),
                WorkStatus::Context => {}
                WorkStatus::Blocked => {
                    return Err(Setback::Flag(format!("its executor is blocked: {}", report.summary)));
                }
                WorkStatus::Contract => {
                    return Err(Setback::Flag(format!("it needs a shared file changed: {}", report.summary)));
                }
            }
        }
        Err(Setback::Flag(format!("{} executors ran out of context, so it is too large", MAX_REPLACEMENTS + 1)))
    }

    fn keep_checkpoint(&mut self, report: &WorkReport) -> Result<()> {
        let lines = report.checkpoint.lines().take(CHECKPOINT_LINES);
        self.checkpoint.push(text::join([report.summary.as_str()].into_iter().chain(lines), "\n"));
        let file = self.run.folder.join(format!("checkpoint-{}.md", self.worktree.name));
        files::replace(&file, text::printable(&bullets(&self.checkpoint)).into_owned() + "\n")
    }

    /// One fix round, or the flag if the ladder has no rung left.
    pub(super) fn fix(&mut self, blockers: Vec<Finding>) -> Step<()> {
        self.note(|progress| progress.blockers.clone_from(&blockers))?;
        let mut to_fix = bullets(blockers.iter().map(|finding| format!("{finding}\n{}", finding.fix)));
        let is_spent = self.attempts >= FIX_ATTEMPTS;
        let earns_diagnosis = !self.is_diagnosed && (self.stuck.is_some() || (is_spent && self.recon.category.mends()));
        if !earns_diagnosis && (is_spent || self.stuck.is_some()) {
            let rounds = text::count(self.attempts as usize, "fix round");
            return Err(Setback::Flag(format!("after {rounds}, {}", worst(&blockers))));
        }
        self.enter(Stage::Fixing)?;
        if earns_diagnosis {
            self.is_diagnosed = true;
            let setbacks = if is_spent { self.attempts } else { 0 };
            let job = "Make no plan. Find the root cause of what still fails: give it as `summary`, and the fix as `details`.";
            let brief = self
                .brief(Demand { setbacks, ..self.demand(Role::Planner) }, Work::Diagnose)
                .with("Your job", job)
                .with("What was tried", bullets(&self.checkpoint))
                .with("What still fails", &to_fix)
                .with_change("The change so far", &self.run.git.change(&self.start, &self.head)?);
            let Notes { summary, details } = self.consult(&self.step("diagnosis", 1), &brief)?;
            to_fix += &format!("\n\nRoot cause: {summary}\n\n{details}");
        }
        self.note(|progress| {
            progress.fixes.truncate(self.attempts as usize);
            progress.fixes.push(blockers);
        })?;
        self.attempts += 1;
        self.execute(Work::Fix, &to_fix)
    }
}
