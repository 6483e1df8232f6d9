//! The binary under the name `agentbook`: that tool's arguments and JSON, on the shared store.

mod flags;

use std::ffi::OsString;
use std::time::Duration;

use serde_json::{Value, json};

use self::flags::{Flags, PLAN_TEXTS, Unknown, usage};
use crate::cli::args::work::Board;
use crate::cli::commands::board;
use crate::cli::ui::{Ui, plain};
use crate::cli::work::warn_of_agentbook_db;
use crate::error::{Code, Result};
use crate::plan::model;
use crate::plan::model::{PlanHandle, Stage, Status, TaskEntry, number_of};
use crate::plan::ops::add::{self, NewTask};
use crate::plan::ops::find::TaskName;
use crate::plan::ops::{find, plans, query, tasks};
use crate::plan::render::json;
use crate::plan::rules::plan_change::PlanChange;
use crate::plan::rules::task_change::{ListChange, TaskChange};
use crate::plan::values::pick;
use crate::plan::{CliFlavor, Context};
use crate::sys::Env;
use crate::sys::words::Word;

const USAGE: &str = "\
Track plans and tasks across sessions and worktrees. This is `pack`, under agentbook's name.

Usage:
  agentbook init
  agentbook plan create --title TEXT [--name NAME] [--description TEXT] [--spec TEXT] [--document TEXT] [--created-by NAME]
  agentbook plan list [--status STATUS]
  agentbook plan get PLAN
  agentbook plan update PLAN [--status STATUS] [--name NAME] [--title TEXT] [--description TEXT] [--spec TEXT] [--document TEXT]
  agentbook plan archive PLAN | --older-than 7d
  agentbook [plan] archive-stale [--older-than 7d]
  agentbook task create --plan PLAN --title TEXT [--description TEXT] [--priority NUMBER] [--depends-on ID,ID]
  agentbook task list [--plan PLAN] [--status STATUS]
  agentbook task get ID
  agentbook task update ID [--status STATUS] [--assignee NAME] [--session ID] [--worktree DIR] [--notes TEXT]
                           [--title TEXT] [--description TEXT] [--priority NUMBER] [--depends-on ID,ID] [--force]
  agentbook summary PLAN
  agentbook ui [--port PORT] [--no-open]

All but `ui` print JSON. `pack task ready` and `pack task claim` work on the same plans.";

const TASK_FIELDS: [&str; 4] = ["title", "description", "priority", "depends-on"];

pub fn main(arguments: &[OsString]) -> u8 {
    let words: Vec<_> = arguments.iter().skip(1).map(|word| word.to_string_lossy()).collect();
    let words: Vec<&str> = words.iter().map(|word| &**word).collect();
    let ui = Ui::new(true);
    if matches!(words[..], [] | ["--help" | "-h", ..]) {
        ui.raw(format!("{USAGE}\n").as_bytes());
        return 0;
    }
    let outcome = Env::capture().and_then(|env| {
        let context = Context::new(&env, &ui, CliFlavor::Agentbook, "agentbook", None);
        if let ["ui", rest @ ..] = &words[..] {
            return show_board(&context, rest);
        }
        let answer = answer(&context, &words)?;
        warn_of_agentbook_db(&env, &ui);
        ui.document(&answer).map(|()| 0)
    });
    ui.flush_outcome(outcome).unwrap_or_else(|error| {
        ui.aside(&[plain(format!("error: {error}"))]);
        // Scripts may compare the messages that agentbook has, so only refusals of our own say more.
        let is_ours = !matches!(error.code, Code::Usage | Code::NotFound | Code::Ambiguous);
        for hint in error.hints.iter().filter(|_| is_ours) {
            ui.hint(hint);
        }
        1
    })
}

fn show_board(context: &Context<'_>, words: &[&str]) -> Result<u8> {
    let (no_open, words): (Vec<&str>, Vec<&str>) = words.iter().partition(|word| **word == "--no-open");
    let typed = Flags::read(context, "ui", &words, &[&["port"]], Unknown::Refuse)?.text("port");
    let port = typed.map(|port| port.parse().map_err(|_| usage(format!("invalid port: {port}")))).transpose()?;
    board::run(&Board { no_open: !no_open.is_empty(), port }, context.env, &Ui::new(false))
}

/// Runs the command in `words`, and returns the JSON to print.
fn answer(context: &Context<'_>, words: &[&str]) -> Result<Value> {
    match words {
        ["init", ..] => context.stores.create_database().map(|()| json!({ "ok": true, "db": context.paths.database })),
        ["archive-stale", rest @ ..] => plan(context, "archive-stale", "archive-stale", rest),
        ["plan", verb, rest @ ..] => plan(context, &format!("plan {verb}"), verb, rest),
        ["task", verb, rest @ ..] => task(context, &format!("task {verb}"), verb, rest),
        [group @ ("plan" | "task")] => Err(usage(format!("unknown {group} subcommand: none was given"))),
        ["summary", rest @ ..] => {
            let handle = find::plan(
                context,
                Flags::read(context, "summary", rest, &[], Unknown::Warn)?.subject("plan id or name")?,
            )?;
            let brief = |TaskEntry { plan, task, .. }: &TaskEntry| {
                let filled = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
                json!({
                    "id": task.uuid_in(plan), "title": task.title, "status": task.status,
                    "assignee": filled(&task.assignee), "worktree_dir": filled(&task.worktree),
                })
            };
            Ok(json::board(&query::overview(context, &handle)?, &query::tasks(context, &handle)?, brief))
        }
        _ => Err(usage(format!("unknown command: {}", words.first().unwrap_or(&"")))),
    }
}

