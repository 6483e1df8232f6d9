//! Reflexes: guardrails that see a tool call and pass, ask or deny.
//!
//! They catch accidents and are no sandbox: a script that the agent writes and runs is not looked into.

mod abide;
mod check;
mod disarming;
pub mod exception;
mod facts;
mod folders;
mod generated;
mod judge;
mod parsed_call;
mod permission;
mod rule;
pub mod script;
mod shell;
mod tool_files;
mod work;

pub use check::{check, count_examples, rules_of};
pub use folders::Folders;
pub use judge::judge;
pub use parsed_call::ParsedCall;
#[cfg(any(test, fuzzing))]
pub use rule::RuleFile;
pub use rule::{Action, Match, Rule};

/// Whether `line` runs one of these programs. A line that cannot be read may.
pub fn runs_any(line: &str, folders: &Folders<'_>, programs: &[&String]) -> bool {
    let commands = shell::analyse(line, folders).ok();
    commands.is_none_or(|commands| commands.iter().any(|found| programs.contains(&&found.invocation.program)))
}
