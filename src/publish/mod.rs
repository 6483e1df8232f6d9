//! Making packs: `new`, `check`, `keygen`, `sign`, `build`, `export` and `registry build`.

mod check;
pub mod export;
mod leaks;
mod members;
pub mod registry;
pub mod scaffold;
mod sign;

pub use check::{Checked, check};
pub use members::{Member, Members, check_each};
pub use sign::{Signed, Signers, build, keygen, sign};
