//! `pack crew`.

mod watcher;

use std::ffi::OsString;
use std::io::Write;

use serde_json::json;

use super::args::crew::{self as args, Reentry};
use super::ui::{BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, Ui, plain};
use crate::crew::record::status::{self as runs, Standing};
use crate::crew::{self, Crew, Forecast, Order, State, Watcher, first_word};
use crate::error::{Code, Error, Result};
use crate::install::Context;
use crate::process::signal::Interruption;
use crate::sys::{Progress, duration};
use crate::text;

/// How many items of the backlog one `next` builds.
const MAX_NEXT: usize = 5;

/// `pack __worker [SOCKET NAME]`.
pub fn keep_worker(arguments: &[OsString]) -> u8 {
    let show = |line: &str| _ = writeln!(std::io::stdout(), "{}", text::printable(line));
    arguments.get(1).iter().for_each(|name| show(&name.to_string_lossy()));
    crew::keeper::keep(arguments.first().map(AsRef::as_ref), show)
        .inspect_err(|error| Ui::new(false).error(error))
        .is_err()
        .into()
}

pub fn run(args: args::Crew, session: &Context<'_>, ui: &Ui) -> Result<u8> {
    if let Some(command) = args.command {
        return reenter(command, session, ui);
    } else if args.agents.len() > 2 {
        return Err(Error::new(Code::Usage, "`--agent` takes one agent, or one that builds and one that reviews"));
    }
    let typed = args.words.join(" ");
    let order = Order {
        level: args.mode,
        local: args.local,
        fable: args.fable,
        plan_only: args.plan,
        formation: args.formation,
        agents: args.agents,
        limits: args.limits.into(),
        ..Order::default()
    };
    match first_word(&typed) {
        ("next", "") => next(&order, args.dry_run, session, ui),
        ("next", task) => {
            let (crew, _) = (Crew::assemble(session, ui, None)?, order.with_task(task, &session.agents)?);
            let open = if args.dry_run { crew.open_in_backlog()?.len() + 1 } else { crew.queue(task)? };
            ui.line(format!("{}: {task} · {open} open", if args.dry_run { "would queue" } else { "queued" }));
            ui.finish(true, &json!({ "queued": task, "open": open }))
        }
        _ => {
            let order = order.with_task(&typed, &session.agents)?;
            let crew = Crew::assemble(session, ui, Some(&order))?;
            if args.dry_run {
                return forecast(&crew.forecast(&order)?, ui);
            }
            let interruption = Interruption::watch(false);
            let standing =
                crew.start(&order, None, &interruption)?.ok_or_else(|| Error::failed("the run did not start"))?;
            end(&standing, &interruption, ui)
        }
    }
}

fn next(order: &Order, dry_run: bool, session: &Context<'_>, ui: &Ui) -> Result<u8> {
    let backlog = Crew::assemble(session, ui, None)?;
    let (interruption, mut ended) = (Interruption::watch(false), Vec::<Standing>::new());
    while ended.len() < MAX_NEXT
        && ended.last().is_none_or(|last| last.ledger.is_all_merged())
        && !interruption.is_signalled()
    {
        let Some(line) = backlog.open_in_backlog()?.into_iter().next() else {
            ui.line("backlog empty");
            break;
        };
        let order = order.clone().with_task(&line, &session.agents)?;
        let crew = Crew::assemble(session, ui, Some(&order))?;
        if dry_run {
            return forecast(&crew.forecast(&order)?, ui);
        }
        ended.extend(crew.start(&order, Some(&line), &interruption)?.inspect(|standing| card(standing, ui)));
    }
    let is_sound = ended.iter().all(|standing| standing.ledger.trouble().is_none());
    let code = ui.finish(is_sound, &json!({ "runs": ended.iter().map(Standing::to_json).collect::<Vec<_>>() }));
    interruption.yield_if_signalled();
    code
}

