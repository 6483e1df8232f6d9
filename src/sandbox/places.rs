//! The paths that a confined program gets. The system can only grant, so a folder that holds something protected is granted
//! entry by entry.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::runtimes::{self, locate};
use super::{Access, Subject};
use crate::error::Result;
use crate::files::{self, RealPaths};
use crate::manifest::Sandbox;
use crate::sys::{Dirs, Env, binary};

/// The files that the built-in descriptors list as `credential_files`.
const AGENTS_CREDENTIALS: &[&str] = include!(concat!(env!("OUT_DIR"), "/credential_files.rs"));
const KEYRINGS: &str = "~/.local/share/keyrings ~/.local/share/kwalletd ~/Library/Keychains $XDG_RUNTIME_DIR/bus \
    $XDG_RUNTIME_DIR/keyring $XDG_RUNTIME_DIR/systemd";
/// These are granted only by name, never with a folder above them.
const KEYS: &str = "~/.ssh ~/.gnupg";
const SSH_AGENT: &str = "$SSH_AUTH_SOCK";
/// The private homes of programs with and without `{settings}`.
const HOMES: [&str; 2] = ["home", "bare-home"];
const DEVICES: &str = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom";

#[derive(Default, Serialize, Deserialize)]
pub struct Places {
    /// Every path is real.
    pub rules: Vec<(PathBuf, Access)>,
    pub home: PathBuf,
    pub project: PathBuf,
    pub private_home: PathBuf,
    pub private_tmp: PathBuf,
    /// What no sandbox can grant.
    pub protected: Vec<PathBuf>,
}

/// Who wants a path granted.
#[derive(Clone, Copy, PartialEq)]
enum Giver {
    /// Every program gets it, so it never takes in the home folder.
    System,
    Sandbox,
    /// We do, so it may be a protected one.
    Own,
}

struct Builder<'a> {
    env: &'a Env,
    real: RealPaths,
    places: Places,
    /// What is left out of a granted folder.
    avoided: Vec<PathBuf>,
    /// Where the program, or a repository, could have put a link.
    untrusted: Vec<PathBuf>,
    /// The granted paths in the home folder, counted from it. The private home has a link for each.
    linked: Vec<PathBuf>,
}

/// What no sandbox can grant, as real paths.
fn protected(env: &Env, real: &RealPaths) -> Vec<PathBuf> {
    let Dirs { data, config, cache, .. } = &env.dirs;
    let listed =
        KEYRINGS.split(' ').chain(AGENTS_CREDENTIALS.iter().copied()).filter_map(|written| locate(env, written));
    listed.chain([data, config, cache].map(PathBuf::clone)).map(|path| real.of(&path)).collect()
}

pub fn is_protected(env: &Env, path: &Path) -> bool {
    let real = RealPaths::default();
    let mut all = protected(env, &real).into_iter().chain(locate(env, SSH_AGENT).map(|path| real.of(&path)));
    all.any(|protected| real.of(path).starts_with(protected))
}

/// `path` as a sandbox writes it: from the `project` or the `home` folder, if it is in one.
pub fn spell(path: &Path, home: &Path, project: Option<&Path>) -> String {
    let project = project.filter(|project| !home.starts_with(project)).map(|project| (Sandbox::PROJECT, project));
    let short = project
        .into_iter()
        .chain([("~", home)])
        .find_map(|(name, base)| Some(Path::new(name).join(path.strip_prefix(base).ok()?)));
    short.as_deref().unwrap_or(path).components().collect::<PathBuf>().display().to_string()
}

/// The package caches and temporary files in a `Subject::folder`.
pub fn caches_in(folder: &Path) -> Vec<PathBuf> {
    let caches = HOMES.iter().flat_map(|home| runtimes::CACHES.map(|cache| folder.join(home).join(cache)));
    let temporary = folder.join("tmp").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    caches.filter(|path| path.exists()).chain(temporary).collect()
}

/// Git fails at a link to settings that it may not read, so programs with and without those have different homes.
fn has_settings(subject: &Subject) -> bool {
    subject.sandbox.read.iter().any(|path| path == Sandbox::SETTINGS)
}

