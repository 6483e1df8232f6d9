//! The state as a command wants it. `apply` then makes the disk agree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::consent::Consented;
use super::consent::secrets::GivenSecret;
use super::context::StoredPacks;
use super::originals::{Originals, Taken};
use super::receipts::Receipts;
use super::resolve::Candidate;
use super::target::Target;
use super::trust::Trusted;
use crate::error::{Code, Error, Result};
use crate::pack::Pack;
use crate::state::secrets::SecretRecord;
use crate::state::{Identity, Listed, Project, Release, ScopeKey, Settings, State, Use};
use crate::sys::{Digest, Dirs, credentials, git};

#[derive(Default)]
pub struct Draft {
    pub state: State,
    pub rewire: Rewire,
    pub store: StoreChanges,
    pub team: TeamChanges,
    /// Secrets to store.
    pub secrets: Vec<GivenSecret>,
    /// What the user had, and packs now take the place of.
    pub taken: Taken,
    pub adoption: Option<NewAdoption>,
    /// What an earlier command took, and this one gives back.
    pub given_back: Originals,
    pub summary: Summary,
}

/// An adoption whose record is yet to be stored, in the slot `name`.
pub struct NewAdoption {
    pub name: String,
    pub packs: Vec<(ScopeKey, String, Identity)>,
    pub originals: Originals,
}

/// Which wiring is brought in line with the state.
#[derive(Default)]
pub struct Rewire {
    pub scopes: BTreeSet<ScopeKey>,
    /// Further scopes, of which only the hook's index is written again.
    pub indexes: BTreeSet<ScopeKey>,
    /// The worktree that the command runs in, which the report is about.
    pub here: Option<Project>,
    pub moves: Vec<Move>,
    /// Leaves the skills unwired for now.
    pub without_skills: bool,
    pub search: Search,
}

/// How far to look for wiring of ours that has no receipt. What is found and not wanted is taken out.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Search {
    /// Only in a project that shows signs of having been wired elsewhere.
    #[default]
    Quick,
    /// In this project and in the agents' own folders, as far as those scopes are touched.
    Thorough,
    /// The same, and even what another `pack` may still use in this project.
    IncludingShared,
}

/// A project or worktree that is now somewhere else, with our files in it.
pub struct Move {
    pub from_scope: ScopeKey,
    pub to_scope: ScopeKey,
    pub from: PathBuf,
    pub to: PathBuf,
}

#[derive(Default)]
pub struct StoreChanges {
    /// Packs to put in the store, or to repair there.
    pub packs: BTreeMap<Digest, Arc<Pack>>,
    /// Entries of the store that no release has.
    pub garbage: Vec<PathBuf>,
    /// Whether dropped packs keep their files and secrets. They do when a list drops them, as another branch may list them.
    pub keeps_dropped: bool,
}

/// The changes to `packs.toml` and `packs.lock`, by the names of packs.
#[derive(Default)]
pub struct TeamChanges {
    pub to_list: BTreeSet<String>,
    pub to_unlist: BTreeSet<String>,
    /// The packs to lock as they now are.
    pub to_lock: BTreeSet<String>,
    /// Whether the lock does not answer the list, and so is written again in any case.
    pub is_lock_stale: bool,
    /// The worktree that has those files, if that is not `Rewire::here`.
    pub project: Option<Project>,
}

/// What the report is about.
#[derive(Default)]
pub struct Summary {
    /// The uses that were set or switched off, by scope and name.
    pub changed: Vec<(ScopeKey, String)>,
    /// The uses that were on, as they were before they were set again.
    pub earlier: Vec<(ScopeKey, Use)>,
    /// The releases that were only stored.
    pub stored: Vec<Release>,
    /// The releases that were removed, each with the scope that used it.
    pub removed: Vec<(Option<ScopeKey>, Release)>,
    /// The packs that this worktree no longer runs, and others do.
    pub left_out: Vec<String>,
    /// The packs that no longer follow their folders.
    pub unlinked: Vec<String>,
    /// The agents that a changed use no longer has.
    pub dropped_agents: BTreeSet<String>,
}

impl Draft {
    pub fn new(state: State) -> Self {
        Self { state, ..Self::default() }
    }

