//! Keys, signatures and bundles.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use super::Checked;
use super::check::read;
use crate::bundle::{self, File, PublicKey, RelPath, SIGNATURE_FILE, SUM_FILE, Seal, SigningKey, Sum, archive};
use crate::error::{Code, Error, Result};
use crate::files;
use crate::manifest::{Name, Problems};
use crate::pack::Pack;
use crate::sys::{Env, Secret};

const PREVIOUS_SIGNATURE_FILE: &str = "pack.previous.sig";

/// The keys to sign with.
pub struct Signers {
    pub key: SigningKey,
    /// The key that signed earlier releases, and now hands the name over to `key`.
    pub previous: Option<SigningKey>,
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

/// Writes `pack.sum` and the signatures into the folder.
pub fn sign(env: &Env, root: &Path, signers: &Signers) -> Result<Signed> {
    let signed = seal(env, root, None, Some(signers))?;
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
    let signed = seal(env, root, out.map(files::real_path).as_deref(), signers)?;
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

/// Checks the folder, signs it in memory if there are `signers`, and verifies the result.
fn seal(env: &Env, root: &Path, output: Option<&Path>, signers: Option<&Signers>) -> Result<Signed> {
    let Checked { pack, problems, .. } = read(env, root, output)?;
    problems.refuse(&Checked::FATAL, "the pack")?;
    let mut pack = pack.ok_or_else(|| Error::new(Code::InvalidPack, "the pack cannot be read"))?;
    let dropped = signers.map(|signers| add_signatures(&mut pack, signers)).transpose()?.unwrap_or_default();
    let seal = Seal::verify(&mut pack.tree)?
        .ok_or_else(|| Error::new(Code::Unsigned, "the pack is not signed").hint("add `--key FILE`"))?;
    Ok(Signed { pack, seal, warnings: problems, dropped })
}

/// Puts `pack.sum` and the new signatures into the pack's tree. Returns the stale signatures that it took out.
fn add_signatures(pack: &mut Pack, signers: &Signers) -> Result<Vec<RelPath>> {
    let current = Seal::verify(&mut pack.tree).ok().flatten().map(|seal| seal.sum().clone());
    let fingerprint = signers.key.public.fingerprint();
    let (sum, own_file) = match (&signers.label, current) {
        (Some(label), Some(sum)) => (sum, format!("pack.{label}.sig")),
        (Some(_), None) => {
            return Err(Error::new(Code::StaleSignature, "only a pack whose signature holds can be counter-signed")
                .hint("`pack check --signed` says what is wrong"));
        }
        (None, current) => {
            // Signing the same files again keeps a hand-over to this key.
            let hands_over =
                signers.previous.is_some() || current.is_some_and(|sum| sum.successor.as_ref() == Some(&fingerprint));
            (
                Sum { successor: hands_over.then_some(fingerprint), ..Sum::of(&pack.name, &pack.version, &pack.tree) },
                SIGNATURE_FILE.to_owned(),
            )
        }
    };
    let text = sum.render();
    let mut written = vec![(own_file, signers.key.sign(text.as_bytes())?)];
    if let Some(previous) = &signers.previous {
        written.push((PREVIOUS_SIGNATURE_FILE.to_owned(), previous.sign(text.as_bytes())?));
    }
    for (path, content) in written.into_iter().chain([(SUM_FILE.to_owned(), text.clone())]) {
        pack.tree.files.insert(RelPath::parse(&path).map_err(Error::failed)?, File::from_bytes(content));
    }
    let is_stale =
        |file: &File| !file.read().is_ok_and(|signature| bundle::verify_signature(&signature, text.as_bytes()).is_ok());
    Ok(pack
        .tree
        .files
        .extract_if(.., |path, file| bundle::is_signature_file(path) && is_stale(file))
        .map(|(path, _)| path)
        .collect())
}
