//! A repository with no manifest: one pack of all the skills in it.

use std::collections::HashMap;

use semver::Version;

use super::skill;
use crate::bundle::{RelPath, Tree};
use crate::error::{Code, Error, Result};
use crate::manifest::{Level, Manifest, Name, Problem, Problems};
use crate::pack::{Format, LeftOut, Pack, SKILL_FILE, Skill};
use crate::text;

/// How many folders a warning names.
const MAX_SHOWN: usize = 3;

const NEVER_SEARCHED: [&str; 3] = ["node_modules", "__pycache__", ".venv"];

/// Below these, a `SKILL.md` is a sample or a part of something else, unless it is all that a source has.
const MATERIAL: [&str; 12] = [
    "assets",
    "docs",
    "evals",
    "example",
    "examples",
    "fixtures",
    "references",
    "scripts",
    "template",
    "templates",
    "test",
    "tests",
];

/// Every folder that holds a `SKILL.md`, sorted.
pub fn all<'a>(paths: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let folder_of = |path: &'a str| match path.strip_suffix(SKILL_FILE)? {
        "" => Some(""),
        folder => folder.strip_suffix('/'),
    };
    let is_searched = |folder: &&str| !folder.split('/').any(|part| NEVER_SEARCHED.contains(&part));
    let mut folders: Vec<_> = paths.filter_map(folder_of).filter(is_searched).collect();
    folders.sort_unstable();
    folders
}

/// The nearest of the sorted `folders` above `folder`.
fn holder<'a>(folders: &[&str], folder: &'a str) -> Option<&'a str> {
    RelPath::folders_above(folder).filter(|above| folders.binary_search(above).is_ok()).last()
}

/// The folders that hold a `SKILL.md` and are not inside another skill, sorted.
pub fn find<'a>(paths: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let folders = all(paths);
    folders.iter().copied().filter(|folder| holder(&folders, folder).is_none()).collect()
}

/// Whether `folder` is one in which a repository keeps samples or tests, or an agent its own copies.
pub fn is_aside(folder: &str) -> bool {
    let mut above = folder.rsplit('/').skip(1);
    folder.starts_with('.') || above.any(|part| MATERIAL.contains(&part))
}

/// The folders that are each a skill, sorted. A skill at the top hides no other, nor does any hide those in its `skills`.
fn distinct<'a>(all: &[&'a str]) -> Vec<&'a str> {
    let is_distinct = |folder: &&str| match holder(all, folder) {
        None => true,
        Some("") => folder.starts_with('.') || folder.starts_with("skills/") || !is_aside(folder),
        Some(holder) => folder[holder.len()..].starts_with("/skills/"),
    };
    all.iter().copied().filter(is_distinct).collect()
}

/// One warning for all of `folders`, which look like skills and are not installed as such. `why` ends it.
pub fn describe_others(folders: &[&str], why: &str) -> String {
    let files: Vec<_> = folders.iter().map(|folder| format!("`{}`", Skill::file_in(folder))).collect();
    format!("not installed: {}, {why}", text::some_of(&files, MAX_SHOWN))
}

/// Warns of `folders`, if there are any, with the reason `why` and then `advice`. Its short form counts many by a pattern.
pub fn warn_of_others(folders: &[&str], why: &str, advice: &str, problems: &mut Problems) {
    let Some(first) = folders.first() else { return };
    let message = describe_others(folders, &format!("{why}; {advice}"));
    let brief = match folders.len() {
        ..=MAX_SHOWN => message.clone(),
        count => format!("not installed: {count} of `{}`, {why}", pattern_of(folders)),
    };
    problems.0.push(Problem {
        level: Level::Warning,
        file: Skill::file_in(first),
        line: 1,
        message,
        brief: Some(brief),
    });
}

/// A glob that matches all of `folders`, such as `skills/*/upstream`.
fn pattern_of(folders: &[&str]) -> String {
    let split: Vec<Vec<_>> = folders.iter().map(|folder| folder.split('/').collect()).collect();
    let Some(first) = split.first() else { return String::new() };
    let shared = |at: usize| split.iter().all(|parts| parts.get(at) == first.get(at)).then_some(first[at]);
    if split.iter().all(|parts| parts.len() == first.len()) {
        return text::join((0..first.len()).map(|at| shared(at).unwrap_or("*")), "/");
    }
    text::join((0..first.len()).map_while(shared).chain(["**"]), "/")
}

/// Names the `folders` that look like skills, and are installed only as a part of the skill around each.
pub fn warn_of_parts(folders: &[&str], problems: &mut Problems) {
    warn_of_others(
        folders,
        "which belong to other skills",
        "name such a folder as the source to take it alone",
        problems,
    );
}

