//! A plugin's hooks. Every handler is kept as it was written, and each agent later says what it can run.

use std::collections::HashSet;

use serde_json::Value;

use super::reader::{Plugin, items};
use super::{gemini, hook_events};
use crate::bundle::RelPath;
use crate::error::Result;
use crate::manifest::{Hook, HookEvent, HookForm, Imported, Original};
use crate::pack::Format;
use crate::process;
use crate::text::{join, shell_quote};

/// How a hook's shell line names the plugin's folder, whichever format it came from.
const ROOT: &str = "${CLAUDE_PLUGIN_ROOT}";
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

/// Adds the plugin's hooks to its pack.
pub fn read(plugin: &mut Plugin<'_>) -> Result<()> {
    let is_at_top = plugin.format == Format::Copilot && plugin.pack.tree.get("hooks.json").is_some();
    let default =
        (plugin.format != Format::AgentPlugin).then_some(if is_at_top { "hooks.json" } else { "hooks/hooks.json" });
    let mut labels = HashSet::new();
    for document in plugin.documents("hooks", default)? {
        let events = document.get("hooks").unwrap_or(&document).as_object().into_iter().flatten();
        for (event, groups) in events.filter(|(key, groups)| groups.is_array() && *key != super::extras::MODULES) {
            for group in items(groups) {
                // Cursor's and Copilot's lists hold the handlers themselves.
                for handler in items(group.get("hooks").unwrap_or(group)) {
                    let shown =
                        handler["if"].as_str().or(group["matcher"].as_str()).map(|filter| format!("({filter})"));
                    match read_hook(plugin, event, group, handler) {
                        Ok(hook) => add(&mut plugin.pack.manifest.hooks, &mut labels, hook),
                        Err(why) => plugin.leave_out(format!("hook {event}{}", shown.unwrap_or_default()), why),
                    }
                }
            }
        }
    }
    if plugin.pack.manifest.hooks.iter().any(Hook::is_command) {
        let withheld = named_keys(plugin);
        let commands = plugin.pack.manifest.hooks.iter_mut().filter(|hook| hook.is_command());
        commands.for_each(|hook| hook.imported.get_or_insert_default().withheld.clone_from(&withheld));
    }
    Ok(())
}

/// The agents' keys that the scripts in the plugin's folder of hooks name.
fn named_keys(plugin: &Plugin<'_>) -> Vec<String> {
    let tree = &plugin.pack.tree;
    let scripts = tree.below("hooks").filter(|(path, _)| !path.ends_with(".md"));
    let scripts = scripts.filter_map(|(path, _)| tree.read_up_to(&format!("hooks/{path}"), MAX_SCRIPT_BYTES).ok());
    let texts: Vec<_> = scripts.filter_map(|bytes| String::from_utf8(bytes).ok()).collect();
    let named = process::AGENT_KEYS.iter().filter(|key| texts.iter().any(|text| text.contains(**key)));
    named.map(|key| (*key).to_owned()).collect()
}

/// Adds `hook` under a label of its own. Agents run a handler that is listed twice only once.
fn add(hooks: &mut Vec<Hook>, labels: &mut HashSet<String>, mut hook: Hook) {
    if labels.contains(&hook.label()) && hooks.iter().any(|known| known.original() == hook.original()) {
        return;
    }
    for number in 2.. {
        if labels.insert(hook.label()) {
            break;
        }
        hook.imported.get_or_insert_default().number = Some(number);
    }
    hooks.push(hook);
}

