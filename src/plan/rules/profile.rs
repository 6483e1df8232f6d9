//! Whether an agent profile can run.

use crate::error::{Code, Error, Result};
use crate::plan::model::{Mode, Profile};

/// Why `profile` can never run, with the manifest field at fault.
pub fn defect(profile: &Profile) -> Option<(&'static str, Error)> {
    if let Some(variable) = profile.args.iter().find_map(|argument| unknown_variable(argument)) {
        let error = refusal(profile, &format!("uses the unsupported template variable {{{variable}}}"));
        return Some(("args", error.hint("only {prompt} is expanded")));
    }
    (profile.attempts() > 1 && !profile.takes_prompt())
        .then(|| ("maxAttempts", refusal(profile, "has maxAttempts above 1, so its args must include {prompt}")))
}

/// Refuses a profile that cannot run in `mode`.
pub fn check(profile: &Profile, mode: Mode) -> Result<()> {
    match defect(profile) {
        Some((_, error)) => Err(error),
        None if profile.attempts() > 1 && mode == Mode::Interactive => {
            Err(refusal(profile, "has maxAttempts above 1, which an interactive run does not support"))
        }
        None => Ok(()),
    }
}

fn refusal(profile: &Profile, why: &str) -> Error {
    Error::new(Code::InvalidPlan, format!("agent {} {why}", profile.name))
}

/// A `{word}` that is not `{prompt}`, nor a shell's `${word}`.
fn unknown_variable(argument: &str) -> Option<&str> {
    let is_word = |text: &str| {
        text.starts_with(|first: char| first.is_ascii_alphabetic())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-')
    };
    let openings = argument.match_indices('{').map(|(at, _)| at).filter(|at| !argument[..*at].ends_with('$'));
    openings
        .filter_map(|at| Some(argument[at + 1..].split_once('}')?.0))
        .find(|word| is_word(word) && *word != "prompt")
}
