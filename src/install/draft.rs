//! The state as a command wants it, and what the command has touched on the way.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::Target;
use super::inputs::GivenSecret;
use super::settle::Settled;
use crate::error::{Code, Error, Result};
use crate::pack::Pack;
use crate::state::{Project, Release, ScopeKey, State, Use};
use crate::sys::{Digest, git};

#[derive(Default)]
pub struct Draft {
    /// What a list drops keeps its files and secrets, since another branch may list it.
    pub(super) keeps_stored: bool,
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
    pub(super) dropped_agents: BTreeSet<String>,
    pub(super) removed: Vec<(Option<ScopeKey>, Release)>,
    /// Entries of the store that no release has.
    pub(super) garbage: Vec<PathBuf>,
    /// Leaves the skills unwired for now.
    pub without_skills: bool,
    /// The packs to list in `packs.toml`, to take out of it, and to lock as they now are.
    pub(super) saved: BTreeSet<String>,
    pub(super) unlisted: BTreeSet<String>,
    pub(super) relock: BTreeSet<String>,
    /// Whose files those are, if not `here`.
    pub(super) listing_project: Option<Project>,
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
        let known = worktrees.entry(project.worktree_name()).or_insert_with(|| project.root.clone());
        // A path that is gone has moved, which `follow_worktrees` works out.
        if known.exists() || project.worktree_name().is_empty() {
            known.clone_from(&project.root);
        }
    }

    /// Finds the touched scopes' worktrees that git has moved since they were wired.
    pub(super) fn follow_worktrees(&mut self) {
        for (key, scope) in self.state.scopes.iter_mut().filter(|(key, _)| self.scopes.contains(key)) {
            let ScopeKey::Project(common) = key else { continue };
            for (name, root) in scope.worktrees.iter_mut().filter(|(_, root)| !root.exists()) {
                let Some(to) =
                    [common.clone(), common.join(".git")].iter().find_map(|common| git::worktree_root(common, name))
                else {
                    continue;
                };
                self.moves.push(Move {
                    from_scope: key.clone(),
                    to_scope: key.clone(),
                    from: std::mem::replace(root, to.clone()),
                    to,
                });
            }
        }
    }

    /// Has the wiring of a scope that we are not in brought in line.
    pub fn touch_elsewhere(&mut self, scope: &ScopeKey) {
        self.scopes.insert(scope.clone());
    }

    pub fn store(&mut self, release: Release, pack: &Arc<Pack>) {
        let release = Release { selection: Default::default(), ..release };
        self.packs.insert(release.digest, Arc::clone(pack));
        match self.state.releases.iter_mut().find(|stored| stored.is_same(&release)) {
            Some(stored) => *stored = release,
            None => self.state.releases.push(release),
        }
    }

    pub(super) fn find_use(&mut self, scope: &ScopeKey, name: &str) -> Option<&mut Use> {
        self.state.scopes.get_mut(scope)?.uses.iter_mut().find(|used| used.name() == name)
    }

    pub(super) fn switch_on(&mut self, target: &Target, settled: &Settled) -> Result<()> {
        let release = &settled.used.release;
        if self.state.find_use(target.key(), &release.name) != settled.based_on.as_ref()
            || !self.state.releases.iter().any(|stored| stored.is_same(release))
        {
            return Err(
                Error::new(Code::Raced, format!("another `pack` keeps changing {}", release.name)).hint("try again")
            );
        }
        self.state.trust.refuse_revoked(release)?;
        self.dropped_agents.extend(
            settled
                .based_on
                .iter()
                .flat_map(|used| &used.agents)
                .filter(|id| !settled.used.agents.contains(id))
                .cloned(),
        );
        self.touch(target);
        self.state.hook_trust.extend(settled.hook_trust.clone());
        self.secrets.extend(settled.secrets.iter().cloned());
        self.focus.push((target.key().clone(), settled.used.name().to_owned()));
        match self.find_use(target.key(), settled.used.name()) {
            Some(used) => {
                let replaced = std::mem::replace(used, settled.used.clone());
                self.release_files_of(&replaced);
            }
            None => self.state.scopes.entry(target.key().clone()).or_default().uses.push(settled.used.clone()),
        }
        Ok(())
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
            if !self.keeps_stored {
                self.release_files_of(&dropped);
            }
            self.removed.push((Some(scope.clone()), dropped.release));
        }
    }

    /// The user no longer asks for `name`. It stays while another pack needs it.
    pub(super) fn let_go(&mut self, scope: &ScopeKey, name: &str) {
        self.touch_elsewhere(scope);
        self.keeps_stored = true;
        if let Some(used) = self.find_use(scope, name) {
            used.is_dependency = !used.listed.take().is_some_and(|listed| listed.is_own);
        }
    }

    /// With a pack's last use go all of its stored versions.
    pub(super) fn drop_if_unused(&mut self, name: &str) {
        if !self.keeps_stored && self.state.uses().all(|(_, used)| used.name() != name) {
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
        for mut used in old.uses {
            let checks = used.checks.remove(from);
            used.checks.extend(checks.map(|answers| (project.key.clone(), answers)));
            if scope.uses.iter().all(|own| own.name() != used.name()) {
                self.focus.push((project.key.clone(), used.name().to_owned()));
                scope.uses.push(used);
            }
        }
    }
}
