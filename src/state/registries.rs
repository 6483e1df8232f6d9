//! The registries that the user has added.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::bundle::{CiPattern, PublicKey, Signer};
use crate::manifest::Name;
use crate::sys::Digest;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Registry {
    pub name: Name,
    pub source: String,
    /// The key that signs its index. Other tools' registries have none.
    pub key: Option<PublicKey>,
    /// The highest serial that its index has had. An older index is refused.
    pub serial: u64,
}

impl Registry {
    /// Whether both are the same registry, whatever their serials.
    pub fn is_same(&self, other: &Self) -> bool {
        (&self.name, &self.source, self.key) == (&other.name, &other.source, other.key)
    }
}

/// The keys and versions that a registry says must not be used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Revocations {
    /// The fingerprints of keys, and CI identities.
    pub keys: BTreeSet<String>,
    pub digests: BTreeSet<Digest>,
}

impl Revocations {
    /// Whether the signer with this `fingerprint` is listed.
    pub fn has_signer(&self, fingerprint: &str) -> bool {
        let signer =
            CiPattern::parse(fingerprint).ok().and_then(CiPattern::into_build).map(|build| Signer::Ci(build.into()));
        self.keys
            .iter()
            .any(|entry| entry == fingerprint || signer.as_ref().is_some_and(|signer| signer.is_revoked_by(entry)))
    }
}
