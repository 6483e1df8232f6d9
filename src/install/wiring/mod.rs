//! Packs in use × agents → the wiring that is wanted, and the reason wherever there is none.

mod dispatchers;
mod hooks;
mod places;
mod prompts;
mod servers;
mod skills;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

pub use self::dispatchers::Dispatcher;
use self::places::Asker;
use super::context::Context;
use super::disk_view::{Disk, DiskView};
use super::draft::Draft;
use super::receipts::{ConfigFile, Key, Ledger, Part, Site};
use super::target::current_project;
use crate::adapters::{Agent, Agents, FALLBACK, Location, Paths, Pointer};
use crate::bundle::File;
use crate::edit::{Edit, Syntax};
use crate::error::Result;
use crate::manifest::HookEvent;
use crate::pack::Capability;
use crate::pack::{CapabilityId, Kind, Pack};
use crate::state::Scope;
use crate::state::consent::{self, Answer};
use crate::state::roster::Roster;
use crate::state::{Project, ScopeKey, State, Store, Use};
use crate::sys::json::Fault;
use crate::sys::{Env, git};

pub const EXCLUDE_HEADING: &str = "# Wired by pack, and removed with it:";

/// One thing that should be on disk.
pub struct Wanted {
    pub pack: Option<String>,
    pub holders: BTreeSet<ScopeKey>,
    pub body: Body,
}

#[expect(clippy::large_enum_variant, reason = "few exist, and each is made once")]
pub enum Body {
    /// Of a folder, by path within it; of a file, under the empty path.
    Files(Vec<(String, File)>),
    Config(ConfigFile, Value),
}

