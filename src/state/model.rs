//! `state.json`: every pack in the store, and every scope that uses one.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::pack_use::Use;
use super::policy::Policy;
use super::registries::Registry;
use super::release::{Identity, Release};
use super::scope_key::ScopeKey;
use super::secrets::{Need, SecretRecord};
use super::slot::Slot;
use super::tool_rules::ToolChoices;
use super::trust::Trust;
use crate::error::Result;
use crate::files::{self, stored::Stored};
use crate::manifest::HookEvent;
use crate::sys::{Digest, Dirs};

/// How much of the file holds the format and the revision.
const OPENING_BYTES: usize = 128;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// The digest of `scopes`. It comes first, so that the dispatcher can tell from the file's opening bytes whether its
    /// index was made from this state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<Digest>,
    /// What is in the store, in the order in which it came.
    pub releases: Vec<Release>,
    pub scopes: BTreeMap<ScopeKey, Scope>,
    pub trust: Trust,
    pub registries: Vec<Registry>,
    /// Whether we may mark our own dispatcher as trusted, for each agent that needs that.
    pub hook_trust: BTreeMap<String, bool>,
    pub secrets: Vec<SecretRecord>,
    /// Keyring entries still to be deleted. A keyring cannot take part in a transaction, and may be locked.
    pub discarded_secrets: Vec<String>,
    /// Where each login is, by its server's address.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub logins: BTreeMap<String, Slot>,
    /// What the user has said of servers' tools, by `PACK/SERVER`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tools: BTreeMap<String, ToolChoices>,
    /// The runs of `pack adopt` that can be undone, the latest last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub adoptions: Vec<Adoption>,
}

/// One run of `pack adopt`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Adoption {
    /// The uses that it made: each one's scope, name and identity.
    pub packs: Vec<(ScopeKey, String, Identity)>,
    /// Where the originals that it took out are kept. They may hold tokens.
    pub slot: Slot,
}

impl Stored for State {
    const FORMAT: u32 = 3;
    const REPAIR: &'static str = "restore it from a backup; or delete it and add your packs again";
}

impl State {
    pub const FILE_NAME: &str = "state.json";

    pub fn path(dirs: &Dirs) -> PathBuf {
        dirs.data.join(Self::FILE_NAME)
    }

    /// Reads the state's file as a `T`. A crew's confined worker cannot, and has a copy beside its private home.
    pub fn read_as<T: Stored>(dirs: &Dirs) -> Result<Option<T>> {
        T::read(&Self::path(dirs)).or_else(|error| {
            let is_denied = std::fs::File::open(Self::path(dirs))
                .is_err_and(|why| why.kind() == std::io::ErrorKind::PermissionDenied);
            let copy = std::env::home_dir().filter(|_| is_denied).map(|home| home.with_file_name(Self::FILE_NAME));
            copy.and_then(|copy| T::read(&copy).ok()?).map(Some).ok_or(error)
        })
    }

    /// The last committed state. It takes no lock.
    pub fn load(dirs: &Dirs) -> Result<Self> {
        let mut state = Self::read_as::<Self>(dirs)?.unwrap_or_default();
        state.trust.policy = Policy::load(dirs)?;
        Ok(state)
    }

    /// Whether the stored state is at `revision`. It reads only the start of the file.
    pub fn is_stored_at(dirs: &Dirs, revision: Digest) -> bool {
        let mut start = Vec::with_capacity(OPENING_BYTES);
        let read = std::fs::File::open(Self::path(dirs))
            .and_then(|file| file.take(OPENING_BYTES as u64).read_to_end(&mut start));
        read.is_ok() && String::from_utf8_lossy(&start).contains(&revision.to_string())
    }

    /// Sets `revision`, once `scopes` is as it will be stored.
    pub fn set_revision(&mut self) -> Result<()> {
        let scopes = (!self.scopes.is_empty()).then(|| serde_json::to_vec(&self.scopes)).transpose()?;
        self.revision = scopes.map(Digest::of);
        Ok(())
    }

