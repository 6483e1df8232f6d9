//! A signed pack is refused, unless the user trusts one of those who signed it.

use super::{Doubt, Question, TrustCheck};
use crate::bundle::{CiPattern, Publisher, Seal, Signer};
use crate::error::{Code, Error};
use crate::state::{Identity, Release};

/// Returns whom this install makes trusted, if anyone. `signer` is the publisher.
pub(super) fn check(
    check: TrustCheck<'_>,
    signer: &Signer,
    inherits: Option<&Identity>,
) -> Result<Option<Publisher>, Box<Question>> {
    let candidate = check.candidate;
    if check.is_trusted(signer) {
        Ok(None)
    } else if inherits.is_some_and(|old| is_handed_over(check, old, signer)) {
        Ok(Some(signer.publisher()))
    } else if let Some(named) = candidate.signers().find_map(|signer| as_named(check, signer)) {
        Ok(Some(named))
    } else if candidate.signers().any(|signer| check.is_trusted(signer)) {
        Ok(None)
    } else {
        let signer = candidate.seal.as_ref().map_or(signer, Seal::signer);
        let refusal = unknown_publisher(check, signer);
        Err(Box::new(Question { doubt: Doubt::UnknownPublisher(signer.clone()), refusal }))
    }
}

/// Whether the user's trust in `old` passes to `new`.
fn is_handed_over(check: TrustCheck<'_>, old: &Identity, new: &Signer) -> bool {
    let signed_too = check.candidate.signers().find(|signer| Identity::of(signer) == *old);
    match (signed_too, old, new.clone()) {
        (Some(old), ..) => check.is_trusted(old),
        // A renamed repository is trusted if this very build would have been under the old name.
        (None, Identity::Ci(old), Signer::Ci(mut build)) => {
            build.repository = (**old).clone();
            check.is_trusted(&Signer::Ci(build))
        }
        _ => false,
    }
}

/// What `--trust` has said of `signer`. A CI identity keeps its workflow, and gains its ids.
fn as_named(check: TrustCheck<'_>, signer: &Signer) -> Option<Publisher> {
    let typed = check.named(signer)?;
    let Some(build) = signer.build() else { return Some(signer.publisher()) };
    Some(Publisher::Ci(CiPattern::parse(typed).ok()?.pinned_to(&build.repository)))
}

/// The trusted counter-signer on whose word `release` is installed, if its publisher is not trusted.
pub(super) fn voucher(check: TrustCheck<'_>, release: &Release, accepted: Option<&Publisher>) -> Option<Signer> {
    let is_trusted =
        |signer: &&Signer| check.is_trusted(signer) || accepted.is_some_and(|accepted| accepted.covers(signer));
    let needs_one = !release.signer().is_some_and(|own| is_trusted(&&own));
    check.candidate.signers().find(is_trusted).filter(|_| needs_one).cloned()
}

fn unknown_publisher(check: TrustCheck<'_>, signer: &Signer) -> Error {
    let (pack, fingerprint) = (&check.candidate.pack, signer.fingerprint());
    let message = format!("{} {} is signed by a publisher that you have not trusted", pack.name, pack.version);
    let (fact, noun, hint) = match signer.build() {
        None => (
            format!("the key's fingerprint is {fingerprint}"),
            "fingerprint",
            format!("check it with the publisher, then add `--trust {fingerprint}`, or run `pack trust add NAME KEY`"),
        ),
        Some(build) => (
            format!("it was built by {build}"),
            "signer",
            format!("if that is where you expect it from, add `--trust {}`", build.repository.pattern().unpinned()),
        ),
    };
    let error = Error::new(Code::UnknownPublisher, message).cause(fact).hint(hint);
    match &check.overrides.fingerprints[..] {
        [] => error,
        _ => error.cause(format!("that is not the {noun} given with `--trust`")),
    }
}
