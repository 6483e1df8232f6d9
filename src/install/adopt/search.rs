//! What the searches for servers, skills and plugins share.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::found::{Found, Kind, Left};
use crate::adapters::{Agent, ConfigPlace, Location, Paths};
use crate::edit::Syntax;
use crate::error::Result;
use crate::files;
use crate::install::context::Context;
use crate::install::disk_view::{Disk, DiskView};
use crate::install::receipts::{ItemKey, Receipts, Site};
use crate::install::target::{Target, current_project};
use crate::state::{Project, State};

pub struct Search<'a> {
    pub context: &'a Context<'a>,
    pub state: &'a State,
    pub agents: Vec<&'a Agent>,
    pub project: Option<Project>,
    pub is_global: bool,
    pub disk: DiskView,
    /// What we have wired, at user level and in this project.
    pub ours: BTreeSet<ItemKey>,
    pub found: Vec<Found>,
    pub left: Vec<Left>,
}

impl<'a> Search<'a> {
    pub fn new(context: &'a Context<'a>, state: &'a State, agents: &[String], is_global: bool) -> Result<Self> {
        let project = current_project(context.env, state).filter(|_| !is_global);
        let mut ours = BTreeSet::new();
        for site in project.iter().map(|project| Site::Project(project.key.clone())).chain([Site::User]) {
            ours.extend(Receipts::load(&context.env.dirs, &site)?.items.into_keys());
        }
        let mut agents = agents.iter().map(|id| context.agents.get(id)).collect::<Result<Vec<_>>>()?;
        // Tested agents come first, so that theirs keeps the name where two agents have different things under it.
        agents.sort_by_key(|agent| !agent.tested);
        let (disk, found, left) = Default::default();
        Ok(Self { context, state, agents, project, is_global, disk, ours, found, left })
    }

    pub fn paths<'p>(&'p self, agent: &'p Agent) -> Paths<'p> {
        Paths { agent, env: self.context.env, project: self.project.as_ref(), variables: None }
    }

    pub fn target(&self, in_project: bool) -> Target {
        self.project.clone().filter(|_| in_project).map_or(Target::Global, Target::Project)
    }

    /// The real path of `location`, unless it is a project's and leads out of that.
    pub fn real(&self, location: &Location) -> Option<PathBuf> {
        let is_inside = |path: &PathBuf| self.project.as_ref().is_some_and(|project| path.starts_with(&project.root));
        Some(self.disk.real_path(&location.path)).filter(|path| !location.in_project || is_inside(path))
    }

    /// The value at `keys` of a JSON file. It is null if there is none, or the file cannot be read.
    pub fn json(&self, path: &Path, keys: &[&str]) -> Result<Value> {
        let keys = Vec::from_iter(keys.iter().map(|key| (*key).to_owned()));
        Ok(self.disk.value_at(path, Syntax::Jsonc, &keys)?.unwrap_or_default())
    }

    /// The value at one of the agent's JSON places.
    pub fn at(&self, agent: &Agent, place: &ConfigPlace) -> Result<Value> {
        let (paths, keys) = (self.paths(agent), self.paths(agent).fill_keys(&place.keys));
        let path = paths.locate(&place.file).and_then(|location| self.real(&location));
        path.map_or(Ok(Value::Null), |path| self.json(&path, &keys.iter().map(String::as_str).collect::<Vec<_>>()))
    }

    /// Whether `place` switches off `name`, or some of its tools.
    pub fn is_off(&self, agent: &Agent, place: &ConfigPlace, name: &str) -> Result<bool> {
        let is_tool = |key: &str| key.strip_prefix(name).is_some_and(|rest| rest.starts_with(['*', '_']));
        Ok(match self.at(agent, place)? {
            Value::Array(names) => names.contains(&name.into()),
            table => {
                let last_override = table[name]["overrides"].as_array().and_then(|all| all.last()?.as_str());
                table[name]["enabled"] == false
                    || last_override.is_some_and(|pattern| pattern.starts_with('!'))
                    || table.as_object().into_iter().flatten().any(|(key, on)| *on == false && is_tool(key))
            }
        })
    }

    /// Why nothing may be taken out at `path`.
    pub fn obstacle(&self, path: &Path, in_project: bool) -> Result<Option<&'static str>> {
        Ok(if in_project && self.disk.is_tracked(path)? {
            Some("git tracks it")
        } else {
            (!self.disk.is_writable(path)).then_some("its folder is read-only")
        })
    }

    /// Whether all at `path` can be taken out, and be put back exactly.
    pub fn can_take(&self, path: &Path, in_project: bool) -> Result<bool> {
        let is_plain = |found: walkdir::Result<walkdir::DirEntry>| {
            let Ok((about, found)) = found.and_then(|found| Ok((found.metadata()?, found))) else { return false };
            let is_filled = || found.path().read_dir().is_ok_and(|mut inside| inside.next().is_some());
            found.path().to_str().is_some()
                && files::has_usual_mode(&about)
                && (about.is_file() || (about.is_dir() && is_filled()))
        };
        Ok(self.obstacle(path, in_project)?.is_none()
            && (path.is_symlink() || walkdir::WalkDir::new(path).into_iter().all(is_plain)))
    }

    /// Whether `folder` is the source of a pack already.
    pub fn is_source(&self, folder: &Path) -> bool {
        self.state.uses().any(|(_, used)| Path::new(&used.release.source) == folder)
    }

    pub fn is_in_use(&self, target: &Target, name: &str) -> bool {
        self.state.find_use(target.key(), name).is_some()
    }

    pub fn leave(&mut self, kind: Kind, name: &str, path: &Path, reason: impl ToString) {
        self.left.push(Left { name: name.to_owned(), kind, path: path.to_owned(), reason: reason.to_string() });
    }
}
