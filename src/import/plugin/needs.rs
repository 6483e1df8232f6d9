//! What a plugin needs beside itself: other plugins, and npm packages.

use semver::{Version, VersionReq};
use serde_json::Value;

use super::reader::{Plugin, items};
use crate::import::npm;
use crate::manifest::{Dependency, Name};

/// Adds the plugin's dependencies and npm packages to its pack. Its hooks, servers and skills must have been read.
pub fn read(plugin: &mut Plugin<'_>) {
    for entry in items(&plugin.definition["dependencies"].clone()) {
        match dependency(entry) {
            Ok((name, _)) if name == plugin.pack.name => {}
            Ok((name, needed)) => _ = plugin.pack.manifest.dependencies.insert(name.to_string(), needed),
            Err(why) => plugin.leave_out(format!("dependencies {}", entry["name"].as_str().unwrap_or("entry")), why),
        }
    }
    let (manifest, tree) = (&plugin.pack.manifest, &plugin.pack.tree);
    let runs_programs = !manifest.hooks.is_empty() || manifest.mcp.values().any(|server| server.command.is_some());
    let has_scripts = || plugin.pack.skills.iter().any(|skill| skill.scripts(tree).next().is_some());
    // With no lockfile, its own agent installs nothing either.
    if npm::is_locked(tree) && (runs_programs || tree.contains("bin") || tree.contains("scripts") || has_scripts()) {
        match npm::read(tree) {
            Ok(npm) => plugin.pack.npm = npm,
            Err(why) => plugin.leave_out("npm dependencies", why),
        }
    }
}

/// Reads `NAME`, `NAME@MARKETPLACE`, or an object with a `name` and perhaps a `version`.
fn dependency(entry: &Value) -> Result<(Name, Dependency), String> {
    let written = entry.as_str().or(entry["name"].as_str()).unwrap_or_default();
    let name = written.split('@').next().and_then(Name::slug).ok_or("it names no plugin")?;
    let range =
        |written| range(written).ok_or_else(|| format!("the range `{written}` cannot be read; add it yourself"));
    let version = entry["version"].as_str().map(range).transpose()?;
    Ok((name, Dependency { source: Dependency::MARKETPLACE.to_owned(), version }))
}

/// One of npm's ranges as ours: there, spaces part the bounds, and a bare version means itself.
fn range(written: &str) -> Option<String> {
    let mut bounds: Vec<String> = Vec::new();
    for word in written.split_whitespace() {
        match bounds.last_mut().filter(|last| last.ends_with(['<', '>', '=', '^', '~'])) {
            Some(operator) => operator.push_str(word),
            None if Version::parse(word).is_ok() => bounds.push(format!("={word}")),
            None => bounds.push(word.to_owned()),
        }
    }
    Some(bounds.join(", ")).filter(|range| VersionReq::parse(range).is_ok())
}
