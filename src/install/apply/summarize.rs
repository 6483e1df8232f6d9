//! Making the report from a draft, its wiring and the changes.

use std::collections::BTreeSet;

use crate::adapters::FALLBACK;
use crate::error::Result;
use crate::hook::index::Indexer;
use crate::install::context::Context;
use crate::install::draft::Draft;
use crate::install::reconcile::{Action, Change, Drift};
use crate::install::report::{Consent, PackReport, PackStatus, Report};
use crate::install::target::current_project;
use crate::install::wiring::{Placement, Status, Unreadable, Wiring};
use crate::pack::{Capability, Format, Kind, Pack};
use crate::state::{Project, ScopeKey, State, Use, consent};
use crate::sys::Env;
use crate::text;

const MAX_VANISHED_SHOWN: usize = 3;

pub(super) fn report(
    context: &Context<'_>,
    before: &State,
    draft: &Draft,
    mut wiring: Wiring,
    changes: Vec<Change>,
) -> Result<Report> {
    mark_edited_as_skipped(context.env, &mut wiring.placements, &changes);
    mark_read_only_as_skipped(context.env, &mut wiring, &changes);
    let mut report = Report { dry_run: context.dry_run, changes, ..Report::default() };
    let here = current_project(context.env, &draft.state).map(|project| project.key);
    let inputs = Inputs { context, before, draft, wiring: &wiring, here: here.as_ref() };
    for (scope, name) in &draft.summary.changed {
        match draft.state.find_use(scope, name) {
            Some(used) if used.on => add_use(&mut report, &inputs, scope, used)?,
            Some(used) => report.packs.push(PackReport::of_use(scope, used)),
            None => {}
        }
    }
    let stored = draft.summary.stored.iter();
    report.packs.extend(stored.map(|release| PackReport::of_release(release, None, PackStatus::Stored)));
    add_removals(&mut report, draft);
    add_general_steps(&mut report, context, before, draft);
    let ids: BTreeSet<_> = wiring.placements.iter().map(|placed| &placed.agent).collect();
    report.agent_names = ids.into_iter().filter_map(|id| Some(context.agents.get(id).ok()?.name.clone())).collect();

    let locate = |config: &Unreadable| {
        format!("{}:{}: {}", context.env.show(&config.path), config.fault.line, config.fault.message)
    };
    report.unreadable = wiring.unreadable.iter().map(locate).collect();
    (report.placements, report.dispatchers, report.silenced) = (wiring.placements, wiring.dispatchers, wiring.silenced);
    report.links = wiring.links;
    Ok(report)
}

/// A capability is not wired where a file that it needs cannot be written.
fn mark_read_only_as_skipped(env: &Env, wiring: &mut Wiring, changes: &[Change]) {
    let unwritten: Vec<_> =
        changes.iter().filter(|change| change.drift == Some(Drift::ReadOnly) && change.is_wanted).collect();
    for placed in &mut wiring.placements {
        let Status::Wired { path, .. } = &placed.status else { continue };
        let mut dispatchers = wiring.dispatchers.iter().filter(|dispatcher| dispatcher.agent == placed.agent);
        let dispatcher = dispatchers.find(|dispatcher| dispatcher.registered.as_ref().is_ok_and(|file| file == path));
        let is_needed = |change: &&&Change| match dispatcher.filter(|_| placed.capability.kind.uses_dispatcher()) {
            Some(dispatcher) => dispatcher.files.contains(&change.path),
            None => change.path == *path && change.entry.as_ref().is_none_or(|entry| entry == placed.wired_name()),
        };
        if let Some(change) = unwritten.iter().find(is_needed) {
            let way = if change.entry.is_some() { "add its lines there by hand" } else { "make its folder writable" };
            let reason =
                format!("`{}` is in a read-only folder; {way}, then run `pack doctor --fix`", env.show(&change.path));
            placed.status = Status::Skipped { reason };
        }
    }
}

/// A capability is not wired where the user's edited version was kept in its place.
fn mark_edited_as_skipped(env: &Env, placements: &mut [Placement], changes: &[Change]) {
    let kept: BTreeSet<_> = changes
        .iter()
        .filter(|change| {
            change.action == Action::Keep && !matches!(change.drift, Some(Drift::ReadOnly | Drift::Overwritten))
        })
        .map(|change| (&change.path, change.entry.as_ref()))
        .collect();
    for placed in placements {
        if let Status::Wired { path, .. } = &placed.status
            && (kept.contains(&(path, None)) || kept.contains(&(path, Some(placed.wired_name()))))
        {
            let reason = format!("your edited version in `{}` stands in its place", env.show(path));
            placed.status = Status::Skipped { reason };
        }
    }
}

