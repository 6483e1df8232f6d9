//! `packs.lock`: the exact bytes and signer of every listed pack, and of what those need.

use std::collections::BTreeMap;
use std::path::Path;

use semver::Version;
use serde::{Deserialize, Serialize};

use super::spell;
use crate::error::{Code, Error, Result};
use crate::manifest::{Name, declared};
use crate::pack::{Format, Recipe};
use crate::state::{Release, Request};
use crate::sys::Digest;
use crate::text;

const HEADER: &str = "# Written by `pack`. Commit it, and do not edit it.\nformat = 1\n";

/// One pack in the lock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Locked {
    pub version: Version,
    /// The source that was asked for, if that is not the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pick: Option<String>,
    pub source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub folder: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<Format>,
    /// What a marketplace says of it, as JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<String>,
    pub digest: Digest,
    /// A key's fingerprint, a CI identity with its ids, `built-in` or `unsigned`.
    pub signer: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<String>,
}

impl Locked {
    pub fn of(release: &Release, root: &Path) -> Self {
        let (source, requested) = (spell(&release.source, root), spell(&release.request.source, root));
        Self {
            version: release.version.clone(),
            requested: Some(requested).filter(|requested| *requested != source),
            pick: release.request.pick.clone(),
            source,
            commit: release.commit.clone(),
            folder: release.recipe.folder.clone(),
            format: release.recipe.format,
            entry: release.recipe.entry.as_ref().map(ToString::to_string),
            digest: release.digest,
            signer: release.identity.fingerprint(),
            dependencies: release.needs.keys().cloned().collect(),
        }
    }

    pub fn recipe(&self) -> Result<Recipe> {
        Ok(Recipe {
            folder: self.folder.clone(),
            format: self.format,
            entry: self.entry.as_deref().map(serde_json::from_str).transpose()?,
        })
    }

    pub fn request(&self, root: &Path) -> Result<Request> {
        Ok(Request {
            pick: self.pick.clone(),
            ..Request::written(self.requested.as_ref().unwrap_or(&self.source), root)?
        })
    }

    /// Whether it is still an answer to what `packs.toml` asks.
    pub fn answers(&self, request: &Request, root: &Path) -> bool {
        let (asked, locked) = (spell(&request.source, root), self.requested.as_ref().unwrap_or(&self.source));
        let is_same = asked == *locked || (request.registry_name().is_some() && locked.ends_with(&format!("/{asked}")));
        let is_in_range = |range: &semver::VersionReq| {
            range.matches(&self.version) || (declared(&self.version).is_none() && self.source.contains('#'))
        };
        is_same
            && request.range.as_ref().is_none_or(is_in_range)
            && (request.pick.is_none() || request.pick == self.pick)
            && (request.format.is_none() || request.format == self.format)
    }

    pub fn is_of(&self, release: &Release) -> bool {
        // Of a release with several signers, teammates may each go by another.
        let has_signer = || release.signers().any(|signer| signer.is_named_by(&self.signer));
        self.digest == release.digest && (self.signer == release.identity.fingerprint() || has_signer())
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LockFile {
    /// `read_toml` checks it.
    #[serde(rename = "format", skip_serializing)]
    _format: Option<u32>,
    packs: BTreeMap<Name, Locked>,
}

/// Reads a lock, and says whether it has a merge conflict. Of a conflict it takes both sides, and the higher version of each pack.
pub fn parse(name: &str, bytes: &[u8]) -> Result<(BTreeMap<Name, Locked>, bool)> {
    let read = |bytes: &[u8]| {
        let with_hint = |error: Error| Error {
            code: Code::MalformedLock,
            hints: vec!["restore it from git, or delete it and run `pack install`".into()],
            ..error
        };
        crate::state::read_toml::<LockFile>(name, bytes)
            .map(|(written, _)| written.packs)
            .map_err(|error| if error.code == Code::NewerFormat { error } else { with_hint(error) })
    };
    let whole = text::decode(name, bytes).map_err(|error| error.code(Code::MalformedConfig))?;
    if !text::conflict::has_conflict(whole.as_bytes()) {
        return read(bytes).map(|packs| (packs, false));
    }
    let sides = text::conflict::sides(&whole);
    let mut packs = read(sides.ours.as_bytes())?;
    for (name, theirs) in read(sides.theirs.as_bytes())? {
        if packs.get(&name).is_none_or(|ours| ours.version < theirs.version) {
            packs.insert(name, theirs);
        }
    }
    Ok((packs, true))
}

/// Writes a lock: one table for each pack, sorted, with nothing that counts or sums the others: so unrelated changes merge.
pub fn render(packs: BTreeMap<Name, Locked>) -> Result<String> {
    Ok(format!("{HEADER}\n{}", toml::to_string(&LockFile { _format: None, packs })?))
}
