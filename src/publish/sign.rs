//! Keys, signatures and bundles.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use super::Checked;
use super::check::{read, sigstore_root};
use super::keyless;
use crate::bundle::{
    self, File, PublicKey, RelPath, SIGNATURE_FILE, SIGSTORE_FILE, SUM_FILE, Seal, SigningKey, SigstoreRoot, Sum,
    archive,
};
use crate::error::{Code, Error, Result};
use crate::files;
use crate::manifest::{Name, Problems};
use crate::pack::Pack;
use crate::sys::{Env, Secret};

const PREVIOUS_SIGNATURE_FILE: &str = "pack.previous.sig";

/// How to sign.
pub struct Signers {
    /// `None` signs with no key, as the CI job that this runs in.
    pub key: Option<SigningKey>,
    /// The key that signed earlier releases, and now hands the name over to `key`.
    pub previous: Option<SigningKey>,
    /// The fingerprint or CI identity that this release hands the name over to, once that has signed it too.
    pub successor: Option<String>,
    /// Adds `pack.LABEL.sig` beside the publisher's signature, instead of replacing that.
    pub label: Option<Name>,
}

/// A pack whose signatures have been made and checked.
pub struct Signed {
    pub pack: Pack,
    pub seal: Seal,
    pub warnings: Problems,
    /// Earlier signatures that were removed, since they were made over other content.
    pub dropped: Vec<RelPath>,
}

/// Writes `out` and `out.pub`, and never over an existing key.
pub fn keygen(out: &Path, passphrase: Option<&Secret>) -> Result<(PublicKey, PathBuf)> {
    let public_path = out.with_added_extension("pub");
    if let Some(taken) = [out, &public_path].into_iter().find(|path| files::occupied(path)) {
        return Err(Error::failed(format!("`{}` already exists", taken.display()))
            .hint("a key is never overwritten; choose another file"));
    }
    let key = SigningKey::generate("agent-pack")?;
    fs_err::create_dir_all(out.parent().unwrap_or(out))?;
    let mut private = files::create_new(out, 0o600)?;
    private.write_all(key.to_pem(passphrase)?.expose().as_bytes())?;
    private.sync_all()?;
    files::replace(&public_path, format!("{} agent-pack\n", key.public))?;
    Ok((key.public, public_path))
}

/// Writes `pack.sum` and the signatures into the folder, unless it is a `dry_run`. `read` is from `signable`.
pub fn sign(env: &Env, root: &Path, read: (Pack, Problems), signers: &Signers, dry_run: bool) -> Result<Signed> {
    let signed = seal(env, read, Some(signers))?;
    if dry_run {
        return Ok(signed);
    }
    for (path, file) in signed.pack.tree.files.iter().filter(|(path, _)| bundle::is_seal_file(path)) {
        files::replace(&root.join(&**path), file.read()?)?;
    }
    for path in &signed.dropped {
        fs_err::remove_file(root.join(&**path))?;
    }
    tracing::debug!(folder = %root.display(), dropped = signed.dropped.len(), "wrote the signatures");
    Ok(signed)
}

/// Writes a bundle and leaves the folder alone. With no signers, the folder's own signature must hold.
pub fn build(env: &Env, root: &Path, signers: Option<&Signers>, out: Option<&Path>) -> Result<(Signed, PathBuf)> {
    let signed = seal(env, signable(env, root, out.map(files::real_path).as_deref())?, signers)?;
    let file_name = format!("{}-{}.pack", signed.pack.name, signed.pack.version);
    let out = out.unwrap_or(&env.cwd);
    let out = if out.is_dir() { out.join(file_name) } else { out.to_owned() };
    if !is_replaceable(&out)? {
        return Err(
            Error::failed(format!("`{}` exists, and is not a bundle", out.display())).hint("choose another `--out`")
        );
    }
    files::replace_with(&out, |file| archive::write(&signed.pack.tree, file))?;
    tracing::debug!(bundle = %out.display(), files = signed.pack.tree.files.len(), "wrote a bundle");
    Ok((signed, out))
}

/// Whether `path` is free, empty or a zip, so that a bundle may be written over it.
fn is_replaceable(path: &Path) -> Result<bool> {
    const ZIP_MAGIC: &[u8] = b"PK";
    let Some(file) = files::optional(fs_err::File::open(path))? else { return Ok(true) };
    let mut start = Vec::new();
    file.take(ZIP_MAGIC.len() as u64).read_to_end(&mut start)?;
    Ok(start.is_empty() || start == ZIP_MAGIC)
}

