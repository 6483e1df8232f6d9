//! The plugins that agents have installed themselves.
//!
//! Where the agent's records name a marketplace, its own copy is switched off and ours takes over. Any other stays on in
//! its own agent, and the pack is for the rest.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::found::{Content, Found, Installed, Kind, Upstream, ref_suffix};
use super::search::Search;
use crate::adapters::Agent;
use crate::adapters::plugins::{ID_PREFIX, PluginPaths, Plugins};
use crate::edit::member_keys;
use crate::error::Result;
use crate::files;
use crate::import::choices::{self, Location};
use crate::install::originals::{ConfigEntry, Original};
use crate::install::own_plugins::installed_by_agent;
use crate::manifest::Name;
use crate::pack::Recipe;
use crate::source::{Source, folder};
use crate::state::Request;
use crate::sys::json;

pub fn find(search: &mut Search<'_>) -> Result<()> {
    for (agent, plugins) in search.agents.clone().into_iter().filter_map(|agent| Some((agent, agent.plugins.as_ref()?)))
    {
        let locate = |template: &Option<String>| Some(search.paths(agent).locate(template.as_ref()?)?.path);
        let (installs, marketplaces, holder) =
            (locate(&plugins.own.installs), locate(&plugins.own.marketplaces), locate(&plugins.own.folder));
        if let Some((installs, marketplaces)) = installs.zip(marketplaces) {
            let (installs, marketplaces) = (search.json(&installs, &["plugins"])?, search.json(&marketplaces, &[])?);
            for (id, list) in installs.as_object().into_iter().flatten() {
                list.as_array()
                    .into_iter()
                    .flatten()
                    .try_for_each(|install| add_recorded(search, agent, plugins, id, install, &marketplaces))?;
            }
        }
        // Of several versions of a plugin, the first that is added is kept.
        for folder in holder.iter().flat_map(|holder| newest_first(holder, plugins.own.depth)) {
            add_folder(search, agent, plugins, &files::real_path(&folder))?;
        }
    }
    Ok(())
}

/// The paths that are `depth` levels below `holder`. A name that is no version, such as `local`, counts as the newest.
fn newest_first(holder: &Path, depth: usize) -> Vec<PathBuf> {
    let rank = |entry: &walkdir::DirEntry| {
        let version = entry.file_name().to_str().and_then(|name| semver::Version::parse(name).ok());
        Reverse((version.is_none(), version, entry.file_name().to_owned()))
    };
    let walk = walkdir::WalkDir::new(holder).min_depth(depth).max_depth(depth).sort_by_key(rank);
    walk.into_iter().flatten().map(walkdir::DirEntry::into_path).collect()
}

fn add_recorded(
    search: &mut Search<'_>,
    agent: &Agent,
    plugins: &Plugins,
    id: &str,
    install: &Value,
    marketplaces: &Value,
) -> Result<()> {
    let Some((written, marketplace)) = id.split_once('@').filter(|(_, from)| !from.starts_with(ID_PREFIX)) else {
        return Ok(());
    };
    let in_project = install["scope"] != "user";
    let is_here = |path: &str| {
        search.project.as_ref().is_some_and(|project| [&project.root, project.main_root()].contains(&Path::new(path)))
    };
    let (Some(name), Some(folder)) = (Name::slug(written), install["installPath"].as_str().map(PathBuf::from)) else {
        return Ok(());
    };
    if (in_project && !install["projectPath"].as_str().is_some_and(is_here))
        || search.is_in_use(&search.target(in_project), &name)
    {
        return Ok(());
    }
    let (mut originals, mut installed) = (Vec::new(), Installed { folder, ..Installed::default() });
    for place in &plugins.installed {
        let location = search.paths(agent).locate(&place.file).filter(|found| found.in_project == in_project);
        let Some(path) = location.and_then(|location| search.real(&location)) else { continue };
        let keys = member_keys(&place.keys, id);
        if search.disk.value_at(&path, place.syntax(), &keys)? != Some(true.into()) {
            continue;
        } else if let Some(why) = search.obstacle(&path, in_project)? {
            search.leave(Kind::Plugin, written, &path, why);
            return Ok(());
        }
        let options = search.json(&path, &["pluginConfigs", id, "options"])?;
        let as_text = |(name, value): (&String, &Value)| (name.clone(), json::as_text(value));
        installed.options.extend(options.as_object().into_iter().flatten().map(as_text));
        let (value, replacement) = (true.into(), Some(false.into()));
        originals.push(Original::Entry(ConfigEntry {
            path,
            syntax: place.syntax(),
            lock_folder: None,
            keys,
            value,
            replacement,
        }));
    }
    // One that is off stays off.
    if !originals.is_empty() {
        (installed.upstream, installed.recipe) = upstream_in(&marketplaces[marketplace], written)
            .map_or_else(Default::default, |(it, recipe)| (Some(it), recipe));
        originals.retain(|_| installed.upstream.is_some());
        add(search, agent, name, in_project, installed, originals);
    }
    Ok(())
}

