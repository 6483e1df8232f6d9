//! One slice, from its first commit to the gate: build, check, review, and fix until nothing blocks.

mod building;
mod formations;
mod gate;
mod landing;

use std::collections::{BTreeMap, BTreeSet};

use crate::crew::answers::plan::{Blueprint, Slice};
use crate::crew::answers::{Evidence, Finding};
use crate::crew::git::branch_ref;
use crate::crew::record::ledger::{Progress, Stage};
use crate::crew::record::recorder::{Run, Seat};
use crate::crew::task::recon::{Formation, Recon, Transport};
use crate::crew::task::risk::Risk;
use crate::crew::worktree::Worktree;
use crate::error::{Code, Error, Result};
use crate::state::roster::Role;

/// Why a slice goes no further.
enum Setback {
    /// For good: a person must take it from here.
    Flag(String),
    /// For now: `resume` tries again.
    Halt(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        if error.code == Code::Conflict { Self::Flag(error.message) } else { Self::Halt(error) }
    }
}

type Step<T> = Result<T, Setback>;

/// A slice in one worktree. In a duel there are three: one for each side, and the slice's own.
struct Bench<'r> {
    run: &'r Run<'r>,
    slice: &'r Slice,
    branch: String,
    plan: Option<Blueprint>,
    recon: Recon,
    worktree: Worktree<'r>,
    /// The one that the scheduler kept for the first build.
    seat: Option<Seat<'r>>,
    start: String,
    head: String,
    risk: Risk,
    /// What binds every executor of it: a design, or a duel's strategy.
    direction: String,
    /// How many times a worker has written to it.
    turns: u32,
    attempts: u32,
    is_diagnosed: bool,
    /// What the last executor said, if it gave up.
    stuck: Option<String>,
    checkpoint: Vec<String>,
    evidence: BTreeMap<usize, Evidence>,
    /// The adversary's files, each with the commit that it must stay as in.
    tests: BTreeMap<String, String>,
    /// The reviewers that have found nothing blocking, and what any of them wants a person to see.
    satisfied: BTreeSet<Role>,
    escalations: BTreeMap<Role, String>,
}

impl<'r> Run<'r> {
    /// Takes a slice as far as it goes, and records where that is.
    pub fn build_slice(&'r self, progress: &'r Progress, seat: Seat<'r>) -> Result<()> {
        let id = &progress.slice.id;
        let (stage, detail, remedy) = match self.work_on(progress, seat) {
            Ok((stage, detail)) => (stage, detail, None),
            Err(Setback::Flag(why)) => (Stage::Flagged, why, None),
            Err(Setback::Halt(_)) if self.is_cancelled() => (Stage::Halted, "interrupted".into(), None),
            Err(Setback::Halt(error)) => (Stage::Halted, error.to_string(), error.hints.first().cloned()),
        };
        if matches!(stage, Stage::Flagged | Stage::Halted | Stage::Escalated) && !self.is_cancelled() {
            self.flag(format!("{id} {stage}: {detail}"))?;
        }
        self.record_slice(id, |progress| (progress.stage, progress.detail, progress.remedy) = (stage, detail, remedy))?;
        self.post_to_board();
        Ok(())
    }

    fn work_on(&'r self, progress: &'r Progress, seat: Seat<'r>) -> Step<(Stage, String)> {
        let Progress { slice, branch, .. } = progress;
        self.refuse_if_cancelled()?;
        if let Some(holder) = self.stranger_holding(&slice.id) {
            return Ok((Stage::Skipped, holder));
        }
        let parents: Vec<String> = self.once(&format!("{}/parents", slice.id), || self.parents_of(slice))?;
        let worktree = self.open_worktree(&slice.id, Some(branch), &parents[0])?;
        let mut bench = Bench::new(self, slice, branch, worktree, &parents[0]);
        bench.seat = Some(seat);
        let result = bench.join(&parents[1..]).and_then(|()| bench.see_through());
        bench.seat = None;
        bench.worktree.close();
        result
    }

    /// The commits that it starts from: those of the slices that it needs and that are not merged, and the base.
    fn parents_of(&self, slice: &Slice) -> Result<Vec<String>> {
        let needed: Vec<_> =
            self.read(|ledger| slice.depends_on.iter().filter_map(|id| ledger.progress(id).cloned()).collect());
        let (merged, unmerged): (Vec<_>, Vec<_>) = needed.into_iter().partition(|other| other.stage == Stage::Merged);
        let mut parents: Vec<_> = unmerged.into_iter().filter_map(|other| other.head).collect();
        if parents.is_empty() || !merged.is_empty() {
            parents.push(self.base_tip()?);
        }
        Ok(parents)
    }

