//! A note of all that a `pack install` with nothing to do has looked at, so that the next need only look again.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::{LIST_FILE, LOCK_FILE, Restoring};
use crate::install::survey::Seen;
use crate::install::{Report, Session};
use crate::state::consent::Answer;
use crate::state::{Config, Project, State, Store};
use crate::sys::stored::Stored;
use crate::sys::{Digest, Dirs, files};

/// A file's time may lag the clock by one tick of the kernel's.
const TICK: Duration = Duration::from_millis(20);

#[derive(Serialize, Deserialize)]
struct Baseline {
    packs: usize,
    variables: Vec<String>,
    seen: Seen,
    digest: Digest,
}

impl Stored for Baseline {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "delete it";
}

pub fn folder(dirs: &Dirs) -> PathBuf {
    dirs.cache.join("baselines")
}

/// Unlike the time of modification, no program can set this one back.
fn changed(found: &std::fs::Metadata) -> Option<SystemTime> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let since = Duration::new(found.ctime().try_into().ok()?, found.ctime_nsec().try_into().ok()?);
        Some(SystemTime::UNIX_EPOCH + since)
    }
    #[cfg(not(unix))]
    found.modified().ok()
}

impl Session<'_> {
    fn baseline_file(&self) -> PathBuf {
        folder(&self.env.dirs).join(Digest::of(self.env.cwd.as_os_str().as_encoded_bytes()).short())
    }

    /// A secret in the environment, like these flags, asks for a change.
    fn is_plain(&self, restoring: &Restoring) -> bool {
        !(self.dry_run || self.discard_edits || self.env.has_secrets()) && restoring.wishes.agents.is_empty()
    }

    /// Of how things are now, and when the last of them changed.
    fn take_stock(&self, restoring: &Restoring, variables: &[String], seen: &Seen) -> (Digest, Option<SystemTime>) {
        let (env, mut newest) = (self.env, None);
        let flags = [restoring.global, restoring.locked, restoring.wishes.yes, self.dialog.is_interactive()];
        let values: Vec<_> = variables.iter().map(|name| env.var(name)).collect();
        let project = Project::containing(&env.cwd, &env.home, |_| false).map(|project| project.root);
        let mut stock = format!("{:?}", (flags, values, &env.home, &env.dirs, project, std::env::current_exe().ok()));
        let mut note = |path: &Path, is_listed: bool| {
            let own = path.symlink_metadata().ok();
            let link = own.as_ref().filter(|own| own.is_symlink()).and_then(|_| path.read_link().ok());
            let found = if link.is_some() { path.metadata().ok() } else { own };
            let content = found.as_ref().filter(|found| is_listed || !found.is_dir());
            let content = content.map(|found| (found.len(), changed(found)));
            newest = newest.max(content.and_then(|(_, time)| time));
            _ = write!(stock, "{:?}", (link, found.is_some(), content));
        };
        seen.paths.iter().for_each(|path| note(path, false));
        seen.listed.iter().for_each(|path| note(path, true));
        (Digest::of(stock), newest)
    }

    /// The number of packs in use, if nothing has changed since an install that had nothing to do.
    pub fn is_as_last_restored(&self, restoring: &Restoring) -> Option<usize> {
        let baseline = Baseline::read(&self.baseline_file()).ok()?.filter(|_| self.is_plain(restoring))?;
        (self.take_stock(restoring, &baseline.variables, &baseline.seen).0 == baseline.digest).then_some(baseline.packs)
    }

    /// Keeps a note if the install that began at `began` changed nothing, and would ask nothing. Failing to costs only time.
    pub(super) fn keep_baseline(
        &self,
        restoring: &Restoring,
        state: &State,
        root: &Path,
        began: SystemTime,
        report: &Report,
    ) {
        let mut answers = report.packs.iter().flat_map(|pack| pack.consent.iter().flatten()).map(|asked| asked.answer);
        let is_settled = report.changes.is_empty()
            && report.unreadable.is_empty()
            && report.packs.iter().all(|pack| pack.waiting.is_none() && pack.wiring.is_some())
            && answers.all(|answer| answer != Answer::Unanswered);
        if !is_settled || report.packs.is_empty() || !self.is_plain(restoring) {
            return;
        }
        let (dirs, mut seen) = (&self.env.dirs, report.seen.clone());
        let own_folders = ["", "receipts", "active"].map(|name| dirs.data.join(name));
        let own_folders = own_folders.into_iter().chain([dirs.config.join("adapters")]).collect::<Vec<_>>();
        let own_files = own_folders.iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
        seen.paths.extend(own_files.map(|entry| entry.path()));
        seen.paths.extend([LIST_FILE, LOCK_FILE].map(|name| root.join(name)));
        seen.paths.extend(self.policy.files().chain([Config::path(dirs)]).chain(std::env::current_exe()));
        seen.paths.extend(state.scopes.values().map(|scope| scope.binary.clone()));
        seen.listed.extend(state.releases.iter().map(|release| Store::new(dirs).entry(release.digest)));
        seen.listed.extend(own_folders);
        seen.paths.sort();
        seen.paths.dedup();
        let mut variables: Vec<_> =
            self.agents.all().flat_map(|agent| agent.variables()).chain(["PATH"]).map(str::to_owned).collect();
        variables.sort();
        variables.dedup();
        let (digest, newest) = self.take_stock(restoring, &variables, &seen);
        // What changed while we were reading may have been read as it was before.
        if newest.is_some_and(|newest| newest + TICK < began) && fs_err::create_dir_all(folder(dirs)).is_ok() {
            let baseline = Baseline { packs: report.packs.len(), variables, seen, digest };
            _ = baseline.to_bytes().map(|bytes| files::replace(&self.baseline_file(), bytes));
        }
    }
}
