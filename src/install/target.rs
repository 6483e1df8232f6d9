//! Which scope a command acts on.

use crate::error::{Code, Error, Result};
use crate::state::{Project, ScopeKey, State};
use crate::sys::Env;
use crate::text;

/// A scope, and for a project the worktree that the command runs in.
#[derive(Clone, Debug)]
pub enum Target {
    Global,
    Project(Project),
}

/// The project that holds the current folder.
pub fn current_project(env: &Env, state: &State) -> Option<Project> {
    Project::containing(&env.cwd, &env.home, |key| state.scopes.contains_key(key))
}

impl Target {
    /// The global scope if that is asked for, and else the current project.
    pub fn choose(env: &Env, state: &State, global: bool) -> Result<Self> {
        if global {
            return Ok(Self::Global);
        }
        current_project(env, state).map(Self::Project).ok_or_else(|| {
            Error::new(Code::Usage, "your home folder is not a project")
                .hint("go to a project's folder, or add `--global` for all projects")
        })
    }

    /// The current project if it has any packs, and else the global scope.
    pub fn with_packs(env: &Env, state: &State, global: bool) -> Self {
        let project = current_project(env, state).filter(|project| !global && state.scopes.contains_key(&project.key));
        project.map_or(Self::Global, Self::Project)
    }

    /// The current project if it has the pack `name`, or else the global scope if that does.
    pub fn with_pack(env: &Env, state: &State, name: &str, global: bool) -> Option<Self> {
        let project = current_project(env, state).filter(|_| !global).map(Self::Project);
        project.into_iter().chain([Self::Global]).find(|target| state.find_use(target.key(), name).is_some())
    }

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

/// The error for a name that is not in the store.
pub fn not_installed(state: &State, name: &str) -> Error {
    let error = Error::new(Code::NotFound, format!("no pack named `{name}` is installed"));
    match text::nearest(name, state.releases.iter().map(|release| &*release.name)) {
        Some(near) => error.hint(format!("did you mean `{near}`?")),
        None => error.hint("`pack list` shows what is; `pack add SOURCE` installs one"),
    }
}

/// The error for a pack that the command's scope does not use. It says where the pack is used.
pub fn not_in_scope(state: &State, name: &str) -> Error {
    let scopes: Vec<_> = state.uses().filter(|(_, used)| used.name() == name).map(|(key, _)| key).collect();
    let error = Error::new(Code::NotFound, format!("{name} is not in use here"));
    match scopes[..] {
        [] if state.releases.iter().all(|release| &*release.name != name) => not_installed(state, name),
        [] => error,
        [ScopeKey::Global, ..] => error.hint("it is in use globally: add `--global`"),
        _ => error.cause(format!("it is in use in {}", text::join(scopes, ", "))),
    }
}
