//! The set of known agents: the embedded descriptors, and the user's own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Agent;
use crate::error::{Code, Error, Result};
use crate::sys::{Dirs, Env};
use crate::{files, text};

/// Each descriptor in `adapters/`, as `build.rs` writes it: its id, whether it has hooks, and its JSON.
static EMBEDDED: &[(&str, bool, &str)] = include!(concat!(env!("OUT_DIR"), "/adapters.rs"));

/// Every known agent, by id. Most commands need few, so an embedded descriptor is read when it is first asked for.
pub struct Agents(BTreeMap<String, Descriptor>);

/// One agent's descriptor, which may not have been read yet.
struct Descriptor {
    /// Its embedded text. Empty for one of the user's, which is read at once.
    json: &'static str,
    /// The text of one of the user's.
    written: Option<Vec<u8>>,
    is_first_class: bool,
    agent: OnceLock<Result<Agent>>,
}

impl Descriptor {
    fn read(&self) -> Result<&Agent> {
        self.agent.get_or_init(|| parse_embedded(self.json)).as_ref().map_err(Clone::clone)
    }
}

impl Agents {
    /// The embedded descriptors, and those in the config folder's `adapters/`, which override them.
    pub fn load(env: &Env) -> Result<Self> {
        Ok(Self::with(read_folder(&users_folder(env)).collect::<Result<Vec<_>>>()?))
    }

    /// Like `load`, for the guards: a descriptor that has a fault is passed over.
    pub fn load_sound(env: &Env) -> Self {
        Self::with(read_folder(&users_folder(env)).flatten())
    }

    /// The embedded descriptors, and over them the user's `own`, each with its text.
    fn with(own: impl IntoIterator<Item = (Agent, Vec<u8>)>) -> Self {
        let embedded = EMBEDDED.iter().map(|&(id, is_first_class, json)| {
            (id.to_owned(), Descriptor { json, written: None, is_first_class, agent: OnceLock::new() })
        });
        let mut agents: BTreeMap<_, _> = embedded.collect();
        for (agent, text) in own {
            let id = agent.id.to_string();
            agents.insert(
                id,
                Descriptor { json: "", written: Some(text), is_first_class: true, agent: Ok(agent).into() },
            );
        }
        Self(agents)
    }

    /// The first descriptor of the agent `id` that `fits`, for the dispatcher, with the faults in the user's own.
    ///
    /// No fault may leave a call unjudged, so after the user's descriptor come its spare copy and the embedded one.
    pub fn load_one(env: &Env, id: &str, fits: impl Fn(&Agent) -> bool) -> (Option<Agent>, Vec<Error>) {
        let is_it = |agent: &Agent| *agent.id == *id && fits(agent);
        let (mut found, mut faults) = (None, Vec::new());
        for read in read_folder(&users_folder(env)) {
            match read {
                Ok((agent, _)) if is_it(&agent) => found = Some(agent),
                Ok(_) => {}
                Err(fault) => faults.push(fault),
            }
        }
        let spares = || read_folder(&Self::spare_folder(&env.dirs)).flatten().map(|(agent, _)| agent);
        let embedded = || parse_embedded(EMBEDDED.iter().find(|(known, ..)| *known == id)?.2).ok().filter(is_it);
        let found = match faults.is_empty() {
            true => found.or_else(embedded).or_else(|| spares().find(is_it)),
            false => found.or_else(|| spares().find(is_it)).or_else(embedded),
        };
        (found, faults)
    }

    /// Where the last sound copies of the user's descriptors are kept.
    pub fn spare_folder(dirs: &Dirs) -> PathBuf {
        dirs.data.join("descriptors")
    }

    /// The id and the text of each descriptor that the user wrote.
    pub fn users_descriptors(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0.iter().filter_map(|(id, descriptor)| Some((&**id, descriptor.written.as_deref()?)))
    }

    pub fn all(&self) -> impl Iterator<Item = &Agent> {
        self.0.values().filter_map(|descriptor| descriptor.read().ok())
    }

    /// The agents that have hooks, and the user's own. Only they say more than where skills and servers go.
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

/// Where the user's own descriptors are.
fn users_folder(env: &Env) -> PathBuf {
    env.dirs.config.join("adapters")
}

/// Reads each descriptor in `folder`, with its text, and has the credentials that it names withheld from programs.
fn read_folder(folder: &Path) -> impl Iterator<Item = Result<(Agent, Vec<u8>)>> + use<> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let paths: BTreeSet<_> = paths.filter(|path| path.extension().is_some_and(|ending| ending == "toml")).collect();
    paths.into_iter().map(|path| {
        let text = files::read_regular(&path, crate::manifest::MAX_BYTES)?;
        let agent = parse_toml(&path.display().to_string(), &text)?;
        tracing::debug!(agent = %agent.id, path = %path.display(), "read a descriptor of the user's");
        crate::process::withhold(&agent.credentials);
        Ok((agent, text))
    })
}

/// Reads the JSON that `build.rs` made of a descriptor.
fn parse_embedded(json: &str) -> Result<Agent> {
    Ok(serde_json::from_str(json)?)
}

/// Reads and checks a descriptor as a person writes it.
fn parse_toml(name: &str, bytes: &[u8]) -> Result<Agent> {
    let (agent, _): (Agent, _) = crate::state::read_toml(name, bytes)?;
    if let Some(folder) = agent.undefined_folder() {
        let message = format!("{name}: `{{{folder}}}` is not a known folder");
        return Err(Error::new(Code::MalformedConfig, message).hint("define it under [folders]"));
    }
    Ok(agent)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_embedded_descriptor_is_one_that_a_user_could_have_written() {
        for (id, _, json) in EMBEDDED {
            let file = std::fs::read(format!("{}/adapters/{id}.toml", env!("CARGO_MANIFEST_DIR"))).unwrap();
            assert_eq!(format!("{:?}", parse_embedded(json).unwrap()), format!("{:?}", parse_toml(id, &file).unwrap()));
        }
    }
}