impl Places {
    /// Also makes the folders that the program may write, and the links in its private home.
    pub fn of(env: &Env, subject: &Subject, program: &Path) -> Result<Self> {
        files::create_private_folder(&subject.folder)?;
        let mut builder = Builder::new(env, subject);
        let private =
            [&builder.places.private_home, &builder.places.private_tmp].map(|it| (it.clone(), Access::Connect));
        for (path, access) in private.iter().chain(&subject.own) {
            if *access == Access::Connect {
                builder.make_folder(path)?;
            }
            if builder.grant(path, *access, Giver::Own) && subject.links_own && !path.starts_with(&subject.folder) {
                builder.link(path);
            }
        }
        for (paths, access) in [(&subject.sandbox.write, Access::Write), (&subject.sandbox.read, Access::Read)] {
            paths.iter().for_each(|written| builder.grant_written(subject, written, access));
        }
        builder.places.rules.extend(DEVICES.split(' ').map(|device| (device.into(), Access::Write)));
        for path in runtimes::folders(env, program, &builder.untrusted, &builder.real) {
            builder.grant(&path, Access::Read, Giver::System);
        }
        // It is in the data folder, but a program may start `pack` wherever that is.
        builder.grant(&binary::copy::folder(&env.dirs), Access::Read, Giver::Own);
        for path in runtimes::LINKED.split(' ').map(|written| env.resolve(written)) {
            if builder.grant(&path, Access::Read, Giver::System) {
                builder.link(&path);
            }
        }
        #[cfg(unix)]
        {
            let settings =
                runtimes::SETTINGS.split(' ').filter_map(|written| written.strip_prefix("~/")).map(PathBuf::from);
            let lapsed: Vec<_> = settings.filter(|inner| !builder.linked.contains(inner)).collect();
            super::private_home::link(&builder.places.private_home, &env.home, &builder.linked, &lapsed)?;
        }
        // Each rule costs the kernel a moment, and a runtime's folders often come right after one that holds them.
        builder.places.rules.dedup_by(|later, earlier| later.1 <= earlier.1 && is_within(&later.0, &earlier.0));
        Ok(builder.places)
    }

    /// Whether the real `path` is granted for `access`.
    pub fn allows(&self, path: &Path, access: Access) -> bool {
        self.rules.iter().any(|(granted, has)| *has >= access && is_within(path, granted))
    }

    pub fn is_protected(&self, path: &Path) -> bool {
        self.protected.iter().any(|protected| is_within(path, protected))
    }
}

impl<'a> Builder<'a> {
    fn new(env: &'a Env, subject: &Subject) -> Self {
        let real = RealPaths::default();
        let mut protected = protected(env, &real);
        let avoided = KEYS.split(' ').map(|written| real.of(&env.resolve(written))).chain(protected.clone()).collect();
        // No grant of a folder reaches a socket, so the one that holds this can be granted whole.
        protected.extend(locate(env, SSH_AGENT).map(|path| real.of(&path)));
        let places = Places {
            rules: Vec::new(),
            home: real.of(&env.home),
            project: real.of(&subject.project),
            private_home: real.of(&subject.folder).join(HOMES[usize::from(!has_settings(subject))]),
            private_tmp: real.of(&subject.folder).join("tmp"),
            protected,
        };
        let mut builder = Self { env, real, places, avoided, untrusted: Vec::new(), linked: Vec::new() };
        let writable = subject.sandbox.write.iter().map(String::as_str).chain([Sandbox::PROJECT]);
        builder.untrusted = writable.filter_map(|written| builder.path_of(written)).collect();
        builder
    }

    /// A session that is started in the home folder has no project to grant.
    fn path_of(&self, written: &str) -> Option<PathBuf> {
        let Places { home, project, .. } = &self.places;
        match written.strip_prefix(Sandbox::PROJECT) {
            Some(_) if home.starts_with(project) => None,
            Some(inner) => Some(project.join(inner.trim_start_matches('/')).components().collect()),
            None => locate(self.env, written),
        }
    }

    fn grant_written(&mut self, subject: &Subject, written: &str, access: Access) {
        let paths = match written {
            Sandbox::SETTINGS => runtimes::settings(self.env),
            Sandbox::TRANSCRIPT => {
                // It may be our own copy, in the hook's format.
                subject
                    .transcript
                    .iter()
                    .filter(|path| path.is_file())
                    .for_each(|path| _ = self.grant(path, access, Giver::Own));
                Vec::new()
            }
            _ => Vec::from_iter(self.path_of(written)),
        };
        for path in paths {
            if self.grant(&path, access, Giver::Sandbox) && !written.starts_with(Sandbox::PROJECT) {
                self.link(&path);
            }
            // Only to read, since git runs what its own folder says.
            if let Some(common) = (path == self.places.project).then(|| self.repository_of_worktree()).flatten() {
                self.grant(&common, Access::Read, Giver::Sandbox);
            }
        }
    }