    /// Has the scope's wiring brought in line, in the worktree that we are in as well.
    pub fn touch(&mut self, target: &Target) {
        self.touch_scope(target.key());
        let Some(project) = target.project() else { return };
        self.rewire.here = Some(project.clone());
        let worktrees = &mut self.state.scopes.entry(project.key.clone()).or_default().worktrees;
        let known = worktrees.entry(project.worktree_name()).or_insert_with(|| project.root.clone());
        // A path that is gone has moved, which `follow_worktrees` works out.
        if known.exists() || project.worktree_name().is_empty() {
            known.clone_from(&project.root);
        }
    }

    /// Has the scope's wiring brought in line, in the worktrees that are on record.
    pub fn touch_scope(&mut self, scope: &ScopeKey) {
        self.rewire.scopes.insert(scope.clone());
    }

    /// Finds the touched scopes' worktrees that git has moved since they were wired.
    pub(super) fn follow_worktrees(&mut self) {
        let Rewire { scopes, moves, .. } = &mut self.rewire;
        for (key, scope) in self.state.scopes.iter_mut().filter(|(key, _)| scopes.contains(key)) {
            let ScopeKey::Project(common) = key else { continue };
            for (name, root) in scope.worktrees.iter_mut().filter(|(_, root)| !root.exists()) {
                let now = git::worktree_root(common, name).or_else(|| git::worktree_root(&common.join(".git"), name));
                if let Some(to) = now {
                    let from = std::mem::replace(root, to.clone());
                    moves.push(Move { from_scope: key.clone(), to_scope: key.clone(), from, to });
                }
            }
        }
    }

    /// The selected components of `release`, whether it is stored or about to be.
    pub fn pack_of(&self, stored: &StoredPacks, release: &Release) -> Result<Arc<Pack>> {
        let whole = match self.store.packs.get(&release.digest).cloned() {
            Some(fresh) if fresh.importer == release.importer => fresh,
            fresh => stored.whole(release).or_else(|error| fresh.ok_or(error))?,
        };
        let mut pack = release.selection.of(&whole);
        if self.rewire.without_skills {
            Arc::make_mut(&mut pack).skills.clear();
        }
        Ok(pack)
    }

    /// Puts `pack` in the store.
    pub fn store(&mut self, release: Release, pack: &Arc<Pack>) {
        let mut release = Release { selection: Default::default(), ..release };
        // Another scope that takes it from the store gets a copy.
        release.request.link = false;
        self.store.packs.insert(release.digest, Arc::clone(pack));
        match self.state.releases.iter_mut().find(|stored| stored.is_same(&release)) {
            Some(stored) => *stored = release,
            None => self.state.releases.push(release),
        }
    }

    /// Stores a trusted candidate, with the key that it makes trusted and the secrets that it inherits.
    pub fn store_trusted(&mut self, candidate: &Candidate, Trusted { release, accepted, inherits }: &Trusted) {
        let state = &mut self.state;
        if let Some(key) = accepted {
            state.trust.accept(key.clone(), &release.declared_name);
        }
        state.trust.pin_ids(release);
        let is_inherited = |record: &&SecretRecord| {
            record.pack == release.name
                && Some(&record.identity) == inherits.as_ref()
                && state.find_secret(release, &record.need).is_none()
        };
        let copy = |record: &SecretRecord| SecretRecord { identity: release.identity.clone(), ..record.clone() };
        let inherited: Vec<_> = state.secrets.iter().filter(is_inherited).map(copy).collect();
        state.secrets.extend(inherited);
        if candidate.stored.is_none() {
            self.store(release.clone(), &candidate.pack);
        }
    }

    pub fn find_use(&mut self, scope: &ScopeKey, name: &str) -> Option<&mut Use> {
        self.state.scopes.get_mut(scope)?.uses.iter_mut().find(|used| used.name() == name)
    }

