//! What each tool does, and which tasks this session may act on as their holder.

use std::collections::HashMap;

use super::table::{Arguments, ToolName};
use crate::error::{Code, Error, Result};
use crate::plan::Context;
use crate::plan::compose::read_task_file;
use crate::plan::model::{Lease, Status, Task, TaskEntry};
use crate::plan::ops::add::{self, NewTask};
use crate::plan::ops::find::TaskName;
use crate::plan::ops::listing::{FilterNames, filtered, history};
use crate::plan::ops::{claim, delete, find, inbox, plans, query, status, tasks};
use crate::plan::render;
use crate::plan::render::brief::brief;
use crate::plan::render::json;
use crate::plan::render::lines::{remarks, task_line};
use crate::plan::rules::claim::Claim;
use crate::plan::rules::plan_change::PlanChange;
use crate::plan::rules::task_change::{ListChange, TaskChange};
use crate::plan::values::pick;
use crate::process;
use crate::sys::{Env, Progress, duration};
use crate::text;

const DEFAULT_LIMIT: usize = 50;

/// One agent's connection to the server.
pub struct Session<'a> {
    env: &'a Env,
    progress: &'a dyn Progress,
    /// The name under which this session claimed each task, by `PLAN/t001`.
    claims: HashMap<String, String>,
}

impl<'a> Session<'a> {
    pub fn new(env: &'a Env, progress: &'a dyn Progress) -> Self {
        Self { env, progress, claims: HashMap::new() }
    }

    /// Runs a tool, and returns the text of its answer.
    pub fn run(&mut self, tool: ToolName, given: Arguments) -> Result<String> {
        // Each call looks afresh, since a store may have been made or moved meanwhile.
        let mut context = Context::native(self.env, self.progress);
        context.user = Some(given.assignee.clone().unwrap_or_else(|| session_name(&context)));
        let context = &context;
        let (plan, limit) = (given.plan.as_deref(), given.limit.unwrap_or(DEFAULT_LIMIT));
        let name = TaskName { task: given.task.as_deref().unwrap_or_default(), plan };
        let same_plan = plan.or(name.task.rsplit_once('/').map(|(plan, _)| plan));
        let names: Vec<_> =
            [name].into_iter().chain(given.also.iter().map(|task| TaskName { task, plan: same_plan })).collect();
        let about_plan =
            |overview| pick(&json::plan(&overview), &["id", "name", "title", "status", "progress"]).to_string();
        Ok(match tool {
            ToolName::TaskStatus => {
                let lines = render::status::lines(&status::read(context, find::given(context, plan)?.as_ref())?);
                if lines.is_empty() { "No plan is open.".to_owned() } else { lines.join("\n") }
            }
            ToolName::TaskReady => {
                listing(&query::ready(context, find::given(context, plan)?.as_ref(), limit.saturating_add(1))?, limit)
            }
            ToolName::TaskList | ToolName::TaskSearch => listing(&matching(context, &given)?, limit),
            ToolName::TaskInbox => render::inbox::text(&inbox::read(context, find::given(context, plan)?.as_ref())?),
            ToolName::TaskHistory => {
                let events = history(context, plan, given.task.as_deref())?;
                text::join(events[events.len().saturating_sub(limit)..].iter().map(render::history::line), "\n")
            }
            ToolName::TaskDelete => format!("Deleted {}", delete::delete(context, &names, false)?.join(", ")),
            ToolName::TaskAddMany => {
                let tasks = read_task_file("tasks.json".as_ref(), &given.tasks.to_string())?;
                format!("Added:\n{}", listing(&add::many(context, &find::choose(context, plan)?, tasks)?, usize::MAX))
            }
            ToolName::TaskShow => json::task(&find::task(context, name)?).to_string(),
            ToolName::TaskClaim => self.claim(context, name, &given)?,
            ToolName::TaskAdd => {
                let added = add::one(context, &find::choose(context, plan)?, new_task(&given))?;
                format!("Added {}", line(&added.entry))
            }
            ToolName::PlanBrief => brief(context, &find::choose(context, plan)?, true)?,
            ToolName::PlanCreate => {
                about_plan(plans::create(context, context.stores.for_sharing(), &plan_change(&given), String::new())?)
            }
            ToolName::PlanUpdate => {
                about_plan(plans::change(context, &find::choose(context, plan)?, &plan_change(&given))?)
            }
            ToolName::TaskNote | ToolName::TaskDone | ToolName::TaskUpdate => {
                self.change(context, tool, &names, &given)?
            }
        })
    }

