//! Adding entries to a config file and taking them out, leaving every other byte alone. Start at `Document`.

mod change;
mod document;
mod editor;
mod excerpt;
mod json;
mod lines;
mod model;
mod outline;
mod toml;

#[cfg(test)]
mod properties;

pub use document::{Document, Edited};
pub use model::{Edit, Scaffolding, Syntax, member_keys};
pub use toml::pair as toml_pair;
