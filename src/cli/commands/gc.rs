//! `pack gc`.

use crate::cli::ui::Ui;
use crate::error::Result;
use crate::install::Context;
use crate::ops::gc::collect_garbage;

pub fn run(context: &Context<'_>, ui: &Ui) -> Result<u8> {
    let collected = collect_garbage(context)?;
    let (removed, freed) = if collected.dry_run { ("Would remove", "Would free") } else { ("Removed", "Freed") };
    for release in &collected.releases {
        ui.line(format!("{removed} {release}, which nothing uses"));
    }
    ui.line(format!("{freed} {}", indicatif::HumanBytes(collected.bytes)));
    ui.finish(true, &collected)
}
