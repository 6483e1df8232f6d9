//! The binary under the name `agent-pack`: that tool's arguments, errors and exit codes, on the files store.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use super::{Work, args};
use crate::cli::ui::{Ui, plain};
use crate::cli::{completion, usage_error};
use crate::error::{Error, Result};
use crate::plan::{Front, Places, catalog};
use crate::sys::Env;

/// Prepare work for coding agents, and track it. This is `pack`, under agent-pack's name.
#[derive(Parser)]
#[command(name = "agent-pack", bin_name = "agent-pack", version, max_term_width = 0, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true, display_order = 900)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Manifested(args::Manifested),
    /// Run an agent on a plan, or start a plan and run one
    Run(Box<args::Run>),
    /// Print what an agent needs to work a plan
    Brief(args::Subject),
    /// Show and change a plan's tasks
    #[command(subcommand)]
    Task(Box<args::Task>),
    /// Show how to set up a shell's completion
    Completion(completion::Request),
}

/// Without `pack`'s examples, and without offering the task commands and the store that agent-pack does not have.
pub fn command() -> clap::Command {
    fn bare(command: clap::Command) -> clap::Command {
        command.after_help(None::<&str>).mut_subcommands(bare)
    }
    let is_original = |name: &str| ["add", "list", "show", "start", "note", "done", "block"].contains(&name);
    let hide_others = |task: clap::Command| {
        let hidden = !is_original(task.get_name());
        task.hide(hidden)
    };
    let hide_store = |command: clap::Command| command.mut_arg("store", |store| store.hide(true));
    bare(Cli::command()).mut_subcommand("task", |task| task.mut_subcommands(hide_others)).mut_subcommands(|command| {
        if ["init", "run"].contains(&command.get_name()) { hide_store(command) } else { command }
    })
}

pub fn main(arguments: &[OsString]) -> u8 {
    let parsed = command().try_get_matches_from(arguments).and_then(|matches| Cli::from_arg_matches(&matches));
    let ui = Ui::new(parsed.as_ref().is_ok_and(|cli| cli.json));
    let outcome = Env::capture().and_then(|env| match parsed {
        Ok(cli) => dispatch(cli.command, &env, &ui),
        Err(error) if error.use_stderr() && error.kind() != ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            Err(usage_error(&error))
        }
        Err(error) => {
            let _ = error.print();
            // Scripts find the examples by this line.
            if error.kind() == ErrorKind::DisplayHelp && arguments.len() == 2 {
                let examples = catalog::unpack_examples(&Places::locate(&env, Front::AgentPack, None));
                ui.text(&format!("\nResources:\n  Examples  {}", examples.display()));
            }
            Ok(error.use_stderr().into())
        }
    });
    ui.settle(outcome).unwrap_or_else(|Error { message, causes, hints, .. }| {
        ui.aside(&[plain(format!("agent-pack: {message}"))]);
        causes.iter().for_each(|cause| ui.aside(&[plain(format!("  {cause}"))]));
        hints.iter().for_each(|hint| ui.hint(hint));
        1
    })
}

fn dispatch(command: Command, env: &Env, ui: &Ui) -> Result<u8> {
    let work = |state: Option<std::path::PathBuf>| Work::new(env, ui, Front::AgentPack, state.as_deref());
    match command {
        Command::Manifested(command) => work(command.state_dir()).manifested(command),
        Command::Run(run) => work(run.init.state_dir.clone()).run(*run),
        Command::Brief(subject) => work(None).brief(&subject),
        Command::Task(command) => work(None).task(*command),
        Command::Completion(request) => completion::run(&request, Front::AgentPack, env, ui),
    }
}
