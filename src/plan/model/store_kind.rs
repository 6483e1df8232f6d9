//! The kinds of store that a plan can live in.

use serde::{Deserialize, Serialize};

/// A kind of store. They are ordered by who sees them: one worktree, one clone, every clone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum StoreKind {
    /// agent-pack's state folder.
    Files,
    /// One SQLite database for all of a project's worktrees.
    Shared,
    /// A PostgreSQL database, for all clones of a project.
    Postgres,
}

impl StoreKind {
    /// Whether the store is committed with the repository. Such a store is seen by one worktree, and holds nothing
    /// of this machine's unless asked to.
    pub fn is_committed(self) -> bool {
        match self {
            Self::Files => true,
            Self::Shared | Self::Postgres => false,
        }
    }
}
