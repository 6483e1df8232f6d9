//! Answering a command line that cannot be run as it was typed.

use std::ffi::OsString;

use clap::error::ErrorKind;

use super::help;
use super::ui::Ui;
use crate::error::{Code, Error, Result};
use crate::sys::http;
use crate::text;

/// The exit code for such a command line.
pub const BAD_USAGE: u8 = 2;

/// What agent-pack and agentbook have at their top level, and `pack` under `plan`.
const UNDER_PLAN: [&str; 11] =
    ["init", "sync", "clean", "input", "reference", "skill", "status", "summary", "report", "catalog", "archive-stale"];

/// Answers arguments that clap did not take as a command: with its help or complaint, or with a better hint.
pub fn explain(error: &clap::Error, first: &str, arguments: &[OsString], ui: &Ui) -> Result<u8> {
    let given = arguments.get(1..).unwrap_or_default();
    if first == "version" || given == ["-v"] || given == ["-v", "--json"] {
        return Err(Error::new(Code::Usage, format!("there is no `pack {first}`")).hint("run: pack --version"));
    }
    if UNDER_PLAN.contains(&first) {
        let words: Vec<_> = given.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let error = Error::new(Code::Usage, format!("`{first}` is a plan command"));
        let error = error.hint(run_instead("plan", &words));
        return Err(if first == "init" {
            error.hint("to start a pack of your own, run: pack new NAME")
        } else {
            error
        });
    }
    if ui.json && error.use_stderr() && error.kind() != ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        return Err(as_error(error));
    }
    let is_help = matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand);
    let grouped = is_help.then(|| help::grouped().try_get_matches_from(arguments).err()).flatten();
    let _ = grouped.as_ref().unwrap_or(error).print();
    Ok(if error.use_stderr() { BAD_USAGE } else { 0 })
}

/// clap's complaint, on one line.
pub fn as_error(error: &clap::Error) -> Error {
    let text = http::hide_credentials(&error.to_string());
    let opening = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    Error::new(Code::Usage, text::join(opening.split_whitespace(), " ")).hint("add `--help` to see the usage")
}

/// The hint to give the typed `words` to `pack COMMAND`. It repeats no credential.
pub fn run_instead(command: &str, words: &[String]) -> String {
    let words = words.iter().map(|word| http::hide_credentials(word));
    format!("run: pack {}", text::shell_line(&[command.to_owned()].into_iter().chain(words).collect::<Vec<_>>()))
}
