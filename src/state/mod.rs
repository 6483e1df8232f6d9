//! What the user has asked for and agreed to: packs, scopes, trust, consent and secrets.

mod config;
pub mod consent;
mod filling;
mod model;
pub mod policy;
mod project;
pub mod registries;
mod request;
pub mod roster;
pub mod secrets;
mod store;
pub mod trust;

pub use config::{Checking, Config};
pub use filling::Filling;
pub use model::{Identity, Listening, Options, Release, Scope, ScopeKey, State, Use, Waiting};
pub use project::Project;
pub use request::{Listed, Request, Settings, parse_range};
pub use store::Store;
