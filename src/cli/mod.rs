//! The command line: the only code that talks to a person.

mod args;
mod browser;
mod commands;
mod compat;
mod completion;
mod crew;
mod dialog;
mod help;
mod homes;
mod hook;
mod items;
mod logging;
mod render;
mod render_difference;
mod render_servers;
mod render_wiring;
mod review;
mod ui;
mod usage;
mod work;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use self::args::Cli;
use self::ui::Ui;
use crate::error::{Code, Result};
use crate::plan::CliFlavor;
use crate::sys::Env;

const FAILURE: u8 = 1;
const NOTHING_READY: u8 = 3;

/// Runs `pack` with this process's arguments and environment.
pub fn run() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    let name = invoked_as();
    let flavor = CliFlavor::LINKS.iter().find(|(_, link)| *link == name).map_or(CliFlavor::Pack, |(flavor, _)| *flavor);
    let after_first = arguments.get(2..).unwrap_or_default();
    let first = arguments.get(1).and_then(|word| word.to_str()).unwrap_or_default();
    ExitCode::from(match flavor {
        CliFlavor::Pack if first == "hook" && !arguments.iter().any(|word| word == "--help" || word == "-h") => {
            hook::run(after_first);
            0
        }
        CliFlavor::Pack | CliFlavor::AgentPack if first == completion::HIDDEN_COMMAND => {
            completion::answer(flavor, after_first);
            0
        }
        CliFlavor::Pack if first == crate::crew::supervisor::COMMAND => crew::supervise_worker(after_first),
        CliFlavor::Pack if first == crate::mcp::oauth::renewal::COMMAND => {
            crate::mcp::oauth::renewal::serve();
            0
        }
        _ if first == crate::plan::merge_driver::COMMAND => commands::plan::merge_for_git(after_first),
        CliFlavor::Pack => pack(first, &arguments),
        CliFlavor::AgentPack => compat::agent_pack::main(&arguments),
        CliFlavor::Agentbook => compat::agentbook::main(&arguments),
    })
}

/// The name that this process was started by.
fn invoked_as() -> String {
    let path = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or("pack");
    name.strip_suffix(".exe").unwrap_or(name).to_owned()
}

/// Runs the binary under its own name, and returns the exit code. `first` is the first argument.
fn pack(first: &str, arguments: &[OsString]) -> u8 {
    let parsed = Cli::try_parse_from(arguments);
    let wants_json = match &parsed {
        Ok(cli) => cli.output.json,
        Err(_) => arguments.iter().any(|word| word == "--json"),
    };
    let mut ui = Ui::new(wants_json);
    ui.verbose = parsed.as_ref().is_ok_and(|cli| cli.output.verbose > 0);
    let outcome = match parsed {
        Ok(cli) => execute(cli, &ui),
        Err(error) => usage::explain(&error, first, arguments, &ui),
    };
    ui.flush_outcome(outcome).unwrap_or_else(|error| {
        ui.error(&error);
        match error.code {
            Code::Usage => usage::BAD_USAGE,
            Code::NothingReady => NOTHING_READY,
            _ => FAILURE,
        }
    })
}

/// Starts the log, if one is asked for, and runs the command.
fn execute(cli: Cli, ui: &Ui) -> Result<u8> {
    logging::to_stderr(cli.output.verbose);
    let env = Env::capture()?;
    if let Some(homes) = cli.command.server_homes() {
        logging::to_file(&homes.apply(env.clone()));
    } else if !matches!(cli.command, args::Command::Doctor(_))
        && !cli.command.is_dry_run()
        && let Err(error) = crate::sys::binary::copy::refresh(&env.dirs, ui)
    {
        // An agent's sandbox may forbid it. `doctor` reports an old copy.
        tracing::debug!(%error, "cannot update the copy of the binary");
    }
    let outcome = commands::run(cli.command, env, ui);
    match &outcome {
        Ok(code) => tracing::debug!(code, "finished"),
        Err(error) => tracing::debug!(%error, "failed"),
    }
    outcome
}