/// What became of one capability for one agent.
#[derive(Clone, Debug, Serialize)]
pub struct Placement {
    #[serde(flatten)]
    pub capability: CapabilityId,
    pub agent: String,
    #[serde(flatten)]
    pub status: Status,
    #[serde(skip)]
    pub scope: ScopeKey,
    #[serde(skip)]
    pub pack: String,
    /// For a server, the command that is in the agent's config now. `None` if there is none, or a URL.
    #[serde(skip)]
    pub command: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum Status {
    /// The note says what the agent cannot do with it.
    Wired {
        path: PathBuf,
        note: Option<String>,
    },
    Skipped {
        reason: String,
    },
}

impl Status {
    fn wired(path: PathBuf) -> Self {
        Self::Wired { path, note: None }
    }
}

fn skipped(reason: impl Into<String>) -> Status {
    Status::Skipped { reason: reason.into() }
}

fn lacks(agent: &Agent, what: &str) -> Status {
    skipped(match &*agent.id {
        FALLBACK => format!("no agent with {what} was found; name one with `--agent`"),
        _ => format!("pack knows no way to give {} {what}", agent.name),
    })
}

/// A config that a pack needs and that cannot be read.
pub struct Unreadable {
    pub path: PathBuf,
    pub fault: Fault,
    pub agent: String,
    /// `None` for a dispatcher's file.
    pub scope: Option<ScopeKey>,
    pub pack: String,
}

/// Something that is left to the user.
pub struct UserStep {
    /// The use that it is about. `None` for a dispatcher, which serves them all.
    pub scope: Option<ScopeKey>,
    pub pack: String,
    pub text: String,
}

/// The outcome of this stage.
#[derive(Default)]
pub struct Wiring {
    pub wanted: BTreeMap<Site, BTreeMap<Key, Wanted>>,
    pub placements: Vec<Placement>,
    pub steps: Vec<UserStep>,
    pub unreadable: Vec<Unreadable>,
    pub dispatchers: Vec<Dispatcher>,
    /// Why a dispatcher that is needed here would not run, and what to do about it.
    pub silenced: BTreeMap<String, String>,
    /// Edits to the user's own TOML entries that our changes make necessary.
    pub follow_ups: Vec<(PathBuf, Edit)>,
    /// The packs whose wiring stays as it is, since the store has lost them.
    pub frozen: BTreeSet<(ScopeKey, String)>,
}

/// Works out the wiring of the scopes that `draft` has touched. It only reads.
#[tracing::instrument(name = "wiring", level = "debug", skip_all)]
pub(super) fn wanted(
    context: &Context<'_>,
    draft: &Draft,
    pointers: &BTreeMap<ScopeKey, Pointer>,
    disk: &DiskView,
    ledgers: &BTreeMap<Site, Ledger>,
) -> Result<Wiring> {
    let (env, state, scopes) = (context.env, &draft.state, &draft.rewire.scopes);
    let here = current_project(env, state).map(|project| project.key);
    let (agents, here, dry_run) = (&context.agents, here.as_ref(), context.dry_run);
    let mut builder =
        WiringBuilder { env, agents, state, disk, ledgers, scopes, here, dry_run, wiring: Wiring::default() };
    if !scopes.is_empty() {
        builder.add_dispatchers(&Pointer::new(env, state.scopes.values().next().map(|scope| &*scope.binary))?)?;
    }
    for (key, scope) in &state.scopes {
        let Some(pointer) = pointers.get(key) else { continue };
        let mut packs = Vec::new();
        for used in scope.uses.iter().filter(|used| used.on) {
            match draft.pack_of(&context.stored, &used.release) {
                Ok(pack) => packs.push((used, pack)),
                Err(_) => _ = builder.wiring.frozen.insert((key.clone(), used.name().to_owned())),
            }
        }
        // The report covers only the first worktree.
        let mut reported = None;
        for project in worktrees(key, scope, draft.rewire.here.as_ref()) {
            builder.add_packs(key, project.as_ref(), pointer, &packs)?;
            let count = *reported.get_or_insert(builder.wiring.placements.len());
            builder.wiring.placements.truncate(count);
        }
    }
    Ok(builder.wiring)
}

/// A project's worktrees, with the one that we are in first. The global scope has the one place `None`.
fn worktrees(key: &ScopeKey, scope: &Scope, here: Option<&Project>) -> Vec<Option<Project>> {
    if *key == ScopeKey::Global {
        return vec![None];
    }
    let mut worktrees: Vec<_> = scope.worktrees.values().map(|root| Project::at(key, root)).collect();
    worktrees.sort_by_key(|project| project.as_ref().map(|project| &project.root) != here.map(|here| &here.root));
    worktrees
}

/// The wiring so far, and all that it is worked out from.
struct WiringBuilder<'a> {
    env: &'a Env,
    agents: &'a Agents,
    state: &'a State,
    disk: &'a DiskView,
    ledgers: &'a BTreeMap<Site, Ledger>,
    /// All the scopes that are being wired. Others keep what they hold.
    scopes: &'a BTreeSet<ScopeKey>,
    /// The project that the command runs in, whose answer counts for a global pack's verification.
    here: Option<&'a ScopeKey>,
    /// Whether this is a dry run, which leaves open the questions that the real one asks.
    dry_run: bool,
    wiring: Wiring,
}

/// One pack in one place.
struct Job<'a> {
    scope: &'a ScopeKey,
    project: Option<&'a Project>,
    pointer: &'a Pointer,
    used: &'a Use,
    pack: &'a Pack,
    /// The scope's packs, this one among them.
    neighbours: &'a [(&'a Use, Arc<Pack>)],
    /// What `folders_read` has found, by agent.
    skill_folders: RefCell<BTreeMap<String, Rc<[PathBuf]>>>,
}

/// Who has a name.
enum Owner {
    Nobody,
    /// The pack being placed.
    Itself,
    Pack(String),
}

impl<'p> WiringBuilder<'p> {
    /// Wires `packs` into one worktree of a project, or with `None` into the global scope.
    fn add_packs(
        &mut self,
        scope: &ScopeKey,
        project: Option<&Project>,
        pointer: &Pointer,
        packs: &[(&Use, Arc<Pack>)],
    ) -> Result<()> {
        for (used, pack) in packs {
            let job = Job { scope, project, pointer, used, pack, neighbours: packs, skill_folders: RefCell::default() };
            for capability in pack.capabilities() {
                let unapproved = self.why_unapproved(&job, capability);
                for id in &used.agents {
                    let mut command = None;
                    // A pack's guardrails hold for every agent.
                    let is_for_agent = id == FALLBACK || pack.is_for(id) || capability.kind() == Kind::Reflex;
                    let status = match (self.agents.get(id), &unapproved) {
                        (Err(_), _) => skipped("this agent's descriptor is gone"),
                        _ if !is_for_agent => skipped("the pack is not for this agent"),
                        (_, Some(reason)) => skipped(reason),
                        (Ok(agent), None) => self.place(&job, agent, capability, &mut command)?,
                    };
                    let (capability, scope, pack) = (capability.id(), scope.clone(), used.name().to_owned());
                    self.wiring.placements.push(Placement {
                        capability,
                        agent: id.clone(),
                        status,
                        scope,
                        pack,
                        command,
                    });
                }
            }
        }
        Ok(())
    }

