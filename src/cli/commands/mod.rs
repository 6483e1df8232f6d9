//! Each command calls one operation and shows its result. All return the exit code.

mod doctor;
mod export;
mod inspect;
mod links;
mod list;
mod log;
mod man;
mod publish;
mod registry;
mod schema;
mod secret;
mod trust;
mod upkeep;
mod verify;

use super::args::{self, Command, Common, Tasks};
use super::ui::Ui;
use super::work::args::Task;
use super::work::{self, Work};
use super::{completion, crew, render};
use crate::error::{Code, Error, Result};
use crate::install::{Removal, Report, Restoring, Session, Updating, Wishes};
use crate::mcp;
use crate::plan::Front;
use crate::sys::{Env, Progress};

pub fn run(command: Command, env: Env, ui: &Ui) -> Result<u8> {
    if let Command::Mcp(args) = command {
        return serve(args, env);
    }
    if let Some(path) = [&env.cwd, &env.home, &env.dirs.data].into_iter().find(|path| path.to_str().is_none()) {
        return Err(Error::failed(format!(
            "the path `{}` is not UTF-8, so no agent's config can name it",
            path.display()
        ))
        .hint("rename that folder"));
    }
    let env = &env;
    let session = || Session::new(env, ui);
    let work = |state: Option<std::path::PathBuf>| Work::new(env, ui, Front::Pack, state.as_deref());
    let rehearsal = |dry_run: bool| {
        if dry_run {
            ui.line("This is a dry run. It would report:");
        }
        Ok::<_, Error>(Session { dry_run, ..session()? })
    };
    let changing = |common: &Common| {
        let (dry_run, offline, discard_edits) = (common.dry_run, common.offline, common.discard_edits);
        Ok::<_, Error>(Session { dry_run, offline, discard_edits, ..session()? })
    };
    let change_in = |session: Session<'_>, operation: &dyn Fn(&Session<'_>) -> Result<Report>| {
        // The policy may have changed since the last command. A config in the way is reported by `doctor`.
        if !session.policy.is_empty() {
            session.unwire_refused().err().iter().for_each(|error| ui.warn(&error.to_string()));
        }
        render::report(ui, env, &operation(&session)?)
    };
    let change =
        |common: &Common, operation: &dyn Fn(&Session<'_>) -> Result<Report>| change_in(changing(common)?, operation);
    match command {
        Command::Add(args::Add { sources, picking, choices, save, common, overrides }) => {
            let (order, wishes) =
                (picking.order(&sources, common.global, overrides), choices.wishes(common.yes, false));
            change(&common, &|session| session.add(&order, &wishes, save))
        }
        Command::Install(args::Install { sources, locked, agents, common, overrides, .. }) if sources.is_empty() => {
            let wishes = Wishes { agents, yes: common.yes, ..Wishes::default() };
            let restoring = Restoring { global: common.global, locked, wishes, allowances: overrides.into() };
            let session = changing(&common)?;
            if !session.policy.is_empty() {
                session.unwire_refused().err().iter().for_each(|error| ui.warn(&error.to_string()));
            }
            render::restored(ui, env, &session.restore(&restoring)?)
        }
        Command::Install(args::Install { sources, picking, common, overrides, .. }) => {
            let order = picking.order(&sources, common.global, overrides);
            change(&common, &|session| session.install(&order))
        }
        Command::Update(args::Update { names, latest, common, overrides }) => {
            let wishes = Wishes { yes: common.yes, ..Wishes::default() };
            let updating =
                Updating { names: &names, global: common.global, latest, wishes, allowances: overrides.into() };
            change(&common, &|session| session.update(&updating))
        }
        Command::Rollback { name, common } => change(&common, &|session| {
            session.rollback(&name, common.global, &Wishes { yes: common.yes, ..Wishes::default() })
        }),
        Command::Gc { dry_run } => upkeep::gc(&Session { dry_run, ..session()? }, ui),
        Command::Audit { offline } => upkeep::audit(&Session { offline, ..session()? }, ui),
        Command::Search(args) => registry::search(&args, &Session { offline: args.offline, ..session()? }, ui),
        Command::Registry(command) => registry::run(command, &session()?, ui),
        Command::Export(args) => export::run(&args, &session()?, ui),
        Command::Use(args::Use { from: Some(old), common, .. }) => change(&common, &|session| session.move_here(&old)),
        Command::Use(args::Use { name, review, allow_downgrade, choices, common, .. }) => {
            let wishes = choices.wishes(common.yes, review);
            change(&common, &|session| {
                session.switch_on(name.as_deref().unwrap_or_default(), common.global, allow_downgrade, &wishes)
            })
        }
        Command::Off(args::Off { name, common }) => {
            change(&common, &|session| session.switch_off(name.as_deref(), common.global))
        }
        Command::Remove(args::Remove { names, everywhere, common, .. }) => {
            change(&common, &|session| session.remove(&Removal { names: &names, global: common.global, everywhere }))
        }
        Command::List(args) if args.outdated => upkeep::outdated(args.global, &session()?, ui),
        Command::List(args) => list::packs(&args, env, ui),
        Command::Agents { all, markdown } => list::agents(all, markdown, &session()?, ui),
        Command::Inspect(args) => {
            let session = Session { offline: args.offline, ..session()? };
            inspect::run(args, &session, ui)
        }
        Command::Doctor(args) => {
            doctor::run(&args, &Session { offline: args.offline, discard_edits: args.fix, ..session()? }, ui)
        }
        Command::Trust { command, dry_run } => trust::run(command, &rehearsal(dry_run)?, ui),
        Command::Secret { command, dry_run } => secret::run(command, &rehearsal(dry_run)?, ui),
        Command::Verify { is_final } => verify::run(is_final, &session()?, ui),
        Command::Log(args) => log::run(&args, env, ui),
        Command::New { dir } => publish::new(&dir, env, ui),
        Command::Check { dir, signed } => publish::check(&dir, signed, env, ui),
        Command::Keygen { out, passphrase } => publish::keygen(&out, passphrase, env, ui),
        Command::Sign { signing, label } => publish::sign(&signing, label, env, ui),
        Command::Build { signing, out } => publish::build(&signing, out.as_deref(), env, ui),
        Command::Schema { file } => schema::print(file, ui),
        Command::Man { dir } => man::write(&env.resolve(dir), env, ui),
        Command::Completion(request) => completion::run(&request, Front::Pack, env, ui),
        Command::Links { dir, remove } => links::run(dir.as_deref(), remove, env, ui),
        Command::Plan(command) => {
            let state = if let work::args::Plan::Manifested(command) = &*command { command.state_dir() } else { None };
            work(state).plan(*command)
        }
        Command::Tasks(tasks) => match *tasks {
            Tasks::Task(Task::Serve(homes)) => mcp::tasks::serve(&homes.apply(env.clone()), ui),
            Tasks::Task(command) => work(None).task(command),
        },
        Command::Crew(args) => crew::run(*args, &session()?, ui),
        Command::Brief(subject) => work(None).brief(&subject),
        Command::Run(run) => work(run.init.state_dir.clone()).run(*run),
        Command::Mcp(_) | Command::Hook { .. } => Err(Error::new(Code::Usage, "`hook` must be the first argument")),
    }
}

fn serve(args: args::Mcp, env: Env) -> Result<u8> {
    let (pack, server) = args
        .server
        .split_once('/')
        .ok_or_else(|| Error::new(Code::Usage, format!("expected PACK/SERVER, not `{}`", args.server)))?;
    let env = args.homes.apply(env);
    mcp::serve(&env, &mcp::Request { pack, server, project: args.project, workspace: args.workspace })
}
