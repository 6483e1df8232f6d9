//! A package from an npm registry, found and checked as npm would. Nothing in it is run.

mod checksum;
mod config;
mod provenance;
mod versions;

use serde_json::Value;
use url::Url;

use self::config::Config;
use super::spec::Package;
use super::{Fetcher, download, tarball};
use crate::bundle::{Build, Listing, MAX_TOTAL_BYTES};
use crate::error::{Code, Error, Result};

/// The limit for the registry's list of a package's versions.
const MAX_METADATA_BYTES: u64 = 128 << 20;

/// The files, the package with its exact version, and who built it.
pub fn fetch(fetcher: &Fetcher<'_>, package: &Package) -> Result<(Listing, Package, Option<Box<Build>>)> {
    let (config, registry) = Config::for_package(fetcher.env, package)?;
    let authorize = |url: &Url| config.authorization(&registry, url);
    let advise = |error: Error| match error.code {
        Code::AccessDenied => Error { hints: vec!["log in to that registry with `npm login`".into()], ..error },
        _ => error,
    };
    let address = registry.join(&package.name.replace('/', "%2f"))?;
    let metadata = download::fetch_authorized(fetcher, &address, MAX_METADATA_BYTES, &authorize, &|_| Ok(()));
    let metadata: Value = serde_json::from_slice(&fs_err::read(metadata.map_err(advise)?)?)
        .map_err(|_| Error::new(Code::Source, "the registry's answer is not JSON"))?;
    let wanted = package.version.as_deref().unwrap_or("*");
    let missing = || Error::new(Code::NotFound, format!("the registry has no version `{wanted}` of {}", package.name));
    let version = versions::pick(&metadata, wanted).ok_or_else(missing)?.to_owned();
    tracing::debug!(package = package.name, wanted, version, "chose a version");

    let published = &metadata["versions"][&version]["dist"];
    let tarball = address.join(published["tarball"].as_str().ok_or_else(missing)?)?;
    let file = download::fetch_authorized(fetcher, &tarball, MAX_TOTAL_BYTES, &authorize, &|file| {
        checksum::check(file, published)
    });
    let file = file.map_err(advise)?;
    let listing = tarball::open_gzipped(&file)?.without_top_folder()?;
    let release = format!("{}@{version}", package.name);
    // Whoever can spoil the provenance can also leave it out, so both count as having none.
    let provenance = published["attestations"]["url"].as_str().and_then(|listed| {
        let found = provenance::verify(fetcher, &registry, listed, &authorize, &release, &file);
        let warn = |why: &Error| fetcher.progress.warn(&format!("the provenance of {release} is not shown: {why}"));
        found.inspect_err(warn).ok().map(Box::new)
    });
    Ok((listing, Package { version: Some(version), ..package.clone() }, provenance))
}
