//! Using packs. Each operation changes what is wanted, and one shared step makes the disk agree:
//!
//! `resolve` → `acquire` → `dependencies` → `admit` → `settle` → `Draft` → `wiring` → `reconcile` → one transaction.

mod acquire;
mod activate;
mod add;
mod admit;
mod commit;
mod dependencies;
mod difference;
mod draft;
mod gc;
mod inputs;
mod land;
mod receipts;
mod reconcile;
mod registry;
mod remove;
mod report;
mod resolve;
mod secrets;
mod settle;
mod survey;
mod switch;
mod team;
mod trust;
mod update;
mod wiring;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

pub use self::acquire::Candidate;
pub use self::add::Order;
pub use self::admit::Allowances;
pub use self::difference::Difference;
pub use self::draft::Draft;
pub use self::receipts::{rehash_wiring, wired_paths};
pub use self::reconcile::{Action, Change, Drift};
pub use self::registry::{DEFAULT as DEFAULT_REGISTRY, Found, MAX_INDEX_BYTES, index};
pub use self::remove::Removal;
pub use self::report::{Failure, PackReport, Report, Standing, StoredSecret};
pub use self::resolve::Picking;
pub use self::settle::Wishes;
pub use self::team::{Restoring, Team};
pub use self::update::{Outdated, Updating};
pub use self::wiring::{Dispatcher, EXCLUDE_HEADING, Placement, Status};
use crate::adapters::Agents;
use crate::error::{Code, Error, Result};
use crate::pack::Pack;
use crate::source::Fetched;
use crate::state::consent::Item;
use crate::state::policy::Policy;
use crate::state::{Config, Project, ScopeKey, State};
use crate::sys::{Digest, Env};
use crate::text;

/// The person at the terminal. Nothing is asked unless `is_interactive`.
pub trait Dialog: crate::sys::Prompter {
    /// Puts on record an item that `--yes` approved.
    fn approved(&self, item: &Item);
    fn approved_setting(&self, pack: &str, change: &str);
    fn show_difference(&self, difference: &Difference);
}

/// One run of `pack`.
pub struct Session<'a> {
    pub env: &'a Env,
    pub dialog: &'a dyn Dialog,
    pub agents: Agents,
    pub config: Config,
    pub dry_run: bool,
    pub offline: bool,
    /// Whether a wired file that the user has edited may be replaced, after a copy is kept.
    pub discard_edits: bool,
    pub policy: Policy,
    pub memory: Memory,
}

/// What one command has read already.
#[derive(Default)]
pub struct Memory {
    fetched: Mutex<HashMap<String, Arc<Fetched>>>,
    packs: Mutex<HashMap<Digest, Arc<Pack>>>,
    registries: Mutex<HashMap<String, Result<Arc<registry::Opened>>>>,
}

/// The scope that a command acts on.
#[derive(Clone, Debug)]
pub enum Target {
    Global,
    Project(Project),
}

impl Target {
    pub fn key(&self) -> &ScopeKey {
        self.project().map_or(&ScopeKey::Global, |project| &project.key)
    }

    pub fn project(&self) -> Option<&Project> {
        match self {
            Self::Global => None,
            Self::Project(project) => Some(project),
        }
    }
}

impl<'a> Session<'a> {
    pub fn new(env: &'a Env, dialog: &'a dyn Dialog) -> Result<Self> {
        let (agents, config, policy) = (Agents::load(env)?, Config::load(&env.dirs)?, Policy::load(&env.dirs)?);
        Ok(Self {
            env,
            dialog,
            agents,
            config,
            dry_run: false,
            offline: false,
            discard_edits: false,
            policy,
            memory: Memory::default(),
        })
    }

    pub fn state(&self) -> Result<State> {
        State::load(&self.env.dirs)
    }

    /// The project that holds the current folder.
    pub fn project(&self, state: &State) -> Option<Project> {
        Project::containing(&self.env.cwd, &self.env.home, |key| state.scopes.contains_key(key))
    }

    pub fn target(&self, state: &State, global: bool) -> Result<Target> {
        if global {
            return Ok(Target::Global);
        }
        self.project(state).map(Target::Project).ok_or_else(|| {
            Error::new(Code::Usage, "your home folder is not a project")
                .hint("go to a project's folder, or add `--global` for all projects")
        })
    }

    /// This project if it has the pack `name`, or else the global scope if that does.
    pub fn scope_of(&self, state: &State, name: &str, global: bool) -> Option<Target> {
        let project = self.project(state).filter(|_| !global).map(Target::Project);
        project.into_iter().chain([Target::Global]).find(|target| state.find_use(target.key(), name).is_some())
    }
}

pub fn not_installed(state: &State, name: &str) -> Error {
    let error = Error::new(Code::NotFound, format!("no pack named `{name}` is installed"));
    match text::nearest(name, state.releases.iter().map(|release| &*release.name)) {
        Some(near) => error.hint(format!("did you mean `{near}`?")),
        None => error.hint("`pack list` shows what is; `pack add SOURCE` installs one"),
    }
}
