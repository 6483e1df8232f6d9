//! One slice in one worktree, and the few things that every stage does with it.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::context::SliceContext;
use super::slots::WriterSlot;
use crate::crew::answers::plan::{BuildPlan, Slice};
use crate::crew::answers::{Answer, Evidence};
use crate::crew::config::routing::Workload;
use crate::crew::git::diff::Diff;
use crate::crew::markdown::bullets;
use crate::crew::record::ledger::{Retry, SliceRecord, Stage};
use crate::crew::record::task_list;
use crate::crew::task::recon::{Recon, Transport};
use crate::crew::task::risk::Risk;
use crate::crew::worker::prompt::{Brief, Work};
use crate::crew::worktree::Worktree;
use crate::error::Result;
use crate::state::roster::Role;
use crate::sys::words::Word;
use crate::text;

/// A slice while it is being built. A duel has three of these: one for each side, and the slice's own.
///
/// None of it is stored. A resumed run builds it up again from the results of the steps in the ledger.
pub struct SliceBuild<'a> {
    pub context: &'a SliceContext<'a>,
    pub slice: &'a Slice,
    pub branch: &'a str,
    pub plan: Option<BuildPlan>,
    pub recon: Recon,
    pub worktree: Worktree<'a>,
    /// The slot that the scheduler took for the first write.
    pub slot: Option<WriterSlot<'a>>,
    /// The slice's change is the difference from `start` to `head`.
    pub start: String,
    pub head: String,
    /// The task's risk, or else what the slice's diffs have shown.
    pub risk: Risk,
    /// What every executor must follow: a design, or a duel's strategy.
    pub direction: String,
    /// How many times a worker has written to it.
    pub turns: u32,
    pub reports: ExecutorReports,
    /// The adversary's test files, each with the commit that added it. No fix may change them.
    pub frozen_tests: BTreeMap<String, String>,
    pub retries: Vec<Retry>,
    /// What the names of its steps start with.
    pub steps: String,
    /// How an executor has settled a merge conflict, once one has.
    pub resolution: Option<Diff>,
}

/// What a slice's executors have said so far.
#[derive(Default)]
pub struct ExecutorReports {
    /// Each one's summary and notes, for the next.
    pub checkpoints: Vec<String>,
    /// The latest for each acceptance criterion.
    pub evidence: BTreeMap<usize, Evidence>,
    /// Why the last one gave up, if it did.
    pub stuck: Option<String>,
    /// The subject that one has offered for the slice's commit.
    pub subject: Option<String>,
}

impl<'a> SliceBuild<'a> {
    pub fn new(
        context: &'a SliceContext<'a>,
        slice: &'a Slice,
        branch: &'a str,
        worktree: Worktree<'a>,
        start: &str,
    ) -> Self {
        let (plan, recon) = context.recorder.read(|ledger| match ledger.task_of(&slice.id) {
            Some(task) => (task.plan.clone(), task.recon.clone()),
            None => (ledger.plan.clone(), ledger.recon.clone()),
        });
        let attempt = |record: &SliceRecord| (record.retries.clone(), record.steps_in(&worktree.name));
        let (retries, steps) = context.recorder.read(|ledger| ledger.slice(&slice.id).map(attempt)).unwrap_or_default();
        Self {
            context,
            slice,
            branch,
            plan,
            risk: recon.risk,
            recon,
            worktree,
            slot: None,
            start: start.to_owned(),
            head: start.to_owned(),
            direction: String::new(),
            turns: 0,
            reports: ExecutorReports::default(),
            frozen_tests: BTreeMap::new(),
            retries,
            steps,
            resolution: None,
        }
    }

    /// The name of one of its steps in the ledger.
    pub fn step(&self, what: &str, which: impl Display) -> String {
        format!("{}/{what}/{which}", self.steps)
    }

    /// What `look` finds in the slice's record.
    pub fn recorded<T: Default>(&self, look: impl FnOnce(&SliceRecord) -> T) -> T {
        self.context.recorder.read(|ledger| ledger.slice(&self.slice.id).map(look)).unwrap_or_default()
    }

