//! What wiring is worked out from, and the questions that every kind of capability asks of it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use super::model::{Destination, Obstacle, Status, UserStep, Wanted, WantedContent, Wiring};
use crate::adapters::{Agent, Agents, Location, Paths, Pointer};
use crate::error::Result;
use crate::install::disk_view::{Disk, DiskView, SkillsByName};
use crate::install::receipts::{ItemKey, Receipt, Receipts, Site};
use crate::install::recognize::Recognized;
use crate::pack::{CapabilityId, Pack};
use crate::state::{Holder, Placeholders, Project, ScopeKey, State, Use};
use crate::sys::Env;

/// What is the same for all packs.
pub struct Inputs<'a> {
    pub env: &'a Env,
    pub agents: &'a Agents,
    pub state: &'a State,
    pub disk: &'a DiskView,
    pub receipts: &'a BTreeMap<Site, Receipts>,
    /// All the scopes that are being wired. Others keep what they hold.
    pub scopes: &'a BTreeSet<ScopeKey>,
    /// The project that the command runs in, whose answer counts for a global pack's verification.
    pub here: Option<&'a ScopeKey>,
    /// The names of the packs that are on in some project.
    pub on_in_projects: BTreeSet<&'a str>,
    /// Whether this is a dry run, which leaves open the questions that the real one asks.
    pub dry_run: bool,
    /// What is ours though it came with no receipt.
    pub recognized: &'a Recognized,
    /// The items that the pack on their receipt turned out not to want, and that another pack may have.
    pub released: BTreeSet<ItemKey>,
    /// The items that one pack was denied because of another's receipt.
    pub contested: RefCell<BTreeSet<ItemKey>>,
}

/// One pack in one worktree of a project, or in the global scope.
pub struct PackInPlace<'a> {
    pub inputs: &'a Inputs<'a>,
    pub scope: &'a ScopeKey,
    pub project: Option<&'a Project>,
    pub pointer: &'a Pointer,
    pub used: &'a Use,
    pub pack: &'a Pack,
    pub placeholders: Placeholders,
    /// The scope's packs, this one among them.
    pub neighbours: &'a [(&'a Use, Arc<Pack>)],
    /// The project's own configs in which it has an entry.
    pub configs: RefCell<BTreeSet<PathBuf>>,
    /// A cache of the folders in which each agent looks for skills, by its id.
    pub skill_folders: RefCell<BTreeMap<String, Rc<[SkillFolder]>>>,
}

/// A folder in which an agent looks for skills.
pub struct SkillFolder {
    pub path: PathBuf,
    /// The skills in it that are not ours.
    pub users_skills: Rc<SkillsByName>,
}

/// Which pack has an item.
pub enum Owner {
    Nobody,
    ThisPack,
    OtherPack(String),
}

impl Inputs<'_> {
    /// The receipt for `key`, at whichever site has one.
    pub fn receipt(&self, key: &ItemKey) -> Option<&Receipt> {
        self.receipts.values().find_map(|receipts| receipts.items.get(key))
    }
}

