//! Where plans, the catalog and the cache are, seen from the current folder.

use std::path::{Path, PathBuf};

use super::CliFlavor;
use super::model::StoreKind;
use crate::files::{self, relative, tidy};
use crate::sys::Env;
use crate::sys::git::Checkout;

const STATE: &str = ".agent-pack/state";
const DATABASE_OUTSIDE_GIT: &str = ".agent-pack/plans.db";
const AGENTBOOK_OUTSIDE_GIT: &str = ".opencode/agentbook.db";

/// The folders and files that the work commands use.
pub struct Paths {
    pub cwd: PathBuf,
    /// The top of this worktree; outside git, the folder that holds the plans.
    pub root: PathBuf,
    /// The project's identity, which is the same in all of its worktrees.
    pub project: PathBuf,
    /// The user's own catalog.
    pub catalog: PathBuf,
    pub cache: PathBuf,
    /// The files store's folder.
    pub state: PathBuf,
    /// The folder that paths in `state` start from.
    state_base: PathBuf,
    /// The shared store's file.
    pub database: PathBuf,
    /// Where agentbook would keep its database, in its order of preference.
    pub agentbook: Vec<PathBuf>,
    /// What these were found from.
    pub env: Env,
}

/// The value of AGENT_PACK_DB, if it names a server and not a file.
pub fn database_url(env: &Env) -> Option<&str> {
    env.var("AGENT_PACK_DB")
        .filter(|value| value.contains("://") || value.split(' ').any(|word| word.starts_with("host=")))
}

impl Paths {
    /// Finds the paths from the current folder and the environment. `state_dir` is `--state-dir`.
    pub fn locate(env: &Env, flavor: CliFlavor, state_dir: Option<&Path>) -> Self {
        let cwd = env.cwd.clone();
        let named = |variable: &str| env.var(variable).map(|path| tidy(&env.resolve(path)));
        let checkout = Checkout::containing(&cwd);
        // The tools behind the link names look only in the current folder.
        let nearest = |marker: &str| {
            let is_within = |folder: &&Path| match &checkout {
                Some(checkout) => folder.starts_with(&checkout.root),
                None => !env.home.starts_with(folder),
            };
            let mut above = cwd.ancestors().take_while(is_within).filter(|_| flavor == CliFlavor::Pack);
            // State that began in a subfolder would be hidden from the rest of the worktree.
            let top = checkout.as_ref().filter(|_| flavor == CliFlavor::Pack).map_or(&cwd, |checkout| &checkout.root);
            above.find(|folder| folder.join(marker).exists()).unwrap_or(top).to_owned()
        };
        let state = state_dir.map(|path| tidy(&env.resolve(path))).or_else(|| named("AGENT_PACK_STATE_DIR"));
        let state = state.unwrap_or_else(|| nearest(STATE).join(STATE));
        let holder = state.ancestors().nth(2).filter(|_| flavor == CliFlavor::Pack && state.ends_with(STATE));
        let state_base = holder.unwrap_or(&cwd).to_owned();

        let root = checkout.as_ref().map_or_else(|| nearest(".agent-pack"), |checkout| checkout.root.clone());
        let in_git = |path: &str| checkout.as_ref().map(|checkout| checkout.common.join(path));
        let database = named("AGENT_PACK_DB").filter(|_| database_url(env).is_none());
        let database = database.or_else(|| in_git("agent-pack/plans.db"));
        let usual = in_git("agentbook/agentbook.db").into_iter().chain([cwd.join(AGENTBOOK_OUTSIDE_GIT)]);

        let user_folder = |variable: &str, xdg: &str, folder: &PathBuf, name: &str| {
            let is_homeless = cfg!(unix) && ["HOME", "AGENT_PACK_HOME", xdg].iter().all(|name| env.var(name).is_none());
            named(variable).unwrap_or_else(|| if is_homeless { cwd.join(name) } else { folder.clone() })
        };
        Self {
            env: env.clone(),
            catalog: user_folder("AGENT_PACK_CONFIG_DIR", "XDG_CONFIG_HOME", &env.dirs.config, ".agent-pack/config"),
            cache: user_folder("AGENT_PACK_CACHE_DIR", "XDG_CACHE_HOME", &env.dirs.cache, ".agent-pack/cache"),
            database: database.unwrap_or_else(|| root.join(DATABASE_OUTSIDE_GIT)),
            agentbook: named("AGENTBOOK_DB").map_or_else(|| usual.collect(), |path| vec![path]),
            project: checkout.map_or_else(|| root.clone(), |checkout| checkout.common),
            state,
            state_base,
            root,
            cwd,
        }
    }

    /// The worktree that a claim records by default. A committed store gets none, since it is a path of this machine.
    pub fn worktree_for(&self, store: StoreKind) -> Option<String> {
        (!store.is_committed()).then(|| self.root.display().to_string())
    }

    /// The name of this worktree's folder, which is what a worker that gives no name is called.
    pub fn worktree_name(&self) -> String {
        self.root.file_name().map_or("anonymous".into(), |name| name.to_string_lossy().into_owned())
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

    /// The folder that `store`'s relative paths start from.
    fn base(&self, store: StoreKind) -> &Path {
        match store {
            StoreKind::Files => &self.state_base,
            StoreKind::Shared | StoreKind::Postgres => &self.root,
        }
    }

    /// An absolute path as `store` keeps it. A store that worktrees share uses no `..`, which would differ between
    /// them.
    pub fn to_stored(&self, store: StoreKind, path: &Path) -> String {
        if store.is_committed() || path.starts_with(&self.root) {
            relative(self.base(store), path)
        } else {
            path.display().to_string()
        }
    }

    /// The absolute path that a stored one stands for.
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
