//! The parts of an apm package that no plugin has: its prompts, subagents and instructions, and the packages it needs.

use serde_json::Value;

use super::apm_manifest::{self, WRITTEN};
use super::reader::{Plugin, items};
use crate::error::Result;
use crate::import::detect::APM_FOLDER;
use crate::import::prompt::{self, Role};
use crate::import::rule;
use crate::manifest::front_matter::Document;
use crate::manifest::{Dependency, Name, Problems};
use crate::pack::{Format, Prompt};
use crate::text;

const INSTRUCTIONS: &str = ".apm/instructions";
/// The folders of `.apm` that are read, or that only hold text for the others to link to.
const KNOWN_FOLDERS: [&str; 8] =
    ["agents", "chatmodes", "context", "hooks", "instructions", "memory", "prompts", "skills"];
/// Copilot's names for groups of tools, each with Claude Code's.
const TOOLS: [(&str, &str); 8] = [
    ("read", "Read"),
    ("edit", "Edit, Write"),
    ("search", "Grep, Glob"),
    ("execute", "Bash"),
    ("shell", "Bash"),
    ("web", "WebFetch, WebSearch"),
    ("agent", "Task"),
    ("todo", "TodoWrite"),
];

/// Adds an apm package's prompts, subagents, instructions and dependencies to its pack. Other formats have none.
pub fn read(plugin: &mut Plugin<'_>) -> Result<()> {
    if plugin.format != Format::Apm {
        return Ok(());
    }
    plugin.pack.commands = read_all(plugin, &[".prompt.md"], &mut |mut document, path, name, found| {
        name_arguments(&mut document);
        Some(prompt::read(document, path, name, Role::Command, found))
    })?;
    plugin.pack.subagents =
        read_all(plugin, &[".agent.md", ".chatmode.md"], &mut |mut document, path, name, found| {
            rename_tools(&mut document);
            Some(prompt::read(document, path, name, Role::Subagent, found))
        })?;
    let mut always = String::new();
    plugin.pack.rules = read_all(plugin, &[".instructions.md"], &mut |document, path, name, found| {
        let globs = rule::globs_of(&document);
        if globs.is_empty() || globs.iter().any(|glob| glob == "**" || glob == "**/*") {
            always.extend([document.body.trim(), "\n\n"]);
            return None;
        }
        Some(rule::read(&document, path, name, &globs, found))
    })?;
    plugin.set_instructions(INSTRUCTIONS, always);
    let written = plugin.definition[WRITTEN].clone();
    items(&written["dependencies"]["apm"]).for_each(|entry| add_dependency(plugin, entry));
    report_the_rest(plugin, &written);
    Ok(())
}

/// What `make` gives for each file with one of `endings`, in `.apm` or at the package's top.
fn read_all(
    plugin: &mut Plugin<'_>,
    endings: &[&str],
    make: &mut dyn FnMut(Document, &str, Name, &mut Problems) -> Option<Prompt>,
) -> Result<Vec<Prompt>> {
    let is_read =
        |path: &&str| !path.contains('/') || (path.starts_with(APM_FOLDER) && !path.starts_with(".apm/skills/"));
    let named = |path: &str| {
        let stem = endings.iter().find_map(|ending| path.rsplit('/').next()?.strip_suffix(ending))?;
        Some((path.to_owned(), Name::made_of(stem)?))
    };
    let mut prompts: Vec<Prompt> = Vec::new();
    for (path, name) in plugin.pack.tree.paths().filter(is_read).filter_map(named).collect::<Vec<_>>() {
        if prompts.iter().any(|earlier| earlier.name == name) {
            plugin.leave_out(path, format!("another of its kind is named `{name}`"));
            continue;
        }
        let mut found = Problems::default();
        let text = plugin.pack.tree.read_text(&path, &mut found)?;
        let made = text.and_then(|text| make(prompt::parse(&text), &path, name, &mut found));
        if plugin.accept(&path, found) {
            prompts.extend(made);
        }
    }
    Ok(prompts)
}

/// Turns each `${input:NAME}` into the argument at that position, or all of them if there is one input.
fn name_arguments(document: &mut Document) {
    let declared = document.fields.shift_remove("input").unwrap_or_default();
    let of_item = |item: &Value| match item {
        Value::Object(described) => described.keys().cloned().collect(),
        other => Vec::from_iter(other.as_str().map(str::to_owned)),
    };
    let mut names: Vec<String> = items(&declared).flat_map(of_item).collect();
    let mut parts = document.body.split("${input:");
    let start = parts.next().unwrap_or_default();
    let mut uses = Vec::new();
    for part in parts {
        // A name may be followed by a colon and a hint.
        let (inside, rest) = part.split_once('}').unwrap_or((part, ""));
        let name = inside.split(':').next().unwrap_or_default();
        if !names.iter().any(|known| known == name) {
            names.push(name.to_owned());
        }
        uses.push((names.iter().position(|known| known == name).unwrap_or_default(), rest));
    }
    let argument = |position: usize| if names.len() == 1 { "$ARGUMENTS".to_owned() } else { format!("${position}") };
    document.body = uses.into_iter().fold(start.to_owned(), |body, (position, rest)| body + &argument(position) + rest);
    if !names.is_empty() {
        let hint = text::join(names.iter().map(|name| format!("[{name}]")), " ");
        document.fields.entry("argument-hint").or_insert(hint.into());
    }
}

