//! The dispatcher, `pack hook AGENT EVENT`: one payload in, the packs in effect run, one answer out.
//!
//! It runs before every tool call, so it reads only the two small files of its `index`, takes no lock, and
//! leaves at once where no pack is in use. `dispatch` builds a `Context`, and `events` says what each event does.

pub mod backups;
mod checks;
mod context;
mod dispatch;
mod events;
pub mod explain;
pub mod index;
pub mod instructions;
mod linked;
mod mail;
mod new_worktree;
mod notice;
mod path_rules;
mod permissions;
mod plugin_config;
mod plugin_hook;
mod prefixed_names;
mod programs;
mod reflexes;
mod rules;
mod samples;
mod scripts;
mod session;
mod text_limit;
mod transcript;
pub mod trial;

pub use self::dispatch::{PROBE_KEY, Request, dispatch};
pub use self::new_worktree::NewWorktree;
pub use self::plugin_hook::PluginHook;
pub use self::scripts::Launcher;
pub use self::session::folder as sessions_folder;
pub use self::text_limit::{Part, parts_needed};
pub use crate::state::log;
