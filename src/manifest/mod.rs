//! What a pack's author writes: `pack.json` and front matter, with the checks that need no other file.

mod check;
pub mod front_matter;
mod hook;
mod hook_event;
mod language_server;
mod lines;
mod model;
mod name;
mod permissions;
mod problem;
mod read;
mod sandbox;
mod schema;
mod server;
pub mod template;
mod verification;
mod version;

pub use check::{check, check_language_server, check_server, server_url};
pub use hook::{Hook, HookForm, Imported, Original, Timing};
pub use hook_event::HookEvent;
pub use language_server::LanguageServer;
pub use lines::Lines;
pub use model::*;
pub use name::Name;
pub use permissions::{Effect, Permission, Permissions};
pub use problem::{Level, Problem, Problems};
pub use read::read;
pub use sandbox::{Grant, HostPattern, Sandbox};
pub use schema::schema;
pub use server::{Oauth, Server, ToolFilter, Transport};
pub use verification::{TOUCHED_PATHS, Verification};
pub use version::{declared, loose_version, version_in_tag, versioned};

pub const FILE_NAME: &str = "pack.json";

/// The limit for a manifest, and for any other file of a pack that we parse.
pub const MAX_BYTES: u64 = 1 << 20;