    /// Deletes the branches that are merged or hold nothing. One that someone else has moved stays.
    pub fn delete_spent_branches(&self) {
        for progress in self.read(|ledger| ledger.slices.clone()) {
            let tenancy = self.read(|ledger| ledger.worktrees.get(&progress.slice.id).cloned());
            let (branch, Some(tenancy)) = (branch_ref(&progress.branch), tenancy) else { continue };
            let Some(tip) = self.git.resolve(&branch).filter(|_| !tenancy.is_set_up) else { continue };
            let is_spent = match progress.stage {
                Stage::Merged => Some(&tip) == tenancy.parked.as_ref(),
                _ => progress
                    .start
                    .as_ref()
                    .map_or(self.base_tip().is_ok_and(|base| self.git.is_ancestor(&tip, &base)), |start| *start == tip),
            };
            if is_spent && let Err(error) = self.git.run(&["branch", "--quiet", "-D", &progress.branch]) {
                self.crew.watcher.warn(&error.to_string());
            }
        }
    }
}

impl<'r> Bench<'r> {
    fn new(run: &'r Run<'r>, slice: &'r Slice, branch: &str, worktree: Worktree<'r>, start: &str) -> Self {
        let (plan, recon) = run.read(|ledger| (ledger.plan.clone(), ledger.recon.clone()));
        Self {
            run,
            slice,
            branch: branch.to_owned(),
            plan,
            risk: recon.risk,
            recon,
            worktree,
            seat: None,
            start: start.to_owned(),
            head: start.to_owned(),
            direction: String::new(),
            turns: 0,
            attempts: 0,
            is_diagnosed: false,
            stuck: None,
            checkpoint: Vec::new(),
            evidence: BTreeMap::new(),
            tests: BTreeMap::new(),
            satisfied: BTreeSet::new(),
            escalations: BTreeMap::new(),
        }
    }

    /// The name of a step of this worktree.
    fn step(&self, what: &str, which: impl std::fmt::Display) -> String {
        format!("{}/{what}/{which}", self.worktree.name)
    }

    fn note(&self, change: impl FnOnce(&mut Progress)) -> Result<()> {
        self.run.record_slice(&self.slice.id, change)
    }

    fn enter(&self, stage: Stage) -> Result<()> {
        self.note(|progress| (progress.stage, progress.detail, progress.remedy) = (stage, String::new(), None))?;
        self.run.post_to_board();
        Ok(())
    }

    /// Merges `other` into the slice. What came with it is no part of the slice's change.
    fn take_in(&mut self, step: &str, other: &str, what: &str) -> Step<String> {
        let message = format!("Merge {what} into {}", self.branch);
        let (other, merged) =
            self.run.once(step, || Ok((other.to_owned(), self.worktree.merge(&self.head, other, &message)?)))?;
        self.head =
            merged.map_err(|files| Setback::Flag(format!("it conflicts with {what} in {}", files.join(", "))))?;
        Ok(other)
    }

    fn join(&mut self, parents: &[String]) -> Step<()> {
        for parent in parents {
            self.take_in(&self.step("join", parent), parent, "what it builds on")?;
        }
        self.start = self.head.clone();
        Ok(self.note(|progress| progress.start = Some(self.start.clone()))?)
    }

    fn see_through(&mut self) -> Step<(Stage, String)> {
        self.enter(Stage::Building)?;
        self.design()?;
        let (formation, has_test_runner) = self.run.read(|ledger| (ledger.formation, ledger.has_test_runner));
        if formation == Some(Formation::Duel) {
            self.duel()?
        } else {
            self.build()?
        }
        let mut gauntlet = formations::Gauntlet::default();
        loop {
            if self.plan.is_none() && self.stuck.is_none() && self.head == self.start {
                return Ok((Stage::Unchanged, self.checkpoint.last().cloned().unwrap_or_default()));
            }
            let mut blockers = self.inspect()?;
            if blockers.is_empty()
                && (formation == Some(Formation::Gauntlet) || (self.risk != Risk::None && has_test_runner))
            {
                blockers = gauntlet.run(self)?;
            }
            if blockers.is_empty() {
                blockers = self.review()?;
            }
            self.note(|progress| {
                (progress.has_passed_gate, progress.blockers) = (blockers.is_empty(), blockers.clone())
            })?;
            if blockers.is_empty() {
                match self.land()? {
                    landing::Landing::Ended(stage, detail) => return Ok((stage, detail)),
                    landing::Landing::Broken(failures) => blockers = failures,
                }
            }
            self.fix(blockers)?;
        }
    }

    /// Solo work has no reviewer, unless it turns out to be risky.
    fn is_solo(&self) -> bool {
        self.recon.transport == Transport::Solo && self.risk == Risk::None
    }
}

fn worst(blockers: &[Finding]) -> String {
    let more = (blockers.len() > 1).then(|| format!(" (and {} more)", blockers.len() - 1));
    let first = blockers.iter().min_by_key(|finding| finding.severity).map(ToString::to_string);
    first.unwrap_or_default() + &more.unwrap_or_default()
}