/// What the report on each use is made from.
struct Inputs<'a> {
    context: &'a Context<'a>,
    before: &'a State,
    draft: &'a Draft,
    wiring: &'a Wiring,
    /// The current project.
    here: Option<&'a ScopeKey>,
}

/// Adds a use that is on: its wiring, its answers, and what is left to the user.
fn add_use(report: &mut Report, inputs: &Inputs<'_>, scope: &ScopeKey, used: &Use) -> Result<()> {
    let Inputs { context, before, draft, wiring, here } = *inputs;
    let name = used.name();
    let pack = draft.pack_of(&context.stored, used.intended())?;
    let project = here.filter(|_| *scope == ScopeKey::Global).unwrap_or(scope);
    let answered = |item| Consent { answer: used.answer_in(&item, Some(project)), item };
    let placements = wiring.placements.iter().filter(|placed| placed.scope == *scope && placed.pack == name);
    let placements: Vec<_> = placements.cloned().collect();

    if draft.store.packs.contains_key(&pack.digest) {
        report.steps.extend(empty_options_step(used, &pack));
    }
    let steps =
        wiring.steps.iter().filter(|step| step.scope.as_ref().is_none_or(|own| own == scope && step.pack == name));
    report.steps.extend(steps.map(|step| step.text.clone()));
    if used.agents == [FALLBACK] && !used.agents_chosen {
        let has_skills = placements.iter().any(|placed| placed.capability.kind == Kind::Skill);
        let outcome = if has_skills { ", so skills went to `.agents/skills`" } else { "" };
        report.steps.push(format!("no agent was detected{outcome}; name yours with `--agent`"));
    }
    report.steps.extend(global_guards_step(context, draft, scope, used));
    report.steps.extend(new_names_steps(context, before, scope, used, &pack));
    let earlier = draft.summary.earlier.iter().find(|(key, earlier)| key == scope && earlier.name() == name);
    let is_newly_confined =
        used.confinement.sandbox == Some(true) && earlier.is_some_and(|(_, it)| it.confinement.sandbox != Some(true));
    if is_newly_confined && pack.manifest.mcp.values().any(|server| server.starts_program()) {
        report.steps.push("run `pack doctor`, which names any `--grant` that its servers now need".to_owned());
    }
    report.packs.push(PackReport {
        changed_settings: earlier.map(|(_, earlier)| changed_settings(earlier, used)).unwrap_or_default(),
        left_out: pack.left_out.clone(),
        consent: Some(consent::items(&pack, used.intended_options()).into_iter().map(answered).collect()),
        wiring: Some(placements),
        ..PackReport::of_use(scope, used)
    });
    Ok(())
}

/// How the sandbox and the options of `used` differ from those of `earlier`.
fn changed_settings(earlier: &Use, used: &Use) -> Vec<String> {
    let (old, new) = (&earlier.confinement, &used.confinement);
    let sandbox = (new.sandbox != old.sandbox).then(|| match new.sandbox {
        Some(true) => "the sandbox is on".to_owned(),
        Some(false) => "the sandbox is off".to_owned(),
        None => "only the sandboxes that it declares are on".to_owned(),
    });
    let granted = new.grants.difference(&old.grants).map(|grant| format!("{grant} is granted"));
    let withdrawn = old.grants.difference(&new.grants).map(|grant| format!("{grant} is no longer granted"));
    let options = used.options.0.iter().filter(|(name, value)| earlier.options.0.get(*name) != Some(value));
    let options = options.map(|(name, _)| format!("the option `{name}` has a new value"));
    sandbox.into_iter().chain(granted).chain(withdrawn).chain(options).collect()
}

/// Says so if the hidden global use has guards that still act here.
fn global_guards_step(context: &Context<'_>, draft: &Draft, scope: &ScopeKey, used: &Use) -> Option<String> {
    let global = draft.state.global_under(scope, used.name())?;
    let pack_of = &|release: &_| draft.pack_of(&context.stored, release);
    Indexer { dirs: &context.env.dirs, state: &draft.state, pack_of }.entry(scope, used).ok()?.global_guards?;
    let (release, name) = (&global.release, used.name());
    Some(format!("the guards of the global {release} act here too; `pack use {name} --yes` leaves only this project's"))
}

