//! The `pack` binary that agents are told to run, and the one that PATH gives.

use std::path::{Path, PathBuf};

use super::diagnosis::{Diagnosis, FIX, Kind};
use crate::error::Result;
use crate::files;
use crate::state::State;
use crate::sys::binary::copy::{self, Standing};
use crate::sys::{Digest, Env, binary};

pub fn check(env: &Env, state: &State, diagnosis: &mut Diagnosis) -> Result<()> {
    let running = binary::running()?;
    check_moved(env, state, diagnosis)?;
    if state.scopes.values().any(|scope| scope.binary == copy::path(&env.dirs)) {
        check_copy(env, &running, diagnosis)?;
    }
    // npm's launcher and a version manager's shim are other files, which start this one.
    let is_other = |found: &PathBuf| {
        !files::is_same_file(found, &running) && binary::version_of(found) != binary::running_version()
    };
    if let Some(other) = env.which("pack").filter(is_other) {
        let message = format!("another program named `pack` comes first on PATH: `{}`", other.display());
        let folder = running.parent().unwrap_or(&running).display();
        let fix =
            format!("put `{folder}` earlier on PATH; agents are not affected, since they are given the full path");
        diagnosis.add(Kind::Shadowed, Some(other), message, fix);
    }
    Ok(())
}

/// Explains outdated wiring, where the cause is that it would now name another binary.
fn check_moved(env: &Env, state: &State, diagnosis: &mut Diagnosis) -> Result<()> {
    if !diagnosis.problems.iter().any(|finding| finding.kind == Kind::Outdated) {
        return Ok(());
    }
    for old in state.scopes.values().map(|scope| &scope.binary) {
        let new = binary::to_name(env, Some(old))?;
        if new != *old {
            let message = format!(
                "the `pack` binary has moved: agents are told to run `{}`, and should run `{}`",
                old.display(),
                new.display()
            );
            diagnosis.add(Kind::BinaryMoved, Some(old.clone()), message, FIX);
            break;
        }
    }
    Ok(())
}

fn check_copy(env: &Env, running: &Path, diagnosis: &mut Diagnosis) -> Result<()> {
    let path = copy::path(&env.dirs);
    let (kind, fault) = match copy::standing(&env.dirs)? {
        Standing::Current => return Ok(()),
        // A cache that is filled again holds the same bytes, with a later time.
        Standing::Older(_) if Digest::of_file(&path).ok() == Digest::of_file(running).ok() => return Ok(()),
        Standing::Older(version) => (Kind::Outdated, format!("is older than this one (it is {version})")),
        Standing::Missing => (Kind::Missing, "is missing, so no hook or server runs".into()),
        Standing::Damaged => (Kind::Edited, "is damaged, so no hook or server runs".into()),
    };
    diagnosis.add(kind, Some(path), format!("the copy of `pack` that agents run {fault}"), FIX);
    Ok(())
}
