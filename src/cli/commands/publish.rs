//! `pack new`, `check`, `keygen`, `sign` and `build`.

use std::path::Path;

use serde_json::json;

use crate::bundle::SigningKey;
use crate::cli::args::Signing;
use crate::cli::ui::{BAD, CAUTION, Ui, plain};
use crate::error::{Code, Context, Error, Result};
use crate::manifest::{Level, Name, Problems};
use crate::process::{SIGNING_KEY, SIGNING_PASSPHRASE};
use crate::publish::{self, Checked, Signed, Signers};
use crate::sys::{Env, Progress, Prompter, Secret};
use crate::text;

pub fn new(dir: &Path, env: &Env, ui: &Ui) -> Result<u8> {
    let (name, files) = publish::scaffold(&env.resolve(dir))?;
    files.iter().for_each(|file| ui.line(format!("Created {}", env.show(file))));
    let path = if dir.is_relative() && !dir.starts_with(".") { Path::new(".").join(dir) } else { dir.to_owned() };
    ui.line(format!("Try it with: pack add {} --allow-unsigned", text::shell_quote(&path.to_string_lossy())));
    ui.finish(true, &json!({ "name": name, "files": files }))
}

pub fn show_problems(problems: &Problems, fatal: &[Level], ui: &Ui) {
    for problem in &problems.0 {
        let label = if fatal.contains(&problem.level) {
            (BAD, "error: ".to_owned())
        } else {
            (CAUTION, "warning: ".to_owned())
        };
        ui.out(&[label, plain(problem)]);
    }
}

pub fn check(dir: &Path, signed: bool, env: &Env, ui: &Ui) -> Result<u8> {
    let Checked { pack, seal, problems } = publish::check(env, &env.resolve(dir), signed)?;
    show_problems(&problems, &Checked::FATAL, ui);
    let (errors, warnings): (Vec<_>, Vec<_>) =
        problems.0.iter().partition(|problem| Checked::FATAL.contains(&problem.level));
    let signer = seal.map(|seal| seal.signer().fingerprint());
    match pack.as_ref().filter(|_| errors.is_empty()) {
        Some(pack) => ui.line(format!(
            "{} {} passes{}",
            pack.name,
            pack.version,
            signer.as_ref().map(|signer| format!(", signed by {signer}")).unwrap_or_default()
        )),
        None => ui.line(format!("Found {}.", text::count(errors.len(), "problem"))),
    }
    let (name, version) = pack.as_ref().map(|pack| (&pack.name, &pack.version)).unzip();
    ui.finish(
        errors.is_empty(),
        &json!({ "name": name, "version": version, "signer": signer, "errors": errors, "warnings": warnings }),
    )
}

pub fn keygen(out: &Path, wants_passphrase: bool, env: &Env, ui: &Ui) -> Result<u8> {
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

fn ask_passphrase(label: &str, ui: &Ui) -> Result<Secret> {
    if !ui.is_interactive() {
        return Err(Error::new(Code::MissingValue, "a passphrase is needed, and there is no terminal to ask on")
            .hint(format!("set {SIGNING_PASSPHRASE}")));
    }
    ui.ask_secret(label)
}

pub fn load_key(file: Option<&Path>, env: &Env, ui: &Ui) -> Result<Option<SigningKey>> {
    let (name, pem) = match (file, env.secret(SIGNING_KEY)) {
        (Some(file), _) => (
            file.display().to_string(),
            Secret::new(String::from_utf8_lossy(&crate::files::read_up_to(
                env.resolve(file),
                crate::bundle::MAX_KEY_FILE_BYTES,
            )?)),
        ),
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

fn signers(args: &Signing, label: Option<Name>, env: &Env, ui: &Ui) -> Result<Option<Signers>> {
    let Some(key) = load_key(args.key.as_deref(), env, ui)? else { return Ok(None) };
    let previous = args.previous_key.as_deref().map(|file| load_key(Some(file), env, ui)).transpose()?.flatten();
    Ok(Some(Signers { key, previous, label }))
}

pub fn sign(args: &Signing, label: Option<Name>, env: &Env, ui: &Ui) -> Result<u8> {
    let signers = signers(args, label, env, ui)?.ok_or_else(|| {
        Error::new(Code::Usage, "no key was given").hint(format!("add `--key FILE`, or put the key in {SIGNING_KEY}"))
    })?;
    let signed = publish::sign(env, &env.resolve(&args.dir), &signers)?;
    ui.line(format!("Signed {} {} with {}", signed.pack.name, signed.pack.version, signers.key.public.fingerprint()));
    finish(&signed, None, ui)
}

pub fn build(args: &Signing, out: Option<&Path>, env: &Env, ui: &Ui) -> Result<u8> {
    let out = out.map(|out| env.resolve(out));
    let (signed, out) =
        publish::build(env, &env.resolve(&args.dir), signers(args, None, env, ui)?.as_ref(), out.as_deref())?;
    ui.line(format!("Built {}, signed by {}", env.show(&out), signed.seal.signer().fingerprint()));
    finish(&signed, Some(&out), ui)
}

fn finish(signed: &Signed, bundle: Option<&Path>, ui: &Ui) -> Result<u8> {
    let Signed { pack, seal, warnings, dropped } = signed;
    warnings.0.iter().for_each(|warning| ui.warn(&warning.to_string()));
    dropped.iter().for_each(|path| ui.warn(&format!("`{path}` was made over other content, and is dropped")));
    let document = json!({
        "name": pack.name, "version": pack.version, "digest": seal.digest(), "signer": seal.signer().fingerprint(),
        "files": seal.sum().files.len(), "bundle": bundle,
    });
    ui.finish(true, &document)
}
