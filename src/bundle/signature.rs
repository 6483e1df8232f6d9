//! Checking that a tree is what its signers signed. Whether to trust them is decided elsewhere.

use semver::Version;
use ssh_key::SshSig;

use super::{
    MAX_SIGSTORE_BYTES, PublicKey, SIGNATURE_FILE, SIGSTORE_FILE, SUM_FILE, Signer, SigstoreRoot, Sum, Tree,
    is_signature_file,
};
use crate::error::{Code, Error, Result};
use crate::manifest::Name;
use crate::sys::Digest;
use crate::text;

/// The SSHSIG namespace of a pack's signatures, which keeps them from being used for anything else.
pub(super) const NAMESPACE: &str = "agent-pack";
const MAX_SIGNATURES: usize = 16;
const MAX_SIGNATURE_BYTES: u64 = 16 << 10;
pub const MAX_SUM_BYTES: u64 = 16 << 20;
const DIFFERENCES_SHOWN: usize = 10;

/// Proof that every signature of a pack is good, and that its files are the signed ones.
///
/// The fields are private, so only the checks in this file can make one.
#[derive(Clone, Debug)]
pub struct Seal {
    sum: Sum,
    digest: Digest,
    signer: Signer,
    counter_signers: Vec<Signer>,
    /// The key of `pack.sig`.
    key: Option<PublicKey>,
}

/// Proof that a plain ed25519 signature over a whole archive is good.
#[derive(Clone, Debug)]
pub struct ArchiveSignature(PublicKey);

impl ArchiveSignature {
    /// Checks that `key` made `signature` over `archive`.
    pub fn verify(key: PublicKey, archive: &[u8], signature: &[u8]) -> Result<Self, String> {
        key.verify_raw(archive, signature).map(|()| Self(key))
    }
}

impl Seal {
    /// Checks the signatures in `tree`, and its files against them. `None` if it has no signature.
    #[tracing::instrument(name = "verify", level = "debug", skip_all)]
    pub fn verify(tree: &mut Tree, root: &SigstoreRoot) -> Result<Option<Self>> {
        let bad = |message: String| {
            Error::new(Code::BadSignature, message)
                .hint("no flag accepts a bad signature; get a good copy from the publisher")
        };
        let mut signatures: Vec<_> = tree.files.iter().filter(|(path, _)| is_signature_file(path)).collect();
        if signatures.is_empty() {
            tracing::debug!("found no signature");
            return Ok(None);
        }
        let limit = |path: &str| if path == SIGSTORE_FILE { MAX_SIGSTORE_BYTES } else { MAX_SIGNATURE_BYTES };
        if signatures.len() > MAX_SIGNATURES || signatures.iter().any(|(path, file)| file.size > limit(path)) {
            let limits = "of up to 16 KiB each, or 1 MiB for a Sigstore bundle";
            return Err(bad(format!("a pack can have {MAX_SIGNATURES} signatures {limits}")));
        }
        let listed = tree.get(SUM_FILE).filter(|file| file.size <= MAX_SUM_BYTES);
        let listed = listed.ok_or_else(|| bad(format!("there is a signature, but no `{SUM_FILE}` of up to 16 MiB")))?;
        let message = listed.read()?;

        signatures.sort_by_key(|(path, _)| (&***path != SIGSTORE_FILE, &***path != SIGNATURE_FILE));
        let (mut signers, mut key) = (Vec::new(), None);
        for (path, file) in signatures {
            let signature = file.read()?;
            let signer = if &**path == SIGSTORE_FILE {
                let attested = root.load()?.verify(&text::decode_lossy(&signature), &message[..]);
                attested.map(|attested| Signer::Ci(attested.build.into()))
            } else {
                let verified = verify_signature(&signature, &message);
                key = key.or(verified.clone().ok().filter(|_| &**path == SIGNATURE_FILE));
                verified.map(Signer::Key)
            };
            signers.push(signer.map_err(|why| {
                let error = bad(format!("the signature in `{path}` is bad")).cause(why);
                if message.contains(&b'\r') { error.hint(LINE_END_HINT) } else { error }
            })?);
        }
        let (digest, sum) = (listed.digest, Sum::parse(&message)?);
        if cfg!(not(unix)) {
            // These file systems have no execute bit to compare.
            for (path, file) in &mut tree.files {
                file.executable = sum.executables.contains(path);
            }
        }
        let differences = sum.differences(&Sum::of(&sum.name, &sum.version, tree));
        if !differences.is_empty() {
            return Err(stale(&differences));
        }
        let is_successor = |signer: &Signer| sum.successor.as_ref().is_some_and(|named| signer.is_named_by(named));
        let signer = signers.remove(signers.iter().position(is_successor).unwrap_or(0));
        tracing::debug!(%digest, signer = %signer.fingerprint(), counter_signers = signers.len(), "verified");
        Ok(Some(Self { sum, digest, signer, counter_signers: signers, key }))
    }

    /// The seal of a `tree` that was unpacked from a signed archive.
    pub fn of_archive(signature: &ArchiveSignature, name: &Name, version: &Version, tree: &Tree) -> Self {
        let sum = Sum::of(name, version, tree);
        Self {
            digest: Digest::of(sum.render()),
            sum,
            signer: Signer::Key(signature.0),
            counter_signers: Vec::new(),
            key: Some(signature.0),
        }
    }

    /// The list of files that was signed.
    pub fn sum(&self) -> &Sum {
        &self.sum
    }

