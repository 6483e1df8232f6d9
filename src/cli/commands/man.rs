//! `pack man`: a page for each command, from the same text as `--help`.

use std::path::Path;

use clap::{Arg, Command, CommandFactory};
use roff::{Roff, bold, roman};
use serde_json::json;

use crate::cli::args::Cli;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::sys::Env;
use crate::{files, text};

const EXIT_STATUS: [(&str, &str); 4] = [
    ("0", "Success"),
    ("1", "Failure, or a check found a problem"),
    ("2", "Bad usage"),
    ("3", "`pack task claim` found nothing ready"),
];

const ENVIRONMENT: [(&str, &str); 6] = [
    ("AGENT_PACK_HOME", "One folder for config, data and cache, in place of agent-pack/ in each XDG folder"),
    ("AGENT_PACK_SECRET_<PACK>__<NAME>", "Gives a secret. No child process inherits it"),
    ("AGENT_PACK_KEYRING", "With `off`, new secrets are kept in a private file"),
    ("AGENT_PACK_HTTP_TIMEOUT", "Seconds for which a server may send nothing"),
    ("AGENT_PACK_LOG", "With `debug` or `trace`, `hook` and `mcp` log to log/debug.log in the data folder"),
    ("NO_COLOR", "Turns colour off"),
];

pub fn write(folder: &Path, env: &Env, ui: &Ui) -> Result<u8> {
    let mut top = Cli::command().disable_help_subcommand(true);
    top.build();
    let (mut waiting, mut pages) = (vec![top], Vec::new());
    while let Some(command) = waiting.pop() {
        waiting.extend(subcommands(&command).cloned());
        let path = folder.join(format!("{}.1", name_of(&command)));
        files::replace_with(&path, |file| Ok(page(command).to_writer(file)?))?;
        pages.push(path);
    }
    ui.line(format!("Wrote {} to {}", text::count(pages.len(), "page"), env.show(folder)));
    ui.finish(true, &json!({ "pages": pages }))
}

fn subcommands(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|inner| !inner.is_hide_set())
}

/// Such as `pack-task-add`.
fn name_of(command: &Command) -> &str {
    command.get_display_name().unwrap_or(command.get_name())
}

fn page(mut command: Command) -> Roff {
    let usage = command.render_usage().to_string();
    let (name, mut page) = (name_of(&command), Roff::new());
    let about = |command: &Command| command.get_about().map(ToString::to_string).unwrap_or_default();
    // With no hyphenation, a flag can be searched for and copied.
    page.control("TH", [name, "1"]).control("nh", []).control("ad", ["l"]);
    page.control("SH", ["NAME"]).text([roman(format!("{name} - {}", about(&command)))]);
    verbatim(&mut page, "SYNOPSIS", usage.trim_start_matches("Usage:").lines());
    if let Some(description) = command.get_long_about() {
        page.control("SH", ["DESCRIPTION"]).text([roman(description.to_string())]);
    }
    list(&mut page, "COMMANDS", subcommands(&command).map(|inner| (format!("{}(1)", name_of(inner)), about(inner))));
    let (words, flags): (Vec<_>, Vec<_>) =
        command.get_arguments().filter(|arg| !arg.is_hide_set()).partition(|arg| arg.is_positional());
    list(&mut page, "ARGUMENTS", words.into_iter().map(describe));
    list(&mut page, "OPTIONS", flags.into_iter().map(describe));
    let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    verbatim(&mut page, "EXAMPLES", examples.lines().skip(1));
    if let Some((parent, _)) = command.get_bin_name().and_then(|words| words.rsplit_once(' ')) {
        page.control("SH", ["SEE ALSO"]).text([bold(parent.replace(' ', "-")), roman("(1)")]);
    } else {
        let owned = |(term, meaning): (&str, &str)| (term.to_owned(), meaning.to_owned());
        list(&mut page, "EXIT STATUS", EXIT_STATUS.map(owned));
        list(&mut page, "ENVIRONMENT", ENVIRONMENT.map(owned));
    }
    page
}

fn describe(arg: &Arg) -> (String, String) {
    let short = arg.get_short().filter(|_| arg.get_long().is_some()).map(|letter| format!("-{letter}, "));
    let mut help = arg.get_help().map(ToString::to_string).unwrap_or_default();
    if arg.get_action().takes_values() {
        let values = arg.get_possible_values();
        let values = text::join(values.iter().filter(|value| !value.is_hide_set()).map(|value| value.get_name()), ", ");
        let default = text::join(arg.get_default_values().iter().map(|value| value.display()), ", ");
        let notes = [("one of", values), ("default", default)].into_iter().filter(|(_, note)| !note.is_empty());
        help.extend(notes.map(|(label, note)| format!(" [{label}: {note}]")));
    }
    (format!("{}{arg}", short.unwrap_or_default()), help)
}

fn list(page: &mut Roff, heading: &str, items: impl IntoIterator<Item = (String, String)>) {
    for (position, (term, meaning)) in items.into_iter().enumerate() {
        if position == 0 {
            page.control("SH", [heading]);
        }
        page.control("TP", []).text([bold(term)]).text([roman(meaning)]);
    }
}

fn verbatim<'a>(page: &mut Roff, heading: &str, lines: impl Iterator<Item = &'a str>) {
    page.control("SH", [heading]).control("nf", []);
    lines.for_each(|line| _ = page.text([roman(line.trim())]));
    page.control("fi", []);
}
