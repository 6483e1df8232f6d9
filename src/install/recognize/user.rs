//! Our wiring in the agents' own folders. It is known by the data folder that each pointer names.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Finder, copies};
use crate::adapters::{Companion, ConfigPlace, Hooks, Paths, Pointer, trust};
use crate::edit::{Syntax, member_keys};
use crate::error::Result;
use crate::files;
use crate::install::receipts::{ConfigFile, FileReceipt, ItemKey, Part, Receipt, find_element, has_marker};
use crate::manifest::MAX_BYTES;
use crate::state::{Project, ScopeKey};

/// Finds what was wired for `project`; or with none, for the global scope and for all scopes.
pub(super) fn find(finder: &mut Finder<'_>, project: Option<&Project>) -> Result<()> {
    let (context, pointer) = (finder.context, Pointer::new(finder.context.env, None)?);
    for agent in context.agents.all() {
        let paths = Paths { agent, env: context.env, project, variables: None };
        finder.holder = None;
        let mut has_other_home = false;
        if let Some(hooks) = agent.hooks.as_ref().filter(|_| project.is_none()) {
            has_other_home |= dispatcher(finder, paths, hooks, &pointer)?;
        }
        finder.holder = Some(project.map_or(ScopeKey::Global, |project| project.key.clone()));
        for place in agent.mcp.iter().flat_map(|mcp| if project.is_some() { &mcp.project } else { &mcp.user }) {
            has_other_home |= servers(finder, paths, place)?;
        }
        let kinds = [&agent.instructions, &agent.subagents, &agent.commands].into_iter().flatten();
        for place in kinds.flat_map(|places| places.places(project.is_some())).filter(|_| !has_other_home) {
            drop_in_files(finder, paths, place)?;
        }
    }
    Ok(())
}

/// The real path of a file outside any project, if it is there.
fn locate(finder: &Finder<'_>, paths: Paths<'_>, template: &str) -> Option<PathBuf> {
    let location = paths.locate(template).filter(|found| !found.in_project && found.path.exists())?;
    Some(finder.disk.real_path(&location.path))
}

/// Returns whether the agent also calls a `pack` with another data folder.
fn dispatcher(finder: &mut Finder<'_>, paths: Paths<'_>, hooks: &Hooks, pointer: &Pointer) -> Result<bool> {
    if let Some(path) = hooks.plugin.as_ref().and_then(|plugin| locate(finder, paths, plugin))
        && files::read_text(&path, MAX_BYTES).is_ok_and(|text| pointer.is_own_plugin(&text))
    {
        let files = [(String::new(), FileReceipt::of(&path)?)].into();
        finder.claim(ItemKey { path, part: Part::File }, Receipt { files, ..Receipt::default() });
    }
    let Some((place, location)) = hooks.place.as_ref().and_then(|place| Some((place, paths.locate(&place.file)?)))
    else {
        return Ok(false);
    };
    let (path, file) =
        (finder.disk.real_path(&location.path), ConfigFile::of_hooks(hooks, place, paths, &location.path));
    let (mut has_ours, mut has_other_home) = (false, false);
    for event in hooks.events.values() {
        let keys = member_keys(&place.keys, &event.name);
        let Some(Value::Array(list)) = finder.read(&path, &file, &keys)? else { continue };
        let marker = hooks.marker(pointer, &paths.agent.id, event);
        let ours = find_element(&list, &marker);
        let any = format!("hook {} {} --home ", paths.agent.id, event.name);
        has_other_home |= list.iter().enumerate().any(|(at, element)| Some(at) != ours && has_marker(element, &any));
        let Some(position) = ours else { continue };
        has_ours = true;
        finder.claim_entry_and_file(&path, &file, Part::Element(keys, marker), &list[position]);
        if let Some(trusted) = &file.trust {
            let name = format!("{}{position}:0", trust::key_prefix(&trusted.hooks_file, &event.name));
            let keys = member_keys(&trust::TABLE.map(str::to_owned), &name);
            let (entry, config) =
                (trust::entry(&event.name, &list[position]["hooks"][0]), ConfigFile::new(Syntax::Toml));
            if finder
                .read(&trusted.path, &config, &keys)?
                .is_some_and(|found| found["trusted_hash"] == entry["trusted_hash"])
            {
                finder.claim_entry_and_file(&trusted.path, &config, Part::Position(keys), &entry);
            }
        }
    }
    if has_ours && !has_other_home {
        companions(finder, paths, place)?;
    }
    Ok(has_other_home)
}

