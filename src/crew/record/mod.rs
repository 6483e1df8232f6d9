//! What is kept of a run.

pub mod backlog;
pub mod ledger;
pub mod recorder;
pub mod report;
pub mod status;
pub mod summary;
pub mod task_list;
