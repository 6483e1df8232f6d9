//! What a Markdown file asks an agent to allow or to run.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::manifest::front_matter::Document;
use crate::text;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Grants {
    /// One line each, as the consent prompt shows them.
    pub lines: Vec<String>,
    /// Whether any of them can run a file of the pack.
    pub runs_pack_files: bool,
}

impl Grants {
    pub fn of(document: &Document) -> Self {
        let mut grants = Self::default();
        for (key, value) in &document.fields {
            let shown = match value {
                Value::Null => continue,
                Value::String(text) => text.clone(),
                Value::Array(items) if items.iter().all(Value::is_string) => {
                    text::join(items.iter().filter_map(Value::as_str), ", ")
                }
                other => other.to_string(),
            };
            match key.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
                _ if shown.trim().is_empty() => continue,
                "allowedtools" => grants.lines.push(format!("uses without asking: {shown}")),
                "hooks" | "mcpservers" | "permissionmode" | "permission" => {
                    grants.lines.push(format!("{key}: {shown}"));
                    grants.runs_pack_files = true;
                }
                _ => continue,
            }
            grants.runs_pack_files |= shown.contains(['$', '/']);
        }
        for (_, command) in inline_commands(&document.body) {
            grants.lines.push(format!("runs when used: {command}"));
            grants.runs_pack_files |= command.contains(['$', '/']);
        }
        grants
    }
}

/// The commands that an agent runs as it loads a body, each with its place: ``!`cmd` `` and fences opened with `!`.
pub fn inline_commands(body: &str) -> Vec<(Range<usize>, &str)> {
    let mut commands = Vec::new();
    let (mut at, mut in_code) = (0, false);
    while let Some(offset) = body[at..].find(['!', '`', '\n']) {
        at += offset;
        // The `!` that ends a code span, as in `#REF!`, opens nothing.
        let may_open = !in_code || body[..at].ends_with(char::is_whitespace);
        let marks = [("```!", "```", true), ("!`", "`", may_open)];
        let command = marks.into_iter().filter(|mark| mark.2).find_map(|(open, close, _)| {
            let command = body[at..].strip_prefix(open)?.split_once(close)?.0;
            (!command.trim().is_empty()).then(|| (at..at + open.len() + command.len() + close.len(), command.trim()))
        });
        in_code = match body.as_bytes()[at] {
            b'`' if command.is_none() => !in_code,
            byte => in_code && byte != b'\n',
        };
        at = command.as_ref().map_or(at + 1, |(span, _)| span.end);
        commands.extend(command);
    }
    commands
}
