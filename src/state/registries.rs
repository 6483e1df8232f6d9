//! The registries that the user has added.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::bundle::PublicKey;
use crate::manifest::Name;
use crate::sys::Digest;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Registry {
    pub name: Name,
    pub source: String,
    /// The key that signs its index. Other tools' registries have none.
    pub key: Option<PublicKey>,
    /// The highest that its index has had.
    pub serial: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Revocations {
    /// Fingerprints.
    pub keys: BTreeSet<String>,
    pub digests: BTreeSet<Digest>,
}
