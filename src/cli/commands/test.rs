//! `pack test`.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use crate::cli::args::authoring;
use crate::cli::ui::{BAD, BOLD, CAUTION, Cell, DIM, GOOD, PLAIN, Ui, plain};
use crate::error::Result;
use crate::install::Context;
use crate::manifest::versioned;
use crate::pack::{CapabilityId, Kind};
use crate::state::consent::Item;
use crate::text;
use crate::trial::{PackReport, Reach, Report, Test, Trial, Verdict};

/// Where the text after a verdict starts.
const COLUMN: usize = 12;
/// How many agents' columns one table has room for.
const AGENTS_ACROSS: usize = 6;
/// How many names a list shows before it only counts.
const MAX_NAMED: usize = 4;

pub fn run(args: &authoring::Test, context: &Context<'_>, ui: &Ui) -> Result<u8> {
    let announce = |item: &Item| {
        let verb = if args.dry_run { "Would run" } else { "Running" };
        let what = format!("{}: {}", item.capability, text::show_blanks(&item.details.join("; ")));
        ui.aside_paged(&[(GOOD.bold(), format!("{verb:>11} ")), plain(what)], COLUMN);
    };
    let trial = Trial { context, dialog: ui, announce: &announce, agents: &args.agents, values: &args.options };
    let report = trial.run(&context.env.resolve(&args.dir))?;
    let is_several = report.packs.len() > 1;
    for pack in &report.packs {
        failures(ui, pack, is_several);
    }
    for (position, pack) in report.packs.iter().enumerate() {
        if position > 0 || report.packs.iter().any(|pack| pack.failures() > 0) {
            ui.line("");
        }
        show_pack(ui, pack);
    }
    let failed = summary(ui, &report);
    ui.finish(failed == 0, &report)
}

fn row(ui: &Ui, (style, label): (anstyle::Style, &str), said: impl ToString) {
    ui.paged(&[(style, format!("{label:COLUMN$}")), plain(said.to_string())], COLUMN);
}

/// Prints `test` under `label`. `of` names its pack, where there are several.
fn show(ui: &Ui, label: (anstyle::Style, &str), of: &str, test: &Test) {
    row(ui, label, format!("{of}{}", test.capability));
    let notes = test.notes.iter().map(|note| (CAUTION, format!("note: {note}")));
    for line in test.details.iter().map(plain).chain(notes) {
        ui.paged(&[plain(" ".repeat(COLUMN + 2)), line], COLUMN + 4);
    }
}

fn failures(ui: &Ui, pack: &PackReport, is_several: bool) {
    let (label, of) = ((BAD, "failed"), if is_several { format!("{}: ", pack.name) } else { String::new() });
    if let Some(error) = &pack.error {
        row(ui, label, format!("{of}{}", text::join([error.to_string()].iter().chain(&error.hints), "; ")));
    }
    for problem in &pack.errors {
        row(ui, label, format!("{of}{problem}"));
    }
    for test in pack.tests.iter().filter(|test| test.verdict == Verdict::Failed) {
        show(ui, label, &of, test);
    }
}

/// Shows all of a pack's results but its failures, which have come first.
fn show_pack(ui: &Ui, pack: &PackReport) {
    let name = if pack.name.is_empty() { "The pack" } else { &pack.name };
    ui.paged(&[(BOLD, pack.version.as_ref().map_or(name.to_owned(), |version| versioned(name, version)))], 2);
    if pack.agents.is_empty() {
        row(ui, (CAUTION, "not tested"), "its programs, since it cannot be installed");
    }
    for problem in &pack.warnings {
        row(ui, (CAUTION, "warning"), problem);
    }
    for (verdict, label) in [(Verdict::NotTested, (CAUTION, "not tested")), (Verdict::Passed, (GOOD, "passed"))] {
        pack.tests.iter().filter(|test| test.verdict == verdict).for_each(|test| show(ui, label, "", test));
    }
    let (own, others): (Vec<_>, Vec<_>) = pack.wiring.iter().partition(|reach| pack.agents.contains(&reach.agent));
    for agents in pack.agents.chunks(AGENTS_ACROSS).filter(|_| !own.is_empty()) {
        ui.line("");
        table(ui, agents, &own);
    }
    losses(ui, &own);
    other_agents(ui, &others);
}

