//! Packs in use × agents → the wiring that is wanted, and the reason wherever there is none.
//!
//! Each kind of capability has a file with a `place` function, which adds what it wants to the `Wiring`.

mod configs;
mod dispatchers;
mod git_exclude;
mod hook_trust;
mod hooks;
mod inputs;
mod language_servers;
mod linked;
mod listed_servers;
mod model;
mod permissions;
mod plugins;
mod prompts;
mod rules;
mod server_clashes;
mod servers;
mod skill_files;
mod skills;
mod takeover;

use std::collections::BTreeMap;
use std::path::PathBuf;

use self::inputs::{Inputs, PackInPlace};
pub use self::model::{Dispatcher, Placement, Status, Unreadable, Wanted, WantedContent, Wiring};
use super::context::Context;
use super::disk_view::DiskView;
use super::draft::Draft;
use super::receipts::{ItemKey, Receipts, Site};
use super::recognize::Recognized;
use super::target::current_project;
use crate::adapters::{Agent, FALLBACK, Pointer};
use crate::error::Result;
use crate::manifest::{Effect, HookEvent};
use crate::pack::Capability;
use crate::state::consent::{self, Answer};
use crate::state::roster::Roster;
use crate::state::{Placeholders, Project, Scope, ScopeKey, Store};

/// Works out the wiring of the scopes that `draft` has touched. It only reads.
#[tracing::instrument(name = "wiring", level = "debug", skip_all)]
pub(super) fn wanted(
    context: &Context<'_>,
    draft: &Draft,
    pointers: &BTreeMap<ScopeKey, Pointer>,
    disk: &DiskView,
    receipts: &BTreeMap<Site, Receipts>,
    recognized: &Recognized,
) -> Result<Wiring> {
    let (env, state) = (context.env, &draft.state);
    let here = current_project(env, state).map(|project| project.key);
    let in_projects = state.uses().filter(|(scope, used)| used.on && **scope != ScopeKey::Global);
    let mut inputs = Inputs {
        env,
        agents: &context.agents,
        state,
        disk,
        receipts,
        scopes: &draft.rewire.scopes,
        here: here.as_ref(),
        on_in_projects: in_projects.map(|(_, used)| used.name()).collect(),
        dry_run: context.dry_run,
        recognized,
        released: Default::default(),
        contested: Default::default(),
    };
    // A pack keeps a name while it offers it, but whether it wants that very place shows only once it has been wired.
    loop {
        let wiring = wire_scopes(context, draft, pointers, &inputs)?;
        let is_wanted = |key: &ItemKey| wiring.wanted.values().any(|wanted| wanted.contains_key(key));
        let released: Vec<_> = inputs.contested.take().into_iter().filter(|key| !is_wanted(key)).collect();
        if released.is_empty() {
            return Ok(wiring);
        }
        inputs.released.extend(released);
    }
}

fn wire_scopes(
    context: &Context<'_>,
    draft: &Draft,
    pointers: &BTreeMap<ScopeKey, Pointer>,
    inputs: &Inputs<'_>,
) -> Result<Wiring> {
    let (env, state) = (context.env, &draft.state);
    let mut wiring = Wiring::default();
    if !inputs.scopes.is_empty() {
        let pointer = Pointer::new(env, state.scopes.values().next().map(|scope| &*scope.binary))?;
        dispatchers::register_all(inputs, &mut wiring, &pointer)?;
        wiring.trust_renames = hook_trust::renames(inputs, &wiring)?;
    }
    for (key, scope) in &state.scopes {
        let Some(pointer) = pointers.get(key) else { continue };
        let worktrees = worktrees(key, scope);
        let root = |project: &Option<Project>| project.as_ref().map(|project| project.root.clone());
        let reported = worktrees.iter().position(|project| root(project) == root(&draft.rewire.here)).unwrap_or(0);
        for (index, project) in worktrees.iter().enumerate() {
            let placements = wire_worktree(context, draft, inputs, &mut wiring, key, project.as_ref(), pointer)?;
            if index == reported {
                wiring.placements.extend(placements);
            }
        }
    }
    Ok(wiring)
}

