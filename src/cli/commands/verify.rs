//! `pack verify`.

use serde_json::json;

use crate::cli::ui::{BAD, GOOD, Ui, plain};
use crate::hook::active::{InEffect, View};
use crate::install::Session;
use crate::sys::{Code, Error, Progress, Result, text};
use crate::verify::{self, Purpose, Snapshot};

pub fn run(is_final: bool, session: &Session<'_>, ui: &Ui) -> Result<u8> {
    let target = session.target(&session.state()?, false)?;
    let (project, env) = (target.project(), session.env);
    let root = project.map_or(&env.cwd, |project| &project.root);
    let in_effect = InEffect::load(&env.dirs, project, View::Whole)?;
    let mut approved = Vec::new();
    for (pack, checks) in in_effect.packs.iter().filter_map(|pack| Some((pack, pack.checks.as_ref()?))) {
        match pack.may_check(project) {
            Some(true) => approved.push(&checks.commands),
            Some(false) => ui.warn(&format!("the commands of {} do not run, since you declined them", pack.name())),
            // Passing without them would be a false report.
            None => {
                let error = Error::new(
                    Code::NotApproved,
                    format!("the verification commands of {} are not approved in this project", pack.name()),
                );
                return Err(error.hint(format!("review them with `{}`", pack.review_command())));
            }
        }
    }
    let own = session.config.checking(project);
    let touched = Snapshot::take(root).uncommitted();
    let commands = verify::commands(&approved, &own, root, Purpose::ByHand { touched: &touched, is_final });
    if commands.is_empty() && approved.is_empty() && own.commands.commands().is_empty() {
        return Err(Error::new(Code::NotFound, "there is no verification here")
            .hint("add a pack that has some, or set `[verification]` in config.toml"));
    } else if commands.is_empty() {
        ui.line("No command applies.");
    }
    let mut outcomes = Vec::new();
    for words in commands {
        ui.status("Running", &text::shell_line(&words));
        let outcome = verify::run(&words, root, own.timeout, |command| session.agents.withhold_credentials(command));
        if outcome.passed {
            ui.out(&[(GOOD, "passed: ".to_owned()), plain(outcome.line())]);
        } else {
            outcome.output.lines().for_each(|line| ui.line(line.replace('\t', "    ")));
            ui.out(&[(BAD, "failed: ".to_owned()), plain(format!("{} {}", outcome.line(), outcome.status))]);
        }
        outcomes.push(outcome);
    }
    ui.finish(outcomes.iter().all(|outcome| outcome.passed), &json!({ "checks": outcomes }))
}
