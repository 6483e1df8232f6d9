//! `pack gc`.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Session;
use crate::error::Result;
use crate::files;
use crate::source::{self, Source};
use crate::state::{State, Store};
use crate::sys::Digest;

/// Younger things may belong to a command that is still at work.
const GRACE: std::time::Duration = std::time::Duration::from_secs(3600);

#[derive(Default, Serialize)]
pub struct Collected {
    pub dry_run: bool,
    pub releases: Vec<String>,
    pub paths: Vec<PathBuf>,
    pub bytes: u64,
}

fn size_of(path: &Path) -> u64 {
    let files = walkdir::WalkDir::new(path).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.filter_map(|file| Some(file.metadata().ok()?.len())).sum()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

impl Session<'_> {
    /// Frees the stored packs that no scope uses or can roll back to, and what the cache holds for none that is kept.
    pub fn collect_garbage(&self) -> Result<Collected> {
        let store = Store::new(&self.env.dirs);
        let mut collected = Collected { dry_run: self.dry_run, ..Collected::default() };
        let mut kept = State::default();
        self.change(|draft| {
            let scopes = draft.state.scopes.clone();
            let uses = || scopes.values().flat_map(|scope| &scope.uses);
            let unused = draft
                .state
                .releases
                .extract_if(.., |stored| !uses().flat_map(|used| used.releases()).any(|kept| kept.is_same(stored)));
            collected.releases = unused.map(|release| release.to_string()).collect();
            let is_kept = |digest| draft.state.releases.iter().any(|release| release.digest == digest);
            let is_unused = |path: &PathBuf| {
                path.file_name().and_then(|name| Digest::parse(name.to_str()?)).is_some_and(|digest| !is_kept(digest))
            };
            collected.paths = entries(store.folder()).into_iter().filter(is_unused).collect();
            collected.bytes = collected.paths.iter().map(|path| size_of(path)).sum();
            draft.garbage.clone_from(&collected.paths);
            kept = draft.state.clone();
            Ok(())
        })?;
        for path in self.unused_in_cache(&kept) {
            collected.bytes += size_of(&path);
            if !self.dry_run {
                files::optional(if path.is_dir() {
                    fs_err::remove_dir_all(&path)
                } else {
                    fs_err::remove_file(&path)
                })?;
            }
            collected.paths.push(path);
        }
        Ok(collected)
    }

    /// Plans' repositories have longer names, and are left to `plan clean`.
    fn unused_in_cache(&self, state: &State) -> Vec<PathBuf> {
        let dirs = &self.env.dirs;
        let place = |source: &str| source::cache_of(dirs, &Source::remote(source)?.ok()?);
        let mut kept: Vec<_> = state.registries.iter().flat_map(|registry| self.cache_of_registry(registry)).collect();
        for release in &state.releases {
            kept.extend(
                place(&release.source)
                    .map(|place| release.commit.iter().fold(place, |repository, commit| repository.join(commit))),
            );
        }
        let is_used = |path: &PathBuf| kept.iter().any(|kept| kept.starts_with(path) || path.starts_with(kept));
        let is_at_work = |path: &PathBuf| {
            let is_young = path
                .metadata()
                .and_then(|found| found.modified())
                .is_ok_and(|time| time.elapsed().is_ok_and(|age| age < GRACE));
            is_young && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        let mut repositories = entries(&dirs.cache.join("git"));
        repositories.retain(|path| path.file_name().is_some_and(|name| name.len() != 16));
        let commits: Vec<_> = repositories
            .iter()
            .filter(|path| is_used(path))
            .flat_map(|path| entries(path))
            .filter(|path| path.is_dir())
            .collect();
        let all = repositories.into_iter().chain(commits).chain(entries(&dirs.cache.join("bundles")));
        // Older versions kept notes of unchanged installs there.
        let all = all.chain(entries(&dirs.cache.join("baselines")));
        all.filter(|path| !is_used(path) && !is_at_work(path)).collect()
    }
}
