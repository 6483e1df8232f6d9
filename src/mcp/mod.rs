//! MCP: starting a pack's servers for an agent, probing them for `doctor`, and serving the task tools.

mod bridge;
mod challenge;
pub mod knock;
mod last_words;
mod launch;
mod message;
pub mod oauth;
mod probe;
mod server;
mod supervise;
pub mod tasks;
pub mod tools;
mod verdict;

#[cfg(any(test, fuzzing))]
pub use bridge::sse::Parser as SseParser;
pub use launch::{Endpoint, Launch, Target, program, resolve};
pub use probe::{Probe, probe, probe_with};
pub use verdict::Verdict;

use crate::adapters::Agents;
use crate::error::{Code, Error, Result};
use crate::state::{Project, ScopeKey, State, Use};
use crate::sys::Env;
use crate::team;

/// What a pointer in an agent's config says.
pub struct Request<'a> {
    pub pack: &'a str,
    pub server: &'a str,
    /// The project that the entry was written for; `None` at user level.
    pub project: Option<std::path::PathBuf>,
    /// Where the session is, if the agent does not start us there.
    pub workspace: Option<std::path::PathBuf>,
}

/// Serves MCP on stdin and stdout until the agent goes away. Returns the exit code.
///
/// `follow_links` takes the edits of the linked packs in a folder, since agents start servers before they call any hook.
pub fn serve(env: &Env, request: &Request<'_>, follow_links: &dyn Fn(&std::path::Path)) -> Result<u8> {
    let _span = tracing::debug_span!("mcp", pack = %request.pack, server = %request.server).entered();
    let mut state = crate::state::load_for_pack(&env.dirs, request.pack)?;
    let project = project_of(env, &state, request)?;
    let is_linked = state.uses().any(|(_, used)| used.name() == request.pack && used.is_linked());
    if is_linked && env.var(probe::VARIABLE).is_none() {
        follow_links(project.as_ref().map_or(&env.cwd, |project| &project.root));
        state = crate::state::load_for_pack(&env.dirs, request.pack)?;
    }
    if let Some(project) = &project {
        team::follow_lock(&mut state, project);
    }
    let in_effect = state.in_effect(project.as_ref().map(|project| &project.key));
    let found = in_effect.into_iter().find(|(_, used)| used.name() == request.pack);
    let Some((scope, used)) = found else {
        let is_on_elsewhere =
            |used: &Use| used.on && used.name() == request.pack && (request.project.is_none() || used.is_absent);
        if state.uses().any(|(_, used)| is_on_elsewhere(used)) {
            return server::serve(&mut server::NoTools).map(|()| 0);
        }
        let error = Error::new(Code::NotFound, format!("the pack `{}` is not in use here", request.pack));
        return Err(error.hint("`pack list` shows what is; `pack use NAME` switches a pack on"));
    };
    let root = project.as_ref().map_or(&env.cwd, |project| &project.root);
    Agents::withhold_user_credentials(env)?;
    match resolve(env, &state, used, request.server, root) {
        Ok(Launch { target, secrets, tools, confined }) => {
            let gate = tools::Gate::new(&env.dirs, &state, scope, &used.release, request.server, &tools);
            match target {
                Target::Program(mut command) => {
                    confined.map(|subject| subject.confine(env, &mut command)).transpose()?;
                    supervise::run(*command, gate)
                }
                Target::Remote(endpoint) => bridge::run(&env.dirs, request, *endpoint, secrets, gate).map(|()| 0),
            }
        }
        // The entry is the global pack's, and this project's version lacks that server or its approval.
        Err(error)
            if request.project.is_none()
                && *scope != ScopeKey::Global
                && is_for_another_scope(&state, request, &error) =>
        {
            server::serve(&mut server::NoTools).map(|()| 0)
        }
        // The entry is for the version that another worktree runs.
        Err(error) if error.code == Code::NotFound && used.has_versions() => {
            server::serve(&mut server::NoTools).map(|()| 0)
        }
        Err(error) => Err(error),
    }
}

/// The project to serve: the one that the entry names, or else the one that the session is in.
fn project_of(env: &Env, state: &State, request: &Request<'_>) -> Result<Option<Project>> {
    let find = |folder| Project::containing(folder, &env.home, |key| state.scopes.contains_key(key));
    let here = find(request.workspace.as_deref().filter(|folder| folder.is_dir()).unwrap_or(&env.cwd));
    let Some(named) = &request.project else { return Ok(here) };
    let project = find(named).ok_or_else(|| {
        Error::new(Code::NotFound, format!("the project `{}` is gone", named.display()))
            .hint(format!("if it moved, run `pack use --from {}` in its new place", named.display()))
    })?;
    // The worktree that the session is in, if it is one of this project's.
    Ok(here.filter(|here| here.key == project.key).or(Some(project)))
}

/// Whether `error` may only mean that the entry was written for another scope's use of the pack.
fn is_for_another_scope(state: &State, request: &Request<'_>, error: &Error) -> bool {
    let uses = state.uses().filter(|(_, used)| used.on && used.name() == request.pack);
    matches!(error.code, Code::NotFound | Code::NotApproved) && uses.count() > 1
}
