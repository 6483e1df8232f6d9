//! The machine: environment, paths, git checkouts, locks, files, processes and HTTP.

pub mod capture;
pub mod digest;
pub mod duration;
pub mod env;
pub mod error;
pub mod files;
pub mod git;
pub mod http;
pub mod json;
pub mod lock;
pub mod parallel;
pub mod process;
pub mod progress;
pub mod secret;
pub mod signal;
pub mod stored;
pub mod text;
pub mod tree;
pub mod words;

pub use digest::Digest;
pub use env::{Dirs, Env};
pub use error::{Code, Context, Error, Result};
pub use progress::Progress;
pub use secret::Secret;
