//! Using packs. Each operation changes what is wanted, and one shared step makes the disk agree:
//!
//! `acquire` → `admit` → `settle` → `Draft` → `wiring` → `reconcile` → one transaction.

mod acquire;
mod activate;
mod add;
mod admit;
mod commit;
mod draft;
mod inputs;
mod receipts;
mod reconcile;
mod remove;
mod report;
mod secrets;
mod settle;
mod survey;
mod switch;
mod trust;
mod wiring;

pub use self::acquire::Candidate;
pub use self::admit::Allowances;
pub use self::draft::Draft;
pub use self::receipts::wired_paths;
pub use self::reconcile::{Action, Change, Drift};
pub use self::remove::Removal;
pub use self::report::{PackReport, Report, Standing, StoredSecret};
pub use self::settle::Wishes;
pub use self::wiring::{Dispatcher, EXCLUDE_HEADING, Placement, Status, capabilities};
use crate::adapters::Agents;
use crate::state::consent::Item;
use crate::state::{Config, Project, ScopeKey, State};
use crate::sys::{Code, Env, Error, Progress, Result, Secret, text};

/// The person at the terminal. Nothing is asked unless `is_interactive`.
pub trait Dialog: Progress {
    fn is_interactive(&self) -> bool;
    fn confirm(&self, heading: &str, details: &[String], question: &str) -> Result<bool>;
    fn ask(&self, label: &str) -> Result<String>;
    fn ask_secret(&self, label: &str) -> Result<Secret>;
    /// Puts on record an item that `--yes` approved.
    fn approved(&self, item: &Item);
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
        let (agents, config) = (Agents::load(env)?, Config::load(&env.dirs)?);
        Ok(Self { env, dialog, agents, config, dry_run: false, offline: false, discard_edits: false })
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
