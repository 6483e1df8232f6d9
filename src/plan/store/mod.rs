//! Where plans are kept. A store keeps and finds records, and decides nothing.
//!
//! `interface` has the traits that a store implements, and `stores` holds one store of each kind.

mod files;
mod folder_lock;
mod interface;
mod shared;
mod stores;

pub use self::files::plan_file;
pub use self::folder_lock::{FolderLock, short_hash};
pub use self::interface::{Access, Ready, Transaction};
pub use self::stores::Stores;
