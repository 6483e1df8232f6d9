//! A plugin's instructions: Gemini CLI's context files, joined into one text, or Cursor's rules.

use super::reader::{FoundFile, Plugin};
use crate::bundle::RelPath;
use crate::error::Result;
use crate::import::prompt::{self, Role};
use crate::import::rule;
use crate::manifest::{Name, Problems};
use crate::pack::Format;

const MAX_IMPORTED_FILES: usize = 64;

/// Gives the pack the plugin's instructions, if its format has any.
pub fn read(plugin: &mut Plugin<'_>) -> Result<()> {
    match plugin.format {
        Format::Gemini => read_context(plugin),
        Format::Cursor => read_rules(plugin),
        _ => Ok(()),
    }
}

fn read_context(plugin: &mut Plugin<'_>) -> Result<()> {
    let places = plugin.places("contextFileName", "GEMINI.md");
    let Some(first) = places.first() else { return Ok(()) };
    let (mut seen, mut text) = (Vec::new(), String::new());
    for path in &places {
        text.extend(with_imports(plugin, path, &mut seen)?);
    }
    plugin.set_instructions(first, text);
    Ok(())
}

/// The file's text, with each line that is only `@./other.md` replaced by that file of the plugin.
/// A file that has been included before adds nothing.
fn with_imports(plugin: &mut Plugin<'_>, path: &str, seen: &mut Vec<String>) -> Result<Option<String>> {
    if seen.len() >= MAX_IMPORTED_FILES || seen.iter().any(|known| known == path) {
        return Ok(Some(String::new()));
    }
    seen.push(path.to_owned());
    let Some(text) = plugin.pack.tree.read_text(path, plugin.problems)? else { return Ok(None) };
    let folder = path.rsplit_once('/').map_or(".", |(folder, _)| folder);
    let mut whole = String::new();
    for line in text.lines() {
        let Some(target) = line.trim().strip_prefix('@').filter(|target| target.ends_with(".md")) else {
            whole.extend([line, "\n"]);
            continue;
        };
        let inner = RelPath::tidy(&format!("{folder}/{target}")).ok().map(|inner| with_imports(plugin, &inner, seen));
        match inner.transpose()?.flatten() {
            Some(inner) => whole.push_str(&inner),
            None => plugin.leave_out(format!("the import {target}"), "it is not in the plugin"),
        }
    }
    Ok(Some(whole))
}

fn read_rules(plugin: &mut Plugin<'_>) -> Result<()> {
    let places = plugin.places("rules", "rules");
    let mut joined = String::new();
    for FoundFile { path, stem } in plugin.files(&places, &[".mdc", ".md"]) {
        let Some(text) = plugin.pack.tree.read_text(&path, plugin.problems)? else { continue };
        let mut document = prompt::parse(&text);
        if document.fields.shift_remove("alwaysApply") == Some(true.into()) {
            joined.extend([document.body.trim(), "\n\n"]);
            continue;
        }
        let (globs, label, mut found) = (rule::globs_of(&document), format!("rule {stem}"), Problems::default());
        let rivals = if globs.is_empty() { &plugin.pack.commands } else { &plugin.pack.rules };
        let Some(name) = Name::slug(&stem).filter(|name| rivals.iter().all(|rival| rival.name != *name)) else {
            plugin.leave_out(label, "no name of its own can be made of it");
            continue;
        };
        if globs.is_empty() {
            // The model or the user asks for such a rule by its name, as for a command.
            document.fields.shift_remove("globs");
            let command = prompt::read(document, &path, name, Role::Command, &mut found);
            let is_sound = plugin.accept(&label, found);
            plugin.pack.commands.extend(is_sound.then_some(command));
        } else {
            let rule = rule::read(&document, &path, name, &globs, &mut found);
            let is_sound = plugin.accept(&label, found);
            plugin.pack.rules.extend(is_sound.then_some(rule));
        }
    }
    plugin.set_instructions("rules", joined);
    Ok(())
}
