//! The servers in agents' configs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::found::{Content, Found, Kind};
use super::search::Search;
use crate::adapters::{Agent, ConfigPlace, Mcp};
use crate::edit::member_keys;
use crate::error::{Error, Result};
use crate::import::server_entry::{Definition, ServerEntry};
use crate::install::disk_view::Disk;
use crate::install::originals::{ConfigEntry, Original};
use crate::install::receipts::{ItemKey, Part};
use crate::install::target::Target;
use crate::manifest::Name;
use crate::state::Project;

/// Keys that a pack cannot hold, and without which a server would not work.
const NEEDED_KEYS: [&str; 5] = ["envFile", "env_file", "clientSecret", "client_secret", "authProviderType"];
const SWITCHED_OFF: &str = "it is switched off, in whole or in part";

/// An entry that holds a credential.
#[derive(Debug, Serialize)]
pub struct OpenToken {
    pub server: String,
    pub path: PathBuf,
    pub fix: String,
}

/// One of the user's entries, and an agent that reads it.
struct Listed<'a> {
    agent: &'a Agent,
    name: String,
    entry: ConfigEntry,
    target: Target,
    obstacle: Option<&'static str>,
}

impl Listed<'_> {
    fn as_entry<'e>(&'e self, name: &'e str, home: &'e Path) -> ServerEntry<'e> {
        let folder = self.target.project().map_or(home, |project| &project.root);
        let has_plain_dollars = self.agent.mcp.as_ref().is_some_and(|mcp| mcp.plain_dollars);
        ServerEntry { name, value: &self.entry.value, folder, secret_names: &[], has_blanks: false, has_plain_dollars }
    }
}

pub fn open_tokens(search: &Search<'_>) -> Result<Vec<OpenToken>> {
    let mut seen = BTreeSet::new();
    let mut listed = list(search, false)?;
    listed.retain(|one| seen.insert((one.entry.path.clone(), one.entry.keys.clone())));
    listed.retain(|one| one.as_entry(&one.name, &search.context.env.home).holds_credential());
    let describe = |one: Listed<'_>| {
        let fix = match read(search, &one) {
            Err(why) => format!("{}, so take the token out by hand", why.root_cause()),
            Ok(_) => "`pack adopt` moves it to the keyring".to_owned(),
        };
        OpenToken { server: one.name, path: one.entry.path, fix }
    };
    Ok(listed.into_iter().map(describe).collect())
}

pub fn find(search: &mut Search<'_>) -> Result<()> {
    for listed in list(search, !search.is_global)? {
        let original = Original::Entry(listed.entry.clone());
        let is_same_entry = |known: &Original| matches!(known, Original::Entry(known) if (&known.path, &known.keys) == (&listed.entry.path, &listed.entry.keys));
        if let Some(known) = search.found.iter_mut().find(|found| found.originals.iter().any(is_same_entry)) {
            known.agents.insert(listed.agent.id.to_string());
            continue;
        }
        match read(search, &listed) {
            Ok(definition) => add(search, &listed, definition, original)?,
            Err(_) if search.left.iter().any(|left| (&left.path, &left.name) == (&listed.entry.path, &listed.name)) => {
            }
            Err(why) => search.leave(Kind::Server, &listed.name, &listed.entry.path, why.root_cause()),
        }
    }
    Ok(())
}

fn read(search: &Search<'_>, listed: &Listed<'_>) -> Result<Definition> {
    let definition = listed.as_entry(&listed.name, &search.context.env.home).read()?;
    let is_needed = |name: &str| NEEDED_KEYS.iter().any(|key| name.contains(key));
    let lost = definition
        .left_out
        .iter()
        .find(|part| is_needed(&part.name))
        .map(|part| format!("a pack cannot hold {}", part.name));
    let is_off = definition.manifest.mcp.values().any(|server| server.disabled);
    let why = listed.obstacle.or(is_off.then_some(SWITCHED_OFF)).map(str::to_owned).or(lost);
    why.map_or(Ok(definition), |why| Err(Error::failed(why)))
}

/// What runs, and with which credentials. Two entries that agree in this are one server.
fn launch_of(definition: &Definition) -> Value {
    let filled = |text: &str| {
        let fill = |text: String, (name, secret): (&String, &crate::sys::Secret)| {
            text.replace(&format!("${{secrets.{name}}}"), secret.expose())
        };
        definition.secrets.iter().fold(text.to_owned(), fill)
    };
    let of = |server: &crate::manifest::Server| {
        let templates: Vec<_> = server.templates().into_iter().map(|(place, text)| (place, filled(text))).collect();
        json!([server.transport(), templates, server.headers_helper, server.tools])
    };
    definition.manifest.mcp.values().map(of).collect()
}

