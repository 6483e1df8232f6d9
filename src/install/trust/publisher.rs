//! A signed pack is refused, unless the user trusts one of the keys that signed it.

use super::{Doubt, Question, TrustCheck};
use crate::bundle::{PublicKey, Seal};
use crate::error::{Code, Error};
use crate::state::{Identity, Release};

/// Returns the key that this install makes trusted, if any. `key` is the publisher's.
pub(super) fn check(
    check: TrustCheck<'_>,
    key: PublicKey,
    inherits: Option<&Identity>,
) -> Result<Option<PublicKey>, Box<Question>> {
    let candidate = check.candidate;
    if check.is_trusted(&key) {
        Ok(None)
    } else if matches!(inherits, Some(Identity::Key(old)) if check.is_trusted(old)) {
        Ok(Some(key))
    } else if let Some(named) = candidate.signers().find(|signer| check.is_named(signer)) {
        Ok(Some(named))
    } else if candidate.signers().any(|signer| check.is_trusted(&signer)) {
        Ok(None)
    } else {
        let signer = candidate.seal.as_ref().map_or(key, Seal::signer);
        let refusal = unknown_publisher(check, &signer.fingerprint());
        Err(Box::new(Question { doubt: Doubt::UnknownPublisher(signer), refusal }))
    }
}

/// The trusted counter-signer on whose word `release` is installed, if its own key is not trusted.
pub(super) fn voucher(check: TrustCheck<'_>, release: &Release, accepted: Option<PublicKey>) -> Option<PublicKey> {
    let is_trusted = |key: &PublicKey| check.is_trusted(key) || accepted == Some(*key);
    if release.keys().any(|key| is_trusted(&key)) { None } else { check.candidate.signers().find(is_trusted) }
}

fn unknown_publisher(check: TrustCheck<'_>, fingerprint: &str) -> Error {
    let pack = &check.candidate.pack;
    let message = format!("{} {} is signed by a publisher that you have not trusted", pack.name, pack.version);
    let mut error =
        Error::new(Code::UnknownPublisher, message).cause(format!("the key's fingerprint is {fingerprint}"));
    if !check.overrides.fingerprints.is_empty() {
        error = error.cause("that is not the fingerprint given with `--trust`");
    }
    error.hint(format!(
        "check it with the publisher, then add `--trust {fingerprint}`, or run `pack trust add NAME KEY`"
    ))
}
