//! One dispatcher per agent, at user level, for the events that any scope's packs need.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::configs::Requester;
use super::hook_trust;
use super::inputs::Inputs;
use super::model::{Dispatcher, Obstacle, WantedContent, Wiring};
use crate::adapters::{Companion, ConfigPlace, HookCommand, Hooks, Location, NativeEvent, Paths, Pointer};
use crate::edit::{Document, member_keys};
use crate::error::Result;
use crate::hook::parts_needed;
use crate::install::disk_view::Disk;
use crate::install::receipts::{ConfigFile, ItemKey, Part, find_element};
use crate::manifest::HookEvent;
use crate::state::ScopeKey;

/// What all scopes together need of one dispatcher: the events, and the amount of instructions.
#[derive(Default)]
struct Demand {
    events: BTreeSet<HookEvent>,
    global_units: usize,
    largest_project_units: usize,
}

impl Demand {
    /// The needed events that the agent has, each with the agent's own form of it.
    fn events_of<'a>(&'a self, hooks: &'a Hooks) -> impl Iterator<Item = (HookEvent, &'a NativeEvent)> {
        self.events.iter().filter_map(|event| Some((*event, hooks.events.get(event)?)))
    }

    /// How many parts the instructions take on `event`, given the agent's limit on one hook's text.
    fn instruction_parts(&self, event: HookEvent, hooks: &Hooks) -> usize {
        if event.gives_instructions() {
            parts_needed(self.global_units + self.largest_project_units, hooks.limit)
        } else {
            0
        }
    }
}

/// What registering a dispatcher comes to. The fields are those of `Dispatcher`.
struct Registration {
    registered: Result<PathBuf, Obstacle>,
    commands: BTreeMap<String, Option<HookCommand>>,
}

/// Wants a dispatcher for each agent, and each location of its config, that some scope listens to.
pub fn register_all(inputs: &Inputs<'_>, wiring: &mut Wiring, pointer: &Pointer) -> Result<()> {
    let mut demands: BTreeMap<_, Demand> = BTreeMap::new();
    for (key, scope) in &inputs.state.scopes {
        for listening in &scope.listening {
            let demand = demands.entry((&listening.agent, &listening.variables)).or_default();
            demand.events.extend(&listening.events);
            let units =
                if *key == ScopeKey::Global { &mut demand.global_units } else { &mut demand.largest_project_units };
            *units = listening.instruction_units.max(*units);
        }
    }
    for ((id, variables), demand) in demands {
        let Ok(agent) = inputs.agents.get(id) else { continue };
        let Some(hooks) = &agent.hooks else { continue };
        let paths = Paths { agent, env: inputs.env, project: None, variables: Some(variables) };
        let requester = Requester { inputs, scope: None, pack: "", paths, pointer };
        let keys = |wiring: &Wiring| wiring.wanted.values().flat_map(|wanted| wanted.keys().cloned()).collect();
        let before: BTreeSet<ItemKey> = keys(wiring);
        let Registration { registered, commands } =
            match hooks.place.as_ref().and_then(|place| Some((place, paths.locate(&place.file)?))) {
                Some((place, location)) => register_in_config(requester, wiring, hooks, &demand, place, &location)?,
                None => register_as_plugin(requester, wiring, hooks, &demand)?,
            };
        tracing::debug!(agent = id, events = commands.len(), would_run = registered.is_ok(), "wanted a dispatcher");
        let files = keys(wiring).difference(&before).map(|key| key.path.clone()).collect();
        wiring.dispatchers.push(Dispatcher {
            agent: id.clone(),
            variables: variables.clone(),
            registered,
            commands,
            files,
        });
    }
    Ok(())
}

fn register_as_plugin(
    requester: Requester<'_>,
    wiring: &mut Wiring,
    hooks: &Hooks,
    demand: &Demand,
) -> Result<Registration> {
    let command =
        |event: &NativeEvent| HookCommand::Words(requester.pointer.hook(&requester.paths.agent.id, &event.name));
    let commands = demand.events_of(hooks).map(|(_, event)| (event.name.clone(), Some(command(event)))).collect();
    let plugin = requester.want_companion(wiring, &Companion::Plugin(hooks.plugin.clone().unwrap_or_default()))?;
    Ok(Registration { registered: plugin.map(Option::unwrap_or_default).map_err(Obstacle::Other), commands })
}

/// Wants one element in the list of each event's hooks.
fn register_in_config(
    requester: Requester<'_>,
    wiring: &mut Wiring,
    hooks: &Hooks,
    demand: &Demand,
    place: &ConfigPlace,
    location: &Location,
) -> Result<Registration> {
    let Requester { inputs, paths, pointer, .. } = requester;
    let path = inputs.disk.real_path(&location.path);
    let config = ConfigFile::of_hooks(hooks, place, paths, &location.path);
    let mut obstacle = requester.check_readable(wiring, &path, place.syntax())?.map(Obstacle::Other);
    let read = inputs.disk.config(&path, place.syntax())?;
    let document = read.as_ref().as_ref().ok();
    want_seed(inputs, wiring, &path, &config, document);

    let mut commands = BTreeMap::new();
    for (event, native) in demand.events_of(hooks) {
        let element = hooks.element(pointer, &paths.agent.id, event, native, demand.instruction_parts(event, hooks));
        let keys = member_keys(&place.keys, &native.name);
        let marker = hooks.marker(pointer, &paths.agent.id, native);
        let list =
            document.map(|document| document.get(&keys).and_then(Value::as_array).map_or(&[][..], Vec::as_slice));
        let position = list.and_then(|list| find_element(list, &marker));
        commands.insert(
            native.name.clone(),
            list.zip(position).and_then(|(list, position)| hooks.command_of(&list[position])),
        );
        if let Some(file) = &config.trust {
            let position = list.map(|list| position.unwrap_or(list.len()));
            obstacle = obstacle.or(hook_trust::want(requester, wiring, file, native, position, &element)?);
        }
        let key = ItemKey { path: path.clone(), part: Part::Element(keys, marker) };
        wiring.want(None, false, key, None, || WantedContent::Entry(config.clone(), element));
    }
    let destination = requester.want_companions(wiring, place, path)?;
    Ok(Registration { registered: obstacle.map_or(destination.map_err(Obstacle::Other), Err), commands })
}

/// Wants the members of the seed that a file of the user's lacks. A file that we start gets the whole seed anyway.
fn want_seed(inputs: &Inputs<'_>, wiring: &mut Wiring, path: &Path, config: &ConfigFile, document: Option<&Document>) {
    let started = document.filter(|document| document.bytes().is_some_and(|bytes| bytes.contains(&b'{')));
    for (name, value) in config.seed.as_object().into_iter().flatten() {
        let keys = vec![name.clone()];
        let is_missing = started.is_some_and(|document| document.get(&keys).is_none());
        let key = ItemKey { path: path.to_owned(), part: Part::Entry(keys) };
        if is_missing || inputs.receipt(&key).is_some() {
            wiring.want(None, false, key, None, || WantedContent::Entry(config.clone(), value.clone()));
        }
    }
}
