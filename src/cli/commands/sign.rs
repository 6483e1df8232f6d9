//! `pack sign`.

use super::keys::signers;
use crate::cli::args::Signing;
use crate::cli::ui::Ui;
use crate::error::{Code, Error, Result};
use crate::manifest::Name;
use crate::process::SIGNING_KEY;
use crate::publish::{self, Signed};
use crate::sys::{Env, Progress};
use serde_json::json;
use std::path::Path;

pub fn run(args: &Signing, label: Option<Name>, env: &Env, ui: &Ui) -> Result<u8> {
    let signers = signers(args, label, env, ui)?.ok_or_else(|| {
        Error::new(Code::Usage, "no key was given").hint(format!("add `--key FILE`, or put the key in {SIGNING_KEY}"))
    })?;
    let signed = publish::sign(env, &env.resolve(&args.dir), &signers)?;
    ui.line(format!("Signed {} {} with {}", signed.pack.name, signed.pack.version, signers.key.public.fingerprint()));
    finish(&signed, None, ui)
}

/// Shows the warnings, and prints the `--json` document that `build` shares.
pub fn finish(signed: &Signed, bundle: Option<&Path>, ui: &Ui) -> Result<u8> {
    let Signed { pack, seal, warnings, dropped } = signed;
    for warning in &warnings.0 {
        ui.warn(&warning.to_string());
    }
    for path in dropped.iter() {
        ui.warn(&format!("`{path}` was made over other content, and is dropped"));
    }
    let document = json!({
        "name": pack.name, "version": pack.version, "digest": seal.digest(), "signer": seal.signer().fingerprint(),
        "files": seal.sum().files.len(), "bundle": bundle,
    });
    ui.finish(true, &document)
}
