//! Matching versions to ranges.

use semver::{Version, VersionReq};

use crate::error::{Code, Error};
use crate::text;

const MAX_SHOWN: usize = 10;

/// Whether `version` is within every one of `ranges`.
pub fn fits(version: &Version, ranges: &[VersionReq]) -> bool {
    ranges.iter().all(|range| range.matches(version))
}

/// The error for when none of the versions that were `found` fits.
pub fn no_version(name: &str, ranges: &[VersionReq], found: impl Iterator<Item = Version>) -> Error {
    let found = text::join(found.filter(|version| crate::manifest::declared(version).is_some()).take(MAX_SHOWN), ", ");
    let error = Error::new(Code::NoVersion, format!("no version of {name} matches {}", text::join(ranges, " and ")));
    if found.is_empty() { error } else { error.cause(format!("it has: {found}")) }
}
