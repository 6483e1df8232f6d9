//! The home and the project that a pack is tried in. Both are deleted afterwards.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::adapters::Agents;
use crate::error::{Context as _, Result};
use crate::sys::{Env, git};
use crate::{files, process};

/// Starts and endings of the variables that lead to the user's own folders, session or repository.
const LEADING_STARTS: [&str; 3] = ["AGENT_PACK_", "GIT_CONFIG_", "CLAUDE_PLUGIN_"];
const LEADING_ENDS: [&str; 6] =
    ["_CONFIG_HOME", "_DATA_HOME", "_STATE_HOME", "_CACHE_HOME", "_PROJECT_DIR", "_ENV_FILE"];
/// What toolchains look for in the home folder, with the variable that names it from another.
const TOOLCHAINS: [(&str, &str); 7] = [
    ("NPM_CONFIG_USERCONFIG", ".npmrc"),
    ("RUSTUP_HOME", ".rustup"),
    ("PYENV_ROOT", ".pyenv"),
    ("PYTHONUSERBASE", ".local"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("VOLTA_HOME", ".volta"),
    ("MISE_DATA_DIR", ".local/share/mise"),
];

/// A temporary home and project. Every program that starts while it lives gets that home, so only one may exist.
pub struct Scratch {
    pub env: Env,
    folder: TempDir,
}

impl Scratch {
    pub fn new(real: &Env, agents: &Agents) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("pack-trial-").tempdir();
        let folder = folder.context(|| "cannot make a temporary folder")?;
        let root = files::canonical(folder.path())?;
        let [home, project, temporary] = ["home", "project", "tmp"].map(|name| root.join(name));
        for path in [&home, &project, &temporary] {
            files::create_private_folder(path)?;
        }
        // The folder may hold secrets, so a signal must not leave it behind.
        #[cfg(unix)]
        process::on_fatal_signal(move || _ = std::fs::remove_dir_all(&root));
        let changes = changes(real, agents, [&home, &project, &temporary]);
        process::change_environment(&changes);
        let scratch = Self { env: real.moved(home, project, &changes), folder };
        scratch.start_repository();
        Ok(scratch)
    }

    /// Hooks count on a repository with a commit. Without git, the project is a plain folder.
    fn start_repository(&self) {
        let commit = "-c user.name=pack -c user.email=pack@example.com commit --quiet --allow-empty --message Start";
        for words in ["init --quiet", commit] {
            let _ = process::output(git::command().args(words.split(' ')).current_dir(&self.env.cwd));
        }
    }

    /// `text` with the scratch folders' paths cut, since they mean nothing afterwards. `pack` is the stored pack's.
    pub fn shorten(&self, text: &str, pack: &Path) -> String {
        let cut = |text: &str, folder: &Path, by: &str| text.replace(&format!("{}/", folder.display()), by);
        let text = cut(&text.replace("file:///", "/"), pack, "");
        cut(&cut(&text, &self.env.cwd, "./"), &self.env.home, "~/")
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        process::change_environment(&[]);
        // Some package managers make their caches read-only.
        #[cfg(unix)]
        for entry in walkdir::WalkDir::new(self.folder.path()).into_iter().flatten() {
            if entry.file_type().is_dir() {
                let _ = std::fs::set_permissions(entry.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700));
            }
        }
        tracing::debug!(folder = ?self.folder.path(), "deleting the scratch home");
    }
}

/// How the environment differs from the `real` one.
fn changes(real: &Env, agents: &Agents, [home, project, temporary]: [&PathBuf; 3]) -> Vec<(String, Option<OsString>)> {
    let silencing = agents.all().flat_map(|agent| &agent.hooks).flat_map(|hooks| &hooks.silenced_by_variables);
    let of_agents: Vec<_> = agents.all().flat_map(|agent| agent.variables()).chain(silencing.map(|it| &**it)).collect();
    let leads_back = |name: &&str| {
        let is_ours = LEADING_STARTS.iter().any(|start| name.starts_with(start)) && !name.ends_with("_SANDBOX_LIMIT");
        is_ours
            || LEADING_ENDS.iter().any(|end| name.ends_with(end))
            || git::REPOSITORY_VARIABLES.contains(name)
            || of_agents.contains(name)
    };
    let mut changes: Vec<_> = real.names().filter(leads_back).map(|name| (name.to_owned(), None)).collect();
    let mut set = |name: &str, value: &Path| changes.push((name.to_owned(), Some(value.into())));
    set("HOME", home);
    set("PWD", project);
    set("TMPDIR", temporary);
    set("AGENT_PACK_KEYRING", "off".as_ref());
    set(crate::sys::binary::COPY_VARIABLE, "off".as_ref());
    if cfg!(windows) {
        set("USERPROFILE", home);
        set("APPDATA", &home.join("AppData/Roaming"));
        set("LOCALAPPDATA", &home.join("AppData/Local"));
    }
    if let Some(policy) = &real.dirs.policy {
        set("AGENT_PACK_POLICY", policy);
    }
    for (name, path) in TOOLCHAINS.map(|(name, path)| (name, real.home.join(path))) {
        if path.exists() && real.names().all(|known| !known.eq_ignore_ascii_case(name)) {
            set(name, &path);
        }
    }
    changes
}
