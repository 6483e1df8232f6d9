//! The one place that starts a program. Clippy forbids `Command::new`, `spawn`, `output` and `status` elsewhere.
//!
//! No program inherits the secrets that were given to `pack`. The agents' API keys are withheld too, unless the
//! caller asks for them by name or uses `command_with_agent_keys`.
#![expect(clippy::disallowed_methods, reason = "this is the module that the others must use")]

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::Mutex;
use std::time::Instant;

use crate::threads::locked;

/// The start of the variables that give packs' secrets.
pub const SECRET_PREFIX: &str = "AGENT_PACK_SECRET_";
/// The variable that gives a private key.
pub const SIGNING_KEY: &str = "AGENT_PACK_SIGNING_KEY";
/// The variable that gives a private key's passphrase.
pub const SIGNING_PASSPHRASE: &str = "AGENT_PACK_SIGNING_PASSPHRASE";

/// The variables that the built-in descriptors list as `credentials`.
pub const AGENT_KEYS: &[&str] = include!(concat!(env!("OUT_DIR"), "/credentials.rs"));
/// The variables that the user's own descriptors list. Like the environment, the set belongs to the whole process.
static MORE_AGENT_KEYS: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// What every program's environment differs by from ours. `None` takes a variable out.
static CHANGES: Mutex<Vec<(String, Option<OsString>)>> = Mutex::new(Vec::new());

/// Changes the environment of every program that is started from now on, in place of any earlier changes.
pub fn change_environment(changes: &[(String, Option<OsString>)]) {
    *locked(&CHANGES) = changes.to_vec();
}

/// Whether the variable `name` gives a secret to `pack` itself.
pub fn is_own_secret(name: &str) -> bool {
    name.starts_with(SECRET_PREFIX) || name == SIGNING_KEY || name == SIGNING_PASSPHRASE
}

/// Adds to the variables that `pack_command` withholds.
pub fn withhold(names: &[String]) {
    locked(&MORE_AGENT_KEYS).extend(names.iter().cloned());
}

/// A command that inherits no credentials.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = command_with_agent_keys(program);
    for name in AGENT_KEYS {
        command.env_remove(name);
    }
    command
}

/// A command for a program that a pack brings or names.
///
/// It also loses the variables that the user's descriptors list. One such as `GH_TOKEN` may be meant for git too.
pub fn pack_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = command(program);
    for name in locked(&MORE_AGENT_KEYS).iter() {
        command.env_remove(name);
    }
    // Python would otherwise write its caches into the store.
    command.env("PYTHONDONTWRITEBYTECODE", "1");
    command
}

/// A command that inherits the agents' API keys. It is for an agent, `pack` itself, or the user's own tools.
pub fn command_with_agent_keys(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(with_ending(program.as_ref().into()));
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_own_secret(&name.to_string_lossy())) {
        command.env_remove(name);
    }
    for (name, value) in locked(&CHANGES).iter() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command
}

/// On Windows, the file that a shell would run for `program`. By itself the system finds only an `.exe`, and `npm`,
/// `npx` and all that they install are `.cmd` files.
pub fn with_ending(program: PathBuf) -> PathBuf {
    if cfg!(not(windows)) {
        return program;
    }
    // Relative entries are ignored, so that a repository cannot supply a program.
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders: Vec<_> = std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect();
    windows_candidates(&program, &folders).into_iter().find(|file| file.is_file()).unwrap_or(program)
}

/// The files that `program` may mean, best first. One with no ending is a script for Unix, which npm puts beside its own.
fn windows_candidates(program: &Path, folders: &[PathBuf]) -> Vec<PathBuf> {
    const ENDINGS: [&str; 4] = ["com", "exe", "bat", "cmd"];
    let places = match program.components().count() {
        1 => folders.iter().map(|folder| folder.join(program)).collect(),
        _ if program.has_root() => vec![program.to_owned()],
        _ => Vec::new(),
    };
    if program.extension().is_some_and(|own| ENDINGS.iter().any(|ending| own.eq_ignore_ascii_case(ending))) {
        return places;
    }
    places.iter().flat_map(|place| ENDINGS.map(|ending| place.with_added_extension(ending))).collect()
}

/// The environment that `command_with_agent_keys` gives, for a program that another process starts for us.
pub fn agent_environment() -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().filter(|(name, _)| !is_own_secret(&name.to_string_lossy()))
}

/// Starts the program. Only its name is logged, since an argument may hold a secret.
pub fn spawn(command: &mut Command) -> io::Result<Child> {
    let child = command.spawn();
    match &child {
        Ok(child) => tracing::debug!(program = ?command.get_program(), pid = child.id(), "started"),
        Err(error) => tracing::debug!(program = ?command.get_program(), %error, "cannot start"),
    }
    child
}

/// Runs the program to its end with no input, and collects what it prints.
pub fn output(command: &mut Command) -> io::Result<Output> {
    let started = Instant::now();
    let output =
        spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()))?.wait_with_output()?;
    tracing::debug!(program = ?command.get_program(), code = output.status.code(), took = ?started.elapsed(), "ran");
    Ok(output)
}

/// Runs the program to its end on our own terminal.
pub fn status(command: &mut Command) -> io::Result<ExitStatus> {
    spawn(command)?.wait()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_finds_a_launcher_by_its_ending() {
        let files =
            ["/a/npm", "/a/npm.cmd", "/b/npm.exe", "/b/tool.v2.cmd", "/b/tool.exe", "/p/gradlew.bat", "p/x.cmd"];
        for (program, expected) in [
            ("npm", Some("/a/npm.cmd")),
            ("npm.exe", Some("/b/npm.exe")),
            ("tool.v2", Some("/b/tool.v2.cmd")),
            ("/p/gradlew", Some("/p/gradlew.bat")),
            ("gradlew", None),
            ("p/x", None),
        ] {
            let candidates = windows_candidates(program.as_ref(), &["/a".into(), "/b".into()]);
            let found = candidates.into_iter().find(|path| files.map(Path::new).contains(&path.as_path()));
            assert_eq!(found, expected.map(PathBuf::from), "{program}");
        }
    }
}
