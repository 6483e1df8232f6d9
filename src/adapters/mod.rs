//! What `pack` knows about each agent. Adapters say where things go; they read and write nothing.

mod descriptor;
mod paths;
mod pointer;
mod servers;

use std::collections::{BTreeMap, BTreeSet};

pub use self::descriptor::{Agent, Companion, ConfigPlace, Mcp};
pub use self::paths::{Location, Paths};
pub use self::pointer::Pointer;
use crate::state::Config;
use crate::state::consent::Kind;
use crate::sys::{Code, Env, Error, Result, text};

/// The file name and text of each descriptor in `adapters/`, written by `build.rs`.
static EMBEDDED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/adapters.rs"));

/// The stand-in that is used when no agent is detected. It has only the shared skills folder.
pub const FALLBACK: &str = "generic";

pub struct Agents(Vec<Agent>);

impl Agents {
    /// The embedded descriptors, and those in the config folder's `adapters/`, which override them.
    pub fn load(env: &Env) -> Result<Self> {
        let mut agents = BTreeMap::new();
        for (name, text) in EMBEDDED {
            let agent = Agent::parse(name, text.as_bytes())?;
            agents.insert(agent.id.clone(), agent);
        }
        let own = env.dirs.config.join("adapters").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        for path in
            own.filter(|path| path.extension().is_some_and(|extension| extension == "toml")).collect::<BTreeSet<_>>()
        {
            let agent = Agent::parse(&path.display().to_string(), &fs_err::read(&path)?)?;
            agents.insert(agent.id.clone(), agent);
        }
        Ok(Self(agents.into_values().collect()))
    }

    pub fn all(&self) -> impl Iterator<Item = &Agent> {
        self.0.iter()
    }

    pub fn get(&self, id: &str) -> Result<&Agent> {
        self.all().find(|agent| &*agent.id == id).ok_or_else(|| {
            let ids = || self.all().map(|agent| &*agent.id);
            let hint = match text::nearest(id, ids()) {
                Some(near) => format!("did you mean `{near}`? `pack agents` lists them all"),
                None => format!("the agents are: {}", text::join(ids(), ", ")),
            };
            Error::new(Code::Usage, format!("`{id}` is not an agent that `pack` knows")).hint(hint)
        })
    }

    /// The variables in which agents keep their own API keys.
    pub fn credentials(&self) -> impl Iterator<Item = &str> {
        self.all().flat_map(|agent| &agent.credentials).map(String::as_str)
    }

    /// Whether a file inside a skill would make some agent load more than a skill.
    pub fn is_left_out_of_skills(&self, path: &str) -> bool {
        let mut names = self.all().filter_map(|agent| agent.skills.as_ref()).flat_map(|skills| &skills.leave_out);
        names.any(|name| path.split('/').any(|part| part.eq_ignore_ascii_case(name)))
    }
}

impl Agent {
    fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let (agent, _): (Self, _) = Config::read_toml(name, bytes)?;
        agent.check_paths().map_err(|why| {
            Error::new(Code::MalformedConfig, format!("{name}: {why}")).hint("define it under [folders]")
        })?;
        Ok(agent)
    }

    /// The variables that move its folders.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.folders.values().flatten().filter_map(|choice| choice.strip_prefix('$')?.split('/').next())
    }

    /// The kinds of capability that it can be given.
    pub fn wires(&self) -> Vec<Kind> {
        [(Kind::Skill, self.skills.is_some()), (Kind::Mcp, self.mcp.is_some())]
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
