//! `pack task …`.

use std::io::IsTerminal;

use serde_json::{Value, json};

use super::args::{Details, Named, Step, Task, Which};
use super::{Work, report};
use crate::cli::ui::plain;
use crate::error::{Code, Error, Result};
use crate::plan::brief::{remarks, task_line};
use crate::plan::model::{self, Lease, Stage, Status};
use crate::plan::{Changed, Claim, Entry, TaskChange, TaskName, view};
use crate::sys::words::Word;
use crate::text::{self, one_line};

impl Named {
    fn name(&self) -> TaskName<'_> {
        TaskName { task: &self.task, plan: self.which.plan.as_deref() }
    }
}

impl Step {
    fn to(&self, status: Option<Status>) -> TaskChange {
        let (note, assignee, force) = (self.note.clone(), self.assignee.clone(), self.force);
        TaskChange { status, note, assignee, force, ..TaskChange::default() }
    }
}

impl Work<'_> {
    pub fn task(&self, command: Task) -> Result<u8> {
        let workspace = &self.workspace;
        match command {
            Task::Add { title, details } => {
                let Changed { entry, .. } = self.add(title, details)?;
                let overview = workspace.overview(&entry.handle())?;
                let text = if self.is_native() { added(&entry) } else { self.summary(&overview)? };
                self.show(
                    || json!({ "task": view::outline(&entry.task), "summary": self.summary_json(&overview) }),
                    || text,
                )
            }
            Task::Create { title, details } => {
                let Changed { entry, .. } =
                    self.add(title, Details { body: details.body.filter(|body| !body.is_empty()), ..details })?;
                self.show(|| view::task(&entry), || added(&entry))
            }
            Task::List { which, status, assignee, locked, all } => {
                let plan = if self.is_native() {
                    workspace.given(which.plan.as_deref())?
                } else {
                    Some(workspace.choose(which.plan.as_deref())?)
                };
                let mut entries = match &plan {
                    Some(handle) => workspace.entries(handle)?,
                    None => workspace.all_entries(|plan| all || plan.stage != Some(Stage::Archived))?,
                };
                entries.retain(|Entry { task, .. }| {
                    (all || task.is_locked() == locked)
                        && status.is_none_or(|status| task.status == status)
                        && assignee.as_ref().is_none_or(|assignee| task.assignee == *assignee)
                });
                self.list(&entries, plan.is_none())
            }
            Task::Ready { which, limit } => {
                let plan = workspace.given(which.plan.as_deref())?;
                self.list(&workspace.ready(plan.as_ref(), limit.unwrap_or(usize::MAX))?, plan.is_none())
            }
            Task::Claim { task, which, assignee, note, whereabouts } => {
                let claim = Claim {
                    assignee: assignee.unwrap_or_else(|| workspace.worktree_name()),
                    lease: whereabouts.lease.unwrap_or(Lease::DEFAULT),
                    session: whereabouts.session,
                    worktree: whereabouts.worktree,
                    note,
                };
                let plan = which.plan.as_deref();
                let Changed { entry, .. } = match &task {
                    Some(task) => workspace.claim_task(TaskName { task, plan }, &claim)?,
                    None => workspace.claim_next(workspace.given(plan)?.as_ref(), &claim)?,
                };
                self.show(|| view::task(&entry), || report::task(workspace.front, &entry))
            }
            Task::Show(named) => {
                let entry = workspace.entry(named.name())?;
                self.show(|| &entry.task, || report::task(workspace.front, &entry))
            }
            Task::Get(named) => {
                let entry = workspace.entry(named.name())?;
                self.show(|| view::task(&entry), || report::task(workspace.front, &entry))
            }
            Task::Start(step) => self.step(&step.named, &step.to(Some(Status::InProgress)), "started"),
            Task::Block(step) => self.step(&step.named, &step.to(Some(Status::Blocked)), "blocked"),
            Task::Done { step, verify } => {
                self.step(&step.named, &TaskChange { verify, ..step.to(Some(Status::Completed)) }, "completed")
            }
            Task::Release(step) => self.step(&step.named, &step.to(None).releasing(), "released"),
            Task::Note { named, text, assignee } => self.step(
                &named,
                &TaskChange { note: Some(text), author: assignee, ..TaskChange::default() },
                "note added",
            ),
            Task::Update { step, status, title, body, notes, ordering, whereabouts } => {
                let change = TaskChange {
                    title,
                    body,
                    note: step.note.clone().or(notes),
                    priority: ordering.priority,
                    depends_on: ordering.depends_on.map(|lists| lists.join(",")),
                    session: whereabouts.session,
                    worktree: whereabouts.worktree,
                    lease: whereabouts.lease,
                    ..step.to(status)
                };
                self.step(&step.named, &change, status.map_or("changed", Status::word))
            }
            Task::Status(which) => self.standing(&which),
            Task::Serve(_) => Err(Error::new(Code::Usage, "the task tools are served by `pack task serve`")),
        }
    }

    fn add(&self, title: String, Details { which, body, done_when, category, ordering }: Details) -> Result<Changed> {
        let task = model::Task {
            body,
            done_when,
            category,
            priority: ordering.priority.unwrap_or(0),
            ..model::Task::new(title)
        };
        let depends_on = ordering.depends_on.unwrap_or_default().join(",");
        self.workspace.add_task(&self.workspace.choose(which.plan.as_deref())?, task, &depends_on)
    }

    fn list(&self, entries: &[Entry], names_plans: bool) -> Result<u8> {
        let line = |entry: &Entry| {
            task_line(&entry.task, &if names_plans { entry.name() } else { entry.task.id.clone() }) + &remarks(entry)
        };
        // agent-pack prints an empty line for no tasks.
        if self.is_native() && !self.ui.json && std::io::stdout().is_terminal() {
            self.ui.lines(&entries.iter().map(|entry| vec![plain(line(entry))]).collect::<Vec<_>>());
        } else if self.ui.json || !entries.is_empty() || !self.is_native() {
            self.show(
                || entries.iter().map(view::task).collect::<Value>(),
                || text::join(entries.iter().map(line), "\n"),
            )?;
        }
        self.listed()
    }

    fn step(&self, named: &Named, change: &TaskChange, how: &str) -> Result<u8> {
        let changed = self.workspace.change_task(named.name(), change)?;
        self.show(
            || view::changed(&changed),
            || {
                let passed: String =
                    changed.checks.iter().map(|outcome| format!("passed: {}\n", outcome.line())).collect();
                format!(
                    "{passed}Updated {}: {how}\n{}",
                    one_line(&changed.entry.task.id),
                    report::counts_line(&changed.counts)
                )
            },
        )
    }

    fn standing(&self, which: &Which) -> Result<u8> {
        let standing = self.workspace.standing(self.workspace.given(which.plan.as_deref())?.as_ref())?;
        if self.ui.json || !standing.plans.is_empty() {
            return self.show(|| view::standing(&standing), || standing.lines().join("\n"));
        }
        self.ui.aside(&[plain("No plan is open.")]);
        Ok(0)
    }
}

fn added(entry: &Entry) -> String {
    format!("Added {}", one_line(&format!("{} - {}", entry.name(), entry.task.title)))
}
