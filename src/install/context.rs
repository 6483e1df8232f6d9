//! What one run of `pack` starts from.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use crate::adapters::Agents;
use crate::bundle::SigstoreRoot;
use crate::error::Result;
use crate::pack::Pack;
use crate::state::policy::Policy;
use crate::state::{Config, Release, State, Store};
use crate::sys::{Digest, Env, Progress};
use crate::team;
use crate::threads::locked;

/// The machine, the user's settings and the flags that every stage heeds.
pub struct Context<'a> {
    pub env: &'a Env,
    pub progress: &'a dyn Progress,
    pub agents: Agents,
    pub config: Config,
    pub policy: Policy,
    pub stored: StoredPacks,
    /// Whether there is a terminal to ask questions on.
    pub is_interactive: bool,
    pub dry_run: bool,
    pub offline: bool,
    /// Whether a wired file that the user has edited may be replaced, after a copy is kept.
    pub discard_edits: bool,
    /// Filled by `detected_agents`.
    pub detected: OnceLock<Vec<String>>,
}

impl<'a> Context<'a> {
    /// Reads the descriptors, the config and the policy. The flags start off.
    pub fn load(env: &'a Env, progress: &'a dyn Progress, is_interactive: bool) -> Result<Self> {
        Ok(Self {
            env,
            progress,
            agents: Agents::load(env)?,
            config: Config::load(&env.dirs)?,
            policy: Policy::load(&env.dirs)?,
            stored: StoredPacks { store: Store::new(&env.dirs), loaded: Mutex::default() },
            is_interactive,
            dry_run: false,
            offline: false,
            discard_edits: false,
            detected: OnceLock::new(),
        })
    }

    /// The ids of the agents that are installed on this machine. They are looked for once.
    pub fn detected_agents(&self) -> &[String] {
        self.detected.get_or_init(|| {
            self.agents
                .all()
                .filter(|agent| agent.detect(self.env).is_some())
                .map(|agent| agent.id.to_string())
                .collect()
        })
    }

    /// What keyless signatures are checked against.
    pub fn sigstore_root(&self) -> SigstoreRoot {
        self.policy.sigstore_root(&self.config.sigstore_root)
    }

    /// The last committed state, as the current worktree runs it.
    pub fn state(&self) -> Result<State> {
        team::load_state(self.env)
    }
}

/// The packs in the store. One command reads each pack's index once.
pub struct StoredPacks {
    store: Store,
    loaded: Mutex<HashMap<(Digest, u32), Arc<Pack>>>,
}

impl StoredPacks {
    /// The pack with all of its components.
    pub fn whole(&self, release: &Release) -> Result<Arc<Pack>> {
        let mut loaded = locked(&self.loaded);
        if let Some(pack) = loaded.get(&(release.digest, release.importer)) {
            return Ok(Arc::clone(pack));
        }
        let pack = Arc::new(self.store.load_whole(release)?);
        loaded.insert((release.digest, release.importer), Arc::clone(&pack));
        Ok(pack)
    }

    /// The pack with only the components that `release` has selected.
    pub fn selected(&self, release: &Release) -> Result<Arc<Pack>> {
        Ok(release.selection.of(&self.whole(release)?))
    }
}
