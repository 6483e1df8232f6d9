//! Keeping text live while a changed command waits for a yes.
//!
//! The pack that runs meanwhile is a mix of the approved files and the edited ones. It is imported and checked for
//! consent like any other, so a wrong guess here can only hold an edit back.

use std::collections::BTreeSet;

use crate::bundle::{RelPath, Tree};
use crate::import;
use crate::manifest::Problems;
use crate::pack::{Capability, Pack, SKILL_FILE};
use crate::state::Use;
use crate::state::consent::{self, Answer};

/// The mixes of the two packs that have no errors, the one with the most edits first.
pub fn candidates(used: &Use, running: &Pack, edited: &Pack) -> impl Iterator<Item = Pack> {
    let held = files_that_wait(used, edited);
    let is_held = |path: &str| held.contains(path);

    // This will do if only front matter waits.
    let mut all_else = edited.tree.clone();
    all_else.files.retain(|path, _| !is_held(path));
    copy(&running.tree, &mut all_else, is_held);

    // Otherwise the manifest stays, and so do the scripts that its command lines were approved with.
    let mut only_text = running.tree.clone();
    let is_text = |path: &str| !is_held(path) && is_text_of(edited, path);
    copy(&edited.tree, &mut only_text, is_text);
    let mut less_removed = only_text.clone();
    less_removed.files.retain(|path, _| edited.tree.get(path).is_some() || !is_text_of(running, path));

    [all_else, less_removed, only_text].into_iter().filter_map(|tree| {
        let mut problems = Problems::default();
        let pack = import::read(tree, None, Some(edited.name.clone()), &mut problems).ok()?;
        let is_sound = problems.first_error().is_none() && pack.format == edited.format;
        (is_sound && pack.manifest.dependencies == edited.manifest.dependencies).then_some(pack)
    })
}

fn copy(from: &Tree, to: &mut Tree, is_wanted: impl Fn(&str) -> bool) {
    to.files
        .extend(from.files.iter().filter(|(path, _)| is_wanted(path)).map(|(path, file)| (path.clone(), file.clone())));
}

/// The Markdown files of `edited` that grant tools or run commands, and have no answer.
fn files_that_wait(used: &Use, edited: &Pack) -> BTreeSet<String> {
    let is_open = |capability: &Capability<'_>| {
        let item = consent::item(edited, used.intended_options(), *capability);
        item.is_some_and(|item| used.answer(&item) == Answer::Unanswered)
    };
    let files = edited.capabilities().filter(is_open).flat_map(|capability| match capability {
        Capability::Skill(skill) => {
            let inner = edited.tree.below(&skill.folder).map(|(path, _)| path);
            let skills = inner.filter(|path| path.rsplit('/').next() == Some(SKILL_FILE));
            skills.map(|path| RelPath::join(&skill.folder, path)).collect()
        }
        Capability::Subagent(prompt) | Capability::Command(prompt) => vec![prompt.path.clone()],
        _ => Vec::new(),
    });
    files.collect()
}

/// Whether `path` is Markdown, a prompt, or a part of a skill that has a folder of its own.
fn is_text_of(pack: &Pack, path: &str) -> bool {
    let mut prompts = pack.subagents.iter().chain(&pack.commands).chain(&pack.rules);
    path.ends_with(".md")
        || pack.instructions.as_deref() == Some(path)
        || prompts.any(|prompt| prompt.path == path)
        || pack.skills.iter().any(|skill| !skill.folder.is_empty() && RelPath::is_within(path, &skill.folder))
}
