//! `pack man`: a page for each command, from the same text as `--help`.

use std::path::Path;

use clap::{Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};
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

const ENVIRONMENT: [(&str, &str); 12] = [
    ("AGENT_PACK_DB", "A PostgreSQL URL for this project's plans, or another file for the shared store"),
    ("AGENT_PACK_USER", "Whom a plan's history names for your changes"),
    ("AGENT_PACK_HOME", "One folder for config, data and cache, in place of agent-pack/ in each XDG folder"),
    ("AGENT_PACK_SECRET_<PACK>__<NAME>", "Gives a secret. No child process inherits it"),
    ("AGENT_PACK_COPY", "With `off`, agents run the binary where it is, even in a cache, and no copy of it is made"),
    ("AGENT_PACK_KEYRING", "With `off`, new secrets are kept in a private file"),
    ("AGENT_PACK_HTTP_TIMEOUT", "Seconds for which a server may send nothing, and that `pack search` waits"),
    ("AGENT_PACK_MCP_REGISTRY", "The registry for `mcp:NAME` and `pack search`, in place of the official one"),
    ("NODE_EXTRA_CA_CERTS", "A PEM file of further certificate authorities to trust"),
    ("BROWSER", "The program that `pack login` and `pack board` open, in place of the system's browser"),
    ("AGENT_PACK_LOG", "With `debug` or `trace`, `hook` and `mcp` log to log/debug.log in the data folder"),
    ("NO_COLOR", "Turns colour off"),
];

/// Writes the pages into `folder`.
pub fn write(folder: &Path, env: &Env, ui: &Ui) -> Result<u8> {
    let mut top = Cli::command().disable_help_subcommand(true);
    top.build();
    let (mut waiting, mut pages) = (vec![top], Vec::new());
    while let Some(command) = waiting.pop() {
        waiting.extend(command.get_subcommands().filter(|inner| !inner.is_hide_set()).cloned());
        let path = folder.join(format!("{}.1", name_of(&command)));
        files::replace(&path, page(&command)?)?;
        pages.push(path);
    }
    ui.line(format!("Wrote {} to {}", text::count(pages.len(), "page"), env.show(folder)));
    ui.finish(true, &json!({ "pages": pages }))
}

/// The name of a command's page, such as `pack-task-add`.
fn name_of(command: &Command) -> &str {
    command.get_display_name().unwrap_or(command.get_name())
}

fn page(command: &Command) -> Result<String> {
    let mut title = Roff::new();
    // With no hyphenation, a flag can be searched for and copied.
    title.control("TH", [name_of(command), "1"]).control("nh", []).control("ad", ["l"]);
    let (man, mut body) = (Man::new(command.clone()), Vec::new());
    man.render_name_section(&mut body)?;
    man.render_synopsis_section(&mut body)?;
    if command.get_long_about().is_some() {
        man.render_description_section(&mut body)?;
    }
    if command.has_subcommands() {
        man.render_subcommands_section(&mut body)?;
    }
    man.render_options_section(&mut body)?;
    closing_sections(command).to_writer(&mut body)?;
    // Each section comes with the same preamble, which a page needs only once.
    Ok(title.render() + &String::from_utf8(body)?.replace(&Roff::new().render(), ""))
}

/// The sections that clap does not know: examples, and then the parent's page or what holds for all commands.
fn closing_sections(command: &Command) -> Roff {
    let mut page = Roff::new();
    let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    page.control("SH", ["EXAMPLES"]).control("nf", []);
    for example in examples.lines().skip(1) {
        page.text([roman(example.trim())]);
    }
    page.control("fi", []);
    if let Some((parent, _)) = command.get_bin_name().and_then(|words| words.rsplit_once(' ')) {
        page.control("SH", ["SEE ALSO"]).text([bold(parent.replace(' ', "-")), roman("(1)")]);
    } else {
        list(&mut page, "EXIT STATUS", &EXIT_STATUS);
        list(&mut page, "ENVIRONMENT", &ENVIRONMENT);
    }
    page
}

/// Adds a section of terms and their meanings.
fn list(page: &mut Roff, heading: &str, items: &[(&str, &str)]) {
    page.control("SH", [heading]);
    for (term, meaning) in items {
        page.control("TP", []).text([bold(*term)]).text([roman(*meaning)]);
    }
}
