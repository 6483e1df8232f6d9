//! Running git.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::error::{Error, Result};
use crate::process;

/// The variables through which a git hook or alias that runs us names its repository.
pub const REPOSITORY_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

/// A `git` command that ignores `REPOSITORY_VARIABLES`, and runs none of the repository's programs.
pub fn command() -> Command {
    let mut git = prepare(process::command("git"));
    git.args(["-c", "core.hooksPath=/dev/null"]);
    git
}

/// Like `command`, but the checkout's hooks run. They are the user's own, so they get the user's API keys too.
pub fn command_with_hooks() -> Command {
    prepare(process::command_with_agent_keys("git"))
}

fn prepare(mut git: Command) -> Command {
    for name in REPOSITORY_VARIABLES {
        git.env_remove(name);
    }
    git.env("LC_ALL", "C").stdin(Stdio::null()).args(["-c", "core.fsmonitor=false"]);
    git
}

/// What git prints for `words` in `folder`. `None` if it fails.
pub fn ask_for_bytes(folder: &Path, words: &[&str]) -> Option<Vec<u8>> {
    let answer = process::output(command().current_dir(folder).args(words)).ok()?;
    answer.status.success().then_some(answer.stdout)
}

/// Like `ask_for_bytes`, as trimmed text.
pub fn ask(folder: &Path, words: &[&str]) -> Option<String> {
    Some(String::from_utf8_lossy(&ask_for_bytes(folder, words)?).trim().to_owned())
}

/// Runs a git command that ends each path with a zero byte, and returns the paths.
pub fn paths(command: &mut Command) -> Result<Vec<String>> {
    let listed = process::output(command)?;
    if !listed.status.success() {
        return Err(Error::failed(String::from_utf8_lossy(&listed.stderr).trim()));
    }
    Ok(String::from_utf8_lossy(&listed.stdout).split_terminator('\0').map(str::to_owned).collect())
}
