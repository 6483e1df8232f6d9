//! `pack` installs signed packs of skills, MCP servers and hooks into coding agents.
//!
//! The interface is the command line; this library only hosts it. To read the code, start at
//! `ops`, which ties the other modules together. Each module uses only those listed after it.

mod cli;

mod board;

mod crew;

mod trial;

mod doctor;
mod publish;

mod ops;

mod install;

mod hook;
mod mcp;

mod plan;

mod verify;

mod reflex;

mod sandbox;

mod adapters;
mod team;

mod state;

mod edit;
mod import;
mod source;

mod pack;

mod bundle;
mod manifest;
mod sys;

mod process;

mod files;
mod threads;

mod text;

mod error;

#[cfg(any(test, fuzzing))]
pub mod properties;

pub use cli::run;
