//! Git on this machine: its checkouts, what they track, and how the program is run.

mod checkout;
mod index;
mod program;
mod spelling;

pub use self::checkout::{Checkout, UnknownWorktree, configured_worktree, worktree_root};
pub use self::index::Tracked;
pub use self::program::{REPOSITORY_VARIABLES, ask, ask_for_bytes, command, command_with_hooks, paths};
pub use self::spelling::{exclude_pattern, excluded_path, relative};
