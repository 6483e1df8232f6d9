//! Reflexes: guardrails that see a tool call and pass, ask or deny.
//!
//! They catch accidents and are no sandbox: a script that the agent writes and runs is not looked into.

mod abide;
mod check;
mod judge;
mod paths;
mod rule;
pub mod script;
mod shell;

pub use check::{check, rules_of};
pub use judge::Case;
pub use paths::Places;
#[cfg(any(test, fuzzing))]
pub use rule::RuleFile;
pub use rule::{Action, Rule};
