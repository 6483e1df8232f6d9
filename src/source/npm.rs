//! A package from an npm registry, as some marketplaces name. Nothing in it is run.

use base64::Engine;
use semver::{Version, VersionReq};
use sha2::Digest as _;
use url::Url;

use super::{Fetcher, tarball};
use crate::bundle::Listing;
use crate::error::{Code, Error, Result};
use crate::process;
use crate::sys::json;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Package {
    pub name: String,
    /// A version, a range or a tag.
    pub version: Option<String>,
    pub registry: Option<Url>,
}

impl Package {
    /// `NAME[@VERSION][?registry=URL]`.
    pub(super) fn parse(typed: &str) -> Result<Self, String> {
        let (typed, registry) = typed.split_once("?registry=").map_or((typed, None), |(typed, url)| (typed, Some(url)));
        let (name, version) = match typed.rsplit_once('@').filter(|(name, _)| !name.is_empty()) {
            Some((name, version)) => (name, Some(version.to_owned())),
            None => (typed, None),
        };
        let is_part = |part: &str| {
            part.starts_with(char::is_alphanumeric)
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if !name
            .strip_prefix('@')
            .and_then(|scoped| scoped.split_once('/'))
            .map_or(is_part(name), |(scope, name)| is_part(scope) && is_part(name))
        {
            return Err("expected npm:NAME[@VERSION]".into());
        }
        Ok(Self { name: name.to_owned(), version, registry: registry.map(super::spec::web_url).transpose()? })
    }
}

/// The files, and the package with its exact version.
pub fn fetch(fetcher: &Fetcher<'_>, package: &Package) -> Result<(Listing, Package)> {
    let configured = || {
        ["npm_config_registry", "NPM_CONFIG_REGISTRY"]
            .into_iter()
            .find_map(|name| fetcher.env.var(name))
            .map(str::to_owned)
    };
    let registry =
        package.registry.as_ref().map(Url::to_string).or_else(configured).or_else(ask_npm).ok_or_else(|| {
            Error::new(Code::Source, "no npm registry is known").hint("install npm, or set npm_config_registry")
        })?;
    let address = Url::parse(&format!("{}/{}", registry.trim_end_matches('/'), package.name.replace('/', "%2f")))?;
    let text = String::from_utf8_lossy(&fetcher.download(&address, 128 << 20)?).into_owned();
    let about = json::value(&text).map_err(|_| Error::new(Code::Source, "the registry's answer is not JSON"))?;
    let wanted = package.version.as_deref().unwrap_or("latest");
    let in_range = || {
        let range = VersionReq::parse(wanted).ok()?;
        let versions = about["versions"].as_object()?.keys().filter_map(|version| Version::parse(version).ok());
        versions.filter(|version| range.matches(version)).max().map(|version| version.to_string())
    };
    let exact =
        Version::parse(wanted).is_ok().then_some(wanted).or(about["dist-tags"][wanted].as_str()).map(str::to_owned);
    let version = exact.or_else(in_range).unwrap_or_default();
    let published = &about["versions"][&version]["dist"];
    let missing = || Error::new(Code::NotFound, format!("the registry has no version `{wanted}` of {}", package.name));
    let check = |file: &std::path::Path| {
        let Some(expected) = published["integrity"].as_str().and_then(|integrity| integrity.strip_prefix("sha512-"))
        else {
            return Ok(());
        };
        let (mut file, mut hasher, mut chunk) = (fs_err::File::open(file)?, sha2::Sha512::new(), vec![0; 64 << 10]);
        while let count @ 1.. = std::io::Read::read(&mut file, &mut chunk)? {
            hasher.update(&chunk[..count]);
        }
        let mismatch = || Error::new(Code::DigestMismatch, "the package does not match the registry's checksum");
        (base64::engine::general_purpose::STANDARD.encode(hasher.finalize()) == expected)
            .then_some(())
            .ok_or_else(mismatch)
    };
    let tarball = address.join(published["tarball"].as_str().ok_or_else(missing)?)?;
    let file = super::download::fetch(fetcher, &tarball, crate::bundle::MAX_TOTAL_BYTES, check)?;
    Ok((tarball::open_gzipped(&file)?.without_top_folder()?, Package { version: Some(version), ..package.clone() }))
}

/// From outside any project, whose `.npmrc` is no file of the user's.
fn ask_npm() -> Option<String> {
    let mut npm = process::command("npm");
    let said =
        process::output(npm.args(["config", "get", "registry"]).current_dir(std::path::MAIN_SEPARATOR_STR)).ok()?;
    said.status.success().then(|| String::from_utf8_lossy(&said.stdout).trim().to_owned())
}
