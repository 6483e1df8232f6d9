//! Whether a pack may be installed: who it is from, and whether it continues the pack of that name.

use super::{Candidate, Session};
use crate::bundle::{PublicKey, Seal};
use crate::error::{Code, Error, Result};
use crate::state::{Identity, Release, ScopeKey, State};

/// What the user has said yes to, each by a flag of its own.
#[derive(Clone, Debug, Default)]
pub struct Allowances {
    pub fingerprints: Vec<String>,
    pub unsigned: bool,
    pub downgrade: bool,
    pub key_change: bool,
    pub signature_loss: bool,
    pub source_change: bool,
}

pub struct Admission {
    pub release: Release,
    /// A key to trust for this pack from now on.
    pub accepted: Option<PublicKey>,
    /// The identity whose secrets and approvals pass to this one.
    pub inherits: Option<Identity>,
}

impl Session<'_> {
    /// Asks the user what only they can decide, adding each yes to `allowances`.
    pub(super) fn admit(
        &self,
        state: &State,
        scope: &ScopeKey,
        candidate: &Candidate,
        allowances: &mut Allowances,
    ) -> Result<Admission> {
        let refusal = match self.judge(state, scope, candidate, allowances) {
            Err(refusal)
                if self.dialog.is_interactive() && matches!(refusal.code, Code::Unsigned | Code::UnknownPublisher) =>
            {
                refusal
            }
            verdict => return verdict,
        };
        let mut details = vec![format!("source: {}", self.show(&candidate.source))];
        let question = match &candidate.seal {
            Some(seal) => {
                details.push(format!("fingerprint: {}", seal.signer().fingerprint()));
                details.push("Compare it with the one that the publisher gives out.".into());
                allowances.fingerprints.push(seal.signer().fingerprint());
                format!("Trust this key for {}?", candidate.pack.name)
            }
            None => {
                details.push(format!("digest: {}", candidate.pack.digest));
                details.push("Nothing shows who made it. A yes holds for these exact files.".into());
                allowances.unsigned = true;
                "Install it anyway?".to_owned()
            }
        };
        if !self.dialog.confirm(&refusal.message, &details, &question)? {
            return Err(Error::new(refusal.code, format!("{} was not installed", candidate.name)));
        }
        self.judge(state, scope, candidate, allowances)
    }

    pub(super) fn judge(
        &self,
        state: &State,
        scope: &ScopeKey,
        candidate: &Candidate,
        allowances: &Allowances,
    ) -> Result<Admission> {
        let current = state.find_use(scope, &candidate.name).map(|used| &used.release);
        let namesakes: Vec<_> = state.releases.iter().rev().filter(|release| release.name == candidate.name).collect();
        let own = candidate.identity();
        let known =
            current.or_else(|| namesakes.iter().find(|release| release.identity == own).or(namesakes.first()).copied());

        let court = Court { session: self, state, candidate, allowances, known };
        let (identity, inherits) = match &candidate.seal {
            Some(seal) => court.signed_identity(seal, own)?,
            None => (own, None),
        };
        let mut release = candidate.release(identity);
        state.trust.refuse_revoked(&release)?;
        // Going back to a release that this scope has run is no change of hands.
        let is_return = candidate.stored.is_some()
            && state
                .find_use(scope, &release.name)
                .is_some_and(|used| used.releases().any(|kept| kept.is_same(&release)));
        let replaced = known.filter(|known| known.identity != release.identity && inherits.is_none() && !is_return);
        replaced.into_iter().try_for_each(|known| court.allow_replacing(known, &release))?;
        // Another publisher's numbers say nothing about this one's, once the user has asked for the change.
        let is_forced =
            replaced.is_some() && (allowances.key_change || allowances.signature_loss || allowances.source_change);
        if let Some(current) =
            current.filter(|current| !is_forced && release.version < current.version && !allowances.downgrade)
        {
            let error = Error::new(
                Code::Downgrade,
                format!("{release} would be a downgrade: this scope has {}", current.version),
            );
            return Err(error.hint(
                "an old version may have faults that were since fixed; if you mean it, add `--allow-downgrade`",
            ));
        }
        let accepted = match (&release.identity, &candidate.seal) {
            _ if candidate.stored.is_some() => return Ok(Admission { release, accepted: None, inherits }),
            (Identity::Key(key), Some(seal)) => court.trust(*key, seal, inherits.as_ref())?,
            (Identity::Unsigned(_), _)
                if !allowances.unsigned && !namesakes.iter().any(|stored| stored.is_same(&release)) =>
            {
                let error = Error::new(Code::Unsigned, format!("{release} is not signed"));
                return Err(error.hint(
                    "look it over with `pack inspect`, then add `--allow-unsigned` to accept these exact files",
                ));
            }
            _ => None,
        };
        let is_trusted = |key: &PublicKey| court.is_trusted(key) || accepted == Some(*key);
        if !release.keys().any(|key| is_trusted(&key)) {
            release.vouched_by = candidate.seal.iter().flat_map(Seal::signers).find(is_trusted);
        }
        Ok(Admission { release, accepted, inherits })
    }
}

