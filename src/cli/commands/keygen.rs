//! `pack keygen`.

use std::path::Path;

use serde_json::json;

use super::keys::ask_passphrase;
use crate::cli::ui::{Ui, plain};
use crate::error::{Error, Result};
use crate::process::SIGNING_PASSPHRASE;
use crate::publish;
use crate::sys::{Env, Progress, Prompter};

pub fn run(out: &Path, wants_passphrase: bool, env: &Env, ui: &Ui) -> Result<u8> {
    let mut passphrase = env.secret(SIGNING_PASSPHRASE).cloned();
    if wants_passphrase && passphrase.is_none() {
        let first = ask_passphrase("Passphrase for the new key", ui)?;
        if first != ui.ask_secret("The same again")? {
            return Err(Error::failed("the two passphrases differ, so no key was made"));
        }
        passphrase = Some(first).filter(|passphrase| !passphrase.expose().is_empty());
    }
    let out = env.resolve(out);
    let (key, public_path) = publish::keygen(&out, passphrase.as_ref())?;
    ui.status("Wrote", &format!("{}, to keep private, and {}, to give out", env.show(&out), env.show(&public_path)));
    ui.verbatim(&[plain(format!("public key   {key}"))]);
    ui.verbatim(&[plain(format!("fingerprint  {}", key.fingerprint()))]);
    ui.finish(true, &json!({ "private_key_file": out, "public_key_file": public_path, "public_key": key, "fingerprint": key.fingerprint() }))
}
