//! The arguments of the binary under the name `agent-pack`. These doc comments are the help text.

use clap::{CommandFactory, Parser, Subcommand};

use super::{completion, plan, task, work};

/// Prepare work for coding agents, and track it. This is `pack`, under agent-pack's name.
#[derive(Parser)]
#[command(name = "agent-pack", bin_name = "agent-pack", version, max_term_width = 0, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print JSON
    #[arg(long, global = true, display_order = 900)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Plan(plan::CommonPlanCommand),
    /// Run an agent on a plan, or start a plan and run one
    Run(Box<work::Run>),
    /// Print what an agent needs to work a plan
    Brief(work::PlanArgument),
    /// Show and change a plan's tasks
    #[command(subcommand)]
    Task(Box<task::Task>),
    /// Show how to set up a shell's completion
    Completion(completion::Request),
}

/// The parser, without `pack`'s examples, and without offering the task commands and the store that agent-pack lacks.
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
