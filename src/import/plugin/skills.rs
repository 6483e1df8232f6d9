//! A plugin's skills.

use std::collections::HashSet;

use super::reader::Plugin;
use crate::bundle::RelPath;
use crate::error::Result;
use crate::import::choices::ONLY_LISTED_SKILLS;
use crate::import::{skill, skill_folders};
use crate::manifest::Problems;
use crate::pack::{Format, SKILL_FILE};

/// Adds the plugin's skills to its pack.
pub fn read(plugin: &mut Plugin<'_>) -> Result<()> {
    let mut folders = listed_folders(plugin);
    // A plugin may be one skill, which then has the plugin's name.
    let mut name = None;
    if folders.is_empty() && plugin.pack.tree.get(SKILL_FILE).is_some() {
        folders.push(String::new());
        name = Some(plugin.pack.name.clone());
    }
    let mut names = HashSet::new();
    for folder in folders {
        let (label, mut found) = (format!("skill {folder}"), Problems::default());
        let skill = skill::read(&plugin.pack.tree, &folder, name.clone(), &mut found)?;
        if plugin.accept(&label, found)
            && let Some(skill) = skill
        {
            if names.insert(skill.name.clone()) {
                plugin.pack.skills.push(skill);
            } else {
                plugin.leave_out(label, format!("another of its skills is named `{}`", skill.name));
            }
        }
    }
    Ok(())
}

/// The skills' folders at or below the paths that the manifest lists.
fn listed_folders(plugin: &mut Plugin<'_>) -> Vec<String> {
    let mut places: HashSet<_> = plugin.places("skills", "skills").into_iter().collect();
    if plugin.format == Format::Claude && plugin.definition[ONLY_LISTED_SKILLS] != true {
        places.insert("skills".into());
    }
    let is_listed = |path: &&str| RelPath::folders_above(path).chain([*path]).any(|place| places.contains(place));
    skill_folders::find(plugin.pack.tree.paths().filter(is_listed)).into_iter().map(str::to_owned).collect()
}
