//! A signed pack is refused, unless the user trusts one of those who signed it.

use super::{Doubt, Question, TrustCheck};
use crate::bundle::{Build, CiPattern, Publisher, Seal, Signer};
use crate::error::{Code, Error};
use crate::manifest::versioned;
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
    } else if let Some(heir) = inherits.and_then(|old| handed_over(check, old, signer)) {
        Ok(Some(heir))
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

/// The trust in `new` that follows from the user's trust in `old`. A limit to one workflow carries over.
fn handed_over(check: TrustCheck<'_>, old: &Identity, new: &Signer) -> Option<Publisher> {
    if let Some(old) = check.candidate.signers().find(|signer| Identity::of(signer) == *old) {
        let named =
            check.candidate.seal.as_ref().and_then(|seal| CiPattern::parse(seal.sum().successor.as_ref()?).ok());
        let heir = named.zip(new.build()).map(|(named, build)| Publisher::Ci(named.pinned_to(&build.repository)));
        return check.is_trusted(old).then(|| heir.unwrap_or_else(|| new.publisher()));
    }
    // A renamed repository is trusted as far as it was under its old name.
    let (Identity::Ci(old), Some(build)) = (old, new.build()) else { return None };
    let was_trusted = |workflow| {
        check.is_trusted(&Signer::Ci(Build { repository: (**old).clone(), workflow, ..build.clone() }.into()))
    };
    let for_one_workflow = || Publisher::Ci(build.repository.pattern().for_workflow_of(build));
    if was_trusted(None) { Some(new.publisher()) } else { was_trusted(build.workflow.clone()).then(for_one_workflow) }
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
    let message =
        format!("{} is signed by a publisher that you have not trusted", versioned(&pack.name, &pack.version));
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