    pub fn update(&self, change: impl FnOnce(&mut SliceRecord)) -> Result<()> {
        self.context.recorder.update_slice(&self.slice.id, change)
    }

    /// Records that the slice has reached `stage`.
    pub fn enter(&self, stage: Stage) -> Result<()> {
        tracing::debug!(%stage, "entering a stage");
        self.update(|record| {
            record.stage = stage;
            record.detail.clear();
            record.remedy = None;
        })?;
        task_list::update(self.context.settings.host.env, self.context.recorder);
        Ok(())
    }

    pub fn diff(&self) -> Result<Diff> {
        self.context.git.diff(&self.start, &self.head)
    }

    /// Whether any of the project's checks has run on it.
    pub fn has_checks(&self) -> bool {
        self.recorded(|record| !record.checks.is_empty())
    }

    /// Whether it is meant for one executor alone. Work that turns out to be risky is never solo.
    pub fn is_solo(&self) -> bool {
        self.recon.transport == Transport::Solo && self.risk == Risk::None
    }

    /// The subject of its commits.
    pub fn subject(&self) -> String {
        let subject = self.reports.subject.as_ref().unwrap_or(&self.slice.title);
        text::shorten(subject.lines().next().unwrap_or_default(), 72).into_owned()
    }

    /// Whether it may change `path`: its own, the adversary's, or one that the user has allowed.
    pub fn may_change(&self, path: &str) -> bool {
        self.slice.owns(path)
            || self.frozen_tests.contains_key(path)
            || self.retries.iter().any(|retry| retry.allows(path))
    }

    /// A brief about this slice. `failures` is how often the work has been sent back.
    pub fn brief(&self, role: Role, work: Work, failures: u32) -> Brief {
        let is_large = self.plan.as_ref().is_some_and(BuildPlan::is_large);
        self.describe(Brief::new(Workload { role, is_large, risk: self.risk, failures }, work, Some(&self.slice.id)))
    }

    /// Adds the slice to `brief`, and of the plan only what concerns it.
    pub fn describe(&self, brief: Brief) -> Brief {
        let brief = brief.with_retries(&self.retries);
        let Some(plan) = &self.plan else { return brief.with("Binding direction", &self.direction) };
        let criteria =
            self.slice.acceptance.iter().filter_map(|number| Some(format!("{number}. {}", plan.criterion(*number)?)));
        let frozen = plan.shared.iter().filter(|_| !self.slice.is_shared()).flat_map(|shared| &shared.files);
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

    /// Asks a worker that only reads. Nothing that it does to the files lasts.
    pub fn ask_reader<A: Answer>(&self, step: &str, brief: &Brief) -> Result<A> {
        self.context.recorder.once(&format!("{step}/restored"), || {
            self.worktree.restore(&self.head)?;
            let answer = self.context.workers.ask(step, brief, self.worktree.path());
            self.worktree.restore(&self.head).and(answer)
        })
    }

    /// Asks a worker that writes, and commits its changes to the paths that are `wanted`.
    pub fn ask_writer<A: Answer>(
        &mut self,
        brief: &Brief,
        fault: impl Fn(&A) -> Option<String>,
        commit_message: impl FnOnce(&A) -> String,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<A> {
        let SliceContext { recorder, workers, slots, .. } = self.context;
        self.turns += 1;
        let step = self.step(brief.workload.role.word(), self.turns);
        let mut slot = self.slot.take();
        if !recorder.has_done(&step) {
            slot.get_or_insert_with(|| slots.acquire());
            self.worktree.mark_dirty()?;
        }
        let answer = workers.ask_checked(&step, brief, self.worktree.path(), fault)?;
        drop(slot);
        let commit = || self.worktree.commit(&self.head, &commit_message(&answer), wanted);
        self.head = recorder.once(&self.step("commit", self.turns), commit)?;
        Ok(answer)
    }
}
