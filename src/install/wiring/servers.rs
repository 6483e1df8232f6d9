//! Where an MCP server's entry goes.

use std::path::PathBuf;

use serde_json::Value;

use super::configs::Requester;
use super::inputs::PackInPlace;
use super::model::{Status, WantedContent, Wiring};
use super::server_clashes::ServerEntry;
use super::takeover;
use crate::adapters::{Agent, ConfigPlace, Mcp, ServerSetting};
use crate::edit::member_keys;
use crate::error::Result;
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
    let chosen = match choose_config(at, agent, mcp)? {
        Ok(chosen) => chosen,
        Err(reason) => return Ok(Status::skipped(reason)),
    };
    let (paths, requester) = (at.paths(agent), Requester::pack(at, agent));
    let Entry { mut value, pointer, is_plain, lost } = Entry::new(at, mcp, id, server, chosen.is_own_scope);
    let ChosenConfig { place, path, in_project, .. } = chosen;
    let keys = member_keys(&paths.fill_keys(&place.keys), at.name_of(id));
    let key = ItemKey { path: path.clone(), part: Part::Entry(keys.clone()) };
    if let Some(shared) = at.shared_with_twin(wiring, &key, id) {
        return Ok(shared);
    }
    let found = at.inputs.disk.value_at(&path, place.syntax(), &keys)?;
    let settled = match found.as_ref().filter(|_| in_project) {
        Some(found) if is_plain => takeover::settle_plain(at, &key, &value, found),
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
    if in_project {
        at.configs.borrow_mut().insert(path.clone());
    }
    let takes_over = settled.map(|(settled, takeover)| {
        value = settled;
        add_settings(at, mcp, &mut value, server, is_plain);
        takeover
    });
    let wanted = at.want(wiring, in_project, key, || WantedContent::Entry(ConfigFile::at(place, paths), value));
    wanted.takes_over = wanted.takes_over.take().or(takes_over);
    *command = found.and_then(|entry| mcp.command_of(&entry));
    let fault = requester.check_readable(wiring, &path, place.syntax())?;
    let destination = requester.want_companions(wiring, place, path)?;
    if let Some(step) = &place.step {
        at.tell_user(wiring, step.clone());
    }
    if !is_plain {
        mention_login(at, wiring, id, server);
    }
    Ok(fault.map_or(destination, Err).map_or_else(Status::skipped, |path| Status::lossy(path, &lost)))
}

/// The config that takes a server's entry.
struct ChosenConfig<'a> {
    place: &'a ConfigPlace,
    path: PathBuf,
    in_project: bool,
    /// False for a project's server that has to go into the config for all projects.
    is_own_scope: bool,
}

/// The first of the agent's configs that it reads and that we may write, or why there is none.
fn choose_config<'a>(at: &PackInPlace<'_>, agent: &Agent, mcp: &'a Mcp) -> Result<Result<ChosenConfig<'a>, String>> {
    let paths = at.paths(agent);
    let own = mcp.project.iter().filter(|_| at.project.is_some()).map(|place| (place, true));
    let mut obstacle = format!("{} has no MCP servers in this scope", agent.name);
    for (place, is_own_scope) in own.chain(mcp.user.iter().map(|place| (place, at.project.is_none()))) {
        let Some(location) = paths.locate(&place.file) else { continue };
        let preferred_file = place.hidden_by.as_ref().and_then(|other| paths.locate(other));
        if preferred_file.is_some_and(|other| at.inputs.disk.real_path(&other.path).exists()) {
            continue;
        }
        match at.destination(&location, None)? {
            Ok(path) => return Ok(Ok(ChosenConfig { place, path, in_project: location.in_project, is_own_scope })),
            Err(reason) => obstacle = reason,
        }
    }
    Ok(Err(obstacle))
}

/// A server as one agent's config has it.
struct Entry {
    value: Value,
    /// The `pack mcp` command for the server.
    pointer: Vec<String>,
    /// Whether `value` gives the agent the server's own address, in place of `pointer`.
    is_plain: bool,
    /// The settings that the agent has no place for.
    lost: Vec<ServerSetting>,
}

impl Entry {
    fn new(at: &PackInPlace<'_>, mcp: &Mcp, id: &CapabilityId, server: &Server, is_own_scope: bool) -> Self {
        let project = at.scope.folder().filter(|_| is_own_scope);
        let mut pointer = at.pointer.mcp(at.used.name(), &id.name, project);
        pointer.extend(mcp.user_args.iter().filter(|_| project.is_none()).cloned());
        let has_login = at.inputs.state.login_of(at.used, &at.pack.manifest, server).is_some();
        let rules = at.inputs.state.tool_rules(&at.used.release, &id.name, &server.tools);
        let plain = mcp.plain_entry(server, &at.pack.manifest, &at.used.options);
        let plain = plain.filter(|_| is_own_scope && !has_login && !rules.needs_pointer());
        let is_plain = plain.is_some();
        let mut value = plain.unwrap_or_else(|| mcp.pointer_entry(&pointer));
        let mut lost = add_settings(at, mcp, &mut value, server, is_plain);
        // `pack login` honours these.
        lost.retain(|setting| is_plain || !setting.is_login());
        Self { value, pointer, is_plain, lost }
    }
}

/// Like `Mcp::add_settings`. An entry that an earlier release wrote stays as it is until its pack is next added or updated.
fn add_settings(
    at: &PackInPlace<'_>,
    mcp: &Mcp,
    entry: &mut Value,
    server: &Server,
    is_plain: bool,
) -> Vec<ServerSetting> {
    if at.used.names.is_some() { mcp.add_settings(entry, server, is_plain) } else { Vec::new() }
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
