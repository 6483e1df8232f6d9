//! What `pack doctor` has found, as plain data. `--json` prints it as it is.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use super::hooks::DispatcherHealth;
use super::limits::PassedLimit;
use super::servers::ServerHealth;
use crate::install::adopt::OpenToken;
use crate::install::reconcile::Change;
use crate::ops::live::ChangedFolder;

#[derive(Debug, Default, Serialize)]
pub struct Diagnosis {
    pub servers: Vec<ServerHealth>,
    pub dispatchers: Vec<DispatcherHealth>,
    /// The agents that have hooks only in their own plugins, and so no dispatcher to fire.
    pub plugin_hook_agents: BTreeSet<String>,
    pub sandboxes: super::sandboxes::Sandboxes,
    pub problems: Vec<Finding>,
    /// The user's own entries that hold a token. They are mentioned, and are no problem of ours.
    pub open_tokens: Vec<OpenToken>,
    /// The copies of folders that have changed since. They work as they did, and so are no problem either.
    pub changed_folders: Vec<ChangedFolder>,
    /// The agents that are given more than they can take. The wiring is sound, so these are only warnings.
    pub passed_limits: Vec<PassedLimit>,
    /// Whether `fixed` and `refetched` are only what `--fix` would do.
    pub dry_run: bool,
    /// What `--fix` changed.
    pub fixed: Vec<Change>,
    pub refetched: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub kind: Kind,
    pub message: String,
    pub path: Option<PathBuf>,
    pub fix: String,
    /// For a read-only config, the lines to add by hand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Missing,
    Edited,
    Outdated,
    MalformedConfig,
    StoreChanged,
    BinaryMoved,
    Shadowed,
    Waiting,
    Interrupted,
    ProjectMoved,
    Silenced,
    Forbidden,
    Ignored,
    Unrecorded,
    ReadOnly,
    Overwritten,
    DiskFull,
    Permissions,
    BrokenLink,
}

pub const FIX: &str = "run `pack doctor --fix`";

impl Diagnosis {
    pub fn is_healthy(&self) -> bool {
        self.problems.is_empty()
            && self.servers.iter().all(|server| server.healthy)
            && self.dispatchers.iter().all(|dispatcher| dispatcher.healthy)
    }

    pub(super) fn add(&mut self, kind: Kind, path: Option<PathBuf>, message: String, fix: impl Into<String>) {
        self.problems.push(Finding { kind, message, path, fix: fix.into(), lines: None });
    }
}
