//! `plan input`.

use serde_json::json;

use crate::cli::args::plan::{Input, InputName};
use crate::cli::work::Invocation;
use crate::error::{Error, Result};
use crate::plan::model::{self, Plan};
use crate::plan::ops::{find, plans, query};
use crate::plan::render::json;
use crate::sys::json::as_text;
use crate::text::{count, one_line};

pub fn run(cli: &Invocation<'_>, command: Input) -> Result<u8> {
    let read_plan = |name| Ok::<_, Error>(query::overview(&cli.context, &find::choose(&cli.context, name)?)?.plan);
    match command {
        Input::List(subject) => list(cli, &read_plan(subject.name())?),
        Input::Get(InputName { name, which }) => get(cli, &read_plan(which.plan.as_deref())?, &name),
        Input::Set { input, value } => set(cli, input, Some(value)),
        Input::Unset(input) => set(cli, input, None),
    }
}

fn list(cli: &Invocation<'_>, plan: &Plan) -> Result<u8> {
    let row = |(name, input): (&String, &model::Input)| {
        let source = plan.input_sources.get(name).map(|provenance| provenance.source.to_string());
        vec![
            name.clone(),
            plan.inputs.get(name).map(as_text).unwrap_or_default(),
            if input.required { "yes" } else { "no" }.to_owned(),
            input.kind.to_string(),
            source.unwrap_or_default(),
            input.description.as_deref().unwrap_or_default().trim().replace('\n', " "),
        ]
    };
    let json = || plan.input_schema.keys().map(|name| json::input(plan, name)).collect();
    cli.table(json, "NAME VALUE REQUIRED TYPE SOURCE DESCRIPTION", plan.input_schema.iter().map(row))
}

fn get(cli: &Invocation<'_>, plan: &Plan, name: &str) -> Result<u8> {
    plan.input(name)?;
    cli.show(|| json::input(plan, name), || plan.inputs.get(name).map(as_text).unwrap_or_default())
}

/// Sets an input, or with no value resets it.
fn set(cli: &Invocation<'_>, InputName { name, which }: InputName, value: Option<String>) -> Result<u8> {
    let context = &cli.context;
    let (overview, unlocked) =
        plans::set_input(context, &find::choose(context, which.plan.as_deref())?, &name, value.as_deref())?;
    let json = || {
        let unlocked: Vec<_> = unlocked.iter().map(json::outline).collect();
        json!({ "input": json::input(&overview.plan, &name), "unlocked": unlocked, "summary": cli.summary_json(&overview) })
    };
    cli.show(json, || {
        let heading = (!unlocked.is_empty()).then(|| format!("\nUnlocked {}:", count(unlocked.len(), "task")));
        let lines = unlocked.iter().map(|task| format!("\n- {} {}", task.id, one_line(&task.title)));
        let verb = if value.is_some() { "Updated" } else { "Unset" };
        [format!("{verb} input {name}.")].into_iter().chain(heading).chain(lines).collect()
    })
}
