//! How the library talks to a person, without printing or reading anything itself.

use std::sync::Mutex;

use super::Secret;
use crate::error::Result;
use crate::threads::locked;

/// Tells the user what is going on.
pub trait Progress: Sync {
    /// Reports one step, such as `Verified` and `acme 1.2.0`.
    fn status(&self, verb: &str, message: &str);
    fn warn(&self, message: &str);
    /// Bytes received so far in a fetch, of `total` if that is known.
    fn received(&self, bytes: u64, total: Option<u64>);
    /// Ends the display that `received` began.
    fn fetch_ended(&self);
}

/// Asks the person at the terminal. Nothing is asked unless `is_interactive`.
pub trait Prompter: Progress {
    fn is_interactive(&self) -> bool;
    /// Shows `heading` and `details`, and asks `question`. The default answer is no.
    fn confirm(&self, heading: &str, details: &[String], question: &str) -> Result<bool>;
    /// Asks for one line of text.
    fn ask(&self, label: &str) -> Result<String>;
    /// Asks without showing what is typed.
    fn ask_secret(&self, label: &str) -> Result<Secret>;
}

/// Keeps the warnings for someone who is not at a terminal, and drops the rest.
#[derive(Default)]
pub struct Warnings(pub Mutex<Vec<String>>);

impl Progress for Warnings {
    fn status(&self, _: &str, _: &str) {}

    fn warn(&self, message: &str) {
        locked(&self.0).push(message.to_owned());
    }

    fn received(&self, _: u64, _: Option<u64>) {}

    fn fetch_ended(&self) {}
}
