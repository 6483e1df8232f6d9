//! Claiming the ready tasks of the user's own plan, one whenever an executor is free, and making a slice of each.

use std::time::{Duration, Instant};

use super::context::SliceContext;
use super::retry;
use crate::crew::answers::plan::{BuildPlan, Slice};
use crate::crew::git::{branch_ref, tracking_ref};
use crate::crew::markdown::bullets;
use crate::crew::record::ledger::{ClaimedTask, Ledger, SliceRecord, Stage};
use crate::crew::record::own_plan::{self, Built};
use crate::crew::record::task_list;
use crate::crew::task::recon::Recon;
use crate::crew::task::request::OwnPlan;
use crate::error::{Error, Result};
use crate::plan::Context;
use crate::plan::model::{Lease, Status, TaskEntry};
use crate::plan::ops::find::TaskName;
use crate::state::roster::Integration;
use crate::text;

/// How often an idle executor looks for a task that others have made ready.
const LOOK_EVERY: Duration = Duration::from_secs(2);
/// With this many halted slices no more tasks are claimed, since a common cause would halt those too.
const MAX_HALTED: usize = 3;
const MAX_SECTION_CHARACTERS: usize = 12_000;

/// Claims tasks of the user's plan for one run, and keeps their leases alive.
pub struct Intake<'a> {
    context: &'a SliceContext<'a>,
    from: OwnPlan,
    /// The name under which it holds tasks.
    worker: String,
    next_look: Instant,
    renewed: Instant,
    /// Why it has stopped claiming, though tasks may be ready.
    obstacle: Option<Error>,
}

impl<'a> Intake<'a> {
    /// `None` for a run that has no such plan. It takes in the tasks that a lead claimed just before it died.
    pub fn open(context: &'a SliceContext<'a>) -> Result<Option<Self>> {
        let (from, worker) = context.recorder.read(|ledger| (ledger.request.from.clone(), ledger.plan_name()));
        let Some(from) = from else { return Ok(None) };
        let intake = Self { context, from, worker, next_look: Instant::now(), renewed: Instant::now(), obstacle: None };
        let plans = &intake.plans();
        own_plan::renew_leases(plans, &intake.from, &intake.worker)?;
        for entry in own_plan::held(plans, &intake.from, &intake.worker)? {
            if intake.known(&entry).is_none() {
                intake.take_in(plans, &entry)?;
            }
        }
        Ok(Some(intake))
    }

