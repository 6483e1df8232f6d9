//! Checking a Sigstore bundle, offline: which repository's CI signed some bytes.

mod crypto;

use std::io::Read;
use std::path::PathBuf;

use serde_json::Value;
use sigstore_verify::crypto::{CertificateInfo, install_default_provider};
use sigstore_verify::trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TrustedRoot};
use sigstore_verify::types::{Bundle, SignatureContent};
use sigstore_verify::{VerificationPolicy, Verifier};

use super::{Build, CiPattern, Repository};
use crate::error::{Code, Context as _, Error, Result};
use crate::files;

pub const MAX_SIGSTORE_BYTES: u64 = 1 << 20;
/// The kinds of statement that say "we made this". Another, such as a scan's result, may be about anyone's file.
const OWN_WORK: [&str; 2] = ["https://slsa.dev/provenance/", "https://sigstore.dev/cosign/sign/"];

/// Whose certificates and logs count: the public Sigstore's, or those in this `trusted_root.json`.
#[derive(Clone, Debug, Default)]
pub struct SigstoreRoot(pub Option<PathBuf>);

/// A loaded `SigstoreRoot`.
pub struct Sigstore(Verifier);

/// What a good bundle says.
pub struct Attested {
    pub build: Build,
    /// The names of the files that its statement is about, if it has one.
    pub subjects: Vec<String>,
}

impl SigstoreRoot {
    pub fn load(&self) -> Result<Sigstore> {
        // It fails only if this has been done already.
        _ = install_default_provider(&crypto::Ring);
        let read = |text: &str| Ok(Sigstore(Verifier::new(&TrustedRoot::from_json(text)?)?));
        let Some(path) = &self.0 else { return read(SIGSTORE_PRODUCTION_TRUSTED_ROOT) };
        files::read_text(path, MAX_SIGSTORE_BYTES)
            .and_then(|text| read(&text))
            .context(|| format!("`{}` cannot be used as Sigstore's root", path.display()))
            .map_err(|error: Error| {
                error.code(Code::MalformedConfig).hint("`sigstore_root` must name a trusted_root.json")
            })
    }
}

impl Sigstore {
    /// The build that signed `content`, according to `bundle`.
    pub fn verify(&self, bundle: &str, content: impl Read) -> Result<Attested, String> {
        let (bundle, certificate) = self.certificate(bundle, content)?;
        let mut subjects = Vec::new();
        if let SignatureContent::DsseEnvelope(envelope) = &bundle.content {
            let statement: Value = serde_json::from_slice(envelope.payload.as_bytes()).unwrap_or_default();
            let kind = statement["predicateType"].as_str().unwrap_or_default();
            if !OWN_WORK.iter().any(|known| kind.starts_with(known)) {
                return Err(format!("it is a statement of the kind `{kind}`, which does not say who built the files"));
            }
            let listed = statement["subject"].as_array().into_iter().flatten();
            subjects.extend(listed.filter_map(|subject| subject["name"].as_str().map(str::to_owned)));
        }
        let build = build_in(certificate).ok_or("its certificate names no repository, so it was not made in CI")?;
        Ok(Attested { build, subjects })
    }

    /// Makes every check of Sigstore's, and returns the certificate, whoever it names.
    fn certificate(&self, bundle: &str, content: impl Read) -> Result<(Bundle, CertificateInfo), String> {
        let bundle = Bundle::from_json(bundle).map_err(|why| format!("it is not a Sigstore bundle: {why}"))?;
        let verified = self.0.verify_reader(content, &bundle, &VerificationPolicy::any_identity());
        let certificate = verified.map_err(|why| why.to_string())?.certificate().cloned();
        Ok((bundle, certificate.ok_or("it has no certificate")?))
    }
}

fn build_in(certificate: CertificateInfo) -> Option<Build> {
    let claims = certificate.ci_claims;
    let repository = Repository {
        issuer: certificate.issuer?,
        name: claims.source_repository_uri?.strip_prefix("https://")?.to_owned(),
        id: claims.source_repository_identifier?,
        owner_id: claims.source_repository_owner_identifier?,
    };
    // Locks and lists of trust hold it as text, which must read back as this repository alone.
    let pattern = repository.pattern();
    if CiPattern::parse(&pattern.to_string()) != Ok(pattern) || repository.name.ends_with('*') {
        return None;
    }
    // The workflow that was started counts, and not a shared one that it calls.
    let file = |uri: String| Some(uri.split('@').next()?.rsplit('/').next()?.to_owned());
    let workflow = claims.build_config_uri.and_then(file);
    Some(Build {
        repository,
        workflow,
        reference: claims.source_repository_ref,
        commit: claims.source_repository_digest,
    })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    const DEFAULT_IDENTITY: &str = "https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon/\
        .github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main";

    fn run_case(case: &Path) -> Result<(), String> {
        let text = |name: &str, default: &str| fs_err::read_to_string(case.join(name)).unwrap_or(default.into());
        let root = SigstoreRoot(Some(case.join("trusted_root.json")).filter(|root| root.exists()));
        let content = fs_err::read(case.join("artifact")).or(fs_err::read(case.with_file_name("a.txt"))).unwrap();
        let sigstore = root.load().map_err(|error| error.message)?;
        let (_, found) = sigstore.certificate(&text("bundle.sigstore.json", ""), &content[..])?;
        let found = (found.identity.map(|identity| identity.to_string()), found.issuer);
        let issuer = text("issuer", "https://token.actions.githubusercontent.com");
        let wanted = (Some(text("identity", DEFAULT_IDENTITY).trim().to_owned()), Some(issuer.trim().to_owned()));
        if found == wanted { Ok(()) } else { Err(format!("it is signed by {found:?}")) }
    }

    #[test]
    #[ignore = "needs SIGSTORE_CONFORMANCE, the folder test/assets/bundle-verify of sigstore/sigstore-conformance"]
    fn the_conformance_bundles_give_their_results() {
        let cases = fs_err::read_dir(std::env::var("SIGSTORE_CONFORMANCE").unwrap()).unwrap();
        let cases: Vec<_> = cases.map(|entry| entry.unwrap().path()).filter(|case| case.is_dir()).collect();
        // A bundle that is signed with a key names no CI identity, so it must be refused.
        let must_pass = |case: &Path| !case.to_string_lossy().ends_with("_fail") && !case.join("key.pub").exists();
        let results = cases.iter().map(|case| (case, run_case(case)));
        let wrong: Vec<_> = results.filter(|(case, result)| result.is_ok() != must_pass(case)).collect();
        assert!(wrong.is_empty() && !cases.is_empty(), "of {} cases: {wrong:#?}", cases.len());
    }
}
