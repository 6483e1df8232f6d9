//! A pack that an agent loads as a plugin: its folder, and the settings that switch that on.

use std::path::{Path, PathBuf};

use super::configs::Requester;
use super::hooks;
use super::inputs::{Inputs, PackInPlace};
use super::model::{Status, WantedContent, Wiring};
use crate::adapters::plugins::{Contents, PluginPaths, Plugins};
use crate::adapters::{Agent, Paths};
use crate::edit::member_keys;
use crate::error::Result;
use crate::install::config_file::ConfigFile;
use crate::install::receipts::{ItemKey, Part};
use crate::install::target::current_project;
use crate::pack::{Capability, Kind};
use crate::state::Placeholders;

/// Wires the plugin with these approved capabilities. Returns its path, or why the agent does not load it.
pub fn place(
    at: &PackInPlace<'_>,
    wiring: &mut Wiring,
    agent: &Agent,
    capabilities: &[Capability<'_>],
) -> Result<Result<PathBuf, String>> {
    let Some((plugins, paths)) = located(at, agent) else {
        return Ok(Err(format!("pack knows no way to give {} plugins", agent.name)));
    };
    let mut settings = Vec::new();
    for setting in plugins.settings(at.project) {
        let Some(location) = paths.locate(&setting.file) else { continue };
        match at.destination(&location, None)? {
            Ok(path) => settings.push((setting, path, location.in_project)),
            Err(reason) => return Ok(Err(reason)),
        }
    }
    let mut fault = None;
    for (setting, path, in_project) in settings {
        fault = fault.or(Requester::pack(at, agent).check_readable(wiring, &path, setting.syntax())?);
        if in_project && at.project.is_some_and(|project| project.checkout.is_none()) {
            let step = format!("start {} in this very folder; outside git it loads no plugin from above", agent.name);
            at.tell_user(wiring, step);
        }
        if in_project {
            at.configs.borrow_mut().insert(path.clone());
        }
        let key = ItemKey { path, part: Part::Entry(paths.fill_keys(&setting.keys)) };
        let content = || WantedContent::Entry(ConfigFile::new(setting.syntax()), paths.fill_value(&setting.value));
        at.want(wiring, in_project, key, content);
    }
    let launch = &|kind, name: &str| at.pointer.launch(at.used.name(), kind, name, &agent.id, at.scope.folder());
    let placeholders = &Placeholders::for_own_agent(&at.inputs.env.dirs, at.used, at.pack)?;
    let contents = Contents { agent, plugins, paths: &paths, pack: at.pack, placeholders, launch };
    let (files, path) = (contents.files(capabilities)?, at.inputs.disk.real_path(&paths.folder));
    at.want(wiring, false, ItemKey { path: path.clone(), part: Part::Folder }, || WantedContent::Files(files));
    if let Some(step) = plugins.project_step.as_ref().filter(|_| at.project.is_some()) {
        at.tell_user(wiring, step.clone());
    }
    if capabilities.iter().any(|capability| capability.kind() == Kind::Hook) {
        note_if_switched_off(at, wiring, agent, plugins, &paths)?;
    }
    Ok(fault.map_or(Ok(path), Err))
}

/// Tells `doctor` if a file of the current project switches off the hooks of a global plugin, with no use in its place.
fn note_if_switched_off(
    at: &PackInPlace<'_>,
    wiring: &mut Wiring,
    agent: &Agent,
    plugins: &Plugins,
    own: &PluginPaths<'_>,
) -> Result<()> {
    let Inputs { env, state, disk, .. } = at.inputs;
    let here = at.project.is_none().then(|| current_project(env, state)).flatten();
    let Some(here) = here.filter(|here| state.find_use(&here.key, at.used.name()).is_none()) else { return Ok(()) };
    let paths = Paths { project: Some(&here), ..at.paths(agent) };
    for place in &plugins.installed {
        let Some(location) = paths.locate(&place.file).filter(|found| found.in_project) else { continue };
        let keys = member_keys(&place.keys, &own.fill("{name}@{id}"));
        if disk.value_at(&disk.real_path(&location.path), place.syntax(), &keys)? == Some(false.into()) {
            let (file, name) = (env.show(&location.path), at.used.name());
            let cause = format!("`{}` in `{file}` switches off {name} and its hooks in {}", keys.join("."), agent.name);
            wiring.silenced.insert(cause, "take that entry out".to_owned());
        }
    }
    Ok(())
}

/// The status of one capability of a plugin that is at `path`.
pub fn status(at: &PackInPlace<'_>, wiring: &mut Wiring, agent: &Agent, kind: Kind, path: &Path) -> Result<Status> {
    let silence = if kind == Kind::Hook { hooks::why_silenced(at, wiring, agent)? } else { None };
    Ok(silence.map_or_else(|| Status::wired(path.to_owned()), Status::skipped))
}

/// Why an agent whose plugin this is gets a translation instead.
pub fn why_translated(at: &PackInPlace<'_>, agent: &Agent) -> Option<String> {
    let plugins = agent.plugins.as_ref().filter(|plugins| !plugins.kinds_of(at.pack).is_empty())?;
    let setting = plugins.project.first().filter(|_| !at.used.by_plugin.contains_key(&*agent.id))?;
    Some(format!("git tracks `{}`, so {} cannot be given a plugin here", setting.file, agent.name))
}

/// Whether an agent that has this pack's skills in a plugin would find them again in `folder`.
pub fn would_double_skills(at: &PackInPlace<'_>, folder: &Path) -> bool {
    let ids = at.used.by_plugin.keys().filter(|id| at.used.is_by_plugin(id, Kind::Skill, at.pack));
    ids.filter_map(|id| at.inputs.agents.get(id).ok()).any(|agent| {
        let templates = agent.skills.iter().flat_map(|skills| skills.project.iter().chain(&skills.user));
        templates.filter_map(|template| at.paths(agent).locate(template)).any(|found| found.path == folder)
    })
}

fn located<'a>(at: &PackInPlace<'a>, agent: &'a Agent) -> Option<(&'a Plugins, PluginPaths<'a>)> {
    let plugins = agent.plugins.as_ref()?;
    Some((plugins, PluginPaths::new(plugins, at.paths(agent), at.used.name())?))
}
