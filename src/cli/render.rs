//! The report of a command that changes wiring.

use super::render_wiring;
use super::ui::{BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, Ui, plain};
use crate::error::Result;
use crate::install::reconcile::{Action, Change, Drift};
use crate::install::report::{Failure, PackReport, PackStatus, Report, StoredSecret};
use crate::manifest::{self, Level, Problems};
use crate::pack::LeftOut;
use crate::state::consent::Answer;
use crate::state::secrets::keyring_is_off;
use crate::sys::git::Checkout;
use crate::sys::{Env, Progress};
use crate::text;

pub fn report(ui: &Ui, env: &Env, report: &Report) -> Result<u8> {
    show(ui, env, report);
    ui.finish(report.failures.is_empty(), report)
}

/// The report as text alone.
pub fn show(ui: &Ui, env: &Env, report: &Report) {
    for pack in &report.packs {
        headline(ui, env, pack, report);
        if !pack.changed_settings.is_empty() {
            let label = if report.dry_run { "  would change: " } else { "  changed: " };
            ui.out(&[(GOOD, label), (PLAIN, &pack.changed_settings.join("; "))]);
        }
        if let Some(wiring) = &pack.wiring {
            render_wiring::show(ui, env, pack, wiring, &report.agent_names);
        }
        left_out(ui, &pack.left_out);
        unanswered(ui, pack, report.dry_run);
    }
    secrets(ui, env, &report.secrets);
    for change in &report.changes {
        // With no pack to name, as when leftovers are cleared, the changes are the whole report.
        if report.dry_run || report.packs.is_empty() || change.action == Action::Keep || change.backup.is_some() {
            self::change(ui, env, change, report.dry_run);
        }
    }
    for file in &report.team_files {
        ui.line(format!("{} {file}", if report.dry_run { "would update" } else { "Updated" }));
    }
    if !report.current.is_empty() {
        ui.line(format!("Up to date: {}", report.current.join(", ")));
    } else if is_unchanged(report) {
        ui.line(if report.packs.is_empty() { "No packs are in use here." } else { "No wiring had to change." });
    }
    if !report.steps.is_empty() && !report.dry_run {
        ui.out(&[(BOLD, "Left to you:")]);
        let folded = render_wiring::fold_steps(&report.steps, &report.agent_names);
        for step in if ui.verbose { &report.steps } else { &folded } {
            ui.line(format!("  - {step}"));
        }
    }
    failures(ui, &report.failures);
}

/// Whether the command found all as it should be, so that the report has to say so.
fn is_unchanged(report: &Report) -> bool {
    report.changes.iter().all(|change| change.action == Action::Keep && change.drift != Some(Drift::ReadOnly))
        && report.failures.is_empty()
        && report.team_files.is_empty()
        && report.packs.iter().all(|pack| pack.status == PackStatus::On && pack.changed_settings.is_empty())
}

/// The report of `pack install`. It is one line if there was nothing to do and nothing is open.
pub fn restored(ui: &Ui, env: &Env, report: &Report) -> Result<u8> {
    let is_settled = |pack: &PackReport| {
        let mut consent = pack.consent.iter().flatten();
        pack.listed
            && pack.waiting.is_none()
            && pack.changed_settings.is_empty()
            && pack.wiring.is_some()
            && consent.all(|asked| asked.answer != Answer::Unanswered)
    };
    if !report.out_of_step.is_empty() {
        ui.out(&[(CAUTION, format!("The lock is not met: {}.", report.out_of_step.join("; ")))]);
    }
    let is_idle = report.changes.is_empty()
        && report.out_of_step.is_empty()
        && report.team_files.is_empty()
        && report.secrets.is_empty()
        && !report.was_hook_index_stale;
    if !is_idle || report.dry_run || report.packs.is_empty() || !report.packs.iter().all(is_settled) {
        return self::report(ui, env, report);
    }
    ui.line(format!("No wiring had to change: {} in use.", text::count(report.packs.len(), "pack")));
    ui.finish(true, report)
}

pub fn failures(ui: &Ui, failures: &[Failure]) {
    for Failure { name, error } in failures {
        ui.aside(&[(BAD.bold(), "error: ".to_owned()), plain(format!("{name}: {error}"))]);
        for hint in &error.hints {
            ui.hint(hint);
        }
    }
}

/// Shows what is wrong with a pack. Those whose level is `fatal` are errors, and the rest warnings.
pub fn problems(ui: &Ui, problems: &Problems, fatal: &[Level]) {
    for problem in &problems.0 {
        let label = if fatal.contains(&problem.level) {
            (BAD, "error: ".to_owned())
        } else {
            (CAUTION, "warning: ".to_owned())
        };
        ui.out(&[label, plain(problem)]);
    }
}

pub fn left_out(ui: &Ui, parts: &[LeftOut]) {
    for alike in parts.chunk_by(|one, next| one.reason == next.reason && !ui.verbose) {
        let names = text::join(alike.iter().map(|part| &part.name), ", ");
        ui.out(&[(CAUTION, "left out: ".to_owned()), plain(format!("{names}: {}", alike[0].reason))]);
    }
}