fn source_of(marketplace: &Value) -> Option<Source> {
    let field = |key: &str| marketplace["source"][key].as_str();
    let reference = ref_suffix(field("ref"));
    match field("source")? {
        "github" => Source::remote(&format!("github:{}{reference}", field("repo")?))?.ok(),
        "git" => Source::remote(&format!("git+{}{reference}", field("url")?))?.ok(),
        "directory" => files::canonical(field("path")?).ok().map(Source::Folder),
        _ => None,
    }
}

/// Where the plugin `name` comes from, by the agent's own copy of its `marketplace`.
fn upstream_in(marketplace: &Value, name: &str) -> Option<(Upstream, Recipe)> {
    let offered_by = source_of(marketplace)?;
    let all =
        choices::find(&folder::list(marketplace["installLocation"].as_str()?.as_ref(), &BTreeSet::new()).ok()?).ok()?;
    if all.is_empty() {
        return Some((Upstream::of(offered_by)?, Recipe::default()));
    }
    let choice = all.into_iter().find(|choice| choice.name == name)?;
    let request = Request { pick: Some(choice.name), ..Request::of(offered_by.clone()).ok()? };
    let source = match choice.location {
        Location::Here => offered_by,
        Location::Elsewhere { source, .. } => Source::remote(&source)?.ok()?,
        Location::Refused(_) => return None,
    };
    Some((Upstream { source, request }, choice.recipe))
}

fn add_folder(search: &mut Search<'_>, agent: &Agent, plugins: &Plugins, folder: &Path) -> Result<()> {
    let manifests =
        <crate::pack::Format as strum::IntoEnumIterator>::iter().map(|format| folder.join(format.manifest()));
    let Some(manifest) =
        [folder.join(plugins.format.manifest())].into_iter().chain(manifests).find(|path| path.is_file())
    else {
        return Ok(());
    };
    let Some(name) = search.json(&manifest, &["name"])?.as_str().and_then(Name::slug) else { return Ok(()) };
    let is_ours = search.ours.iter().any(|key| key.path.starts_with(folder) || folder.starts_with(&key.path));
    let Some(paths) = PluginPaths::new(plugins, search.paths(agent), &name).filter(|_| !is_ours) else { return Ok(()) };
    if search.is_in_use(&search.target(false), &name)
        || installed_by_agent(search.context.env, &search.disk, plugins, &paths, &name)?.is_none()
    {
        return Ok(());
    }
    if plugins.own.off.as_ref().map(|place| search.is_off(agent, place, &name)).transpose()? == Some(true) {
        search.leave(Kind::Plugin, &name, folder, "it is switched off");
        return Ok(());
    }
    let record =
        plugins.own.record.as_ref().map(|file| search.json(&folder.join(file), &[])).transpose()?.unwrap_or_default();
    let reference = ref_suffix(record["ref"].as_str());
    let source = record["source"]
        .as_str()
        .and_then(|source| Source::parse(&format!("{source}{reference}"), search.context.env).ok());
    let marketplaces =
        plugins.own.sources.as_ref().map(|place| search.at(agent, place)).transpose()?.unwrap_or_default();
    let in_marketplace = || {
        let Upstream { source, request } =
            Upstream::of(source_of(&marketplaces[folder.parent()?.file_name()?.to_str()?])?)?;
        Some(Upstream { source, request: Request { pick: Some(folder.file_name()?.to_str()?.to_owned()), ..request } })
    };
    let upstream = source.and_then(Upstream::of).or_else(in_marketplace);
    let installed = Installed { folder: folder.to_owned(), upstream, ..Installed::default() };
    add(search, agent, name, false, installed, Vec::new());
    Ok(())
}

/// Plugins of one name are one plugin, as published for each agent.
fn add(
    search: &mut Search<'_>,
    agent: &Agent,
    name: Name,
    in_project: bool,
    installed: Installed,
    originals: Vec<Original>,
) {
    let (target, agent) = (search.target(in_project), agent.id.to_string());
    if let Some(known) = search.found.iter_mut().find(|found| found.name == name && found.target.key() == target.key())
    {
        known.agents.insert(agent);
        return;
    }
    let (agents, places, content) = ([agent].into(), vec![installed.folder.clone()], Content::Folder(installed.into()));
    search.found.push(Found {
        name,
        kind: Kind::Plugin,
        target,
        agents,
        places,
        content,
        originals,
        notes: Vec::new(),
    });
}

#[cfg(test)]
mod tests {
    #[test]
    fn versions_are_compared_by_their_numbers() {
        let cache = tempfile::tempdir().unwrap();
        let folders = ["local", "1.10.0", "1.9.0"].map(|version| cache.path().join("demo").join(version));
        for folder in &folders {
            fs_err::create_dir_all(folder).unwrap();
        }
        assert_eq!(super::newest_first(cache.path(), 2), folders);
    }
}
