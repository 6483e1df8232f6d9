//! The operations on plans and tasks. Each opens a transaction, asks `rules`, and stores the result.

mod checks;
pub mod claim;
mod duplicates;
pub(super) mod edit;
pub mod find;
pub mod plans;
pub mod query;
pub mod relocate;
pub mod status;
pub mod tasks;
mod transaction;
