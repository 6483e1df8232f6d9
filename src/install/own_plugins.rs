//! Telling whether an agent has installed a plugin by itself.

use std::collections::BTreeMap;

use super::disk_view::{Disk, DiskView};
use crate::adapters::plugins::{ID_PREFIX, PluginPaths, Plugins};
use crate::error::Result;
use crate::files;
use crate::sys::Env;

/// The file which shows that the agent has installed the plugin `name` by itself, and has it on.
pub fn installed_by_agent(
    env: &Env,
    disk: &DiskView,
    plugins: &Plugins,
    paths: &PluginPaths<'_>,
    name: &str,
) -> Result<Option<String>> {
    let mut switches = BTreeMap::new();
    for place in &plugins.installed {
        let Some(location) = paths.locate(&place.file).filter(|found| files::occupied(&found.path)) else { continue };
        if place.keys.is_empty() {
            return Ok(Some(env.show(&location.path)));
        }
        let listed = disk.value_at(&disk.real_path(&location.path), place.syntax(), &place.keys)?.unwrap_or_default();
        let is_theirs =
            |id: &str| id.split_once('@').is_some_and(|(own, source)| own == name && !source.starts_with(ID_PREFIX));
        for (id, value) in listed.as_object().into_iter().flatten().filter(|(id, _)| is_theirs(id)) {
            let is_on = *value != false && value["enabled"] != false;
            // A repository may name a plugin that this user has never installed, so its files can only switch one off.
            if !is_on || !location.in_project || !disk.is_tracked(&location.path)? {
                switches.insert(id.clone(), is_on.then(|| env.show(&location.path)));
            }
        }
    }
    Ok(switches.into_values().flatten().next())
}
