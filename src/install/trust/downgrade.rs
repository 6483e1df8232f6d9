//! A version lower than the scope's is refused, unless the user asks for it.

use semver::Version;

use super::TrustCheck;
use crate::error::{Code, Error, Result};
use crate::manifest::{declared, version_in_tag, versioned};
use crate::state::Release;

/// `changes_hands` says that `release` replaces another publisher's pack.
pub(super) fn refuse(check: TrustCheck<'_>, release: &Release, changes_hands: bool) -> Result<()> {
    let overrides = check.overrides;
    // Another publisher's numbers say nothing about this one's, once the user has asked for the change.
    let is_fresh_start = changes_hands && (overrides.key_change || overrides.signature_loss || overrides.source_change);
    let current = check.current().filter(|used| !used.has_admitted(release.digest));
    match current.and_then(|used| Some((version_of(&used.release)?, version_of(release)?))) {
        Some((current, new)) if new < current && !overrides.downgrade && !is_fresh_start => {
            let new = versioned(&release.name, &new);
            Err(Error::new(Code::Downgrade, format!("{new} would be a downgrade: this scope has {current}"))
                .hint("an old version may have faults that were since fixed; if you mean it, add `--allow-downgrade`"))
        }
        _ => Ok(()),
    }
}

/// Its version. For a pack that has none and that CI signed, the tag in the certificate gives it.
fn version_of(release: &Release) -> Option<Version> {
    match release.build.as_ref().filter(|_| declared(&release.version).is_none()) {
        Some(build) => version_in_tag(build.reference.as_ref()?.strip_prefix("refs/tags/")?),
        None => Some(release.version.clone()),
    }
}
