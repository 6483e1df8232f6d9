//! `pack check`.

use std::path::Path;

use serde_json::{Value, json};

use crate::bundle::RelPath;
use crate::cli::render;
use crate::cli::ui::{BAD, Ui, plain};
use crate::error::Result;
use crate::publish::{self, Checked, Member, Members};
use crate::sys::Env;
use crate::text;

pub fn run(dir: &Path, signed: bool, env: &Env, ui: &Ui) -> Result<u8> {
    let Members { is_one, here, elsewhere } = publish::check_each(env, &env.resolve(dir), signed)?;
    let packs: Vec<_> = here.into_iter().map(|member| show(member, is_one, ui)).collect();
    let failed = packs.iter().filter(|pack| pack["ok"] == false).count();
    if let ([only], true) = (&packs[..], is_one) {
        return ui.finish(failed == 0, only);
    }
    for entry in &elsewhere {
        ui.line(format!("{} is not checked: {}", entry.name, entry.reason));
    }
    ui.line(format!("Checked {}, of which {failed} failed.", text::count(packs.len(), "pack")));
    ui.finish(failed == 0, &json!({ "packs": packs, "elsewhere": elsewhere }))
}

/// Prints one pack's problems and its verdict, and returns them for `--json`.
fn show(Member { name: listed, folder, checked, .. }: Member, is_one: bool, ui: &Ui) -> Value {
    let Checked { pack, seal, mut problems } = match checked {
        Ok(checked) => checked,
        Err(error) => {
            ui.out(&[(BAD, "error: ".to_owned()), plain(format!("{listed}: {error}"))]);
            return json!({ "ok": false, "name": listed, "folder": folder, "error": error });
        }
    };
    problems.0.iter_mut().for_each(|problem| problem.file = RelPath::join(&folder, &problem.file));
    render::problems(ui, &problems, &Checked::FATAL);
    let (errors, warnings): (Vec<_>, Vec<_>) =
        problems.0.iter().partition(|problem| Checked::FATAL.contains(&problem.level));
    let signer = seal.map(|seal| seal.signer().fingerprint());
    let found = text::count(errors.len(), "problem");
    match pack.as_ref().filter(|_| errors.is_empty()) {
        Some(pack) => ui.line(format!(
            "{} passes{}",
            crate::manifest::versioned(&pack.name, &pack.version),
            signer.as_ref().map(|signer| format!(", signed by {signer}")).unwrap_or_default()
        )),
        None if is_one => ui.line(format!("Found {found}.")),
        None => ui.line(format!("Found {found} in {listed}.")),
    }
    let (name, version) = pack.as_ref().map(|pack| (&pack.name, &pack.version)).unzip();
    let mut shown = json!({
        "ok": errors.is_empty(), "name": name, "version": version, "signer": signer,
        "errors": errors, "warnings": warnings,
    });
    if !is_one {
        shown["folder"] = folder.into();
    }
    shown
}