    /// Sets a use. It fails with `Code::Raced` if another command has changed the pack since the questions were asked.
    pub fn switch_on(&mut self, target: &Target, consented: &Consented) -> Result<()> {
        let Consented { used, based_on, secrets, hook_trust } = consented;
        if self.state.find_use(target.key(), used.name()) != based_on.as_ref()
            || !self.state.releases.iter().any(|stored| stored.is_same(&used.release))
        {
            let message = format!("another `pack` keeps changing {}", used.name());
            return Err(Error::new(Code::Raced, message).hint("try again"));
        }
        self.state.trust.refuse_revoked(&used.release)?;
        self.touch(target);
        self.state.hook_trust.extend(hook_trust.clone());
        self.secrets.extend(secrets.iter().cloned());
        let earlier_agents = based_on.iter().flat_map(|earlier| &earlier.agents);
        self.summary.dropped_agents.extend(earlier_agents.filter(|id| !used.agents.contains(id)).cloned());
        if based_on.as_ref().is_some_and(Use::is_linked) && !used.is_linked() {
            self.summary.unlinked.push(used.name().to_owned());
        }
        self.summary.changed.push((target.key().clone(), used.name().to_owned()));
        self.summary.earlier.extend(based_on.clone().filter(|it| it.on).map(|it| (target.key().clone(), it)));
        match self.find_use(target.key(), used.name()) {
            Some(slot) => {
                let replaced = std::mem::replace(slot, used.clone());
                self.drop_releases_of(&replaced);
            }
            None => self.state.scopes.entry(target.key().clone()).or_default().uses.push(used.clone()),
        }
        Ok(())
    }

    pub fn switch_off(&mut self, scope: &ScopeKey, name: &str) {
        self.touch_scope(scope);
        self.summary.changed.push((scope.clone(), name.to_owned()));
        if let Some(used) = self.find_use(scope, name) {
            used.on = false;
        }
    }

    /// Takes a use out of its scope.
    pub fn drop_use(&mut self, scope: &ScopeKey, name: &str) {
        self.touch_scope(scope);
        let uses = self.state.scopes.get_mut(scope).map(|scope| &mut scope.uses);
        if let Some(dropped) = uses.and_then(|uses| uses.extract_if(.., |used| used.name() == name).next()) {
            if !self.store.keeps_dropped {
                self.drop_releases_of(&dropped);
            }
            self.summary.removed.push((Some(scope.clone()), dropped.release));
        }
    }

    /// With a pack's last use go all of its stored versions.
    pub fn drop_if_unused(&mut self, name: &str) {
        if !self.store.keeps_dropped && self.state.uses().all(|(_, used)| used.name() != name) {
            let last = self.state.releases.extract_if(.., |release| &*release.name == name).last();
            let is_reported = self.summary.removed.iter().any(|(_, release)| &*release.name == name);
            self.summary.removed.extend(last.filter(|_| !is_reported).map(|release| (None, release)));
        }
    }

    /// Takes out of the store the releases that only `gone` kept there.
    fn drop_releases_of(&mut self, gone: &Use) {
        for release in gone.releases() {
            if !self.state.uses().flat_map(|(_, used)| used.releases()).any(|kept| kept.is_same(release)) {
                self.state.releases.retain(|stored| !stored.is_same(release));
            }
        }
    }

    /// Switches off each dependency whose dependants are all off, and removes one that has none.
    pub fn drop_orphans(&mut self) {
        while let Some((scope, name, is_on)) = self.next_orphan() {
            if is_on && !self.dependants(&scope, &name, false).is_empty() {
                self.switch_off(&scope, &name);
            } else {
                self.drop_use(&scope, &name);
                self.drop_if_unused(&name);
            }
        }
    }

    /// A dependency that nothing needs any more: its scope, its name, and whether it is on.
    fn next_orphan(&self) -> Option<(ScopeKey, String, bool)> {
        let mut uses =
            self.state.uses().filter(|(scope, used)| used.is_dependency && self.rewire.scopes.contains(scope));
        let (scope, used) = uses.find(|(scope, used)| self.dependants(scope, used.name(), used.on).is_empty())?;
        Some((scope.clone(), used.name().to_owned(), used.on))
    }

    /// The names of the packs of `scope` that need `name`.
    pub fn dependants(&self, scope: &ScopeKey, name: &str, only_on: bool) -> Vec<String> {
        let uses = self.state.uses_in(scope).iter().filter(|used| used.on || !only_on);
        let needs_it = |used: &&Use| {
            [&used.release, used.intended()]
                .into_iter()
                .chain(&used.versions.kept)
                .any(|release| release.needs.contains_key(name))
        };
        uses.filter(needs_it).map(|used| used.name().to_owned()).collect()
    }

