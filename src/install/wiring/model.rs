//! The outcome of the wiring stage, as plain data.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use crate::adapters::{Agent, FALLBACK, HookCommand};
use crate::bundle::File;
use crate::edit::Edit;
use crate::install::receipts::{ConfigFile, ItemKey, Site};
use crate::pack::CapabilityId;
use crate::state::ScopeKey;
use crate::sys::json::Fault;

/// What should be on disk, and what to tell the user about it.
#[derive(Default)]
pub struct Wiring {
    pub wanted: BTreeMap<Site, BTreeMap<ItemKey, Wanted>>,
    pub placements: Vec<Placement>,
    pub steps: Vec<UserStep>,
    pub unreadable: Vec<Unreadable>,
    pub dispatchers: Vec<Dispatcher>,
    /// Why a dispatcher that is needed here would not run, and what to do about it.
    pub silenced: BTreeMap<String, String>,
    /// The edits, each with its TOML file, that keep the user's own hooks trusted when ours are taken out.
    pub trust_renames: Vec<(PathBuf, Edit)>,
    /// The packs that the store has lost, by scope and name. Their wiring stays as it is.
    pub lost_packs: BTreeSet<(ScopeKey, String)>,
    /// The configs that get a hard link once they are written, each with the link's path.
    pub links: Vec<(PathBuf, PathBuf)>,
}

/// One thing that should be on disk.
pub struct Wanted {
    /// The pack that it comes from; `None` if it serves all packs.
    pub pack: Option<String>,
    /// The scopes that want it. What no scope holds is worked out afresh by every command.
    pub holders: BTreeSet<ScopeKey>,
    pub content: WantedContent,
    pub takes_over: Option<Takeover>,
}

/// An entry that another `pack` wrote, and that may be changed though no receipt of ours says so.
pub struct Takeover {
    pub found: Value,
    /// Whether that `pack` may still use it, so that it is put back when we are done.
    pub is_borrowed: bool,
}

#[expect(clippy::large_enum_variant, reason = "each is made once, and not moved")]
pub enum WantedContent {
    /// A folder's files, by path within it; or a single file, under the empty path.
    Files(Vec<(String, File)>),
    /// An entry in a config.
    Entry(ConfigFile, Value),
}

/// What became of one capability for one agent.
#[derive(Clone, Debug, Serialize)]
pub struct Placement {
    #[serde(flatten)]
    pub capability: CapabilityId,
    pub agent: String,
    #[serde(flatten)]
    pub status: Status,
    /// The name that it was given, if its own was taken.
    #[serde(rename = "as", skip_serializing_if = "Option::is_none")]
    pub given_name: Option<String>,
    #[serde(skip)]
    pub scope: ScopeKey,
    #[serde(skip)]
    pub pack: String,
    /// For a server, the command that is in the agent's config now. `None` if there is none, or a URL.
    #[serde(skip)]
    pub command: Option<Vec<String>>,
    /// The error, with no advice, if it is skipped because its download has failed.
    #[serde(skip)]
    pub failure: Option<String>,
}

/// Whether a capability reaches an agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum Status {
    Wired {
        path: PathBuf,
        /// What the agent cannot do with it.
        note: Option<String>,
    },
    Skipped {
        reason: String,
    },
}

/// The path at which something is wired, or the reason why it is not.
pub(super) type Destination = Result<PathBuf, String>;

/// The registration of `pack hook` with one agent.
#[derive(Clone, Debug)]
pub struct Dispatcher {
    pub agent: String,
    /// The agent's variables that say where its config is.
    pub variables: BTreeMap<String, String>,
    /// Where it is registered, or why it would not run.
    pub registered: Result<PathBuf, Obstacle>,
    /// For each event, the command that the agent's config holds now.
    pub commands: BTreeMap<String, Option<HookCommand>>,
    /// Every file that must be as it is wanted for the dispatcher to run.
    pub files: BTreeSet<PathBuf>,
}

/// Why a dispatcher would not run.
#[derive(Clone, Debug)]
pub enum Obstacle {
    /// The agent runs only hooks that the user has trusted.
    Untrusted,
    Other(String),
}

/// Something that is left to the user.
pub struct UserStep {
    /// The scope of the use that it is about. `None` for a dispatcher, which serves them all.
    pub scope: Option<ScopeKey>,
    pub pack: String,
    pub text: String,
}

/// A config that a pack needs and that cannot be read.
pub struct Unreadable {
    pub path: PathBuf,
    pub fault: Fault,
    pub agent: String,
    /// The scope of the use that needs it. `None` for a dispatcher's file.
    pub scope: Option<ScopeKey>,
    pub pack: String,
}

impl Wiring {
    /// Records that `scope` wants `key`. The first to want a key decides its pack and its content.
    pub(super) fn want(
        &mut self,
        scope: Option<&ScopeKey>,
        in_project: bool,
        key: ItemKey,
        pack: Option<&str>,
        content: impl FnOnce() -> WantedContent,
    ) -> &mut Wanted {
        let new =
            || Wanted { pack: pack.map(str::to_owned), holders: BTreeSet::new(), content: content(), takes_over: None };
        let wanted = self.wanted.entry(Site::of(scope, in_project)).or_default().entry(key).or_insert_with(new);
        wanted.holders.extend(scope.cloned());
        wanted
    }

    pub fn is_wanted(&self, site: &Site, key: &ItemKey) -> bool {
        self.wanted.get(site).is_some_and(|wanted| wanted.contains_key(key))
    }
}

impl Placement {
    /// The name under which the agent has it.
    pub fn wired_name(&self) -> &String {
        self.given_name.as_ref().unwrap_or(&self.capability.name)
    }
}

impl WantedContent {
    pub(super) fn file(file: File) -> Self {
        Self::Files(vec![(String::new(), file)])
    }
}

impl Status {
    pub(super) fn wired(path: PathBuf) -> Self {
        Self::Wired { path, note: None }
    }

    /// Wired, but for the settings that the agent has no place for.
    pub(super) fn lossy(path: PathBuf, lost: &[impl std::fmt::Display]) -> Self {
        let note = (!lost.is_empty()).then(|| format!("lost in translation: {}", crate::text::join(lost, ", ")));
        Self::Wired { path, note }
    }

    pub(super) fn skipped(reason: impl Into<String>) -> Self {
        Self::Skipped { reason: reason.into() }
    }

    /// Skipped, since the agent's descriptor has no place for `what`.
    pub(super) fn unsupported(agent: &Agent, what: &str) -> Self {
        Self::skipped(match &*agent.id {
            FALLBACK => format!("no agent with {what} was found; name one with `--agent`"),
            _ => format!("pack knows no way to give {} {what}", agent.name),
        })
    }
}
