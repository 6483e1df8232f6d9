//! `pack brief`.

use serde_json::json;

use crate::cli::args::work::PlanArgument;
use crate::cli::ui::Ui;
use crate::cli::work::Invocation;
use crate::error::Result;
use crate::plan::CliFlavor;
use crate::plan::ops::find;
use crate::plan::render::brief::brief;
use crate::sys::Env;

pub fn run(subject: &PlanArgument, flavor: CliFlavor, env: &Env, ui: &Ui) -> Result<u8> {
    let cli = Invocation::new(flavor, None, env, ui);
    let handle = find::choose(&cli.context, subject.name())?;
    let names_plan = subject.name().is_some() || env.var("AGENT_PACK_ID").is_none();
    let text = brief(&cli.context, &handle, names_plan)?;
    cli.show(|| json!({ "id": handle.id, "brief": text }), || text.clone())
}
