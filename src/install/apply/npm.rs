//! Installing the approved npm packages of stored packs.
//!
//! They are fetched after the transaction, since they can be fetched again. One rename puts them in place, and they go
//! with the pack's folder in the store.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::install::context::Context;
use crate::install::draft::Draft;
use crate::install::report::Report;
use crate::install::wiring::{Placement, Status};
use crate::pack::{Capability, Kind, Npm, Pack};
use crate::process::capture::{self, Keep};
use crate::state::consent::{self, Answer};
use crate::state::{Store, Use};
use crate::sys::http;
use crate::{files, process, text};

const TIME_LIMIT: Duration = Duration::from_secs(15 * 60);
const STAGING: &str = "npm-staging";
const MAX_OUTPUT: usize = 16 << 10;
const MAX_CAUSE: usize = 300;
const FLAGS: [&str; 7] =
    ["ci", "--ignore-scripts", "--omit=dev", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"];

/// Installs the packages that `report` has as wired and that are missing. Those that cannot be become skipped.
pub(super) fn sync(context: &Context<'_>, draft: &Draft, report: &mut Report) {
    let store = Store::new(&context.env.dirs);
    let changed = draft.summary.changed.iter().filter_map(|(scope, name)| draft.state.find_use(scope, name));
    for digest in changed.map(|used| used.release.digest).filter(|digest| store.modules(*digest).exists()) {
        let mut uses = draft.state.uses().map(|(_, used)| used.turned_to(digest));
        if !uses.any(|used| used.release.digest == digest && is_approved(context, draft, &used)) {
            let _ = std::fs::remove_dir_all(store.modules(digest));
        }
    }
    // A command about some packs waits for the network only for those that it wires.
    let wired: BTreeSet<_> = report.packs.iter().filter(|it| it.wiring.is_some()).map(|it| it.name.clone()).collect();
    let is_about_all = report.packs.is_empty();
    let is_due =
        |placed: &&Placement| placed.capability.kind == Kind::Npm && (is_about_all || wired.contains(&*placed.pack));
    let mut tried = BTreeSet::new();
    for placed in report.placements.iter().filter(is_due) {
        let Status::Wired { path, .. } = &placed.status else { continue };
        let is_missing = !path.exists() && tried.insert(path);
        let Some(used) = draft.state.find_use(&placed.scope, &placed.pack).filter(|_| is_missing) else { continue };
        if used.is_linked() && share_with_previous(context, draft, used).is_some() {
            continue;
        }
        let Err(error) = draft.pack_of(&context.stored, &used.release).and_then(|pack| install(context, &pack)) else {
            continue;
        };
        let reason = format!("{error}; `pack doctor --fix` tries again");
        context.progress.warn(&format!("the npm packages of {} are not installed: {reason}", used.name()));
        for shown in report.packs.iter_mut().flat_map(|pack| pack.wiring.iter_mut().flatten()) {
            if shown.status == placed.status {
                shown.status = Status::Skipped { reason: reason.clone() };
                shown.failure = Some(error.to_string());
            }
        }
    }
}

fn is_approved(context: &Context<'_>, draft: &Draft, used: &Use) -> bool {
    let Ok(pack) = draft.pack_of(&context.stored, &used.release) else { return true };
    let item = pack.npm.as_ref().and_then(|npm| consent::item(&pack, &used.options, Capability::Npm(npm)));
    item.is_some_and(|item| used.answer(&item) == Answer::Approved)
}

/// Gives a linked pack the packages that it had before an edit, as hard links. `None` if they will not do.
fn share_with_previous(context: &Context<'_>, draft: &Draft, used: &Use) -> Option<()> {
    let (store, previous) = (Store::new(&context.env.dirs), used.previous.as_ref()?);
    let packages = |release| {
        let pack = draft.pack_of(&context.stored, release).ok()?;
        Some(consent::item(&pack, &used.options, Capability::Npm(pack.npm.as_ref()?))?.fingerprint)
    };
    if packages(previous)? != packages(&used.release)? {
        return None;
    }
    let (from, staging) = (store.modules(previous.digest), store.entry(used.release.digest).join(STAGING));
    let share = || -> Result<()> {
        files::optional(fs_err::remove_dir_all(&staging))?;
        for entry in walkdir::WalkDir::new(&from) {
            let entry = entry?;
            let to = staging.join(entry.path().strip_prefix(&from)?);
            if entry.file_type().is_dir() { fs_err::create_dir_all(to)? } else { fs_err::hard_link(entry.path(), to)? }
        }
        Ok(fs_err::rename(&staging, store.modules(used.release.digest))?)
    };
    share().inspect_err(|_| _ = std::fs::remove_dir_all(&staging)).ok()
}

fn install(context: &Context<'_>, pack: &Pack) -> Result<()> {
    let Some(npm) = &pack.npm else { return Ok(()) };
    if context.offline {
        return Err(Error::failed("they cannot be fetched with `--offline`"));
    }
    let program = context.env.which("npm").ok_or_else(|| Error::failed("`npm` is not on PATH"))?;
    context.progress.status("Installing", &format!("{} for {}", text::count(npm.packages, "npm package"), pack.name));
    let store = Store::new(&context.env.dirs);
    let staging = store.entry(pack.digest).join(STAGING);
    // A command that was killed may have left one.
    files::optional(fs_err::remove_dir_all(&staging))?;
    let fetch = || {
        // npm sees nothing else of the pack, so no `.npmrc` of the pack's applies.
        for (path, text) in &npm.converted {
            files::replace(&staging.join(path), text)?;
        }
        for path in [Npm::MANIFEST, &npm.lockfile].into_iter().filter(|_| npm.converted.is_empty()) {
            files::replace(&staging.join(path), pack.tree.read_up_to(path, u64::MAX)?)?;
        }
        let mut command = process::pack_command(program);
        command.args(FLAGS).arg("--prefix").arg(&staging).arg("--cache").arg(staging.join("cache"));
        // With no git, a `package.json` that differs from its lockfile cannot have a repository built either.
        command.arg("--git").arg(staging.join("no-git")).env("NODE_DISABLE_COMPILE_CACHE", "1").current_dir(&staging);
        let ended = capture::run(&mut command, Vec::new(), TIME_LIMIT, Keep::Merged(MAX_OUTPUT))?;
        if !ended.succeeded() {
            let lines = ended.stdout.lines().map(|line| line.trim_start_matches("npm error").trim());
            let said = text::join(lines.filter(|line| !line.is_empty()).take(2).map(http::hide_credentials), ": ");
            return Err(Error::failed(format!("npm {}: {}", ended.describe(), text::shorten(&said, MAX_CAUSE))));
        }
        // There is none if every package is optional, and for another system.
        let modules = staging.join("node_modules");
        fs_err::create_dir_all(&modules)?;
        Ok(fs_err::rename(modules, store.modules(pack.digest))?)
    };
    let outcome = fetch();
    let _ = std::fs::remove_dir_all(&staging);
    outcome
}
