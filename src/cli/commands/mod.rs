//! One file for each command. Each calls one operation, shows its result and returns the exit code.

mod add;
mod adopt;
mod agents;
mod audit;
pub mod board;
pub mod brief;
mod build;
mod check;
mod context;
mod doctor;
mod except;
mod explain;
mod export;
mod gc;
mod inspect;
mod install;
mod keygen;
mod keys;
mod launch;
mod links;
mod list;
mod log;
mod login;
mod man;
mod mcp;
mod new;
mod off;
pub mod plan;
mod registry;
mod remove;
mod rollback;
pub mod run;
mod schema;
mod search;
mod secret;
mod sign;
pub mod task;
mod test;
mod trust;
mod update;
mod r#use;
mod verify;

use super::args::Command;
use super::args::servers::{Mcp, McpCommand};
use super::ui::Ui;
use super::{completion, crew};
use crate::error::{Code, Error, Result};
use crate::install::Context;
use crate::plan::CliFlavor;
use crate::sys::Env;

pub fn run(command: Command, env: Env, ui: &Ui) -> Result<u8> {
    if let Command::Mcp(args @ Mcp { command: None, .. }) = command {
        return mcp::serve(args, env);
    } else if let Command::Launch(args) = &command {
        return launch::run(args, env);
    }
    if let Some(path) = [&env.cwd, &env.home, &env.dirs.data].into_iter().find(|path| path.to_str().is_none()) {
        return Err(Error::failed(format!(
            "the path `{}` is not UTF-8, so no agent's config can name it",
            path.display()
        ))
        .hint("rename that folder"));
    }
    let env = &env;
    let context = || context::load(env, ui);
    match command {
        Command::Add(args) => add::run(args, env, ui),
        Command::Install(args) => install::run(args, env, ui),
        Command::Use(args) => r#use::run(args, env, ui),
        Command::Off(args) => off::run(args, env, ui),
        Command::Remove(args) => remove::run(args, env, ui),
        Command::Update(args) => update::run(args, env, ui),
        Command::Mcp(Mcp { command: Some(McpCommand::Add(args)), .. }) => mcp::add(*args, env, ui),
        Command::Mcp(Mcp { command: Some(McpCommand::Tools(args)), .. }) => mcp::tools(&args, &context()?, ui),
        Command::Login(args) => login::login(args, &context()?, ui),
        Command::Logout(args) => login::logout(&args, &context()?, ui),
        Command::Adopt(args) => adopt::run(args, env, ui),
        Command::Rollback { name, common } => rollback::run(&name, &common, env, ui),
        Command::List(args) if args.outdated => list::outdated(args.global, &context()?, ui),
        Command::List(args) => list::run(&args, env, ui),
        Command::Inspect(args) => inspect::run(&args, &Context { offline: args.offline, ..context()? }, ui),
        Command::Search(args) => search::run(&args, &Context { offline: args.offline, ..context()? }, ui),
        Command::Doctor(args) => doctor::run(&args, env, ui),
        Command::Audit { offline } => audit::run(&Context { offline, ..context()? }, ui),
        Command::Verify { is_final } => verify::run(is_final, &context()?, ui),
        Command::Log(args) => log::run(&args, env, ui),
        Command::Explain(args) => explain::run(args, env, ui),
        Command::Except(args) => except::run(&args, &context::with_dry_run(args.dry_run, env, ui)?, ui),
        Command::Trust { command, dry_run } => trust::run(command, &context::with_dry_run(dry_run, env, ui)?, ui),
        Command::Secret { command, dry_run } => secret::run(command, &context::with_dry_run(dry_run, env, ui)?, ui),
        Command::Registry(command) => registry::run(command, &context()?, ui),
        Command::Agents { all, markdown } => agents::run(all, markdown, &context()?, ui),
        Command::Gc { dry_run } => gc::run(&Context { dry_run, ..context()? }, ui),
        Command::New(args) => new::run(&args, env, ui),
        Command::Check { dir, signed } => check::run(&dir, signed, env, ui),
        Command::Test(args) => {
            test::run(&args, &Context { offline: args.offline, dry_run: args.dry_run, ..context()? }, ui)
        }
        Command::Keygen { out, passphrase } => keygen::run(&out, passphrase, env, ui),
        Command::Sign(args) => sign::run(&args, env, ui),
        Command::Build { signing, out } => build::run(&signing, out.as_deref(), env, ui),
        Command::Export(args) => export::run(&args, &context()?, ui),
        Command::Schema { file } => schema::print(file, ui),
        Command::Man { dir } => man::write(&env.resolve(dir), env, ui),
        Command::Completion(request) => completion::run(&request, CliFlavor::Pack, env, ui),
        Command::Links { dir, remove } => links::run(dir.as_deref(), remove, env, ui),
        Command::Plan(command) => plan::run(*command, env, ui),
        Command::Task(command) => task::run(*command, CliFlavor::Pack, env, ui),
        Command::Crew(args) => crew::run(*args, &context()?, ui),
        Command::Board(args) => board::run(&args, env, ui),
        Command::Brief(subject) => brief::run(&subject, CliFlavor::Pack, env, ui),
        Command::Run(args) => run::run(*args, CliFlavor::Pack, env, ui),
        Command::Mcp(_) | Command::Launch(_) | Command::Hook { .. } => {
            Err(Error::new(Code::Usage, "`hook` must be the first argument"))
        }
    }
}
