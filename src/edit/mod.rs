//! Changing files: lossless edits to other people's configs, and the transaction that writes them.

mod deleter;
mod document;
mod journal;
mod json;
mod lines;
mod toml;
mod transaction;

#[cfg(test)]
mod properties;

pub use document::{Document, Edit, Marks, Syntax};
pub use journal::{Guard, Stamp, is_pending, recover};
pub use toml::pair as toml_pair;
pub use transaction::{Access, ConfigChange, Content, Put, Transaction};
