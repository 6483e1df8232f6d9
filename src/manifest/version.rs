//! Packs' versions. A pack that has none is recorded as 0.0.0, which no message should pass off as its own.

use std::fmt::Display;

use semver::Version;

/// `version`, unless it stands for having none.
pub fn declared(version: &Version) -> Option<&Version> {
    Some(version).filter(|version| **version != Version::new(0, 0, 0))
}

/// A pack's name, with its version if it has one.
pub fn versioned(name: impl Display, version: &Version) -> String {
    declared(version).map_or_else(|| name.to_string(), |version| format!("{name} {version}"))
}

/// The version that ends a tag such as `v1.2.0` or `kit-v1.2.0`.
pub fn version_in_tag(tag: &str) -> Option<Version> {
    let mut starts = tag.match_indices(['v', '/', '-', '@']).map(|(at, _)| at + 1);
    tag.parse().ok().or_else(|| starts.find_map(|start| tag[start..].parse().ok()))
}

/// Reads a version that may have a `v` or lack parts: `v1.2` is 1.2.0.
pub fn loose_version(text: &str) -> Option<Version> {
    let text = text.trim_start_matches('v');
    ["", ".0", ".0.0"].iter().find_map(|padding| Version::parse(&format!("{text}{padding}")).ok())
}