/// Returns whether a server there is that of a `pack` with another data folder.
fn servers(finder: &mut Finder<'_>, paths: Paths<'_>, place: &ConfigPlace) -> Result<bool> {
    let (Some(mcp), Some(path)) = (&paths.agent.mcp, locate(finder, paths, &place.file)) else { return Ok(false) };
    let (file, parent) = (ConfigFile::at(place, paths), paths.fill_keys(&place.keys));
    let servers = finder.read(&path, &file, &parent)?.unwrap_or_default();
    let pointers = servers
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(name, value)| Some((name, value, mcp.pointer_in(value)?)));
    let (ours, others): (Vec<_>, Vec<_>) = pointers.partition(|(.., pointer)| pointer.home == paths.env.dirs.data);
    for (name, value, _) in &ours {
        let keys = member_keys(&parent, name);
        finder.claim_entry_and_file(&path, &file, Part::Entry(keys), value);
    }
    if !ours.is_empty() && others.is_empty() {
        companions(finder, paths, place)?;
    }
    Ok(!others.is_empty())
}

/// Claims our untouched files in a drop-in of ours, such as an extension, which its companions show it to be.
fn drop_in_files(finder: &mut Finder<'_>, paths: Paths<'_>, place: &ConfigPlace) -> Result<()> {
    let Some(location) = paths.locate(&place.file).filter(|_| place.needs.is_some() && place.keys.is_empty()) else {
        return Ok(());
    };
    let found: Vec<_> = match location.path.parent().filter(|_| place.file.contains("{name}")) {
        Some(folder) => folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect(),
        None => vec![location.path],
    };
    for path in found.iter().filter(|path| path.is_file()).map(|path| finder.disk.real_path(path)).collect::<Vec<_>>() {
        let files = copies::untouched(&path);
        if !files.is_empty() && companions(finder, paths, place)? {
            finder.claim(ItemKey { path, part: Part::File }, Receipt { files, ..Receipt::default() });
        }
    }
    Ok(())
}

/// Claims the companion entries of `place`, if they are all as we write them. Returns whether they are.
fn companions(finder: &mut Finder<'_>, paths: Paths<'_>, place: &ConfigPlace) -> Result<bool> {
    let mut found = Vec::new();
    for companion in paths.agent.companions_of(place) {
        let Companion::Entry { file, keys, value, seed } = companion else { continue };
        let Some(path) = locate(finder, paths, file) else { return Ok(false) };
        let (config, keys, value) =
            (ConfigFile::of_companion(seed.as_ref(), paths), paths.fill_keys(keys), paths.fill_value(value));
        if finder.read(&path, &config, &keys)?.as_ref() != Some(&value) || !has_seed(finder, &path, &config)? {
            return Ok(false);
        }
        found.push((path, config, keys, value));
    }
    for (path, config, keys, value) in found {
        finder.claim_entry_and_file(&path, &config, Part::Entry(keys), &value);
    }
    Ok(true)
}

fn has_seed(finder: &Finder<'_>, path: &Path, config: &ConfigFile) -> Result<bool> {
    for (name, value) in config.seed.as_object().into_iter().flatten() {
        if finder.read(path, config, std::slice::from_ref(name))?.as_ref() != Some(value) {
            return Ok(false);
        }
    }
    Ok(true)
}