    /// The vanished project outside git whose folder is now `folder`, or one above it.
    pub fn moved_to(&self, folder: &Path) -> Option<&ScopeKey> {
        let is_here = |known: &String| folder.ancestors().any(|above| files::identity(above).as_ref() == Some(known));
        let mut here = self.scopes.iter().filter(|(_, scope)| scope.folder_identity.as_ref().is_some_and(is_here));
        here.find(|(key, _)| key.has_vanished()).map(|(key, _)| key)
    }

    pub fn find_use(&self, scope: &ScopeKey, name: &str) -> Option<&Use> {
        self.scopes.get(scope)?.uses.iter().find(|used| used.name() == name)
    }

    /// The global use that a use of `name` in the project `scope` would hide.
    pub fn global_under(&self, scope: &ScopeKey, name: &str) -> Option<&Use> {
        self.find_use(&ScopeKey::Global, name).filter(|global| global.on && *scope != ScopeKey::Global)
    }

    /// Those uses of `adoption` that are still there.
    pub fn adopted_uses<'a>(&self, adoption: &'a Adoption) -> Vec<(&'a ScopeKey, &'a str)> {
        let is_there = |(scope, name, identity): &&(ScopeKey, String, Identity)| {
            self.find_use(scope, name).is_some_and(|used| used.release.identity == *identity)
        };
        adoption.packs.iter().filter(is_there).map(|(scope, name, _)| (scope, name.as_str())).collect()
    }

    pub fn find_secret(&self, release: &Release, need: &Need) -> Option<&SecretRecord> {
        self.secrets.iter().find(|record| record.belongs_to(release) && record.need == *need)
    }

    /// Every use, with its scope.
    pub fn uses(&self) -> impl Iterator<Item = (&ScopeKey, &Use)> {
        self.scopes.iter().flat_map(|(key, scope)| scope.uses.iter().map(move |used| (key, used)))
    }

    pub fn uses_in(&self, scope: &ScopeKey) -> &[Use] {
        self.scopes.get(scope).map_or(&[], |scope| &scope.uses)
    }

    /// The packs that are on in `project`: its own, then the global ones that it has none of.
    pub fn in_effect(&self, project: Option<&ScopeKey>) -> Vec<(&ScopeKey, &Use)> {
        let mut found: Vec<(&ScopeKey, &Use)> = Vec::new();
        for (key, scope) in
            project.into_iter().chain([&ScopeKey::Global]).filter_map(|key| self.scopes.get_key_value(key))
        {
            let own = found.len();
            for used in scope.uses.iter().filter(|used| used.on && !used.is_absent) {
                if !found[..own].iter().any(|(_, earlier)| earlier.name() == used.name()) {
                    found.push((key, used));
                }
            }
        }
        found
    }
}

/// The packs of one scope, and where they are wired.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scope {
    /// In the order they were added, which settles name clashes.
    pub uses: Vec<Use>,
    /// The top of each wired worktree, by git's name for it. The main one's name is empty.
    pub worktrees: BTreeMap<String, PathBuf>,
    /// The `pack` binary that this scope's pointers name.
    pub binary: PathBuf,
    /// The events that its packs need. They are kept here so that the dispatchers, which all scopes share, are wired
    /// without reading their packs.
    pub listening: Vec<Listening>,
    /// The identity of the folder, for a project outside git, since moving one leaves no other sign.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder_identity: Option<String>,
}

impl Scope {
    /// Whether the worktree at `root` has been given the scope's files.
    pub fn has_wired(&self, root: &Path) -> bool {
        self.worktrees.values().any(|wired| wired == root)
    }
}

/// What a scope needs of one agent's dispatcher.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listening {
    pub agent: String,
    pub variables: BTreeMap<String, String>,
    #[serde(rename = "moments")]
    pub events: BTreeSet<HookEvent>,
    /// The length of its instructions in UTF-16 units, which decides how many handlers must carry them.
    pub instruction_units: usize,
}
