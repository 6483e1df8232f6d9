//! The names of the files that signing adds to a pack.

/// The list of files that the signatures are made over.
pub const SUM_FILE: &str = "pack.sum";
/// The publisher's signature.
pub const SIGNATURE_FILE: &str = "pack.sig";
/// The signature that CI makes with no key: a Sigstore bundle.
pub const SIGSTORE_FILE: &str = "pack.sigstore.json";

/// Whether `path` is the Sigstore bundle, `pack.sig`, or a counter-signature: `pack.LABEL.sig`.
pub fn is_signature_file(path: &str) -> bool {
    path == SIGSTORE_FILE || (path.starts_with("pack.") && path.ends_with(".sig") && !path.contains('/'))
}

/// Whether `path` is `pack.sum` or a signature. `pack.sum` does not list these.
pub fn is_seal_file(path: &str) -> bool {
    path == SUM_FILE || is_signature_file(path)
}
