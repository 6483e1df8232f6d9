//! Signing with no key, in CI. cosign talks to Sigstore; `pack` itself only verifies.

use crate::bundle::{MAX_SIGSTORE_BYTES, SIGSTORE_FILE, SUM_FILE};
use crate::error::{Code, Error, Result};
use crate::manifest::{declared, version_in_tag};
use crate::pack::Pack;
use crate::sys::Env;
use crate::{files, process, text};

/// The variables through which cosign gets a CI job's identity: GitHub's, and the one for any other CI.
const IDENTITY_VARIABLES: [&str; 2] = ["ACTIONS_ID_TOKEN_REQUEST_URL", "SIGSTORE_ID_TOKEN"];

/// A Sigstore bundle over `sum`, the text of `pack.sum`.
pub fn sign(env: &Env, sum: &str) -> Result<String> {
    // cosign would ask a person to log in, and put their address in a public log for a signature that no one accepts.
    if IDENTITY_VARIABLES.iter().all(|name| env.var(name).is_none()) {
        return Err(Error::failed("`--keyless` signs as a CI job, and this has no job's identity")
            .hint("`pack new --ci` writes a workflow that has one; in your own, give the job `id-token: write`"));
    }
    let cosign = env.which("cosign").ok_or_else(|| {
        Error::new(Code::ProgramMissing, "`--keyless` needs cosign").hint("install cosign 3 or later in this job")
    })?;
    let scratch = tempfile::tempdir()?;
    let (listed, bundle) = (scratch.path().join(SUM_FILE), scratch.path().join(SIGSTORE_FILE));
    fs_err::write(&listed, sum)?;
    let ran =
        process::output(process::command(cosign).args(["sign-blob", "--yes", "--bundle"]).args([&bundle, &listed]))?;
    if !ran.status.success() {
        let said = text::decode_lossy(&ran.stderr);
        return Err(Error::failed("cosign could not sign").cause(said.trim().lines().last().unwrap_or_default()));
    }
    files::read_text(&bundle, MAX_SIGSTORE_BYTES)
}

/// Fails if this job runs for the tag of another version than the pack's, since no range could then install it.
pub fn refuse_other_tag(env: &Env, pack: &Pack) -> Result<()> {
    let tagged = env.var("GITHUB_REF").and_then(|reference| version_in_tag(reference.strip_prefix("refs/tags/")?));
    match (tagged, declared(&pack.version)) {
        (Some(tagged), Some(own)) if tagged != *own => Err(Error::new(
            Code::InvalidPack,
            format!("the tag is for {tagged}, but {} says that it is {own}", pack.name),
        )
        .hint(format!("change `version` in `{}`, and tag that commit", pack.format.manifest()))),
        _ => Ok(()),
    }
}
