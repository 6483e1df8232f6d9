//! npm's provenance: a keyless statement of which repository's CI built a package's tarball.

use std::path::Path;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use crate::bundle::{Build, MAX_SIGSTORE_BYTES};
use crate::error::{Error, Result};
use crate::source::Fetcher;
use crate::source::download::{self, Authorize};

/// Who built `tarball`, the package `NAME@VERSION` in `release`, by the attestations at `listed`.
pub fn verify(
    fetcher: &Fetcher<'_>,
    registry: &Url,
    listed: &str,
    authorize: Authorize<'_>,
    release: &str,
    tarball: &Path,
) -> Result<Build> {
    // A mirror repeats the first registry's address. As npm does, we ask the registry in use.
    let listed = registry.join(listed)?;
    let path = listed.path().find("-/npm/").map_or(listed.path(), |start| &listed.path()[start..]);
    let address = registry.join(&format!("./{}", path.trim_start_matches('/')))?;
    let file = download::fetch_authorized(fetcher, &address, MAX_SIGSTORE_BYTES, authorize, &|_| Ok(()))?;
    let answer: Value = serde_json::from_slice(&fs_err::read(file)?)?;
    let is_provenance = |one: &&Value| one["predicateType"].as_str().is_some_and(|kind| kind.contains("/provenance/"));
    let found = answer["attestations"].as_array().into_iter().flatten().find(is_provenance);
    let bundle = found.ok_or_else(|| Error::failed("the registry lists none"))?["bundle"].to_string();
    let attested =
        fetcher.sigstore_root.load()?.verify(&bundle, fs_err::File::open(tarball)?).map_err(Error::failed)?;
    let is_it = |subject: &String| percent_decode_str(subject).decode_utf8_lossy() == format!("pkg:npm/{release}");
    if !attested.subjects.iter().any(is_it) {
        return Err(Error::failed("it is about another package"));
    }
    Ok(attested.build)
}
