//! Where a subagent or slash command goes, and in what form.

use super::configs::Requester;
use super::inputs::{Inputs, Owner, PackInPlace};
use super::model::{Status, WantedContent, Wiring};
use super::{git_exclude, skills};
use crate::adapters::{Agent, ConfigPlace, Location, Paths, Places, Rendering};
use crate::bundle::File;
use crate::edit::{Syntax, member_keys};
use crate::error::Result;
use crate::files;
use crate::install::receipts::{ConfigFile, ItemKey, Part};
use crate::manifest::Name;
use crate::pack::{CapabilityId, Kind, Prompt};

/// Wires `prompt` into the first of `support`'s places that can take it.
pub fn place(
    at: &PackInPlace<'_>,
    wiring: &mut Wiring,
    agent: &Agent,
    id: &CapabilityId,
    prompt: &Prompt,
    support: Option<&Places>,
) -> Result<Status> {
    let (kind, name, paths) = (id.kind, at.name_of(id), at.paths(agent));
    let Some(support) = support else { return Ok(Status::skipped(format!("{} has no {kind}s", agent.name))) };
    for place in support.project.iter().chain(&support.user).chain(&support.also_reads) {
        if let Some(theirs) = users_prompt(at.inputs, paths, place, name)? {
            return Ok(Status::skipped(format!("you have a {kind} of that name in `{theirs}`")));
        }
    }
    let mut obstacle = format!("{} has no {kind}s in this scope", agent.name);
    for place in support.places(at.project.is_some()) {
        let (Some(location), Some(format)) = (locate(paths, place, name), place.format) else { continue };
        let path = match at.destination(&location, None)? {
            Ok(path) => path,
            Err(reason) => {
                obstacle = reason;
                continue;
            }
        };
        let mut filled = at.placeholders.prompt(prompt);
        filled.name = Name::parse(name).unwrap_or(filled.name);
        let translation = format.translate(&filled);
        let (part, content) = match translation.rendering {
            Rendering::File(text) => (Part::File, WantedContent::file(File::from_bytes(text))),
            Rendering::Skill(_) if is_skill_name(at, agent, name)? => {
                let reason = format!("in {} a command is a skill, and there is a skill of that name", agent.name);
                return Ok(Status::skipped(reason));
            }
            Rendering::Skill(files) => {
                let files = files.into_iter().map(|(path, text)| (path.to_owned(), File::from_bytes(text)));
                (Part::Folder, WantedContent::Files(files.collect()))
            }
            Rendering::Entry(value) => {
                (Part::Entry(member_keys(&place.keys, name)), WantedContent::Entry(ConfigFile::at(place, paths), value))
            }
        };
        let key = ItemKey { path: path.clone(), part };
        if let Some(shared) = at.shared_with_twin(wiring, &key, id) {
            return Ok(shared);
        } else if let Owner::OtherPack(other) = at.owner(wiring, &key, id) {
            return Ok(Status::skipped(format!("the pack {other} has a {kind} of that name")));
        }
        at.want(wiring, location.in_project, key, || content);
        if location.in_project {
            git_exclude::exclude_file(at, wiring, &path);
        }
        if let Some(step) = &place.step {
            at.tell_user(wiring, step.clone());
        }
        let destination = Requester::pack(at, agent).want_companions(wiring, place, path)?;
        return Ok(destination.map_or_else(Status::skipped, |path| Status::lossy(path, &translation.lost)));
    }
    Ok(Status::skipped(obstacle))
}

/// Whether this pack or the user has a skill called `name`.
fn is_skill_name(at: &PackInPlace<'_>, agent: &Agent, name: &str) -> Result<bool> {
    Ok(at.pack.skills.iter().any(|skill| at.used.name_of(Kind::Skill, &skill.name) == name)
        || skills::users_skill(at, agent, name)?.is_some())
}

/// The file at `place`, as it is shown, if it holds the user's own subagent or command of this name.
fn users_prompt(inputs: &Inputs<'_>, paths: Paths<'_>, place: &ConfigPlace, name: &str) -> Result<Option<String>> {
    let Some(location) = locate(paths, place, name) else { return Ok(None) };
    let (path, keys) = (inputs.disk.real_path(&location.path), member_keys(&place.keys, name));
    let is_there = if place.keys.is_empty() {
        files::occupied(&location.path)
    } else {
        inputs.disk.value_at(&path, Syntax::Jsonc, &keys)?.is_some()
    };
    let has_receipt = |part| inputs.receipt(&ItemKey { path: path.clone(), part }).is_some();
    let is_users = is_there && ![Part::File, Part::Folder, Part::Entry(keys)].into_iter().any(has_receipt);
    Ok(is_users.then(|| inputs.env.show(&location.path)))
}

pub fn locate(paths: Paths<'_>, place: &ConfigPlace, name: &str) -> Option<Location> {
    paths.locate(&place.file.replace("{name}", name))
}
