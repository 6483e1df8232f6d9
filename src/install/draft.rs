//! The state as a command wants it, and what the command has touched on the way.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::Target;
use super::inputs::GivenSecret;
use super::settle::Settled;
use crate::import::Pack;
use crate::state::{Project, Release, ScopeKey, State, Use};
use crate::sys::{Digest, Error, Result};

#[derive(Default)]
pub struct Draft {
    pub state: State,
    /// Packs to put in the store, or to repair there.
    pub(super) packs: BTreeMap<Digest, Arc<Pack>>,
    /// The scopes whose wiring is brought in line.
    pub(super) scopes: BTreeSet<ScopeKey>,
    /// The worktree that the report is about.
    pub(super) here: Option<Project>,
    pub(super) moves: Vec<Move>,
    pub(super) secrets: Vec<GivenSecret>,
    /// What the report is about: uses that were set, releases only stored, and removals.
    pub(super) focus: Vec<(ScopeKey, String)>,
    pub(super) stored: Vec<Release>,
    pub(super) removed: Vec<(Option<ScopeKey>, Release)>,
}

/// A project or worktree that is now somewhere else, with our files in it.
pub(super) struct Move {
    pub from_scope: ScopeKey,
    pub to_scope: ScopeKey,
    pub from: PathBuf,
    pub to: PathBuf,
}

impl Draft {
    /// Has the scope's wiring brought in line, in the worktree that we are in as well.
    pub fn touch(&mut self, target: &Target) {
        self.scopes.insert(target.key().clone());
        let Some(project) = target.project() else { return };
        self.here = Some(project.clone());
        let worktrees = &mut self.state.scopes.entry(project.key.clone()).or_default().worktrees;
        let moved = worktrees
            .insert(project.worktree_name(), project.root.clone())
            .filter(|old| *old != project.root && !old.exists());
        self.moves.extend(moved.map(|from| Move {
            from_scope: project.key.clone(),
            to_scope: project.key.clone(),
            from,
            to: project.root.clone(),
        }));
    }

    /// Has the wiring of a scope that we are not in brought in line.
    pub fn touch_elsewhere(&mut self, scope: &ScopeKey) {
        self.scopes.insert(scope.clone());
    }

    pub fn store(&mut self, release: Release, pack: &Arc<Pack>) {
        self.packs.insert(release.digest, Arc::clone(pack));
        match self.state.releases.iter_mut().find(|stored| stored.is_same(&release)) {
            Some(stored) => *stored = release,
            None => self.state.releases.push(release),
        }
    }

    pub(super) fn expect_stored(&self, release: &Release) -> Result<()> {
        let is_stored = self.state.releases.iter().any(|stored| stored.is_same(release));
        if is_stored {
            Ok(())
        } else {
            Err(Error::failed(format!("{release} was removed meanwhile")).hint("add it again"))
        }
    }

    pub(super) fn find_use(&mut self, scope: &ScopeKey, name: &str) -> Option<&mut Use> {
        self.state.scopes.get_mut(scope)?.uses.iter_mut().find(|used| used.name() == name)
    }

    pub(super) fn switch_on(&mut self, target: &Target, settled: &Settled) {
        self.touch(target);
        self.secrets.extend(settled.secrets.iter().cloned());
        self.focus.push((target.key().clone(), settled.used.name().to_owned()));
        match self.find_use(target.key(), settled.used.name()) {
            Some(used) => {
                let replaced = std::mem::replace(used, settled.used.clone());
                self.release_files_of(&replaced);
            }
            None => self.state.scopes.entry(target.key().clone()).or_default().uses.push(settled.used.clone()),
        }
    }

    pub(super) fn switch_off(&mut self, scope: &ScopeKey, name: &str) {
        self.touch_elsewhere(scope);
        self.focus.push((scope.clone(), name.to_owned()));
        self.find_use(scope, name).into_iter().for_each(|used| used.on = false);
    }

    pub(super) fn drop_use(&mut self, scope: &ScopeKey, name: &str) {
        self.touch_elsewhere(scope);
        let uses = self.state.scopes.get_mut(scope).map(|scope| &mut scope.uses);
        if let Some(dropped) = uses.and_then(|uses| uses.extract_if(.., |used| used.name() == name).next()) {
            self.release_files_of(&dropped);
            self.removed.push((Some(scope.clone()), dropped.release));
        }
    }

    /// With a pack's last use go all of its stored versions.
    pub(super) fn drop_if_unused(&mut self, name: &str) {
        if self.state.uses().all(|(_, used)| used.name() != name) {
            let last = self.state.releases.extract_if(.., |release| &*release.name == name).last();
            let is_reported = self.removed.iter().any(|(_, release)| &*release.name == name);
            self.removed.extend(last.filter(|_| !is_reported).map(|release| (None, release)));
        }
    }

    /// Takes out of the store the releases that only `gone` kept there.
    fn release_files_of(&mut self, gone: &Use) {
        for release in gone.releases() {
            if !self.state.uses().flat_map(|(_, used)| used.releases()).any(|kept| kept.is_same(release)) {
                self.state.releases.retain(|stored| !stored.is_same(release));
            }
        }
    }

    /// Hands a vanished project's packs to `target`. Those that it has already stay as they are.
    pub(super) fn move_scope(&mut self, from: &ScopeKey, target: &Target) {
        let (Some(old), Some(project)) = (self.state.scopes.remove(from), target.project()) else { return };
        self.touch_elsewhere(from);
        self.touch(target);
        let old_root = from.folder().map(PathBuf::from).unwrap_or_default();
        self.moves.push(Move {
            from_scope: from.clone(),
            to_scope: project.key.clone(),
            from: old_root.clone(),
            to: project.main_root().to_owned(),
        });
        let scope = self.state.scopes.entry(project.key.clone()).or_default();
        for (name, root) in old.worktrees {
            let root = root
                .strip_prefix(&old_root)
                .map_or(root.clone(), |rest| project.main_root().join(rest).components().collect());
            scope.worktrees.entry(name).or_insert(root);
        }
        for used in old.uses {
            if scope.uses.iter().all(|own| own.name() != used.name()) {
                self.focus.push((project.key.clone(), used.name().to_owned()));
                scope.uses.push(used);
            }
        }
    }
}
