//! The flags of the work commands, which `pack` and `agent-pack` share. These doc comments are the help text.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand, ValueEnum};

use super::includes::Includes;
use crate::plan::StoreKind;
use crate::plan::catalog::Kind;
use crate::plan::git::Refresh;
use crate::plan::model::{Stage, Status};
use crate::sys::duration;
use crate::sys::words::Word;

pub fn word<T: Word + Send + Sync>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::words()).try_map(|typed| T::from_word(&typed).ok_or("unknown"))
}

fn task_status() -> impl TypedValueParser<Value = Status> {
    let old = PossibleValue::new("needs_review").hide(true);
    PossibleValuesParser::new(Status::words().into_iter().map(PossibleValue::new).chain([old]))
        .try_map(|typed| Status::read(&typed).ok_or("unknown"))
}

pub fn length(typed: &str) -> Result<Duration, &'static str> {
    duration::parse(typed).ok_or(duration::EXPECTED)
}

fn lease(typed: &str) -> Result<Duration, &'static str> {
    Some(length(typed)?).filter(|length| !length.is_zero()).ok_or("a lease must be at least 1s")
}

#[derive(Args)]
pub struct Which {
    /// The plan, by id or name [env: AGENT_PACK_ID]
    #[arg(long, visible_alias = "id")]
    pub plan: Option<String>,
}

#[derive(Args)]
pub struct Subject {
    /// The plan, by id or name [default: AGENT_PACK_ID, or the only open one]
    #[arg(value_name = "PLAN", conflicts_with = "plan")]
    named: Option<String>,
    #[command(flatten)]
    which: Which,
}

impl Subject {
    pub fn name(&self) -> Option<&str> {
        self.named.as_deref().or(self.which.plan.as_deref())
    }
}

#[derive(Args)]
pub struct GitRefresh {
    /// When to fetch git sources [default: auto] [env: AGENT_PACK_GIT_REFRESH]
    #[arg(long, value_name = "WHEN", value_parser = word::<Refresh>())]
    pub git_refresh: Option<Refresh>,
}

#[derive(Args)]
pub struct Init {
    /// The new plan's id [default: its name and six hex digits] [env: AGENT_PACK_CREATE_ID]
    #[arg(long, value_name = "ID")]
    pub create_id: Option<String>,
    /// A name for people [default: the first manifest's]
    #[arg(long)]
    pub name: Option<String>,
    /// Set an input that a manifest declares
    #[arg(long = "input", value_name = "KEY=VALUE")]
    pub inputs: Vec<String>,
    #[command(flatten)]
    pub includes: Includes,
    #[command(flatten)]
    pub git: GitRefresh,
    /// The files store's folder [default: .agent-pack/state] [env: AGENT_PACK_STATE_DIR]
    #[arg(long, value_name = "DIR")]
    pub state_dir: Option<PathBuf>,
    /// Where to keep the plan [default: files]
    #[arg(long, value_parser = word::<StoreKind>())]
    pub store: Option<StoreKind>,
}

#[derive(Args)]
pub struct Run {
    /// Run a plan that exists [env: AGENT_PACK_ID]
    #[arg(long, visible_alias = "id")]
    pub plan: Option<String>,
    /// One of the plan's agent profiles, or a built-in one [default: the plan's only one]
    #[arg(long, value_name = "NAME")]
    pub run_agent: Option<String>,
    /// Give the agent this terminal, and capture nothing
    #[arg(long)]
    pub interactive: bool,
    /// Approve the profile's command, which is shown
    #[arg(short, long)]
    pub yes: bool,
    #[command(flatten)]
    pub init: Init,
}

