//! The capabilities that reach an agent through its dispatcher.

use serde_json::Value;

use super::configs::Requester;
use super::inputs::{Inputs, PackInPlace};
use super::model::{Obstacle, Status, WantedContent, Wiring};
use crate::adapters::{Agent, ConfigPlace, Hooks, Paths, forms, without_imports};
use crate::bundle::File;
use crate::edit::Syntax;
use crate::error::Result;
use crate::hook::{index, instructions};
use crate::install::receipts::{ItemKey, Part, Site};
use crate::manifest::{Hook, HookEvent};
use crate::pack::{CapabilityId, Kind};

/// What to do about a setting that silences hooks.
const UNDO: &str = "change that, or this agent runs no hook, guardrail or verification";

/// Reports whether the agent's dispatcher would run one of the pack's hooks.
pub fn place_script(
    at: &PackInPlace<'_>,
    wiring: &mut Wiring,
    agent: &Agent,
    id: &CapabilityId,
    hook: &Hook,
) -> Result<Status> {
    let Some(hooks) = &agent.hooks else { return Ok(Status::unsupported(agent, "hooks")) };
    if let Some(why) = forms::obstacle(hook).or_else(|| hook.other_shell().and(forms::shell(hook, at.inputs.env).err()))
    {
        return Ok(Status::skipped(why));
    }
    let patterns =
        hook.pattern().into_iter().chain(hook.imported.as_ref().and_then(|imported| imported.unless.clone()));
    if hook.event.subject().is_some() && patterns.into_iter().any(|pattern| regex::Regex::new(&pattern).is_err()) {
        return Ok(Status::skipped("its matcher is not a regular expression, or uses look-around"));
    }
    let carrier = hooks.derived.get(&hook.event).filter(|_| !hooks.events.contains_key(&hook.event));
    Ok(match place(at, wiring, agent, id, carrier.map_or(hook.event, |derived| derived.at))? {
        Status::Wired { path, .. } => {
            let notes: Vec<_> =
                hooks.limits.get(&id.kind).cloned().into_iter().chain(forms::notes(hook, hooks)).collect();
            Status::Wired { path, note: (!notes.is_empty()).then(|| notes.join("; ")) }
        }
        skipped => skipped,
    })
}

/// Reports whether the agent's dispatcher, which is already registered, would run a capability on `event`.
pub fn place(
    at: &PackInPlace<'_>,
    wiring: &mut Wiring,
    agent: &Agent,
    id: &CapabilityId,
    event: HookEvent,
) -> Result<Status> {
    let Some(hooks) = &agent.hooks else { return Ok(Status::unsupported(agent, "hooks")) };
    let Some(event) = hooks.events.get(&event) else {
        return Ok(Status::skipped(format!("{} has no such event", agent.name)));
    };
    if id.kind == Kind::Instructions
        && let Some(status) = place_instructions_file(at, wiring, agent)?
    {
        return Ok(status);
    }
    let Some(registered) = at.registration(wiring, agent) else {
        return Ok(Status::skipped("its options switch all of it off"));
    };
    let (env, paths) = (at.inputs.env, at.paths(agent));
    // A global pack is wired all the same when only the project that we are in silences it.
    if at.project.is_none()
        && let Some(here) = index::project_at(env, &env.cwd)
        && let Some(cause) = silenced_by(at.inputs, hooks, Paths { project: Some(&here), ..paths })?
    {
        wiring.silenced.insert(cause, UNDO.to_owned());
    }
    Ok(match silenced_by(at.inputs, hooks, paths)?.map(Obstacle::Other).map_or(registered, Err) {
        Ok(path) => Status::Wired { path, note: hooks.limits.get(&id.kind).or(event.limit.as_ref()).cloned() },
        Err(Obstacle::Untrusted) => {
            let cause = format!("{} runs our dispatcher only once it is trusted", agent.name);
            let fix = format!(
                "run `pack use {} --review`, in a terminal or with `--yes`, or accept it in the agent's review of hooks",
                at.name_and_scope()
            );
            let status = Status::skipped(format!("{cause}; {fix}"));
            wiring.silenced.insert(cause, fix);
            status
        }
        Err(Obstacle::Other(cause)) => {
            wiring.silenced.insert(cause.clone(), UNDO.to_owned());
            Status::skipped(cause)
        }
    })
}

