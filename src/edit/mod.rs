//! Changing files: lossless edits to other people's configs, and the transaction that writes them.

mod config;
mod transaction;

pub use config::{Document, Edit, Edited, Scaffolding, Syntax, member_keys, toml_pair};
pub use transaction::{Access, ConfigChange, Content, Guard, Put, Stamp, Transaction, is_pending, recover};