/// What `agent-pack` has at its top level, and `pack` under `plan`.
#[derive(Subcommand)]
pub enum Manifested {
    /// Start a plan from manifests, tasks, references and skills, merged from left to right
    #[command(
        after_help = "Examples:\n  pack plan init --manifest code-review \"Review the unstaged changes.\"\n  pack plan init --add-task \"Fix the flaky test\" --reference ./docs"
    )]
    Init(Box<Init>),
    /// Show the plans, the most recently changed first
    #[command(after_help = "Example:\n  pack plan list --status active")]
    List {
        /// Show only the plans with this status
        #[arg(long, value_parser = PossibleValuesParser::new(Stage::words().into_iter().chain(["no_tasks", "pending", "in_progress", "blocked"])))]
        status: Option<String>,
        /// Show archived plans too
        #[arg(long)]
        all: bool,
    },
    /// Show a plan's progress in a few lines
    #[command(after_help = "Example:\n  pack plan summary oauth")]
    Summary(Subject),
    /// Show a plan in full, with its notes and runs
    #[command(after_help = "Example:\n  pack plan report oauth")]
    Report(Subject),
    /// Show or change a plan's inputs
    #[command(subcommand, after_help = "Example:\n  pack plan input set severity high")]
    Input(Input),
    /// Add something for the agent to read
    #[command(subcommand, after_help = "Example:\n  pack plan reference add ./docs/api.md")]
    Reference(Addition),
    /// Add skills for the agent to apply
    #[command(subcommand, after_help = "Example:\n  pack plan skill add ./skills")]
    Skill(Addition),
    /// Fetch a plan's git sources, at the commits that it recorded
    #[command(after_help = "Example:\n  pack plan sync review-1")]
    Sync {
        #[command(flatten)]
        subject: Subject,
        #[command(flatten)]
        git: GitRefresh,
    },
    /// Delete the cached git sources of one plan, or of all
    #[command(after_help = "Example:\n  pack plan clean")]
    Clean(Subject),
    /// Show the manifests, tasks, references, skills and agents that have a name
    #[command(subcommand, after_help = "Example:\n  pack plan catalog list --type manifest")]
    Catalog(Catalog),
    /// Show the folders and defaults in use
    #[command(after_help = "Example:\n  pack plan status")]
    Status,
}

#[derive(Subcommand)]
pub enum Plan {
    /// Start a plan that all worktrees share
    #[command(
        after_help = "Example:\n  pack plan create --title \"Sign in with OAuth\" --name oauth --spec-file spec.md"
    )]
    #[command(mut_arg("title", |title| title.required(true)))]
    Create {
        #[command(flatten)]
        fields: PlanFields,
        /// Who is making it
        #[arg(long, value_name = "NAME")]
        created_by: Option<String>,
        /// Where to keep the plan
        #[arg(long, default_value = "shared", value_parser = word::<StoreKind>())]
        store: StoreKind,
    },
    /// Draw a plan's progress and its dependencies
    #[command(after_help = "Example:\n  pack plan show oauth --format mermaid")]
    Show {
        #[command(flatten)]
        subject: Subject,
        /// How to draw it
        #[arg(long, value_enum, default_value_t = Format::Tree)]
        format: Format,
    },
    /// Show a plan's description, spec and document
    #[command(after_help = "Example:\n  pack plan get oauth")]
    Get(Subject),
    /// Change a plan's texts or status
    #[command(after_help = "Example:\n  pack plan update oauth --status paused")]
    Update {
        #[command(flatten)]
        subject: Subject,
        #[command(flatten)]
        fields: PlanFields,
    },
    /// Show a plan's history
    #[command(after_help = "Example:\n  pack plan log oauth")]
    Log(Subject),
    /// Put a plan in the other store
    #[command(after_help = "Example:\n  pack plan move oauth --to files")]
    Move {
        #[command(flatten)]
        subject: Subject,
        /// The store [default: the other one]
        #[arg(long, alias = "store", value_name = "STORE", value_parser = word::<StoreKind>())]
        to: Option<StoreKind>,
        /// Move it to the files store although other worktrees hold claims
        #[arg(long)]
        force: bool,
    },
    /// Put a plan away
    #[command(after_help = "Example:\n  pack plan archive oauth")]
    Archive {
        #[command(flatten)]
        subject: Subject,
        /// Instead, archive the draft and active plans that have been idle this long
        #[arg(long, value_name = "DURATION", value_parser = length, conflicts_with_all = ["named", "plan"])]
        older_than: Option<Duration>,
    },
    /// Archive the draft and active plans that have been idle
    #[command(after_help = "Example:\n  pack plan archive-stale --older-than 2w")]
    ArchiveStale {
        /// For how long
        #[arg(long, value_name = "DURATION", value_parser = length, default_value = "7d")]
        older_than: Duration,
    },
    #[command(flatten)]
    Manifested(Manifested),
    /// This is `pack run`
    #[command(hide = true, after_help = "Example:\n  pack run --run-agent claude")]
    Run(Misplaced),
    /// This is `pack brief`
    #[command(hide = true, after_help = "Example:\n  pack brief oauth")]
    Brief(Misplaced),
}

