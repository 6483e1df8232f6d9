//! Whose signatures count.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::policy::Policy;
use super::registries::Revocations;
use super::{Config, Identity, Release};
use crate::bundle::{Publisher, Signer};
use crate::error::{Code, Error, Result};
use crate::sys::Digest;
use crate::text;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trust {
    pub keys: Vec<TrustedKey>,
    /// The fingerprints and CI identities that the user has revoked. The list only grows.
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
    pub key: Publisher,
    /// Patterns of the pack names that it may sign. With no patterns, it may sign any.
    pub packs: Vec<String>,
}

impl TrustedKey {
    fn allows(&self, signer: &Signer, pack: &str) -> bool {
        self.key.covers(signer)
            && (self.packs.is_empty() || self.packs.iter().any(|pattern| text::is_like(pack, pattern)))
    }
}

impl Trust {
    pub fn is_revoked(&self, signer: &Signer) -> bool {
        self.who_revoked(signer).is_some()
    }

    /// Whether the user or the policy has revoked `signer`. A registry does not count here.
    pub fn is_revoked_here(&self, signer: &Signer) -> bool {
        self.revoked.iter().any(|entry| signer.is_revoked_by(entry)) || self.policy.revokes(signer)
    }

    /// Fails if the release may not run: it or a signer that it rests on is revoked, or the policy forbids it.
    pub fn refuse_revoked(&self, release: &Release) -> Result<()> {
        let withdraws =
            |by: &Revocations| by.digests.contains(&release.digest) && release.identity != Identity::BuiltIn;
        let revoked = |signer: Signer| Some((signer.kind(), self.who_revoked(&signer)?));
        let why = if let Some((kind, who)) = release.guarantors().find_map(revoked) {
            format!("is signed by {kind} that {who}")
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

    /// Completes the sentence "It is signed by a key that …". `None` if nobody has revoked `signer`.
    pub fn who_revoked(&self, signer: &Signer) -> Option<String> {
        match self.withdrawn.iter().find(|(_, by)| by.keys.iter().any(|entry| signer.is_revoked_by(entry))) {
            Some((registry, _)) => Some(format!("the registry {registry} has revoked")),
            None if self.policy.revokes(signer) => Some("the policy has revoked".to_owned()),
            None => self.is_revoked_here(signer).then(|| "you have revoked".to_owned()),
        }
    }

    /// Whether `signer` is trusted to sign the pack named `pack`.
    pub fn allows(&self, config: &Config, signer: &Signer, pack: &str) -> bool {
        let mut for_any_pack = config.trusted_publishers.iter().chain(self.policy.trusted_signers());
        !self.is_revoked(signer)
            && (for_any_pack.any(|trusted| trusted.covers(signer))
                || self.keys.iter().any(|trusted| trusted.allows(signer, pack)))
    }

    /// Trusts `key` for the one pack that it was accepted with.
    pub fn accept(&mut self, key: Publisher, pack: &str) {
        let accepted = TrustedKey { name: pack.to_owned(), key, packs: vec![pack.to_owned()] };
        if !self.keys.contains(&accepted) {
            self.keys.push(accepted);
        }
    }

    /// Ties each CI identity that has admitted `release` by name to its ids, since a name can get a new owner.
    pub fn pin_ids(&mut self, release: &Release) {
        for signer in release.guarantors() {
            for trusted in self.keys.iter_mut().filter(|trusted| trusted.allows(&signer, &release.declared_name)) {
                if let (Publisher::Ci(pattern), Some(build)) = (&mut trusted.key, signer.build()) {
                    *pattern = pattern.pinned_to(&build.repository);
                }
            }
        }
    }

    /// The signer as a person knows it. A key goes by the name that they gave it, and its fingerprint.
    pub fn describe(&self, signer: &Signer) -> String {
        let is_named = |trusted: &&TrustedKey| trusted.key.covers(signer) && trusted.packs != [trusted.name.as_str()];
        match (signer, self.keys.iter().find(is_named)) {
            (Signer::Key(_), Some(trusted)) => format!("{} ({signer})", trusted.name),
            _ => signer.to_string(),
        }
    }

    /// Like `Signer::credit`, with the name that the user gave a key.
    pub fn credit(&self, signer: &Signer) -> String {
        if signer.build().is_some() { signer.credit() } else { format!("signed by {}", self.describe(signer)) }
    }
}
