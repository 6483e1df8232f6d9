//! Building the slices of a plan, each from its first commit to its merge.
//!
//! `schedule` starts each slice when it may go, and `pipeline` takes it through these stages:
//!
//! `executor` (or `duel`) → `gate` → `gauntlet` → `reviews` → `integrate`, and `fix` whenever one of them finds a blocker.
//!
//! The stages share a `SliceBuild`, which is the slice's worktree and the commits in it.

mod base;
mod build;
mod context;
mod duel;
mod executor;
mod fix;
mod gate;
mod gauntlet;
mod integrate;
mod outcome;
mod pipeline;
mod reviews;
mod schedule;
mod slots;

pub use self::base::BaseBranch;
pub use self::schedule::build_all;
