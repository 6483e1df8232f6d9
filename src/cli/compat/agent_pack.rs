//! The binary under the name `agent-pack`: that tool's errors and exit codes, on the files store.

use std::ffi::OsString;

use clap::FromArgMatches;
use clap::error::ErrorKind;

use crate::cli::args::agent_pack::{Cli, Command, command};
use crate::cli::commands::{brief, plan, run, task};
use crate::cli::ui::{Ui, plain};
use crate::cli::{completion, usage};
use crate::error::{Error, Result};
use crate::plan::sources::catalog;
use crate::plan::{CliFlavor, Paths};
use crate::sys::Env;

pub fn main(arguments: &[OsString]) -> u8 {
    let parsed = command().try_get_matches_from(arguments).and_then(|matches| Cli::from_arg_matches(&matches));
    let ui = Ui::new(parsed.as_ref().is_ok_and(|cli| cli.json));
    let outcome = Env::capture().and_then(|env| match parsed {
        Ok(cli) => dispatch(cli.command, &env, &ui),
        Err(error) if error.use_stderr() && error.kind() != ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            Err(usage::as_error(&error))
        }
        Err(error) if error.kind() == ErrorKind::DisplayVersion => {
            ui.text(env!("CARGO_PKG_VERSION"));
            Ok(0)
        }
        Err(error) => {
            let _ = error.print();
            // Scripts find the examples by this line.
            if error.kind() == ErrorKind::DisplayHelp && arguments.len() == 2 {
                let examples = catalog::unpack_examples(&Paths::locate(&env, CliFlavor::AgentPack, None));
                ui.text(&format!("\nResources:\n  Examples  {}", examples.display()));
            }
            Ok(error.use_stderr().into())
        }
    });
    ui.flush_outcome(outcome).unwrap_or_else(|Error { message, causes, hints, .. }| {
        ui.aside(&[plain(format!("agent-pack: {message}"))]);
        for cause in causes {
            ui.aside_whole(&cause);
        }
        for hint in &hints {
            ui.hint(hint);
        }
        1
    })
}

fn dispatch(command: Command, env: &Env, ui: &Ui) -> Result<u8> {
    let flavor = CliFlavor::AgentPack;
    match command {
        Command::Plan(command) => plan::run_common(command, flavor, env, ui),
        Command::Run(args) => run::run(*args, flavor, env, ui),
        Command::Brief(subject) => brief::run(&subject, flavor, env, ui),
        Command::Task(command) => task::run(*command, flavor, env, ui),
        Command::Completion(request) => completion::run(&request, flavor, env, ui),
    }
}
