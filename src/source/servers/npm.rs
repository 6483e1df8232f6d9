//! An npm package that is an MCP server.

use serde_json::Value;
use strum::IntoEnumIterator;

use super::{add_launch, launchers, manifest_for, pack_of};
use crate::bundle::Listing;
use crate::error::Result;
use crate::manifest::MAX_BYTES;
use crate::pack::{Format, SKILL_FILE};
use crate::source::{Fetcher, Package};
use crate::sys::json;
use crate::text;

/// The pack that the `files` of `package` make: themselves if they are one, and else the server that they hold.
pub fn pack(fetcher: &Fetcher<'_>, files: Listing, package: &Package) -> Result<Listing> {
    let about = files.read("package.json", MAX_BYTES).ok().flatten();
    let about = about.and_then(|bytes| json::value(&text::decode_lossy(&bytes)).ok()).unwrap_or_default();
    if package.launch.is_none() && !is_server(&about) {
        return Ok(files);
    } else if package.launch.is_none() && files.paths().any(is_content) {
        let name = &package.name;
        fetcher
            .progress
            .warn(&format!("{name} may be a server too; `pack add npm:{name} --server` takes that instead"));
        return Ok(files);
    }
    let own_name = package.name.rsplit('/').next().unwrap_or_default();
    let programs: Vec<_> = match &about["bin"] {
        Value::String(_) => vec![own_name],
        listed => listed.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect(),
    };
    let program = launchers::choose(&package.name, &programs, "npx -y --package PACKAGE PROGRAM")?;
    let (version, named) = (package.version.as_deref().unwrap_or_default(), (programs.len() > 1).then_some(program));
    let mut manifest = manifest_for(&package.name, version, about["description"].as_str())?;
    let mut server = launchers::npx(&package.name, version, named, package.registry.as_ref(), Vec::new());
    add_launch(package, &mut manifest, &mut server)?;
    pack_of(None, manifest, server)
}

/// Whether a `package.json` has a program, and speaks of MCP.
fn is_server(about: &Value) -> bool {
    let said = ["name", "description", "keywords", "bin", "dependencies"].map(|key| about[key].to_string());
    let said = said.concat().to_lowercase().replace([' ', '-'], "");
    !about["bin"].is_null()
        && (about["mcpName"].is_string() || said.contains("mcp") || said.contains("modelcontextprotocol"))
}

/// Whether a package with this file is read as a pack, a plugin or a folder of skills.
fn is_content(path: &str) -> bool {
    let is_manifest =
        Format::iter().any(|format| format.manifest() == path) || path.ends_with("-plugin/marketplace.json");
    let is_prompt = ["commands/", "agents/"].iter().any(|folder| path.starts_with(folder)) && path.ends_with(".md");
    let is_skill = path.rsplit('/').next() == Some(SKILL_FILE) && !path.contains("node_modules/");
    is_manifest || is_prompt || is_skill || [".mcp.json", "hooks/hooks.json"].contains(&path)
}