/// For each kind of capability, how many each agent gets.
fn table(ui: &Ui, agents: &[String], wiring: &[&Reach]) {
    let line = |first: Cell, cells: Vec<Cell>| {
        let mut row = vec![first];
        let widths = [COLUMN].into_iter().chain(agents.iter().map(|agent| agent.len().max(7)));
        for (cell, width) in cells.into_iter().zip(widths) {
            let used = row.last().map_or(0, |(_, text)| text.len());
            row.extend([plain(" ".repeat(width.saturating_sub(used) + 2)), cell]);
        }
        ui.paged(&row, COLUMN);
    };
    line((DIM, "Gets".into()), agents.iter().map(|agent| (DIM, agent.clone())).collect());
    for kind in wiring.iter().map(|reach| reach.capability.kind).collect::<BTreeSet<_>>() {
        let cell = |agent: &String| {
            let all = || wiring.iter().filter(|reach| reach.capability.kind == kind && reach.agent == *agent);
            let (wired, total) = (all().filter(|reach| reach.wired).count(), all().count());
            (if wired < total { CAUTION } else { PLAIN }, format!("{wired}/{total}"))
        };
        line(plain(kind), agents.iter().map(cell).collect());
    }
}

/// What agents would not get, then what they would get with less, with one line for each reason.
fn losses(ui: &Ui, wiring: &[&Reach]) {
    for (label, is_wired) in [("lost", false), ("limited", true)] {
        let mut by_agent: IndexMap<_, Vec<&CapabilityId>> = IndexMap::new();
        for reach in wiring.iter().filter(|reach| reach.wired == is_wired) {
            if let Some(note) = &reach.note {
                by_agent.entry((note, &*reach.agent)).or_default().push(&reach.capability);
            }
        }
        let mut merged: IndexMap<_, Vec<&str>> = IndexMap::new();
        for ((note, agent), lost) in by_agent {
            merged.entry((note, text::some_of(&lost, MAX_NAMED))).or_default().push(agent);
        }
        for ((note, lost), agents) in merged {
            row(ui, (CAUTION, label), format!("in {}: {lost}: {note}", agents.join(", ")));
        }
    }
}

/// The agents that have no hooks, grouped by the kinds that they get.
fn other_agents(ui: &Ui, wiring: &[&Reach]) {
    let mut gets: BTreeMap<&str, BTreeSet<Kind>> = BTreeMap::new();
    for reach in wiring {
        gets.entry(&reach.agent).or_default().extend(reach.wired.then_some(reach.capability.kind));
    }
    let mut groups: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for (agent, kinds) in gets {
        groups.entry(kinds).or_default().push(agent);
    }
    for (kinds, agents) in groups.iter().rev() {
        let got = if kinds.is_empty() { "nothing".to_owned() } else { text::join(kinds, ", ") };
        row(ui, (DIM, "others"), format!("{got}: {}", text::some_of(agents, MAX_NAMED)));
    }
}

/// Prints the counts, and returns that of the failures.
fn summary(ui: &Ui, Report { packs, elsewhere }: &Report) -> usize {
    ui.line("");
    for entry in elsewhere {
        row(ui, (CAUTION, "not tested"), format!("{}: {}", entry.name, entry.reason));
    }
    let count = |verdict| packs.iter().map(|pack| pack.count(verdict)).sum::<usize>();
    let failed: usize = packs.iter().map(PackReport::failures).sum();
    let (passed, untested) = (count(Verdict::Passed), count(Verdict::NotTested) + elsewhere.len());
    let checked = text::count(packs.len(), "pack");
    let line = match failed + passed + untested {
        0 => format!("Checked {checked}, with no rule, hook or server to run."),
        _ => format!("Checked {checked}: {failed} failed, {passed} passed, {untested} not tested."),
    };
    ui.paged(&[(if failed > 0 { BAD } else { GOOD }, line)], 2);
    failed
}