/// For an agent that mangles hook text, puts all the scope's instructions into one file of ours. `None` for other agents.
fn place_instructions_file(at: &PackInPlace<'_>, wiring: &mut Wiring, agent: &Agent) -> Result<Option<Status>> {
    let mut places = agent.instructions.iter().flat_map(|support| support.places(at.project.is_some()));
    let Some((place, location)) = places.find_map(|place| Some((place, at.paths(agent).locate(&place.file)?))) else {
        return Ok(None);
    };
    let path = match at.destination(&location, None)? {
        Ok(path) => path,
        Err(reason) => return Ok(Some(Status::skipped(reason))),
    };
    let key = ItemKey { path: path.clone(), part: Part::File };
    // The first pack with instructions writes those of all.
    let is_first = !wiring.is_wanted(&Site::of(Some(at.scope), location.in_project), &key);
    let text = if is_first { all_instructions(at, agent)? } else { String::new() };
    wiring.want(Some(at.scope), location.in_project, key, None, || WantedContent::file(File::from_bytes(text)));
    let destination = Requester::pack(at, agent).want_companions(wiring, place, path)?;
    Ok(Some(destination.map_or_else(Status::skipped, Status::wired)))
}

/// The instructions that the scope's packs have for `agent`.
fn all_instructions(at: &PackInPlace<'_>, agent: &Agent) -> Result<String> {
    let mut sections = Vec::new();
    for (used, pack) in at.neighbours {
        if let Some(path) = &pack.instructions
            && used.agents.iter().any(|id| **id == *agent.id)
            && pack.is_for(&agent.id)
            && !used.is_by_plugin(&agent.id, Kind::Instructions, pack)
            && !used.installed_by.contains_key(&*agent.id)
        {
            sections.push(instructions::section(&used.release, &without_imports(&pack.text_of(path)?)));
        }
    }
    Ok(sections.join("\n"))
}

/// Why the hooks that `agent` loads from a plugin would not run, which `doctor` is told too.
pub fn why_silenced(at: &PackInPlace<'_>, wiring: &mut Wiring, agent: &Agent) -> Result<Option<String>> {
    let Some(hooks) = &agent.hooks else { return Ok(None) };
    let cause = silenced_by(at.inputs, hooks, at.paths(agent))?;
    wiring.silenced.extend(cause.clone().map(|cause| (cause, UNDO.to_owned())));
    Ok(cause)
}

/// Describes the setting or variable, the user's or a repository's, that turns the agent's hooks off.
fn silenced_by(Inputs { disk, env, .. }: &Inputs<'_>, hooks: &Hooks, paths: Paths<'_>) -> Result<Option<String>> {
    let agent = &paths.agent.name;
    for setting in &hooks.silenced_by {
        let Some(location) = paths.locate(&setting.file) else { continue };
        let syntax = if ConfigPlace::syntax_of(&setting.file) == Syntax::Toml { Syntax::Toml } else { Syntax::Jsonc };
        let silences = |found: &Value| {
            *found == setting.value || found.as_array().is_some_and(|list| list.contains(&setting.value))
        };
        if disk.value_at(&disk.real_path(&location.path), syntax, &setting.keys)?.as_ref().is_some_and(silences) {
            let (name, file) = (setting.keys.join("."), env.show(&location.path));
            return Ok(Some(format!("`{name}` in `{file}` silences the hooks of {agent}")));
        }
    }
    let is_set = |name: &&String| env.var(name).is_some_and(|value| value != "0" && value != "false");
    let variable = hooks.silenced_by_variables.iter().find(is_set);
    Ok(variable.map(|name| format!("the variable {name} silences the hooks of {agent}")))
}
