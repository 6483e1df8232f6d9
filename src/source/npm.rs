//! A package from an npm registry, as some marketplaces name. Nothing in it is run.

use std::io::Read;
use std::path::Path;

use base64::Engine;
use semver::{Version, VersionReq};
use serde_json::Value;
use sha2::Digest as _;
use url::Url;

use super::spec::NpmPackage;
use super::{Fetcher, download, tarball};
use crate::bundle::{Listing, MAX_TOTAL_BYTES};
use crate::error::{Code, Error, Result};
use crate::process;
use crate::sys::Env;

/// The limit for the registry's list of a package's versions.
const MAX_METADATA_BYTES: u64 = 128 << 20;

/// The files, and the package with its exact version.
pub fn fetch(fetcher: &Fetcher<'_>, package: &NpmPackage) -> Result<(Listing, NpmPackage)> {
    let registry = registry_of(package, fetcher.env)?;
    let address = Url::parse(&format!("{}/{}", registry.trim_end_matches('/'), package.name.replace('/', "%2f")))?;
    let metadata: Value = serde_json::from_slice(&fetcher.download(&address, MAX_METADATA_BYTES)?)
        .map_err(|_| Error::new(Code::Source, "the registry's answer is not JSON"))?;
    let wanted = package.version.as_deref().unwrap_or("latest");
    let missing = || Error::new(Code::NotFound, format!("the registry has no version `{wanted}` of {}", package.name));
    let version = exact_version(&metadata, wanted).ok_or_else(missing)?;
    tracing::debug!(package = package.name, wanted, version, "chose a version");

    let published = &metadata["versions"][&version]["dist"];
    let tarball = address.join(published["tarball"].as_str().ok_or_else(missing)?)?;
    let checksum = published["integrity"].as_str().and_then(|integrity| integrity.strip_prefix("sha512-"));
    let check = |file: &Path| checksum.map_or(Ok(()), |expected| check_sha512(file, expected));
    let file = download::fetch(fetcher, &tarball, MAX_TOTAL_BYTES, check)?;
    Ok((tarball::open_gzipped(&file)?.without_top_folder()?, NpmPackage { version: Some(version), ..package.clone() }))
}

/// The registry that the source names, else the environment's, else npm's.
fn registry_of(package: &NpmPackage, env: &Env) -> Result<String> {
    let configured = || env.var("npm_config_registry").or(env.var("NPM_CONFIG_REGISTRY")).map(str::to_owned);
    package.registry.as_ref().map(Url::to_string).or_else(configured).or_else(ask_npm).ok_or_else(|| {
        Error::new(Code::Source, "no npm registry is known").hint("install npm, or set npm_config_registry")
    })
}

/// The version that `wanted` means, which is a version, a tag or a range.
fn exact_version(metadata: &Value, wanted: &str) -> Option<String> {
    if Version::parse(wanted).is_ok() {
        return Some(wanted.to_owned());
    }
    if let Some(tagged) = metadata["dist-tags"][wanted].as_str() {
        return Some(tagged.to_owned());
    }
    let range = VersionReq::parse(wanted).ok()?;
    let versions = metadata["versions"].as_object()?.keys().filter_map(|version| Version::parse(version).ok());
    versions.filter(|version| range.matches(version)).max().map(|version| version.to_string())
}

/// Fails unless the file's SHA-512 is `expected`, which is in base64.
fn check_sha512(path: &Path, expected: &str) -> Result<()> {
    let mut file = fs_err::File::open(path)?;
    let (mut hasher, mut chunk) = (sha2::Sha512::new(), vec![0; 64 << 10]);
    while let count @ 1.. = file.read(&mut chunk)? {
        hasher.update(&chunk[..count]);
    }
    if base64::engine::general_purpose::STANDARD.encode(hasher.finalize()) != expected {
        return Err(Error::new(Code::DigestMismatch, "the package does not match the registry's checksum"));
    }
    Ok(())
}

/// Asks npm for its registry. It runs outside any project, so that a repository's `.npmrc` has no say.
fn ask_npm() -> Option<String> {
    let mut npm = process::command("npm");
    let said =
        process::output(npm.args(["config", "get", "registry"]).current_dir(std::path::MAIN_SEPARATOR_STR)).ok()?;
    said.status.success().then(|| String::from_utf8_lossy(&said.stdout).trim().to_owned())
}