/// Reads every skill in `tree`, as the pack `name`.
pub fn read(tree: Tree, name: Name, version: Version, problems: &mut Problems) -> Result<Pack> {
    let all = all(tree.paths());
    if all.is_empty() {
        return Err(Error::new(Code::InvalidPack, format!("there is no manifest and no `{SKILL_FILE}` in it"))
            .hint("if the pack is in a subfolder, name that folder; `pack new` starts a pack"));
    }
    let sorted = distinct(&all);
    let parts: Vec<_> = all.iter().copied().filter(|folder| sorted.binary_search(folder).is_err()).collect();
    warn_of_parts(&parts, problems);
    let mut folders = sorted.clone();
    // Of two skills with one name, the published copy beats one in an agent's own hidden folder.
    folders.sort_by_key(|folder| (folder.starts_with('.'), !folder.starts_with("skills/")));
    let (mut skills, mut faults) = (Vec::new(), Problems::default());
    let mut folder_by_name: HashMap<Name, &str> = HashMap::new();
    for folder in folders {
        let (mut skill, found) = read_one(&tree, folder, &sorted, None, &name)?;
        if found.first_error().is_some() {
            faults.append(found);
            continue;
        } else if let Some((taken, earlier)) =
            skill.as_ref().and_then(|skill| folder_by_name.get_key_value(&skill.name))
        {
            let qualified = qualified_name(folder, taken).filter(|name| !folder_by_name.contains_key(name));
            let outcome = qualified.as_ref().map_or("left out".to_owned(), |name| format!("installed as `{name}`"));
            let message = format!("{outcome}, since `{earlier}` has the name `{taken}` too");
            problems.add(Level::Warning, &Skill::file_in(folder), 1, message);
            skill = match qualified {
                Some(name) => skill::read_among(&tree, folder, &sorted, Some(name), &mut Problems::default())?,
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
    // A skill that cannot be read costs only itself, though its publisher cannot sign it.
    let mut left_out = Vec::new();
    for fault in faults.0.iter_mut().filter(|fault| fault.level == Level::Error && !skills.is_empty()) {
        fault.level = Level::Strict;
        left_out.push(LeftOut { name: format!("skill {}", fault.file), reason: fault.message.clone() });
    }
    problems.append(faults);
    let manifest = Manifest { name: name.to_string(), ..Manifest::default() };
    Ok(Pack { skills, left_out, ..Pack::new(Format::Skills, name, version, manifest, tree) })
}

/// Reads one skill, with its problems apart. A nameless skill at the top takes the pack's name.
pub fn read_one(
    tree: &Tree,
    folder: &str,
    folders: &[&str],
    listed_name: Option<Name>,
    pack_name: &Name,
) -> Result<(Option<Skill>, Problems)> {
    let mut problems = Problems::default();
    let mut skill = skill::read_among(tree, folder, folders, listed_name, &mut problems)?;
    if skill.is_none() && folder.is_empty() {
        problems = Problems::default();
        skill = skill::read_among(tree, folder, folders, Some(pack_name.clone()), &mut problems)?;
    }
    Ok((skill, problems))
}

/// A second name for a skill whose own is taken: `chat-access` for `plugins/chat/skills/access`.
/// `None` for a copy in an agent's own hidden folder.
pub fn qualified_name(folder: &str, name: &str) -> Option<Name> {
    if folder.split('/').any(|part| part.starts_with('.')) {
        return None;
    }
    match folder.rsplit('/').find(|part| !["skills", name].contains(part))? {
        // A slug keeps too little of it to tell it from others.
        owner if !owner.is_ascii() => Some(Name::unique_to(&format!("{name}-{owner}"))),
        "" => None,
        owner => Name::slug(&format!("{owner}-{name}")),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pattern_keeps_what_the_folders_share() {
        assert_eq!(super::pattern_of(&["skills/a/upstream", "skills/b/upstream"]), "skills/*/upstream");
        assert_eq!(super::pattern_of(&["tests/a", "tests/b/c"]), "tests/**");
    }

    #[test]
    fn a_skill_hides_only_what_is_a_part_of_it() {
        let cases: [(&[&str], &[&str]); 4] = [
            (&["", "review", "skills/a", "tests/fixtures/b"], &["", "review", "skills/a"]),
            (&["", ".claude/skills/a", "references/b"], &["", ".claude/skills/a"]),
            (&["a", "a/forms", "a/skills/b"], &["a", "a/skills/b"]),
            (&["examples/a"], &["examples/a"]),
        ];
        for (all, expected) in cases {
            assert_eq!(super::distinct(all), expected);
        }
    }
}