    /// Why `capability` may not be wired. `None` if it is approved, or needs no consent.
    fn why_unapproved(&self, job: &Job<'_>, capability: Capability<'_>) -> Option<String> {
        let item = consent::item(job.pack, &job.used.options, capability)?;
        let name = job.name_and_scope();
        match job.used.answer_in(&item, job.project.map(|project| &project.key).or(self.here)) {
            Answer::Approved => None,
            Answer::Declined => Some(format!("you declined it; to change that, run `pack use {name} --review`")),
            Answer::Unanswered if self.dry_run => {
                Some("it needs your approval; `--dry-run --yes` shows what that would change".into())
            }
            Answer::Unanswered => Some(format!("not approved; review it with `pack use {name}`, or add `--yes`")),
        }
    }

    /// Wires one approved capability into one agent. For a server, `command` gets what the agent's config runs now.
    fn place(
        &mut self,
        job: &Job<'_>,
        agent: &Agent,
        capability: Capability<'_>,
        command: &mut Option<Vec<String>>,
    ) -> Result<Status> {
        let (id, store) = (&capability.id(), Store::new(&self.env.dirs));
        let in_store = |path: &str| Status::wired(store.root(job.pack.digest).join(path));
        match capability {
            Capability::Skill(skill) => self.place_skill(job, agent, id, skill),
            Capability::Mcp(_, server) => self.place_server(job, agent, id, server, command),
            Capability::Instructions(_) => self.place_in_dispatcher(job, agent, id, HookEvent::SessionStart),
            Capability::Hook(hook) => self.place_in_dispatcher(job, agent, id, hook.event),
            Capability::Reflex(_) => self.place_in_dispatcher(job, agent, id, HookEvent::PreToolUse),
            Capability::Verification(_) => self.place_in_dispatcher(job, agent, id, HookEvent::Stop),
            Capability::Subagent(prompt) | Capability::Command(prompt) => self.place_prompt(job, agent, id, prompt),
            Capability::Catalog(path) => Ok(in_store(path)),
            Capability::Roster(path) => {
                Ok(Roster::of(job.pack).map_or_else(|error| skipped(error.to_string()), |_| in_store(path)))
            }
            Capability::Dependency(name) => Ok(match self.state.find_use(job.scope, name).filter(|needed| needed.on) {
                Some(needed) => Status::wired(store.root(needed.release.digest)),
                None => skipped(format!("it is not on; run `pack use {name}`")),
            }),
        }
    }

    fn paths<'a>(&self, job: &Job<'a>, agent: &'a Agent) -> Paths<'a>
    where
        'p: 'a,
    {
        Paths { agent, env: self.env, project: job.project, variables: Some(&job.used.variables) }
    }

    fn step(&mut self, job: &Job<'_>, text: String) {
        self.wiring.steps.push(UserStep { scope: Some(job.scope.clone()), pack: job.used.name().to_owned(), text });
    }

    /// The real path behind `location`, or why a project's wiring may not go there.
    /// `name` is the item that would be put in that folder.
    fn usable(&self, job: &Job<'_>, location: &Location, name: Option<&str>) -> Result<Result<PathBuf, String>> {
        let real = self.disk.real_path(&location.path);
        let real = name.map_or(real.clone(), |name| real.join(name));
        let Some(project) = job.project else { return Ok(Ok(real)) };
        let shown = self.env.show(&location.path);
        let inside = real.strip_prefix(&project.root).is_ok_and(|rest| rest.iter().all(|part| part != ".git"));
        Ok(if location.in_project && !inside {
            Err(format!("`{shown}` is a symlink that leads out of the project"))
        } else if inside && self.disk.is_tracked(&real)? {
            Err(format!("git tracks `{}`", self.env.show(&real)))
        } else if let Some(folder) = real.parent()
            && self.disk.is_blocked(folder)?
        {
            Err(format!("a file is in the way of `{shown}`"))
        } else {
            Ok(real)
        })
    }

