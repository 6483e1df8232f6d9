//! The pack model: `pack.json`, front matter, and the checks that need no files.

mod check;
mod command_line;
pub mod front_matter;
mod hook_event;
mod model;
mod name;
mod problem;
mod read;
mod shape;
pub mod template;

pub use check::{check, check_server, loose_version, server_url};
pub use command_line::TOUCHED_PATHS;
pub use hook_event::HookEvent;
pub use model::*;
pub use name::Name;
pub use problem::{Level, Problems};
pub use read::{FILE_NAME, Lines, MAX_BYTES, read};
pub use shape::schema;
