//! What the page changes. Each goes through the operation that a command would, so the same rules refuse it.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{Code, Error, Flag, Result};
use crate::plan::Context;
use crate::plan::model::{Stage, Status, Task};
use crate::plan::ops::add::{self, NewTask};
use crate::plan::ops::find::{self, TaskName};
use crate::plan::ops::{delete, plans, tasks};
use crate::plan::rules::plan_change::PlanChange;
use crate::plan::rules::task_change::{ListChange, TaskChange};
use crate::sys::{Env, Warnings};
use crate::threads::locked;

/// The fields of any action.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Fields {
    #[serde(rename = "ref")]
    task: String,
    plan: String,
    /// A task's status, or a plan's stage.
    status: Value,
    title: Option<String>,
    body: Option<String>,
    priority: Option<i64>,
    labels: Option<Vec<String>>,
    assignee: Option<String>,
    parent: Option<String>,
    depends_on: Option<Vec<String>>,
    note: Option<String>,
    /// The answer to a task's question.
    text: String,
}

pub fn run(env: &Env, action: &str, body: Value) -> Result<Value> {
    let warnings = Warnings::default();
    let mut answer =
        act(&Context::native(env, &warnings), action, read(body)?).map_err(|error| error.without_flag(Flag::Force))?;
    answer["warnings"] = json!(*locked(&warnings.0));
    Ok(answer)
}

fn read<T: serde::de::DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(|error| Error::from(error).code(Code::Usage))
}

fn act(context: &Context<'_>, action: &str, fields: Fields) -> Result<Value> {
    let name = TaskName { task: &fields.task, plan: None };
    let change = |change: &TaskChange| Ok(json!({ "ref": tasks::change(context, name, change)?.entry.name() }));
    match action {
        "plans" => {
            let title =
                PlanChange { title: Some(fields.title.unwrap_or_default()), ..PlanChange::to_stage(Stage::Active) };
            let user = context.user.clone().unwrap_or_default();
            Ok(json!({ "id": plans::create(context, context.stores.for_sharing(), &title, user)?.plan.id }))
        }
        "plan" => {
            let stage = PlanChange::to_stage(read(fields.status)?);
            Ok(json!({ "id": plans::change(context, &find::plan(context, &fields.plan)?, &stage)?.plan.id }))
        }
        "tasks" => {
            let task = Task {
                body: fields.body.filter(|body| !body.trim().is_empty()),
                labels: fields.labels.unwrap_or_default(),
                parent: fields.parent,
                depends_on: fields.depends_on.unwrap_or_default(),
                ..Task::new(fields.title.unwrap_or_default())
            };
            let added = add::one(context, &find::plan(context, &fields.plan)?, NewTask::new(task, fields.priority))?;
            Ok(json!({ "ref": added.entry.name() }))
        }
        "task" => {
            let wanted = TaskChange {
                status: read(fields.status)?,
                title: fields.title,
                body: fields.body,
                priority: fields.priority,
                labels: ListChange::replacing(fields.labels),
                depends_on: ListChange::replacing(fields.depends_on),
                parent: fields.parent,
                assignee: fields.assignee,
                note: fields.note,
                ..TaskChange::default()
            };
            let wanted = if wanted.status == Some(Status::Pending) { wanted.releasing() } else { wanted };
            // A change of status names no author, since a task that another holds would refuse it. Any other change
            // names the user, since one with no author counts as the holder's and renews their lease.
            let author = context.user.clone().filter(|_| wanted.status.is_none());
            change(&TaskChange { author, ..wanted })
        }
        "answer" => change(&TaskChange::answering(&fields.text)?),
        "delete" => Ok(json!({ "ref": delete::delete(context, &[name], false)?.pop() })),
        _ => Err(Error::new(Code::NotFound, "the board has no such action")),
    }
}