#[derive(Args)]
pub struct Misplaced {
    /// That command's arguments
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub words: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Tree,
    Mermaid,
}

#[derive(Args)]
pub struct PlanFields {
    /// What the plan is for, in one line
    #[arg(long, allow_hyphen_values = true)]
    pub title: Option<String>,
    /// What to call it in commands [default: the title]
    #[arg(long)]
    pub name: Option<String>,
    /// A few sentences about it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub description: Option<String>,
    /// The requirements that the user owns
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub spec: Option<String>,
    /// Read the spec from a file, or with - from stdin
    #[arg(long, value_name = "FILE", conflicts_with = "spec")]
    pub spec_file: Option<PathBuf>,
    /// The notes that whoever works the plan needs
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub document: Option<String>,
    /// Read the document from a file, or with - from stdin
    #[arg(long, value_name = "FILE", conflicts_with = "document")]
    pub document_file: Option<PathBuf>,
    /// Tasks can start only in a draft, discovery or active plan
    #[arg(long, value_parser = word::<Stage>())]
    pub status: Option<Stage>,
}

#[derive(Args)]
pub struct InputName {
    /// The input
    #[arg(id = "input_name", value_name = "NAME")]
    pub name: String,
    #[command(flatten)]
    pub which: Which,
}

#[derive(Subcommand)]
pub enum Input {
    /// Show the inputs and their values
    #[command(after_help = "Example:\n  pack plan input list")]
    List(Subject),
    /// Print an input's value
    #[command(after_help = "Example:\n  pack plan input get severity")]
    Get(InputName),
    /// Set an input, and unlock the tasks whose conditions now hold
    #[command(after_help = "Example:\n  pack plan input set severity high")]
    Set {
        #[command(flatten)]
        input: InputName,
        /// Its new value
        #[arg(id = "input_value", value_name = "VALUE", allow_hyphen_values = true)]
        value: String,
    },
    /// Put an input back to its default, or clear it
    #[command(after_help = "Example:\n  pack plan input unset severity")]
    Unset(InputName),
}

#[derive(Subcommand)]
pub enum Addition {
    /// Add it, unless the plan has it already
    #[command(
        after_help = "Examples:\n  pack plan reference add git+https://example.com/docs.git//api#main\n  pack plan skill add ./skills"
    )]
    Add {
        /// A catalog name, a path, a glob, a URL or git+URL//PATH#REF
        #[arg(id = "target", value_name = "REF")]
        target: String,
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        git: GitRefresh,
    },
}

#[derive(Args)]
pub struct CatalogName {
    /// What kind of entry it is
    #[arg(value_name = "TYPE", value_parser = word::<Kind>())]
    pub kind: Kind,
    /// Its name
    #[arg(id = "entry", value_name = "NAME")]
    pub name: String,
}

