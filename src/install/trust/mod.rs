//! Whether a candidate may be installed. This stage writes nothing and asks nobody.

mod downgrade;
mod identity;
mod provenance;
mod publisher;
#[cfg(test)]
mod tests;
mod unsigned;

use super::resolve::Candidate;
use crate::bundle::{Publisher, Signer};
use crate::error::{Error, Result};
use crate::state::{Config, Identity, Release, ScopeKey, State, Use};

/// The refusals that the user has lifted, each by a flag of its own or by a yes at the terminal.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// The fingerprints and CI identities given with `--trust`.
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
            Doubt::UnknownPublisher(signer) => self.fingerprints.push(signer.fingerprint()),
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
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    Unsigned,
    UnknownPublisher(Signer),
}

/// A candidate that may be installed, and what installing it changes.
pub struct Trusted {
    pub release: Release,
    /// Whom to trust for this pack from now on.
    pub accepted: Option<Publisher>,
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
        provenance::refuse_change(self, &release)?;
        let accepted = match release.signer() {
            _ if release.identity == Identity::BuiltIn => Ok(None),
            Some(signer) => publisher::check(self, &signer, inherits.as_ref()),
            None => unsigned::check(self, &release).map(|()| None),
        };
        Ok(match accepted {
            Ok(accepted) => {
                release.vouched_by = publisher::voucher(self, &release, accepted.as_ref());
                Verdict::Trusted(Trusted { release, accepted, inherits })
            }
            Err(question) => Verdict::Ask(*question),
        })
    }

    /// The use that has the candidate's name in this scope.
    fn current(self) -> Option<&'a Use> {
        self.state.find_use(self.scope, &self.candidate.name)
    }

    /// The release that has the candidate's name: this scope's, the global one, or else a stored one, by the same
    /// publisher if possible.
    fn name_holder(self) -> Option<&'a Release> {
        let claimed = self.candidate.identity();
        let namesakes = || self.state.releases.iter().rev().filter(|release| release.name == self.candidate.name);
        let in_scope = self.current().or_else(|| self.state.find_use(&ScopeKey::Global, &self.candidate.name));
        let in_scope = in_scope.map(|used| &used.release);
        in_scope.or_else(|| namesakes().find(|release| release.identity == claimed)).or_else(|| namesakes().next())
    }

    /// Whether the user trusts `signer` for this pack already.
    fn is_trusted(self, signer: &Signer) -> bool {
        self.state.trust.allows(self.config, signer, &self.candidate.pack.name)
    }

    /// How the user has named `signer` in this command, if they have.
    fn named(self, signer: &Signer) -> Option<&'a String> {
        let named = self.overrides.fingerprints.iter().find(|typed| signer.is_named_by(typed));
        named.filter(|_| !self.state.trust.is_revoked(signer))
    }
}