    fn plans(&self) -> Context<'a> {
        Context::native(self.context.settings.host.env, self.context.recorder.watcher)
    }

    fn known(&self, entry: &TaskEntry) -> Option<ClaimedTask> {
        self.context.recorder.read(|ledger| ledger.tasks.iter().find(|task| task.id == entry.task.id).cloned())
    }

    /// Keeps the leases alive. While the store is away, it tries again each minute.
    pub fn renew(&mut self) {
        if self.renewed.elapsed() > Lease::DEFAULT / 30 {
            self.renewed = Instant::now();
            if let Err(error) = own_plan::renew_leases(&self.plans(), &self.from, &self.worker) {
                self.context.recorder.watcher.warn(&format!("the tasks' leases are not renewed: {error}"));
            }
        }
    }

    /// Claims one task, and returns whether there was one. Unless `is_urgent`, it does not look again too soon.
    pub fn claim(&mut self, is_urgent: bool) -> bool {
        if !is_urgent && Instant::now() < self.next_look {
            return false;
        }
        let claimed = self.try_claim();
        let has_claimed = matches!(claimed, Ok(true));
        self.next_look = Instant::now() + if has_claimed { Duration::ZERO } else { LOOK_EVERY };
        self.obstacle = claimed.err();
        has_claimed
    }

    /// Fails if the run has had to leave ready tasks unclaimed.
    pub fn close(self) -> Result<()> {
        let is_drained =
            || own_plan::ready(&self.plans(), &self.from, &self.worker).is_ok_and(|ready| ready.is_empty());
        if self.obstacle.is_some() && is_drained() { Ok(()) } else { self.obstacle.map_or(Ok(()), Err) }
    }

    fn try_claim(&self) -> Result<bool> {
        let SliceContext { recorder, workers, .. } = self.context;
        workers.check_can_work()?;
        if recorder.read(|ledger| ledger.slices_at(Stage::Halted).count()) >= MAX_HALTED {
            return Err(Error::failed(format!("{MAX_HALTED} slices have halted, so no more tasks are claimed")));
        }
        let plans = &self.plans();
        let Some(entry) = own_plan::claim_next(plans, &self.from, &self.worker)? else { return Ok(false) };
        let name = TaskName { task: &entry.task.id, plan: Some(&self.from.id) };
        let set_status = |status, note| own_plan::set_status(plans, name, &self.worker, status, note);
        if let Some(ClaimedTask { slices, .. }) = self.known(&entry) {
            // A person has answered it, or given it back.
            let answer = own_plan::answer_to(&entry.task).unwrap_or_default();
            slices.iter().try_for_each(|id| retry::reopen(self.context.settings, recorder, id, &answer))?;
            task_list::update(self.context.settings.host.env, recorder);
        } else if entry.links.subtasks.is_some() && entry.task.done_when.is_empty() {
            set_status(Status::Completed, "All of its subtasks are completed.".into())?;
        } else if let Err(error) = self.take_in(plans, &entry) {
            set_status(Status::Pending, format!("The crew gives it back: {error}"))?;
            return Err(error);
        }
        Ok(true)
    }

    /// Adds a claimed task to the ledger, as one slice.
    fn take_in(&self, plans: &Context<'_>, entry @ TaskEntry { task, .. }: &TaskEntry) -> Result<()> {
        let SliceContext { recorder, base, .. } = self.context;
        let recon = Recon::of_claimed(&task.title, task.body.as_deref().unwrap_or_default());
        let slug = Slice::id_from(&task.id);
        let is_taken = |ledger: &Ledger| ledger.slices.iter().any(|other| other.slice.id.starts_with(&slug));
        let id = recorder
            .read(|ledger| if is_taken(ledger) { format!("{slug}x{}", ledger.tasks.len()) } else { slug.clone() });
        let plan = BuildPlan { goal: task.title.clone(), acceptance: task.done_when.clone(), ..BuildPlan::default() };
        let slice = Slice {
            id: id.clone(),
            title: task.title.clone(),
            depends_on: self.dependencies(plans, entry)?,
            acceptance: (1..=task.done_when.len()).collect(),
            ..Slice::default()
        };
        let record = base.record_for(slice, recon.category);
        let plan = (!recon.has_planner && !task.done_when.is_empty()).then_some(plan);
        recorder.update(|ledger| {
            ledger.tasks.push(ClaimedTask {
                id: task.id.clone(),
                text: describe(entry),
                recon,
                plan,
                slices: vec![id],
            });
            ledger.slices.push(record);
        })
    }

    /// The slices that a task builds on: this run's own, and those of other runs that the base lacks.
    fn dependencies(&self, plans: &Context<'_>, entry: &TaskEntry) -> Result<Vec<String>> {
        let SliceContext { recorder, base, .. } = self.context;
        let may_fetch = recorder.read(|ledger| ledger.integration > Integration::Local);
        if may_fetch && let Err(error) = self.context.remote().fetch(&base.name) {
            recorder.watcher.warn(&format!("{} starts without what is new on origin: {error}", entry.task.id));
        }
        let mut ids = Vec::new();
        for (needed, built) in own_plan::built_dependencies(plans, entry)? {
            let is_it = |record: &&SliceRecord| record.branch == built.branch;
            let own = recorder.read(|ledger| ledger.slices.iter().find(is_it).map(|record| record.slice.id.clone()));
            match own {
                _ if base.contains(&built.commit)? => {}
                Some(id) => ids.push(id),
                None => ids.extend(self.inherit(&entry.task.id, &needed, built, may_fetch)?),
            }
        }
        Ok(ids)
    }

    /// Finds another run's work on the task `needed`, and returns the id under which `task` can build on it.
    fn inherit(
        &self,
        task: &str,
        needed: &str,
        Built { commit, branch }: Built,
        may_fetch: bool,
    ) -> Result<Option<String>> {
        let SliceContext { recorder, git, base, .. } = self.context;
        let on_origin = git.resolve(&tracking_ref(&base.name)).filter(|tip| git.is_ancestor(&commit, tip));
        let is_open = || {
            git.resolve(&branch_ref(&branch)).is_some() || (may_fetch && self.context.remote().fetch(&branch).is_ok())
        };
        let (id, head, branch) = match on_origin {
            // The user's own branch is behind.
            Some(tip) => (format!("origin/{}@{tip:.8}", base.name), tip, base.name.clone()),
            None if is_open() && git.resolve(&commit).is_some() => (branch.clone(), commit, branch),
            // With merges on the forge, a branch that is gone was squashed into the base.
            None if base.merges_remotely => return Ok(None),
            None => {
                return recorder
                    .remark(format!("{task} was built in a clone that lacks the commit of {needed}"))
                    .map(|()| None);
            }
        };
        let record = SliceRecord::new(Slice { id: id.clone(), ..Slice::default() }, branch);
        recorder.update(|ledger| {
            ledger.inherited.retain(|other| other.slice.id != id);
            ledger.inherited.push(SliceRecord { stage: Stage::Ready, head: Some(head), ..record });
        })?;
        Ok(Some(id))
    }
}

/// All that workers are told of a task.
fn describe(TaskEntry { task, plan, .. }: &TaskEntry) -> String {
    let of_plan = [&plan.description, &plan.spec].into_iter().chain(&plan.prompt).chain(&plan.instructions);
    let sections = [
        (String::new(), format!("{}\n\n{}", task.title, task.body.as_deref().unwrap_or_default())),
        ("It is done when:\n".into(), bullets(&task.done_when)),
        ("Its notes:\n".into(), task.plain_notes()),
        (
            format!("Build only this task. It is one of the plan \"{}\", which says:\n", plan.heading()),
            text::join(of_plan, "\n\n"),
        ),
    ];
    let given = sections.iter().filter(|(_, body)| !body.trim().is_empty());
    text::join(
        given.map(|(lead, body)| format!("{lead}{}", text::shorten(body.trim(), MAX_SECTION_CHARACTERS))),
        "\n\n",
    )
}
