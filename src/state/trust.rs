//! Whose signatures count.

use serde::{Deserialize, Serialize};

use super::{Config, Release};
use crate::bundle::PublicKey;
use crate::sys::{Code, Error, Result};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trust {
    pub keys: Vec<TrustedKey>,
    /// Fingerprints. The list only grows.
    pub revoked: Vec<String>,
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
        !self.revoked.is_empty() && self.revoked.contains(&key.fingerprint())
    }

    pub fn refuse_revoked(&self, release: &Release) -> Result<()> {
        if release.keys().any(|key| self.is_revoked(&key)) {
            let error = Error::new(Code::Revoked, format!("{release} is signed by a key that you have revoked"));
            return Err(error.hint(format!("remove it with `pack remove {} --everywhere`", release.name)));
        }
        Ok(())
    }

    pub fn allows(&self, config: &Config, key: &PublicKey, pack: &str) -> bool {
        let covers = |trusted: &TrustedKey| {
            trusted.packs.is_empty() || trusted.packs.iter().any(|pattern| matches(pattern, pack))
        };
        !self.is_revoked(key)
            && (config.trusted_publishers.contains(key)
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

fn matches(pattern: &str, pack: &str) -> bool {
    pattern == pack || globset::Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(pack))
}