/// Runs `plan VERB`. `command` is how messages name it.
fn plan(context: &Context<'_>, command: &str, verb: &str, words: &[&str]) -> Result<Value> {
    let unknown = if matches!(verb, "update" | "archive-stale") { Unknown::Refuse } else { Unknown::Warn };
    let flags = |known: &[&[&str]]| Flags::read(context, command, words, known, unknown);
    let find_plan =
        |flags: &Flags<'_>| -> Result<PlanHandle> { find::plan(context, flags.subject("plan id or name")?) };
    let archive_stale = |age| Ok(plans::archive_stale(context, age)?.iter().map(json::plan_row).collect());
    let texts = ["id", "name", "title", "description", "document", "spec", "status"];
    match verb {
        "create" => {
            let flags = flags(&[&PLAN_TEXTS, &["created-by"]])?;
            flags.required("title")?;
            let created = plans::create(
                context,
                context.stores.for_sharing(),
                &flags.plan_change()?,
                flags.text("created-by").unwrap_or_default(),
            )?;
            Ok(pick(&json::plan_row(&created), &[&texts[..], &["created_by", "created_at"]].concat()))
        }
        "list" => {
            let wanted = flags(&[&["status"]])?.status(Stage::from_word)?;
            let mut plans = query::overviews(context)?;
            plans.retain(|overview| {
                let stage = overview.effective_stage();
                wanted.map_or(stage != Stage::Archived, |wanted| stage == wanted)
            });
            plans.sort_by_key(|overview| std::cmp::Reverse(overview.plan.created_at));
            Ok(plans.iter().map(json::plan_row).collect())
        }
        "get" => Ok(json::plan_row(&query::overview(context, &find_plan(&flags(&[])?)?)?)),
        "update" => {
            let flags = flags(&[&PLAN_TEXTS, &["status"]])?;
            let changed = plans::change(context, &find_plan(&flags)?, &flags.plan_change()?)?;
            Ok(pick(&json::plan_row(&changed), &[&texts[..], &["updated_at"]].concat()))
        }
        "archive" => {
            let flags = flags(&[&["older-than"]])?;
            let archive = PlanChange::to_stage(Stage::Archived);
            match (flags.positional, flags.age()?) {
                (Some(_), Some(_)) => Err(usage("provide either a plan ref or --older-than, not both")),
                (None, Some(age)) => archive_stale(age),
                (_, None) => Ok(json::plan_row(&plans::change(context, &find_plan(&flags)?, &archive)?)),
            }
        }
        "archive-stale" => archive_stale(flags(&[&["older-than"]])?.age()?.unwrap_or(Duration::from_hours(7 * 24))),
        _ => Err(usage(format!("unknown plan subcommand: {verb}"))),
    }
}

/// Runs `task VERB`. `command` is how messages name it.
fn task(context: &Context<'_>, command: &str, verb: &str, words: &[&str]) -> Result<Value> {
    let unknown = if verb == "update" { Unknown::Refuse } else { Unknown::Warn };
    let flags = |known: &[&[&str]]| Flags::read(context, command, words, known, unknown);
    match verb {
        "create" => {
            let flags = flags(&[&TASK_FIELDS, &["plan"]])?;
            let (plan, title) = (flags.required("plan")?, flags.required("title")?);
            let task = model::Task {
                body: flags.filled("description"),
                depends_on: flags.text("depends-on").into_iter().collect(),
                ..model::Task::new(title)
            };
            let added = add::one(context, &find::plan(context, &plan)?, NewTask::new(task, flags.priority()?))?;
            let keys = ["id", "plan_id", "title", "description", "status", "priority", "position", "depends_on"];
            Ok(pick(&json::task_row(&added.entry), &keys))
        }
        "list" => {
            let flags = flags(&[&["plan", "status"]])?;
            let status = flags.status(Status::read)?;
            let mut entries = match flags.filled("plan") {
                Some(plan) => query::tasks(context, &find::plan(context, &plan)?)?,
                None => query::tasks_of(context, None, |_| true)?,
            };
            entries.retain(|TaskEntry { task, .. }| {
                !task.is_locked() && status.is_none_or(|status| task.status == status)
            });
            entries.sort_by_key(|entry| number_of(&entry.task.id));
            Ok(entries.iter().map(json::task_row).collect())
        }
        "get" => {
            Ok(json::task_row(&find::task(context, TaskName { task: flags(&[])?.subject("task id")?, plan: None })?))
        }
        "update" => {
            let flags = flags(&[&TASK_FIELDS, &["status", "assignee", "session", "worktree", "notes", "force"]])?;
            let name = TaskName { task: flags.subject("task id")?, plan: None };
            // agentbook's notes overwrite, so a careful script sends the old ones again before its own.
            let old = format!("{}\n", find::task(context, name)?.task.plain_notes());
            let note =
                flags.text("notes").map(|notes| format!("{notes}\n").strip_prefix(&old).map_or(notes, str::to_owned));
            let change = TaskChange {
                title: flags.text("title"),
                body: flags.text("description"),
                status: flags.status(Status::read)?,
                priority: flags.priority()?,
                depends_on: ListChange::replacing(flags.text("depends-on").map(|list| vec![list])),
                assignee: flags.text("assignee"),
                session: flags.text("session"),
                worktree: flags.text("worktree"),
                note,
                force: flags.force,
                may_reassign: true,
                ..TaskChange::default()
            };
            Ok(json::task_row(&tasks::change(context, name, &change)?.entry))
        }
        _ => Err(usage(format!("unknown task subcommand: {verb}"))),
    }
}
