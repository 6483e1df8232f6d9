//! The task as it was typed.

pub mod recon;
pub mod risk;