fn reenter(command: Reentry, session: &Context<'_>, ui: &Ui) -> Result<u8> {
    let env = session.env;
    let folder = crew::project_of(session).map(|(project, _)| runs::folder_of(env, &project));
    match command {
        // Workers start sessions too, and the run is not theirs to think about.
        Reentry::Status { re_entry: true, .. } => {
            let all = folder
                .iter()
                .filter(|_| env.var(crew::RUN_VARIABLE).is_none())
                .flat_map(|folder| runs::all(env, folder, ui));
            let open: Vec<_> = all.filter(|standing| standing.ledger.state.is_open()).take(3).collect();
            open.iter().for_each(|standing| status(standing, "[agt re-entry] ", ui));
            ui.finish(true, &json!({ "runs": open.iter().map(Standing::to_json).collect::<Vec<_>>() }))
        }
        Reentry::Status { run, all, .. } => {
            let mut shown = match run {
                Some(id) => vec![runs::find(env, &folder?, ui, Some(&id), "", |_| true)?],
                None => runs::all(env, &folder?, ui),
            };
            if all {
                shown.iter().for_each(|standing| ui.line(standing.headline()));
            } else {
                let open = shown.iter().any(|standing| standing.ledger.state.is_open());
                if open {
                    shown.retain(|standing| standing.ledger.state.is_open())
                } else {
                    shown.truncate(1)
                }
                shown.iter().for_each(|standing| status(standing, "", ui));
            }
            if shown.is_empty() {
                ui.line("This project has had no run.");
            }
            ui.finish(true, &json!({ "runs": shown.iter().map(Standing::to_json).collect::<Vec<_>>() }))
        }
        Reentry::Resume { run, local, limits } => {
            let ledger = runs::find(env, &folder?, ui, run.as_deref(), "open", State::is_open)?.ledger;
            let (crew, interruption) = (Crew::assemble(session, ui, Some(&ledger.order))?, Interruption::watch(false));
            end(&crew.resume(&ledger.id, local, limits.into(), &interruption)?, &interruption, ui)
        }
        Reentry::Stop { run } => {
            let ledger = runs::find(env, &folder?, ui, run.as_deref(), "open", State::is_open)?.ledger;
            let crew = Crew::assemble(session, ui, None)?;
            let standing = crew.stop(&ledger.id)?;
            card(&standing, ui);
            ui.finish(true, &json!({ "run": standing.to_json() }))
        }
    }
}

/// After Ctrl-C the signal ends the process, as a shell expects, but only once the card is out.
fn end(standing: &Standing, interruption: &Interruption, ui: &Ui) -> Result<u8> {
    card(standing, ui);
    let code = ui.finish(standing.ledger.trouble().is_none(), &json!({ "run": standing.to_json() }));
    interruption.yield_if_signalled();
    code
}

fn card(standing: &Standing, ui: &Ui) {
    for line in &standing.card {
        let marks = [('✓', GOOD), ('✗', BAD), ('⚑', CAUTION)];
        ui.out(&[(
            marks.into_iter().find(|(mark, _)| line.starts_with(*mark)).map_or(PLAIN, |(_, style)| style),
            line,
        )]);
    }
}

fn status(standing: &Standing, opening: &str, ui: &Ui) {
    ui.out(&[(BOLD, format!("{opening}{}", standing.headline()))]);
    let row = |[id, stage, branch, detail]: [String; 4]| {
        vec![plain(format!("  {id}")), plain(stage), (DIM, branch), plain(detail)]
    };
    ui.table(&[], &standing.slices().map(row).collect::<Vec<_>>());
    match standing.ledger.state {
        State::Finished => return card(standing, ui),
        State::Running => {
            standing.ledger.band().iter().filter(|row| !row.starts_with('○')).for_each(|row| ui.line(row))
        }
        _ => standing.ledger.failure.iter().for_each(|failure| ui.line(format!("⚑ {}", failure.why))),
    }
    ui.line(standing.advice());
}

fn forecast(forecast: &Forecast, ui: &Ui) -> Result<u8> {
    ui.recon(&forecast.recon.line());
    let or_default = |named: Option<String>| named.map_or((DIM, "default".into()), plain);
    let rows = forecast.crew.iter().map(|posting| {
        let (model, effort) =
            (posting.model.as_ref().map(ToString::to_string), posting.effort.map(|effort| effort.to_string()));
        vec![plain(posting.role), plain(&posting.agent), or_default(model), or_default(effort)]
    });
    ui.line("");
    ui.table(&["role", "agent", "model", "effort"], &rows.collect::<Vec<_>>());
    let (limits, or_none) = (&forecast.limits, |listed: String| if listed.is_empty() { "none".into() } else { listed });
    let (time, worker_time) = (duration::spell(limits.time), duration::spell(limits.worker_time));
    let facts = [
        ("work", format!("{}, risk {}", forecast.recon.category, forecast.recon.risk)),
        ("formation", or_none(text::join(forecast.formation, ""))),
        ("squads", or_none(forecast.squads.join(", "))),
        ("checks", or_none(forecast.checks.join("; "))),
        ("integration", format!("{}, into {}", forecast.integration, forecast.base)),
        ("limits", format!("{time}, {worker_time} a worker, ${}, {}", limits.usd, text::count(limits.calls, "call"))),
    ];
    ui.line("");
    ui.table(&[], &facts.map(|(name, value)| vec![(DIM, name.to_owned()), plain(value)]));
    forecast.notices.iter().for_each(|notice| ui.warn(notice));
    ui.finish(true, forecast)
}
