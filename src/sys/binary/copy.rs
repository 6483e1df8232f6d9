//! The copy of the binary in the data folder. It only ever gets newer, and is replaced by one rename.
//!
//! It is never a hard link: whoever may write the original, such as a confined program in a project, could change it.

use std::cmp::Ordering;
use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use semver::Version;

use super::{COPY_VARIABLE, running, running_version, version_of};
use crate::error::{Context, Error, Result};
use crate::files::{self, lock::Lock};
use crate::sys::{Digest, Dirs, Progress};

const MAX_HOLDER_BYTES: u64 = 16 << 20;

/// How the copy compares with the running binary.
#[derive(Debug, PartialEq)]
pub enum Standing {
    Missing,
    /// It does not run.
    Damaged,
    /// It has a lower version, or is an earlier file of the same one.
    Older(Version),
    /// It is the same, or newer.
    Current,
}

pub fn folder(dirs: &Dirs) -> PathBuf {
    dirs.data.join("bin")
}

pub fn path(dirs: &Dirs) -> PathBuf {
    folder(dirs).join(format!("pack{EXE_SUFFIX}"))
}

/// Holds the path of each link or git config that names the copy. The state does not know of those.
fn holders_folder(dirs: &Dirs) -> PathBuf {
    dirs.data.join("bin-holders")
}

pub fn standing(dirs: &Dirs) -> Result<Standing> {
    let Ok(copy) = path(dirs).metadata() else { return Ok(Standing::Missing) };
    let own = fs_err::metadata(running()?)?;
    let by_time = files::modified(&copy).cmp(&files::modified(&own));
    if by_time.is_eq() && copy.len() == own.len() && files::is_program(&path(dirs)) {
        return Ok(Standing::Current);
    }
    let Some(version) = version_of(&path(dirs)) else { return Ok(Standing::Damaged) };
    Ok(match Some(&version).cmp(&running_version().as_ref()).then(by_time) {
        Ordering::Less => Standing::Older(version),
        _ => Standing::Current,
    })
}

/// Makes the copy, unless there is a sound one that is as new.
pub fn make(dirs: &Dirs) -> Result<()> {
    if standing(dirs)? == Standing::Current {
        return Ok(());
    }
    let _lock = lock(dirs)?;
    // A newer `pack` may have held the lock.
    if standing(dirs)? == Standing::Current {
        return Ok(());
    }
    let staged = folder(dirs).join(format!("next{EXE_SUFFIX}"));
    let made = stage(&staged).and_then(|()| replace(dirs, &staged));
    if made.is_err() {
        let _ = fs_err::remove_file(&staged);
    }
    made.context(|| format!("cannot keep a copy of `pack` in `{}`", folder(dirs).display())).map_err(|error| {
        error.hint(format!("install `pack` in a folder that stays, or set {COPY_VARIABLE}=off to use it where it is"))
    })
}

/// Brings an older copy up to date. This is how an upgrade reaches agents.
pub fn refresh(dirs: &Dirs, progress: &dyn Progress) -> Result<()> {
    let Standing::Older(old) = standing(dirs)? else { return Ok(()) };
    make(dirs)?;
    if let Some(new) = running_version().filter(|new| *new != old) {
        progress.status("Updated", &format!("the copy of `pack` that agents run, from {old} to {new}"));
    }
    Ok(())
}

/// Makes the copy, and keeps it while `holder`, a link or a text file, names it.
pub fn make_for(dirs: &Dirs, holder: &Path) -> Result<()> {
    let holder = holder.to_string_lossy();
    let note = holders_folder(dirs).join(Digest::of(holder.as_bytes()).short());
    make(dirs)?;
    if note.exists() { Ok(()) } else { files::replace(&note, holder.as_bytes()) }
}

/// Whether there is a copy that none of the links and files given to `make_for` names any more.
pub fn is_unheld(dirs: &Dirs) -> bool {
    let copy = path(dirs);
    let unquoted = |text: &str| text.replace(['\'', '"', '\\', '%'], "");
    let names_copy = |holder: &Path| {
        let is_in = |text: String| unquoted(&text).contains(&unquoted(&copy.to_string_lossy()));
        holder.read_link().is_ok_and(|target| target == copy)
            || files::read_text(holder, MAX_HOLDER_BYTES).is_ok_and(is_in)
    };
    let notes = holders_folder(dirs).read_dir().into_iter().flatten().flatten();
    let mut holders = notes.filter_map(|note| fs_err::read_to_string(note.path()).ok());
    folder(dirs).exists() && !holders.any(|holder| names_copy(Path::new(&holder)))
}

/// Deletes the copy unless a holder names it. For when no pack is in use.
pub fn discard(dirs: &Dirs) -> Result<()> {
    if is_unheld(dirs) {
        let _lock = lock(dirs)?;
        files::optional(fs_err::remove_dir_all(holders_folder(dirs)))?;
        fs_err::remove_dir_all(folder(dirs))?;
    }
    Ok(())
}

fn lock(dirs: &Dirs) -> Result<Lock> {
    Lock::acquire(&folder(dirs).join("lock"), || {})
}

/// Copies the running binary with its time, by which `standing` knows it again, and tries it.
fn stage(staged: &Path) -> Result<()> {
    files::optional(fs_err::remove_file(staged))?;
    let mut original = fs_err::File::open(running()?)?.into_parts().0;
    let mut file = files::create_new(staged, 0o755)?.into_parts().0;
    std::io::copy(&mut original, &mut file)?;
    file.set_modified(original.metadata()?.modified()?)?;
    file.sync_all()?;
    drop(file);
    if version_of(staged) < running_version() {
        return Err(Error::failed("the copy does not run there"));
    }
    Ok(())
}

fn replace(dirs: &Dirs, staged: &Path) -> Result<()> {
    if cfg!(windows) {
        // There a running program can be renamed, but neither replaced nor deleted.
        let entries = fs_err::read_dir(folder(dirs))?.flatten().map(|entry| entry.path());
        for old in entries.filter(|path| path.extension().is_some_and(|ending| ending == "old")) {
            let _ = fs_err::remove_file(old);
        }
        files::optional(fs_err::rename(path(dirs), folder(dirs).join(format!("{}.old", uuid::Uuid::now_v7()))))?;
    }
    fs_err::rename(staged, path(dirs))?;
    files::sync_folder(&folder(dirs));
    Ok(())
}
