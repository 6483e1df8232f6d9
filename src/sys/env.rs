//! The process's surroundings, read once and passed down.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Secret;
use crate::error::{Context, Error, Result};
use crate::files;

/// The current folder, the home folder and the environment variables.
#[derive(Clone, Debug)]
pub struct Env {
    pub cwd: PathBuf,
    pub home: PathBuf,
    pub dirs: Dirs,
    variables: BTreeMap<String, OsString>,
    secrets: BTreeMap<String, Secret>,
}

/// Where `pack` keeps its own files.
#[derive(Clone, Debug)]
pub struct Dirs {
    pub config: PathBuf,
    pub data: PathBuf,
    pub cache: PathBuf,
    /// The policy file that `AGENT_PACK_POLICY` names, which applies as well as the machine's.
    pub policy: Option<PathBuf>,
}

impl Env {
    /// Reads the environment, and sets our own secrets apart from the other variables.
    pub fn capture() -> Result<Self> {
        let cwd = std::env::current_dir().context(|| "cannot read the current folder")?;
        let home = std::env::home_dir()
            .filter(|home| home.is_absolute())
            .ok_or_else(|| Error::failed("cannot find your home folder").hint("set HOME to an absolute path"))?;
        Ok(Self::capture_at(cwd, home))
    }

    /// Like `capture`, for the dispatcher, which must still judge a call where a folder is deleted or unknown.
    pub fn capture_leniently() -> Self {
        let or_root = |path: Option<PathBuf>| path.filter(|path| path.is_absolute()).unwrap_or_else(|| "/".into());
        Self::capture_at(or_root(std::env::current_dir().ok()), or_root(std::env::home_dir()))
    }

    fn capture_at(cwd: PathBuf, home: PathBuf) -> Self {
        let mut variables = BTreeMap::new();
        let mut secrets = BTreeMap::new();
        for (name, value) in std::env::vars_os() {
            let Ok(name) = name.into_string() else { continue };
            if crate::process::is_own_secret(&name) {
                secrets.insert(name, Secret::new(value.to_string_lossy()));
            } else {
                variables.insert(name, value);
            }
        }
        let dirs = Dirs::locate(&variables, &home, &cwd);
        Self { cwd, home, dirs, variables, secrets }
    }

    /// An environment for tests, with no variables, whose current folder is `home`.
    #[cfg(any(test, fuzzing))]
    pub fn bare(home: &Path) -> Self {
        let variables = BTreeMap::new();
        Self {
            cwd: home.into(),
            home: home.into(),
            dirs: Dirs::locate(&variables, home, home),
            variables,
            secrets: BTreeMap::new(),
        }
    }

    /// These surroundings in other folders, with `changes` to the variables and none of our secrets.
    pub fn moved(&self, home: PathBuf, cwd: PathBuf, changes: &[(String, Option<OsString>)]) -> Self {
        let mut variables = self.variables.clone();
        for (name, value) in changes {
            match value {
                Some(value) => variables.insert(name.clone(), value.clone()),
                None => variables.remove(name),
            };
        }
        let dirs = Dirs::locate(&variables, &home, &cwd);
        Self { cwd, home, dirs, variables, secrets: BTreeMap::new() }
    }

    /// A variable's value; an empty one counts as unset.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.variables.get(name)?.to_str().filter(|value| !value.is_empty())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.variables.keys().map(String::as_str)
    }

    /// A secret that was given in the variable `name`; an empty one counts as unset.
    pub fn secret(&self, name: &str) -> Option<&Secret> {
        self.secrets.get(name).filter(|secret| !secret.expose().is_empty())
    }

    /// The program that PATH gives for `name`. Relative entries are ignored, so that a repository cannot supply one.
    pub fn which(&self, name: &str) -> Option<PathBuf> {
        let path = self.variables.get("PATH").or_else(|| self.variables.get("Path"))?;
        let absolute = std::env::join_paths(std::env::split_paths(path).filter(|folder| folder.is_absolute())).ok()?;
        // An empty list would be read as one entry: the current folder.
        if absolute.is_empty() {
            return None;
        }
        which::which_in_global(name, Some(absolute)).ok()?.next()
    }

    /// A path as the user typed it, made absolute.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        match path.as_ref().strip_prefix("~") {
            Ok(rest) => self.home.join(rest),
            Err(_) => self.cwd.join(path).components().collect(),
        }
    }

    /// A path as short as it can be shown: from the current folder, or from `~`.
    pub fn show(&self, path: &Path) -> String {
        let below = |base: &Path| path.strip_prefix(base).ok().filter(|rest| !rest.as_os_str().is_empty());
        match (below(&self.cwd), below(&self.home)) {
            (Some(rest), _) if !self.home.starts_with(&self.cwd) => rest.display().to_string(),
            (_, Some(rest)) => Path::new("~").join(rest).display().to_string(),
            _ => path.display().to_string(),
        }
    }
}

impl Dirs {
    /// The folders that `AGENT_PACK_HOME` or the XDG variables give.
    fn locate(variables: &BTreeMap<String, OsString>, home: &Path, cwd: &Path) -> Self {
        let folder = |name: &str| variables.get(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let policy = folder("AGENT_PACK_POLICY").map(|path| cwd.join(path));
        if let Some(root) = folder("AGENT_PACK_HOME") {
            let root: PathBuf = cwd.join(root).components().collect();
            return Self { config: root.clone(), cache: root.join("cache"), data: root, policy };
        }
        let xdg = |name: &str, default: &str| {
            let base = folder(name).filter(|base| base.is_absolute());
            base.unwrap_or_else(|| home.join(Path::new(default).iter().collect::<PathBuf>())).join("agent-pack")
        };
        Self {
            config: xdg("XDG_CONFIG_HOME", ".config"),
            data: xdg("XDG_DATA_HOME", ".local/share"),
            cache: xdg("XDG_CACHE_HOME", ".cache"),
            policy,
        }
    }
}

/// The folder of the file or link that this process was started by, if it was started by a path.
pub fn own_folder() -> Option<PathBuf> {
    let started_by = PathBuf::from(std::env::args_os().next()?);
    files::canonical(started_by.parent().filter(|folder| !folder.as_os_str().is_empty())?).ok()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn which_ignores_relative_entries_of_path() {
        let cwd = std::env::current_dir().unwrap();
        let which = |path: &str, name: &str| {
            let mut env = Env::bare(&cwd);
            env.variables.insert("PATH".into(), path.into());
            env.which(name)
        };
        let up_to_root = "../".repeat(cwd.components().count());
        assert_eq!(which(&format!("{up_to_root}bin:/bin"), "sh"), Some("/bin/sh".into()));
        assert_eq!(which(&format!("{up_to_root}bin"), "sh"), None);
        assert_eq!(which(".", &format!("{up_to_root}bin/sh")), None);
    }
}