fn headline(ui: &Ui, env: &Env, pack: &PackReport, report: &Report) {
    let place = match (&pack.project, pack.scope) {
        (Some(project), _) if env.cwd.starts_with(project) => " in this project".to_owned(),
        (Some(project), _) if Checkout::containing(&env.cwd).is_some_and(|here| here.main_root() == project) => {
            " in this worktree".to_owned()
        }
        (Some(project), _) => format!(" in {}", env.show(project)),
        (None, Some(_)) => " globally".to_owned(),
        (None, None) => String::new(),
    };
    let (done, would) = match pack.status {
        PackStatus::On => ("Using", "Would use"),
        PackStatus::Off => ("Switched off", "Would switch off"),
        PackStatus::Stored => ("Installed", "Would install"),
        PackStatus::Removed => ("Removed", "Would remove"),
    };
    ui.out(&[
        plain(if report.dry_run { would } else { done }),
        (BOLD, format!(" {}", manifest::versioned(&pack.name, &pack.version))),
        plain(place),
        (DIM, if pack.dependency { ", as a dependency" } else { "" }.to_owned()),
        plain(if pack.linked { format!(", linked to {}", env.show(pack.source.as_ref())) } else { String::new() }),
    ]);
    if pack.status == PackStatus::Stored {
        ui.line(format!("  switch it on with `pack use {}`", pack.name));
    }
    if pack.uses_left.as_ref().is_some_and(Vec::is_empty) {
        ui.line("  with its stored files and any secrets");
    }
    if let Some(left) = pack.uses_left.as_ref().filter(|left| !left.is_empty()) {
        ui.line(format!("  still in use: {}; `--everywhere` removes those too", left.join(", ")));
    }
}

/// Shows what would run, so that someone without a terminal knows what `--yes` would approve.
fn unanswered(ui: &Ui, pack: &PackReport, dry_run: bool) {
    let items: Vec<_> = pack
        .consent
        .iter()
        .flatten()
        .filter(|consent| consent.answer == Answer::Unanswered)
        .map(|consent| &consent.item)
        .collect();
    let global = if pack.scope == Some("global") { " --global" } else { "" };
    if let Some(waiting) = &pack.waiting {
        let subject = if *waiting == pack.version || manifest::declared(waiting).is_none() {
            format!("A change to {}", pack.name)
        } else {
            format!("{} {waiting}", pack.name)
        };
        let notice = if dry_run {
            format!("{subject} would wait until you approve it; `--dry-run --yes` shows what that would change")
        } else {
            format!(
                "{subject} waits for your review. What you approved keeps running until `pack use {}{global}`, in a terminal or with `--yes`",
                pack.name
            )
        };
        ui.out(&[(CAUTION, notice)]);
    }
    for item in &items {
        ui.out(&[(CAUTION, "not approved: ".to_owned()), plain(&item.capability)]);
        for detail in item.details.iter().chain(&item.warnings) {
            ui.line(format!("  {}", text::show_blanks(detail)));
        }
    }
    if !items.is_empty() {
        ui.line("");
    }
}

pub fn secrets(ui: &Ui, env: &Env, secrets: &[StoredSecret]) {
    let line = |secret: &StoredSecret| {
        let place = secret.path.as_ref().map_or("the system's keyring".to_owned(), |path| {
            let why = if keyring_is_off(env) { "AGENT_PACK_KEYRING is off" } else { "no keyring is available" };
            format!("the file {} (mode 0600), as {why}", env.show(path))
        });
        format!("The secret `{}` of {} is stored in {place}.", secret.name, secret.pack)
    };
    for line in secrets.iter().map(line).collect::<std::collections::BTreeSet<_>>().iter() {
        ui.line(line);
    }
}

pub fn change(ui: &Ui, env: &Env, change: &Change, dry_run: bool) {
    let what = change.describe(env);
    let (done, would) = match change.action {
        Action::Keep if change.drift == Some(Drift::Tracked) => {
            return ui.warn(&format!("kept {what}, since git tracks it"));
        }
        Action::Keep if change.drift == Some(Drift::Overwritten) => {
            let backup = change.backup.as_ref().map(|backup| env.show(backup)).unwrap_or_default();
            let is_kept = if dry_run { "would be saved" } else { "is saved" };
            return ui.warn(&format!(
                "{what} held entries of yours when it was replaced; your version {is_kept} in {backup}"
            ));
        }
        Action::Keep if change.drift == Some(Drift::ReadOnly) => {
            if let Some(lines) = &change.lines {
                ui.out(&[(BOLD, format!("Add to {} by hand:", env.show(&change.path)))]);
                lines.lines().for_each(|line| ui.verbatim(&[plain(line)]));
            } else if !change.is_wanted {
                ui.warn(&format!("kept {what}, since its folder is read-only; take it out by hand"));
            }
            return;
        }
        Action::Keep if !change.stays_on_record => {
            return ui.warn(&format!("kept {what}, since you edited it; it is yours now, to keep or delete"));
        }
        Action::Keep => return ui.warn(&format!("kept {what}, since you edited it; `--discard-edits` overrides that")),
        Action::Create => ("Created", "would create"),
        Action::Update => ("Updated", "would update"),
        Action::Delete => ("Deleted", "would delete"),
    };
    let backup =
        change.backup.as_ref().filter(|_| !dry_run).map(|backup| format!("; your version is in {}", env.show(backup)));
    ui.line(text::join([if dry_run { would } else { done }, " ", &what, &backup.unwrap_or_default()], ""));
}