#[derive(Subcommand)]
pub enum Catalog {
    /// Show the entries
    #[command(after_help = "Example:\n  pack plan catalog list --type manifest")]
    List {
        /// Show only this kind
        #[arg(long = "type", value_name = "TYPE", value_parser = word::<Kind>())]
        kind: Option<Kind>,
    },
    /// Print an entry
    #[command(after_help = "Example:\n  pack plan catalog show manifest code-review")]
    Show(CatalogName),
    /// Print where an entry is
    #[command(after_help = "Example:\n  pack plan catalog path manifest code-review")]
    Path(CatalogName),
}

#[derive(Args)]
pub struct Named {
    /// t001, PLAN/t001 or a UUID
    #[arg(id = "task_name", value_name = "TASK")]
    pub task: String,
    #[command(flatten)]
    pub which: Which,
}

#[derive(Args)]
pub struct Step {
    #[command(flatten)]
    pub named: Named,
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

#[derive(Args)]
pub struct Ordering {
    /// The lowest number is claimed first [default: 0]
    #[arg(long, value_name = "NUMBER", allow_negative_numbers = true)]
    pub priority: Option<i64>,
    /// The tasks of the same plan that must be completed first
    #[arg(long, value_name = "TASK,…", action = clap::ArgAction::Append)]
    pub depends_on: Option<Vec<String>>,
}

#[derive(Args)]
pub struct Details {
    #[command(flatten)]
    pub which: Which,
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
    pub ordering: Ordering,
}

#[derive(Args)]
pub struct Whereabouts {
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
        details: Details,
    },
    /// The same, with the title as a flag
    #[command(after_help = "Example:\n  pack task create --plan oauth --title \"Add the user model\" --priority 1")]
    Create {
        /// What it is, in one line
        #[arg(long, allow_hyphen_values = true)]
        title: String,
        #[command(flatten)]
        details: Details,
    },
    /// Show the tasks of one plan, or of all
    #[command(after_help = "Example:\n  pack task list --status in_progress")]
    List {
        #[command(flatten)]
        which: Which,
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
        which: Which,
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
        which: Which,
        /// Who takes it [default: this worktree's name]
        #[arg(long, value_name = "NAME")]
        assignee: Option<String>,
        /// A note to add
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
        #[command(flatten)]
        whereabouts: Whereabouts,
    },
    /// Show a task in full
    #[command(after_help = "Example:\n  pack task show oauth/t001")]
    Show(Named),
    /// The same; with --json, as `list` gives it
    #[command(after_help = "Example:\n  pack task get oauth/t001 --json")]
    Get(Named),
    /// Mark a task as in progress, with no lease
    #[command(after_help = "Example:\n  pack task start t001")]
    Start(Step),
    /// Add a note, which renews the lease
    #[command(after_help = "Example:\n  pack task note t001 \"The route is in; the tests are next.\"")]
    Note {
        #[command(flatten)]
        named: Named,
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
        step: Step,
        /// Run the project's verification first, keep its result, and refuse if it fails
        #[arg(long)]
        verify: bool,
    },
    /// Mark a task as waiting on something outside the plan
    #[command(after_help = "Example:\n  pack task block t002 --note \"Needs the client secret.\"")]
    Block(Step),
    /// Put a task back for anyone to claim
    #[command(after_help = "Example:\n  pack task release t002")]
    Release(Step),
    /// Change any of a task's fields
    #[command(after_help = "Example:\n  pack task update t003 --depends-on t001,t002 --priority 1")]
    Update {
        #[command(flatten)]
        step: Step,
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
        ordering: Ordering,
        #[command(flatten)]
        whereabouts: Whereabouts,
    },
    /// Say in a few lines which plans are open, and what is claimed and ready
    #[command(after_help = "Example:\n  pack task status")]
    Status(Which),
    /// Serve the task tools over MCP on stdio (agents run this)
    #[command(after_help = "Example:\n  pack task serve")]
    Serve(crate::cli::homes::Homes),
}
