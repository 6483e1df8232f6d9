//! A plugin's programs, and the parts that only its own agent can use.

use serde_json::Value;

use super::reader::{Plugin, items, read_json};
use crate::bundle::RelPath;
use crate::error::Result;
use crate::manifest::Problems;
use crate::pack::{Extra, Format};
use crate::text;

/// The key of a file of hooks that lists modules, and no event.
pub const MODULES: &str = "modules";

/// One kind of extra.
struct Part {
    format: Format,
    name: &'static str,
    /// The places in the manifest that may declare it. It is written to the first.
    keys: &'static [&'static [&'static str]],
    content: Content,
    /// What it does that needs consent.
    risk: Option<&'static str>,
}

enum Content {
    /// Files at the declared paths, or else at this one.
    Files(&'static str),
    /// JSON, in the manifest or in a file: the declared one, or else this one.
    Json(&'static str),
}

const fn part(format: Format, name: &'static str, keys: &'static [&'static [&'static str]], content: Content) -> Part {
    Part { format, name, keys, content, risk: None }
}

const PARTS: [Part; 10] = {
    use Content::{Files, Json};
    use Format::{Claude, Codex, Gemini};
    [
        part(Claude, "output-styles", &[&["outputStyles"], &["experimental", "outputStyles"]], Files("output-styles")),
        part(Claude, "themes", &[&["experimental", "themes"], &["themes"]], Files("themes")),
        Part {
            risk: Some("the agent can run these scripts, which direct its subagents"),
            ..part(Claude, "workflows", &[&["workflows"]], Files("workflows"))
        },
        part(Claude, "monitors", &[&["experimental", "monitors"], &["monitors"]], Json("monitors/monitors.json")),
        part(Claude, "settings", &[&["settings"]], Json("settings.json")),
        part(Claude, "syntax-highlighting", &[&["experimental", "syntaxHighlighting"]], Json("")),
        Part {
            risk: Some("connects the agent to these apps"),
            ..part(Codex, "apps", &[&["apps"]], Files(".app.json"))
        },
        part(Gemini, "policies", &[], Files("policies")),
        part(Gemini, "themes", &[&["themes"]], Json("")),
        part(Gemini, "plan", &[&["plan"]], Json("")),
    ]
};

/// The paths at which `format`'s agent looks for extras by itself.
pub fn default_places(format: Format) -> impl Iterator<Item = &'static str> {
    let places = PARTS.iter().filter(move |part| part.format == format).map(|part| match part.content {
        Content::Files(path) | Content::Json(path) => path,
    });
    places.filter(|path| !path.is_empty())
}

/// Adds the plugin's `bin` folder and its extras to its pack.
pub fn read(plugin: &mut Plugin<'_>) -> Result<()> {
    if plugin.format == Format::Claude {
        plugin.pack.manifest.bin = Some("bin".to_owned());
        if plugin.pack.programs().is_empty() {
            plugin.pack.manifest.bin = None;
        }
        read_modules(plugin)?;
    }
    let format = plugin.format;
    for part in PARTS.iter().filter(|part| part.format == format) {
        let at = |keys: &&[&str]| keys.iter().fold(&plugin.definition, |value, key| &value[key]).clone();
        let declared = part.keys.iter().map(at).find(|value| !value.is_null()).unwrap_or_default();
        let (files, value) = match part.content {
            Content::Files(default) => (files_at(plugin, part, &declared, default), declared),
            Content::Json(default) => (Vec::new(), json_at(plugin, part, declared, default)?),
        };
        let is_there = if matches!(part.content, Content::Files(_)) { !files.is_empty() } else { !value.is_null() };
        if is_there {
            let keys = part.keys.first().into_iter().flat_map(|keys| keys.iter().map(|key| (*key).to_owned()));
            let risk = part.risk.map(|risk| format!("{risk}: {}", files.join(", ")));
            let (name, keys) = (part.name.to_owned(), keys.collect());
            plugin.pack.extras.push(Extra { name, files, document: None, keys, value, risk });
        }
    }
    Ok(())
}

/// Claude Code's hooks may be JavaScript modules, which it runs inside itself.
fn read_modules(plugin: &mut Plugin<'_>) -> Result<()> {
    const FILE: &str = "hooks/hooks.json";
    // The reader of hooks reports a fault in the file.
    let value = read_json(&plugin.pack.tree, FILE, &mut Problems::default())?.unwrap_or_default()[MODULES].clone();
    let paths = text::join(items(&value).filter_map(Value::as_str), ", ");
    if !paths.is_empty() {
        plugin.pack.extras.push(Extra {
            name: MODULES.to_owned(),
            files: Vec::new(),
            document: Some(FILE.to_owned()),
            keys: vec![MODULES.to_owned()],
            risk: Some(format!("runs inside the agent, on its events: {paths}")),
            value,
        });
    }
    Ok(())
}

fn files_at(plugin: &mut Plugin<'_>, part: &Part, declared: &Value, default: &str) -> Vec<String> {
    let written: Vec<_> = items(declared).filter_map(Value::as_str).collect();
    let mut files = Vec::new();
    for place in written.iter().copied().chain(written.is_empty().then_some(default)) {
        let (tree, count) = (&plugin.pack.tree, files.len());
        let path = RelPath::tidy(place).ok().filter(|path| !path.is_empty());
        files.extend(path.iter().filter(|path| tree.get(path).is_some()).cloned());
        files.extend(path.iter().flat_map(|path| tree.below(path).map(|(inner, _)| RelPath::join(path, inner))));
        if files.len() == count && !written.is_empty() {
            plugin.leave_out(format!("{} {place}", part.name), "it is not in the plugin");
        }
    }
    files
}

fn json_at(plugin: &mut Plugin<'_>, part: &Part, declared: Value, default: &str) -> Result<Value> {
    let path = match &declared {
        Value::Null => default.to_owned(),
        Value::String(written) if !default.is_empty() => RelPath::tidy(written).unwrap_or_default(),
        _ => return Ok(declared),
    };
    let mut found = Problems::default();
    let value = read_json(&plugin.pack.tree, &path, &mut found)?;
    if plugin.accept(part.name, found) && value.is_none() && !declared.is_null() {
        plugin.leave_out(format!("{} {path}", part.name), "there is no such file");
    }
    Ok(value.unwrap_or_default())
}
