//! `plan reference add` and `plan skill add`.

use serde_json::json;

use crate::cli::args::plan::Addition;
use crate::cli::work::Invocation;
use crate::error::Result;
use crate::plan::compose;
use crate::plan::compose::Added;
use crate::plan::ops::find;
use crate::plan::sources::catalog::Kind;
use crate::sys::words::Word;
use crate::text::count;

pub fn add_reference(cli: &Invocation<'_>, Addition::Add { target, which, git }: Addition) -> Result<u8> {
    let context = &cli.context;
    let handle = find::choose(context, which.plan.as_deref())?;
    show_added(cli, Kind::Reference, &compose::add_reference(context, &handle, &target, cli.fetching(&git)?)?)
}

pub fn add_skills(cli: &Invocation<'_>, Addition::Add { target, which, git }: Addition) -> Result<u8> {
    let context = &cli.context;
    let handle = find::choose(context, which.plan.as_deref())?;
    show_added(cli, Kind::Skill, &compose::add_skills(context, &handle, &target, cli.fetching(&git)?)?)
}

fn show_added<T: serde::Serialize>(
    cli: &Invocation<'_>,
    kind: Kind,
    Added { added, skipped, overview }: &Added<T>,
) -> Result<u8> {
    let what = match added.len() {
        0 => format!("No new {kind}s added"),
        number => format!("Added {}", count(number, kind.word())),
    };
    let (noun, summary) = (cli.context.flavor.noun(), cli.summary_text(overview)?);
    cli.show(
        || json!({ format!("{kind}s"): added, "skipped": skipped, "summary": cli.summary_json(overview) }),
        || format!("{what} to {noun} {}; skipped {} already present.\n{summary}", overview.plan.label(), skipped.len()),
    )
}
