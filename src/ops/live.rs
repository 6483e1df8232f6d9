//! Folders that change after they are added: following the linked ones, and telling of the others.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::steps;
use crate::error::Result;
use crate::install::reconcile::{Action, Drift};
use crate::install::resolve::Resolver;
use crate::install::target::current_project;
use crate::install::{Context, Target, apply, live};
use crate::source::{Source, folder};
use crate::state::{Project, ScopeKey, State, Store, Use};
use crate::sys::{Env, Warnings};
use crate::threads::{self, locked};
use crate::{edit, files, text};

/// How much a session is told of one fault.
const MAX_FAULT: usize = 600;

/// Takes the edits of the linked packs that are in effect in `folder`. Returns what the session should be told.
///
/// It asks nothing, prints nothing and uses no network. A pack whose edits cannot be taken stays as it is.
pub fn follow(env: &Env, folder: &Path) -> Vec<String> {
    let (mut env, warnings) = (env.clone(), Warnings::default());
    env.cwd = folder.to_owned();
    let followed = Context::load(&env, &warnings, false).and_then(|it| follow_all(&Context { offline: true, ..it }));
    let mut notices = followed.unwrap_or_else(|error| vec![format!("Edits to linked packs are not applied: {error}.")]);
    notices.append(&mut locked(&warnings.0));
    notices.iter().map(|notice| text::escape(notice).to_string()).collect()
}

fn follow_all(context: &Context<'_>) -> Result<Vec<String>> {
    // An agent may have ended us halfway through an edit, which the state then has and the wiring lacks.
    if edit::is_pending(&context.env.dirs.data) {
        apply::change(context, |_| Ok(()))?;
    }
    let (state, mut notices) = (context.state()?, Vec::new());
    let uses = in_effect(current_project(context.env, &state), &state);
    for (target, used) in uses.into_iter().filter(|(_, used)| is_followed(&state, used)) {
        // Several hooks and servers of one session may get here at once. The later ones then find nothing new.
        let taken = steps::retry_on_race(context, |state| {
            let Some(used) = state.find_use(target.key(), used.name()).filter(|used| is_followed(state, used)) else {
                return Ok(None);
            };
            live::find_edit(context, state, used)?.map(|edit| edit.apply(context, &target)).transpose()
        });
        let command = use_command(target.key(), used);
        match taken {
            Ok(report) => {
                let changes = report.iter().flat_map(|report| &report.changes);
                let kept =
                    changes.filter(|change| change.action == Action::Keep && change.drift == Some(Drift::Edited));
                notices.extend(kept.map(|change| {
                    let copy = change.describe(context.env);
                    format!(
                        "The copy {copy} was edited, so it is kept as it is. `{command} --discard-edits` replaces it."
                    )
                }));
            }
            Err(error) => notices.push(format!(
                "The edits to {} are not applied, so its last good version still runs: {}. `{command}` says more.",
                used.name(),
                text::shorten(&error.to_string(), MAX_FAULT)
            )),
        }
    }
    Ok(notices)
}

/// A pack whose folder no longer holds what is in use.
#[derive(Debug, Serialize)]
pub struct ChangedFolder {
    pub name: String,
    pub folder: PathBuf,
    /// Whether the pack is linked to the folder. Its edits then cannot be taken, and `message` says why.
    pub linked: bool,
    pub message: String,
    pub fix: String,
}

/// Those of the packs in effect here that are copies of a folder that has changed, or links that cannot follow theirs.
///
/// Unless `is_thorough`, a folder in which nothing is newer than its copy is not read.
pub fn changed_folders(env: &Env, state: &State, only_global: bool, is_thorough: bool) -> Vec<ChangedFolder> {
    let mut uses = in_effect(current_project(env, state).filter(|_| !only_global), state);
    uses.retain(|(_, used)| matches!(Source::recorded(&used.intended().source), Ok(Source::Folder(_))));
    let is_untouched = |used: &Use| {
        let copied = Store::new(&env.dirs).root(used.intended().digest).metadata().map_or(0, |it| files::modified(&it));
        folder::last_change(used.intended().source.as_ref()).is_ok_and(|changed| changed < copied)
    };
    uses.retain(|(_, used)| is_thorough || used.is_linked() || used.listed.is_some() || !is_untouched(used));
    // `add` and `update` have said all that there is to say about a folder's files.
    let unheard = Warnings::default();
    let Some(Ok(context)) = (!uses.is_empty()).then(|| Context::load(env, &unheard, false)) else { return Vec::new() };
    let context = Context { offline: true, ..context };
    let examine = |(target, used): &(Target, &Use)| {
        if used.is_linked() {
            broken_link(&context, state, target, used)
        } else {
            stale_copy(&context, state, target, used)
        }
    };
    threads::map(&uses, examine).into_iter().flatten().collect()
}

fn broken_link(context: &Context<'_>, state: &State, target: &Target, used: &Use) -> Option<ChangedFolder> {
    let error = is_followed(state, used).then(|| live::find_edit(context, state, used))?.err()?;
    Some(ChangedFolder {
        name: used.name().to_owned(),
        folder: used.release.source.clone().into(),
        linked: true,
        message: format!("the edits to {} are not applied: {error}", used.name()),
        fix: format!("mend the folder, or run `{}`", use_command(target.key(), used)),
    })
}

/// A copy needs its folder no longer, so one that is gone or cannot be read is not worth a word.
fn stale_copy(context: &Context<'_>, state: &State, target: &Target, used: &Use) -> Option<ChangedFolder> {
    let (release, name) = (used.intended(), used.name());
    // Each worktree has its own folder of a listed pack.
    let source = if used.listed.is_some() {
        steps::followed(state, target, used).ok()?.0.source
    } else {
        release.source.clone()
    };
    let folder = PathBuf::from(source);
    if !folder.is_absolute() || !Resolver::new(context).has_changed(&Source::Folder(folder.clone()), release).ok()? {
        return None;
    }
    let update = format!("run `pack update {name}{}`", global_flag(target.key()));
    Some(ChangedFolder {
        name: name.to_owned(),
        message: format!("the folder of {name}, `{}`, has changed since it was copied", context.env.show(&folder)),
        fix: match used.listed {
            Some(_) => update,
            None => format!("{update}, or follow its edits with `{} --link`", use_command(target.key(), used)),
        },
        linked: false,
        folder,
    })
}

fn in_effect(project: Option<Project>, state: &State) -> Vec<(Target, &Use)> {
    let target =
        |scope: &ScopeKey| project.clone().filter(|it| it.key == *scope).map_or(Target::Global, Target::Project);
    state.in_effect(project.as_ref().map(|it| &it.key)).into_iter().map(|(scope, used)| (target(scope), used)).collect()
}

fn is_followed(state: &State, used: &Use) -> bool {
    used.on && used.is_linked() && state.trust.refuse_revoked(&used.release).is_ok()
}

fn use_command(scope: &ScopeKey, used: &Use) -> String {
    format!("pack use {}{}", used.name(), global_flag(scope))
}

fn global_flag(scope: &ScopeKey) -> &'static str {
    if *scope == ScopeKey::Global { " --global" } else { "" }
}
