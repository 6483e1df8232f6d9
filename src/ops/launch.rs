//! `pack launch`: start one program of a pack for the agent that has loaded its plugin, if the user has approved it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::adapters::Agents;
use crate::error::{Code, Context, Error, Result};
use crate::hook::{Launcher, PluginHook};
use crate::pack::{Capability, Pack};
use crate::process::{capture, signal};
use crate::state::consent::{self, Answer};
use crate::state::{Project, ScopeKey, State, Store, Use};
use crate::sys::{Env, interpreters};
use crate::{mcp, process, team};

/// What a pointer in a plugin's folder says.
pub struct LaunchRequest<'a> {
    pub pack: &'a str,
    /// `KIND:NAME`.
    pub program: &'a str,
    pub agent: &'a str,
    /// The project that the plugin was made for; `None` for the global scope.
    pub project: Option<&'a Path>,
    pub arguments: &'a [OsString],
}

/// Runs the program on our own input and output, and returns its exit code.
pub fn launch(env: &Env, request: &LaunchRequest<'_>) -> Result<u8> {
    let (kind, name) = request.program.split_once(':').unwrap_or((request.program, ""));
    if kind == "hook" {
        let (is_global, follow_links) = (request.project.is_none(), &|folder: &Path| super::live::follow(env, folder));
        return PluginHook { agent: request.agent, pack: request.pack, name, is_global, follow_links }.run(env);
    }
    let (used, root) = find_use(env, request)?;
    let pack = Store::new(&env.dirs).load(&used.release)?;
    let missing = || Error::new(Code::NotFound, format!("{} has no `{}`", used.release, request.program));
    let capability = find_capability(&pack, kind, name).ok_or_else(missing)?;
    if consent::item(&pack, &used.options, capability).is_some_and(|item| used.answer(&item) != Answer::Approved) {
        let error =
            Error::new(Code::NotApproved, format!("the {} of {} is not approved", capability.id(), used.release));
        return Err(error.hint(format!("review it with `pack use {} --review`", used.name())));
    }
    Agents::withhold_user_credentials(env)?;
    let launcher = Launcher::new(
        env,
        request.agent,
        &used.release,
        &used.options.all(&pack.manifest),
        &used.confinement,
        &root,
        &env.cwd,
    )?;
    let mut command = match capability {
        Capability::Lsp(_, server) => mcp::program(env, &used, &pack, &server.program(), &root)?,
        Capability::Bin(folder) => {
            process::pack_command(Store::new(&env.dirs).root(pack.digest).join(folder).join(name))
        }
        Capability::Extra(extra) => {
            let number = name.rsplit(':').next().and_then(|number| number.parse::<usize>().ok());
            shell(env, number.and_then(|number| extra.commands().into_iter().nth(number)).ok_or_else(missing)?)
        }
        _ => return Err(missing()),
    };
    launcher.prepare(command.args(request.arguments));
    if matches!(capability, Capability::Bin(_)) {
        // It is the model's own command, which may need the terminal.
        let status = process::status(&mut command).context(|| format!("cannot start `{name}`"))?;
        return Ok(signal::exit_code(status));
    }
    let confined = launcher.confine(&mut command, None, &serde_json::Value::Null)?;
    if confined.is_some() {
        command.stderr(Stdio::piped());
    }
    let mut group = process::Group::spawn(&mut command).context(|| format!("cannot start the {}", capability.id()))?;
    let errors = group.child.stderr.take().map(|pipe| capture::tee(pipe, std::io::stderr()));
    let status = group.child.wait()?;
    let errors = errors.and_then(|errors| errors.recv_timeout(Duration::from_secs(1)).ok()).unwrap_or_default();
    if let Some(confined) = confined.filter(|_| !status.success()) {
        confined.refused(&String::from_utf8_lossy(&errors));
    }
    Ok(signal::exit_code(status))
}

/// The use that the pointer is for, as the session's worktree runs it, and the top of that worktree.
fn find_use(env: &Env, request: &LaunchRequest<'_>) -> Result<(Use, PathBuf)> {
    let mut state = State::load(&env.dirs)?;
    let find = |folder| Project::containing(folder, &env.home, |key| state.scopes.contains_key(key));
    let (here, named) = (find(&env.cwd), request.project.and_then(find));
    let project = here.filter(|here| named.as_ref().is_none_or(|named| named.key == here.key)).or(named);
    if let Some(project) = &project {
        team::follow_lock(&mut state, project);
    }
    let scope = request.project.map_or(ScopeKey::Global, |path| ScopeKey::Project(path.to_owned()));
    let scope = project.as_ref().filter(|_| request.project.is_some()).map_or(&scope, |project| &project.key);
    let used = state.find_use(scope, request.pack).filter(|used| used.on && !used.is_absent).ok_or_else(|| {
        Error::new(Code::NotFound, format!("the pack `{}` is not in use here", request.pack))
            .hint("`pack list` shows what is; `pack use NAME` switches a pack on")
    })?;
    Ok((used.clone(), project.map_or_else(|| env.cwd.clone(), |project| project.root)))
}

fn find_capability<'a>(pack: &'a Pack, kind: &str, name: &str) -> Option<Capability<'a>> {
    pack.capabilities().filter(|capability| capability.kind().to_string() == kind).find(|capability| match capability {
        Capability::Bin(_) => pack.programs().contains(&name),
        Capability::Extra(extra) => name.split(':').next() == Some(&extra.name),
        other => other.name() == name,
    })
}

fn shell(env: &Env, line: String) -> Command {
    let mut command = process::pack_command(interpreters::posix_shell(env));
    command.arg("-c").arg(line);
    command
}
