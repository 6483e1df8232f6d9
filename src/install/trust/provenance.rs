//! An npm package that has had provenance must keep it, from the same repository.

use super::TrustCheck;
use crate::error::{Code, Error, Result};
use crate::state::Release;

pub(super) fn refuse_change(check: TrustCheck<'_>, release: &Release) -> Result<()> {
    let holder = check.name_holder().filter(|holder| holder.is_same_pack(release));
    let Some((holder, old)) = holder.and_then(|holder| Some((holder, holder.provenance.as_ref()?))) else {
        return Ok(());
    };
    let (name, was) = (&release.name, &old.repository);
    match release.provenance.as_ref().map(|new| &new.repository) {
        None if !check.overrides.signature_loss => {
            Err(Error::new(Code::SignatureVanished, format!("the npm provenance of {name} has vanished"))
                .cause(format!("{holder} was built by {was}, but nothing shows who built {release}"))
                .hint("a stolen token publishes like this; if you are sure, add `--allow-signature-loss`"))
        }
        Some(now) if now != was && !now.is_renamed(was) && !check.overrides.key_change => {
            Err(Error::new(Code::KeyChanged, format!("the repository that builds {name} has changed"))
                .cause(format!("{holder} was built by {}", was.pattern()))
                .cause(format!("{release} was built by {}", now.pattern()))
                .hint("ask the publisher whether it has moved; if so, add `--allow-key-change`"))
        }
        _ => Ok(()),
    }
}