    /// Lists a pack in `packs.toml` with its settings, and locks every pack that this command has set.
    pub fn list(&mut self, target: &Target, name: &str) -> Result<()> {
        let project = target.project().ok_or_else(|| Error::new(Code::Usage, "only a project has a packs.toml"))?;
        if let Some(used) = self.find_use(target.key(), name) {
            // What the project only inherits is this user's, not the team's.
            let mut options = used.intended_options().0.clone();
            options.retain(|name, _| !used.over_global.inherited.contains(name));
            for (name, value) in used.listed.iter().flat_map(|listed| &listed.settings.options) {
                options.entry(name.clone()).or_insert_with(|| value.clone());
            }
            if let Some((option, _)) = options.iter().find(|(_, value)| credentials::is_surely_in(value)) {
                let message =
                    format!("the option `{option}` of {name} holds a credential, which must not go into packs.toml");
                return Err(Error::new(Code::UnsafeContent, message)
                    .hint("save the pack without it, then set it with `pack use`"));
            }
            let settings = Settings {
                agents: if used.agents_chosen { used.agents.clone() } else { Vec::new() },
                options,
                selection: used.intended().selection.clone(),
                confinement: used.confinement.clone(),
            };
            used.listed = Some(Listed { settings, worktree: project.root.clone(), is_own: false });
        }
        self.team.to_list.insert(name.to_owned());
        self.team.to_lock.extend(self.summary.changed.iter().map(|(_, name)| name.clone()));
        Ok(())
    }

    /// Notes that `packs.toml` no longer lists `name`. It stays if the user added it too, or while another pack needs it.
    pub fn unlist(&mut self, scope: &ScopeKey, name: &str) {
        self.touch_scope(scope);
        self.store.keeps_dropped = true;
        if let Some(used) = self.find_use(scope, name) {
            used.is_dependency = !used.listed.take().is_some_and(|listed| listed.is_own);
        }
    }

    /// Notes that this worktree's `packs.toml` does not list `name`, which another worktree's does.
    pub fn leave_out(&mut self, scope: &ScopeKey, name: &str) {
        let is_listed = |used: &&mut Use| used.listed.as_ref().is_some_and(|listed| !listed.is_own);
        if let Some(used) = self.find_use(scope, name).filter(is_listed).filter(|used| !used.is_absent) {
            used.is_absent = true;
            self.summary.left_out.push(name.to_owned());
        }
    }

    /// Has all wiring that no record accounts for taken out, in whichever scope it was made.
    pub fn touch_unrecorded(&mut self, dirs: &Dirs) {
        self.rewire.scopes.extend(Receipts::unrecorded_holders(dirs, &self.state));
        self.touch_scope(&ScopeKey::Global);
        self.rewire.search = Search::Thorough;
    }

    /// Gives `target` the packs of the project that it is a copy of. Verification is approved anew for each project.
    pub fn copy_scope(&mut self, from: &ScopeKey, target: &Target) {
        let (uses, Some(project)) = (self.state.uses_in(from).to_vec(), target.project()) else { return };
        self.touch(target);
        for mut used in uses {
            used.checks.clear();
            used.listed.iter_mut().for_each(|listed| listed.worktree.clone_from(&project.root));
            if self.state.find_use(&project.key, used.name()).is_none() {
                self.summary.changed.push((project.key.clone(), used.name().to_owned()));
                self.state.scopes.entry(project.key.clone()).or_default().uses.push(used);
            }
        }
    }

    /// Hands a vanished project's packs to `target`. Those that it has already stay as they are.
    pub fn move_scope(&mut self, from: &ScopeKey, target: &Target) {
        let (Some(old), Some(project)) = (self.state.scopes.remove(from), target.project()) else { return };
        self.touch_scope(from);
        self.touch(target);
        let (old_root, new_root) = (from.folder().map(PathBuf::from).unwrap_or_default(), project.main_root());
        self.rewire.moves.push(Move {
            from_scope: from.clone(),
            to_scope: project.key.clone(),
            from: old_root.clone(),
            to: new_root.to_owned(),
        });
        let scope = self.state.scopes.entry(project.key.clone()).or_default();
        for (name, root) in old.worktrees {
            let moved = root.strip_prefix(&old_root).map(|rest| new_root.join(rest).components().collect());
            scope.worktrees.entry(name).or_insert(moved.unwrap_or(root));
        }
        for mut used in old.uses {
            let checks = used.checks.remove(from);
            used.checks.extend(checks.map(|answers| (project.key.clone(), answers)));
            if scope.uses.iter().all(|own| own.name() != used.name()) {
                self.summary.changed.push((project.key.clone(), used.name().to_owned()));
                scope.uses.push(used);
            }
        }
    }
}
