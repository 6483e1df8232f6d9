//! The record of one verified version of a pack.

use std::collections::BTreeMap;
use std::fmt;

use semver::Version;
use serde::{Deserialize, Serialize};

use super::request::Request;
use crate::bundle::{Build, PublicKey, Repository, Signer};
use crate::manifest::{self, Dependency, Name};
use crate::pack::{Format, Recipe, Selection};
use crate::sys::Digest;

/// Who a pack is from. With its name, this is what makes two releases the same pack.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Identity {
    BuiltIn,
    Key(PublicKey),
    Ci(Box<Repository>),
    /// An unsigned pack is known by its source, without the branch or tag.
    Unsigned(String),
}

impl Identity {
    pub fn of(signer: &Signer) -> Self {
        match signer {
            Signer::Key(key) => Self::Key(*key),
            Signer::Ci(build) => Self::Ci(build.repository.clone().into()),
        }
    }

    /// Whether it rests on a signature.
    pub fn is_signer(&self) -> bool {
        matches!(self, Self::Key(_) | Self::Ci(_))
    }

    /// How locks and `--json` spell it.
    pub fn fingerprint(&self) -> String {
        match self {
            Self::BuiltIn => "built-in".to_owned(),
            Self::Key(key) => key.fingerprint(),
            Self::Ci(repository) => repository.pattern().to_string(),
            Self::Unsigned(_) => "unsigned".to_owned(),
        }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn => out.write_str("built in"),
            Self::Key(key) => out.write_str(&key.fingerprint()),
            Self::Ci(repository) => repository.fmt(out),
            Self::Unsigned(_) => out.write_str("unsigned"),
        }
    }
}

/// One verified version of a pack.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    /// Its name here, which `--as` can make differ from `declared_name`.
    pub name: Name,
    pub declared_name: Name,
    pub version: Version,
    pub digest: Digest,
    pub identity: Identity,
    /// The trusted counter-signer on whose word it was installed, if its publisher is not trusted.
    pub vouched_by: Option<Signer>,
    /// The run that signed it, if its identity is a repository's CI.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build: Option<Box<Build>>,
    /// The run that built the npm package that it came from, by that package's provenance.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Box<Build>>,
    pub source: String,
    pub commit: Option<String>,
    /// Everyone else whose signature it came with.
    pub counter_signers: Vec<Signer>,
    pub format: Format,
    /// The generation of the importer whose reading of the files was approved.
    #[serde(default)]
    pub importer: u32,
    pub recipe: Recipe,
    /// Its dependencies, kept here so that no pack need be read to follow them.
    pub needs: BTreeMap<String, Dependency>,
    /// What the user asked for, which an update follows. Each use has its own.
    pub request: Request,
    /// The components that were chosen. Each use has its own.
    pub selection: Selection,
}

impl Release {
    /// The signer that its identity stands for.
    pub fn signer(&self) -> Option<Signer> {
        if let Identity::Key(key) = self.identity { Some(Signer::Key(key)) } else { self.build.clone().map(Signer::Ci) }
    }

    /// The signers on whose word it was installed. Revoking any of them revokes it.
    pub fn guarantors(&self) -> impl Iterator<Item = Signer> {
        self.signer().into_iter().chain(self.vouched_by.clone())
    }

    /// Everyone who has signed it.
    pub fn signers(&self) -> impl Iterator<Item = Signer> {
        self.guarantors().chain(self.counter_signers.iter().cloned())
    }

    /// Whether both are releases of one pack. Two packs of one signer differ in name and source, whatever `--as` says.
    pub fn is_same_pack(&self, other: &Self) -> bool {
        let is_renamed = || matches!(self.identity, Identity::Unsigned(_)) || self.source == other.source;
        self.identity == other.identity && (self.declared_name == other.declared_name || is_renamed())
    }

    /// Whether both are the same files, under the same name, from the same publisher.
    pub fn is_same(&self, other: &Self) -> bool {
        (&self.name, self.digest, &self.identity) == (&other.name, other.digest, &other.identity)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&manifest::versioned(&self.name, &self.version))
    }
}
