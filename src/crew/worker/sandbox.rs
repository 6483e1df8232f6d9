//! Confining a worker that writes to its worktree, and to its agent's own files and hosts.

use std::path::Path;

use tempfile::TempDir;

use crate::adapters::{Agent, Paths};
use crate::error::Result;
use crate::manifest::{Grant, Sandbox};
use crate::sandbox::{Access, Confined, Subject};
use crate::state::State;
use crate::sys::Env;
use crate::{files, hook, text};

/// What the dispatcher reads of our data folder, so that the guardrails still act. No secret is in these.
const READ_BY_HOOKS: [&str; 5] = ["active", "store", "plugins", "descriptors", "tools"];
const WRITTEN_BY_HOOKS: [&str; 3] = ["pack-data", "sandbox", "backups"];

/// The sandbox of one call, with the user's `more` in it, and its private folder. `None` if none can be enforced.
pub fn prepare(
    env: &Env,
    agent: &Agent,
    program: &Path,
    worktree: &Path,
    more: &Sandbox,
) -> Result<Option<(Confined, TempDir)>> {
    let Some(needs) = agent.worker.as_ref().map(|worker| &worker.confined) else { return Ok(None) };
    let locate = |templates: &[String]| {
        let paths = Paths { agent, env, project: None, variables: None };
        templates.iter().filter_map(|template| Some(paths.locate(template)?.path)).collect::<Vec<_>>()
    };
    let named = needs.url_variables.iter().filter_map(|name| url::Url::parse(env.var(name)?).ok());
    let hosts = named.filter_map(|url| Some(format!("{}:{}", url.host_str()?, url.port_or_known_default()?)));
    let own = env.names().filter(|name| needs.inherits.iter().any(|pattern| text::is_like(name, pattern)));
    let kept = agent
        .credentials
        .iter()
        .cloned()
        .chain(own.map(str::to_owned))
        .chain(["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"].map(String::from));
    let grants: Vec<_> =
        hosts.chain(needs.hosts.clone()).map(Grant::Host).chain(kept.map(Grant::Env)).chain(more.grants()).collect();
    let sandbox = Sandbox { hosts: Vec::new(), ..Sandbox::standard() }.with(&grants);

    let mut subject = Subject::of_user(env, "crew", sandbox, worktree);
    fs_err::create_dir_all(&subject.folder)?;
    let folder = tempfile::tempdir_in(&subject.folder)?;
    subject.folder = folder.path().to_owned();
    let (dirs, state) = (&env.dirs, folder.path().join(State::FILE_NAME));
    // A grant is of one file, and these are replaced while the worker runs. So it gets copies.
    let in_home = locate(&needs.copy)
        .into_iter()
        .filter_map(|path| Some((folder.path().join("home").join(path.strip_prefix(&env.home).ok()?), path)));
    for (copy, original) in in_home.chain([(state.clone(), State::path(dirs))]) {
        if let Some(bytes) = files::optional(fs_err::read(original))? {
            files::replace_privately(&copy, bytes)?;
        }
    }
    let read = READ_BY_HOOKS
        .map(|name| dirs.data.join(name))
        .into_iter()
        .chain([dirs.config.clone(), state])
        .chain(locate(&needs.read));
    let written = WRITTEN_BY_HOOKS
        .map(|name| dirs.data.join(name))
        .into_iter()
        .chain([hook::sessions_folder(dirs), hook::log::folder(dirs)]);
    subject.own = read
        .map(|path| (path, Access::Read))
        .chain(written.chain(locate(&needs.write)).map(|path| (path, Access::Connect)))
        .collect();
    subject.links_own = true;
    let Some(mut confined) = subject.prepare(env, program)? else { return Ok(None) };
    for (name, template) in &needs.folders {
        if let Some(path) = locate(std::slice::from_ref(template)).pop() {
            confined.set_variable(name, path);
        }
    }
    Ok(Some((confined, folder)))
}

/// Puts the worktree's `.git` file back after `work`. Pointed at a repository of the worker's making, our own git would run
/// what that one's config says.
pub fn keeping_repository(worktree: &Path, work: impl FnOnce() -> Result<()>) -> Result<()> {
    let marker = worktree.join(".git");
    let (before, outcome) = (fs_err::read(&marker)?, work());
    let is_folder = marker.symlink_metadata().is_ok_and(|found| found.is_dir());
    files::optional(if is_folder { fs_err::remove_dir_all(&marker) } else { fs_err::remove_file(&marker) })?;
    files::replace(&marker, before).and(outcome)
}
