//! What is settled before a run.

pub mod members;
pub mod profile;
pub mod routing;
