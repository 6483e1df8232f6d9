//! Where a language server's entry goes, in an agent that does not take it in a plugin.

use super::configs::Requester;
use super::inputs::{Owner, PackInPlace};
use super::model::{Status, WantedContent, Wiring};
use super::plugins;
use crate::adapters::Agent;
use crate::edit::member_keys;
use crate::error::Result;
use crate::install::config_file::ConfigFile;
use crate::install::receipts::{ItemKey, Part};
use crate::manifest::LanguageServer;
use crate::pack::CapabilityId;

pub fn place(
    at: &PackInPlace<'_>,
    wiring: &mut Wiring,
    agent: &Agent,
    id: &CapabilityId,
    server: &LanguageServer,
) -> Result<Status> {
    let Some(support) = &agent.lsp else { return Ok(Status::unsupported(agent, "language servers")) };
    let (paths, places) = (at.paths(agent), if at.project.is_some() { &support.project } else { &support.user });
    let Some((place, location)) = places.iter().find_map(|place| Some((place, paths.locate(&place.file)?))) else {
        let reason = plugins::why_translated(at, agent);
        return Ok(reason.map_or_else(|| Status::unsupported(agent, "language servers in this scope"), Status::skipped));
    };
    let path = match at.destination(&location, None)? {
        Ok(path) => path,
        Err(reason) => return Ok(Status::skipped(reason)),
    };
    let keys = member_keys(&paths.fill_keys(&place.keys), &id.name);
    let key = ItemKey { path: path.clone(), part: Part::Entry(keys) };
    if let Owner::OtherPack(other) = at.owner(wiring, &key, id) {
        return Ok(Status::skipped(format!("the pack {other} has a language server of that name")));
    }
    if location.in_project {
        at.configs.borrow_mut().insert(path.clone());
    }
    let entry =
        support.entry(server, &at.pointer.launch(at.used.name(), id.kind, &id.name, &agent.id, at.scope.folder()));
    at.want(wiring, location.in_project, key, || WantedContent::Entry(ConfigFile::at(place, paths), entry));
    let destination = Requester::pack(at, agent).want_companions(wiring, place, path)?;
    Ok(destination.map_or_else(Status::skipped, |path| Status::Wired { path, note: support.note.clone() }))
}