/// Wires the packs that are on in one worktree of `scope`, or with no `project` in the global scope.
fn wire_worktree(
    context: &Context<'_>,
    draft: &Draft,
    inputs: &Inputs<'_>,
    wiring: &mut Wiring,
    scope: &ScopeKey,
    project: Option<&Project>,
    pointer: &Pointer,
) -> Result<Vec<Placement>> {
    let name = project.map(Project::worktree_name).unwrap_or_default();
    let on = draft.state.uses_in(scope).iter().filter(|used| used.on);
    let uses: Vec<_> = on.filter_map(|used| used.as_pinned_in(&name)).collect();
    let mut packs = Vec::new();
    for used in &uses {
        match draft.pack_of(&context.stored, &used.release) {
            Ok(pack) => packs.push((&**used, pack)),
            Err(_) => {
                tracing::debug!(pack = used.name(), "the store has lost a pack, so its wiring stays as it is");
                wiring.lost_packs.insert((scope.clone(), used.name().to_owned()));
            }
        }
    }
    let (mut placed, mut placements) = (Vec::new(), Vec::new());
    for (used, pack) in &packs {
        let at = PackInPlace {
            inputs,
            scope,
            project,
            pointer,
            used,
            pack,
            placeholders: Placeholders::new(&inputs.env.dirs, used, pack)?,
            neighbours: &packs,
            skill_folders: Default::default(),
            configs: Default::default(),
        };
        git_exclude::mark(&at, wiring);
        placements.extend(place_pack(&at, wiring)?);
        placed.push(at);
    }
    git_exclude::exclude_configs(&placed, wiring)?;
    Ok(placements)
}

/// A project's worktrees. The main one is first, and so decides an entry that they all share. The global scope has
/// the one place `None`.
fn worktrees(key: &ScopeKey, scope: &Scope) -> Vec<Option<Project>> {
    if *key == ScopeKey::Global {
        return vec![None];
    }
    scope.worktrees.values().filter_map(|root| Project::at(key, root)).map(Some).collect()
}

/// Wires each capability of a pack into each of its agents, and returns what became of them.
fn place_pack(at: &PackInPlace<'_>, wiring: &mut Wiring) -> Result<Vec<Placement>> {
    let capabilities: Vec<_> = at.pack.capabilities().map(|it| (it, why_unapproved(at, it))).collect();
    let routes = at.used.agents.iter().map(|id| route(at, wiring, id, &capabilities)).collect::<Result<Vec<_>>>()?;
    if at.used.is_linked() {
        linked::tell_of_limits(at, wiring)?;
    }
    let mut placements = Vec::new();
    for (capability, unapproved) in capabilities {
        for (id, route) in at.used.agents.iter().zip(&routes) {
            let mut command = None;
            // A pack's guardrails hold for every agent.
            let is_guard =
                matches!(capability, Capability::Reflex(_) | Capability::Permission(Effect::Ask | Effect::Deny, _));
            let is_for_agent = id == FALLBACK || at.pack.is_for(id) || is_guard;
            let mut status = match (at.inputs.agents.get(id), &unapproved) {
                (Err(_), _) => Status::skipped("this agent's descriptor is gone"),
                _ if !is_for_agent => Status::skipped("the pack is not for this agent"),
                (_, Some(reason)) => Status::skipped(reason),
                (Ok(agent), None) => match route {
                    Route::InstalledAlready(reason) => Status::skipped(reason),
                    Route::Plugin(plugin) if at.used.is_by_plugin(id, capability.kind(), at.pack) => match plugin {
                        Ok(path) => plugins::status(at, wiring, agent, capability.kind(), path)?,
                        Err(reason) => Status::skipped(reason),
                    },
                    Route::Plugin(_) | Route::Translation => place(at, wiring, agent, capability, &mut command)?,
                },
            };
            let (capability, scope, pack) = (capability.id(), at.scope.clone(), at.used.name().to_owned());
            let given_name = at.note_given_name(id, &capability, &mut status);
            match &status {
                Status::Wired { path, .. } => {
                    tracing::trace!(pack, %capability, agent = id, path = %path.display(), "placed")
                }
                Status::Skipped { .. } => tracing::debug!(pack, %capability, agent = id, "skipped"),
            }
            placements.push(Placement {
                capability,
                agent: id.clone(),
                status,
                given_name,
                scope,
                pack,
                command,
                failure: None,
            });
        }
    }
    Ok(placements)
}

/// How a pack as a whole reaches one agent.
enum Route {
    /// Each capability goes to its own place.
    Translation,
    /// Some go in a plugin, which is at this path, or is not loaded for this reason.
    Plugin(Result<PathBuf, String>),
    /// The agent has the same plugin from elsewhere.
    InstalledAlready(String),
}

