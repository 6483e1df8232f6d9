//! Who made a signature, and how a person names those whom they trust. Each is a key or a CI identity.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Build, CiPattern, PublicKey};

/// Who made one signature.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Signer {
    Key(PublicKey),
    Ci(Box<Build>),
}

impl Signer {
    /// How locks, indexes and `--json` spell it: a key's fingerprint, or a repository with its ids.
    pub fn fingerprint(&self) -> String {
        self.publisher().fingerprint()
    }

    /// What trusts this signer and no other.
    pub fn publisher(&self) -> Publisher {
        match self {
            Self::Key(key) => Publisher::Key(*key),
            Self::Ci(build) => Publisher::Ci(build.repository.pattern()),
        }
    }

    pub fn build(&self) -> Option<&Build> {
        if let Self::Ci(build) = self { Some(build) } else { None }
    }

    /// Whether `text`, a fingerprint or a CI identity, names it.
    pub fn is_named_by(&self, text: &str) -> bool {
        match self {
            Self::Key(key) => key.has_fingerprint(text),
            Self::Ci(build) => CiPattern::parse(text).is_ok_and(|pattern| pattern.matches(build)),
        }
    }

    /// Whether `entry`, from a list of revoked signers, holds for it.
    pub fn is_revoked_by(&self, entry: &str) -> bool {
        match self {
            Self::Key(key) => key.has_fingerprint(entry) || PublicKey::parse(entry) == Ok(*key),
            Self::Ci(build) => CiPattern::parse(entry).is_ok_and(|pattern| pattern.catches(build)),
        }
    }

    /// What it is, for a sentence.
    pub fn kind(&self) -> &'static str {
        if matches!(self, Self::Key(_)) { "a key" } else { "a CI identity" }
    }

    /// What it did: "signed by SHA256:…", or "built by github.com/acme/kit, workflow release.yml, at v1.2.0".
    pub fn credit(&self) -> String {
        format!("{} by {self}", if matches!(self, Self::Key(_)) { "signed" } else { "built" })
    }
}

impl fmt::Display for Signer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key) => out.write_str(&key.fingerprint()),
            Self::Ci(build) => build.fmt(out),
        }
    }
}

/// The signers that one entry of a list of trusted ones stands for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Publisher {
    Key(PublicKey),
    Ci(CiPattern),
}

impl Publisher {
    /// Reads a public key or a CI identity.
    pub fn parse(text: &str) -> Result<Self, String> {
        if CiPattern::is_meant(text) {
            CiPattern::parse(text).map(Self::Ci)
        } else {
            PublicKey::parse(text).map(Self::Key)
        }
    }

    pub fn covers(&self, signer: &Signer) -> bool {
        match (self, signer) {
            (Self::Key(trusted), Signer::Key(key)) => trusted == key,
            (Self::Ci(pattern), Signer::Ci(build)) => pattern.matches(build),
            _ => false,
        }
    }

    /// A key's fingerprint, or a CI identity in full.
    pub fn fingerprint(&self) -> String {
        match self {
            Self::Key(key) => key.fingerprint(),
            Self::Ci(pattern) => pattern.to_string(),
        }
    }

    /// Whether `fingerprint` is its own. For a CI identity, the ids may be left out.
    pub fn has_fingerprint(&self, fingerprint: &str) -> bool {
        self.fingerprint() == fingerprint
            || matches!(self, Self::Ci(pattern) if pattern.unpinned().to_string().eq_ignore_ascii_case(fingerprint))
    }
}

impl TryFrom<String> for Publisher {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if CiPattern::is_meant(&text) { CiPattern::parse(&text).map(Self::Ci) } else { text.try_into().map(Self::Key) }
    }
}

impl From<Publisher> for String {
    fn from(publisher: Publisher) -> Self {
        match publisher {
            Publisher::Key(key) => key.into(),
            Publisher::Ci(pattern) => pattern.to_string(),
        }
    }
}
