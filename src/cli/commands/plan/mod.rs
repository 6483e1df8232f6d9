//! `pack plan`.

mod cache;
mod catalog;
mod change;
mod connect;
mod folders;
mod import;
mod init;
mod input;
mod material;
mod mermaid;
mod show;
mod tree;

use std::ffi::OsString;

use crate::cli::args::plan::{CommonPlanCommand, Misplaced, Plan};
use crate::cli::ui::Ui;
use crate::cli::usage;
use crate::cli::work::Invocation;
use crate::error::{Code, Error, Result};
use crate::plan::ops::find;
use crate::plan::{CliFlavor, merge_driver};
use crate::sys::{Env, Progress};

pub fn run(command: Plan, env: &Env, ui: &Ui) -> Result<u8> {
    let cli = || Invocation::new(CliFlavor::Pack, None, env, ui);
    match command {
        Plan::Common(command) => run_common(command, CliFlavor::Pack, env, ui),
        Plan::Create { fields, created_by, store } => change::create(&cli(), fields, created_by, store),
        Plan::Show { subject, format } => show::draw(&cli(), &subject, format),
        Plan::Get(subject) => show::get(&cli(), &subject),
        Plan::Update { subject, fields } => change::update(&cli(), &subject, fields),
        Plan::Log { subject, task } => show::log(&cli(), &subject, task.as_deref()),
        Plan::Connect { url: Some(url), project } => connect::connect(&cli(), &url, project.as_deref()),
        Plan::Connect { url: None, .. } => connect::show(&cli()),
        Plan::Disconnect => connect::disconnect(&cli()),
        Plan::Import { path, name, store } => import::run(&cli(), &path, name, store),
        Plan::Move { subject, to, force } => change::move_to(&cli(), &subject, to, force),
        Plan::Archive { older_than: Some(age), .. } | Plan::ArchiveStale { older_than: age } => {
            change::archive_stale(&cli(), age)
        }
        Plan::Archive { subject, .. } => change::archive(&cli(), &subject),
        Plan::Run(rest) => Err(misplaced("run", &rest)),
        Plan::Brief(rest) => Err(misplaced("brief", &rest)),
    }
}

/// Runs one of the commands that agent-pack has too.
pub fn run_common(command: CommonPlanCommand, flavor: CliFlavor, env: &Env, ui: &Ui) -> Result<u8> {
    let cli = &Invocation::new(flavor, command.state_dir().as_deref(), env, ui);
    match command {
        CommonPlanCommand::Init(args) => init::run(cli, *args),
        CommonPlanCommand::List { status, all } => show::list(cli, status.as_deref(), all),
        CommonPlanCommand::Summary(subject) => show::summary(cli, &subject),
        CommonPlanCommand::Report(subject) => cli.show_report(&find::choose(&cli.context, subject.name())?),
        CommonPlanCommand::Input(command) => input::run(cli, command),
        CommonPlanCommand::Reference(addition) => material::add_reference(cli, addition),
        CommonPlanCommand::Skill(addition) => material::add_skills(cli, addition),
        CommonPlanCommand::Sync { subject, git } => cache::sync(cli, &subject, &git),
        CommonPlanCommand::Clean(subject) => cache::clean(cli, subject.name()),
        CommonPlanCommand::Catalog(command) => catalog::run(cli, command),
        CommonPlanCommand::Status => folders::show(cli),
    }
}

/// Runs the merge driver with the arguments that git gives it.
pub fn merge_for_git(arguments: &[OsString]) -> u8 {
    let ui = Ui::new(false);
    let merged = match arguments {
        [base, ours, theirs, path] => merge_driver::run(base.as_ref(), ours.as_ref(), theirs.as_ref(), path.as_ref()),
        _ => Err(Error::new(Code::Usage, "only git runs this command")),
    };
    merged.iter().flatten().for_each(|remark| ui.status("Merged", remark));
    merged.inspect_err(|error| ui.error(error)).is_err().into()
}

/// The error for a top-level command that was typed under `plan`.
fn misplaced(command: &str, Misplaced { words }: &Misplaced) -> Error {
    Error::new(Code::Usage, format!("`{command}` is not under `plan`")).hint(usage::run_instead(command, words))
}
