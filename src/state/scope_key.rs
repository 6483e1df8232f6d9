//! The name of a scope.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::sys::Digest;

/// `global`, or the canonical path that names a project.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "PathBuf", into = "PathBuf")]
pub enum ScopeKey {
    Global,
    Project(PathBuf),
}

impl ScopeKey {
    /// A name for the scope's files.
    pub fn id(&self) -> String {
        match self {
            Self::Global => "global".to_owned(),
            Self::Project(path) => Digest::name_for(path),
        }
    }

    /// The folder that people know the project by.
    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::Global => None,
            Self::Project(path) if path.ends_with(".git") => path.parent(),
            Self::Project(path) => Some(path),
        }
    }

    /// What to tell the user about a project that has vanished.
    pub fn advice_if_moved(&self) -> String {
        format!("if this project was moved here, run: pack use --from {}", crate::text::shell_quote(&self.to_string()))
    }

    /// Whether it is a project whose folder is gone.
    pub fn has_vanished(&self) -> bool {
        matches!(self, Self::Project(path) if !path.exists())
    }
}

impl From<PathBuf> for ScopeKey {
    fn from(path: PathBuf) -> Self {
        if path.as_os_str() == "global" { Self::Global } else { Self::Project(path) }
    }
}

impl From<ScopeKey> for PathBuf {
    fn from(key: ScopeKey) -> Self {
        match key {
            ScopeKey::Global => "global".into(),
            ScopeKey::Project(path) => path,
        }
    }
}

impl fmt::Display for ScopeKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.folder() {
            Some(folder) => folder.display().fmt(out),
            None => out.write_str("global"),
        }
    }
}
