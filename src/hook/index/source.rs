//! Where the dispatcher gets a scope's packs. The index is only a cache: where it is lost or was made from another
//! state, the state decides.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{IndexedPack, Indexer, ScopeIndex, View};
use crate::error::{Error, Result};
use crate::files::stored::Stored;
use crate::state::{Project, ScopeKey, State, Store};
use crate::sys::{Digest, Dirs, Env};
use crate::text;

/// What the index files were made from.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Contents {
    /// The state's revision.
    revision: Digest,
    /// The ids of the scopes that have an index.
    scopes: BTreeSet<String>,
}

impl Stored for Contents {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = ScopeIndex::REPAIR;
}

impl Contents {
    pub fn path(dirs: &Dirs) -> PathBuf {
        ScopeIndex::folder(dirs).join("contents.json")
    }

    /// `None` for a state with no scopes.
    pub fn of(state: &State) -> Option<Self> {
        Some(Self { revision: state.revision?, scopes: state.scopes.keys().map(ScopeKey::id).collect() })
    }

    /// The stored contents, if they were made from the stored state.
    pub fn load_current(dirs: &Dirs) -> Option<Self> {
        Self::read(&Self::path(dirs)).ok()?.filter(|contents| State::is_stored_at(dirs, contents.revision))
    }
}

pub enum Source {
    /// The index is current.
    Index(Contents),
    /// It is not, so entries are made afresh from the state.
    State(Box<State>),
    /// The state cannot be read. The index is all that there is.
    Unreadable(Error),
    /// There is no state. No program runs without a record, but rules run none, so they still act.
    Missing,
}

impl Source {
    pub fn find(dirs: &Dirs) -> Self {
        if let Some(contents) = Contents::load_current(dirs) {
            return Self::Index(contents);
        }
        tracing::debug!("the hook's index was not made from this state");
        match State::read_as::<State>(dirs) {
            Ok(Some(state)) => Self::State(state.into()),
            Ok(None) => Self::Missing,
            Err(error) => Self::Unreadable(error),
        }
    }

    /// Whether `scope` has packs, or had them when the index was made.
    pub fn knows(&self, dirs: &Dirs, scope: &ScopeKey) -> bool {
        match self {
            Self::Index(contents) => contents.scopes.contains(&scope.id()),
            Self::State(state) if state.scopes.contains_key(scope) => true,
            _ => ScopeIndex::path(dirs, scope, View::Whole).exists(),
        }
    }

    pub fn has_state(&self) -> bool {
        matches!(self, Self::Index(_) | Self::State(_))
    }

    /// The project that holds `folder`.
    pub fn project_at(&self, env: &Env, folder: &Path) -> Option<Project> {
        Project::containing(folder, &env.home, |key| self.knows(&env.dirs, key))
    }

    /// The index of `scope`. What the user should know about it is added to `notices`.
    pub fn load(&self, dirs: &Dirs, scope: &ScopeKey, view: View, notices: &mut Vec<String>) -> Result<ScopeIndex> {
        let stored = || ScopeIndex::read(&ScopeIndex::path(dirs, scope, view));
        match self {
            Self::Index(_) if !self.knows(dirs, scope) => Ok(ScopeIndex::default()),
            Self::Index(_) => match stored() {
                Ok(Some(index)) => Ok(index),
                _ => rebuild(dirs, &State::load(dirs)?, scope, notices),
            },
            Self::State(state) => rebuild(dirs, state, scope, notices),
            Self::Unreadable(error) if !ScopeIndex::folder(dirs).exists() => Err(error.clone()),
            Self::Unreadable(error) => {
                notices.push(format!(
                    "The records of pack cannot be read, so its programs do not run: {error}. `pack doctor` says what to do."
                ));
                Ok(stored()?.unwrap_or_default())
            }
            Self::Missing => {
                let index = stored()?.unwrap_or_default();
                notices.extend(unrecorded(&index.packs));
                Ok(ScopeIndex { packs: index.packs.into_iter().filter_map(rules_left).collect(), ..index })
            }
        }
    }
}

/// The entry for another release of a listed pack than the newest. Those are seldom run, so the index has none.
pub(super) fn other_release(dirs: &Dirs, scope: &ScopeKey, name: &str, digest: Digest) -> Result<IndexedPack> {
    let (state, store) = (State::load(dirs)?, Store::new(dirs));
    let used = state.find_use(scope, name).ok_or_else(|| Error::failed(format!("{name} has no record")))?;
    Indexer { dirs, state: &state, pack_of: &|release| store.load(release).map(Arc::new) }
        .entry(scope, &used.turned_to(digest))
}

/// Makes the index of `scope` from the state and the store.
fn rebuild(dirs: &Dirs, state: &State, scope: &ScopeKey, notices: &mut Vec<String>) -> Result<ScopeIndex> {
    let mut old = ScopeIndex::load(dirs, scope, View::Whole).unwrap_or_default().packs;
    let store = Store::new(dirs);
    let indexer = Indexer { dirs, state, pack_of: &|release| store.load(release).map(Arc::new) };
    let mut packs = Vec::new();
    for used in state.uses_in(scope).iter().filter(|used| used.on) {
        // A pack that the store has lost keeps its old entry, and so its guardrails.
        let kept = old.extract_if(.., |pack| pack.release.is_same(&used.release)).next();
        packs.push(indexer.stored_entry(scope, used).or_else(|error| kept.ok_or(error))?);
    }
    old.retain(|pack| state.find_use(scope, pack.name()).is_none());
    notices.extend(unrecorded(&old));
    packs.extend(old.into_iter().filter_map(rules_left));
    Ok(ScopeIndex::of(state, scope, packs))
}

/// What still acts of a pack that has lost its record: its rules. The next command that writes would clear them, so a
/// model must ask before it runs one.
fn rules_left(pack: IndexedPack) -> Option<IndexedPack> {
    let mut pack = Some(pack.into_rules()).filter(IndexedPack::has_reflexes)?;
    let reason = format!("pack has lost its record of {}, and this would switch its rules off.", pack.name());
    let when = json!([
        { "program": ["pack", "agent-pack"], "subcommand": ["add", "install", "use", "update", "gc"], "unless_flags": "--dry-run" },
        { "program": ["pack", "agent-pack"], "flags": "--fix" },
    ]);
    let rule = json!({ "name": "protect-pack", "decision": "ask", "reason": reason, "when": when });
    pack.rules.extend(serde_json::from_value(rule).ok());
    Some(pack)
}

fn unrecorded(packs: &[IndexedPack]) -> Option<String> {
    let names = text::join(packs.iter().map(IndexedPack::name), ", ");
    (!packs.is_empty()).then(|| {
        format!("pack has lost its record of {names}, whose hooks and servers do not run. The user can run `pack doctor --fix`, and add them again.")
    })
}
