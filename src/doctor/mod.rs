//! `pack doctor`: whether what is in use here really works, and the fix wherever it does not.

mod audit;
mod hooks;
mod servers;

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

pub use self::audit::audit;
pub use self::hooks::DispatcherHealth;
pub use self::servers::ServerHealth;
use crate::adapters::Pointer;
use crate::error::Result;
use crate::install::draft::Draft;
use crate::install::reconcile::{Action, Change, Drift};
use crate::install::resolve::Resolver;
use crate::install::target::current_project;
use crate::install::team::Team;
use crate::install::wiring::{Dispatcher, EXCLUDE_HEADING};
use crate::install::{Context, Target, apply};
use crate::ops::revocations;
use crate::state::{Project, Release, State, Store};
use crate::{edit, text};

#[derive(Debug, Default, Serialize)]
pub struct Diagnosis {
    pub servers: Vec<ServerHealth>,
    pub dispatchers: Vec<DispatcherHealth>,
    pub problems: Vec<Finding>,
    /// What `--fix` changed.
    pub fixed: Vec<Change>,
    pub refetched: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub kind: Kind,
    pub message: String,
    pub path: Option<PathBuf>,
    pub fix: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Missing,
    Edited,
    Outdated,
    MalformedConfig,
    StoreChanged,
    BinaryMoved,
    Shadowed,
    Waiting,
    Interrupted,
    ProjectMoved,
    Silenced,
    Forbidden,
}

const FIX: &str = "run `pack doctor --fix`";

impl Diagnosis {
    pub fn is_healthy(&self) -> bool {
        self.problems.is_empty()
            && self.servers.iter().all(|server| server.healthy)
            && self.dispatchers.iter().all(|dispatcher| dispatcher.healthy)
    }

    fn add(&mut self, kind: Kind, path: Option<PathBuf>, message: String, fix: impl Into<String>) {
        self.problems.push(Finding { kind, message, path, fix: fix.into() });
    }
}

/// Looks at this project and the global scope. `limit` is how long each server may take.
pub fn examine(context: &Context<'_>, fix: bool, limit: Duration) -> Result<Diagnosis> {
    let mut diagnosis = Diagnosis::default();
    if fix {
        repair(context, &mut diagnosis)?;
    }
    let state = context.state()?;
    let project = current_project(context.env, &state);
    let in_effect = state.in_effect(project.as_ref().map(|project| &project.key));
    for (release, why) in damaged_releases(context, &state) {
        let path = Store::new(&context.env.dirs).root(release.digest);
        diagnosis.add(
            Kind::StoreChanged,
            Some(path),
            format!("the store has changed: in {release}, {why}"),
            if fix { format!("run `pack add {}`", release.source) } else { FIX.into() },
        );
    }
    let placements = match apply::preview(context, |draft| touch_here(context, draft)) {
        Ok(report) => {
            report
                .unreadable
                .into_iter()
                .for_each(|fault| diagnosis.add(Kind::MalformedConfig, None, fault, "fix that line"));
            report.changes.iter().for_each(|change| note_drift(context, change, &mut diagnosis));
            if report.was_hook_index_stale {
                diagnosis.add(Kind::Outdated, None, "what the dispatcher reads is missing or out of date".into(), FIX);
            }
            report.silenced.into_iter().for_each(|(cause, fix)| diagnosis.add(Kind::Silenced, None, cause, fix));
            let is_used =
                |dispatcher: &&Dispatcher| in_effect.iter().any(|(_, used)| used.agents.contains(&dispatcher.agent));
            let folder = project.as_ref().map_or(&context.env.cwd, |project| &project.root);
            diagnosis.dispatchers =
                report.dispatchers.iter().filter(is_used).map(|dispatcher| hooks::fire(dispatcher, folder)).collect();
            report.placements
        }
        // The store's damage is the cause, and is already listed.
        Err(_) if !diagnosis.problems.is_empty() => Vec::new(),
        Err(error) => {
            diagnosis.add(Kind::MalformedConfig, None, error.to_string(), error.hints.join("; "));
            Vec::new()
        }
    };
    if edit::is_pending(&context.env.dirs.data) {
        diagnosis.add(Kind::Interrupted, None, "a command has not finished its changes".into(), FIX);
    }
    let has_our_lines = |project: &&Project| {
        project.checkout.iter().any(|checkout| {
            std::fs::read_to_string(checkout.exclude_file()).is_ok_and(|lines| lines.contains(EXCLUDE_HEADING))
        })
    };
    if project.as_ref().filter(has_our_lines).is_some_and(|project| !state.scopes.contains_key(&project.key)) {
        for key in state.scopes.keys().filter(|key| key.has_vanished()) {
            diagnosis.add(
                Kind::ProjectMoved,
                None,
                format!("this project has wiring that was made elsewhere, and {key} has vanished"),
                key.advice_if_moved(),
            );
        }
    }
    if let Some(message) = project.as_ref().and_then(|project| Team::describe_missing(project, &state)) {
        diagnosis.add(Kind::Missing, None, message, "run `pack install`");
    }
    check_binary(context, &state, &mut diagnosis)?;
    for (used, waiting) in in_effect.iter().filter_map(|(_, used)| Some((used, used.waiting.as_ref()?))) {
        let message = format!("{} waits for your review, and {} still runs", waiting.release, used.release.version);
        diagnosis.add(Kind::Waiting, None, message, format!("run `pack use {}`", used.name()));
    }
    for refusal in in_effect.iter().filter_map(|(_, used)| state.trust.refuse_revoked(&used.release).err()) {
        diagnosis.add(Kind::Forbidden, None, refusal.to_string(), format!("{FIX}, which switches it off"));
    }
    diagnosis.servers = servers::probe_all(context, &state, project.as_ref(), &placements, limit)?;
    Ok(diagnosis)
}

