//! Recording a plugin's own form, from which its agent is later given only what the user has approved.

use std::collections::BTreeSet;

use strum::IntoEnumIterator;

use super::extras;
use super::reader::Plugin;
use crate::bundle::{self, RelPath};
use crate::pack::{Format, PluginForm, Recipe, SKILL_FILE};

/// The keys of a manifest that describe the plugin, take tools away, or say where text is. Any other may run something.
const INERT_KEYS: [&str; 15] = [
    "version",
    "description",
    "displayName",
    "author",
    "homepage",
    "repository",
    "license",
    "keywords",
    "metadata",
    "interface",
    "excludeTools",
    "contextFileName",
    "skills",
    "commands",
    "agents",
];

/// The files in which some agent finds a plugin's servers, hooks or values. Ours take their place.
const CONFIGS: [&str; 16] = [
    ".mcp.json",
    "mcp.json",
    ".github/mcp.json",
    ".vscode/mcp.json",
    ".devcontainer/devcontainer.json",
    ".lsp.json",
    "lsp.json",
    ".github/lsp.json",
    "hooks.json",
    "hooks/hooks.json",
    "monitors/monitors.json",
    "settings.json",
    ".env",
    ".plugin/plugin.json",
    ".claude-plugin/marketplace.json",
    ".gemini-extension-install.json",
];

pub fn record(plugin: &mut Plugin<'_>) {
    let mut manifest = plugin.definition.as_object().cloned().unwrap_or_default();
    manifest.retain(|key, _| INERT_KEYS.contains(&key.as_str()));
    let mut prompt_places = vec!["commands".to_owned(), "agents".to_owned()];
    prompt_places.extend(["commands", "agents"].into_iter().flat_map(|key| plugin.places(key, key)));
    let mut context = Vec::new();
    if plugin.format == Format::Gemini {
        context = plugin.places("contextFileName", "GEMINI.md");
    }

    let bin = plugin.pack.manifest.bin.clone();
    let is_component = |path: &str| {
        let is_prompt = path.ends_with(".md") || path.ends_with(".toml");
        path.rsplit('/').next().is_some_and(|name| name.eq_ignore_ascii_case(SKILL_FILE))
            || (is_prompt && prompt_places.iter().any(|place| RelPath::is_within(path, place)))
            || bin.as_ref().is_some_and(|folder| RelPath::is_within(path, folder))
            || CONFIGS.contains(&path)
            || Format::iter().any(|format| format != Format::Aivyx && format.manifest() == path)
            || bundle::is_seal_file(path)
            || path == Recipe::FILE
    };
    // A part that needs no consent must not bring in the file of one that does.
    context.retain(|path| !is_component(path));
    for extra in &mut plugin.pack.extras {
        let is_text = |path: &str| [".md", ".json", ".toml"].iter().any(|ending| path.ends_with(ending));
        extra.files.retain(|path| !is_component(path) && (extra.risk.is_some() || is_text(path)));
    }
    let pack = &plugin.pack;
    let is_loaded = |path: &&str| {
        is_component(path) || extras::default_places(pack.format).any(|place| RelPath::is_within(path, place))
    };
    let mut loaded: BTreeSet<_> = pack.tree.paths().filter(is_loaded).map(str::to_owned).collect();
    loaded.extend(pack.extras.iter().flat_map(|extra| &extra.files).chain(&context).cloned());
    plugin.pack.plugin = Some(PluginForm { manifest, loaded, context });
}
