//! Sources that are one MCP server and have no `pack.json`. Each is given one, and is then a pack like any other.
//!
//! Locks hold the digest of what is written here, so the same source must always give the same bytes.

mod inputs;
mod launchers;
pub mod mcpb;
pub mod npm;
pub mod pypi;
pub mod registry;
mod registry_entry;

use super::spec::{Inline, Package};
use crate::bundle::Listing;
use crate::error::{Code, Error, Result};
use crate::manifest::{self, FILE_NAME, Manifest, Name, Server};
use crate::text;

pub fn inline(inline: &Inline) -> Result<Listing> {
    let mut manifest = inline.manifest.clone();
    if manifest["version"].is_null() {
        manifest["version"] = "0.0.0".into();
    }
    Ok(Listing::in_memory(Vec::new())?.with_file(FILE_NAME, serde_json::to_vec_pretty(&manifest)?))
}

fn malformed(why: impl Into<String>) -> Error {
    Error::new(Code::InvalidPack, why).hint("tell the server's publisher; `pack mcp add` takes any command or URL")
}

/// A manifest with no server yet, for the package `name`.
fn manifest_for(name: &str, version: &str, description: Option<&str>) -> Result<Manifest> {
    let numbers = version.split(|mark: char| !mark.is_ascii_digit() && mark != '.').next().unwrap_or_default();
    let numbers = text::join(numbers.split('.').map_while(|number| number.parse::<u64>().ok()).take(3), ".");
    let version = manifest::loose_version(version).or_else(|| manifest::loose_version(&numbers));
    Ok(Manifest {
        name: short_name(name).ok_or_else(|| malformed("no name can be made of its own"))?.to_string(),
        version: Some(version.map_or("0.0.0".to_owned(), |version| version.to_string())),
        description: description.map(|said| text::shorten(said, 300).into_owned()),
        ..Manifest::default()
    })
}

/// A package's name without its scope, unless too little would be left. It is in the name of each tool.
fn short_name(name: &str) -> Option<Name> {
    let without_extras = name.split('[').next()?;
    let (scope, own) = without_extras.rsplit_once('/').unwrap_or(("", without_extras));
    let is_generic = own.split(['-', '_']).all(|word| ["mcp", "server"].contains(&word));
    Name::slug(&if is_generic { format!("{}-{own}", scope.rsplit('.').next()?) } else { own.to_owned() })
}

/// Adds to a package's `server` the arguments and variables that the user has given it.
fn add_launch(package: &Package, manifest: &mut Manifest, server: &mut Server) -> Result<()> {
    let Some(launch) = &package.launch else { return Ok(()) };
    let given: Manifest = serde_json::from_str(launch)
        .map_err(|why| Error::new(Code::Source, "what follows `?with=` is not a manifest").cause(why))?;
    for own in given.mcp.into_values() {
        server.args.extend(own.args);
        server.env.extend(own.env);
    }
    (manifest.secrets, manifest.options) = (given.secrets, given.options);
    Ok(())
}

/// `files` as the pack of `server`, which takes the pack's name.
fn pack_of(files: Option<Listing>, mut manifest: Manifest, server: Server) -> Result<Listing> {
    manifest::check_server(&manifest, &manifest.name, &server).map_err(malformed)?;
    manifest.mcp.insert(manifest.name.clone(), server);
    let files = files.map_or_else(|| Listing::in_memory(Vec::new()), Ok)?;
    Ok(files.with_file(FILE_NAME, serde_json::to_vec_pretty(&manifest.to_short_json()?)?))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_package_gets_a_short_name_and_a_semantic_version() {
        let cases = [
            ("@acme/server-files", "1.2.3-rc.1", "server-files 1.2.3-rc.1"),
            ("@acme/mcp", "v2", "acme-mcp 2.0.0"),
            ("io.github.acme/mcp-server", "2026.01.05.1", "acme-mcp-server 2026.1.5"),
            ("Acme_Tools[all]", "0.6rc1", "acme-tools 0.6.0"),
            ("acme", "nightly", "acme 0.0.0"),
        ];
        for (name, version, expected) in cases {
            let manifest = super::manifest_for(name, version, None).unwrap();
            assert_eq!(format!("{} {}", manifest.name, manifest.version.unwrap()), expected);
        }
    }
}
