//! Translating what only Gemini CLI's extensions spell differently.

use serde_json::{Map, Value};

use super::reader::items;
use crate::manifest::front_matter;

/// Gemini CLI's names for the tools that a subagent may list, each with ours.
pub const TOOLS: [(&str, &str); 8] = [
    ("run_shell_command", "Bash"),
    ("write_file", "Write"),
    ("replace", "Edit"),
    ("read_file", "Read"),
    ("grep_search", "Grep"),
    ("glob", "Glob"),
    ("web_fetch", "WebFetch"),
    ("google_web_search", "WebSearch"),
];

/// A hook's line with quotes around each folder that stands bare in it, since Gemini CLI puts those in quoted.
pub fn with_quoted_folders(line: &str) -> String {
    let quote = |line: String, name: &str| {
        let mut pieces = line.split(name);
        let mut quoted = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let is_bare = ['"', '\''].iter().all(|mark| quoted.matches(*mark).count() % 2 == 0);
            let mark = if is_bare { "\"" } else { "" };
            quoted.extend([mark, name, mark, piece]);
        }
        quoted
    };
    ["$GEMINI_PROJECT_DIR", "$GEMINI_CWD", "$CLAUDE_PROJECT_DIR"].into_iter().fold(line.to_owned(), quote)
}

/// A Gemini CLI command as Markdown in Claude Code's form.
pub fn command_as_markdown(text: &str) -> Result<String, String> {
    let table: toml::Table =
        text.parse().map_err(|error: toml::de::Error| format!("invalid TOML: {}", error.message()))?;
    let mut rest = table.get("prompt").and_then(toml::Value::as_str).ok_or("it has no `prompt`")?;
    let mut body = String::new();
    while let Some((before, open)) = rest.split_once("!{") {
        let mut depth = 1;
        let closes = |character| {
            depth += i32::from(character == '{') - i32::from(character == '}');
            depth == 0
        };
        let Some((command, after)) = open.split_once(closes) else { break };
        let is_simple = !command.contains(['`', '\n']);
        let command = if is_simple { format!("!`{command}`") } else { format!("```!\n{command}\n```") };
        body.extend([before.replace("!`", "! `"), command]);
        rest = after;
    }
    let description =
        table.get("description").and_then(toml::Value::as_str).map(|text| ("description".to_owned(), text.into()));
    Ok(front_matter::render(
        &description.into_iter().collect(),
        &(body + &rest.replace("!`", "! `")).replace("{{args}}", "$ARGUMENTS"),
    ))
}

/// A subagent's front matter in Claude Code's form. Its model and limits mean nothing elsewhere, and are dropped.
pub fn subagent_fields(fields: &Map<String, Value>) -> Map<String, Value> {
    let ours =
        |tool: &Value| TOOLS.iter().find(|(theirs, _)| tool == theirs).map_or(tool.clone(), |(_, ours)| (*ours).into());
    let carried = fields.iter().filter_map(|(key, value)| match key.as_str() {
        "description" => Some((key.clone(), value.clone())),
        "tools" => Some((key.clone(), items(value).map(ours).collect())),
        _ => None,
    });
    carried.collect()
}
