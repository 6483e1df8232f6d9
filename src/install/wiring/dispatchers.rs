//! One dispatcher per agent, at user level, for the events that any scope's packs need.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::places::{Asker, config_file};
use super::{Body, WiringBuilder};
use crate::adapters::{Agent, Companion, ConfigPlace, Hooks, NativeEvent, Paths, Pointer, trust};
use crate::edit::{Edit, Syntax};
use crate::error::Result;
use crate::hook::parts_needed;
use crate::install::disk_view::Disk;
use crate::install::receipts::{ConfigFile, Key, Part, Site, TrustFile, find_element};
use crate::manifest::HookEvent;
use crate::state::ScopeKey;
use crate::text;

#[derive(Clone, Debug)]
pub struct Dispatcher {
    pub agent: String,
    pub variables: BTreeMap<String, String>,
    /// Where it is registered, or why it would not run.
    pub landed: Result<PathBuf, String>,
    /// For each event, the shell command that the agent's config holds now.
    pub commands: BTreeMap<String, Option<String>>,
}

/// The events and the amount of instructions, over all scopes.
#[derive(Default)]
struct Demand {
    events: BTreeSet<HookEvent>,
    global_units: usize,
    largest_project_units: usize,
}

impl WiringBuilder<'_> {
    pub(super) fn add_dispatchers(&mut self, pointer: &Pointer) -> Result<()> {
        let mut demands: BTreeMap<_, Demand> = BTreeMap::new();
        for (key, listening) in self
            .state
            .scopes
            .iter()
            .flat_map(|(key, scope)| scope.listening.iter().map(move |listening| (key, listening)))
        {
            let demand = demands.entry((&listening.agent, &listening.variables)).or_default();
            demand.events.extend(&listening.events);
            let units =
                if *key == ScopeKey::Global { &mut demand.global_units } else { &mut demand.largest_project_units };
            *units = listening.instruction_units.max(*units);
        }
        for ((id, variables), demand) in demands {
            let Some((agent, hooks)) = self.agents.get(id).ok().and_then(|agent| Some((agent, agent.hooks.as_ref()?)))
            else {
                continue;
            };
            let asker = Asker {
                scope: None,
                pack: "",
                paths: Paths { agent, env: self.env, project: None, variables: Some(variables) },
                pointer,
            };
            let mut commands = BTreeMap::new();
            let landed = self.register(asker, hooks, &demand, &mut commands)?;
            self.wiring.dispatchers.push(Dispatcher {
                agent: id.clone(),
                variables: variables.clone(),
                landed,
                commands,
            });
        }
        self.renumber_trust()
    }

    fn register(
        &mut self,
        asker: Asker<'_>,
        hooks: &Hooks,
        demand: &Demand,
        commands: &mut BTreeMap<String, Option<String>>,
    ) -> Result<Result<PathBuf, String>> {
        let (paths, agent) = (asker.paths, asker.paths.agent);
        let events = demand.events.iter().filter_map(|hook_event| Some((*hook_event, hooks.events.get(hook_event)?)));
        let Some((place, location)) = hooks.place.as_ref().and_then(|place| Some((place, paths.locate(&place.file)?)))
        else {
            commands.extend(events.map(|(_, event)| {
                (event.name.clone(), Some(text::shell_line(&asker.pointer.hook(&agent.id, &event.name))))
            }));
            let plugin = Companion::Plugin(hooks.plugin.clone().unwrap_or_default());
            return Ok(self.want_companion(asker, &plugin)?.map(Option::unwrap_or_default));
        };
        let path = self.disk.real_path(&location.path);
        let trust_file =
            hooks.trust_file.as_ref().and_then(|file| paths.locate(file)).map(|file| self.disk.real_path(&file.path));
        let trust_file = trust_file.map(|path| TrustFile { path, hooks_file: trust::spelling(paths, &location.path) });
        let config = ConfigFile {
            trust: trust_file.clone(),
            leaves: hooks.leaves.iter().filter_map(|folder| Some(paths.locate(folder)?.path)).collect(),
            ..config_file(place, paths)
        };
        let mut obstacle = self.check_readable(asker, &path, place.syntax())?;
        let read = self.disk.config(&path, place.syntax())?;
        // A file that we start gets the seed. One of the user's may lack it, and is given it while we are there.
        let is_started = read.bytes.as_ref().is_some_and(|bytes| bytes.contains(&b'{'));
        for (name, value) in config.seed.as_object().into_iter().flatten() {
            let keys = vec![name.clone()];
            let is_missing = is_started && read.document.as_ref().is_ok_and(|document| document.get(&keys).is_none());
            let key = Key { path: path.clone(), part: Part::Entry(keys) };
            if is_missing || self.receipt(&key).is_some() {
                self.want(None, false, key, None, || Body::Config(config.clone(), value.clone()));
            }
        }
        for (hook_event, event) in events {
            let parts = if hook_event.gives_instructions() {
                parts_needed(demand.global_units + demand.largest_project_units, hooks.limit)
            } else {
                0
            };
            let element = hooks.element(asker.pointer, &agent.id, hook_event, event, parts);
            let (keys, marker) = (
                [place.keys.clone(), vec![event.name.clone()]].concat(),
                Hooks::marker(asker.pointer, &agent.id, event),
            );
            let list = read
                .document
                .as_ref()
                .ok()
                .map(|document| document.get(&keys).and_then(Value::as_array).cloned().unwrap_or_default());
            let position = list.as_ref().and_then(|list| find_element(list, &marker));
            commands.insert(
                event.name.clone(),
                list.as_ref().zip(position).and_then(|(list, position)| hooks.command_of(&list[position])),
            );
            if let Some(file) = &trust_file {
                let group = list.map(|list| position.unwrap_or(list.len()));
                obstacle = obstacle.or(self.want_trust(asker, file, event, group, &element)?);
            }
            self.want(None, false, Key { path: path.clone(), part: Part::Element(keys, marker) }, None, || {
                Body::Config(config.clone(), element)
            });
        }
        let landed = self.want_companions(asker, place, path)?;
        Ok(obstacle.map_or(landed, Err))
    }

    /// Records the hash of our own handler, and no other, if the user has agreed. Returns why it will not run.
    fn want_trust(
        &mut self,
        asker: Asker<'_>,
        file: &TrustFile,
        event: &NativeEvent,
        group: Option<usize>,
        element: &Value,
    ) -> Result<Option<String>> {
        let agent = asker.paths.agent;
        let prefix = trust::key_prefix(&file.hooks_file, &event.name);
        let recorded = || {
            self.ledgers
                .get(&Site::User)?
                .items
                .keys()
                .find_map(|key| trust_key(key, file).filter(|name| name.starts_with(&prefix)).cloned())
        };
        // While the hook file cannot be read, our place in it is taken to be what it was.
        let Some(name) = group.map(|group| format!("{prefix}{group}:0")).or_else(recorded) else { return Ok(None) };
        let keys: Vec<_> = trust::TABLE.into_iter().map(str::to_owned).chain([name]).collect();
        let entry = trust::entry(&event.name, &element["hooks"][0]);
        let read = self.disk.config(&file.path, Syntax::Toml)?;
        let found = read.document.as_ref().ok().and_then(|document| document.get(&keys));
        let is_trusted = found.is_some_and(|found| found["trusted_hash"] == entry["trusted_hash"]);
        if !is_trusted && self.state.hook_trust.get(&*agent.id) != Some(&true) {
            return Ok(Some(untrusted(agent)));
        }
        let is_disabled = found.is_some_and(|found| found["enabled"] == false);
        self.want(None, false, Key { path: file.path.clone(), part: Part::Position(keys) }, None, || {
            Body::Config(ConfigFile::new(Syntax::Toml), entry)
        });
        let disabled =
            is_disabled.then(|| format!("our {} hook is switched off in `{}`", event.name, self.env.show(&file.path)));
        Ok(self.check_readable(asker, &file.path, Syntax::Toml)?.or(disabled))
    }

    /// Trust is by position, so when our group goes, the keys of the user's later groups must follow them up.
    fn renumber_trust(&mut self) -> Result<()> {
        let Some(ledger) = self.ledgers.get(&Site::User) else { return Ok(()) };
        let is_wanted = |key: &Key| self.wiring.wanted.get(&Site::User).is_some_and(|wanted| wanted.contains_key(key));
        let mut renames = Vec::new();
        for key in ledger.items.keys().filter(|key| !is_wanted(key)) {
            let (Part::Element(keys, marker), Some((ConfigFile { trust: Some(file), syntax, .. }, _))) =
                (&key.part, ledger.configs.get(&key.path))
            else {
                continue;
            };
            let (hooks, trusted) = (self.disk.config(&key.path, *syntax)?, self.disk.config(&file.path, Syntax::Toml)?);
            let Some(ours) =
                hooks.document.as_ref().ok().and_then(|document| find_element(document.get(keys)?.as_array()?, marker))
            else {
                continue;
            };
            let table = trust::TABLE.map(str::to_owned);
            let entries = trusted
                .document
                .as_ref()
                .ok()
                .and_then(|document| document.get(&table)?.as_object())
                .into_iter()
                .flatten();
            let prefix = trust::key_prefix(&file.hooks_file, keys.last().map_or("", String::as_str));
            let position = |name: &str| {
                name.strip_prefix(&prefix)?
                    .split_once(':')
                    .and_then(|(group, handler)| Some((group.parse::<usize>().ok()?, handler.to_owned())))
            };
            let later: BTreeMap<_, _> = entries
                .filter_map(|entry| Some((position(entry.0).filter(|(group, _)| *group > ours)?, entry)))
                .collect();
            renames.extend(later.into_iter().map(|((group, handler), (name, value))| {
                let keys = [&table[..], std::slice::from_ref(name)].concat();
                (
                    file.path.clone(),
                    Edit::Rename { keys, value: value.clone(), to: format!("{prefix}{}:{handler}", group - 1) },
                )
            }));
        }
        self.wiring.follow_ups = renames;
        Ok(())
    }

    /// A setting, of the user's or of a repository's, that turns the agent's hooks off.
    pub(super) fn silencer(&self, agent: &Agent, paths: Paths<'_>) -> Result<Option<String>> {
        let Some(hooks) = &agent.hooks else { return Ok(None) };
        for silencer in &hooks.silenced_by {
            let Some(location) = paths.locate(&silencer.file) else { continue };
            let syntax =
                if ConfigPlace::syntax_of(&silencer.file) == Syntax::Toml { Syntax::Toml } else { Syntax::Jsonc };
            let read = self.disk.config(&self.disk.real_path(&location.path), syntax)?;
            let found = read.document.as_ref().ok().and_then(|document| document.get(&silencer.keys));
            if found.is_some_and(|found| {
                *found == silencer.value || found.as_array().is_some_and(|list| list.contains(&silencer.value))
            }) {
                return Ok(Some(format!(
                    "`{}` in `{}` silences the hooks of {}",
                    silencer.keys.join("."),
                    self.env.show(&location.path),
                    agent.name
                )));
            }
        }
        let variable = hooks
            .silenced_by_variables
            .iter()
            .find(|name| self.env.var(name).is_some_and(|value| value != "0" && value != "false"));
        Ok(variable.map(|name| format!("the variable {name} silences the hooks of {}", agent.name)))
    }
}

pub(super) fn untrusted(agent: &Agent) -> String {
    format!("{} runs our dispatcher only once it is trusted", agent.name)
}

fn trust_key<'a>(key: &'a Key, file: &TrustFile) -> Option<&'a String> {
    match &key.part {
        Part::Position(keys) if Path::new(&key.path) == file.path => keys.last(),
        _ => None,
    }
}
