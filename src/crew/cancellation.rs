//! How a run's threads learn of Ctrl-C or `pack crew stop`.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Error, Result};

/// A flag that is set once, and that long work polls.
#[derive(Default)]
pub struct Cancellation(AtomicBool);

impl Cancellation {
    pub fn set(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    /// Fails if the run is cancelled.
    pub fn check(&self) -> Result<()> {
        if self.is_set() { Err(Error::failed("the run was called off")) } else { Ok(()) }
    }
}
