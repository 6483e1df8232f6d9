//! Whether a candidate may be installed. This stage is pure: it reads no file and asks nobody.

mod downgrade;
mod identity;
mod publisher;
#[cfg(test)]
mod tests;
mod unsigned;

use super::resolve::Candidate;
use crate::bundle::PublicKey;
use crate::error::{Error, Result};
use crate::state::{Config, Identity, Release, ScopeKey, State, Use};

/// The refusals that the user has lifted, each by a flag of its own or by a yes at the terminal.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// The keys given with `--trust`.
    pub fingerprints: Vec<String>,
    pub unsigned: bool,
    pub downgrade: bool,
    pub key_change: bool,
    pub signature_loss: bool,
    pub source_change: bool,
}

impl Overrides {
    /// Records a yes to `doubt`.
    pub fn accept(&mut self, doubt: &Doubt) {
        match doubt {
            Doubt::Unsigned => self.unsigned = true,
            Doubt::UnknownPublisher(key) => self.fingerprints.push(key.fingerprint()),
        }
    }
}

#[expect(clippy::large_enum_variant, reason = "there is one at a time")]
pub enum Verdict {
    Trusted(Trusted),
    /// A yes from the user would settle it.
    Ask(Question),
    /// Only a flag of its own can lift this, if anything can.
    Refused(Error),
}

pub struct Question {
    pub doubt: Doubt,
    /// The error for when nobody can be asked.
    pub refusal: Error,
}

/// What stands between a candidate and trust.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    Unsigned,
    UnknownPublisher(PublicKey),
}

/// A candidate that may be installed, and what installing it changes.
pub struct Trusted {
    pub release: Release,
    /// A key to trust for this pack from now on.
    pub accepted: Option<PublicKey>,
    /// The identity whose secrets and approvals pass to this release.
    pub inherits: Option<Identity>,
}

impl Verdict {
    /// The verdict where nobody is asked.
    pub fn into_result(self) -> Result<Trusted> {
        match self {
            Self::Trusted(trusted) => Ok(trusted),
            Self::Ask(Question { refusal, .. }) | Self::Refused(refusal) => Err(refusal),
        }
    }
}

/// Everything that the verdict on one candidate depends on.
#[derive(Clone, Copy)]
pub struct TrustCheck<'a> {
    pub state: &'a State,
    pub config: &'a Config,
    pub scope: &'a ScopeKey,
    pub candidate: &'a Candidate,
    pub overrides: &'a Overrides,
}

impl<'a> TrustCheck<'a> {
    pub fn verdict(self) -> Verdict {
        self.decide().unwrap_or_else(Verdict::Refused)
    }

    fn decide(self) -> Result<Verdict> {
        let (identity, inherits) = identity::find(self)?;
        let mut release = self.candidate.release(identity);
        self.state.trust.refuse_revoked(&release)?;
        let changes_hands = inherits.is_none() && identity::check_change(self, &release)?;
        downgrade::refuse(self, &release, changes_hands)?;
        if self.candidate.stored.is_some() {
            return Ok(Verdict::Trusted(Trusted { release, accepted: None, inherits }));
        }
        let accepted = match release.identity {
            Identity::BuiltIn => Ok(None),
            Identity::Key(key) => publisher::check(self, key, inherits.as_ref()),
            Identity::Unsigned(_) => unsigned::check(self, &release).map(|()| None),
        };
        Ok(match accepted {
            Ok(accepted) => {
                release.vouched_by = publisher::voucher(self, &release, accepted);
                Verdict::Trusted(Trusted { release, accepted, inherits })
            }
            Err(question) => Verdict::Ask(*question),
        })
    }

    /// The use that has the candidate's name in this scope.
    fn current(self) -> Option<&'a Use> {
        self.state.find_use(self.scope, &self.candidate.name)
    }

    /// Whether the user trusts `key` for this pack already.
    fn is_trusted(self, key: &PublicKey) -> bool {
        self.state.trust.allows(self.config, key, &self.candidate.pack.name)
    }

    /// Whether the user has named `key` in this command.
    fn is_named(self, key: &PublicKey) -> bool {
        self.overrides.fingerprints.iter().any(|fingerprint| key.has_fingerprint(fingerprint))
            && !self.state.trust.is_revoked(key)
    }
}
