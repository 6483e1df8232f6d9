//! Getting signing keys and their passphrases, for the commands that sign.

use std::path::Path;

use crate::bundle::{MAX_KEY_FILE_BYTES, SigningKey};
use crate::cli::args::Signing;
use crate::cli::ui::Ui;
use crate::error::{Code, Context, Error, Result};
use crate::files;
use crate::manifest::Name;
use crate::process::{SIGNING_KEY, SIGNING_PASSPHRASE};
use crate::publish::Signers;
use crate::sys::{Env, Prompter, Secret};
use crate::text;

pub fn ask_passphrase(label: &str, ui: &Ui) -> Result<Secret> {
    if !ui.is_interactive() {
        return Err(Error::new(Code::MissingValue, "a passphrase is needed, and there is no terminal to ask on")
            .hint(format!("set {SIGNING_PASSPHRASE}")));
    }
    ui.ask_secret(label)
}

/// Reads the key in `file`, or else the one in the environment.
pub fn load_key(file: Option<&Path>, env: &Env, ui: &Ui) -> Result<Option<SigningKey>> {
    let (name, pem) = match (file, env.secret(SIGNING_KEY)) {
        (Some(file), _) => {
            // It may be a pipe, as in `--key <(…)`.
            let bytes = files::read_up_to(env.resolve(file), MAX_KEY_FILE_BYTES)?;
            (file.display().to_string(), Secret::new(text::decode(file.display(), &bytes)?))
        }
        (None, Some(pem)) => (SIGNING_KEY.to_owned(), pem.clone()),
        (None, None) => return Ok(None),
    };
    let passphrase = || {
        env.secret(SIGNING_PASSPHRASE)
            .cloned()
            .map_or_else(|| ask_passphrase(&format!("Passphrase for {name}"), ui), Ok)
    };
    SigningKey::parse(pem.expose(), passphrase).context(|| format!("cannot sign with `{name}`")).map(Some)
}

/// The keys that the flags or the environment give. `None` if there is no key.
pub fn signers(args: &Signing, label: Option<Name>, env: &Env, ui: &Ui) -> Result<Option<Signers>> {
    let Some(key) = load_key(args.key.as_deref(), env, ui)? else { return Ok(None) };
    let previous = args.previous_key.as_deref().map(|file| load_key(Some(file), env, ui)).transpose()?.flatten();
    Ok(Some(Signers { key: Some(key), previous, successor: None, label }))
}
