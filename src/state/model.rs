//! `state.json`: every pack in the store, and every scope that uses one.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use semver::Version;
use serde::{Deserialize, Serialize};

use super::policy::Policy;
use super::registries::Registry;
use super::secrets::SecretRecord;
use super::trust::Trust;
use super::{Listed, Request};
use crate::bundle::PublicKey;
use crate::error::Result;
use crate::files::stored::Stored;
use crate::manifest::{Dependency, HookEvent, Manifest, Name};
use crate::pack::{Format, Recipe, Selection};
use crate::sys::{Digest, Dirs};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// What is in the store, the latest arrival last.
    pub releases: Vec<Release>,
    pub scopes: BTreeMap<ScopeKey, Scope>,
    pub trust: Trust,
    pub registries: Vec<Registry>,
    /// Whether we may mark our own dispatcher as trusted, for each agent that needs that.
    pub hook_trust: BTreeMap<String, bool>,
    pub secrets: Vec<SecretRecord>,
    /// Keyring entries still to be deleted. A keyring cannot take part in a transaction, and may be locked.
    pub discarded_secrets: Vec<String>,
}

impl Stored for State {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "restore it from a backup; or delete it and add your packs again";
}

impl State {
    pub fn path(dirs: &Dirs) -> PathBuf {
        dirs.data.join("state.json")
    }

    /// The last committed state. It takes no lock.
    pub fn load(dirs: &Dirs) -> Result<Self> {
        let mut state = Self::read(&Self::path(dirs))?.unwrap_or_default();
        state.trust.policy = Policy::load(dirs)?;
        Ok(state)
    }

    pub fn find_use(&self, scope: &ScopeKey, name: &str) -> Option<&Use> {
        self.scopes.get(scope)?.uses.iter().find(|used| used.name() == name)
    }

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
            for used in scope.uses.iter().filter(|used| used.on) {
                if !found[..own].iter().any(|(_, earlier)| earlier.name() == used.name()) {
                    found.push((key, used));
                }
            }
        }
        found
    }
}

/// `global`, or the canonical path that names a project.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "PathBuf", into = "PathBuf")]
pub enum ScopeKey {
    Global,
    Project(PathBuf),
}

impl ScopeKey {
    /// A name for the scope's files.
    pub fn id(&self) -> String {
        match self {
            Self::Global => "global".to_owned(),
            Self::Project(path) => Digest::of(path.as_os_str().as_encoded_bytes()).short(),
        }
    }

    /// The folder that people know the project by.
    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::Global => None,
            Self::Project(path) if path.ends_with(".git") => path.parent(),
            Self::Project(path) => Some(path),
        }
    }

    pub fn advice_if_moved(&self) -> String {
        format!("if this project was moved here, run: pack use --from {}", crate::text::shell_quote(&self.to_string()))
    }

    pub fn has_vanished(&self) -> bool {
        matches!(self, Self::Project(path) if !path.exists())
    }
}

impl From<PathBuf> for ScopeKey {
    fn from(path: PathBuf) -> Self {
        if path.as_os_str() == "global" { Self::Global } else { Self::Project(path) }
    }
}

impl From<ScopeKey> for PathBuf {
    fn from(key: ScopeKey) -> Self {
        match key {
            ScopeKey::Global => "global".into(),
            ScopeKey::Project(path) => path,
        }
    }
}

impl fmt::Display for ScopeKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.folder() {
            Some(folder) => folder.display().fmt(out),
            None => out.write_str("global"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scope {
    /// In the order they were added, which settles name clashes.
    pub uses: Vec<Use>,
    /// The top of each wired worktree, by git's name for it. The main one's name is empty.
    pub worktrees: BTreeMap<String, PathBuf>,
    /// The `pack` binary that this scope's pointers name.
    pub binary: PathBuf,
    /// Kept here so that the dispatchers, which all scopes share, are planned without reading their packs.
    pub listening: Vec<Listening>,
}

/// What a scope needs of one agent's dispatcher.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listening {
    pub agent: String,
    pub variables: BTreeMap<String, String>,
    #[serde(rename = "moments")]
    pub events: BTreeSet<HookEvent>,
    pub instruction_units: usize,
}

/// Who a pack is from. With its name, this is what makes two releases the same pack.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Identity {
    BuiltIn,
    Key(PublicKey),
    /// The source, less its ref.
    Unsigned(String),
}

