//! The task as it was typed, and what its words say. Nothing here reads a file or starts a program.

pub mod phrases;
pub mod recon;
pub mod request;
pub mod risk;