fn add(search: &mut Search<'_>, listed: &Listed<'_>, mut definition: Definition, original: Original) -> Result<()> {
    let (launch, agent) = (launch_of(&definition), listed.agent.id.to_string());
    let mut neighbours = search.found.iter_mut().filter(|found| found.target.key() == listed.target.key());
    let is_same = |found: &&mut Found| matches!(&found.content, Content::Server(known) if launch_of(known) == launch);
    let mut notes: Vec<_> =
        definition.left_out.iter().map(|part| format!("{} is not carried over: {}", part.name, part.reason)).collect();
    if let Some(known) = neighbours.find(is_same) {
        if *known.name != *definition.manifest.name {
            notes.push(format!(
                "{} had the server {} as `{}`, so its tools have new names there",
                listed.agent.name, known.name, listed.name
            ));
        }
        known.agents.insert(agent);
        known.places.push(listed.entry.path.clone());
        known.originals.push(original);
        known.notes.extend(notes);
        return Ok(());
    }
    let has_name = |found: &Found| {
        found.kind == Kind::Server
            && found.target.key() == listed.target.key()
            && *found.name == *definition.manifest.name
    };
    if search.found.iter().any(has_name) {
        let name = format!("{}-{agent}", listed.name);
        definition = listed.as_entry(&name, &search.context.env.home).read()?;
        notes.push(format!(
            "the server `{}` of {} is now `{name}`, since another one has that name",
            listed.name, listed.agent.name
        ));
    }
    search.found.push(Found {
        name: definition.manifest.name.parse::<Name>().map_err(Error::failed)?,
        kind: Kind::Server,
        target: listed.target.clone(),
        agents: [agent].into(),
        places: vec![listed.entry.path.clone()],
        content: Content::Server(definition.into()),
        originals: vec![original],
        notes,
    });
    Ok(())
}

/// The entries that are not ours. With `everywhere`, also those that a user's own file holds for other projects.
fn list<'a>(search: &Search<'a>, everywhere: bool) -> Result<Vec<Listed<'a>>> {
    let mut all = Vec::new();
    for (agent, mcp) in search.agents.iter().filter_map(|agent| Some((*agent, agent.mcp.as_ref()?))) {
        // A place with companions is a file of our own.
        for place in mcp.user.iter().chain(&mcp.project).chain(&mcp.also_reads).filter(|place| place.needs.is_none()) {
            list_place(search, agent, mcp, place, everywhere, &mut all)?;
        }
    }
    // Several agents may read one entry.
    let place = |one: &Listed<'_>| (one.entry.path.clone(), one.entry.keys.clone());
    let off: BTreeSet<_> = all.iter().filter(|one| one.obstacle == Some(SWITCHED_OFF)).map(place).collect();
    all.iter_mut().filter(|one| off.contains(&place(one))).for_each(|one| one.obstacle = Some(SWITCHED_OFF));
    Ok(all)
}

fn list_place<'a>(
    search: &Search<'a>,
    agent: &'a Agent,
    mcp: &Mcp,
    place: &ConfigPlace,
    everywhere: bool,
    all: &mut Vec<Listed<'a>>,
) -> Result<()> {
    let paths = search.paths(agent);
    let Some((path, location)) = paths.locate(&place.file).and_then(|found| Some((search.real(&found)?, found))) else {
        return Ok(());
    };
    let read = search.disk.config(&path, place.syntax())?;
    let document = match &*read {
        Ok(document) => document,
        Err(fault) if everywhere || search.is_global => {
            search.context.progress.warn(&format!(
                "{}:{}: {}; it is passed over",
                search.context.env.show(&path),
                fault.line,
                fault.message
            ));
            return Ok(());
        }
        Err(_) => return Ok(()),
    };
    let mut lists = Vec::new();
    match place.keys.iter().position(|key| key == "{main}") {
        Some(at) if everywhere => {
            for folder in
                document.get(&place.keys[..at]).and_then(Value::as_object).into_iter().flat_map(|all| all.keys())
            {
                let (home, mut keys) = (&search.context.env.home, place.keys.clone());
                keys[at].clone_from(folder);
                let project = Project::containing(folder.as_ref(), home, |key| search.state.scopes.contains_key(key));
                // The home folder is no project, so what was added there is taken to be for all.
                let target = project.map(Target::Project).or((Path::new(folder) == home).then_some(Target::Global));
                lists.extend(target.map(|target| (keys, target)));
            }
        }
        Some(_) => lists.extend(search.project.is_some().then(|| (paths.fill_keys(&place.keys), search.target(true)))),
        None => lists.push((place.keys.clone(), search.target(location.in_project))),
    }
    for (keys, target) in lists {
        for (name, value) in document.get(&keys).and_then(Value::as_object).into_iter().flatten() {
            let keys = member_keys(&keys, name);
            let is_ours = search.ours.contains(&ItemKey { path: path.clone(), part: Part::Entry(keys.clone()) });
            if is_ours || mcp.pointer_in(value).is_some() || mcp.shared_script_in(value).is_some() {
                continue;
            }
            let lock_folder = place.lock_folder.as_ref().and_then(|folder| Some(paths.locate(folder)?.path));
            let entry = ConfigEntry {
                path: path.clone(),
                syntax: place.syntax(),
                lock_folder,
                keys,
                value: value.clone(),
                replacement: None,
            };
            let mut obstacle = search.obstacle(&path, location.in_project)?;
            for place in &mcp.off {
                obstacle = search.is_off(agent, place, name)?.then_some(SWITCHED_OFF).or(obstacle);
            }
            all.push(Listed { agent, name: name.clone(), entry, target: target.clone(), obstacle });
        }
    }
    Ok(())
}
