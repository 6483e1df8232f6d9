//! `pack use`: switch a stored pack on, change its settings, or review what waits.

use std::path::Path;

use semver::Version;

use super::add::add;
use super::dialog::Dialog;
use super::revocations::with_resolver;
use super::steps::{self, AddRequest, Picking};
use crate::error::{Code, Error, Result};
use crate::install::consent::UseOptions;
use crate::install::report::Report;
use crate::install::resolve::{self, Incoming};
use crate::install::target::not_installed;
use crate::install::trust::Overrides;
use crate::install::{Context, PendingInstall, Target, apply};
use crate::state::origin::Origin;
use crate::state::{Project, Release, ScopeKey, State, Use};
use crate::team::Team;
use crate::{files, text};

pub struct UseRequest<'a> {
    pub name: &'a str,
    /// The stored version to use. Without one, the scope's own, or else the newest.
    pub version: Option<&'a str>,
    pub global: bool,
    pub allow_downgrade: bool,
    /// Has the pack follow edits to its folder.
    pub link: bool,
    pub options: UseOptions,
}

pub fn switch_on(context: &Context<'_>, dialog: &dyn Dialog, request: &UseRequest<'_>) -> Result<Report> {
    if let Some(report) = from_folder(context, dialog, request)? {
        return Ok(report);
    }
    steps::retry_on_race(context, |state| {
        let target = choose_target(context, state, request)?;
        let (scope, current) = (target.key(), state.find_use(target.key(), request.name));
        let release = choose_release(context, state, &target, current, request)?;
        let consented = steps::consent_to_stored(context, dialog, state, scope, &release, &request.options)?;
        let mut needed = dependencies(context, state, scope, &release, &consented.used, request.options.yes)?;
        steps::check_trust(context, dialog, scope, &mut needed, steps::Next::Consent)?;
        let approved = steps::seek_consent(context, dialog, state, scope, &needed)?;
        let is_locked_now = current.is_some_and(|used| ends_locked_review(&target, used, &consented.used));
        steps::switch_on(context, dialog, &target, &approved, |draft| {
            if is_locked_now {
                draft.team.to_lock.extend(release.needs.keys().cloned().chain([request.name.to_owned()]));
            }
            draft.switch_on(&target, &consented)
        })
    })
}

/// Adds a pack that is linked, or is to be, as its folder has it now. `None` if the stored release is meant.
fn from_folder(context: &Context<'_>, dialog: &dyn Dialog, request: &UseRequest<'_>) -> Result<Option<Report>> {
    if request.version.is_some() {
        let refusal = Error::new(Code::Usage, "a link follows its folder, and so has no fixed version");
        return if request.link { Err(refusal.hint("leave `@VERSION` out")) } else { Ok(None) };
    }
    let state = context.state()?;
    let target = choose_target(context, &state, request)?;
    let current = state.find_use(target.key(), request.name).map(Use::intended);
    let is_linked = current.is_some_and(|release| release.request.link);
    if !request.link && !is_linked {
        return Ok(None);
    }
    let Release { name, request: wanted, .. } = find_release(&state, current, request)?;
    if is_linked && let Err(error) = resolve::Resolver::new(context).resolve(wanted, &[], Some(name)) {
        context.policy.refuse_links()?;
        context.progress.warn(&format!("the edits to {name} are not applied, so its last good version stays: {error}"));
        return Ok(None);
    }
    let as_added = AddRequest {
        sources: std::slice::from_ref(&wanted.source),
        alias: Some(name),
        picking: Picking { names: Vec::from_iter(wanted.pick.clone()), all: false, format: wanted.format },
        global: target.project().is_none(),
        overrides: Overrides { downgrade: request.allow_downgrade, ..Overrides::default() },
        server: None,
        link: true,
    };
    add(context, dialog, &as_added, &request.options, false).map(Some)
}

/// `--from`: gives this project the packs that were in use at `old`, from where it was moved or copied.
pub fn move_here(context: &Context<'_>, old: &Path) -> Result<Report> {
    let old = files::real_path(&context.env.resolve(old));
    apply::change(context, |draft| {
        let target = Target::choose(context.env, &draft.state, false)?;
        let is_old = |key: &&ScopeKey| key.folder() == Some(&old) || **key == ScopeKey::Project(old.clone());
        let Some(from) = draft.state.scopes.keys().find(is_old).cloned() else {
            return Err(Error::new(Code::NotFound, format!("no packs were in use in `{}`", old.display()))
                .hint("`pack list` shows the projects that have vanished"));
        };
        if !from.has_vanished() {
            let origin =
                target.project().and_then(|project| Origin::unsettled(&context.env.dirs, &draft.state, project));
            if origin.as_ref().and_then(Origin::scope) == Some(&from) {
                draft.copy_scope(&from, &target);
                return Ok(());
            }
            return Err(Error::new(Code::Usage, format!("the project `{from}` is still there"))
                .hint("to use its packs here too, run `pack use NAME`"));
        }
        draft.move_scope(&from, &target);
        Ok(())
    })
}

