//! Where a skill's folder goes.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::inputs::{Inputs, Owner, PackInPlace, SkillFolder};
use super::model::{Status, WantedContent, Wiring};
use super::{git_exclude, plugins, skill_files};
use crate::adapters::Agent;
use crate::bundle::File;
use crate::error::Result;
use crate::files;
use crate::install::receipts::{ItemKey, Part, Site};
use crate::pack::{CapabilityId, Skill};
use crate::state::ScopeKey;

/// A place where a skill could go.
struct Choice {
    path: PathBuf,
    in_project: bool,
    /// How many agents would find it there beside one of the user's with the same name.
    clashes: usize,
}

pub fn place(
    at: &PackInPlace<'_>,
    wiring: &mut Wiring,
    agent: &Agent,
    id: &CapabilityId,
    skill: &Skill,
) -> Result<Status> {
    let Some(support) = &agent.skills else { return Ok(Status::skipped(format!("{} has no skills", agent.name))) };
    let name = at.name_of(id);
    if let Some(theirs) = users_skill(at, agent, name)? {
        let is_source = files::is_same_file(&theirs, at.used.release.source.as_ref());
        let what = if is_source { "it reads your original" } else { "you have a skill of that name" };
        return Ok(Status::skipped(format!("{what}, `{}`", at.inputs.env.show(&theirs))));
    }
    let templates = if at.project.is_some() { &support.project } else { &support.user };
    let Choice { path, in_project, .. } = match choose(at, agent, templates, name)? {
        Ok(choice) => choice,
        Err(reason) => return Ok(Status::skipped(reason)),
    };
    let keys_read: Vec<_> = folders_read(at, agent)?.iter().map(|folder| folder_key(folder.path.join(name))).collect();
    let key = folder_key(path.clone());
    if let Some(shared) = at.shared_with_twin(wiring, &key, id) {
        return Ok(shared);
    }
    // Once it is wired, only a pack that has the very same folder displaces it.
    let is_placed = at.is_twin(id) || matches!(at.owner(wiring, &key, id), Owner::ThisPack);
    for rival in keys_read.iter().filter(|rival| !is_placed || **rival == key) {
        if let Owner::OtherPack(other) = at.owner(wiring, rival, id) {
            return Ok(Status::skipped(format!("the pack {other} has a skill of that name")));
        }
    }
    if support.user_wins && is_in_both_scopes(at, &keys_read) {
        let step = format!("{} prefers a global skill to a project's, so it loads the global {name}", agent.name);
        at.tell_user(wiring, step);
    }
    if let Some(step) = support.project_step.as_ref().filter(|_| in_project) {
        at.tell_user(wiring, step.clone());
    }
    // Several agents read one folder, and the first has it made and excluded.
    let is_first = !wiring.is_wanted(&Site::of(Some(at.scope), in_project), &key);
    let mut files = if is_first { skill_files::of(at, skill, support, &path) } else { Vec::new() };
    if in_project && is_first {
        git_exclude::exclude(at, wiring, &path);
        // Where the project's own rules outrank `info/exclude`, only a deeper rule outranks them.
        if git_exclude::is_unignored(at, &path, true) {
            files.retain(|(name, _)| name != ".gitignore");
            files.push((".gitignore".to_owned(), File::from_bytes("*\n")));
        }
    }
    at.want(wiring, in_project, key, || WantedContent::Files(files));
    Ok(Status::lossy(path, &skill_files::lost(at, skill, support)))
}

/// The first of the folders `templates` with the fewest clashes, or why none can be used.
fn choose(at: &PackInPlace<'_>, agent: &Agent, templates: &[String], name: &str) -> Result<Result<Choice, String>> {
    let (mut best, mut obstacle) = (None::<Choice>, None);
    for location in templates.iter().filter_map(|template| at.paths(agent).locate(template)) {
        match at.destination(&location, Some(name))? {
            Ok(path) => {
                let doubles = usize::from(plugins::would_double_skills(at, &location.path));
                let choice = Choice {
                    clashes: count_clashes(at, &path, name)? + doubles,
                    path,
                    in_project: location.in_project,
                };
                if choice.clashes == 0 {
                    return Ok(Ok(choice));
                }
                best = best.filter(|best| best.clashes <= choice.clashes).or(Some(choice));
            }
            Err(reason) => obstacle = Some(reason),
        }
    }
    Ok(best.ok_or_else(|| obstacle.unwrap_or_else(|| format!("{} has no skills in this scope", agent.name))))
}

/// Whether a project's skill is also wired globally, at one of `keys`; or a global one's pack is also on in a project.
fn is_in_both_scopes(at: &PackInPlace<'_>, keys: &[ItemKey]) -> bool {
    if at.project.is_none() {
        return at.inputs.on_in_projects.contains(at.used.name());
    }
    keys.iter().filter_map(|key| at.inputs.receipt(key)).any(|receipt| receipt.holders.contains(&ScopeKey::Global))
}

/// The folder of the user's own skill called `name`, if `agent` finds one.
pub fn users_skill(at: &PackInPlace<'_>, agent: &Agent, name: &str) -> Result<Option<PathBuf>> {
    Ok(folders_read(at, agent)?.iter().find_map(|folder| folder.users_skills.get(name).cloned()))
}

/// How many agents would find our skill at `path` beside one of the user's with the same name.
fn count_clashes(at: &PackInPlace<'_>, path: &Path, name: &str) -> Result<usize> {
    let agents = at.inputs.agents;
    let chosen = at.used.agents.iter().filter_map(|id| agents.get(id).ok()).filter(|agent| agent.hooks.is_none());
    let mut count = 0;
    for agent in agents.first_class().chain(chosen) {
        let folders = folders_read(at, agent)?;
        let has_users = folders.iter().any(|folder| folder.users_skills.contains_key(name));
        count += usize::from(has_users && folders.iter().any(|folder| Some(&*folder.path) == path.parent()));
    }
    Ok(count)
}

/// Every folder in which `agent` looks for skills, as seen from this place.
fn folders_read(at: &PackInPlace<'_>, agent: &Agent) -> Result<Rc<[SkillFolder]>> {
    if let Some(known) = at.skill_folders.borrow().get(&*agent.id) {
        return Ok(Rc::clone(known));
    }
    let Inputs { disk, .. } = at.inputs;
    let templates =
        agent.skills.iter().flat_map(|skills| skills.project.iter().chain(&skills.user).chain(&skills.also_reads));
    let mut folders = Vec::new();
    for location in templates.filter_map(|template| at.paths(agent).locate(template)) {
        let path = disk.real_path(&location.path);
        let users_skills =
            disk.other_skills(&path, |skill| at.inputs.receipt(&folder_key(skill.to_owned())).is_some())?;
        folders.push(SkillFolder { path, users_skills });
    }
    let folders = Rc::from(folders);
    at.skill_folders.borrow_mut().insert(agent.id.to_string(), Rc::clone(&folders));
    Ok(folders)
}

fn folder_key(path: PathBuf) -> ItemKey {
    ItemKey { path, part: Part::Folder }
}
