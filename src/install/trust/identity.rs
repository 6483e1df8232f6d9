//! Who a candidate is from, and whether it may take the name from the pack that has it.

use std::path::Path;

use super::TrustCheck;
use crate::bundle::Signer;
use crate::error::{Code, Error, Result};
use crate::state::{Identity, Release};
use crate::sys::git::Checkout;

/// Those who have signed the candidate and are not revoked.
fn valid_signers(check: TrustCheck<'_>) -> impl Iterator<Item = &Signer> {
    check.candidate.signers().filter(move |signer| !check.state.trust.is_revoked(signer))
}

fn has_signed(check: TrustCheck<'_>, identity: &Identity) -> bool {
    valid_signers(check).any(|signer| Identity::of(signer) == *identity)
}

/// Whether two unsigned packs are one folder of a repository, as two of its worktrees have it.
fn is_in_another_worktree(one: &Identity, other: &Identity) -> bool {
    let place = |identity: &Identity| {
        let Identity::Unsigned(source) = identity else { return None };
        let folder = Some(Path::new(source)).filter(|folder| folder.is_absolute())?;
        let checkout = Checkout::containing(folder)?;
        Some((folder.strip_prefix(&checkout.root).ok()?.to_owned(), checkout.common))
    };
    one != other && place(one).is_some_and(|found| Some(found) == place(other))
}

/// The candidate's identity, and the identity that has handed the name over to it, if one has.
pub(super) fn find(check: TrustCheck<'_>) -> Result<(Identity, Option<Identity>)> {
    let (candidate, trust) = (check.candidate, &check.state.trust);
    let claimed = candidate.identity();
    let Some(seal) = &candidate.seal else {
        let holder = check.name_holder().map(|holder| &holder.identity);
        return Ok((
            holder.filter(|holder| is_in_another_worktree(holder, &claimed)).cloned().unwrap_or(claimed),
            None,
        ));
    };
    let signer = seal.signer();
    if let Some(who) = trust.who_revoked(signer) {
        let message = format!("{} is signed by {} that {who}, {signer}", candidate.name, signer.kind());
        return Err(Error::new(Code::Revoked, message).hint("ask the publisher for a release signed with a new key"));
    }
    // Any repository can add its signature, so it does not displace a key that the user trusts, unless that hands over.
    let is_accepted = |signer: &Signer| check.is_trusted(signer) || check.named(signer).is_some();
    let prefers_key = signer.build().is_some() && seal.sum().successor.is_none() && !is_accepted(signer);
    let claimed =
        seal.key().filter(|key| prefers_key && is_accepted(&Signer::Key(*key))).map_or(claimed, Identity::Key);
    Ok(match check.name_holder().map(|holder| &holder.identity) {
        Some(old) if has_signed(check, old) => {
            // Anyone can add a signature to a release, so one counts as a hand-over only if the signed
            // text names it. Otherwise the new signer needs the user's trust, and inherits nothing.
            let is_successor = seal.sum().successor.as_ref().is_some_and(|named| signer.is_named_by(named));
            match claimed {
                _ if claimed == *old => (claimed, None),
                _ if is_successor => (claimed, Some(old.clone())),
                // CI adds its signature beside a key's without taking the key's place.
                Identity::Ci(_) if matches!(old, Identity::Key(_)) => (old.clone(), None),
                _ if is_accepted(signer) => (claimed, None),
                _ => (old.clone(), None),
            }
        }
        Some(old @ Identity::Ci(was)) if signer.build().is_some_and(|build| build.repository.is_renamed(was)) => {
            (claimed, Some(old.clone()))
        }
        // The same source has started to sign.
        Some(old @ Identity::Unsigned(source)) if *source == candidate.source.identity() => {
            (claimed, Some(old.clone()))
        }
        _ => (claimed, None),
    })
}

/// Whether `release` takes the name from another pack. It fails if so, unless the user has allowed that.
pub(super) fn check_change(check: TrustCheck<'_>, release: &Release) -> Result<bool> {
    // Going back to a release that this scope has run is no change of hands.
    let is_return = check.candidate.stored.is_some()
        && check.current().is_some_and(|used| used.releases().any(|kept| kept.is_same(release)));
    let Some(holder) = check.name_holder().filter(|holder| !holder.is_same_pack(release) && !is_return) else {
        return Ok(false);
    };
    let (name, overrides) = (&release.name, check.overrides);
    let (is_allowed, refusal) = match (&holder.identity, &release.identity) {
        (old, new) if old.is_signer() && new.is_signer() && old != new => {
            let (what, which) = match (old, new) {
                (Identity::Key(_), Identity::Key(_)) => ("the key that signs", "keys"),
                _ => ("the signer of", "signers"),
            };
            (
                overrides.key_change || has_signed(check, old),
                Error::new(Code::KeyChanged, format!("{what} {name} has changed"))
                    .cause(format!("{holder} is signed by {}", old.fingerprint()))
                    .cause(format!("{release} is signed by {}", new.fingerprint()))
                    .hint(format!("ask the publisher whether they changed {which}; if so, add `--allow-key-change`")),
            )
        }
        (old, Identity::Unsigned(_)) if old.is_signer() => (
            overrides.signature_loss,
            Error::new(Code::SignatureVanished, format!("the signature of {name} has vanished"))
                .cause(format!("{holder} is signed by {old}, but {release} is unsigned"))
                .hint("someone may have stripped it; if you are sure, add `--allow-signature-loss`"),
        ),
        _ => (
            // The user may write out a server anew.
            overrides.source_change || (check.candidate.is_users_own && holder.source.starts_with("inline:")),
            Error::new(Code::SourceChanged, format!("the name {name} is taken by a pack from another source"))
                .cause(format!("{holder} came from `{}`", holder.source))
                .hint("keep both by adding `--as OTHER-NAME`, or replace it by adding `--allow-source-change`"),
        ),
    };
    if is_allowed { Ok(true) } else { Err(refusal) }
}
