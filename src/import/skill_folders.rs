//! A repository with no manifest: one pack of all the skills in it.

use std::collections::HashMap;

use semver::Version;

use super::skill;
use crate::bundle::{RelPath, Tree};
use crate::error::{Code, Error, Result};
use crate::manifest::{Level, Manifest, Name, Problems};
use crate::pack::{Format, Pack, SKILL_FILE, Skill};

const NEVER_SEARCHED: [&str; 3] = ["node_modules", "__pycache__", ".venv"];

/// The folders that hold a `SKILL.md` and are not inside another skill, sorted.
pub fn find<'a>(paths: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let folder_of = |path: &'a str| match path.strip_suffix(SKILL_FILE)? {
        "" => Some(""),
        folder => folder.strip_suffix('/'),
    };
    let is_searched = |folder: &&str| !folder.split('/').any(|part| NEVER_SEARCHED.contains(&part));
    let mut folders: Vec<_> = paths.filter_map(folder_of).filter(is_searched).collect();
    folders.sort_unstable();
    let is_nested = |folder: &str| RelPath::folders_above(folder).any(|parent| folders.binary_search(&parent).is_ok());
    folders.iter().copied().filter(|folder| !is_nested(folder)).collect()
}

/// Reads every skill in `tree`, as the pack `name`.
pub fn read(tree: Tree, name: Name, version: Version, problems: &mut Problems) -> Result<Pack> {
    let mut folders = find(tree.paths());
    if folders.is_empty() {
        return Err(Error::new(Code::InvalidPack, format!("there is no manifest and no `{SKILL_FILE}` in it"))
            .hint("if the pack is in a subfolder, name that folder; `pack new` starts a pack"));
    }
    // Of two skills with one name, the published copy beats one in an agent's own hidden folder.
    folders.sort_by_key(|folder| (folder.starts_with('.'), !folder.starts_with("skills/")));
    let mut skills = Vec::new();
    let mut folder_by_name: HashMap<Name, &str> = HashMap::new();
    for folder in folders {
        let (mut skill, found) = read_one(&tree, folder, &name)?;
        if let Some((taken, earlier)) = skill.as_ref().and_then(|skill| folder_by_name.get_key_value(&skill.name)) {
            let qualified = qualified_name(folder, taken).filter(|name| !folder_by_name.contains_key(name));
            let outcome = qualified.as_ref().map_or("left out".to_owned(), |name| format!("installed as `{name}`"));
            let message = format!("{outcome}, since `{earlier}` has the name `{taken}` too");
            problems.add(Level::Warning, &Skill::file_in(folder), 1, message);
            skill = match qualified {
                Some(name) => skill::read(&tree, folder, Some(name), &mut Problems::default())?,
                None => None,
            };
        } else {
            problems.append(found);
        }
        if let Some(skill) = skill {
            folder_by_name.insert(skill.name.clone(), folder);
            skills.push(skill);
        }
    }
    let manifest = Manifest { name: name.to_string(), ..Manifest::default() };
    Ok(Pack { skills, ..Pack::new(Format::Skills, name, version, manifest, tree) })
}

/// Reads one skill, with its problems apart. A nameless skill at the top takes the pack's name.
fn read_one(tree: &Tree, folder: &str, pack_name: &Name) -> Result<(Option<Skill>, Problems)> {
    let mut problems = Problems::default();
    let mut skill = skill::read(tree, folder, None, &mut problems)?;
    if skill.is_none() && folder.is_empty() {
        problems = Problems::default();
        skill = skill::read(tree, folder, Some(pack_name.clone()), &mut problems)?;
    }
    Ok((skill, problems))
}

/// A second name for a skill whose own is taken: `chat-access` for `plugins/chat/skills/access`.
/// `None` for a copy in an agent's own hidden folder.
fn qualified_name(folder: &str, name: &str) -> Option<Name> {
    let owner = folder.rsplit('/').find(|part| !["skills", name].contains(part))?;
    Name::slug(&format!("{owner}-{name}")).filter(|_| !folder.split('/').any(|part| part.starts_with('.')))
}
