//! Whose signatures count.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::policy::Policy;
use super::registries::Revocations;
use super::{Config, Identity, Release};
use crate::bundle::PublicKey;
use crate::error::{Code, Error, Result};
use crate::sys::Digest;
use crate::text;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trust {
    pub keys: Vec<TrustedKey>,
    /// The fingerprints of the keys that the user has revoked. The list only grows.
    pub revoked: Vec<String>,
    pub revoked_packs: BTreeSet<Digest>,
    /// What each registry has revoked.
    pub withdrawn: BTreeMap<String, Revocations>,
    /// The machine's policy, which is read with the state and not stored in it.
    #[serde(skip)]
    pub policy: Policy,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrustedKey {
    pub name: String,
    pub key: PublicKey,
    /// Patterns of the pack names that it may sign. None means any.
    pub packs: Vec<String>,
}

impl Trust {
    pub fn is_revoked(&self, key: &PublicKey) -> bool {
        self.is_revoked_here(key)
            || self.withdrawn.values().any(|by| !by.keys.is_empty() && by.keys.contains(&key.fingerprint()))
    }

    /// Whether the user or the policy has revoked `key`. A registry does not count here.
    pub fn is_revoked_here(&self, key: &PublicKey) -> bool {
        (!self.revoked.is_empty() && self.revoked.contains(&key.fingerprint())) || self.policy.revokes(key)
    }

    /// Fails if the release may not run: it or a key that it rests on is revoked, or the policy forbids it.
    pub fn refuse_revoked(&self, release: &Release) -> Result<()> {
        let withdraws =
            |by: &Revocations| by.digests.contains(&release.digest) && release.identity != Identity::BuiltIn;
        let why = if let Some(key) = release.keys().find(|key| self.is_revoked(key)) {
            format!("is signed by a key that {}", self.who_revoked(&key))
        } else if self.revoked_packs.contains(&release.digest) {
            "is a version that you have revoked".to_owned()
        } else if let Some((registry, _)) = self.withdrawn.iter().find(|(_, by)| withdraws(by)) {
            format!("is a version that the registry {registry} has revoked")
        } else {
            return self.policy.refuse(release);
        };
        let name = &release.name;
        Err(Error::new(Code::Revoked, format!("{release} {why}"))
            .hint(format!("take another with `pack update {name}`, or run `pack remove {name} --everywhere`")))
    }

    /// Completes the sentence "It is signed by a key that …".
    pub fn who_revoked(&self, key: &PublicKey) -> String {
        match self.withdrawn.iter().find(|(_, by)| by.keys.contains(&key.fingerprint())) {
            Some((registry, _)) => format!("the registry {registry} has revoked"),
            None if self.policy.revokes(key) => "the policy has revoked".to_owned(),
            None => "you have revoked".to_owned(),
        }
    }

    /// Whether `key` is trusted to sign the pack named `pack`.
    pub fn allows(&self, config: &Config, key: &PublicKey, pack: &str) -> bool {
        let covers = |trusted: &TrustedKey| {
            trusted.packs.is_empty() || trusted.packs.iter().any(|pattern| text::is_like(pack, pattern))
        };
        !self.is_revoked(key)
            && (config.trusted_publishers.contains(key)
                || self.policy.trusted_keys().any(|trusted| trusted == key)
                || self.keys.iter().any(|trusted| trusted.key == *key && covers(trusted)))
    }

    /// Trusts `key` for the one pack that it was accepted with.
    pub fn accept(&mut self, key: PublicKey, pack: &str) {
        let accepted = TrustedKey { name: pack.to_owned(), key, packs: vec![pack.to_owned()] };
        if !self.keys.contains(&accepted) {
            self.keys.push(accepted);
        }
    }

    /// The key as a person knows it: the name they gave it, and its fingerprint.
    pub fn describe(&self, key: &PublicKey) -> String {
        match self.keys.iter().find(|trusted| trusted.key == *key && trusted.packs != [trusted.name.as_str()]) {
            Some(trusted) => format!("{} ({})", trusted.name, key.fingerprint()),
            None => key.fingerprint(),
        }
    }
}
