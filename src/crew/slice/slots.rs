//! The limit on how many workers write at once.

use std::sync::{Condvar, Mutex, PoisonError};

use crate::crew::task::request::Level;
use crate::threads::locked;

const MAX_WRITERS: usize = 3;

/// A counting semaphore.
pub struct WriterSlots {
    free: Mutex<usize>,
    freed: Condvar,
}

/// The right to be one of the workers that write, until it is dropped.
pub struct WriterSlot<'a>(&'a WriterSlots);

impl WriterSlots {
    pub fn for_level(level: Level) -> Self {
        Self { free: Mutex::new(if level == Level::Low { 1 } else { MAX_WRITERS }), freed: Condvar::new() }
    }

    /// Waits for a free slot.
    pub fn acquire(&self) -> WriterSlot<'_> {
        *self.freed.wait_while(locked(&self.free), |free| *free == 0).unwrap_or_else(PoisonError::into_inner) -= 1;
        WriterSlot(self)
    }
}

impl Drop for WriterSlot<'_> {
    fn drop(&mut self) {
        *locked(&self.0.free) += 1;
        self.0.freed.notify_all();
    }
}
