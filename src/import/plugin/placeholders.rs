//! A plugin's placeholders, such as `${CLAUDE_PLUGIN_ROOT}`, as our own `${…}` references.

use super::reader::Plugin;
use super::settings;
use crate::error::Result;
use crate::manifest::{Problems, template};
use crate::pack::{Format, Pack, Skill};

const ROOT_NAMES: [&str; 4] = ["CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT", "CURSOR_PLUGIN_ROOT", "extensionPath"];
const DATA_NAMES: [&str; 2] = ["CLAUDE_PLUGIN_DATA", "PLUGIN_DATA"];

/// Adds the placeholders for the plugin's folders, its options and its servers' tools.
pub fn add_variables(pack: &mut Pack) {
    for name in ROOT_NAMES {
        pack.placeholders.insert(format!("${{{name}}}"), "${pack.root}".into());
    }
    for name in DATA_NAMES {
        pack.placeholders.insert(format!("${{{name}}}"), "${pack.data}".into());
    }
    for name in pack.manifest.options.keys() {
        pack.placeholders.insert(format!("${{user_config.{name}}}"), format!("${{options.{name}}}"));
    }
    // In a flat install, a server's tools lack the plugin's name.
    pack.placeholders.insert(format!("mcp__plugin_{}_", pack.name), "mcp__".into());
}

/// Marks each skill that holds a placeholder or a `plugin:name` to be rewritten, since a flat install has no namespace.
pub fn mark_skills_to_rewrite(pack: &mut Pack) -> Result<()> {
    let marks: Vec<_> = pack.placeholders.keys().cloned().chain([format!("{}:", pack.name)]).collect();
    let has_placeholder = |text: &String| marks.iter().any(|mark| text.contains(mark));
    for skill in pack.skills.iter_mut().filter(|skill| skill.rewritten.is_none()) {
        let text = pack.tree.read_text(&Skill::file_in(&skill.folder), &mut Problems::default())?;
        skill.rewritten = text.filter(has_placeholder);
    }
    Ok(())
}

/// `written` as one of our templates. In a URL, which decides where secrets go, a variable becomes an option.
pub fn to_template(plugin: &mut Plugin<'_>, written: &str, is_url: bool) -> Result<String, String> {
    let written = if plugin.format == Format::Gemini { braced(written) } else { written.to_owned() };
    let (mut converted, mut rest) = (String::new(), written.as_str());
    while let Some((before, open)) = rest.split_once("${")
        && let Some((inside, after)) = open.split_once('}')
    {
        let reference = to_reference(plugin, inside.strip_prefix("env:").unwrap_or(inside), is_url)?;
        // A `$` before a reference would read as an escape.
        if before.ends_with('$') {
            return Err(format!("`{written}` cannot be resolved"));
        }
        converted.extend([before, &reference]);
        rest = after;
    }
    Ok(converted + &template::escape(rest))
}

/// What `${inside}` becomes.
fn to_reference(plugin: &mut Plugin<'_>, inside: &str, is_url: bool) -> Result<String, String> {
    // The Agent Plugins standard expands only these two.
    if plugin.format == Format::AgentPlugin && !["PLUGIN_ROOT", "PLUGIN_DATA"].contains(&inside) {
        return Ok(format!("$${{{inside}}}"));
    }
    let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
    if let Some(reference) = built_in(name) {
        return Ok(reference.to_owned());
    }
    if let Some(setting) = name.strip_prefix("user_config.") {
        return settings::reference_to(plugin, setting).ok_or_else(|| format!("`${{{name}}}` is not declared"));
    }
    if !template::is_identifier(name) || inside.contains('$') {
        return Err(format!("`${{{inside}}}` cannot be resolved"));
    }
    if is_url && !settings::sounds_secret(name) {
        settings::declare(plugin, name, &serde_json::json!({ "default": default }), false, default.is_none());
    }
    Ok(settings::reference_to(plugin, name).unwrap_or_else(|| format!("${{env.{inside}}}")))
}

/// What a variable that agents set for every plugin becomes.
fn built_in(name: &str) -> Option<&'static str> {
    match name {
        _ if ROOT_NAMES.contains(&name) => Some("${pack.root}"),
        _ if DATA_NAMES.contains(&name) => Some("${pack.data}"),
        "CLAUDE_PROJECT_DIR" | "workspacePath" | "workspaceFolder" => Some("${project.root}"),
        "/" | "pathSeparator" => Some("/"),
        _ => None,
    }
}

/// `written` with each `$NAME` spelt `${NAME}`.
fn braced(written: &str) -> String {
    let mut parts = written.split('$');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let end = part
            .find(|character: char| !character.is_ascii_uppercase() && !character.is_ascii_digit() && character != '_');
        let (name, rest) = part.split_at(end.unwrap_or(part.len()));
        if name.starts_with(|first: char| first.is_ascii_uppercase()) {
            text.extend(["${", name, "}", rest]);
        } else {
            text.extend(["$", part]);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_name_in_capitals_gets_braces() {
        assert_eq!(super::braced("$A_1/b $c ${D} $5$"), "${A_1}/b $c ${D} $5$");
    }
}
