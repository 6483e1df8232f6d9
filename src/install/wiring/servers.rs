//! Where an MCP server's entry goes.

use super::configs::Requester;
use super::inputs::PackInPlace;
use super::model::{Status, Takeover, WantedContent, Wiring};
use super::server_clashes::ServerEntry;
use super::takeover;
use crate::adapters::{Agent, ServerSetting};
use crate::edit::member_keys;
use crate::error::Result;
use crate::install::disk_view::Disk;
use crate::install::receipts::{ConfigFile, ItemKey, Part};
use crate::manifest::Server;
use crate::manifest::template::Reference;
use crate::pack::CapabilityId;
use crate::state::{consent, login_address};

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
    if server.disabled && !mcp.has(ServerSetting::Disabled) {
        return Ok(Status::skipped("the pack has it switched off, and this agent cannot be told so"));
    }
    if mcp.is_list {
        mention_login(at, wiring, id, server);
        return super::listed_servers::place(at, wiring, agent, mcp, id, server, command);
    }
    let name = at.name_of(id);
    let (disk, paths, requester) = (at.inputs.disk, at.paths(agent), Requester::pack(at, agent));
    let has_login = at.inputs.state.login_of(at.used, &at.pack.manifest, server).is_some();
    let rules = at.inputs.state.tool_rules(&at.used.release, &id.name, &server.tools);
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
        let plain = mcp.plain_entry(server, &at.pack.manifest, &at.used.options);
        let plain = plain.filter(|_| is_own_scope && !has_login && !rules.needs_pointer());
        let is_plain = plain.is_some();
        let mut value = plain.unwrap_or_else(|| mcp.pointer_entry(&pointer));
        // An entry that an earlier release wrote stays as it is until its pack is next added or updated.
        let add_settings = |entry: &mut _| {
            if at.used.names.is_some() { mcp.add_settings(entry, server, is_plain) } else { Vec::new() }
        };
        let mut lost = add_settings(&mut value);
        // `pack login` honours these.
        lost.retain(|setting| is_plain || !setting.is_login());
        let keys = member_keys(&paths.fill_keys(&place.keys), name);
        let key = ItemKey { path: path.clone(), part: Part::Entry(keys.clone()) };
        if let Some(shared) = at.shared_with_twin(wiring, &key, id) {
            return Ok(shared);
        }
        let read = disk.config(&path, place.syntax())?;
        let found =
            read.as_ref().as_ref().ok().and_then(|document| document.get(&keys)).filter(|_| location.in_project);
        let settled = match found {
            // A plain URL says nothing of its writer, but the file that it is in does.
            Some(found) if is_plain => at
                .inputs
                .recognized
                .configs
                .get(&path)
                .filter(|_| *found == value && at.inputs.receipt(&key).is_none())
                .map(|is_shared| (value.clone(), Takeover { found: found.clone(), is_borrowed: *is_shared })),
            Some(found) => match takeover::settle(at, mcp, &pointer, found) {
                Ok(settled) => settled,
                Err(reason) => return Ok(Status::skipped(reason)),
            },
            None => None,
        };
        let entry = ServerEntry { at, agent, mcp, id, key: &key, value: &value, is_taken_over: settled.is_some() };
        if let Some(clash) = entry.find_clash(wiring)? {
            return Ok(Status::skipped(clash));
        }
        if location.in_project {
            at.configs.borrow_mut().insert(path.clone());
        }
        let takes_over = settled.map(|(settled, takeover)| {
            value = settled;
            add_settings(&mut value);
            takeover
        });
        let wanted =
            at.want(wiring, location.in_project, key, || WantedContent::Entry(ConfigFile::at(place, paths), value));
        wanted.takes_over = wanted.takes_over.take().or(takes_over);
        let fault = requester.check_readable(wiring, &path, place.syntax())?;
        if let Ok(document) = &*disk.config(&path, place.syntax())? {
            *command = document.get(&keys).and_then(|entry| mcp.command_of(entry));
        }
        let destination = requester.want_companions(wiring, place, path)?;
        if let Some(step) = &place.step {
            at.tell_user(wiring, step.clone());
        }
        if !is_plain {
            mention_login(at, wiring, id, server);
        }
        return Ok(fault.map_or(destination, Err).map_or_else(Status::skipped, |path| Status::lossy(path, &lost)));
    }
    Ok(Status::skipped(obstacle))
}

/// An agent cannot log in by itself to a server that it reaches through us.
fn mention_login(at: &PackInPlace<'_>, wiring: &mut Wiring, id: &CapabilityId, server: &Server) {
    let has_secret = consent::references(server).any(|reference| matches!(reference, Reference::Secret(_)));
    let address = login_address(at.used, &at.pack.manifest, server).filter(|_| !has_secret);
    if address.is_some_and(|address| !at.inputs.state.logins.contains_key(&address)) {
        let command = format!("pack login {}/{}", at.used.name(), id.name);
        at.tell_user(wiring, format!("if {} wants a login, run `{command}`; some agents cannot log in to it", id.name));
    }
}
