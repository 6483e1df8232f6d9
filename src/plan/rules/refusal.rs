//! Why a task may not be claimed or changed.

use super::graph;
use crate::error::{Code, Error, Flag};
use crate::plan::model::{Obstacle, Plan, Stage, Status, Task};
use crate::text;

/// A rule that stands in the way. Callers match on this, and turn it into an `Error` last.
#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The task's condition has not held yet. `inputs` are the ones that it tests.
    Locked {
        task: String,
        inputs: Vec<String>,
    },
    /// A claim on a task that is neither pending nor lapsed. `holder` is set if someone is working on it.
    NotFree {
        task: String,
        status: Status,
        holder: Option<String>,
    },
    /// The change would undo someone else's claim, or their result.
    NotHolder {
        task: String,
        status: Status,
        holder: String,
        asker: String,
    },
    /// The plan is at a stage in which no task may start.
    PlanNotWorkable {
        plan: String,
        stage: Stage,
    },
    /// A claim on a pending task that has been given to someone else.
    Assigned {
        task: String,
        assignee: String,
    },
    WaitsOnDependencies {
        task: String,
        open: Vec<Obstacle>,
    },
    WaitsOnSubtasks {
        task: String,
        open: Vec<String>,
    },
}

impl Refusal {
    pub fn not_holder(task: &Task, asker: &str) -> Self {
        Self::NotHolder {
            task: task.id.clone(),
            status: task.status,
            holder: task.assignee.clone(),
            asker: asker.into(),
        }
    }

    /// Whether `--force` lets a change through all the same.
    fn can_be_forced(&self) -> bool {
        match self {
            Self::Locked { .. } | Self::NotFree { .. } | Self::Assigned { .. } => false,
            Self::NotHolder { .. }
            | Self::PlanNotWorkable { .. }
            | Self::WaitsOnDependencies { .. }
            | Self::WaitsOnSubtasks { .. } => true,
        }
    }

    /// The error, for a command that has no `--force`.
    pub fn to_error(&self) -> Error {
        match self {
            Self::Locked { task, inputs } => Error::new(Code::NotReady, format!("task is locked: {task}"))
                .hint(format!("it unlocks when `input set` meets its condition on {}", inputs.join(", "))),
            Self::NotFree { task, holder: Some(holder), .. } => {
                Error::new(Code::NothingReady, format!("{task} is held by {holder}"))
            }
            Self::NotFree { task, status, .. } => Error::new(Code::NothingReady, format!("{task} is {status}")),
            Self::NotHolder { task, status, holder, asker } => {
                let how = if status.is_closed() { format!("was {status}") } else { "is held".to_owned() };
                Error::new(Code::NotHolder, format!("{task} {how} by {holder}, not by {asker}"))
            }
            Self::PlanNotWorkable { plan, stage } => {
                Error::new(Code::NotReady, format!("the plan {plan} is {stage}, so none of its tasks can start"))
                    .hint(format!("open it with `pack plan update {} --status active`", text::shell_quote(plan)))
            }
            Self::Assigned { task, assignee } => {
                Error::new(Code::NothingReady, format!("{task} is assigned to {assignee}")).hint(format!(
                    "claim it with `--assignee {}`, or free it with `task release`",
                    text::shell_quote(assignee)
                ))
            }
            Self::WaitsOnSubtasks { task, open } => {
                Error::new(Code::NotReady, format!("{task} waits on its subtasks: {}", graph::abridge(open).join(", ")))
            }
            Self::WaitsOnDependencies { task, open } => {
                let open = text::join(open.iter().map(|Obstacle { name, state }| format!("{name} ({state})")), ", ");
                Error::new(Code::NotReady, format!("{task} waits on its dependencies: {open}"))
            }
        }
    }

    /// The error for a change to a task, which names `--force` where that would help.
    pub fn to_change_error(&self) -> Error {
        if self.can_be_forced() {
            self.to_error().flag_hint(Flag::Force, "`--force` overrides this")
        } else {
            self.to_error()
        }
    }

    /// The error for a claim. Whatever the reason, a worker is told that there is nothing for it.
    pub fn to_claim_error(&self) -> Error {
        self.to_error().code(Code::NothingReady)
    }
}

pub fn require_unlocked(task: &Task) -> Result<(), Refusal> {
    if !task.is_locked() {
        return Ok(());
    }
    let inputs = task.when.iter().flat_map(|when| when.names()).cloned().collect();
    Err(Refusal::Locked { task: task.id.clone(), inputs })
}

pub fn require_workable(plan: &Plan) -> Result<(), Refusal> {
    match plan.stage {
        Some(stage) if !stage.is_workable() => Err(Refusal::PlanNotWorkable { plan: plan.label().to_owned(), stage }),
        _ => Ok(()),
    }
}
