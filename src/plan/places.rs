//! Where plans, the catalog and the cache are, seen from the current folder.

use std::path::{Path, PathBuf};

use super::{Front, StoreKind};
use crate::files::{self, relative, tidy};
use crate::sys::Env;
use crate::sys::git::Checkout;

const STATE: &str = ".agent-pack/state";
const DATABASE_OUTSIDE_GIT: &str = ".agent-pack/plans.db";
const AGENTBOOK_OUTSIDE_GIT: &str = ".opencode/agentbook.db";

pub struct Places {
    pub cwd: PathBuf,
    /// The top of this worktree; outside git, the folder that holds the plans.
    pub root: PathBuf,
    /// The same in every worktree of the project.
    pub project: PathBuf,
    pub catalog: PathBuf,
    pub cache: PathBuf,
    pub state: PathBuf,
    /// The folder that paths in `state` start from.
    state_base: PathBuf,
    pub database: PathBuf,
    /// Where agentbook would keep its database, in its order of preference.
    pub agentbook: Vec<PathBuf>,
}

impl Places {
    pub fn locate(env: &Env, front: Front, state_dir: Option<&Path>) -> Self {
        let cwd = env.cwd.clone();
        let named = |variable: &str| env.var(variable).map(|path| tidy(&env.resolve(path)));
        let checkout = Checkout::containing(&cwd);
        // The tools behind the link names look only in the current folder.
        let nearest = |marker: &str| {
            let is_within = |folder: &&Path| match &checkout {
                Some(checkout) => folder.starts_with(&checkout.root),
                None => !env.home.starts_with(folder),
            };
            let above = cwd.ancestors().take_while(is_within).filter(|_| front == Front::Pack);
            // State that began in a subfolder would be hidden from the rest of the worktree.
            let top = checkout.as_ref().filter(|_| front == Front::Pack).map_or(&cwd, |checkout| &checkout.root);
            above.into_iter().find(|folder| folder.join(marker).exists()).unwrap_or(top).to_owned()
        };
        let state = state_dir.map(|path| tidy(&env.resolve(path))).or_else(|| named("AGENT_PACK_STATE_DIR"));
        let state = state.unwrap_or_else(|| nearest(STATE).join(STATE));
        let holder = state.ancestors().nth(2).filter(|_| front == Front::Pack && state.ends_with(STATE));
        let state_base = holder.unwrap_or(&cwd).to_owned();

        let root = checkout.as_ref().map_or_else(|| nearest(".agent-pack"), |checkout| checkout.root.clone());
        let in_git = |path: &str| checkout.as_ref().map(|checkout| checkout.common.join(path));
        let database = named("AGENT_PACK_DB").or_else(|| in_git("agent-pack/plans.db"));
        let usual = in_git("agentbook/agentbook.db").into_iter().chain([cwd.join(AGENTBOOK_OUTSIDE_GIT)]);

        let own = |variable: &str, xdg: &str, folder: &PathBuf, name: &str| {
            let is_homeless = cfg!(unix) && ["HOME", "AGENT_PACK_HOME", xdg].iter().all(|name| env.var(name).is_none());
            named(variable).unwrap_or_else(|| if is_homeless { cwd.join(name) } else { folder.clone() })
        };
        Self {
            catalog: own("AGENT_PACK_CONFIG_DIR", "XDG_CONFIG_HOME", &env.dirs.config, ".agent-pack/config"),
            cache: own("AGENT_PACK_CACHE_DIR", "XDG_CACHE_HOME", &env.dirs.cache, ".agent-pack/cache"),
            database: database.unwrap_or_else(|| root.join(DATABASE_OUTSIDE_GIT)),
            agentbook: named("AGENTBOOK_DB").map_or_else(|| usual.collect(), |path| vec![path]),
            project: checkout.map_or_else(|| root.clone(), |checkout| checkout.common),
            state,
            state_base,
            root,
            cwd,
        }
    }

    /// What a claim records. The files store is committed, so a path of this machine goes there only if asked for.
    pub fn worktree_for(&self, store: StoreKind) -> Option<String> {
        (store == StoreKind::Shared).then(|| self.root.display().to_string())
    }

    /// Whether `folder` is in this worktree, and not in another that is nested in it.
    pub fn is_this_worktree(&self, folder: &str) -> bool {
        let folder = files::real_path(&self.root.join(folder));
        Checkout::containing(&folder).map_or(folder.starts_with(&self.root), |checkout| checkout.root == self.root)
    }

    /// Whether `folder` is in any worktree of this project.
    pub fn is_this_project(&self, folder: &Path) -> bool {
        let folder = files::real_path(folder);
        Checkout::containing(&folder).map_or(folder.starts_with(&self.root), |checkout| checkout.common == self.project)
    }

    fn base(&self, store: StoreKind) -> &Path {
        match store {
            StoreKind::Files => &self.state_base,
            StoreKind::Shared => &self.root,
        }
    }

    /// How `store` spells an absolute path. In the shared one, `..` would differ from worktree to worktree.
    pub fn to_stored(&self, store: StoreKind, path: &Path) -> String {
        match store {
            StoreKind::Shared if !path.starts_with(&self.root) => path.display().to_string(),
            _ => relative(self.base(store), path),
        }
    }

    pub fn locate_stored(&self, store: StoreKind, stored: &str) -> PathBuf {
        tidy(&self.base(store).join(stored))
    }

    /// A stored path as it is typed in the current folder.
    pub fn show_stored(&self, store: StoreKind, stored: &str) -> String {
        if Path::new(stored).is_absolute() || self.base(store) == self.cwd {
            return stored.to_owned();
        }
        relative(&self.cwd, &self.locate_stored(store, stored))
    }
}