/// The pack in `root` with its warnings, if it may be signed.
pub fn signable(env: &Env, root: &Path, output: Option<&Path>) -> Result<(Pack, Problems)> {
    let Checked { pack, problems, .. } = read(env, root, output)?;
    problems.refuse(&Checked::FATAL, "the pack")?;
    Ok((pack.ok_or_else(|| Error::new(Code::InvalidPack, "the pack cannot be read"))?, problems))
}

/// Signs the pack in memory if there are `signers`, and verifies the result.
fn seal(env: &Env, (mut pack, warnings): (Pack, Problems), signers: Option<&Signers>) -> Result<Signed> {
    let is_keyless = pack.tree.get(SIGSTORE_FILE).is_some() || signers.is_some_and(|signers| signers.key.is_none());
    let sigstore = sigstore_root(env, is_keyless)?;
    let dropped = signers.map(|signers| add_signatures(env, &mut pack, signers, &sigstore)).transpose()?;
    let seal = Seal::verify(&mut pack.tree, &sigstore)?
        .ok_or_else(|| Error::new(Code::Unsigned, "the pack is not signed").hint("add `--key FILE`"))?;
    Ok(Signed { pack, seal, warnings, dropped: dropped.unwrap_or_default() })
}

/// The list to sign. `current` is the one in the folder, if its signatures hold.
fn sum_to_sign(pack: &Pack, signers: &Signers, current: Option<Sum>) -> Result<Sum> {
    let fresh = Sum::of(&pack.name, &pack.version, &pack.tree);
    match (&signers.key, &signers.label, current) {
        // These join the signatures that are there.
        (_, Some(_), Some(sum)) | (None, _, Some(sum)) => Ok(sum),
        (_, Some(_), None) => {
            Err(Error::new(Code::StaleSignature, "only a pack whose signature holds can be counter-signed")
                .hint("`pack check --signed` says what is wrong"))
        }
        (None, None, None) => Ok(fresh),
        (Some(key), None, current) => {
            // Signing the same files again keeps a hand-over to this key.
            let own = Some(key.public.fingerprint());
            let takes_over = signers.previous.is_some() || current.is_some_and(|sum| sum.successor == own);
            Ok(Sum { successor: signers.successor.clone().or(own.filter(|_| takes_over)), ..fresh })
        }
    }
}

/// Puts `pack.sum` and the new signatures into the pack's tree. Returns the stale signatures that it took out.
fn add_signatures(env: &Env, pack: &mut Pack, signers: &Signers, sigstore: &SigstoreRoot) -> Result<Vec<RelPath>> {
    let current = Seal::verify(&mut pack.tree, sigstore).ok().flatten().map(|seal| seal.sum().clone());
    let sum = sum_to_sign(pack, signers, current.clone())?;
    let text = sum.render();
    let mut written = vec![match (&signers.key, &signers.label) {
        (Some(key), Some(label)) => (format!("pack.{label}.sig"), key.sign(text.as_bytes())?),
        (Some(key), None) => (SIGNATURE_FILE.to_owned(), key.sign(text.as_bytes())?),
        (None, _) => (SIGSTORE_FILE.to_owned(), keyless::sign(env, &text)?),
    }];
    if let Some(previous) = &signers.previous {
        written.push((PREVIOUS_SIGNATURE_FILE.to_owned(), previous.sign(text.as_bytes())?));
    }
    for (path, content) in written.into_iter().chain([(SUM_FILE.to_owned(), text.clone())]) {
        pack.tree.files.insert(RelPath::parse(&path).map_err(Error::failed)?, File::from_bytes(content));
    }
    let is_stale = |path: &str, file: &File| match path {
        SIGSTORE_FILE => signers.key.is_some() && current.as_ref() != Some(&sum),
        _ => !file.read().is_ok_and(|signature| bundle::verify_signature(&signature, text.as_bytes()).is_ok()),
    };
    let stale = pack.tree.files.extract_if(.., |path, file| bundle::is_signature_file(path) && is_stale(path, file));
    Ok(stale.map(|(path, _)| path).collect())
}
