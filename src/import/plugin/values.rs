//! What a plugin asks the user for, as options and secrets, and its placeholders as our references.

use serde_json::Value;

use super::{Plugin, items};
use crate::manifest::{OptionInput, SecretInput, template};
use crate::pack::Format;

const ROOT_NAMES: [&str; 4] = ["CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT", "CURSOR_PLUGIN_ROOT", "extensionPath"];
const DATA_NAMES: [&str; 2] = ["CLAUDE_PLUGIN_DATA", "PLUGIN_DATA"];

/// Plugins do not always mark a password as one.
pub fn sounds_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let is_secret = |word| ["key", "apikey", "token", "secret", "password", "passwd", "pat"].contains(&word);
    let mut words = name.split(['_', '-']);
    words.clone().any(is_secret) && !words.next_back().is_some_and(|last| ["file", "path", "id", "url"].contains(&last))
}

impl Plugin<'_> {
    pub(super) fn read_values(&mut self) {
        let definition = self.definition.clone();
        for (name, field) in definition["userConfig"].as_object().into_iter().flatten() {
            self.declare(name, field, field["sensitive"] == true, field["required"] == true);
        }
        let variables = &definition["variables"];
        for (name, field) in variables["properties"].as_object().into_iter().flatten() {
            let is_required = items(&variables["required"]).any(|required| required == name);
            self.declare(name, field, sounds_secret(name) || field["writeOnly"] == true, is_required);
        }
        for setting in items(&definition["settings"]) {
            if let Some(name) = setting["envVar"].as_str() {
                self.declare(name, setting, setting["sensitive"] == true || sounds_secret(name), false);
            }
        }
        let placeholders = &mut self.pack.placeholders;
        let own = |names: &'static [&str]| names.iter().map(|name| format!("${{{name}}}"));
        placeholders.extend(own(&ROOT_NAMES).map(|written| (written, "${pack.root}".into())));
        placeholders.extend(own(&DATA_NAMES).map(|written| (written, "${pack.data}".into())));
        for name in self.pack.manifest.options.keys() {
            placeholders.insert(format!("${{user_config.{name}}}"), format!("${{options.{name}}}"));
        }
        // In a flat install, a server's tools lack the plugin's name.
        placeholders.insert(format!("mcp__plugin_{}_", self.pack.name), "mcp__".into());
    }

    pub(super) fn declare(&mut self, name: &str, field: &Value, is_secret: bool, is_required: bool) {
        if !template::is_identifier(name) {
            return self.leave_out(format!("setting {name}"), "its name has characters that an option's cannot");
        }
        let text = |key: &str| field[key].as_str().map(str::to_owned);
        let (title, description) = (text("title").or(text("name")), text("description"));
        let manifest = &mut self.pack.manifest;
        if is_secret {
            manifest.secrets.entry(name.to_owned()).or_insert(SecretInput {
                title,
                description,
                required: Some(is_required),
            });
            return;
        }
        let default = match &field["default"] {
            Value::Null | Value::Object(_) => (!is_required).then(|| "".into()),
            Value::Array(parts) => Some(crate::text::join(parts.iter().filter_map(Value::as_str), ",").into()),
            scalar => Some(scalar.clone()),
        };
        manifest.options.entry(name.to_owned()).or_insert(OptionInput { title, description, default });
    }

    /// `${secrets.NAME}` or `${options.NAME}`, whichever has been declared.
    pub(super) fn declared(&self, name: &str) -> Option<String> {
        let manifest = &self.pack.manifest;
        let section =
            [("secrets", manifest.secrets.contains_key(name)), ("options", manifest.options.contains_key(name))];
        section.into_iter().find(|(_, has)| *has).map(|(section, _)| format!("${{{section}.{name}}}"))
    }

    /// `written` as one of our templates. In a URL, which decides where secrets go, a variable becomes an option.
    pub(super) fn template(&mut self, written: &str, is_url: bool) -> Result<String, String> {
        let written = if self.format == Format::Gemini { braced(written) } else { written.to_owned() };
        let (mut converted, mut rest) = (String::new(), written.as_str());
        while let Some((before, (inside, after))) =
            rest.split_once("${").and_then(|(before, open)| Some((before, open.split_once('}')?)))
        {
            let inside = inside.strip_prefix("env:").unwrap_or(inside);
            let (name, default) =
                inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
            let reference = match name {
                _ if self.format == Format::AgentPlugin && !["PLUGIN_ROOT", "PLUGIN_DATA"].contains(&inside) => {
                    format!("$${{{inside}}}")
                }
                _ if ROOT_NAMES.contains(&name) => "${pack.root}".to_owned(),
                _ if DATA_NAMES.contains(&name) => "${pack.data}".to_owned(),
                "CLAUDE_PROJECT_DIR" | "workspacePath" | "workspaceFolder" => "${project.root}".to_owned(),
                "/" | "pathSeparator" => "/".to_owned(),
                _ if name.starts_with("user_config.") => self
                    .declared(&name["user_config.".len()..])
                    .ok_or_else(|| format!("`${{{name}}}` is not declared"))?,
                _ if !template::is_identifier(name) || inside.contains('$') => {
                    return Err(format!("`${{{inside}}}` cannot be resolved"));
                }
                _ => {
                    if is_url && !sounds_secret(name) {
                        self.declare(name, &serde_json::json!({ "default": default }), false, default.is_none());
                    }
                    self.declared(name).unwrap_or_else(|| format!("${{env.{inside}}}"))
                }
            };
            // A `$` before a reference would read as an escape.
            if before.ends_with('$') {
                return Err(format!("`{written}` cannot be resolved"));
            }
            converted.extend([before, &reference]);
            rest = after;
        }
        Ok(converted + &literal(rest))
    }
}

pub fn literal(text: &str) -> String {
    text.replace("${", "$${")
}

/// `$NAME` as `${NAME}`.
fn braced(written: &str) -> String {
    let mut parts = written.split('$');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        let end = part
            .find(|character: char| !character.is_ascii_uppercase() && !character.is_ascii_digit() && character != '_');
        match part.split_at(end.unwrap_or(part.len())) {
            (name, rest) if name.starts_with(|first: char| first.is_ascii_uppercase()) => {
                format!("{text}${{{name}}}{rest}")
            }
            _ => format!("{text}${part}"),
        }
    })
}
