//! The commands.

pub mod lead;
pub mod start;
