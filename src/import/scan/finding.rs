//! What a scan finds in one text.

use crate::manifest::Level;

/// The worst thing of one kind in a text.
#[derive(Debug, PartialEq, Eq)]
pub struct Finding {
    /// Where it starts, in bytes.
    pub offset: usize,
    pub level: Level,
    pub message: String,
}
