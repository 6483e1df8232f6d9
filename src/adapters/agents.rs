//! The set of known agents: the embedded descriptors, and the user's own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use super::Agent;
use crate::error::{Code, Error, Result};
use crate::sys::Env;
use crate::{files, text};

/// Each descriptor in `adapters/`, as `build.rs` writes it: its id, whether it has hooks, and its JSON.
static EMBEDDED: &[(&str, bool, &str)] = include!(concat!(env!("OUT_DIR"), "/adapters.rs"));

/// Every known agent, by id. Most commands need few, so an embedded descriptor is read when it is first asked for.
pub struct Agents(BTreeMap<String, Descriptor>);

/// One agent's descriptor, which may not have been read yet.
struct Descriptor {
    /// Its embedded text. Empty for one of the user's, which is read at once.
    json: &'static str,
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
        let embedded = EMBEDDED.iter().map(|&(id, is_first_class, json)| {
            (id.to_owned(), Descriptor { json, is_first_class, agent: OnceLock::new() })
        });
        let mut agents: BTreeMap<_, _> = embedded.collect();
        let own = env.dirs.config.join("adapters").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        for path in
            own.filter(|path| path.extension().is_some_and(|extension| extension == "toml")).collect::<BTreeSet<_>>()
        {
            let agent =
                parse_toml(&path.display().to_string(), &files::read_up_to(&path, crate::manifest::MAX_BYTES)?)?;
            tracing::debug!(agent = %agent.id, path = %path.display(), "read a descriptor of the user's");
            crate::process::withhold(&agent.credentials);
            agents.insert(agent.id.to_string(), Descriptor { json: "", is_first_class: true, agent: Ok(agent).into() });
        }
        Ok(Self(agents))
    }

    /// Reads one descriptor and no other, for the dispatcher. Only if the user has descriptors are all read.
    pub fn load_one(env: &Env, id: &str) -> Result<Agent> {
        let has_own = env.dirs.config.join("adapters").exists();
        match EMBEDDED.iter().find(|(known, ..)| *known == id) {
            Some((.., json)) if !has_own => parse_embedded(json),
            _ => {
                let missing = || Error::failed(format!("there is no agent `{id}`"));
                let Descriptor { json, agent, .. } = Self::load(env)?.0.remove(id).ok_or_else(missing)?;
                agent.into_inner().unwrap_or_else(|| parse_embedded(json))
            }
        }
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
