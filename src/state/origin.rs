//! Telling that a folder was wired somewhere else: it is a copy, has moved, or is mounted in a container.

use std::path::{Path, PathBuf};

use super::{Project, ScopeKey, State};
use crate::sys::Dirs;
use crate::sys::git::{Checkout, UnknownWorktree};
use crate::{files, text};

/// A comment in git's `info/exclude` that says who uses the project. It goes wherever the folder goes, and no clone has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    pub scope: ScopeKey,
    /// The data folder that has the scope's records.
    pub home: PathBuf,
}

impl Mark {
    pub const OPENING: &str = "# In use by pack, with this path and these records: ";

    pub fn new(dirs: &Dirs, scope: &ScopeKey) -> Self {
        Self { scope: scope.clone(), home: dirs.data.clone() }
    }

    pub fn line(&self) -> String {
        let paths = [self.scope.clone().into(), self.home.clone()].map(|path: PathBuf| path.display().to_string());
        format!("{}{}", Self::OPENING, serde_json::json!(paths))
    }

    pub fn all_in(checkout: &Checkout) -> Vec<Self> {
        let parse = |line: &str| {
            let (path, home) = serde_json::from_str(line.strip_prefix(Self::OPENING)?).ok()?;
            Some(Self { scope: ScopeKey::Project(path), home })
        };
        checkout.excludes().lines().filter_map(parse).collect()
    }

    /// Whether it is that of another `pack`, or another path, that may still use these very files.
    pub fn is_shared(&self, dirs: &Dirs, project: &Project) -> bool {
        let Some((theirs, ours)) = self.scope.folder().zip(project.key.folder()) else { return false };
        is_shared_with(dirs, &self.home, theirs, ours)
    }
}

/// Whether the `pack` with the data folder `home`, which knows a project as `theirs`, may use the very files at `ours`
/// beside us. If that `pack` is this one, it takes a second path to the same folder.
pub fn is_shared_with(dirs: &Dirs, home: &Path, theirs: &Path, ours: &Path) -> bool {
    if home == dirs.data { theirs != ours && files::is_same_file(theirs, ours) } else { !is_other_folder(theirs, ours) }
}

/// Whether `theirs` is seen to be another folder than `ours`. One that cannot be seen may be the same, on a host.
pub fn is_other_folder(theirs: &Path, ours: &Path) -> bool {
    theirs.exists() && !files::is_same_file(theirs, ours)
}

/// Where a folder's packs were switched on, if that was not here.
pub enum Origin {
    /// In a project on record, of which this is a copy or the new place.
    Project(ScopeKey),
    /// In a project on record, of which this is a worktree that was moved without git.
    MovedWorktree(ScopeKey, PathBuf),
    /// By a `pack` with this other data folder.
    OtherHome(PathBuf),
    /// By this `pack`, which no longer has a record of it.
    Lost,
}

/// What to tell the user about an `Origin`.
pub struct Advice {
    pub message: String,
    pub command: String,
}

impl Origin {
    /// `is_known` says whether a scope is on record.
    pub fn find(dirs: &Dirs, project: &Project, is_known: impl Fn(&ScopeKey) -> bool) -> Option<Self> {
        let Some(checkout) = &project.checkout else {
            let worktree = UnknownWorktree::containing(&project.root)?;
            let keys = worktree.common.ancestors().take(2).map(|path| ScopeKey::Project(path.to_owned()));
            let scope = keys.into_iter().find(&is_known)?;
            return Some(if worktree.has_moved {
                Self::MovedWorktree(scope, worktree.root)
            } else {
                Self::Project(scope)
            });
        };
        let (ours, others): (Vec<_>, Vec<_>) =
            Mark::all_in(checkout).into_iter().partition(|mark| mark.home == dirs.data);
        if let Some(mark) = ours.iter().find(|mark| mark.scope != project.key && is_known(&mark.scope)) {
            return Some(Self::Project(mark.scope.clone()));
        } else if is_known(&project.key) {
            return None;
        }
        (!ours.is_empty()).then_some(Self::Lost).or(others.into_iter().next().map(|mark| Self::OtherHome(mark.home)))
    }

    /// Like `find`, unless all of the origin's packs are in use here by now.
    pub fn unsettled(dirs: &Dirs, state: &State, project: &Project) -> Option<Self> {
        let moved = || state.moved_to(&project.root).filter(|_| project.checkout.is_none()).cloned().map(Self::Project);
        let origin = Self::find(dirs, project, |key| state.scopes.contains_key(key)).or_else(moved)?;
        origin.scope().is_none_or(|scope| !missing_packs(state, scope, project).is_empty()).then_some(origin)
    }

    /// The scope on record that the folder comes from.
    pub fn scope(&self) -> Option<&ScopeKey> {
        match self {
            Self::Project(scope) | Self::MovedWorktree(scope, _) => Some(scope),
            Self::OtherHome(_) | Self::Lost => None,
        }
    }

    pub fn advice(&self, state: &State, project: &Project) -> Advice {
        let packs = self.scope().map(|scope| missing_packs(state, scope, project).join(", ")).unwrap_or_default();
        let (message, command) = match self {
            Self::Project(scope) => {
                let how = if scope.has_vanished() { "has moved here from" } else { "is a copy of" };
                let command = format!("pack use --from {}", text::shell_quote(&scope.to_string()));
                let acting = if project.checkout.is_some() { "only the rules act" } else { "nothing acts" };
                (format!("this project {how} {scope}, and of {packs} {acting} here"), command)
            }
            Self::MovedWorktree(scope, _) => {
                let message =
                    format!("this worktree of {scope} was moved without git, and of {packs} only the rules act here");
                (message, "pack doctor --fix".into())
            }
            Self::OtherHome(home) => {
                let message = format!(
                    "this project was wired by the pack in `{}`, and none of those packs or guards is on for you; \
                     add them here too, or take that wiring out",
                    home.display()
                );
                (
                    message,
                    if project.root.join("packs.toml").exists() { "pack install" } else { "pack remove --all" }.into(),
                )
            }
            Self::Lost => {
                let message =
                    "pack has lost its record of this project's packs; clear what is left, and add them again";
                (message.into(), "pack doctor --fix".into())
            }
        };
        Advice { message, command }
    }
}

/// The packs that are on in `origin`, and that `project` does not have.
fn missing_packs<'a>(state: &'a State, origin: &ScopeKey, project: &Project) -> Vec<&'a str> {
    let on = state.uses_in(origin).iter().filter(|used| used.on).map(|used| used.name());
    on.filter(|name| state.find_use(&project.key, name).is_none()).collect()
}
