//! What a Markdown file asks an agent to allow or to run.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The tools and commands that a skill, subagent or slash command gets without asking. They need consent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Grants {
    /// One line each, as the consent prompt shows them.
    pub lines: Vec<String>,
    /// Whether any of them can run a file of the pack.
    pub runs_pack_files: bool,
}

/// The commands that an agent runs as it loads a body, each with its place: ``!`cmd` `` and fences opened with `!`.
pub fn inline_commands(body: &str) -> Vec<(Range<usize>, &str)> {
    let mut commands = Vec::new();
    let (mut at, mut in_code) = (0, false);
    while let Some(offset) = body[at..].find(['!', '`', '\n']) {
        at += offset;
        // The `!` that ends a code span, as in `#REF!`, opens nothing.
        let may_open = !in_code || body[..at].ends_with(char::is_whitespace);
        let between = |open: &str, close: &str| {
            let command = body[at..].strip_prefix(open)?.split_once(close)?.0;
            (!command.trim().is_empty()).then(|| (at..at + open.len() + command.len() + close.len(), command.trim()))
        };
        let command = between("```!", "```").or_else(|| if may_open { between("!`", "`") } else { None });
        in_code = match body.as_bytes()[at] {
            b'`' if command.is_none() => !in_code,
            byte => in_code && byte != b'\n',
        };
        at = command.as_ref().map_or(at + 1, |(span, _)| span.end);
        commands.extend(command);
    }
    commands
}
