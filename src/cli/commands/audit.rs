//! `pack audit`.

use crate::cli::ui::{BAD, Ui, plain};
use crate::doctor;
use crate::error::Result;
use crate::install::Context;
use crate::text::count;

pub fn run(context: &Context<'_>, ui: &Ui) -> Result<u8> {
    let audit = doctor::audit(context)?;
    for finding in &audit.findings {
        let pack = finding.pack.as_ref().map(|pack| format!("{pack}: ")).unwrap_or_default();
        ui.out(&[(BAD, format!("{}: ", finding.check)), plain(pack + &finding.message)]);
    }
    let verdict =
        if audit.findings.is_empty() { "nothing is wrong".to_owned() } else { count(audit.findings.len(), "problem") };
    ui.line(format!("Audited {} and {}: {verdict}.", count(audit.packs, "pack"), count(audit.files, "file")));
    if !audit.findings.is_empty() && !ui.json {
        ui.hint("`pack doctor --fix` repairs the store and the wiring, and `pack install` follows the lock");
    }
    ui.finish(audit.findings.is_empty(), &audit)
}
