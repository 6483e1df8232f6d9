//! Where an MCP server's entry goes.

use std::path::Path;

use super::configs::{Requester, config_file};
use super::git_exclude;
use super::inputs::PackInPlace;
use super::model::{Status, WantedContent, Wiring};
use super::server_clashes::ServerEntry;
use crate::adapters::Agent;
use crate::error::Result;
use crate::files;
use crate::install::disk_view::Disk;
use crate::install::receipts::{ItemKey, Part};
use crate::manifest::Server;
use crate::pack::CapabilityId;

/// Wires `server` into the first config that can take it. `command` gets what that config runs for it now.
pub fn place(
    at: &PackInPlace<'_>,
    wiring: &mut Wiring,
    agent: &Agent,
    id: &CapabilityId,
    server: &Server,
    command: &mut Option<Vec<String>>,
) -> Result<Status> {
    let Some(mcp) = &agent.mcp else { return Ok(Status::unsupported(agent, "MCP servers")) };
    let (disk, paths, requester) = (at.inputs.disk, at.paths(agent), Requester::pack(at, agent));
    let own = mcp.project.iter().filter(|_| at.project.is_some()).map(|place| (place, true));
    let mut obstacle = format!("{} has no MCP servers in this scope", agent.name);
    for (place, is_own_scope) in own.chain(mcp.user.iter().map(|place| (place, at.project.is_none()))) {
        let Some(location) = paths.locate(&place.file) else { continue };
        let preferred_file = place.hidden_by.as_ref().and_then(|other| paths.locate(other));
        if preferred_file.is_some_and(|other| disk.real_path(&other.path).exists()) {
            continue;
        }
        let path = match at.destination(&location, None)? {
            Ok(path) => path,
            Err(reason) => {
                obstacle = reason;
                continue;
            }
        };
        let project = at.scope.folder().filter(|_| is_own_scope);
        let mut pointer = at.pointer.mcp(at.used.name(), &id.name, project);
        pointer.extend(mcp.user_args.iter().filter(|_| project.is_none()).cloned());
        let plain = mcp.plain_entry(server, &at.pack.manifest, &at.used.options).filter(|_| is_own_scope);
        let value = plain.unwrap_or_else(|| mcp.pointer_entry(&pointer));
        let keys = [paths.fill_keys(&place.keys), vec![id.name.clone()]].concat();
        let key = ItemKey { path: path.clone(), part: Part::Entry(keys.clone()) };
        if let Some(clash) = (ServerEntry { at, agent, mcp, id, key: &key, value: &value }).find_clash(wiring)? {
            return Ok(Status::skipped(clash));
        }
        if location.in_project && is_our_file(at, &path) {
            git_exclude::exclude_file(at, wiring, &path);
        }
        at.want(wiring, location.in_project, key, || WantedContent::Entry(config_file(place, paths), value));
        let fault = requester.check_readable(wiring, &path, place.syntax())?;
        if let Ok(document) = &*disk.config(&path, place.syntax())? {
            *command = document.get(&keys).and_then(|entry| mcp.command_of(entry));
        }
        let destination = requester.want_companions(wiring, place, path)?;
        if let Some(step) = &place.step {
            at.tell_user(wiring, step.clone());
        }
        return Ok(fault.map_or(destination, Err).map_or_else(Status::skipped, Status::wired));
    }
    Ok(Status::skipped(obstacle))
}

/// Whether we made the config at `path`, or are about to.
fn is_our_file(at: &PackInPlace<'_>, path: &Path) -> bool {
    let mut records = at.inputs.receipts.values().filter_map(|receipts| receipts.configs.get(path));
    !files::occupied(path) || records.any(|(_, scaffolding)| scaffolding.created)
}