    /// Changes tasks under the name that the session has on the first of them.
    fn change(
        &mut self,
        context: &Context<'_>,
        tool: ToolName,
        names: &[TaskName<'_>],
        given: &Arguments,
    ) -> Result<String> {
        let status = if tool == ToolName::TaskDone { Some(Status::Completed) } else { given.status };
        let entry = find::task(context, names[0])?;
        let task = &entry.task;
        let is_live = task.status == Status::InProgress && !entry.has_lapsed();
        let is_claim = status == Some(Status::InProgress);
        let named = given.assignee.clone().or(self.claims.get(&entry.name()).cloned());
        let asker = named.clone().unwrap_or_else(|| unnamed_asker(context, &entry, is_claim));
        let list = |set: &Option<Vec<String>>, add: &[String], remove: &[String]| ListChange {
            set: set.clone(),
            add: add.into(),
            remove: remove.into(),
        };
        let mut change = TaskChange {
            status,
            title: given.title.clone(),
            body: given.description.clone(),
            priority: given.priority,
            category: given.category.clone(),
            done_when: given.done_when.clone(),
            parent: given.parent.clone(),
            labels: list(&given.labels, &given.add_labels, &given.remove_labels),
            depends_on: list(&given.depends_on, &given.add_dependencies, &given.remove_dependencies),
            assignee: named.filter(|_| status.is_some()),
            author: Some(asker.clone()),
            note: given.note.clone(),
            verify: given.verify,
            ..TaskChange::default()
        };
        if is_claim {
            change.assignee = Some(asker.clone());
            change.session = Some(session_name(context));
            change.worktree = context.paths.worktree_for(entry.store);
            change.lease = (!is_live || task.lease.is_none()).then_some(Lease::DEFAULT);
        } else if status == Some(Status::Pending) {
            change = change.releasing();
        }
        let changed = tasks::change_many(context, names, &change).map_err(|mut error| {
            if error.code == Code::NotHolder {
                error.hints =
                    vec!["leave it to them; only if you claimed it under that name, pass it as `assignee`".into()];
            }
            error
        })?;
        if is_claim {
            self.claims.extend(changed.iter().map(|changed| (changed.entry.name(), asker.clone())));
        }
        let last = changed.last();
        let passed = last.iter().flat_map(|last| &last.checks).map(|outcome| format!("passed: {}", outcome.line()));
        let progress = last.map(|last| format!("{}/{} tasks completed.", last.counts.completed, last.counts.total));
        Ok(text::join(passed.chain(changed.iter().map(|changed| line(&changed.entry))).chain(progress), "\n"))
    }

    fn claim(&mut self, context: &Context<'_>, name: TaskName<'_>, given: &Arguments) -> Result<String> {
        let invalid = || Error::new(Code::Usage, "`lease` must be a number and a unit, such as 30m or 2h");
        let lease = given
            .lease
            .as_ref()
            .map(|typed| duration::parse(typed).filter(|length| !length.is_zero()).ok_or_else(invalid));
        let claim = Claim {
            assignee: given.assignee.clone().unwrap_or_else(|| session_name(context)),
            lease: lease.transpose()?.unwrap_or(Lease::DEFAULT),
            session: Some(session_name(context)),
            worktree: None,
            note: None,
        };
        let changed = match given.task {
            Some(_) => claim::named(context, name, &claim)?,
            None => claim::next(context, find::given(context, name.plan)?.as_ref(), &claim)?,
        };
        self.claims.insert(changed.entry.name(), claim.assignee);
        Ok(json::task(&changed.entry).to_string())
    }
}

/// The tasks that pass the filters among the arguments.
fn matching(context: &Context<'_>, given: &Arguments) -> Result<Vec<TaskEntry>> {
    let filter = FilterNames {
        plan: given.plan.as_deref(),
        text: given.text.as_deref(),
        status: given.status,
        assignee: given.assigned_to.as_deref(),
        labels: given.labels.as_deref().unwrap_or_default(),
        parent: given.parent.as_deref().filter(|parent| !parent.is_empty()),
        has_archived: false,
    };
    let mut entries = filtered(context, &filter)?.1;
    entries.retain(|entry| !entry.task.is_locked());
    Ok(entries)
}

fn new_task(given: &Arguments) -> NewTask {
    let task = Task {
        body: given.description.clone().filter(|text| !text.trim().is_empty()),
        done_when: given.done_when.clone().unwrap_or_default(),
        depends_on: given.depends_on.clone().unwrap_or_default(),
        labels: given.labels.clone().unwrap_or_default(),
        parent: given.parent.clone(),
        category: given.category.clone().filter(|text| !text.trim().is_empty()),
        ..Task::new(given.title.clone().unwrap_or_default())
    };
    NewTask::new(task, given.priority)
}

fn plan_change(given: &Arguments) -> PlanChange {
    PlanChange {
        name: given.name.clone(),
        title: given.title.clone(),
        description: given.description.clone(),
        spec: given.spec.clone(),
        document: given.document.clone(),
        stage: given.plan_status,
        default_priority: given.default_priority,
    }
}

/// Whom a session acts as on a task that it has not claimed, if it gives no name.
///
/// It may be picking up after a restart, so it acts as the assignee unless that would take over someone's live claim
/// or result. A session that did claim the task keeps its own name, and so is told if it has lost it.
fn unnamed_asker(context: &Context<'_>, entry @ TaskEntry { task, .. }: &TaskEntry, is_claim: bool) -> String {
    let is_leased = task.status == Status::InProgress && task.lease.is_some() && !entry.has_lapsed();
    let is_protected = is_leased || task.status.is_closed();
    let inherits = !task.assignee.is_empty() && (is_left_here(context, task) || !(is_protected || is_claim));
    if inherits { task.assignee.clone() } else { session_name(context) }
}

/// The name of this session: its worktree's, and the server's process id.
fn session_name(context: &Context<'_>) -> String {
    format!("{}-{}", context.paths.worktree_name(), std::process::id())
}

/// Whether the task was claimed in this worktree, by a session that has ended or by a shell that gave no name.
fn is_left_here(context: &Context<'_>, task: &Task) -> bool {
    let here = context.paths.worktree_name();
    let server = task.session.rsplit_once('-').filter(|(name, _)| *name == here).and_then(|(_, id)| id.parse().ok());
    context.paths.is_this_worktree(&task.worktree) && server.map_or(task.assignee == here, |id| !process::is_alive(id))
}

fn line(entry: &TaskEntry) -> String {
    task_line(&entry.task, &entry.name()) + &remarks(entry)
}

fn listing(entries: &[TaskEntry], limit: usize) -> String {
    let more = (entries.len() > limit).then(|| "There are more; raise `limit` to see them.".to_owned());
    if entries.is_empty() {
        "None.".to_owned()
    } else {
        text::join(entries.iter().take(limit).map(line).chain(more), "\n")
    }
}
