//! Where the parts of a plan come from: files, globs, git repositories and the catalog.

pub mod catalog;
pub mod file;
pub mod git;
pub(super) mod glob;
pub mod localize;
pub(super) mod snapshot;
