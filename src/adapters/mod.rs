//! What `pack` knows about each agent. Adapters say where things go; they write nothing.

mod descriptor;
mod dialect;
mod dispatcher;
pub mod event;
pub mod export;
pub mod patch;
mod paths;
mod pointer;
mod servers;
mod translate;
pub mod trust;
pub mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

pub use self::descriptor::{Agent, Companion, ConfigPlace, Hooks, Mcp, NativeEvent};
pub use self::dialect::Dialect;
pub use self::paths::{Location, Paths};
pub use self::pointer::Pointer;
pub use self::translate::{Format, Rendering, without_imports};
use crate::error::{Code, Error, Result};
use crate::pack::Kind;
use crate::state::Config;
use crate::sys::Env;
use crate::{files, text};

/// Each descriptor in `adapters/`, as `build.rs` writes it: its id, whether it has hooks, and its JSON.
static EMBEDDED: &[(&str, bool, &str)] = include!(concat!(env!("OUT_DIR"), "/adapters.rs"));

/// The stand-in that is used when no agent is detected. It has only the shared skills folder.
pub const FALLBACK: &str = "generic";

/// The files in which a repository instructs agents.
pub const INSTRUCTION_FILES: [&str; 2] = ["CLAUDE.md", "AGENTS.md"];

/// There are many, and most commands need few, so an embedded descriptor is read when it is first asked for.
pub struct Agents(BTreeMap<String, Descriptor>);

struct Descriptor {
    /// Empty for one of the user's, which is read at once.
    json: &'static str,
    is_first_class: bool,
    agent: OnceLock<Result<Agent>>,
}

impl Descriptor {
    fn read(&self) -> Result<&Agent> {
        self.agent.get_or_init(|| Agent::embedded(self.json)).as_ref().map_err(Clone::clone)
    }
}

impl Agents {
    /// The embedded descriptors, and those in the config folder's `adapters/`, which override them.
    pub fn load(env: &Env) -> Result<Self> {
        let embedded = EMBEDDED.iter().map(|&(id, is_first_class, json)| {
            (id.to_owned(), Descriptor { json, is_first_class, agent: OnceLock::new() })
        });
        let mut agents: BTreeMap<_, _> = embedded.collect();
        let own = env.dirs.config.join("adapters").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        for path in
            own.filter(|path| path.extension().is_some_and(|extension| extension == "toml")).collect::<BTreeSet<_>>()
        {
            let agent =
                Agent::parse(&path.display().to_string(), &files::read_up_to(&path, crate::manifest::MAX_BYTES)?)?;
            crate::process::withhold(&agent.credentials);
            agents.insert(agent.id.to_string(), Descriptor { json: "", is_first_class: true, agent: Ok(agent).into() });
        }
        Ok(Self(agents))
    }

    /// Reads one descriptor and no other, for the dispatcher. Only if the user has descriptors are all read.
    pub fn load_one(env: &Env, id: &str) -> Result<Agent> {
        let has_own = env.dirs.config.join("adapters").exists();
        match EMBEDDED.iter().find(|(known, ..)| *known == id) {
            Some((.., json)) if !has_own => Agent::embedded(json),
            _ => {
                let missing = || Error::failed(format!("there is no agent `{id}`"));
                let Descriptor { json, agent, .. } = Self::load(env)?.0.remove(id).ok_or_else(missing)?;
                agent.into_inner().unwrap_or_else(|| Agent::embedded(json))
            }
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Agent> {
        self.0.values().filter_map(|descriptor| descriptor.read().ok())
    }

    /// Those that have hooks, and the user's own. Only they say more than where skills and servers go.
    pub fn first_class(&self) -> impl Iterator<Item = &Agent> {
        let descriptors = self.0.values().filter(|descriptor| descriptor.is_first_class);
        descriptors.filter_map(|descriptor| descriptor.read().ok())
    }

    pub fn get(&self, id: &str) -> Result<&Agent> {
        self.0.get(id).map(Descriptor::read).unwrap_or_else(|| {
            let ids = || self.0.keys().map(String::as_str);
            let hint = match text::nearest(id, ids()) {
                Some(near) => format!("did you mean `{near}`? `pack agents` lists them all"),
                None => "`pack agents` lists them".to_owned(),
            };
            Err(Error::new(Code::Usage, format!("`{id}` is not an agent that `pack` knows")).hint(hint))
        })
    }

    /// Reads the user's own descriptors, so that the credentials that they name are withheld from programs too.
    pub fn withhold_user_credentials(env: &Env) -> Result<()> {
        Self::load(env).map(drop)
    }

    /// Tells whether a file inside a skill would make some agent load more than a skill.
    pub fn left_out_of_skills(&self) -> impl Fn(&str) -> bool {
        let skills = self.first_class().filter_map(|agent| agent.skills.as_ref());
        let names: Vec<_> = skills.flat_map(|skills| &skills.leave_out).collect();
        move |path| path.split('/').any(|part| names.iter().any(|name| part.eq_ignore_ascii_case(name)))
    }
}

impl Agent {
    fn embedded(json: &str) -> Result<Self> {
        Ok(serde_json::from_str(json)?)
    }

    fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let (agent, _): (Self, _) = Config::read_toml(name, bytes)?;
        agent.check_paths().map_err(|why| {
            Error::new(Code::MalformedConfig, format!("{name}: {why}")).hint("define it under [folders]")
        })?;
        Ok(agent)
    }

    /// Whether it runs a hook only once that is marked as trusted.
    pub fn asks_for_trust(&self) -> bool {
        self.hooks.as_ref().is_some_and(|hooks| hooks.trust_file.is_some())
    }

    /// The variables that move its folders.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.folders.values().flatten().filter_map(|choice| choice.strip_prefix('$')?.split('/').next())
    }

    /// Those of a use's recorded variables that are this agent's.
    pub fn own_variables(&self, recorded: &BTreeMap<String, String>) -> BTreeMap<String, String> {
        self.variables().filter_map(|name| Some((name.to_owned(), recorded.get(name)?.clone()))).collect()
    }

    /// The kinds of capability that it can be given.
    pub fn wires(&self) -> Vec<Kind> {
        [
            (Kind::Skill, self.skills.is_some()),
            (Kind::Mcp, self.mcp.is_some()),
            (Kind::Hook, self.hooks.is_some()),
            (Kind::Subagent, self.subagents.is_some()),
            (Kind::Command, self.commands.is_some()),
        ]
        .into_iter()
        .filter_map(|(kind, can)| can.then_some(kind))
        .collect()
    }

    /// What shows that the agent is installed: a program on PATH, or its files.
    pub fn detect(&self, env: &Env) -> Option<std::path::PathBuf> {
        let paths = Paths { agent: self, env, project: None, variables: None };
        let by_files = || {
            self.detect
                .paths
                .iter()
                .filter_map(|path| paths.locate(path))
                .map(|found| found.path)
                .find(|path| path.exists())
        };
        self.detect.programs.iter().find_map(|program| env.which(program)).or_else(by_files)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_embedded_descriptor_is_one_that_a_user_could_have_written() {
        for (id, _, json) in EMBEDDED {
            let file = std::fs::read(format!("{}/adapters/{id}.toml", env!("CARGO_MANIFEST_DIR"))).unwrap();
            assert_eq!(
                format!("{:?}", Agent::embedded(json).unwrap()),
                format!("{:?}", Agent::parse(id, &file).unwrap())
            );
        }
    }
}