/// Names what an agent now knows by another name, since it has begun to load the pack as a plugin.
fn new_names_steps(context: &Context<'_>, before: &State, scope: &ScopeKey, used: &Use, pack: &Pack) -> Vec<String> {
    let earlier = before.find_use(scope, used.name()).filter(|earlier| earlier.on && pack.plugin.is_some());
    let Some(earlier) = earlier else { return Vec::new() };
    let step = |(id, kinds): (&String, &BTreeSet<Kind>)| {
        let agent =
            context.agents.get(id).ok().filter(|agent| agent.plugins.as_ref().is_some_and(|it| it.prefixes_names))?;
        let named = kinds.iter().filter(|kind| matches!(kind, Kind::Skill | Kind::Subagent | Kind::Command));
        let renamed = named.flat_map(|kind| pack.capabilities_of(*kind)).map(Capability::id);
        let renamed = text::join(renamed.map(|id| format!("{id} is now {}:{}", used.name(), id.name)), ", ");
        let has_moved = earlier.agents.contains(id) && !earlier.by_plugin.contains_key(id) && !renamed.is_empty();
        has_moved.then(|| format!("use the new names, since {} now loads it as a plugin: {renamed}", agent.name))
    };
    used.by_plugin.iter().filter_map(step).collect()
}

/// An importer gives an empty default to each option that the plugin's own agent would have asked for.
fn empty_options_step(used: &Use, pack: &Pack) -> Option<String> {
    let is_empty =
        |name: &&String| used.intended_options().value(&pack.manifest, name).is_some_and(|value| value.is_empty());
    let empty = text::join(pack.manifest.options.keys().filter(is_empty), ", ");
    (pack.format != Format::Pack && !empty.is_empty())
        .then(|| format!("set what it needs of {empty} with `pack use {} --option KEY=VALUE`", used.name()))
}

fn add_removals(report: &mut Report, draft: &Draft) {
    for (scope, release) in &draft.summary.removed {
        let mut pack = PackReport::of_release(release, scope.as_ref(), PackStatus::Removed);
        if draft.store.keeps_dropped {
            report.steps.push(format!("{} stays stored, with its secrets, until `pack gc`", release.name));
        } else {
            let left = draft.state.uses().filter(|(_, used)| used.release.name == release.name);
            pack.uses_left = Some(left.map(|(scope, _)| scope.to_string()).collect());
        }
        report.packs.push(pack);
    }
}

/// Adds the steps that belong to no one pack, and drops repeated ones.
fn add_general_steps(report: &mut Report, context: &Context<'_>, before: &State, draft: &Draft) {
    for id in draft.summary.dropped_agents.iter().filter(|id| *id != FALLBACK) {
        report.steps.push(format!("{id} is no longer wired; name it with `--agent` to have it back"));
    }
    let was_adopted = |pack: &PackReport| {
        let mut adopted = draft.state.adoptions.iter().flat_map(|adoption| &adoption.packs);
        pack.status == PackStatus::Removed && adopted.any(|(_, name, _)| *name == pack.name)
    };
    if report.packs.iter().any(was_adopted) {
        report.steps.push("to have what you adopted back in your agents, as it was, run `pack adopt --undo`".into());
    }
    for name in &draft.summary.unlinked {
        report.steps.push(format!("{name} is now a copy, and no longer follows edits; `--link` links it again"));
    }
    for name in &draft.summary.left_out {
        report.steps.push(format!("{name} no longer runs here, and stays in the worktrees that list it"));
    }
    let vanished: Vec<_> =
        draft.state.scopes.keys().filter(|key| key.has_vanished()).take(MAX_VANISHED_SHOWN).collect();
    let is_new = |project: &Project| !before.scopes.contains_key(&project.key);
    if !vanished.is_empty() && draft.rewire.moves.is_empty() && draft.rewire.here.as_ref().is_some_and(is_new) {
        report.steps.extend(vanished.into_iter().map(ScopeKey::advice_if_moved));
    }
    report.steps.extend(restart_step(context, report));
    let mut seen = BTreeSet::new();
    report.steps.retain(|step| seen.insert(step.clone()));
}

fn restart_step(context: &Context<'_>, report: &Report) -> Option<String> {
    let placements = report.packs.iter().flat_map(|pack| pack.wiring.iter().flatten());
    let wired = placements.filter(|placed| matches!(placed.status, Status::Wired { .. }));
    let ids: BTreeSet<_> = wired.map(|placed| &placed.agent).filter(|id| *id != FALLBACK).collect();
    let names = text::join(ids.iter().filter_map(|id| Some(&context.agents.get(id).ok()?.name)), ", ");
    let is_changed = report.changes.iter().any(|change| change.action != Action::Keep)
        || report.packs.iter().any(|pack| !pack.changed_settings.is_empty());
    (is_changed && !names.is_empty()).then(|| format!("restart any open session of {names}"))
}