    /// The SHA-256 of `pack.sum`, which names the pack's content.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The publisher: the successor that the list names, or else the CI identity, or else the key of `pack.sig`.
    pub fn signer(&self) -> &Signer {
        &self.signer
    }

    /// The publisher's own key, if it signs with one, also where CI signs beside it.
    pub fn key(&self) -> Option<PublicKey> {
        self.key
    }

    /// The signer, and then the counter-signers.
    pub fn signers(&self) -> impl Iterator<Item = &Signer> {
        std::iter::once(&self.signer).chain(&self.counter_signers)
    }
}

/// The error for files that differ from the signed list.
fn stale(differences: &[String]) -> Error {
    let error = Error::new(Code::StaleSignature, "the files do not match the signature");
    let mut error = differences.iter().take(DIFFERENCES_SHOWN).fold(error, Error::cause);
    if differences.len() > DIFFERENCES_SHOWN {
        error = error.cause(format!("and {} more", differences.len() - DIFFERENCES_SHOWN));
    }
    error.hint("the pack was changed after it was signed; its publisher must run `pack sign` again")
}

const LINE_END_HINT: &str = "git may have converted line ends in this checkout; add the repository's URL instead";

/// The key that made the SSHSIG `armoured` over `message`.
pub fn verify_signature(armoured: &[u8], message: &[u8]) -> Result<PublicKey, String> {
    verify_in_namespace(armoured, message, NAMESPACE)
}

/// The same for a signature of something other than a pack, such as a registry's index.
pub fn verify_in_namespace(armoured: &[u8], message: &[u8], namespace: &str) -> Result<PublicKey, String> {
    let signature = parse(armoured).ok_or("it is not an SSH signature")?;
    let key = PublicKey::from_ssh(signature.public_key())?;
    if signature.namespace() != namespace {
        return Err(format!("it was made for `{}`, not `{namespace}`", signature.namespace()));
    }
    let signed = SshSig::signed_data(namespace, signature.hash_alg(), message).map_err(|why| why.to_string())?;
    // ssh-key's own check is not the strict one.
    key.verify_raw(&signed, signature.signature_bytes())?;
    Ok(key)
}

/// Reads an armoured SSHSIG. It is wrapped anew first, since it may come at any width and with any line ends.
fn parse(armoured: &[u8]) -> Option<SshSig> {
    const BEGIN: &str = "-----BEGIN SSH SIGNATURE-----";
    const LINE_WIDTH: usize = 70;
    const END: &str = "-----END SSH SIGNATURE-----";
    let text = text::decode_lossy(armoured);
    let body: String = text.trim().strip_prefix(BEGIN)?.strip_suffix(END)?.split_whitespace().collect();
    let lines = text::join(body.as_bytes().chunks(LINE_WIDTH).map(String::from_utf8_lossy), "\n");
    SshSig::from_pem(format!("{BEGIN}\n{lines}\n{END}\n")).ok().filter(|signature| signature.version() == 1)
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;

    use super::*;

    /// Made by OpenSSH over `hello pack` and a newline.
    const BLOB: &str = "U1NIU0lHAAAAAQAAADMAAAALc3NoLWVkMjU1MTkAAAAgrETdpFvMF9v+dU51aM7T8mnGUQEJ/HOuuTzCHvBYMNsAAAAJcGFjay10ZXN0\
        AAAAAAAAAAZzaGE1MTIAAABTAAAAC3NzaC1lZDI1NTE5AAAAQKvKhywO98HOUfmFhsKJR+wpPiLCF1e/ngqIxO2is+Fzc5jSq9960yIJ+/nsAutSQuQQ\
        INaHO6c7yjPvn/oHDws=";

    fn verify(change: impl FnOnce(&mut Vec<u8>), message: &str, namespace: &str) -> Result<PublicKey, String> {
        let mut blob = STANDARD.decode(BLOB).unwrap();
        change(&mut blob);
        let armoured =
            format!("-----BEGIN SSH SIGNATURE-----\r\n{}\r\n-----END SSH SIGNATURE-----\r\n", STANDARD.encode(blob));
        verify_in_namespace(armoured.as_bytes(), message.as_bytes(), namespace)
    }

    #[test]
    fn accepts_what_openssh_signed() {
        let key = verify(|_| {}, "hello pack\n", "pack-test").unwrap();
        assert_eq!(key.fingerprint(), "SHA256:H6LkAXB6HZFErzfoAqQfYv0RtAvJlPAT5pLgj50eVjo");
    }

    #[test]
    fn refuses_every_other_spelling() {
        let refused = |change: &dyn Fn(&mut Vec<u8>)| verify(change, "hello pack\n", "pack-test").is_err();
        assert!(verify(|_| {}, "hello pack\r\n", "pack-test").is_err());
        assert!(verify(|_| {}, "hello pack\n", "git").is_err());
        assert!(refused(&|blob| blob.push(0)), "a trailing byte");
        assert!(refused(&|blob| blob[9] = 0), "version 0");
        let s_plus_order = STANDARD.decode("YGzICPrd5Xrfl/GP4eQxV+QQINaHO6c7yjPvn/oHDxs=").unwrap();
        assert!(refused(&|blob| blob[147..].copy_from_slice(&s_plus_order)), "a malleated signature");
        let fits_any_message = |blob: &mut Vec<u8>| {
            blob[33..65].fill(0);
            blob[115..].fill(0);
            (blob[33], blob[115]) = (1, 1);
        };
        assert!(refused(&fits_any_message), "the identity key");
    }
}
