//! Where an MCP server's entry goes for an agent that keeps its servers in a list, at user level.

use super::configs::Requester;
use super::inputs::{Owner, PackInPlace};
use super::model::{Status, WantedContent, Wiring};
use crate::adapters::{Agent, Mcp};
use crate::error::Result;
use crate::install::receipts::{ConfigFile, ItemKey, Part, find_element};
use crate::manifest::Server;
use crate::pack::CapabilityId;

/// Wires the server `id`. `command` gets what the list runs for it now.
pub fn place(
    at: &PackInPlace<'_>,
    wiring: &mut Wiring,
    agent: &Agent,
    mcp: &Mcp,
    id: &CapabilityId,
    server: &Server,
    command: &mut Option<Vec<String>>,
) -> Result<Status> {
    let (disk, paths, name) = (at.inputs.disk, at.paths(agent), at.name_of(id));
    let Some((place, location)) = mcp.user.iter().find_map(|place| Some((place, paths.locate(&place.file)?))) else {
        return Ok(Status::unsupported(agent, "MCP servers"));
    };
    let preferred_file = place.hidden_by.as_ref().and_then(|other| paths.locate(other));
    if let Some(other) = preferred_file.filter(|other| disk.real_path(&other.path).exists()) {
        return Ok(Status::skipped(format!("{} reads only `{}` here", agent.name, at.inputs.env.show(&other.path))));
    }
    let path = match at.destination(&location, None)? {
        Ok(path) => path,
        Err(reason) => return Ok(Status::skipped(reason)),
    };
    let (keys, mark) = (paths.fill_keys(&place.keys), Mcp::mark(name));
    let list = disk.value_at(&path, place.syntax(), &keys)?.unwrap_or_default();
    let list = list.as_array().map_or(&[][..], Vec::as_slice);
    let ours = find_element(list, &mark);
    let key = ItemKey { path: path.clone(), part: Part::Element(keys, mark) };
    if let Some(shared) = at.shared_with_twin(wiring, &key, id) {
        return Ok(shared);
    } else if list.iter().enumerate().any(|(position, theirs)| Some(position) != ours && theirs["name"] == name) {
        return Ok(Status::skipped(format!("you have a server of that name in `{}`", at.inputs.env.show(&path))));
    } else if let Owner::OtherPack(other) = at.owner(wiring, &key, id) {
        return Ok(Status::skipped(format!("the pack {other} has a server of that name")));
    }
    *command = ours.and_then(|position| mcp.command_of(&list[position]));
    let mut value = mcp.pointer_element(name, &at.pointer.mcp(at.used.name(), &id.name, None));
    let lost = mcp.add_settings(&mut value, server, false);
    at.want(wiring, false, key, || WantedContent::Entry(ConfigFile::at(place, paths), value));
    let fault = Requester::pack(at, agent).check_readable(wiring, &path, place.syntax())?;
    Ok(fault.map_or_else(|| Status::lossy(path, &lost), Status::skipped))
}
