//! `pack gc`: free the stored packs that no scope uses or can roll back to, and the cache of those that are gone.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use crate::error::Result;
use crate::files;
use crate::install::draft::Draft;
use crate::install::registry::Place;
use crate::install::{Context, apply};
use crate::sandbox;
use crate::source::{self, Source};
use crate::state::{Project, State, Store, Versions};
use crate::sys::Env;
use crate::sys::binary::copy;
use crate::team::Team;

/// A temporary file that is younger may belong to a command that is still at work.
const GRACE: Duration = Duration::from_secs(3600);
/// Plans keep repositories in the same folder, under names of this length. They are left to `plan clean`.
const PLAN_REPOSITORY_NAME_LENGTH: usize = 16;

#[derive(Default, Serialize)]
pub struct Collected {
    pub dry_run: bool,
    pub releases: Vec<String>,
    pub paths: Vec<PathBuf>,
    pub bytes: u64,
}

pub fn collect_garbage(context: &Context<'_>) -> Result<Collected> {
    let store = Store::new(&context.env.dirs);
    let mut collected = Collected { dry_run: context.dry_run, ..Collected::default() };
    let mut kept = State::default();
    apply::change(context, |draft| {
        forget_unpinned(draft);
        let adoptions = std::mem::take(&mut draft.state.adoptions).into_iter();
        let (live, spent): (Vec<_>, Vec<_>) = adoptions.partition(|it| !draft.state.adopted_uses(it).is_empty());
        draft.state.adoptions = live;
        if !spent.is_empty() {
            context
                .progress
                .status("Note", "with this goes what `pack adopt --undo` would give back for removed packs");
        }
        let State { releases, scopes, .. } = &mut draft.state;
        let in_use = || scopes.values().flat_map(|scope| &scope.uses).flat_map(|used| used.releases());
        let unused = releases.extract_if(.., |stored| !in_use().any(|kept| kept.is_same(stored)));
        collected.releases = unused.map(|release| release.to_string()).collect();
        collected.paths = store.unrecorded(releases);
        collected.bytes = collected.paths.iter().map(|path| size_of(path)).sum();
        draft.store.garbage.clone_from(&collected.paths);
        // The transaction itself removes a copy of the binary that nothing needs, so here it is only counted.
        if draft.state.scopes.is_empty() && copy::is_unheld(&context.env.dirs) {
            let folder = copy::folder(&context.env.dirs);
            collected.bytes += size_of(&folder);
            collected.paths.push(folder);
        }
        kept = draft.state.clone();
        Ok(())
    })?;
    let dirs = &context.env.dirs;
    let names: std::collections::BTreeSet<_> = kept.releases.iter().map(|release| &release.name).collect();
    let private = names
        .into_iter()
        .map(|name| Store::sandbox_folder(dirs, name))
        .chain([dirs.cache.join("sandbox/verification")]);
    for path in
        unused_in_cache(context.env, &kept).into_iter().chain(private.flat_map(|folder| sandbox::caches_in(&folder)))
    {
        collected.bytes += size_of(&path);
        if !context.dry_run {
            files::optional(if path.is_dir() { fs_err::remove_dir_all(&path) } else { fs_err::remove_file(&path) })?;
        }
        collected.paths.push(path);
    }
    Ok(collected)
}

/// Lets go of the earlier releases of listed packs that no worktree runs or locks.
fn forget_unpinned(draft: &mut Draft) {
    for (key, scope) in &mut draft.state.scopes {
        let Some(any) = scope.worktrees.values().find_map(|root| Project::at(key, root)) else { continue };
        let mut teams = None;
        for used in scope.uses.iter_mut().filter(|used| !used.versions.kept.is_empty()) {
            let read = |worktree: &Project| Team::read(&worktree.root).ok();
            let teams: &Vec<_> = teams.get_or_insert_with(|| any.worktrees().iter().filter_map(read).collect());
            let Versions { kept, pins, .. } = &mut used.versions;
            kept.retain(|release| {
                pins.0.values().any(|pin| pin.runs == Some(release.digest))
                    || teams.iter().any(|team| team.locks(release))
            });
            draft.rewire.indexes.insert(key.clone());
        }
    }
}

/// The cached repositories, commits and downloads that no release or registry of `state` comes from.
fn unused_in_cache(env: &Env, state: &State) -> Vec<PathBuf> {
    let (cache, kept) = (&env.dirs.cache, used_in_cache(env, state));
    let is_used = |path: &PathBuf| kept.iter().any(|kept| kept.starts_with(path) || path.starts_with(kept));
    let mut all = entries(&cache.join("git"));
    all.retain(|path| path.file_name().is_some_and(|name| name.len() != PLAN_REPOSITORY_NAME_LENGTH));
    let commits = all.iter().filter(|path| is_used(path)).flat_map(|path| entries(path));
    let commits: Vec<_> = commits.filter(|path| path.is_dir()).collect();
    all.extend(commits);
    all.extend(entries(&cache.join("bundles")));
    all.extend(entries(&cache.join("search")));
    // Nothing reads this folder, which earlier releases wrote.
    all.extend(entries(&cache.join("baselines")));
    all.retain(|path| !is_used(path) && !is_being_written(path));
    all
}

fn used_in_cache(env: &Env, state: &State) -> Vec<PathBuf> {
    let places = state.registries.iter().filter_map(|registry| Place::parse(&registry.source, env).ok());
    let mut used: Vec<_> =
        places.flat_map(Place::sources).filter_map(|source| source::cache_of(&env.dirs, &source)).collect();
    for release in &state.releases {
        let source = Source::remote(&release.source).and_then(Result::ok);
        if let Some(mut path) = source.and_then(|source| source::cache_of(&env.dirs, &source)) {
            path.extend(&release.commit);
            used.push(path);
        }
    }
    used
}

fn is_being_written(path: &Path) -> bool {
    let age = path.metadata().and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
    age.is_some_and(|age| age < GRACE) && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn size_of(path: &Path) -> u64 {
    let files = walkdir::WalkDir::new(path).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.filter_map(|file| Some(file.metadata().ok()?.len())).sum()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}
