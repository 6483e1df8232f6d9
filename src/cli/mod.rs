//! The command line: the only code that talks to a person.

mod args;
mod commands;
mod completion;
mod crew;
mod dialog;
mod hook;
mod render;
mod ui;
mod work;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use clap::error::ErrorKind;

use self::args::{Cli, TaskCli};
use self::ui::Ui;
use crate::error::{Code, Error};
use crate::plan::Front;
use crate::sys::{Env, http};
use crate::text;

const FAILURE: u8 = 1;
const BAD_USAGE: u8 = 2;
const NOTHING_READY: u8 = 3;

/// What agent-pack and agentbook have at their top level, and `pack` under `plan`.
const UNDER_PLAN: [&str; 11] =
    ["init", "sync", "clean", "input", "reference", "skill", "status", "summary", "report", "catalog", "archive-stale"];

/// Runs `pack` with this process's arguments and environment.
pub fn run() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    let name = invoked_as();
    let front = Front::LINKS.iter().find(|(_, link)| *link == name).map_or(Front::Pack, |(front, _)| *front);
    let first = arguments.get(1).and_then(|word| word.to_str()).unwrap_or_default();
    ExitCode::from(match front {
        Front::Pack if first == "hook" && !arguments.iter().any(|word| word == "--help" || word == "-h") => {
            hook::run(&arguments[2..]);
            0
        }
        Front::Pack | Front::AgentPack if first == completion::HIDDEN_COMMAND => {
            completion::answer(front, &arguments[2..]);
            0
        }
        Front::Pack if first == crate::crew::keeper::COMMAND => crew::keep_worker(&arguments[2..]),
        Front::Pack => pack(first, &arguments),
        Front::AgentPack => work::agent_pack::main(&arguments),
        Front::Agentbook => work::agentbook::main(&arguments),
    })
}

/// The name that this process was started by.
fn invoked_as() -> String {
    let path = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or("pack");
    name.strip_suffix(".exe").unwrap_or(name).to_owned()
}

fn pack(first: &str, arguments: &[OsString]) -> u8 {
    // Agents run `task` all the time, and building every other command's flags would slow it.
    let parsed = if first == "task" {
        TaskCli::try_parse_from(arguments).map(Cli::from)
    } else {
        Cli::try_parse_from(arguments)
    };
    let ui = Ui::new(parsed.as_ref().map_or_else(|_| arguments.iter().any(|word| word == "--json"), |cli| cli.json));
    let outcome = match parsed {
        Ok(cli) => Env::capture().and_then(|env| commands::run(cli.command, env, &ui)),
        Err(_) if matches!(first, "version" | "-v") => {
            Err(Error::new(Code::Usage, format!("there is no `pack {first}`")).hint("run: pack --version"))
        }
        Err(_) if UNDER_PLAN.contains(&first) => {
            let words =
                arguments[1..].iter().map(|word| http::hide_credentials(&word.to_string_lossy())).collect::<Vec<_>>();
            let error = Error::new(Code::Usage, format!("`{first}` is a plan command"));
            let error = error.hint(format!("run: pack plan {}", text::shell_line(&words)));
            Err(if first == "init" { error.hint("to start a pack of your own, run: pack new NAME") } else { error })
        }
        Err(error)
            if ui.json && error.use_stderr() && error.kind() != ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand =>
        {
            Err(usage_error(&error))
        }
        Err(error) => {
            let _ = error.print();
            Ok(if error.use_stderr() { BAD_USAGE } else { 0 })
        }
    };
    ui.settle(outcome).unwrap_or_else(|error| {
        ui.error(&error);
        match error.code {
            Code::Usage => BAD_USAGE,
            Code::NothingReady => NOTHING_READY,
            _ => FAILURE,
        }
    })
}

/// clap's complaint, on one line.
fn usage_error(error: &clap::Error) -> Error {
    let text = http::hide_credentials(&error.to_string());
    let opening = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    Error::new(Code::Usage, text::join(opening.split_whitespace(), " ")).hint("add `--help` to see the usage")
}
