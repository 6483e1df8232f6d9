//! The binary under the name `agentbook`: that tool's arguments and JSON, on the shared store.
//!
//! It reads its arguments as agentbook does, not as clap would: a flag takes the next word, whatever it is.

use std::ffi::OsString;
use std::time::Duration;

use serde_json::{Value, json};

use crate::cli::ui::{Ui, plain};
use crate::error::{Code, Error, Result};
use crate::plan::model::{self, Stage, Status, number_of};
use crate::plan::{Entry, Front, Handle, PlanChange, StoreKind, TaskChange, TaskName, Workspace, view};
use crate::sys::words::Word;
use crate::sys::{Env, duration};
use crate::text;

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

All commands print JSON. `pack task ready` and `pack task claim` work on the same plans.";

const PLAN_TEXTS: [&str; 5] = ["name", "title", "description", "spec", "document"];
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
        ui.document(&answer(&Workspace::new(&env, &ui, Front::Agentbook, "agentbook", None), &words)?).map(|()| 0)
    });
    ui.settle(outcome).unwrap_or_else(|error| {
        ui.aside(&[plain(format!("error: {error}"))]);
        // Scripts may compare the messages that agentbook has, so only refusals of our own say more.
        let is_ours = !matches!(error.code, Code::Usage | Code::NotFound | Code::Ambiguous);
        error.hints.iter().filter(|_| is_ours).for_each(|hint| ui.hint(hint));
        1
    })
}

fn usage(message: impl Into<String>) -> Error {
    Error::new(Code::Usage, message)
}

struct Flags<'a> {
    positional: Option<&'a str>,
    values: Vec<(&'a str, &'a str)>,
    force: bool,
}

impl<'a> Flags<'a> {
    /// An unknown flag is an error where agentbook has one, and a warning where it ignores it.
    fn read(workspace: &Workspace<'_>, command: &str, words: &[&'a str], known: &[&[&str]]) -> Result<Self> {
        let mut flags = Self { positional: None, values: Vec::new(), force: false };
        let mut words = words.iter().copied();
        while let Some(word) = words.next() {
            match word.strip_prefix("--") {
                None => flags.positional = flags.positional.or(Some(word)),
                Some("force") if command == "task update" => flags.force = true,
                Some(name) if known.concat().contains(&name) => {
                    flags.values.extend(words.next().map(|value| (name, value)))
                }
                Some(_) if command.ends_with("update") || command.ends_with("stale") => {
                    return Err(usage(format!("unknown flag for {command}: {word}")));
                }
                Some(_) => {
                    workspace.progress.warn(&format!("unknown flag for {command}, which is ignored: {word}"));
                    words.next();
                }
            }
        }
        Ok(flags)
    }

    fn text(&self, name: &str) -> Option<String> {
        self.values.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned())
    }

    fn filled(&self, name: &str) -> Option<String> {
        self.text(name).filter(|value| !value.trim().is_empty())
    }

    fn required(&self, name: &str) -> Result<String> {
        self.filled(name).ok_or_else(|| usage(format!("--{name} is required")))
    }

    fn subject(&self, what: &str) -> Result<&'a str> {
        self.positional.filter(|word| !word.is_empty()).ok_or_else(|| usage(format!("{what} is required")))
    }

    fn status<T: Word>(&self, read: fn(&str) -> Option<T>) -> Result<Option<T>> {
        let invalid =
            |word: &str| usage(format!("invalid status: {word}; expected one of {}", text::join(T::words(), ", ")));
        self.filled("status").map(|word| read(&word).ok_or_else(|| invalid(&word))).transpose()
    }

    fn priority(&self) -> Result<Option<i64>> {
        let read = |word: String| {
            word.trim().parse().map_err(|_| usage(format!("invalid priority: {word}; expected a whole number")))
        };
        self.filled("priority").map(read).transpose()
    }

    fn age(&self) -> Result<Option<Duration>> {
        let read = |word: String| {
            let age = duration::parse(&word).filter(|_| word.ends_with(['h', 'd', 'w']));
            age.ok_or_else(|| usage(format!("invalid duration: {word}; expected formats like 12h, 7d, or 2w")))
        };
        self.text("older-than").map(read).transpose()
    }

    fn plan_change(&self) -> Result<PlanChange> {
        let [name, title, description, spec, document] = PLAN_TEXTS.map(|name| self.text(name));
        Ok(PlanChange { name, title, description, spec, document, stage: self.status(Stage::from_word)? })
    }
}

fn answer(workspace: &Workspace<'_>, words: &[&str]) -> Result<Value> {
    match words {
        ["init", ..] => workspace.create_database().map(|()| json!({ "ok": true, "db": workspace.places.database })),
        ["archive-stale", ..] => plan(workspace, "archive-stale", "archive-stale", &words[1..]),
        ["plan", verb, rest @ ..] => plan(workspace, &format!("plan {verb}"), verb, rest),
        ["task", verb, rest @ ..] => task(workspace, &format!("task {verb}"), verb, rest),
        [group @ ("plan" | "task")] => Err(usage(format!("unknown {group} subcommand: none was given"))),
        ["summary", rest @ ..] => {
            let handle = workspace.find(Flags::read(workspace, "summary", rest, &[])?.subject("plan id or name")?)?;
            let brief = |Entry { plan, task, .. }: &Entry| {
                let filled = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
                json!({
                    "id": task.uuid_in(plan), "title": task.title, "status": task.status,
                    "assignee": filled(&task.assignee), "worktree_dir": filled(&task.worktree),
                })
            };
            Ok(view::board(&workspace.overview(&handle)?, &workspace.entries(&handle)?, brief))
        }
        _ => Err(usage(format!("unknown command: {}", words.first().unwrap_or(&"")))),
    }
}