    /// The git folder of which the project is a linked worktree. It must name the project, whose own `.git` proves nothing.
    fn repository_of_worktree(&self) -> Option<PathBuf> {
        let read = |path: &Path| files::read_text(path, 4096).ok();
        let marker = Some(self.places.project.join(".git")).filter(|path| path.is_file())?;
        let own = self.real.of(&self.places.project.join(read(&marker)?.strip_prefix("gitdir:")?.trim()));
        let names_project = self.real.of(&own.join(read(&own.join("gitdir"))?.trim())) == marker;
        let common = own.parent().filter(|folder| folder.ends_with("worktrees"))?.parent()?;
        (names_project && common.join("HEAD").is_file()).then(|| common.to_owned())
    }

    /// Returns whether there is such a path, and it may be granted.
    fn grant(&mut self, path: &Path, mut access: Access, giver: Giver) -> bool {
        // A folder that is to be written need not be there yet.
        let is_to_be_made = giver == Giver::Sandbox && access == Access::Write && path.extension().is_none();
        let Some(real) = self.real.existing(path).or_else(|| is_to_be_made.then(|| self.real.of(path))) else {
            return false;
        };
        let leads_out = |root: &PathBuf| path.starts_with(root) && !real.starts_with(self.real.of(root));
        let is_refused = match giver {
            Giver::Own => false,
            Giver::System if real == self.places.home => true,
            _ => self.places.is_protected(&real) || self.untrusted.iter().any(leads_out),
        };
        if is_refused || (is_to_be_made && self.make_folder(&real).is_err()) {
            tracing::debug!(path = %path.display(), "not granted");
            return false;
        }
        if access == Access::Write && !real.is_dir() {
            access = Access::Connect;
        }
        let home = Some(&self.places.home).filter(|_| giver == Giver::System);
        let is_below = |avoided: &&PathBuf| giver != Giver::Own && is_within(avoided, &real) && **avoided != real;
        let avoided: Vec<_> = self.avoided.iter().chain(home).filter(is_below).collect();
        add_without(&mut self.places.rules, real, access, &avoided);
        true
    }

    /// Makes a folder at `path`, unless something is there.
    fn make_folder(&mut self, path: &Path) -> std::io::Result<()> {
        if self.real.existing(path).is_none() {
            fs_err::create_dir_all(path)?;
            // It remembers what was missing.
            self.real = RealPaths::default();
        }
        Ok(())
    }

    fn link(&mut self, path: &Path) {
        match path.strip_prefix(&self.env.home) {
            Ok(inner) if inner.as_os_str().is_empty() => {
                self.linked
                    .extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name().into()));
                self.linked.retain(|inner| !runtimes::is_cache(inner));
            }
            Ok(inner) => self.linked.push(inner.to_owned()),
            Err(_) => {}
        }
    }
}

/// `Path::starts_with` for real paths, which are tidy and so can be compared by their bytes.
fn is_within(path: &Path, folder: &Path) -> bool {
    let (path, folder) = (path.as_os_str().as_encoded_bytes(), folder.as_os_str().as_encoded_bytes());
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with(b"/") || folder.ends_with(b"/"))
}

/// Adds the rules for `path`, less what is `avoided` below it. Nothing new can be made in a folder that is so divided.
fn add_without(rules: &mut Vec<(PathBuf, Access)>, path: PathBuf, access: Access, avoided: &[&PathBuf]) {
    if avoided.contains(&&path) {
        return;
    } else if avoided.iter().all(|avoided| !avoided.starts_with(&path)) {
        return rules.push((path, access));
    }
    let entries = path.read_dir().into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink())) {
        add_without(rules, entry.path(), access, avoided);
    }
    rules.push((path, Access::List));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_holds_itself_and_what_is_below_it() {
        for (path, folder) in [("/a", "/a"), ("/a/b", "/a"), ("/ab", "/a"), ("/a", "/a/b"), ("/a", "/"), ("/", "/")] {
            let (path, folder) = (Path::new(path), Path::new(folder));
            assert_eq!(is_within(path, folder), path.starts_with(folder), "{path:?} in {folder:?}");
        }
    }
}
