//! Whether the current project matches its team's files, and is still in the place where it was wired.

use super::diagnosis::{Diagnosis, Kind};
use crate::error::Code;
use crate::install::Context;
use crate::install::receipts::EXCLUDE_HEADING;
use crate::manifest::Name;
use crate::state::origin::{Advice, Mark, Origin};
use crate::state::{Project, Release, ScopeKey, State};
use crate::team::{Team, Wanted};
use crate::{team, text};

pub fn check(context: &Context<'_>, state: &State, project: &Project, diagnosis: &mut Diagnosis) {
    if let Some(origin) = origin(context, state, project) {
        let Advice { message, command } = origin.advice(state, project);
        let kind = if origin.scope().is_some() { Kind::ProjectMoved } else { Kind::Unrecorded };
        diagnosis.add(kind, None, message, format!("run `{command}`"));
    }
    for key in state.scopes.keys().filter(|key| key.has_vanished() && may_have_moved_unmarked(state, project)) {
        let message = format!("this project has wiring that was made elsewhere, and {key} has vanished");
        diagnosis.add(Kind::ProjectMoved, None, message, key.advice_if_moved());
    }
    check_team(state, project, diagnosis);
    check_ignored_lists(context, project, diagnosis);
}

pub fn origin(context: &Context<'_>, state: &State, project: &Project) -> Option<Origin> {
    Origin::unsettled(&context.env.dirs, state, project)
}

/// Whether the project has no record, and has wiring from a release that left no mark.
pub fn may_have_moved_unmarked(state: &State, project: &Project) -> bool {
    let is_unmarked = |checkout| Mark::all_in(checkout).is_empty() && checkout.excludes().contains(EXCLUDE_HEADING);
    !state.scopes.contains_key(&project.key)
        && state.scopes.keys().any(|key| key.has_vanished())
        && project.checkout.as_ref().is_some_and(is_unmarked)
}

/// A name that the team's list gives to a pack from another source than that of the global pack which has it.
fn taken_name(state: &State, project: &Project) -> Option<Name> {
    let is_taken = |(name, wanted): &(Name, Wanted)| {
        let global = state.find_use(&ScopeKey::Global, name).filter(|_| state.find_use(&project.key, name).is_none());
        global.is_some_and(|used| is_other_pack(&used.release, &wanted.request.source))
    };
    Team::read(&project.root).ok()?.wanted.into_iter().find(is_taken).map(|(name, _)| name)
}

/// Whether `source` is sure to give another pack than `release`. A signed one may come from anywhere.
fn is_other_pack(release: &Release, source: &str) -> bool {
    let without_ref = |source: &'_ str| source.split('#').next().map(str::to_owned);
    !release.identity.is_signer() && without_ref(source) != without_ref(&release.source)
}

/// Finds where the team's list and lock cannot be read, or differ from what is installed.
fn check_team(state: &State, project: &Project, diagnosis: &mut Diagnosis) {
    match team::out_of_step(project, state) {
        Ok(faults) if faults.is_empty() => {}
        Ok(faults) => {
            let fix = taken_name(state, project).map_or("run `pack install`".to_owned(), |name| {
                format!(
                    "rename that entry, since your global {name} is another pack; to keep the name, run \
                     `pack install --allow-source-change`"
                )
            });
            faults.into_iter().for_each(|fault| diagnosis.add(Kind::Missing, None, fault, &*fix))
        }
        Err(error) => {
            let fix = error
                .hints
                .first()
                .filter(|_| matches!(error.code, Code::NewerFormat | Code::MalformedLock))
                .map_or("fix that line, then run `pack install`", String::as_str);
            diagnosis.add(Kind::MalformedConfig, None, error.to_string(), fix);
        }
    }
}

/// Finds the team's lists that are not at the project's top, and so are not read.
fn check_ignored_lists(context: &Context<'_>, project: &Project, diagnosis: &mut Diagnosis) {
    let above = team::ignored_above(project, &context.env.cwd);
    for path in team::ignored_anywhere(project, &context.env.cwd) {
        let (message, top) = (team::why_ignored(project, &path), project.root.join(team::LIST_FILE));
        let [from, to] = [&path, &top].map(|path| text::shell_quote(&path.to_string_lossy()).into_owned());
        // One elsewhere in the repository may only be an example.
        match (above.contains(&path), top.exists()) {
            (false, _) => context.progress.warn(&message),
            (true, false) => diagnosis.add(Kind::Ignored, Some(path), message, format!("run `mv {from} {to}`")),
            (true, true) => diagnosis.add(
                Kind::Ignored,
                Some(path),
                message,
                format!("move its entries there, then run `rm {from}`"),
            ),
        }
    }
}