/// Decides the route to the agent `id`, and wires the plugin if there is one. Each capability comes with why it is off.
fn route(
    at: &PackInPlace<'_>,
    wiring: &mut Wiring,
    id: &str,
    capabilities: &[(Capability<'_>, Option<String>)],
) -> Result<Route> {
    let Some(agent) = at.inputs.agents.get(id).ok().filter(|agent| agent.plugins.is_some() && at.pack.is_for(id))
    else {
        return Ok(Route::Translation);
    };
    if let Some(file) = at.used.installed_by.get(id) {
        let name = &agent.name;
        return Ok(Route::InstalledAlready(format!(
            "{name} has installed this plugin itself, by `{file}`; to use pack's, uninstall that one and run `pack doctor --fix`"
        )));
    }
    let approved =
        capabilities.iter().filter(|(_, unapproved)| unapproved.is_none()).map(|(capability, _)| *capability);
    let taken: Vec<_> = approved.filter(|capability| at.used.is_by_plugin(id, capability.kind(), at.pack)).collect();
    if let Some(reason) = plugins::why_translated(at, agent) {
        at.tell_user(
            wiring,
            format!("{reason}; to change that, run `git rm --cached` on it, then `pack doctor --fix`"),
        );
    }
    Ok(if taken.is_empty() { Route::Translation } else { Route::Plugin(plugins::place(at, wiring, agent, &taken)?) })
}

/// Why `capability` may not be wired. `None` if it is approved, or needs no consent.
fn why_unapproved(at: &PackInPlace<'_>, capability: Capability<'_>) -> Option<String> {
    let item = consent::item(at.pack, &at.used.options, capability)?;
    let name = at.name_and_scope();
    match at.used.answer_in(&item, at.project.map(|project| &project.key).or(at.inputs.here)) {
        Answer::Approved => None,
        Answer::Declined => Some(format!("you declined it; to change that, run `pack use {name} --review`")),
        Answer::Unanswered if at.inputs.dry_run => {
            Some("it needs your approval; `--dry-run --yes` shows what that would change".into())
        }
        Answer::Unanswered => Some(format!("not approved; review it with `pack use {name}`, or add `--yes`")),
    }
}

/// Wires one approved capability into one agent. For a server, `command` gets what the agent's config runs now.
fn place(
    at: &PackInPlace<'_>,
    wiring: &mut Wiring,
    agent: &Agent,
    capability: Capability<'_>,
    command: &mut Option<Vec<String>>,
) -> Result<Status> {
    let (id, store) = (&capability.id(), || Store::new(&at.inputs.env.dirs));
    let in_store = |path: &str| Status::wired(store().root(at.pack.digest).join(path));
    match capability {
        Capability::Skill(skill) => skills::place(at, wiring, agent, id, skill),
        Capability::Mcp(_, server) => servers::place(at, wiring, agent, id, server, command),
        Capability::Instructions(_) => hooks::place(at, wiring, agent, id, HookEvent::SessionStart),
        Capability::Hook(hook) => hooks::place_script(at, wiring, agent, id, hook),
        Capability::Reflex(_) => hooks::place(at, wiring, agent, id, HookEvent::PreToolUse),
        Capability::Verification(_) => hooks::place(at, wiring, agent, id, HookEvent::Stop),
        Capability::Subagent(prompt) => prompts::place(at, wiring, agent, id, prompt, agent.subagents.as_ref()),
        Capability::Command(prompt) => prompts::place(at, wiring, agent, id, prompt, agent.commands.as_ref()),
        Capability::Rule(rule) => rules::place(at, wiring, agent, id, rule),
        Capability::Permission(effect, _) => permissions::place(at, wiring, agent, id, effect),
        Capability::Npm(_) => Ok(Status::wired(store().modules(at.pack.digest))),
        Capability::Lsp(_, server) => language_servers::place(at, wiring, agent, id, server),
        Capability::Bin(_) => hooks::place(at, wiring, agent, id, HookEvent::PreToolUse),
        Capability::Extra(_) => Ok(Status::skipped(
            plugins::why_translated(at, agent)
                .unwrap_or_else(|| format!("only the agent of {} has this", at.pack.format.title())),
        )),
        Capability::Catalog(path) => Ok(in_store(path)),
        Capability::Roster(path) => {
            Ok(Roster::of(at.pack).map_or_else(|error| Status::skipped(error.to_string()), |_| in_store(path)))
        }
        Capability::Dependency(name) => Ok(match at.inputs.state.find_use(at.scope, name).filter(|needed| needed.on) {
            Some(needed) => Status::wired(store().root(needed.release.digest)),
            None if at.inputs.state.find_use(at.scope, name).is_none() => {
                Status::skipped("the plugin's marketplace does not offer it, or is not known; add it yourself")
            }
            None => Status::skipped(format!("it is not on; run `pack use {name}`")),
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worktree_that_has_just_gone_is_not_taken_for_the_global_scope() {
        let scratch = tempfile::tempdir().unwrap();
        let gone = scratch.path().join("gone");
        let scope = Scope { worktrees: [(String::new(), gone.clone())].into(), ..Scope::default() };
        assert!(worktrees(&ScopeKey::Project(gone), &scope).is_empty());
    }
}
