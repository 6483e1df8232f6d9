//! `pack check`.

use crate::cli::render;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::publish::{self, Checked};
use crate::sys::Env;
use crate::text;
use serde_json::json;
use std::path::Path;

pub fn run(dir: &Path, signed: bool, env: &Env, ui: &Ui) -> Result<u8> {
    let Checked { pack, seal, problems } = publish::check(env, &env.resolve(dir), signed)?;
    render::problems(ui, &problems, &Checked::FATAL);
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
