//! Making packs: `new`, `check`, `keygen`, `sign`, `build`, `export` and `registry build`.

mod check;
pub mod export;
mod keyless;
mod leaks;
mod members;
pub mod registry;
pub mod scaffold;
mod sign;
mod workflow;

pub use check::{Checked, check};
pub use keyless::refuse_other_tag;
pub use members::{Member, Members, check_each, signable_folders};
pub use sign::{Signed, Signers, build, keygen, sign, signable};
pub use workflow::write_workflow;
