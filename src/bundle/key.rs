//! A publisher's public key.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use ssh_key::public::{Ed25519PublicKey, KeyData};

pub const MAX_KEY_FILE_BYTES: u64 = 64 << 10;

/// An ed25519 key that is on the curve and not weak.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PublicKey([u8; 32]);

/// What precedes the 32 bytes in OpenSSH's encoding.
const WIRE_PREFIX: &[u8] = b"\0\0\0\x0bssh-ed25519\0\0\0\x20";

impl PublicKey {
    /// Reads an OpenSSH line, its base64 alone, or the base64 of the 32 raw bytes.
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::decode(text)?.checked()
    }

    /// Like `parse`, but without the slow check for a weak key. For keys that were checked when they were stored.
    fn decode(text: &str) -> Result<Self, String> {
        let words: Vec<_> = text.split_whitespace().take(8).collect();
        let is_key_type = |word: &&str| ["ssh-", "ecdsa-", "sk-"].iter().any(|prefix| word.starts_with(prefix));
        let encoded = match words.iter().position(is_key_type) {
            Some(at) if words[at] == "ssh-ed25519" => words.get(at + 1),
            Some(at) => return Err(unsupported(words[at])),
            None if text.contains("PRIVATE KEY") => return Err("this is a private key; give its `.pub` file".into()),
            None => words.first(),
        };
        let not_a_key = "this is not an ed25519 public key (`ssh-ed25519 AAAA…`, or its base64)";
        let bytes = encoded.and_then(|encoded| STANDARD.decode(encoded).ok()).ok_or(not_a_key)?;
        let raw = bytes.strip_prefix(WIRE_PREFIX).unwrap_or(&bytes);
        raw.try_into().map(Self).map_err(|_| not_a_key.into())
    }

    pub(super) fn from_ssh(key: &KeyData) -> Result<Self, String> {
        Self(key.ed25519().ok_or_else(|| unsupported(key.algorithm().as_str()))?.0).checked()
    }

    /// Refuses a key that is weak or is not on the curve.
    fn checked(self) -> Result<Self, String> {
        self.verifier().map(|_| self)
    }

    fn verifier(&self) -> Result<ed25519_dalek::VerifyingKey, String> {
        let key = ed25519_dalek::VerifyingKey::from_bytes(&self.0).ok().filter(|key| !key.is_weak());
        key.ok_or_else(|| "this key is weak: anyone could sign with it".into())
    }

    /// Checks a plain ed25519 signature.
    pub(super) fn verify_raw(&self, message: &[u8], signature: &[u8]) -> Result<(), String> {
        let mismatch = |_| "it was not made over this content".to_owned();
        self.verifier()?
            .verify_strict(message, &ed25519_dalek::Signature::from_slice(signature).map_err(mismatch)?)
            .map_err(mismatch)
    }

    /// Its fingerprint, as `ssh-keygen -l` prints it: `SHA256:…`.
    pub fn fingerprint(&self) -> String {
        KeyData::Ed25519(Ed25519PublicKey(self.0)).fingerprint(ssh_key::HashAlg::Sha256).to_string()
    }

    /// Whether `text` is this key's fingerprint, with or without its `SHA256:`.
    pub fn has_fingerprint(&self, text: &str) -> bool {
        self.fingerprint().trim_start_matches("SHA256:") == text.trim().trim_start_matches("SHA256:")
    }
}

fn unsupported(key_type: &str) -> String {
    format!("`{key_type}` keys are not supported; packs are signed with ed25519")
}

impl fmt::Display for PublicKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "ssh-ed25519 {}", STANDARD.encode([WIRE_PREFIX, &self.0].concat()))
    }
}

impl TryFrom<String> for PublicKey {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::decode(&text)
    }
}

impl From<PublicKey> for String {
    fn from(key: PublicKey) -> Self {
        key.to_string()
    }
}
