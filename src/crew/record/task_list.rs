//! The run as a plan in the shared store. The ledger is the truth, and this follows it.

use std::sync::Mutex;

use crate::crew::record::ledger::{Ledger, Progress, Stage, State};
use crate::crew::record::recorder::Run;
use crate::error::{Code, Result};
use crate::plan::Context;
use crate::plan::model::{self, Status, StoreKind, Task, TaskEntry};
use crate::plan::ops::find::{self, TaskName};
use crate::plan::ops::{plans, query, tasks};
use crate::plan::rules::plan_change::PlanChange;
use crate::plan::rules::task_change::TaskChange;
use crate::threads::locked;

static POSTING: Mutex<()> = Mutex::new(());

fn status_of(progress: &Progress, state: State) -> Status {
    match progress.stage {
        Stage::Merged | Stage::Ready | Stage::Unchanged | Stage::Reviewed => Status::Completed,
        Stage::Escalated => Status::NeedsGuidance,
        Stage::Halted | Stage::Flagged | Stage::Skipped => Status::Blocked,
        Stage::Waiting => Status::Pending,
        _ if state != State::Running => Status::Blocked,
        _ => Status::InProgress,
    }
}

/// Whether someone other than the run has taken the task or closed it.
fn is_strangers(task: &Task, ledger: &Ledger) -> bool {
    let is_taken = task.status == Status::InProgress || task.status.is_closed();
    is_taken && task.assignee != ledger.plan_name()
}

fn task_of<'e>(entries: &'e [TaskEntry], slice: &str) -> Option<&'e Task> {
    entries.iter().map(|entry| &entry.task).find(|task| task.source_id.as_deref() == Some(slice))
}

impl Run<'_> {
    fn context(&self) -> Context<'_> {
        Context::native(self.crew.env(), self.crew.watcher)
    }

    /// Why the slice is not the crew's to build, if someone has claimed or closed its task.
    pub fn stranger_holding(&self, slice: &str) -> Option<String> {
        let (context, ledger) = (&self.context(), self.read(Ledger::clone));
        let entries = find::plan(context, &ledger.plan_name()).and_then(|plan| query::tasks(context, &plan)).ok()?;
        let task = task_of(&entries, slice).filter(|task| is_strangers(task, &ledger))?;
        let who = if task.assignee.is_empty() { "someone else" } else { &task.assignee };
        Some(format!("its task {} is {}, by {who}", task.id, task.status))
    }

    /// A store that cannot be written does not stop the work.
    pub fn post_to_board(&self) {
        let _alone = locked(&POSTING);
        let ledger = self.read(Ledger::clone);
        if ledger.slices.iter().any(|progress| progress.branch != ledger.base)
            && let Err(error) = post(&self.context(), &ledger)
        {
            self.crew.watcher.warn(&format!("the task list does not show the run as it is: {error}"));
        }
    }
}

fn post(context: &Context<'_>, ledger: &Ledger) -> Result<()> {
    let name = ledger.plan_name();
    let plan = match find::plan(context, &name) {
        Err(error) if error.code == Code::NotFound => {
            let fields = PlanChange {
                name: Some(name.clone()),
                title: Some(ledger.plan.as_ref().map_or(ledger.order.title(), |plan| plan.goal.clone())),
                description: Some(format!("Built by `pack crew`; see `pack crew status {}`.", ledger.id)),
                spec: Some(ledger.order.task.clone()),
                document: ledger.plan.as_ref().map(|plan| plan.to_markdown()),
                stage: Some(model::Stage::Active),
            };
            plans::create(context, StoreKind::Shared, &fields, name.clone())?.handle()
        }
        found => found?,
    };
    let mut entries = query::tasks(context, &plan)?;
    for progress @ Progress { slice, .. } in &ledger.slices {
        if task_of(&entries, &slice.id).is_none() {
            let criteria =
                slice.acceptance.iter().filter_map(|number| ledger.plan.as_ref()?.acceptance.get(number - 1));
            let task = Task {
                source_id: Some(slice.id.clone()),
                body: Some(slice.instructions.clone()).filter(|body| !body.is_empty()),
                done_when: criteria.cloned().collect(),
                ..Task::new(&slice.title)
            };
            let needs: Vec<_> = slice.depends_on.iter().filter_map(|id| Some(&*task_of(&entries, id)?.id)).collect();
            entries.push(tasks::add(context, &plan, task, &needs.join(","))?.entry);
        }
        let status = status_of(progress, ledger.state);
        if let Some(task) = task_of(&entries, &slice.id)
            .filter(|task| task.status != status && !task.status.is_closed() && !is_strangers(task, ledger))
        {
            let change = TaskChange {
                status: Some(status),
                assignee: Some(name.clone()),
                note: Some(format!("{} on {}. {}", progress.stage, progress.branch, progress.detail)),
                force: true,
                ..TaskChange::default()
            };
            tasks::change(context, TaskName { task: &task.id, plan: Some(&plan.id) }, &change)?;
        }
    }
    let overview = query::overview(context, &plan)?;
    let stage = match ledger.state {
        State::Finished if overview.counts.open() == 0 => model::Stage::Completed,
        State::Running | State::Finished => model::Stage::Active,
        _ => model::Stage::Paused,
    };
    if overview.plan.stage != Some(stage) {
        plans::change(context, &plan, &PlanChange { stage: Some(stage), ..PlanChange::default() })?;
    }
    Ok(())
}
