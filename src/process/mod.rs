//! Other programs: starting them, reading their output and ending them.

pub mod capture;
mod group;
pub mod process_tree;
pub mod signal;
mod start;

pub use self::group::{Group, end_groups};
pub use self::process_tree::is_alive;
#[cfg(unix)]
pub use self::signal::on_fatal_signal;
pub use self::start::{
    AGENT_KEYS, SECRET_PREFIX, SIGNING_KEY, SIGNING_PASSPHRASE, agent_environment, change_environment, command,
    command_with_agent_keys, is_own_secret, output, pack_command, spawn, status, with_ending, withhold,
};
