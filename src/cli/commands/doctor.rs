//! `pack doctor`.

use std::time::Duration;

use super::context;
use crate::cli::args::Doctor;
use crate::cli::ui::{BAD, CAUTION, Cell, DIM, GOOD, Ui, plain};
use crate::cli::{render, render_servers as servers};
use crate::doctor::{self, Diagnosis, Sandboxes, ServerHealth};
use crate::error::Result;
use crate::install::Context;
use crate::install::adopt::OpenToken;
use crate::mcp::Verdict;
use crate::sys::Env;
use crate::text;

pub fn run(args: &Doctor, env: &Env, ui: &Ui) -> Result<u8> {
    let machine = doctor::examine_machine(env);
    let examined = context::load(env, ui).and_then(|context| {
        let context = Context { offline: args.offline, discard_edits: args.fix, dry_run: args.dry_run, ..context };
        doctor::examine(&context, args.fix, args.timeout.map(Duration::from_secs))
    });
    let diagnosis = match examined {
        Ok(mut diagnosis) => {
            diagnosis.problems.splice(0..0, machine.problems);
            diagnosis
        }
        // A fault of the machine is then the likely cause, and its finding says more than the error.
        Err(_) if !machine.is_healthy() => machine,
        Err(error) => return Err(error),
    };
    for release in &diagnosis.refetched {
        ui.line(format!("{} {release} in the store", if args.dry_run { "would restore" } else { "Restored" }));
    }
    for change in &diagnosis.fixed {
        render::change(ui, env, change, args.dry_run);
    }

    let mut rows: Vec<_> = diagnosis.servers.iter().flat_map(server_rows).collect();
    for dispatcher in &diagnosis.dispatchers {
        let verdict = if dispatcher.healthy { (GOOD, "answers".to_owned()) } else { (BAD, "silent".to_owned()) };
        rows.push(vec![plain(format!("hooks in {}", dispatcher.agent)), verdict, plain(&dispatcher.detail)]);
        rows.extend((!dispatcher.healthy).then(|| vec![plain(""), (DIM, "fix: run `pack doctor --fix`".to_owned())]));
    }
    for agent in &diagnosis.plugin_hook_agents {
        let why = "they are in a plugin, which the agent runs itself";
        rows.push(vec![plain(format!("hooks in {agent}")), (DIM, "not tried".to_owned()), plain(why)]);
    }
    ui.table(&[], &rows);
    show_sandboxes(ui, &diagnosis.sandboxes);
    show_findings(ui, env, &diagnosis);
    let silent = diagnosis.dispatchers.iter().filter(|dispatcher| !dispatcher.healthy).count();
    match diagnosis.problems.len() + silent + diagnosis.servers.iter().filter(|server| !server.healthy).count() {
        0 if !diagnosis.passed_limits.is_empty() => ui.line("Nothing else is wrong."),
        0 => ui.line("Nothing is wrong."),
        count => ui.line(format!("Found {}.", text::count(count, "problem"))),
    }
    ui.finish(diagnosis.is_healthy(), &diagnosis)
}

/// A server's verdict, and under it its warnings, its login, its changed tools and what to do.
fn server_rows(health: &ServerHealth) -> Vec<Vec<Cell>> {
    let ServerHealth { pack, server, probe, healthy, fix, login, pinned, tool_changes } = health;
    let style = if probe.verdict == Verdict::Connected {
        GOOD
    } else if *healthy {
        CAUTION
    } else {
        BAD
    };
    let mut rows =
        vec![vec![plain(format!("{pack}/{server}")), (style, probe.verdict.to_string()), plain(&probe.detail)]];
    rows.extend(probe.warnings.iter().map(|warning| vec![plain(""), (CAUTION, format!("warning: {warning}"))]));
    rows.extend(login.iter().map(|login| vec![plain(""), (DIM, format!("login: {}", servers::describe_login(login)))]));
    let changes = tool_changes.iter().flat_map(|change| servers::change_lines(change, *pinned));
    rows.extend(changes.map(|line| vec![plain(""), line]));
    if *healthy && !tool_changes.is_empty() {
        rows.push(vec![plain(""), (DIM, format!("to accept that: run `pack mcp tools {pack}/{server} --accept`"))]);
    }
    let label = if *healthy { "to use it" } else { "fix" };
    rows.extend(fix.iter().map(|fix| vec![plain(""), (DIM, format!("{label}: {fix}"))]));
    rows
}

/// Shows the problems, each with its fix, and then the notes and warnings.
fn show_findings(ui: &Ui, env: &Env, diagnosis: &Diagnosis) {
    for findings in diagnosis.problems.chunk_by(|a, b| a.fix == b.fix) {
        for finding in findings.iter() {
            ui.out(&[(BAD, "problem: ".to_owned()), plain(&finding.message)]);
        }
        ui.verbatim(&[(DIM, format!("  fix: {}", findings[0].fix))]);
        let lines = findings.iter().filter_map(|finding| finding.lines.as_deref());
        lines.flat_map(str::lines).for_each(|line| ui.verbatim(&[plain(line)]));
    }
    for OpenToken { server, path, fix } in &diagnosis.open_tokens {
        let note = format!("the server `{server}` in {} has a token in the clear; {fix}", env.show(path));
        ui.out(&[(CAUTION, "note: ".to_owned()), plain(note)]);
    }
    for changed in &diagnosis.changed_folders {
        ui.out(&[(CAUTION, "note: ".to_owned()), plain(format!("{}; {}", changed.message, changed.fix))]);
    }
    for passed in &diagnosis.passed_limits {
        ui.out(&[(CAUTION, "warning: ".to_owned()), plain(&passed.message)]);
        ui.out(&[(DIM, format!("  fix: {}", passed.fix))]);
    }
}

/// Shows which programs are confined, and what their sandboxes have refused. With no program, it shows nothing.
fn show_sandboxes(ui: &Ui, Sandboxes { enforces, programs, refusals }: &Sandboxes) {
    if programs.is_empty() {
        return;
    }
    ui.line(format!("This machine enforces {enforces}."));
    for alike in programs.chunk_by(|one, next| one.pack == next.pack && one.sandbox == next.sandbox) {
        let (first, names) = (&alike[0], text::join(alike.iter().map(|one| &one.program), ", "));
        let (state, what) = match &first.sandbox {
            None => ((DIM, "not confined"), String::new()),
            Some(sandbox) if first.enforced => ((GOOD, "confined"), format!(": {}", sandbox.describe())),
            Some(_) => ((CAUTION, "sandbox not enforced"), String::new()),
        };
        ui.out(&[
            (state.0, format!("{}: ", state.1)),
            plain(format!("{} ({}){what}", first.pack, text::shorten(&names, 120))),
        ]);
        first.gaps.iter().for_each(|gap| ui.out(&[(CAUTION, format!("  but {gap}"))]));
    }
    for refusal in refusals {
        let note =
            format!("the sandbox of {} has lately refused it {}", refusal.pack, text::join(&refusal.grants, ", "));
        ui.out(&[(CAUTION, "note: ".to_owned()), plain(note)]);
        ui.verbatim(&[(DIM, format!("  if you trust it with that: {}", refusal.command))]);
    }
}
