//! `pack search`.

use crate::cli::args::Search;
use crate::cli::render;
use crate::cli::ui::{BOLD, DIM, Ui, plain};
use crate::error::Result;
use crate::install::Context;
use crate::ops::search::search;
use crate::text;
use serde_json::json;

pub fn run(args: &Search, context: &Context<'_>, ui: &Ui) -> Result<u8> {
    let (found, failures) = search(context, &args.words, args.registry.as_deref())?;
    let row = |found: &crate::ops::search::SearchHit| {
        let description = text::shorten(found.description.lines().next().unwrap_or_default(), 90);
        vec![
            (BOLD, found.name.to_string()),
            plain(text::join(&found.version, "")),
            (DIM, found.registry.clone()),
            plain(description),
        ]
    };
    ui.table(&[], &found.iter().map(row).collect::<Vec<_>>());
    if found.is_empty() {
        ui.line("No pack matches.");
    }
    render::failures(ui, &failures);
    ui.finish(failures.is_empty(), &json!({ "packs": found, "failures": failures }))
}
