//! The command line: the only code that talks to a person.

mod args;
mod commands;
mod hook;
mod prompt;
mod render;
mod ui;

use std::process::ExitCode;

use clap::Parser;
use clap::error::ErrorKind;

use self::args::Cli;
use self::ui::Ui;
use crate::sys::{Code, Env, Error, http};

const FAILURE: u8 = 1;
const BAD_USAGE: u8 = 2;

/// Runs `pack` with this process's arguments and environment.
///
/// It must be called before any thread is started, since it takes secrets out of the environment.
pub fn run() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    if arguments.get(1).is_some_and(|command| command == "hook") && !arguments.iter().any(|word| word == "--help") {
        hook::run(&arguments[2..]);
        return ExitCode::SUCCESS;
    }
    let ui = Ui::new(arguments.iter().any(|word| word == "--json"));
    let outcome = match Cli::try_parse_from(&arguments) {
        Ok(cli) => Env::capture().and_then(|env| commands::run(cli.command, env, &ui)),
        Err(error)
            if ui.json && error.use_stderr() && error.kind() != ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand =>
        {
            let text = http::hide_credentials(&error.to_string());
            let message = text
                .split("\n\n")
                .next()
                .unwrap_or_default()
                .trim_start_matches("error: ")
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ");
            Err(Error::new(Code::Usage, message).hint("add `--help` to see the usage"))
        }
        Err(error) => {
            let _ = error.print();
            Ok(if error.use_stderr() { BAD_USAGE } else { 0 })
        }
    };
    let outcome = outcome.and_then(|code| {
        ui.lost_output.get().map_or(Ok(code), |why| Err(Error::failed("cannot write the result").cause(why)))
    });
    ExitCode::from(outcome.unwrap_or_else(|error| {
        ui.error(&error);
        if error.code == Code::Usage { BAD_USAGE } else { FAILURE }
    }))
}
