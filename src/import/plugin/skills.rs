//! A plugin's skills.

use std::collections::HashSet;

use super::reader::Plugin;
use crate::bundle::RelPath;
use crate::error::Result;
use crate::import::choices::ONLY_LISTED_SKILLS;
use crate::import::{skill, skill_folders};
use crate::pack::{Format, SKILL_FILE, Skill};

/// Adds the plugin's skills to its pack, and names what else in it looks like one.
pub fn read(plugin: &mut Plugin<'_>) -> Result<()> {
    let mut folders = listed_folders(plugin);
    // A marketplace gives the rest to its other entries.
    let takes_all = plugin.definition[ONLY_LISTED_SKILLS] != true;
    let (mut name, mut is_listed) = (None, true);
    if plugin.format == Format::Apm && plugin.pack.tree.get(SKILL_FILE).is_some() {
        folders.insert(0, String::new());
    } else if folders.is_empty() && plugin.pack.tree.get(SKILL_FILE).is_some() {
        // A plugin may be one skill, which then has the plugin's name.
        folders.push(String::new());
        name = Some(plugin.pack.name.clone());
    } else if folders.is_empty() && takes_all && ![Format::Gemini, Format::AgentPlugin].contains(&plugin.format) {
        // Its author has put them somewhere else, such as beside its commands.
        let found = skill_folders::find(plugin.pack.tree.paths());
        folders = found.into_iter().filter(|folder| !skill_folders::is_aside(folder)).map(str::to_owned).collect();
        is_listed = false;
        if let Some(manifest) = plugin.definition.as_object_mut().filter(|_| !folders.is_empty()) {
            // Its own agent must be told where they are.
            manifest.insert("skills".into(), folders.iter().map(|folder| format!("./{folder}")).collect());
        }
    }
    let mut names = HashSet::new();
    let sorted: Vec<_> = folders.iter().map(String::as_str).collect();
    for folder in &folders {
        let (tree, label) = (&plugin.pack.tree, format!("skill {folder}"));
        let (mut skill, mut found) = skill_folders::read_one(tree, folder, &sorted, name.clone(), &plugin.pack.name)?;
        if let Some(taken) = skill.as_ref().map(|skill| &skill.name).filter(|name| names.contains(*name))
            && let Some(other) = skill_folders::qualified_name(folder, taken)
        {
            skill = skill::read_among(tree, folder, &sorted, Some(other), &mut found)?;
        }
        if plugin.accept(&label, found)
            && let Some(skill) = skill
        {
            if names.insert(skill.name.clone()) {
                // Its own agent loads whatever a plugin lists.
                plugin.pack.skills.push(Skill { is_internal: skill.is_internal && !is_listed, ..skill });
            } else {
                plugin.leave_out(label, format!("another of its skills is named `{}`", skill.name));
            }
        }
    }
    if takes_all {
        warn_of_others(plugin, &folders);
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
    let mut folders = skill_folders::find(plugin.pack.tree.paths().filter(is_listed));
    // A `SKILL.md` in a folder of skills hides none of them, and nor does a skill hide one that is listed itself.
    let all = skill_folders::all(plugin.pack.tree.paths().filter(is_listed));
    let is_in_place = |folder: &&str| {
        folder.rsplit_once('/').is_some_and(|(above, _)| places.contains(above) && above.ends_with("skills"))
    };
    folders.extend(all.into_iter().filter(|folder| places.contains(*folder) || is_in_place(folder)));
    folders.sort_unstable();
    folders.dedup();
    folders.into_iter().map(str::to_owned).collect()
}

/// Names the skills in the plugin's files that are not in `taken`, nor copies of those for another agent.
fn warn_of_others(plugin: &mut Plugin<'_>, taken: &[String]) {
    fn last_part(folder: &str) -> &str {
        folder.rsplit('/').next().unwrap_or_default()
    }
    let names: HashSet<_> = taken.iter().map(|folder| last_part(folder)).collect();
    let mut others = skill_folders::all(plugin.pack.tree.paths());
    others.retain(|folder| !names.contains(last_part(folder)));
    let is_part = |folder: &&str| taken.iter().any(|around| RelPath::is_within(folder, around));
    let (parts, others): (Vec<_>, Vec<_>) = others.into_iter().partition(is_part);
    skill_folders::warn_of_parts(&parts, plugin.problems);
    let advice = "`--format skills` takes a source's skills instead";
    skill_folders::warn_of_others(&others, "which the plugin does not list", advice, plugin.problems);
}