fn touch_here(context: &Context<'_>, draft: &mut Draft) -> Result<()> {
    let project =
        current_project(context.env, &draft.state).filter(|project| draft.state.scopes.contains_key(&project.key));
    project.map(Target::Project).into_iter().chain([Target::Global]).for_each(|target| draft.touch(&target));
    Ok(())
}

fn repair(context: &Context<'_>, diagnosis: &mut Diagnosis) -> Result<()> {
    revocations::switch_off_refused(context, &context.state()?)?;
    let resolver = Resolver::new(context);
    let state = context.state()?;
    let mut sound = Vec::new();
    for (release, _) in damaged_releases(context, &state) {
        match resolver.refetch(release) {
            Ok(pack) => sound.push((release, pack)),
            Err(error) => context.progress.warn(&error.to_string()),
        }
    }
    let report = apply::change(context, |draft| {
        sound.iter().for_each(|(release, pack)| draft.store((*release).clone(), pack));
        // Every project's pointers name the binary, so all are rewritten when it has moved.
        for (key, scope) in &state.scopes {
            if !key.has_vanished() && Pointer::new(context.env, Some(&scope.binary))?.binary != scope.binary {
                draft.touch_scope(key);
            }
        }
        touch_here(context, draft)
    });
    match report {
        Ok(report) => {
            diagnosis.fixed = report.changes.into_iter().filter(|change| change.action != Action::Keep).collect();
            diagnosis.refetched = sound.iter().map(|(release, _)| release.to_string()).collect();
        }
        Err(error) => context.progress.warn(&format!("nothing could be repaired: {error}")),
    }
    Ok(())
}

/// The releases in use here whose stored files are not the verified ones, each with how.
fn damaged_releases<'a>(context: &Context<'_>, state: &'a State) -> Vec<(&'a Release, String)> {
    let store = Store::new(&context.env.dirs);
    let here = current_project(context.env, state).map(|project| project.key);
    let uses = state.uses().filter(|(key, used)| used.on && (key.folder().is_none() || Some(*key) == here.as_ref()));
    let damage = |release: &Release| {
        let Ok(pack) = store.load(release) else { return Some("the index is missing or damaged".to_owned()) };
        let (changed, added) = (store.changed_files(&pack), store.added_files(&pack));
        let faults = changed
            .iter()
            .map(|path| format!("`{path}` is changed or missing"))
            .chain(added.iter().map(|path| format!("`{path}` was added")));
        Some(text::join(faults.take(3), ", ")).filter(|faults| !faults.is_empty())
    };
    uses.filter_map(|(_, used)| Some((&used.release, damage(&used.release)?))).collect()
}

fn note_drift(context: &Context<'_>, change: &Change, diagnosis: &mut Diagnosis) {
    let what = change.describe(context.env);
    let (kind, message, fix) = match (change.drift, change.action) {
        (Some(Drift::Tracked), _) => return,
        _ if change.entry.as_deref() == Some(EXCLUDE_HEADING) => return,
        (Some(Drift::Edited), _) => {
            (Kind::Edited, format!("{what} was edited"), format!("{FIX}, which keeps a copy of your version"))
        }
        (_, Action::Create) => (Kind::Missing, format!("{what} is missing"), FIX.into()),
        (_, Action::Delete) => (Kind::Outdated, format!("{what} is no longer wanted"), FIX.into()),
        _ => (Kind::Outdated, format!("{what} is out of date"), FIX.into()),
    };
    diagnosis.add(kind, Some(change.path.clone()), message, fix);
}

fn check_binary(context: &Context<'_>, state: &State, diagnosis: &mut Diagnosis) -> Result<()> {
    let running = Pointer::new(context.env, None)?.binary;
    let is_running = |path: &PathBuf| path.canonicalize().ok() == running.canonicalize().ok();
    let is_outdated = diagnosis.problems.iter().any(|finding| finding.kind == Kind::Outdated);
    if let Some(old) =
        state.scopes.values().map(|scope| &scope.binary).find(|binary| is_outdated && !is_running(binary))
    {
        let message = format!(
            "the `pack` binary has moved: agents are told to run `{}`, and this is `{}`",
            old.display(),
            running.display()
        );
        diagnosis.add(Kind::BinaryMoved, Some(old.clone()), message, FIX);
    }
    if let Some(other) = context.env.which("pack").filter(|found| !is_running(found)) {
        let message = format!("another program named `pack` comes first on PATH: `{}`", other.display());
        let folder = running.parent().unwrap_or(&running).display();
        diagnosis.add(
            Kind::Shadowed,
            Some(other),
            message,
            format!("put `{folder}` earlier on PATH; agents are not affected, since they are given the full path"),
        );
    }
    Ok(())
}
