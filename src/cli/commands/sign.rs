//! `pack sign`.

use std::path::Path;

use serde_json::{Value, json};

use super::keys::signers;
use crate::bundle::Signer;
use crate::cli::args::Sign;
use crate::cli::ui::Ui;
use crate::error::{Code, Error, Result};
use crate::manifest::versioned;
use crate::process::SIGNING_KEY;
use crate::publish::{self, Signed, Signers};
use crate::sys::{Env, Progress};

pub fn run(args: &Sign, env: &Env, ui: &Ui) -> Result<u8> {
    let root = env.resolve(&args.signing.dir);
    if args.keyless {
        return keyless(&root, args.dry_run, env, ui);
    }
    let signers = signers(&args.signing, args.label.clone(), env, ui)?.ok_or_else(|| {
        Error::new(Code::Usage, "no key was given")
            .hint(format!("add `--key FILE`, or put the key in {SIGNING_KEY}"))
            .hint("to sign in CI with no key, run `pack new --ci`")
    })?;
    let signers = Signers { successor: args.successor.clone(), ..signers };
    let signed = publish::sign(env, &root, publish::signable(env, &root, None)?, &signers, args.dry_run)?;
    let key = signers.key.map(|key| key.public.fingerprint()).unwrap_or_default();
    let did = if args.dry_run { "Would sign" } else { "Signed" };
    ui.line(format!("{did} {} with {key}", versioned(&signed.pack.name, &signed.pack.version)));
    if args.dry_run {
        signed.seal.sum().files.keys().for_each(|path| ui.line(format!("  {path}")));
    }
    if let Some(successor) = &args.successor {
        ui.hint(&format!("users move to {successor} once it has signed this release too: commit this, and tag it"));
    }
    finish(&signed, None, ui)
}

/// Signs each pack in `root` as this CI job. A dry run asks Sigstore nothing, since its log is public and forgets nothing.
fn keyless(root: &Path, dry_run: bool, env: &Env, ui: &Ui) -> Result<u8> {
    let signers = Signers { key: None, previous: None, successor: None, label: None };
    let mut packs = Vec::new();
    let folders = publish::signable_folders(env, root, ui)?;
    for folder in &folders {
        let (pack, warnings) = publish::signable(env, folder, None)?;
        if folders.len() == 1 {
            publish::refuse_other_tag(env, &pack)?;
        }
        packs.push(if dry_run {
            ui.line(format!("Would sign {} as this CI job", versioned(&pack.name, &pack.version)));
            json!({ "name": pack.name, "version": pack.version })
        } else {
            let signed = publish::sign(env, folder, (pack, warnings), &signers, false)?;
            let build = signed.seal.signers().find_map(Signer::build).map(ToString::to_string).unwrap_or_default();
            ui.line(format!("Signed {} as {build}", versioned(&signed.pack.name, &signed.pack.version)));
            report(&signed, None, ui)
        });
    }
    ui.finish(true, &json!({ "packs": packs }))
}

pub fn finish(signed: &Signed, bundle: Option<&Path>, ui: &Ui) -> Result<u8> {
    ui.finish(true, &report(signed, bundle, ui))
}

/// Shows the warnings, and returns the `--json` document that `build` shares.
fn report(signed: &Signed, bundle: Option<&Path>, ui: &Ui) -> Value {
    let Signed { pack, seal, warnings, dropped } = signed;
    for warning in &warnings.0 {
        ui.warn(&warning.to_string());
    }
    for path in dropped.iter() {
        ui.warn(&format!("`{path}` was made over other content, and is dropped"));
    }
    json!({
        "name": pack.name, "version": pack.version, "digest": seal.digest(), "signer": seal.signer().fingerprint(),
        "files": seal.sum().files.len(), "bundle": bundle,
    })
}
