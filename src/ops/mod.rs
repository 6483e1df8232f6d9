//! The operations behind the commands, one to a file. Each is a short list of stages.
//!
//! `install` has the stages. `steps` joins them to the person at the terminal, who is behind the `Dialog` trait.

pub mod add;
pub mod adopt;
pub mod cost;
mod dialog;
pub mod except;
pub mod gc;
pub mod inspect;
pub mod install;
pub mod launch;
pub mod live;
pub mod login;
pub mod off;
pub mod outdated;
pub mod registry;
pub mod remove;
pub mod revocations;
pub mod rollback;
pub mod search;
pub mod secret;
mod steps;
pub mod tools;
pub mod trial;
pub mod trust;
pub mod update;
pub mod r#use;
pub mod user_config;

pub use self::dialog::{Consent, Dialog, Review, SecretQuestion};
pub use self::steps::{AddRequest, LINK_TERMS, Picking, TypedServer};
