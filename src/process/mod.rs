//! Other programs: starting them, reading their output and ending them.

pub mod capture;
mod group;
pub mod process_tree;
pub mod signal;

#[cfg(unix)]
pub use self::group::on_fatal_signal;
pub use self::group::{Group, end_groups, is_alive};
