//! `pack search`.

use crate::cli::args::Search;
use crate::cli::render;
use crate::cli::ui::{BOLD, DIM, PAGE_WIDTH, Ui, plain};
use crate::error::{Code, Result};
use crate::install::Context;
use crate::ops::search::{SearchHit, Unanswered, search};
use crate::sys::Progress;
use crate::text;

/// How many matches of the public lists are shown without `--all`. At two lines each, they fit a screen.
const MAX_PUBLIC: usize = 10;

pub fn run(args: &Search, context: &Context<'_>, ui: &Ui) -> Result<u8> {
    let found = search(context, &args.words, args.registry.as_deref())?;
    let mut public = 0;
    for hit in &found.packs {
        public += usize::from(hit.is_public());
        if args.all || !hit.is_public() || public <= MAX_PUBLIC {
            show(hit, ui);
        }
    }
    if found.packs.is_empty() {
        ui.line("No pack matches.");
    } else if public > MAX_PUBLIC && !args.all {
        ui.line(format!("And {} more: add a word to narrow them down, or `--all` to see them.", public - MAX_PUBLIC));
    }
    if args.words.is_empty() && args.registry.is_none() && !ui.json {
        ui.hint("with a word, Claude Code's marketplace and the MCP registry are searched");
    }
    found.unanswered.iter().for_each(|list| warn(list, ui));
    render::failures(ui, &found.failures);
    ui.finish(found.failures.is_empty(), &found)
}

/// One line that says what it is, and one to copy.
fn show(hit: &SearchHit, ui: &Ui) {
    let name = console::truncate_str(&hit.name, PAGE_WIDTH - 20, "…");
    let version = hit
        .version
        .as_ref()
        .and_then(crate::manifest::declared)
        .map(|version| format!(" {}", text::shorten(&version.to_string(), 14)));
    let version = version.unwrap_or_default();
    let room = PAGE_WIDTH.saturating_sub(console::measure_text_width(&name) + console::measure_text_width(&version));
    // It is escaped before it is cut, since that makes it wider.
    let description = text::join(hit.description.split_whitespace(), " ");
    let description = format!("  {}", text::escape(&description));
    ui.out(&[
        (BOLD, name.into_owned()),
        (DIM, version),
        plain(console::truncate_str(description.trim_end(), room, "…")),
    ]);
    ui.verbatim(&[(DIM, format!("  {}", hit.install))]);
}

fn warn(Unanswered { name, error, cache_age_seconds }: &Unanswered, ui: &Ui) {
    let outcome = match cache_age_seconds.map(|seconds| usize::try_from(seconds / 3600).unwrap_or(usize::MAX)) {
        None => "was not searched".to_owned(),
        Some(0) => "was searched only in the cache".to_owned(),
        Some(hours @ ..48) => format!("was searched in a cache that is {} old", text::count(hours, "hour")),
        Some(hours) => format!("was searched in a cache that is {} old", text::count(hours / 24, "day")),
    };
    ui.warn(&format!("{name} {outcome}: {}", text::shorten(&error.to_string(), 160)));
    // Any other failure's hints are about installing.
    error.hints.iter().filter(|_| error.code == Code::Unavailable).for_each(|hint| ui.hint(hint));
}
