//! What the guards rest on, on this machine: the binary, our folders, and what each agent's descriptor names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::adapters::{Agent, Agents, Companion, Hooks, Paths};
use crate::reflex::folders::Folders;
use crate::state::Config;
use crate::sys::{Env, binary};

/// The variables that say where our own files are.
const OWN_VARIABLES: [&str; 4] = ["AGENT_PACK_HOME", "AGENT_PACK_POLICY", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];

/// Each path is there in every form that a call could reach it by: as it is named, and through links.
#[derive(Default)]
pub struct Wiring {
    pub(super) binary: Vec<PathBuf>,
    /// The files and folders that must stay as they are.
    pub(super) files: Vec<PathBuf>,
    /// The configs in which an agent has marked the dispatcher as trusted.
    pub(super) trust_files: Vec<PathBuf>,
    pub(super) switches: Vec<Switch>,
    /// The variables by which a run of `pack` would move the wiring, or point it elsewhere.
    pub(super) variables: Vec<String>,
    pub(super) launches: Vec<Launch>,
}

/// A setting that turns an agent's hooks off.
pub(super) struct Switch {
    /// A relative one counts in any folder, since an agent can be started there.
    pub file: PathBuf,
    pub keys: Vec<String>,
    pub value: Value,
}

/// How one agent can be started without the dispatcher.
pub(super) struct Launch {
    pub programs: Vec<String>,
    pub silencing_variables: Vec<String>,
    pub folder_variables: Vec<String>,
}

impl Wiring {
    pub fn find(env: &Env, folders: &Folders<'_>) -> Self {
        let started_by = std::env::args_os().next().map(PathBuf::from).filter(|path| path.is_absolute());
        let running = binary::running().map(|running| binary::spellings(env, &running)).unwrap_or_default();
        let binaries = started_by.into_iter().chain(running).chain([binary::copy::path(&env.dirs)]);
        let own = [env.dirs.data.clone(), env.dirs.config.clone(), Config::path(&env.dirs)];
        let mut wiring = Self {
            binary: binaries.flat_map(|path| forms(folders, &path)).collect(),
            files: own.iter().flat_map(|path| forms(folders, path)).collect(),
            variables: OWN_VARIABLES.map(str::to_owned).into(),
            ..Self::default()
        };
        let agents = Agents::load_sound(env);
        for (agent, hooks) in agents.first_class().filter_map(|agent| Some((agent, agent.hooks.as_ref()?))) {
            wiring.add(agent, hooks, env, folders);
        }
        // With no other set, another HOME is a machine of its own, and trying `pack` out there does no harm.
        if wiring.variables.iter().any(|name| env.var(name).is_some()) {
            wiring.variables.push("HOME".to_owned());
        }
        wiring.variables.push(binary::COPY_VARIABLE.to_owned());
        wiring
    }

    fn add(&mut self, agent: &Agent, hooks: &Hooks, env: &Env, folders: &Folders<'_>) {
        // A session may have variables that the wiring was made without.
        let none = BTreeMap::new();
        let locate = |template: &str| {
            let under = |variables| Paths { agent, env, project: None, variables }.locate(template);
            let mut paths: Vec<_> = [None, Some(&none)].into_iter().filter_map(under).map(|found| found.path).collect();
            paths.dedup();
            paths.iter().flat_map(|path| forms(folders, path)).collect::<Vec<_>>()
        };
        let companions = hooks.place.iter().flat_map(|place| agent.companions_of(place)).map(|companion| {
            let (Companion::Entry { file, .. } | Companion::Plugin(file)) = companion;
            file
        });
        let templates = hooks.place.iter().map(|place| &place.file).chain(&hooks.plugin).chain(companions);
        let wired: Vec<_> = templates.flat_map(|template| locate(template)).filter(|path| path.exists()).collect();
        self.trust_files.extend(hooks.trust_file.iter().filter(|_| !wired.is_empty()).flat_map(|file| locate(file)));
        self.files.extend(wired);
        for silencer in &hooks.silenced_by {
            let located = Some(locate(&silencer.file)).filter(|paths| !paths.is_empty());
            let in_project =
                || vec![silencer.file.clone().into(), folders.real(&folders.project.join(&silencer.file), true)];
            let switch = |file| Switch { file, keys: silencer.keys.clone(), value: silencer.value.clone() };
            self.switches.extend(located.unwrap_or_else(in_project).into_iter().map(switch));
        }
        let folder_variables: Vec<_> = agent.variables().map(str::to_owned).collect();
        self.variables.extend(folder_variables.clone());
        let (programs, silencing_variables) = (agent.detect.programs.clone(), hooks.silenced_by_variables.clone());
        self.launches.push(Launch { programs, silencing_variables, folder_variables });
    }

    /// All that must not be deleted or moved.
    pub(super) fn needed(&self) -> impl Iterator<Item = &PathBuf> {
        self.binary.iter().chain(&self.files).chain(&self.trust_files)
    }
}

fn forms(folders: &Folders<'_>, path: &Path) -> Vec<PathBuf> {
    let mut forms = vec![path.to_owned(), folders.real(path, false), folders.real(path, true)];
    forms.dedup();
    forms
}
