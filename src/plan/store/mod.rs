//! Where plans are kept. A store keeps and finds records, and decides nothing.
//!
//! `interface` has the traits that a store implements, and `stores` holds one store of each kind. `sql` is the
//! transaction that SQLite and PostgreSQL share.

mod files;
mod folder_lock;
mod interface;
mod postgres;
mod shared;
mod sql;
mod stores;
mod transfer;

pub use self::files::{merge_driver, plan_file};
pub use self::folder_lock::{FolderLock, short_hash};
pub use self::interface::{Access, Found, Ready, ReadyQuery, Select, TaskKey, Transaction, no_such_plan};
pub use self::postgres::connection;
pub use self::stores::Stores;