    fn receipt(&self, key: &Key) -> Option<&super::receipts::Receipt> {
        self.ledgers.values().find_map(|ledger| ledger.items.get(key))
    }

    /// Between packs, the one that has a name keeps it.
    fn owner(&self, job: &Job<'_>, key: &Key, capability: &CapabilityId) -> Owner {
        let wanted = self.wiring.wanted.values().find_map(|wanted| wanted.get(key)?.pack.as_deref());
        let held = || {
            let receipt = self.receipt(key)?;
            let pack = receipt.pack.as_deref()?;
            let is_held_elsewhere = receipt.holders.iter().any(|holder| !self.scopes.contains(holder));
            let still_offers = |(used, content): &(&Use, Arc<Pack>)| {
                used.name() == pack
                    && content.capabilities_of(capability.kind).iter().any(|own| own.name() == capability.name)
            };
            (pack == job.used.name() || is_held_elsewhere || job.neighbours.iter().any(still_offers)).then_some(pack)
        };
        match wanted.or_else(held) {
            None => Owner::Nobody,
            Some(pack) if pack == job.used.name() => Owner::Itself,
            Some(pack) => Owner::Pack(pack.to_owned()),
        }
    }

    /// The first to want a key decides what it holds. What no scope holds is planned afresh by every command.
    fn want(
        &mut self,
        scope: Option<&ScopeKey>,
        in_project: bool,
        key: Key,
        pack: Option<&str>,
        body: impl FnOnce() -> Body,
    ) {
        let site = scope.filter(|_| in_project).cloned().map_or(Site::User, Site::Project);
        let new = || Wanted { pack: pack.map(str::to_owned), holders: BTreeSet::new(), body: body() };
        self.wiring.wanted.entry(site).or_default().entry(key).or_insert_with(new).holders.extend(scope.cloned());
    }

    /// Keeps the file `path` out of `git status`, or says that it cannot be.
    fn exclude_file(&mut self, job: &Job<'_>, path: &Path) -> Result<()> {
        if job.is_unignored(path, false) {
            self.step(
                job,
                format!(
                    "do not commit `{}`, which a `!` rule in your .gitignore makes visible to git",
                    self.env.show(path)
                ),
            );
        }
        self.exclude(job, path)
    }

    fn exclude(&mut self, job: &Job<'_>, path: &Path) -> Result<()> {
        let Some(checkout) = job.project.and_then(|project| project.checkout.as_ref()) else { return Ok(()) };
        let Some(relative) = git::relative(&checkout.root, path) else { return Ok(()) };
        let escaped = relative
            .chars()
            .flat_map(|character| "\\*?[ ".contains(character).then_some('\\').into_iter().chain([character]));
        let file = self.disk.real_path(&checkout.exclude_file());
        for line in [EXCLUDE_HEADING.to_owned(), format!("/{}", escaped.collect::<String>())] {
            let key = Key { path: file.clone(), part: Part::Element(Vec::new(), line.clone()) };
            self.want(Some(job.scope), true, key, None, || Body::Config(ConfigFile::new(Syntax::Lines), line.into()));
        }
        Ok(())
    }
}

impl<'a> Job<'a> {
    fn asker(&self, paths: Paths<'a>) -> Asker<'a> {
        Asker { scope: Some(self.scope), pack: self.used.name(), paths, pointer: self.pointer }
    }

    fn is_unignored(&self, path: &Path, is_folder: bool) -> bool {
        let checkout = self.project.and_then(|project| project.checkout.as_ref());
        checkout.is_some_and(|checkout| crate::source::folder::is_unignored(checkout, path, is_folder))
    }

    /// How to name this use on the command line.
    fn name_and_scope(&self) -> String {
        format!("{}{}", self.used.name(), if self.project.is_none() { " --global" } else { "" })
    }
}
