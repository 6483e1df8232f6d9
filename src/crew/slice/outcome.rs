//! The ways in which work on a slice ends.

use crate::crew::record::ledger::Stage;
use crate::error::Error;

/// The final stage that a slice has come to, and why.
pub struct Finished {
    pub stage: Stage,
    pub detail: String,
}

/// Why a slice ends early.
pub enum Stopped {
    /// The crew gives up on it until a person has it retried. With the reason.
    Flagged(String),
    /// It waits for a person to answer this question of its executor.
    Asked(String),
    /// Someone else has its task now.
    Taken(String),
    /// An error has got in the way, and `resume` tries again.
    Halted(Error),
}

/// An error only ever halts. A stage that gives up on a slice says so with `Flagged`.
impl From<Error> for Stopped {
    fn from(error: Error) -> Self {
        Self::Halted(error)
    }
}

pub type SliceResult<T> = Result<T, Stopped>;
