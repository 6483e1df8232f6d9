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
        let (mut quoted, mut in_double, mut in_single) = (String::new(), false, false);
        for (position, piece) in line.split(name).enumerate() {
            if position > 0 {
                let mark = if in_double || in_single { "" } else { "\"" };
                quoted.extend([mark, name, mark]);
            }
            quoted.push_str(piece);
            in_double ^= piece.matches('"').count() % 2 == 1;
            in_single ^= piece.matches('\'').count() % 2 == 1;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_bare_folders_are_quoted_however_long_the_line_is() {
        let line = r#"$GEMINI_CWD/a "$GEMINI_CWD/b $GEMINI_CWD" '$GEMINI_CWD' $CLAUDE_PROJECT_DIR "#;
        let quoted = r#""$GEMINI_CWD"/a "$GEMINI_CWD/b $GEMINI_CWD" '$GEMINI_CWD' "$CLAUDE_PROJECT_DIR" "#;
        assert_eq!(with_quoted_folders(line), quoted);
        assert!(with_quoted_folders(&line.repeat(20_000)) == quoted.repeat(20_000));
    }
}