impl<'a> PackInPlace<'a> {
    /// How to fill in `agent`'s templates here.
    pub fn paths(&self, agent: &'a Agent) -> Paths<'a> {
        Paths { agent, env: self.inputs.env, project: self.project, variables: Some(&self.used.variables) }
    }

    /// Where the dispatcher that serves this use in `agent` is registered, or why it would not run. `None` if there is none.
    pub fn registration(&self, wiring: &Wiring, agent: &Agent) -> Option<Result<PathBuf, Obstacle>> {
        let variables = agent.own_variables(&self.used.variables);
        let found = wiring.dispatchers.iter().find(|known| *known.agent == *agent.id && known.variables == variables);
        found.map(|dispatcher| dispatcher.registered.clone())
    }

    /// How to name this use on the command line.
    pub fn name_and_scope(&self) -> String {
        format!("{}{}", self.used.name(), if self.project.is_none() { " --global" } else { "" })
    }

    /// The name under which agents get a capability.
    pub fn name_of<'n>(&'n self, id: &'n CapabilityId) -> &'n str {
        self.used.name_of(id.kind, &id.name)
    }

    /// Whether another pack has the very same capability.
    pub fn is_twin(&self, id: &CapabilityId) -> bool {
        self.used.names.as_ref().is_some_and(|names| names.is_twin(id.kind, &id.name))
    }

    /// The status of a capability that another pack has put at `key`, exactly alike.
    pub fn shared_with_twin(&self, wiring: &Wiring, key: &ItemKey, id: &CapabilityId) -> Option<Status> {
        let Some(Owner::OtherPack(other)) = self.is_twin(id).then(|| self.owner(wiring, key, id)) else { return None };
        let note = Some(format!("the pack {other} has the very same one, and they share it"));
        Some(Status::Wired { path: key.path.clone(), note })
    }

    /// Adds to a capability's status which name it was given, and returns that name.
    pub fn note_given_name(&self, agent: &str, id: &CapabilityId, status: &mut Status) -> Option<String> {
        let (Status::Wired { note, .. }, Some(given)) = (status, self.used.given_name(id.kind, &id.name)) else {
            return None;
        };
        let why = match &given.taken_by {
            Holder::Pack(pack) => format!("the pack {pack} has `{}`", id.name),
            Holder::Agent(agent) => format!("{agent} has a `{}` of its own", id.name),
        };
        let is_in_plugin = self.used.is_by_plugin(agent, id.kind, self.pack);
        let said = match self.inputs.agents.get(agent).ok()?.plugins.as_ref().filter(|_| is_in_plugin) {
            Some(plugins) if plugins.prefixes_names => return None,
            Some(_) => format!("the agent decides what its name means, since {why}"),
            None => format!("named `{}`, since {why}", given.name),
        };
        *note = Some(crate::text::join([said].into_iter().chain(note.take()), "; "));
        (!is_in_plugin).then(|| given.name.clone())
    }

    /// Records that this pack wants `key`.
    pub fn want<'w>(
        &self,
        wiring: &'w mut Wiring,
        in_project: bool,
        key: ItemKey,
        content: impl FnOnce() -> WantedContent,
    ) -> &'w mut Wanted {
        wiring.want(Some(self.scope), in_project, key, Some(self.used.name()), content)
    }

    /// Leaves a step about this pack to the user.
    pub fn tell_user(&self, wiring: &mut Wiring, text: String) {
        wiring.steps.push(UserStep { scope: Some(self.scope.clone()), pack: self.used.name().to_owned(), text });
    }

    /// The real path behind `location`, or why a project's wiring may not go there.
    /// `name` is the item that would be put in that folder.
    pub fn destination(&self, location: &Location, name: Option<&str>) -> Result<Destination> {
        let Inputs { env, disk, .. } = self.inputs;
        let mut real = disk.real_path(&location.path);
        real.extend(name);
        let Some(project) = self.project else { return Ok(Ok(real)) };
        let inside = real.strip_prefix(&project.root).is_ok_and(|rest| rest.iter().all(|part| part != ".git"));
        Ok(if location.in_project && !inside {
            Err(format!("`{}` is a symlink that leads out of the project", env.show(&location.path)))
        } else if inside && disk.is_tracked(&real)? {
            Err(format!("git tracks `{}`", env.show(&real)))
        } else if let Some(folder) = real.parent()
            && disk.is_blocked(folder)?
        {
            Err(format!("a file is in the way of `{}`", env.show(&location.path)))
        } else {
            Ok(real)
        })
    }

    /// Which pack has `key`, where this one would put `capability`. A pack that has a name keeps it while it offers it.
    pub fn owner(&self, wiring: &Wiring, key: &ItemKey, capability: &CapabilityId) -> Owner {
        let wanted_by = wiring.wanted.values().find_map(|wanted| wanted.get(key)?.pack.as_deref());
        let held_by = || {
            let receipt = self.inputs.receipt(key).filter(|_| !self.inputs.released.contains(key))?;
            let pack = receipt.pack.as_deref()?;
            let is_held_elsewhere = receipt.holders.iter().any(|holder| !self.inputs.scopes.contains(holder));
            let still_offers = |(used, content): &(&Use, Arc<Pack>)| {
                used.name() == pack
                    && content.capabilities_of(capability.kind).iter().any(|offered| offered.name() == capability.name)
            };
            let is_held = pack == self.used.name() || is_held_elsewhere;
            let is_contested = !is_held && self.neighbours.iter().any(still_offers);
            if is_contested {
                self.inputs.contested.borrow_mut().insert(key.clone());
            }
            (is_held || is_contested).then_some(pack)
        };
        match wanted_by.or_else(held_by) {
            None => Owner::Nobody,
            Some(pack) if pack == self.used.name() => Owner::ThisPack,
            Some(pack) => Owner::OtherPack(pack.to_owned()),
        }
    }
}
