//! Getting the very bytes that `packs.lock` names.

use std::path::Path;

use crate::error::{Code, Context as _, Error, Result};
use crate::install::resolve::{Candidate, Resolver};
use crate::manifest::{Level, Name, versioned};
use crate::source::{GitSpec, Source};
use crate::state::{Identity, Release, Request, State, Use};
use crate::team::LOCK_FILE;
use crate::team::lock::Locked;

/// The locked pack: from the store if it is there, and else from its source.
///
/// A built-in pack changes with `pack` itself, so another version of one will do unless `is_strict`.
pub(super) fn get(
    resolver: &Resolver<'_>,
    state: &State,
    used: Option<&Use>,
    root: &Path,
    name: &Name,
    locked: &Locked,
    is_strict: bool,
) -> Result<Candidate> {
    let request = locked.request(root)?;
    let is_it = |release: &&Release| {
        release.name == *name
            && locked.is_of(release)
            && used.is_none_or(|used| used.releases().any(|kept| kept.identity == release.identity))
    };
    let stored = state.releases.iter().find(is_it);
    if let Some(Ok(candidate)) = stored.map(|release| Candidate::from_store(&resolver.context.stored, release)) {
        return Ok(Candidate { request, ..candidate });
    }
    let fetched = fetch(resolver, root, name, locked);
    let candidate = Candidate {
        request,
        ..fetched.context(|| format!("cannot install the locked {}", versioned(name, &locked.version)))?
    };
    let signer = candidate.identity().fingerprint();
    let has_signer = signer == locked.signer || candidate.signers().any(|signer| signer.is_named_by(&locked.signer));
    if candidate.pack.digest == locked.digest && has_signer {
        return Ok(candidate);
    } else if candidate.identity() == Identity::BuiltIn && !is_strict {
        let warning = format!("{LOCK_FILE} has {name} from another version of pack; this one's is used");
        resolver.context.progress.warn(&warning);
        return Ok(candidate);
    }
    let message =
        format!("`{}` no longer holds the {} that is locked", locked.source, versioned(name, &locked.version));
    Err(candidate
        .passed_over
        .iter()
        .fold(Error::new(Code::DigestMismatch, message), |error, part| {
            error.cause(format!("{}: {}", part.name, part.reason))
        })
        .cause(format!("locked: digest {}, signer {}", locked.digest, locked.signer))
        .cause(format!("found:  digest {}, signer {signer}", candidate.pack.digest))
        .hint(format!("find out why it changed; if it is sound, `pack add SOURCE --save` locks {name} as it is now")))
}

fn fetch(resolver: &Resolver<'_>, root: &Path, name: &Name, locked: &Locked) -> Result<Candidate> {
    let source = Source::parse(&Request::written(&locked.source, root)?.source, resolver.context.env)?;
    let read = |source: &Source| resolver.read_again(source, &locked.recipe()?, name, locked.digest);
    let candidate = match &source {
        // A branch is meant to move, so its locked commit is read. A release's tag is not, and must still give these bytes.
        Source::Git(spec) if !names_a_version_tag(resolver, spec) => {
            match read(&source.clone().pinned(locked.commit.as_deref())) {
                Err(error) if error.code == Code::NotFound => read(&source)?,
                result => result?,
            }
        }
        _ => read(&source)?,
    };
    candidate.problems.refuse(&[Level::Error], "the pack")?;
    Ok(Candidate { source, ..candidate })
}

fn names_a_version_tag(resolver: &Resolver<'_>, spec: &GitSpec) -> bool {
    let is_version = Request::of(Source::Git(spec.clone())).is_ok_and(|request| request.unpinned().is_some());
    let tags = || resolver.sources.version_tags(spec).unwrap_or_default();
    is_version && !resolver.context.offline && tags().iter().any(|tag| Some(&tag.name) == spec.reference.as_ref())
}
