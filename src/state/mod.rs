//! What the user has asked for and agreed to: packs, scopes, trust, consent and secrets.

mod config;
pub mod consent;
mod model;
mod project;
pub mod secrets;
mod store;
pub mod trust;

pub use config::{Checking, Config};
pub use model::{Identity, Listening, Options, Release, ScopeKey, State, Use, Waiting};
pub use project::Project;
pub use store::Store;
