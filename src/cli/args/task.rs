//! The arguments of `pack task`. The doc comments on fields and variants are the help text.

use std::time::Duration;

use clap::{Args, Subcommand};

use super::parsers::{lease, task_status};
use super::work::PlanFlag;
use crate::cli::homes::Homes;
use crate::plan::model::Status;
use crate::plan::ops::find::TaskName;
use crate::plan::rules::task_change::TaskChange;

#[derive(Args)]
pub struct TaskArgument {
    /// t001, PLAN/t001 or a UUID
    #[arg(id = "task_name", value_name = "TASK")]
    pub task: String,
    #[command(flatten)]
    pub which: PlanFlag,
}

impl TaskArgument {
    pub fn name(&self) -> TaskName<'_> {
        TaskName { task: &self.task, plan: self.which.plan.as_deref() }
    }
}

#[derive(Args)]
pub struct StatusFlags {
    #[command(flatten)]
    pub named: TaskArgument,
    /// A note to add
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub note: Option<String>,
    /// Who you are. It is refused if someone else holds the task
    #[arg(long, value_name = "NAME")]
    pub assignee: Option<String>,
    /// Go ahead despite dependencies, the holder, the plan's status and final checks
    #[arg(long)]
    pub force: bool,
}

impl StatusFlags {
    /// The change that these flags ask for, with `status` as the new status.
    pub fn to(&self, status: Option<Status>) -> TaskChange {
        let (note, assignee, force) = (self.note.clone(), self.assignee.clone(), self.force);
        TaskChange { status, note, assignee, force, ..TaskChange::default() }
    }
}

#[derive(Args)]
pub struct OrderFlags {
    /// The lowest number is claimed first [default: 0]
    #[arg(long, value_name = "NUMBER", allow_negative_numbers = true)]
    pub priority: Option<i64>,
    /// The tasks of the same plan that must be completed first
    #[arg(long, value_name = "TASK,…", action = clap::ArgAction::Append)]
    pub depends_on: Option<Vec<String>>,
}

#[derive(Args)]
pub struct TaskDetails {
    #[command(flatten)]
    pub which: PlanFlag,
    /// What to do
    #[arg(long, visible_alias = "description", value_name = "TEXT", allow_hyphen_values = true)]
    pub body: Option<String>,
    /// A condition for calling it done; repeat for more
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub done_when: Vec<String>,
    /// A label of your own
    #[arg(long)]
    pub category: Option<String>,
    #[command(flatten)]
    pub ordering: OrderFlags,
}

#[derive(Args)]
pub struct ClaimFlags {
    /// The agent session that works on it
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// The folder in which it is worked on
    #[arg(long, value_name = "DIR")]
    pub worktree: Option<String>,
    /// How long the claim holds without a note [default for a claim: 30m]
    #[arg(long, value_name = "DURATION", value_parser = lease)]
    pub lease: Option<Duration>,
}

#[derive(Subcommand)]
pub enum Task {
    /// Add a task to a plan
    #[command(after_help = "Example:\n  pack task add \"Add the callback route\" --plan oauth --depends-on t001")]
    Add {
        /// What it is, in one line
        title: String,
        #[command(flatten)]
        details: TaskDetails,
    },
    /// The same, with the title as a flag
    #[command(after_help = "Example:\n  pack task create --plan oauth --title \"Add the user model\" --priority 1")]
    Create {
        /// What it is, in one line
        #[arg(long, allow_hyphen_values = true)]
        title: String,
        #[command(flatten)]
        details: TaskDetails,
    },
    /// Show the tasks of one plan, or of all
    #[command(after_help = "Example:\n  pack task list --status in_progress")]
    List {
        #[command(flatten)]
        which: PlanFlag,
        /// Show only the tasks with this status
        #[arg(long, value_parser = task_status())]
        status: Option<Status>,
        /// Show only this assignee's
        #[arg(long, value_name = "NAME")]
        assignee: Option<String>,
        /// Show only the tasks whose conditions do not hold yet
        #[arg(long, conflicts_with = "all")]
        locked: bool,
        /// Show locked tasks, and those of archived plans, too
        #[arg(long)]
        all: bool,
    },
    /// Show the tasks that can be started, the best first
    #[command(after_help = "Example:\n  pack task ready --limit 20")]
    Ready {
        #[command(flatten)]
        which: PlanFlag,
        /// Show at most this many
        #[arg(short = 'n', long, value_name = "COUNT")]
        limit: Option<usize>,
    },
    /// Take the best ready task, or a given one. Exits 3 if there is none
    #[command(after_help = "Example:\n  pack task claim --assignee worker-1 --lease 10m")]
    Claim {
        /// t001, PLAN/t001 or a UUID [default: the lowest priority number, then the oldest]
        #[arg(id = "task_name", value_name = "TASK")]
        task: Option<String>,
        #[command(flatten)]
        which: PlanFlag,
        /// Who takes it [default: this worktree's name]
        #[arg(long, value_name = "NAME")]
        assignee: Option<String>,
        /// A note to add
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
        #[command(flatten)]
        claim_flags: ClaimFlags,
    },
    /// Show a task in full
    #[command(after_help = "Example:\n  pack task show oauth/t001")]
    Show(TaskArgument),
    /// The same; with --json, as `list` gives it
    #[command(after_help = "Example:\n  pack task get oauth/t001 --json")]
    Get(TaskArgument),
    /// Mark a task as in progress, with no lease
    #[command(after_help = "Example:\n  pack task start t001")]
    Start(StatusFlags),
    /// Add a note, which renews the lease
    #[command(after_help = "Example:\n  pack task note t001 \"The route is in; the tests are next.\"")]
    Note {
        #[command(flatten)]
        named: TaskArgument,
        /// The note
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Who you are. Only the holder's note renews the lease
        #[arg(long, value_name = "NAME")]
        assignee: Option<String>,
    },
    /// Complete a task. For a plan's last one, the final checks must pass
    #[command(after_help = "Example:\n  pack task done t001 --verify --note \"Signs in, and the tests cover it.\"")]
    Done {
        #[command(flatten)]
        flags: StatusFlags,
        /// Run the project's verification first, keep its result, and refuse if it fails
        #[arg(long)]
        verify: bool,
    },
    /// Mark a task as waiting on something outside the plan
    #[command(after_help = "Example:\n  pack task block t002 --note \"Needs the client secret.\"")]
    Block(StatusFlags),
    /// Put a task back for anyone to claim
    #[command(after_help = "Example:\n  pack task release t002")]
    Release(StatusFlags),
    /// Change any of a task's fields
    #[command(after_help = "Example:\n  pack task update t003 --depends-on t001,t002 --priority 1")]
    Update {
        #[command(flatten)]
        flags: StatusFlags,
        /// Its new status
        #[arg(long, value_parser = task_status())]
        status: Option<Status>,
        /// What it is, in one line
        #[arg(long, allow_hyphen_values = true)]
        title: Option<String>,
        /// What to do
        #[arg(long, visible_alias = "description", value_name = "TEXT", allow_hyphen_values = true)]
        body: Option<String>,
        #[arg(long, hide = true, allow_hyphen_values = true, conflicts_with = "note")]
        notes: Option<String>,
        #[command(flatten)]
        ordering: OrderFlags,
        #[command(flatten)]
        claim_flags: ClaimFlags,
    },
    /// Say in a few lines which plans are open, and what is claimed and ready
    #[command(after_help = "Example:\n  pack task status")]
    Status(PlanFlag),
    /// Serve the task tools over MCP on stdio (agents run this)
    #[command(after_help = "Example:\n  pack task serve")]
    Serve(Homes),
}
