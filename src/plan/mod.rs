//! Tracked work: plans and their tasks, in two stores, with the briefs and runs that get them done.
//!
//! `Workspace` is the way in. It finds a plan in whichever store has it, and the rules in `tasks`, `plans`
//! and `claim` are written once, against `store::Records`.

pub mod brief;
pub mod catalog;
mod claim;
pub mod compose;
mod edit;
mod entry;
mod finish;
pub mod git;
mod glob;
pub mod graph;
mod inputs;
pub mod model;
mod places;
mod plans;
mod profiles;
mod relocate;
pub mod runner;
mod standing;
mod store;
mod tasks;
pub mod view;
mod workspace;

pub use self::claim::Claim;
pub use self::entry::{Entry, Overview};
pub use self::places::Places;
pub use self::plans::PlanChange;
pub use self::store::{Document, StoreKind};
pub use self::tasks::{Changed, TaskChange};
pub use self::workspace::{Handle, TaskName, Workspace};

/// The command that the user takes this to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Front {
    Pack,
    AgentPack,
    Agentbook,
}

impl Front {
    pub const LINKS: [(Self, &str); 2] = [(Self::AgentPack, "agent-pack"), (Self::Agentbook, "agentbook")];

    /// Its word for a plan.
    pub fn noun(self) -> &'static str {
        if self == Self::AgentPack { "pack" } else { "plan" }
    }

    pub fn stores(self) -> &'static [StoreKind] {
        match self {
            Self::Pack => &[StoreKind::Files, StoreKind::Shared],
            Self::AgentPack => &[StoreKind::Files],
            Self::Agentbook => &[StoreKind::Shared],
        }
    }
}
