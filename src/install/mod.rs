//! The stages of an install. Each takes plain data and returns plain data; `ops` puts them in order.
//!
//! | stage | from | to |
//! | --- | --- | --- |
//! | `resolve` | a request | a `Candidate`, whose signatures hold |
//! | `trust` | a candidate | a `Verdict` |
//! | `consent` | a trusted release | questions, and from their answers a `Use` |
//! | `wiring` | the uses and the agents' descriptors | the files and entries that are wanted |
//! | `reconcile` | those, the receipts and the disk | the changes |
//! | `apply` | a `Draft` of the state | one transaction, and a `Report` |

pub mod adopt;
pub mod apply;
mod config_file;
pub mod consent;
mod context;
pub mod difference;
mod disk_view;
pub mod draft;
pub mod fetch;
pub mod live;
pub mod originals;
mod own_plugins;
mod pending;
pub mod receipts;
pub mod recognize;
pub mod reconcile;
pub mod registry;
pub mod report;
pub mod resolve;
pub mod target;
pub mod team;
pub mod trust;
pub mod wiring;

pub use self::context::Context;
pub use self::pending::PendingInstall;
pub use self::target::Target;
