//! `plan init`.

use serde_json::json;

use crate::cli::args::work::Init;
use crate::cli::work::Invocation;
use crate::error::Result;
use crate::plan::compose;
use crate::plan::ops::query;

pub fn run(cli: &Invocation<'_>, init: Init) -> Result<u8> {
    let context = &cli.context;
    let noun = context.flavor.noun();
    let created = compose::store(context, cli.compose(init)?)?;
    let id = &created.plan.id;
    let brief = format!("{} brief --id {id}", context.command);
    let document = cli.ui.json.then(|| query::document(context, &created.handle())).transpose()?;
    cli.show(
        || json!({ "id": id, "briefCommand": brief, "pack": document }),
        || format!("Created {noun} {id}\nRun: {brief}"),
    )
}
