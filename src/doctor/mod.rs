//! `pack doctor`: whether what is in use here really works, and the fix wherever it does not.

mod audit;
mod binary;
mod diagnosis;
mod hooks;
mod limits;
mod machine;
mod placements;
mod project;
mod rehash;
mod repair;
mod sandboxes;
mod servers;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

pub use self::audit::audit;
pub use self::diagnosis::Diagnosis;
use self::diagnosis::{FIX, Finding, Kind};
pub use self::machine::examine_machine;
use self::repair::{damaged_releases, repair, touch_here};
pub use self::sandboxes::Sandboxes;
pub use self::servers::{NOTHING_REFUSED, ServerHealth, probe_all};
use crate::error::Result;
use crate::hook::index::{ScopeIndex, View};
use crate::install::receipts::EXCLUDE_HEADING;
use crate::install::reconcile::{Action, Change, Drift};
use crate::install::target::current_project;
use crate::install::wiring::{Dispatcher, Placement, Status};
use crate::install::{Context, adopt, apply};
use crate::ops::live;
use crate::state::{Project, ScopeKey, State, Store};
use crate::{edit, pack};

/// Looks at this project and the global scope, after repairing what it can if `fix`. Each server may take `limit`.
pub fn examine(context: &Context<'_>, fix: bool, limit: Option<Duration>) -> Result<Diagnosis> {
    let mut diagnosis = Diagnosis { dry_run: context.dry_run, ..Diagnosis::default() };
    if fix {
        repair(context, &mut diagnosis)?;
    }
    let state = context.state()?;
    let project = current_project(context.env, &state);
    check_store(context, &state, fix && !context.dry_run, &mut diagnosis);
    let placements = check_wiring(context, &state, project.as_ref(), &mut diagnosis);
    check_records(context, &state, project.as_ref(), &mut diagnosis);
    check_modules(&placements, &mut diagnosis);
    if edit::is_pending(&context.env.dirs.data) {
        diagnosis.add(Kind::Interrupted, None, "a command has not finished its changes".into(), FIX);
    }
    if let Some(project) = &project {
        project::check(context, &state, project, &mut diagnosis);
    }
    binary::check(context.env, &state, &mut diagnosis)?;
    check_uses(&state, project.as_ref(), &mut diagnosis);
    check_folders(context, &state, &mut diagnosis);
    diagnosis.sandboxes = sandboxes::examine(context, &state, project.as_ref(), jiff::Timestamp::now());
    for program in diagnosis.sandboxes.programs.iter().filter(|program| !program.gaps.is_empty()) {
        if let Err(error) = context.policy.refuse_unenforced(&program.gaps.join("; "), program.enforced) {
            let (message, fix) =
                (format!("{} of {} does not run: {error}", program.program, program.pack), error.hints.join("; "));
            diagnosis.problems.push(Finding { kind: Kind::Forbidden, message, path: None, fix, lines: None });
        }
    }
    diagnosis.servers = probe_all(context, &state, project.as_ref(), &placements, limit, |_| true)?;
    diagnosis.passed_limits = limits::passed(context, &state, project.as_ref(), &placements, &diagnosis.servers);
    // Receipts that cannot be read have their finding already.
    diagnosis.open_tokens = adopt::open_tokens(context, &state).unwrap_or_default();
    Ok(diagnosis)
}

fn check_store(context: &Context<'_>, state: &State, was_repaired: bool, diagnosis: &mut Diagnosis) {
    for (release, why) in damaged_releases(context, state) {
        let path = Store::new(&context.env.dirs).root(release.digest);
        let fix = if was_repaired { format!("run `pack add {}`", release.source) } else { FIX.into() };
        diagnosis.add(Kind::StoreChanged, Some(path), format!("the store has changed: in {release}, {why}"), fix);
    }
}

/// Reports as drift whatever a command would change now, and fires each dispatcher. Returns what is wired where.
fn check_wiring(
    context: &Context<'_>,
    state: &State,
    project: Option<&Project>,
    diagnosis: &mut Diagnosis,
) -> Vec<Placement> {
    let report = match apply::preview(context, |draft| touch_here(context, draft)) {
        Ok(report) => report,
        // The store's damage is the cause, and is already listed.
        Err(_) if !diagnosis.problems.is_empty() => return Vec::new(),
        Err(error) => {
            diagnosis.add(Kind::MalformedConfig, None, error.to_string(), error.hints.join("; "));
            return Vec::new();
        }
    };
    for fault in report.unreadable {
        diagnosis.add(Kind::MalformedConfig, None, fault, "fix that line");
    }
    for change in &report.changes {
        note_drift(context, change, diagnosis);
    }
    if report.was_hook_index_stale {
        diagnosis.add(Kind::Outdated, None, "what the dispatcher reads is missing or out of date".into(), FIX);
    }
    for (cause, fix) in report.silenced {
        diagnosis.add(Kind::Silenced, None, cause, fix);
    }
    let in_effect = state.in_effect(project.map(|project| &project.key));
    let is_read_only = |path: &PathBuf| {
        report.changes.iter().any(|change| change.path == *path && change.drift == Some(Drift::ReadOnly))
    };
    // One that cannot be written has its finding already, with a fix that works.
    let is_used = |dispatcher: &&Dispatcher| {
        in_effect.iter().any(|(_, used)| used.agents.contains(&dispatcher.agent))
            && !dispatcher.files.iter().any(is_read_only)
    };
    let folder = project.map_or(&context.env.cwd, |project| &project.root);
    diagnosis.dispatchers = report
        .dispatchers
        .iter()
        .filter(is_used)
        .map(|dispatcher| hooks::fire(context.env, dispatcher, folder))
        .collect();
    let is_plugin_hook = |placed: &&Placement| {
        matches!((placed.capability.kind, &placed.status), (pack::Kind::Hook, Status::Wired { .. }))
            && report.dispatchers.iter().all(|dispatcher| dispatcher.agent != placed.agent)
    };
    diagnosis.plugin_hook_agents =
        report.placements.iter().filter(is_plugin_hook).map(|placed| placed.agent.clone()).collect();
    report.placements
}