impl fmt::Display for Identity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn => out.write_str("built in"),
            Self::Key(key) => out.write_str(&key.fingerprint()),
            Self::Unsigned(_) => out.write_str("unsigned"),
        }
    }
}

/// One verified version of a pack.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    /// Its name here, which `--as` can make differ from `declared_name`.
    pub name: Name,
    pub declared_name: Name,
    pub version: Version,
    pub digest: Digest,
    pub identity: Identity,
    /// The trusted counter-signer on whose word it was installed, if its own key is not trusted.
    pub vouched_by: Option<PublicKey>,
    pub source: String,
    pub commit: Option<String>,
    /// Every other key whose signature it came with.
    pub counter_signers: Vec<PublicKey>,
    pub format: Format,
    pub recipe: Recipe,
    /// Its dependencies, kept here so that no pack need be read to follow them.
    pub needs: BTreeMap<String, Dependency>,
    /// These two are each use's own.
    pub request: Request,
    pub selection: Selection,
}

impl Release {
    /// The keys that it rests on.
    pub fn keys(&self) -> impl Iterator<Item = PublicKey> {
        let own = if let Identity::Key(key) = self.identity { Some(key) } else { None };
        own.into_iter().chain(self.vouched_by)
    }

    pub fn signers(&self) -> impl Iterator<Item = PublicKey> {
        self.keys().chain(self.counter_signers.iter().copied())
    }

    pub fn is_same(&self, other: &Self) -> bool {
        (&self.name, self.digest, &self.identity) == (&other.name, other.digest, &other.identity)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.name, self.version)
    }
}

/// The option values that the user chose. The others follow the pack's defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Options(pub BTreeMap<String, String>);

impl Options {
    /// What a value means for an option that is on or off.
    pub fn as_switch(value: &str) -> Option<bool> {
        match value.to_ascii_lowercase().as_str() {
            "true" | "on" | "yes" | "1" => Some(true),
            "false" | "off" | "no" | "0" => Some(false),
            _ => None,
        }
    }

    pub fn value(&self, manifest: &Manifest, name: &str) -> Option<String> {
        self.0.get(name).cloned().or_else(|| manifest.options.get(name)?.default_text())
    }
}

/// A pack in one scope.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Use {
    pub release: Release,
    pub on: bool,
    pub agents: Vec<String>,
    /// Whether `agents` came from `--agent`, and so does not grow with what is detected.
    pub agents_chosen: bool,
    /// The agents' own variables, such as a moved config folder, as they were when it was switched on.
    pub variables: BTreeMap<String, String>,
    pub options: Options,
    /// Yes or no, by the fingerprint of each item that needs consent.
    pub answers: BTreeMap<Digest, bool>,
    /// The same for verification, by project: it runs the project's own code.
    pub checks: BTreeMap<ScopeKey, BTreeMap<Digest, bool>>,
    /// What takes over once its commands have been reviewed.
    pub waiting: Option<Waiting>,
    /// The release before this one. Servers that are running still read its files.
    pub previous: Option<Release>,
    /// Whether it is here only because other packs need it.
    pub is_dependency: bool,
    pub listed: Option<Listed>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    pub release: Release,
    /// Whether it is from another publisher, who inherits nothing.
    pub is_stranger: bool,
    pub options: Options,
}

impl Use {
    pub fn name(&self) -> &str {
        &self.release.name
    }

    /// The release that runs once nothing awaits review.
    pub fn intended(&self) -> &Release {
        self.waiting.as_ref().map_or(&self.release, |waiting| &waiting.release)
    }

    pub fn intended_options(&self) -> &Options {
        self.waiting.as_ref().map_or(&self.options, |waiting| &waiting.options)
    }

    /// Every release that this use keeps in the store.
    pub fn releases(&self) -> impl Iterator<Item = &Release> {
        [Some(&self.release), self.waiting.as_ref().map(|waiting| &waiting.release), self.previous.as_ref()]
            .into_iter()
            .flatten()
    }
}
