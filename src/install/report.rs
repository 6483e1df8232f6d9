//! What a command did, as plain data. `--json` prints it as it is.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use semver::Version;
use serde::Serialize;

use super::difference::Difference;
use super::reconcile::Change;
use super::wiring::{Dispatcher, Placement};
use crate::bundle::Build;
use crate::error::Error;
use crate::pack::{Format, LeftOut, Selection};
use crate::state::consent::{Answer, Item};
use crate::state::secrets::{Place, SecretFile, SecretRecord};
use crate::state::{Identity, Release, ScopeKey, Use};
use crate::sys::{Digest, Dirs};

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub dry_run: bool,
    pub packs: Vec<PackReport>,
    pub changes: Vec<Change>,
    pub secrets: Vec<StoredSecret>,
    /// What is left to the user.
    pub steps: Vec<String>,
    /// Which of `packs.toml` and `packs.lock` change.
    pub team_files: Vec<String>,
    /// How the worktree still differs from those files, after `pack install`.
    pub out_of_step: Vec<String>,
    pub updates: Vec<Difference>,
    /// The packs that an update found up to date.
    pub current: Vec<String>,
    /// The packs that could not be had, of a command that goes on without them.
    pub failures: Vec<Failure>,
    /// What became of each capability of every pack in the touched scopes.
    #[serde(skip)]
    pub placements: Vec<Placement>,
    /// The names of the agents that it speaks of.
    #[serde(skip)]
    pub agent_names: Vec<String>,
    /// The configs that cannot be read, as `file:line: fault`.
    #[serde(skip)]
    pub unreadable: BTreeSet<String>,
    #[serde(skip)]
    pub dispatchers: Vec<Dispatcher>,
    /// Why a dispatcher that is needed here would not run, and what to do about it.
    #[serde(skip)]
    pub silenced: BTreeMap<String, String>,
    /// The configs that get a hard link once they are written, each with the link's path.
    #[serde(skip)]
    pub links: Vec<(PathBuf, PathBuf)>,
    /// Whether a file that the dispatcher reads was missing or out of date.
    #[serde(skip)]
    pub was_hook_index_stale: bool,
}

/// A pack or registry that a command went on without.
#[derive(Debug, Serialize)]
pub struct Failure {
    pub name: String,
    pub error: Error,
}

impl Report {
    /// Adds the report of a further transaction.
    pub fn absorb(&mut self, more: Self) {
        self.packs.extend(more.packs);
        self.changes.extend(more.changes);
        self.secrets.extend(more.secrets);
        self.updates.extend(more.updates);
        for (all, more) in [
            (&mut self.steps, more.steps),
            (&mut self.team_files, more.team_files),
            (&mut self.agent_names, more.agent_names),
        ] {
            let new: Vec<_> = more.into_iter().filter(|line| !all.contains(line)).collect();
            all.extend(new);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PackStatus {
    On,
    Off,
    Stored,
    Removed,
}

#[derive(Debug, Serialize)]
pub struct PackReport {
    pub name: String,
    pub version: Version,
    pub digest: Digest,
    /// A key's fingerprint, `built-in`, or null.
    pub signer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<Box<Build>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Box<Build>>,
    pub source: String,
    pub commit: Option<String>,
    pub format: Format,
    pub status: PackStatus,
    /// Whether it is here only because other packs need it.
    pub dependency: bool,
    /// Whether it follows `packs.toml`.
    pub listed: bool,
    /// Whether it follows edits to its folder.
    pub linked: bool,
    /// Whether it is off only in this worktree, whose list does not have it.
    #[serde(skip)]
    pub is_absent: bool,
    #[serde(flatten)]
    pub selection: Selection,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
    /// `project`, `global`, or null for a pack that is only stored.
    pub scope: Option<&'static str>,
    pub project: Option<PathBuf>,
    pub agents: Vec<String>,
    pub options: BTreeMap<String, String>,
    /// How the command has changed its sandbox and options, in words. No agent's file shows those.
    #[serde(skip)]
    pub changed_settings: Vec<String>,
    /// The version that takes over once it has been reviewed.
    pub waiting: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wiring: Option<Vec<Placement>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consent: Option<Vec<Consent>>,
    /// After a removal, the scopes that still use the pack.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uses_left: Option<Vec<String>>,
}

/// An item that needs consent, with the answer that it has.
#[derive(Debug, Serialize)]
pub struct Consent {
    #[serde(flatten)]
    pub item: Item,
    pub answer: Answer,
}

/// Where a secret is kept. It never holds the value.
#[derive(Debug, Serialize)]
pub struct StoredSecret {
    pub pack: String,
    pub name: String,
    pub destination: String,
    pub store: Place,
    pub path: Option<PathBuf>,
}

impl StoredSecret {
    pub fn new(record: &SecretRecord, dirs: &Dirs) -> Self {
        let path = (record.place == Place::File).then(|| SecretFile::path(dirs));
        Self {
            pack: record.pack.to_string(),
            name: record.need.name.clone(),
            destination: record.need.destination.clone(),
            store: record.place,
            path,
        }
    }
}

impl PackReport {
    pub fn of_release(release: &Release, scope: Option<&ScopeKey>, status: PackStatus) -> Self {
        Self {
            name: release.name.to_string(),
            version: release.version.clone(),
            digest: release.digest,
            signer: (!matches!(release.identity, Identity::Unsigned(_))).then(|| release.identity.fingerprint()),
            build: release.build.clone(),
            provenance: release.provenance.clone(),
            source: release.source.clone(),
            commit: release.commit.clone(),
            format: release.format,
            status,
            dependency: false,
            listed: false,
            linked: false,
            is_absent: false,
            selection: release.selection.clone(),
            left_out: Vec::new(),
            scope: scope.map(|scope| if *scope == ScopeKey::Global { "global" } else { "project" }),
            project: scope.and_then(ScopeKey::folder).map(PathBuf::from),
            agents: Vec::new(),
            options: BTreeMap::new(),
            changed_settings: Vec::new(),
            waiting: None,
            wiring: None,
            consent: None,
            uses_left: None,
        }
    }

    pub fn of_use(scope: &ScopeKey, used: &Use) -> Self {
        Self {
            dependency: used.is_dependency,
            listed: used.listed.is_some(),
            linked: used.is_linked(),
            is_absent: used.on && used.is_absent,
            agents: used.agents.clone(),
            options: used.options.0.clone(),
            waiting: used.waiting.as_ref().map(|waiting| waiting.release.version.clone()),
            ..Self::of_release(
                &used.release,
                Some(scope),
                if used.on && !used.is_absent { PackStatus::On } else { PackStatus::Off },
            )
        }
    }
}
