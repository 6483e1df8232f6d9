//! The machine: environment, git checkouts and HTTP, and the small values that every layer passes around.

pub mod binary;
pub mod credentials;
pub mod digest;
pub mod duration;
pub mod env;
pub mod git;
pub mod http;
pub mod interpreters;
pub mod json;
pub mod progress;
pub mod secret;
mod system;
pub mod words;

pub use digest::Digest;
pub use env::{Dirs, Env};
pub use progress::{Progress, Prompter, Warnings};
pub use secret::Secret;
pub use system::System;
