//! Making packs: `new`, `check`, `keygen`, `sign`, `build`, `export` and `registry build`.

mod check;
pub mod export;
mod leaks;
pub mod registry;
mod scaffold;
mod sign;

pub use check::{Checked, check};
pub use scaffold::scaffold;
pub use sign::{Signed, Signers, build, keygen, sign};
