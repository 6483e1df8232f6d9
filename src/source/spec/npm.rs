//! The spelling of an npm package.

use std::fmt;

use url::Url;

use super::web;

/// A package in an npm registry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NpmPackage {
    pub name: String,
    /// A version, a range or a tag.
    pub version: Option<String>,
    /// `None` is the registry that npm is set up with.
    pub registry: Option<Url>,
}

impl NpmPackage {
    /// Reads `NAME[@VERSION][?registry=URL]`.
    pub(super) fn parse(typed: &str) -> Result<Self, String> {
        let (typed, registry) = typed.split_once("?registry=").map_or((typed, None), |(typed, url)| (typed, Some(url)));
        let (name, version) = match typed.rsplit_once('@').filter(|(name, _)| !name.is_empty()) {
            Some((name, version)) => (name, Some(version.to_owned())),
            None => (typed, None),
        };
        if !is_package_name(name) {
            return Err("expected npm:NAME[@VERSION]".into());
        }
        Ok(Self { name: name.to_owned(), version, registry: registry.map(web::parse_url).transpose()? })
    }
}

/// Whether `name` is `NAME` or `@SCOPE/NAME`.
fn is_package_name(name: &str) -> bool {
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || "-_.".contains(character);
    let is_part = |part: &str| part.starts_with(char::is_alphanumeric) && part.chars().all(is_allowed);
    match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((scope, name)) => is_part(scope) && is_part(name),
        None => is_part(name),
    }
}

impl fmt::Display for NpmPackage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "npm:{}", self.name)?;
        if let Some(version) = &self.version {
            write!(out, "@{version}")?;
        }
        if let Some(registry) = &self.registry {
            write!(out, "?registry={registry}")?;
        }
        Ok(())
    }
}
