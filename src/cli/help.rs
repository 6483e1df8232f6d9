//! `pack --help`, with the commands grouped by job. clap can only list them under one heading.

use clap::{Command, CommandFactory};

use super::args::Cli;
use super::ui::PAGE_WIDTH;

/// A narrower window than this gets the layout for this width.
const NARROWEST: usize = 40;
/// Where a command's summary starts.
const SUMMARY_COLUMN: usize = 14;

const GROUPS: [(&str, &[&str]); 8] = [
    ("Using packs", &["search", "inspect", "add", "list", "update", "rollback", "remove", "install", "use", "off"]),
    ("Servers", &["mcp", "login", "logout", "adopt"]),
    ("Checking", &["doctor", "audit", "verify", "log", "explain"]),
    ("Trust and settings", &["trust", "secret", "except", "registry", "agents", "gc", "links", "completion"]),
    ("Publishing", &["new", "check", "test", "keygen", "sign", "build", "export"]),
    ("Work", &["plan", "task", "board", "brief", "run", "crew"]),
    ("Called by agents", &["hook", "launch"]),
    ("Reference", &["schema", "man", "help"]),
];

/// The parser, with that help. Laying it out takes time, so it is not the one that every run starts with.
pub fn grouped() -> Command {
    let mut built = Cli::command();
    built.build();
    let window = console::Term::stdout().size_checked().map_or(PAGE_WIDTH, |(_, columns)| columns.into());
    let width = window.clamp(NARROWEST, PAGE_WIDTH);
    let (heading, literal) = (built.get_styles().get_header(), built.get_styles().get_literal());
    let about = |command: &Command| command.get_about().map(ToString::to_string).unwrap_or_default();

    let mut template = format!("{}\n\n{{usage-heading}} {{usage}}\n", textwrap::fill(&about(&built), width));
    for (title, names) in GROUPS {
        template += &format!("\n{heading}{title}:{heading:#}\n");
        for command in names.iter().filter_map(|name| built.find_subcommand(name)) {
            let aliases: String = command.get_visible_aliases().map(|alias| format!(" [alias: {alias}]")).collect();
            let summary = textwrap::fill(&(about(command) + &aliases), width - SUMMARY_COLUMN);
            let summary = summary.replace('\n', &format!("\n{:SUMMARY_COLUMN$}", ""));
            template += &format!("  {literal}{:1$}{literal:#}{summary}\n", command.get_name(), SUMMARY_COLUMN - 2);
        }
    }
    template += &format!("\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    Cli::command().help_template(template)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let mut built = Cli::command();
        built.build();
        let mut commands: Vec<_> =
            built.get_subcommands().filter(|it| !it.is_hide_set()).map(Command::get_name).collect();
        let mut grouped: Vec<_> = GROUPS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        commands.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, commands);
    }
}