struct Court<'a> {
    session: &'a Session<'a>,
    state: &'a State,
    candidate: &'a Candidate,
    allowances: &'a Allowances,
    /// The installed release that has this name.
    known: Option<&'a Release>,
}

impl Court<'_> {
    fn is_trusted(&self, key: &PublicKey) -> bool {
        self.state.trust.allows(&self.session.config, key, &self.candidate.pack.name)
    }

    fn is_named(&self, key: &PublicKey) -> bool {
        self.allowances.fingerprints.iter().any(|fingerprint| key.has_fingerprint(fingerprint))
            && !self.state.trust.is_revoked(key)
    }

    /// Which signer the pack is from, and whose place it takes, if it has that one's blessing.
    fn signed_identity(&self, seal: &Seal, own: Identity) -> Result<(Identity, Option<Identity>)> {
        if self.state.trust.is_revoked(&seal.signer()) {
            let message = format!(
                "{} is signed by a key that {}, {}",
                self.candidate.name,
                self.state.trust.who_revoked(&seal.signer()),
                seal.signer().fingerprint()
            );
            return Err(
                Error::new(Code::Revoked, message).hint("ask the publisher for a release signed with a new key")
            );
        }
        let signers = || seal.signers().filter(|key| !self.state.trust.is_revoked(key));
        Ok(match self.known.map(|known| &known.identity) {
            Some(old @ Identity::Key(old_key)) if signers().any(|key| key == *old_key) => {
                // Anyone can add a signature to a release, so one only counts as a hand-over if the
                // signed text names it. Otherwise the new key needs the user's trust, and inherits nothing.
                let successor = signers().find(|key| key != old_key && seal.sum().successor == Some(key.fingerprint()));
                match successor {
                    Some(key) => (Identity::Key(key), Some(old.clone())),
                    None if seal.signer() != *old_key
                        && (self.is_trusted(&seal.signer()) || self.is_named(&seal.signer())) =>
                    {
                        (own, None)
                    }
                    None => (old.clone(), None),
                }
            }
            // The same source has started to sign.
            Some(old @ Identity::Unsigned(source)) if *source == self.candidate.source.identity() => {
                (own, Some(old.clone()))
            }
            _ => (own, None),
        })
    }

    fn allow_replacing(&self, known: &Release, release: &Release) -> Result<()> {
        let name = &release.name;
        let signed_too = |key: &PublicKey| {
            !self.state.trust.is_revoked(key)
                && self.candidate.seal.iter().flat_map(Seal::signers).any(|signer| signer == *key)
        };
        let (allowed, error) = match (&known.identity, &release.identity) {
            (Identity::Key(old), Identity::Key(new)) => (
                self.allowances.key_change || signed_too(old),
                Error::new(Code::KeyChanged, format!("the key that signs {name} has changed"))
                    .cause(format!("{known} is signed by {}", old.fingerprint()))
                    .cause(format!("{release} is signed by {}", new.fingerprint()))
                    .hint("ask the publisher whether they changed keys; if so, add `--allow-key-change`"),
            ),
            (Identity::Key(old), Identity::Unsigned(_)) => (
                self.allowances.signature_loss,
                Error::new(Code::SignatureVanished, format!("the signature of {name} has vanished"))
                    .cause(format!("{known} is signed by {}, but {release} is unsigned", old.fingerprint()))
                    .hint("someone may have stripped it; if you are sure, add `--allow-signature-loss`"),
            ),
            _ => (
                self.allowances.source_change,
                Error::new(Code::SourceChanged, format!("the name {name} is taken by a pack from another source"))
                    .cause(format!("{known} came from `{}`", known.source))
                    .hint("keep both by adding `--as OTHER-NAME`, or replace it by adding `--allow-source-change`"),
            ),
        };
        if allowed { Ok(()) } else { Err(error) }
    }

    /// Fails unless some signer is trusted. Returns the key that becomes trusted by this install.
    fn trust(&self, key: PublicKey, seal: &Seal, inherits: Option<&Identity>) -> Result<Option<PublicKey>> {
        let handed_over = matches!(inherits, Some(Identity::Key(old)) if self.is_trusted(old));
        if self.is_trusted(&key) {
            return Ok(None);
        } else if handed_over {
            return Ok(Some(key));
        } else if let Some(named) = seal.signers().find(|signer| self.is_named(signer)) {
            return Ok(Some(named));
        } else if seal.signers().any(|signer| self.is_trusted(&signer)) {
            return Ok(None);
        }
        let (pack, fingerprint) = (&self.candidate.pack, seal.signer().fingerprint());
        let mut error = Error::new(
            Code::UnknownPublisher,
            format!("{} {} is signed by a publisher that you have not trusted", pack.name, pack.version),
        );
        error = error.cause(format!("the key's fingerprint is {fingerprint}"));
        if !self.allowances.fingerprints.is_empty() {
            error = error.cause("that is not the fingerprint given with `--trust`");
        }
        Err(error.hint(format!(
            "check it with the publisher, then add `--trust {fingerprint}`, or run `pack trust add NAME KEY`"
        )))
    }
}
