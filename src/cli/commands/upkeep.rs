//! `pack list --outdated`, `pack gc` and `pack audit`.

use serde_json::json;

use crate::cli::render;
use crate::cli::ui::{BAD, BOLD, Ui, plain};
use crate::doctor;
use crate::error::Result;
use crate::install::{Outdated, Session};
use crate::text::count;

pub fn outdated(global: bool, session: &Session<'_>, ui: &Ui) -> Result<u8> {
    let (outdated, failures) = session.outdated(global)?;
    let row = |Outdated { name, scope, version, wanted, latest }: &Outdated| {
        let shown = wanted.as_ref().map_or("-".to_owned(), |wanted| {
            if wanted == version { "new files".to_owned() } else { wanted.to_string() }
        });
        let latest = latest.as_ref().or(wanted.as_ref()).map(ToString::to_string).unwrap_or_default();
        vec![(BOLD, name.clone()), plain(scope), plain(version), plain(shown), plain(latest)]
    };
    if !outdated.is_empty() {
        ui.table(&["PACK", "SCOPE", "VERSION", "UPDATE", "LATEST"], &outdated.iter().map(row).collect::<Vec<_>>());
    } else if failures.is_empty() {
        ui.line("Every pack is up to date.");
    }
    render::failures(ui, &failures);
    ui.finish(failures.is_empty(), &json!({ "packs": outdated, "failures": failures }))
}

pub fn gc(session: &Session<'_>, ui: &Ui) -> Result<u8> {
    let collected = session.collect_garbage()?;
    let (removed, freed) = if collected.dry_run { ("Would remove", "Would free") } else { ("Removed", "Freed") };
    collected.releases.iter().for_each(|release| ui.line(format!("{removed} {release}, which nothing uses")));
    ui.line(format!("{freed} {}", indicatif::HumanBytes(collected.bytes)));
    ui.finish(true, &collected)
}

pub fn audit(session: &Session<'_>, ui: &Ui) -> Result<u8> {
    let audit = doctor::audit(session)?;
    for finding in &audit.findings {
        let pack = finding.pack.as_ref().map(|pack| format!("{pack}: ")).unwrap_or_default();
        ui.out(&[(BAD, format!("{:?}: ", finding.check).to_lowercase()), plain(pack + &finding.message)]);
    }
    let verdict =
        if audit.findings.is_empty() { "nothing is wrong".to_owned() } else { count(audit.findings.len(), "problem") };
    ui.line(format!("Audited {} and {}: {verdict}.", count(audit.packs, "pack"), count(audit.files, "file")));
    if !audit.findings.is_empty() && !ui.json {
        ui.hint("`pack doctor --fix` repairs the store and the wiring, and `pack install` follows the lock");
    }
    ui.finish(audit.findings.is_empty(), &audit)
}