fn rename_tools(document: &mut Document) {
    let Some(Value::Array(tools)) = document.fields.get("tools") else { return };
    let rename = |tool: &str| {
        let group = tool.split('/').next().unwrap_or_default();
        TOOLS.iter().find(|(theirs, _)| *theirs == group).map_or(tool, |(_, ours)| ours).to_owned()
    };
    let tools: Vec<_> = tools.iter().filter_map(Value::as_str).map(rename).collect();
    if tools.iter().any(|tool| tool == "*") {
        document.fields.shift_remove("tools");
    } else {
        document.fields.insert("tools".into(), tools.join(", ").into());
    }
}

fn add_dependency(plugin: &mut Plugin<'_>, entry: &Value) {
    let shown = entry.as_str().or_else(|| ["git", "path", "name", "id"].iter().find_map(|key| entry[key].as_str()));
    let label = format!("the dependency {}", shown.unwrap_or("entry"));
    let Some(source) = source_of(entry) else {
        return plugin.leave_out(label, "only a repository or a folder can be followed; add it yourself");
    };
    let place = source.split('#').next().unwrap_or_default().trim_end_matches('/');
    let last_part = place.rsplit('/').next().unwrap_or_default().trim_end_matches(".git");
    if last_part.ends_with(".md") {
        return plugin.leave_out(label, "one file is no pack; add the package that holds it");
    }
    let is_free = |name: &Name| *name != plugin.pack.name && !plugin.pack.manifest.dependencies.contains_key(&**name);
    let name = Name::slug(entry["alias"].as_str().unwrap_or(last_part)).filter(is_free);
    let name = name.unwrap_or_else(|| Name::unique_to(place));
    if entry["skills"].is_array() {
        plugin.leave_out(format!("the choice of skills from {name}"), "all come; `pack use --only` chooses among them");
    }
    plugin.pack.manifest.dependencies.insert(name.to_string(), Dependency { source, version: None });
}

/// An entry under `dependencies.apm` as one of our sources. `None` for one from a marketplace or a registry.
fn source_of(entry: &Value) -> Option<String> {
    let (address, folder) = match (entry.as_str().or(entry["git"].as_str()), entry["path"].as_str()) {
        (Some(address), folder) => (address, folder),
        (None, Some(folder)) if entry.get("id").is_none() => (folder, None),
        (None, _) => return None,
    };
    if address.starts_with(['.', '/']) {
        return Some(address.to_owned());
    }
    let (address, reference) =
        address.split_once('#').map_or((address, entry["ref"].as_str()), |(address, own)| (address, Some(own)));
    let (repository, inner) = match address.split('/').collect::<Vec<_>>()[..] {
        _ if address.contains(':') => (format!("git+{address}"), String::new()),
        [host, owner, name, ref inner @ ..] if host.contains('.') => {
            (format!("git+https://{host}/{owner}/{name}"), inner.join("/"))
        }
        [owner, name, ref inner @ ..] => (format!("github:{owner}/{name}"), inner.join("/")),
        _ => return None,
    };
    let folder = Some(folder.unwrap_or(&inner)).filter(|folder| !folder.is_empty()).map(|folder| format!("//{folder}"));
    let reference = reference.map(|reference| format!("#{reference}"));
    Some([Some(repository), folder, reference].into_iter().flatten().collect())
}

fn report_the_rest(plugin: &mut Plugin<'_>, written: &Value) {
    for entry in items(&written["dependencies"]["mcp"]).filter(|entry| !apm_manifest::is_defined_here(entry)) {
        let name = entry.as_str().or(entry["name"].as_str()).unwrap_or("entry");
        plugin.leave_out(format!("mcp {name}"), "it is only a name in a registry of servers");
    }
    for name in items(&written["dependencies"]["lsp"]).filter_map(Value::as_str) {
        plugin.leave_out(format!("lsp {name}"), "it is only a name, with no command");
    }
    if let Some(scripts) = written["scripts"].as_object().filter(|scripts| !scripts.is_empty()) {
        plugin.leave_out(format!("scripts {}", text::join(scripts.keys(), ", ")), "only `apm run` runs them");
    }
    let folders = plugin.pack.tree.below(".apm").filter_map(|(path, _)| Some(path.split_once('/')?.0.to_owned()));
    for folder in folders.filter(|folder| !KNOWN_FOLDERS.contains(&folder.as_str())).collect::<Vec<_>>() {
        plugin.leave_out(format!("`{APM_FOLDER}{folder}`"), "a pack holds nothing of that kind");
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_dependency_becomes_a_source() {
        for (entry, expected) in [
            (json!("acme/kit"), Some("github:acme/kit")),
            (json!("acme/kit/skills/pdf#v1"), Some("github:acme/kit//skills/pdf#v1")),
            (json!("git.example.org/acme/kit/a"), Some("git+https://git.example.org/acme/kit//a")),
            (json!("git@example.org:acme/kit.git#main"), Some("git+git@example.org:acme/kit.git#main")),
            (
                json!({ "git": "https://example.org/a/b", "path": "c", "ref": "^1" }),
                Some("git+https://example.org/a/b//c#^1"),
            ),
            (json!({ "path": "../base" }), Some("../base")),
            (json!({ "name": "kit", "marketplace": "acme" }), None),
            (json!({ "id": "acme/kit", "path": "a" }), None),
        ] {
            assert_eq!(super::source_of(&entry).as_deref(), expected);
        }
    }
}