/// One hook, or why it is broken.
fn read_hook(plugin: &Plugin<'_>, written_event: &str, group: &Value, handler: &Value) -> Result<Hook, String> {
    let fields = handler.as_object().ok_or("it is not an object")?;
    let form = hook_events::form_of(plugin.format, written_event);
    let event = hook_events::event_named(form, written_event);
    let kind = handler["type"].as_str().unwrap_or("command");
    let run = match kind {
        "command" => shell_line(form, handler).and_then(|line| refuse_missing_script(plugin, &line).map(|()| line))?,
        "http" => required(handler, "url")?.to_owned(),
        "prompt" | "agent" => required(handler, "prompt")?.to_owned(),
        "mcp_tool" => format!("{}/{}", required(handler, "server")?, required(handler, "tool")?),
        _ => handler.to_string(),
    };
    let unit = if form == HookForm::Gemini { 1000.0 } else { 1.0 };
    let timeout = handler["timeoutSec"].as_f64().or(handler["timeout"].as_f64());
    let timeout = timeout.map(|timeout| ((timeout / unit).ceil() as u32).max(1));
    let mut around = group.get("hooks").and(group.as_object()).cloned();
    if let Some(fields) = &mut around {
        fields.shift_remove("hooks");
    }
    let written = group["matcher"].as_str().map(|written| with_our_names(plugin, event, written));
    let (unless, matcher) = written.map(|written| matcher(form, event, &written)).unzip();
    let imported = Imported {
        condition: handler["if"].as_str().map(str::to_owned),
        original: Some(Original { form, event: written_event.to_owned(), group: around, handler: fields.clone() }),
        unless: unless.flatten(),
        secrets: if kind == "command" { secret_settings(plugin) } else { Vec::new() },
        ..Imported::default()
    };
    let timeout = Some(timeout.unwrap_or_else(|| hook_events::default_seconds(form, event, kind)));
    Ok(Hook {
        event,
        run,
        matcher,
        timeout,
        only_if: None,
        is_async: false,
        async_rewake: false,
        sandbox: None,
        imported: Some(imported),
    })
}

fn required<'a>(handler: &'a Value, key: &str) -> Result<&'a str, String> {
    handler[key].as_str().filter(|text| !text.trim().is_empty()).ok_or_else(|| format!("it has no `{key}`"))
}

/// The secrets among the settings that the plugin asks for. Those that only a server names are not a hook's.
fn secret_settings(plugin: &Plugin<'_>) -> Vec<String> {
    let definition = &plugin.definition;
    let is_setting = |name: &&String| {
        definition["userConfig"].get(name).or(definition["variables"]["properties"].get(name)).is_some()
            || items(&definition["settings"]).any(|setting| setting["envVar"] == **name)
    };
    plugin.pack.manifest.secrets.keys().filter(is_setting).cloned().collect()
}

/// A handler's command as one shell line, with Claude Code's names for its placeholders.
fn shell_line(form: HookForm, handler: &Value) -> Result<String, String> {
    let keys = if form == HookForm::Copilot { &["exec", "bash", "command", "powershell"][..] } else { &[] };
    let key = keys.iter().find(|key| handler[**key].is_string()).unwrap_or(&"command");
    let renames = [
        ("${extensionPath}", ROOT),
        ("${CURSOR_PLUGIN_ROOT}", ROOT),
        ("${COPILOT_PLUGIN_ROOT}", ROOT),
        ("${PLUGIN_ROOT}", ROOT),
        ("${PLUGIN_DATA}", "${CLAUDE_PLUGIN_DATA}"),
        ("${workspacePath}", "${CLAUDE_PROJECT_DIR}"),
        ("${/}", "/"),
    ];
    let renamed = |text: &str| renames.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new));
    let command = required(handler, key)?;
    if handler["args"].is_array() || *key == "exec" {
        let words = [command].into_iter().chain(items(&handler["args"]).filter_map(Value::as_str));
        return Ok(join(words.map(|word| quoted(&renamed(word))), " "));
    }
    if command.contains("${user_config.") {
        return Err("a user's value cannot be put into a shell line".into());
    }
    Ok(match form {
        HookForm::Cursor if command.starts_with("./") => renamed(command).replacen('.', &format!("\"{ROOT}\""), 1),
        HookForm::Gemini => gemini::with_quoted_folders(&renamed(command)),
        HookForm::Claude | HookForm::Codex | HookForm::Cursor | HookForm::Copilot => renamed(command),
    })
}

/// A matcher that also fits the plugin's servers and subagents under the names that they are wired with.
fn with_our_names(plugin: &Plugin<'_>, event: HookEvent, written: &str) -> String {
    let name = &plugin.pack.name;
    match event.subject() {
        Some("agent_type") => written.replace(&format!("{name}:"), &format!("(?:{name}[:-])?")),
        _ => written.trim().replace(&format!("mcp__plugin_{name}_"), "mcp__"),
    }
}

