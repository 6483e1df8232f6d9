//! Giving an agent a pack as a plugin of its own kind, so that the agent does the rest.

mod folder;
mod language_servers;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

pub use self::folder::Contents;
pub use super::descriptor::Plugins;
use super::descriptor::Setting;
use super::templates::map_strings;
use super::{Location, Paths};
use crate::pack::{Kind, Pack};
use crate::state::Project;
use crate::sys::Digest;

impl Plugins {
    /// Whether `pack` is a plugin that was written for this agent.
    pub fn is_own(&self, pack: &Pack) -> bool {
        pack.format == self.format && pack.plugin.is_some()
    }

    /// The kinds of `pack` that the agent can load in a plugin.
    pub fn kinds_of(&self, pack: &Pack) -> BTreeSet<Kind> {
        let kinds = if self.is_own(pack) { &self.takes } else { &self.takes_from_any };
        kinds.iter().copied().filter(|kind| !pack.capabilities_of(*kind).is_empty()).collect()
    }

    pub fn settings(&self, project: Option<&Project>) -> &[Setting] {
        if project.is_some() { &self.project } else { &self.user }
    }
}

/// Fills in the templates of `Plugins` for one pack in one place.
pub struct PluginPaths<'a> {
    paths: Paths<'a>,
    name: &'a str,
    id: String,
    /// Filled in for `{folder}`.
    pub folder: PathBuf,
}

impl<'a> PluginPaths<'a> {
    /// `None` if the folder's template cannot be located.
    pub fn new(plugins: &Plugins, paths: Paths<'a>, name: &'a str) -> Option<Self> {
        let id = id_at(paths, name, paths.project.map(|project| &*project.root));
        Self::with_id(plugins, paths, name, id)
    }

    /// For the plugin whose folder is `folder`. `None` if that is no plugin's folder.
    pub fn of_folder(plugins: &Plugins, paths: Paths<'a>, name: &'a str, folder: &Path) -> Option<Self> {
        let last = folder.file_name()?.to_str()?;
        let id = last.get(last.rfind(ID_PREFIX)?..)?.to_owned();
        Self::with_id(plugins, paths, name, id).filter(|found| crate::files::real_path(&found.folder) == folder)
    }

    fn with_id(plugins: &Plugins, paths: Paths<'a>, name: &'a str, id: String) -> Option<Self> {
        let mut filler = Self { paths, name, id, folder: PathBuf::new() };
        filler.folder = filler.locate(&plugins.folder)?.path;
        Some(filler)
    }

    fn fill_own(&self, template: &str) -> String {
        template
            .replace("{name}", self.name)
            .replace("{id}", &self.id)
            .replace("{global_id}", &id_at(self.paths, self.name, None))
    }

    pub fn fill(&self, template: &str) -> String {
        match template {
            "{folder}" => self.folder.to_string_lossy().into_owned(),
            _ => self.paths.fill(&self.fill_own(template)),
        }
    }

    pub fn fill_keys(&self, keys: &[String]) -> Vec<String> {
        keys.iter().map(|key| self.fill(key)).collect()
    }

    pub fn fill_value(&self, template: &Value) -> Value {
        map_strings(template, &|text| self.fill(text).into())
    }

    pub fn locate(&self, template: &str) -> Option<Location> {
        self.paths.locate(&self.fill_own(template))
    }
}

/// How the id of each plugin of ours starts.
pub const ID_PREFIX: &str = "pack-";

fn id_at(paths: Paths<'_>, name: &str, root: Option<&Path>) -> String {
    let (data, root) = (paths.env.dirs.data.display(), root.unwrap_or(Path::new("")).display());
    format!("{ID_PREFIX}{}", Digest::of(format!("{data}\n{root}\n{name}")).short())
}