fn plan(workspace: &Workspace<'_>, command: &str, verb: &str, words: &[&str]) -> Result<Value> {
    let flags = |known: &[&[&str]]| Flags::read(workspace, command, words, known);
    let find = |flags: &Flags<'_>| -> Result<Handle> { workspace.find(flags.subject("plan id or name")?) };
    let archive_stale = |age| Ok(workspace.archive_stale(age)?.iter().map(view::plan_row).collect());
    let texts = ["id", "name", "title", "description", "document", "spec", "status"];
    match verb {
        "create" => {
            let flags = flags(&[&PLAN_TEXTS, &["created-by"]])?;
            flags.required("title")?;
            let created = workspace.create_plan(
                StoreKind::Shared,
                &flags.plan_change()?,
                flags.text("created-by").unwrap_or_default(),
            )?;
            Ok(view::pick(&view::plan_row(&created), &[&texts[..], &["created_by", "created_at"]].concat()))
        }
        "list" => {
            let wanted = flags(&[&["status"]])?.status(Stage::from_word)?;
            let mut plans = workspace.overviews()?;
            plans.retain(|overview| {
                let stage = overview.plan.stage_given(&overview.counts);
                wanted.map_or(stage != Stage::Archived, |wanted| stage == wanted)
            });
            plans.sort_by_key(|overview| std::cmp::Reverse(overview.plan.created_at));
            Ok(plans.iter().map(view::plan_row).collect())
        }
        "get" => Ok(view::plan_row(&workspace.overview(&find(&flags(&[])?)?)?)),
        "update" => {
            let flags = flags(&[&PLAN_TEXTS, &["status"]])?;
            let changed = workspace.change_plan(&find(&flags)?, &flags.plan_change()?)?;
            Ok(view::pick(&view::plan_row(&changed), &[&texts[..], &["updated_at"]].concat()))
        }
        "archive" => {
            let flags = flags(&[&["older-than"]])?;
            let archive = PlanChange { stage: Some(Stage::Archived), ..PlanChange::default() };
            match (flags.positional, flags.age()?) {
                (Some(_), Some(_)) => Err(usage("provide either a plan ref or --older-than, not both")),
                (None, Some(age)) => archive_stale(age),
                (_, None) => Ok(view::plan_row(&workspace.change_plan(&find(&flags)?, &archive)?)),
            }
        }
        "archive-stale" => archive_stale(flags(&[&["older-than"]])?.age()?.unwrap_or(Duration::from_hours(7 * 24))),
        _ => Err(usage(format!("unknown plan subcommand: {verb}"))),
    }
}

fn task(workspace: &Workspace<'_>, command: &str, verb: &str, words: &[&str]) -> Result<Value> {
    let flags = |known: &[&[&str]]| Flags::read(workspace, command, words, known);
    match verb {
        "create" => {
            let flags = flags(&[&TASK_FIELDS, &["plan"]])?;
            let (plan, title) = (flags.required("plan")?, flags.required("title")?);
            let task = model::Task {
                body: flags.filled("description"),
                priority: flags.priority()?.unwrap_or(0),
                ..model::Task::new(title)
            };
            let added =
                workspace.add_task(&workspace.find(&plan)?, task, &flags.text("depends-on").unwrap_or_default())?;
            let keys = ["id", "plan_id", "title", "description", "status", "priority", "position", "depends_on"];
            Ok(view::pick(&view::task_row(&added.entry), &keys))
        }
        "list" => {
            let flags = flags(&[&["plan", "status"]])?;
            let status = flags.status(Status::read)?;
            let mut entries = match flags.filled("plan") {
                Some(plan) => workspace.entries(&workspace.find(&plan)?)?,
                None => workspace.all_entries(|_| true)?,
            };
            entries.retain(|Entry { task, .. }| !task.is_locked() && status.is_none_or(|status| task.status == status));
            entries.sort_by_key(|entry| number_of(&entry.task.id));
            Ok(entries.iter().map(view::task_row).collect())
        }
        "get" => Ok(view::task_row(&workspace.entry(TaskName { task: flags(&[])?.subject("task id")?, plan: None })?)),
        "update" => {
            let flags = flags(&[&TASK_FIELDS, &["status", "assignee", "session", "worktree", "notes"]])?;
            let name = TaskName { task: flags.subject("task id")?, plan: None };
            // agentbook's notes overwrite, so a careful script sends the old ones again before its own.
            let old = format!("{}\n", workspace.entry(name)?.task.plain_notes());
            let note =
                flags.text("notes").map(|notes| format!("{notes}\n").strip_prefix(&old).map_or(notes, str::to_owned));
            let change = TaskChange {
                title: flags.text("title"),
                body: flags.text("description"),
                status: flags.status(Status::read)?,
                priority: flags.priority()?,
                depends_on: flags.text("depends-on"),
                assignee: flags.text("assignee"),
                session: flags.text("session"),
                worktree: flags.text("worktree"),
                note,
                force: flags.force,
                may_reassign: true,
                ..TaskChange::default()
            };
            Ok(view::task_row(&workspace.change_task(name, &change)?.entry))
        }
        _ => Err(usage(format!("unknown task subcommand: {verb}"))),
    }
}
