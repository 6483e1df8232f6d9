//! A remote's refs, and what a source's `#ref` means among them.

use std::collections::BTreeMap;

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, Result};
use crate::files::stored::Stored;
use crate::source::GitSpec;
use crate::text;

const SHA1_LENGTH: usize = 40;
const SHA256_LENGTH: usize = 64;
const SHORTEST_ID_LENGTH: usize = 7;

/// Whether `id` is as long as a whole object id.
pub fn is_full_id(id: &str) -> bool {
    [SHA1_LENGTH, SHA256_LENGTH].contains(&id.len())
}

pub fn is_sha256(id: &str) -> bool {
    id.len() == SHA256_LENGTH
}

/// Full ref names, and `HEAD`, to commit ids.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Refs(pub BTreeMap<String, String>);

impl Stored for Refs {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "delete the file";
}

/// What a source's ref names.
#[derive(Debug)]
pub enum Target {
    Ref {
        name: String,
        commit: String,
    },
    /// A whole or abbreviated id.
    Commit(String),
}

impl Target {
    /// The commit's id, which may be abbreviated.
    pub fn commit(&self) -> &str {
        let (Self::Ref { commit, .. } | Self::Commit(commit)) = self;
        commit
    }
}

impl Refs {
    /// What `spec`'s ref names. If the ref ends in a folder, that part moves to `spec.folder`.
    pub fn resolve(&self, spec: &mut GitSpec) -> Result<Target> {
        let Some(reference) = spec.reference.clone() else {
            return self.named("HEAD").ok_or_else(|| {
                Error::new(Code::NotFound, "the repository has no default branch")
                    .hint("name a branch or tag after `#`")
            });
        };
        let mut ends = vec![reference.len()];
        if spec.reference_runs_on {
            ends.extend(reference.rmatch_indices('/').map(|(end, _)| end));
        }
        let found = ends.into_iter().find_map(|end| Some((end, self.find(&reference[..end])?)));
        let Some((end, target)) = found else {
            let error = Error::new(Code::NotFound, format!("the repository has no branch or tag `{reference}`"));
            let short = self.0.keys().filter_map(|name| name.splitn(3, '/').nth(2));
            return Err(match text::nearest(&reference, short) {
                Some(near) => error.hint(format!("did you mean `{near}`?")),
                None => error.hint("leave the ref out for the default branch"),
            });
        };
        if std::mem::take(&mut spec.reference_runs_on) {
            spec.folder = reference[end..].trim_start_matches('/').to_owned();
            spec.reference = Some(reference[..end].to_owned());
        }
        Ok(target)
    }

    fn find(&self, reference: &str) -> Option<Target> {
        let is_id = (SHORTEST_ID_LENGTH..=SHA256_LENGTH).contains(&reference.len())
            && reference.bytes().all(|byte| byte.is_ascii_hexdigit());
        let commit = is_id.then(|| Target::Commit(reference.to_ascii_lowercase()));
        // A branch named like a whole id must not stand in for the pinned commit.
        if is_id && is_full_id(reference) {
            return commit;
        }
        ["", "refs/tags/", "refs/heads/"]
            .iter()
            .find_map(|prefix| self.named(&format!("{prefix}{reference}")))
            .or(commit)
    }

    /// The ref with this full name.
    pub fn named(&self, name: &str) -> Option<Target> {
        Some(Target::Ref { name: name.to_owned(), commit: self.0.get(name)?.clone() })
    }

    /// A branch that is where `HEAD` is.
    pub fn default_branch(&self) -> Option<&str> {
        let at_head = self.0.iter().filter(|(_, commit)| Some(*commit) == self.0.get("HEAD"));
        let branches = at_head.filter_map(|(name, _)| name.strip_prefix("refs/heads/"));
        branches.min_by_key(|branch| !matches!(*branch, "main" | "master"))
    }

    /// The version tags, newest first: a monorepo's `FOLDER-v1.2.0`, or if it has none, `v1.2.0` and `1.2.0`.
    pub fn version_tags(&self, folder: &str) -> Vec<VersionTag> {
        let own_name = folder.rsplit('/').next().unwrap_or_default();
        let read = |tag: &str| {
            let own = [folder, own_name]
                .into_iter()
                .filter(|name| !name.is_empty())
                .find_map(|name| Some(tag.strip_prefix(name)?.strip_prefix(['-', '/', '@'])?.trim_start_matches('-')));
            let version = Version::parse(own.unwrap_or(tag).trim_start_matches('v')).ok()?;
            Some((own.is_some(), VersionTag { version, name: tag.to_owned() }))
        };
        let tags: Vec<_> = self.0.keys().filter_map(|name| read(name.strip_prefix("refs/tags/")?)).collect();
        let has_own = tags.iter().any(|(is_own, _)| *is_own);
        let mut tags: Vec<_> = tags.into_iter().filter(|(is_own, _)| *is_own == has_own).map(|(_, tag)| tag).collect();
        tags.sort_by(|a, b| b.version.cmp(&a.version));
        tags
    }
}

/// A tag that names a version.
#[derive(Clone, Debug)]
pub struct VersionTag {
    pub version: Version,
    pub name: String,
}