/// A plugin's matcher as ours, which must match the whole name: first what it must not match, then what it must.
fn matcher(form: HookForm, event: HookEvent, written: &str) -> (Option<String>, String) {
    let is_plain = |more: &str| written.chars().all(|letter| letter.is_ascii_alphanumeric() || more.contains(letter));
    match form {
        _ if ["", "*", "**"].contains(&written) => return (None, "*".into()),
        HookForm::Claude if is_plain("_-|, ") => return (None, written.replace(' ', "").replace(',', "|")),
        HookForm::Codex if is_plain("_|") => return (None, written.into()),
        HookForm::Gemini if !event.is_tool_call() => return (None, regex::escape(written)),
        HookForm::Claude | HookForm::Codex | HookForm::Gemini | HookForm::Cursor | HookForm::Copilot => {}
    }
    let is_anchored = form == HookForm::Copilot;
    let open = written.strip_prefix("^(?!").or(written.strip_prefix("(?!").filter(|_| is_anchored));
    let mut depth = 1;
    let closes = |letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth == 0
    };
    // Our engine has no look-around, but "all except these" is common, and is two plain tests.
    match (open.and_then(|open| open.split_once(closes)), is_anchored) {
        (Some((unless, rest)), true) => (Some(format!("^(?:{unless})")), rest.into()),
        (Some((unless, rest)), false) => (Some(format!("^(?:{unless})")), format!("(?:{rest}).*")),
        (None, true) => (None, written.into()),
        (None, false) => (None, format!(".*(?:{written}).*")),
    }
}

/// Fails if the first of the plugin's files that `line` names is missing.
/// Some interpreters then exit with 2, which would block every call.
fn refuse_missing_script(plugin: &Plugin<'_>, line: &str) -> Result<(), String> {
    let line = line.replace("$CLAUDE_PLUGIN_ROOT", ROOT).replace("$PLUGIN_ROOT", ROOT);
    let mut named = line.split(ROOT).skip(1).filter_map(|rest| rest.trim_start_matches('"').strip_prefix('/'));
    if let Some(rest) = named.next() {
        let path = rest.split(['"', '\'', ' ', ';', '&', '|', ')', '<', '>']).next().unwrap_or_default();
        let is_there = |path: &str| plugin.pack.tree.starting_with(path.to_owned()).next().is_some();
        let is_known = !path.contains(['$', '*', '\\']) && !path.starts_with("node_modules");
        if is_known && !RelPath::tidy(path).is_ok_and(|path| is_there(&path)) {
            return Err(format!("`{path}` is not in the plugin"));
        }
    }
    Ok(())
}

/// One word of a shell line, in which only the plugin's own placeholders are expanded.
fn quoted(word: &str) -> String {
    let (mut spelt, mut rest) = (String::new(), word);
    while let Some((before, open)) = rest.split_once("${")
        && let Some((name, after)) = open.split_once('}')
    {
        if !before.is_empty() {
            spelt += &shell_quote(before);
        }
        spelt += &quoted_placeholder(name);
        rest = after;
    }
    if !rest.is_empty() || spelt.is_empty() {
        spelt += &shell_quote(rest);
    }
    spelt
}

/// `${name}` as a variable that the shell expands, if it is one of the plugin's own, and otherwise as text.
fn quoted_placeholder(name: &str) -> String {
    let variable = match name.strip_prefix("user_config.") {
        Some(option) => format!("CLAUDE_PLUGIN_OPTION_{}", option.to_ascii_uppercase().replace('-', "_")),
        None => name.to_owned(),
    };
    let is_known =
        variable.starts_with("CLAUDE_") && variable.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_known { format!("\"${{{variable}}}\"") } else { shell_quote(&format!("${{{name}}}")).into_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_expands_only_the_plugins_placeholders_however_many_it_has() {
        assert_eq!(quoted(""), shell_quote(""));
        assert_eq!(quoted("a b${CLAUDE_PLUGIN_ROOT}${HOME} c"), r#"'a b'"${CLAUDE_PLUGIN_ROOT}"'${HOME}'' c'"#);
        assert!(quoted(&"${a}".repeat(200_000)) == "'${a}'".repeat(200_000));
    }
}
