//! Printing a run's summary, its status, and the preview of one.

use crate::cli::ui::{BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, Ui, plain};
use crate::crew::{Preview, RunState, RunStatus, SliceRow, Watcher};
use crate::sys::{Progress, duration};
use crate::text;

/// The lines that a run ends on, each in the colour of its mark.
pub fn summary(run: &RunStatus, ui: &Ui) {
    for line in &run.summary {
        let style = match line.chars().next() {
            Some('✓') => GOOD,
            Some('✗') => BAD,
            Some('⚑') => CAUTION,
            _ => PLAIN,
        };
        ui.out(&[(style, line)]);
    }
}

/// A run's headline after `prefix`, its slices, and what can be done next.
pub fn status(run: &RunStatus, prefix: &str, ui: &Ui) {
    ui.out(&[(BOLD, format!("{prefix}{}", run.headline()))]);
    let row = |SliceRow { id, stage, branch, detail }| {
        vec![plain(format!("  {id}")), plain(stage), (DIM, branch), plain(detail)]
    };
    ui.table(&[], &run.slices().map(row).collect::<Vec<_>>());
    match (run.ledger.state, &run.ledger.failure) {
        (RunState::Finished, _) => return summary(run, ui),
        (RunState::Running, _) => {
            for row in run.activity() {
                ui.line(row);
            }
        }
        (_, Some(failure)) => ui.line(format!("⚑ {}", failure.why)),
        (_, None) => {}
    }
    ui.line(run.advice());
}

pub fn preview(preview: &Preview, ui: &Ui) {
    ui.recon(&preview.recon.line());
    let or_default = |named: Option<String>| named.map_or((DIM, "default".into()), plain);
    let rows = preview.crew.iter().map(|assignment| {
        let (model, effort) =
            (assignment.model.as_ref().map(ToString::to_string), assignment.effort.map(|effort| effort.to_string()));
        vec![plain(assignment.role), plain(&assignment.agent), or_default(model), or_default(effort)]
    });
    ui.line("");
    ui.table(&["role", "agent", "model", "effort"], &rows.collect::<Vec<_>>());
    let or_none = |listed: String| if listed.is_empty() { "none".into() } else { listed };
    let limits = &preview.limits;
    let (time, worker_time) = (duration::spell(limits.time), duration::spell(limits.worker_time));
    let facts = [
        ("work", format!("{}, risk {}", preview.recon.category, preview.recon.risk)),
        ("formation", or_none(text::join(preview.formation, ""))),
        ("squads", or_none(preview.squads.join(", "))),
        ("checks", or_none(preview.checks.join("; "))),
        ("integration", format!("{}, into {}", preview.integration, preview.base)),
        ("limits", format!("{time}, {worker_time} a worker, ${}, {}", limits.usd, text::count(limits.calls, "call"))),
    ];
    ui.line("");
    ui.table(&[], &facts.map(|(name, value)| vec![(DIM, name.to_owned()), plain(value)]));
    for notice in &preview.notices {
        ui.warn(notice);
    }
}
