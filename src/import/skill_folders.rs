//! A repository with no manifest: one pack of all the skills in it.

use semver::Version;

use crate::bundle::Tree;
use crate::error::{Code, Error, Result};
use crate::manifest::{Level, Manifest, Name, Problems};
use crate::pack::{Pack, SKILL_FILE, Skill};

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
    let is_nested = |folder: &str| {
        let mut above =
            folder.match_indices('/').map(|(end, _)| &folder[..end]).chain((!folder.is_empty()).then_some(""));
        above.any(|parent| folders.binary_search(&parent).is_ok())
    };
    folders.iter().copied().filter(|folder| !is_nested(folder)).collect()
}

pub fn read(tree: Tree, name: Name, version: Version, problems: &mut Problems) -> Result<Pack> {
    let mut folders = find(tree.files.keys().map(|path| &**path));
    if folders.is_empty() {
        return Err(Error::new(Code::InvalidPack, format!("there is no manifest and no `{SKILL_FILE}` in it"))
            .hint("if the pack is in a subfolder, name that folder; `pack new` starts a pack"));
    }
    // Of two skills with one name, the published copy beats one in an agent's own hidden folder.
    folders.sort_by_key(|folder| (folder.starts_with('.'), !folder.starts_with("skills/")));
    let mut skills: Vec<Skill> = Vec::new();
    for folder in folders {
        let mut found = Problems::default();
        let mut skill = Skill::read(&tree, folder, None, &mut found)?;
        if skill.is_none() && folder.is_empty() {
            found = Problems::default();
            skill = Skill::read(&tree, folder, Some(name.clone()), &mut found)?;
        }
        let is_taken = |name: &Name| skills.iter().find(|earlier| earlier.name == *name);
        if let Some(earlier) = skill.as_ref().and_then(|skill| is_taken(&skill.name)) {
            let clash = format!("`{}` has the name `{}` too", earlier.folder, earlier.name);
            let qualified = qualified_name(folder, &earlier.name).filter(|name| is_taken(name).is_none());
            let outcome = qualified.as_ref().map_or("left out".to_owned(), |name| format!("installed as `{name}`"));
            problems.add(Level::Warning, &Skill::file_in(folder), 1, format!("{outcome}, since {clash}"));
            found = Problems::default();
            skill = qualified
                .map(|name| Skill::read(&tree, folder, Some(name), &mut Problems::default()))
                .transpose()?
                .flatten();
        }
        problems.0.extend(found.0);
        skills.extend(skill);
    }
    let manifest = Manifest { name: name.to_string(), ..Manifest::default() };
    Ok(Pack { skills, ..Pack::new(crate::pack::Format::Skills, name, version, manifest, tree) })
}

/// `chat-access` for `plugins/chat/skills/access`. `None` for a copy in an agent's own hidden folder.
fn qualified_name(folder: &str, name: &str) -> Option<Name> {
    let owner = folder.rsplit('/').find(|part| !["skills", name].contains(part))?;
    Name::slug(&format!("{owner}-{name}")).filter(|_| !folder.split('/').any(|part| part.starts_with('.')))
}