/// The current project, unless the user has come to review the pack's global use, to change its sandbox or to link it.
fn choose_target(context: &Context<'_>, state: &State, request: &UseRequest<'_>) -> Result<Target> {
    let is_under_review = |target: &Target| {
        state.find_use(target.key(), request.name).is_some_and(|used| {
            used.waiting.is_some() || request.link || request.options.review || !request.options.confinement.is_unset()
        })
    };
    let reviewed = Target::with_pack(context.env, state, request.name, request.global).filter(is_under_review);
    reviewed.map_or_else(|| Target::choose(context.env, state, request.global), Ok)
}

/// The stored release that the request means, with its selection of components.
fn choose_release(
    context: &Context<'_>,
    state: &State,
    target: &Target,
    current: Option<&Use>,
    request: &UseRequest<'_>,
) -> Result<Release> {
    let release = find_release(state, current.map(|used| meant_here(target, used)), request)?;
    let is_downgrade = |used: &&Use| request.version.is_some() && release.version < used.release.version;
    if let Some(used) = current.filter(|_| !request.allow_downgrade).filter(is_downgrade) {
        let message = format!("{release} would be a downgrade: this scope has {}", used.release.version);
        return Err(Error::new(Code::Downgrade, message).hint("if you mean it, add `--allow-downgrade`"));
    }
    if let Some(selection) = &request.options.selection {
        selection.check(std::iter::once(&*context.stored.whole(release)?))?;
    }
    let selection = request.options.selection.as_ref().or(current.map(|used| &used.intended().selection));
    Ok(Release { selection: selection.cloned().unwrap_or_default(), ..release.clone() })
}

/// The release that `pack use NAME` means: the one that waits, unless that is an older one for another worktree's lock.
fn meant_here<'a>(target: &Target, used: &'a Use) -> &'a Release {
    let is_older = used.listed.is_some() && used.intended().version < used.release.version;
    let keeps_running = |project: &Project| Team::read(&project.root).is_ok_and(|team| team.locks(&used.release));
    if is_older && target.project().is_some_and(keeps_running) { &used.release } else { used.intended() }
}

/// Looks only among the releases by the publisher of `current`, or else of the one that was stored last.
fn find_release<'a>(state: &'a State, current: Option<&'a Release>, request: &UseRequest<'_>) -> Result<&'a Release> {
    let name = request.name;
    let stored = state.releases.iter().filter(|release| &*release.name == name);
    let last = stored.clone().next_back().ok_or_else(|| not_installed(state, name))?;
    let by_publisher = stored.filter(|release| release.identity == current.unwrap_or(last).identity);
    let Some(version) = request.version else {
        return Ok(current.or_else(|| by_publisher.max_by_key(|release| &release.version)).unwrap_or(last));
    };
    let wanted = Version::parse(version.trim_start_matches('v')).ok();
    by_publisher.clone().rfind(|release| Some(&release.version) == wanted.as_ref()).ok_or_else(|| {
        let versions = text::join(by_publisher.filter_map(|release| crate::manifest::declared(&release.version)), ", ");
        let hint = if versions.is_empty() { "it has no versions".to_owned() } else { format!("it has: {versions}") };
        Error::new(Code::NotFound, format!("{name} {version} is not in the store")).hint(hint)
    })
}

/// What `release` needs and the scope does not have on. Those go to the same agents as `used`.
fn dependencies(
    context: &Context<'_>,
    state: &State,
    scope: &ScopeKey,
    release: &Release,
    used: &Use,
    yes: bool,
) -> Result<Vec<PendingInstall>> {
    let incoming = [Incoming { release: release.clone(), is_dependency: false }];
    let needed =
        with_resolver(context, |resolver| resolve::dependencies(resolver, state, scope, &incoming, &[], None))?;
    let agents = if used.agents_chosen { used.agents.clone() } else { Vec::new() };
    let options = UseOptions { agents, yes, ..UseOptions::default() };
    Ok(needed
        .into_iter()
        .map(|candidate| PendingInstall::dependency(candidate, &options, &Overrides::default()))
        .collect())
}

/// Whether the release that waited in `before` takes over from the locked one, so that the lock should follow.
///
/// A lock that has moved on meanwhile is a teammate's, and stays.
fn ends_locked_review(target: &Target, before: &Use, after: &Use) -> bool {
    let team = || Team::read(&target.project()?.root).ok();
    before.waiting.as_ref().is_some_and(|waiting| waiting.release.is_same(&after.release))
        && team().is_some_and(|team| team.locks(&before.release))
}