/// Finds the packs whose approved npm packages are not installed.
fn check_modules(placements: &[Placement], diagnosis: &mut Diagnosis) {
    let of_npm = placements.iter().filter(|placed| placed.capability.kind == pack::Kind::Npm);
    let missing = of_npm.filter_map(|placed| match &placed.status {
        Status::Wired { path, .. } if !path.exists() => Some((path, &placed.pack)),
        _ => None,
    });
    for (path, name) in missing.collect::<BTreeMap<_, _>>() {
        diagnosis.add(Kind::Missing, Some(path.clone()), format!("the npm packages of {name} are not installed"), FIX);
    }
}

/// Finds the packs that the dispatcher was told of, and that the state does not have.
fn check_records(context: &Context<'_>, state: &State, project: Option<&Project>, diagnosis: &mut Diagnosis) {
    for scope in project.map(|project| &project.key).into_iter().chain([&ScopeKey::Global]) {
        let indexed = ScopeIndex::load(&context.env.dirs, scope, View::Whole).unwrap_or_default().packs;
        for pack in indexed.iter().filter(|pack| state.find_use(scope, pack.name()).is_none()) {
            let message = format!("the record of {} is lost, so its hooks and servers do not run", pack.release);
            diagnosis.add(Kind::Unrecorded, None, message, format!("{FIX}, which takes it out; then add it again"));
        }
    }
}

/// Finds the packs that wait for review, and those that may no longer run.
fn check_uses(state: &State, project: Option<&Project>, diagnosis: &mut Diagnosis) {
    let in_effect = state.in_effect(project.map(|project| &project.key));
    for (used, waiting) in in_effect.iter().filter_map(|(_, used)| Some((used, used.waiting.as_ref()?))) {
        let message = format!("{} waits for your review, and what you approved still runs", waiting.release);
        diagnosis.add(Kind::Waiting, None, message, format!("run `pack use {}`", used.name()));
    }
    for refusal in in_effect.iter().filter_map(|(_, used)| state.trust.refuse_revoked(&used.release).err()) {
        diagnosis.add(Kind::Forbidden, None, refusal.to_string(), format!("{FIX}, which switches it off"));
    }
}

/// Finds the links that cannot follow their folders, and the copies that theirs have left behind.
fn check_folders(context: &Context<'_>, state: &State, diagnosis: &mut Diagnosis) {
    for changed in live::changed_folders(context.env, state, false, true) {
        if changed.linked {
            diagnosis.add(Kind::BrokenLink, Some(changed.folder), changed.message, changed.fix);
        } else {
            diagnosis.changed_folders.push(changed);
        }
    }
}

fn note_drift(context: &Context<'_>, change: &Change, diagnosis: &mut Diagnosis) {
    let what = change.describe(context.env);
    let (kind, message, fix) = match (change.drift, change.action) {
        (Some(Drift::Tracked), _) => return,
        _ if change.entry.as_deref() == Some(EXCLUDE_HEADING) => return,
        (Some(Drift::ReadOnly), _) => {
            let way = match (change.is_wanted, &change.entry) {
                (true, Some(_)) => "add its lines by hand",
                (true, None) => "make its folder writable",
                (false, _) => "take it out by hand",
            };
            let state = if change.is_wanted { "is missing or out of date" } else { "is no longer wanted" };
            (Kind::ReadOnly, format!("{what} {state}, and its folder is read-only"), format!("{way}, then {FIX}"))
        }
        (Some(Drift::Overwritten), _) => {
            let message = format!("{what} held entries of yours when it was replaced");
            (Kind::Overwritten, message, format!("{FIX}, which saves your version"))
        }
        (Some(Drift::Edited), _) => {
            (Kind::Edited, format!("{what} was edited"), format!("{FIX}, which keeps a copy of your version"))
        }
        (_, Action::Create) => (Kind::Missing, format!("{what} is missing"), FIX.into()),
        (_, Action::Delete) => (Kind::Outdated, format!("{what} is no longer wanted"), FIX.into()),
        _ => (Kind::Outdated, format!("{what} is out of date"), FIX.into()),
    };
    diagnosis.problems.push(Finding {
        kind,
        message,
        path: Some(change.path.clone()),
        fix,
        lines: change.lines.clone(),
    });
}
