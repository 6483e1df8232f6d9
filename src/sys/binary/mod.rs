//! The `pack` binary: which file is running, and which one agents and git are told to run.
//!
//! What they are told must outlive a cleared cache and an upgrade. A binary with no such path gets a copy in the data folder.

pub mod copy;
mod place;

use std::path::{Path, PathBuf};
use std::time::Duration;

use semver::Version;

use super::Env;
use crate::error::{Context, Result};
use crate::process::capture::{self, Keep};
use crate::{files, process};

/// With the value `off`, the binary is named where it is, however short its life.
pub const COPY_VARIABLE: &str = "AGENT_PACK_COPY";
const VERSION_LIMIT: Duration = Duration::from_secs(20);

/// The file that this process runs, or what an upgrade has put in its place since.
pub fn running() -> Result<PathBuf> {
    let path = std::env::current_exe().context(|| "cannot find the `pack` binary")?;
    // This is how Linux reports a file that was replaced.
    let replaced = path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).filter(|_| !path.exists());
    files::canonical(replaced.map_or(&*path, Path::new)).context(|| "cannot find the `pack` binary")
}

pub fn running_version() -> Option<Version> {
    env!("CARGO_PKG_VERSION").parse().ok()
}

/// The version that `program` prints. `None` if it does not run, or is not `pack`.
pub fn version_of(program: &Path) -> Option<Version> {
    let mut command = process::command(program);
    let ended = capture::run(command.arg("--version"), Vec::new(), VERSION_LIMIT, Keep::Start(256)).ok()?;
    ended.stdout.trim().strip_prefix("pack ")?.parse().ok()
}

/// The paths that lead to the `running` binary. A package manager's link comes before the versioned file behind it.
pub fn spellings(env: &Env, running: &Path) -> Vec<PathBuf> {
    let links = env.which("pack").into_iter().chain(place::homebrew_link(running));
    links.filter(|link| leads_to(link, running)).chain([running.to_owned()]).collect()
}

/// The binary to name in wiring. `recorded`, which is named now, stays unless this one is a better choice.
///
/// This writes nothing. If it is the copy, `copy::make` must follow.
pub fn to_name(env: &Env, recorded: Option<&Path>) -> Result<PathBuf> {
    let (running, copy) = (running()?, copy::path(&env.dirs));
    if recorded == Some(&copy) || leads_to(&copy, &running) {
        return Ok(copy);
    }
    let is_off = env.var(COPY_VARIABLE) == Some("off");
    let lasts = |path: &Path| is_off || place::lasts(env, path);
    let own =
        spellings(env, &running).into_iter().find(|path| is_off || (place::is_installed(env, path) && lasts(path)));
    let is_as_good = |other: &Path| match version_of(other).cmp(&running_version()) {
        std::cmp::Ordering::Equal => own.is_none(),
        order => order.is_gt(),
    };
    let kept = recorded.filter(|path| files::is_program(path) && lasts(path));
    let kept = kept.filter(|path| leads_to(path, &running) || is_as_good(path));
    Ok(kept.map(Path::to_owned).or(own).unwrap_or(copy))
}

fn leads_to(path: &Path, real: &Path) -> bool {
    files::canonical(path).is_ok_and(|found| found == real)
}
