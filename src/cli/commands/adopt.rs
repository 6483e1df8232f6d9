//! `pack adopt`.

use serde_json::{Value, json};

use super::context;
use crate::cli::args::servers::Adopt;
use crate::cli::render;
use crate::cli::ui::{BOLD, CAUTION, DIM, Ui, plain};
use crate::error::{Code, Error, Result};
use crate::install::Context;
use crate::install::adopt::{Found, Left};
use crate::install::consent::UseOptions;
use crate::install::report::Report;
use crate::manifest::Name;
use crate::ops::adopt;
use crate::sys::Env;
use crate::text;

pub fn run(mut args: Adopt, env: &Env, ui: &Ui) -> Result<u8> {
    let context = &context::for_change(&args.common, env, ui)?;
    if args.undo {
        return undo(context, ui);
    }
    // The user may type a name as their agent spells it, with capitals and underscores.
    args.names.iter_mut().for_each(|name| *name = Name::made_of(name).map_or(name.clone(), |made| made.to_string()));
    let options = UseOptions { agents: args.agents, yes: args.common.yes, ..UseOptions::default() };
    let (found, mut left) = adopt::find(context, &options, args.common.global)?;
    show_found(ui, env, &found);
    show_left(ui, env, &left);
    let listed: Vec<_> = found.iter().map(as_json).collect();
    let chosen = choose(context, ui, found, &args.names, options.yes)?;
    let mut report = Report { dry_run: context.dry_run, ..Report::default() };
    if !chosen.is_empty() {
        let unfit;
        (report, unfit) = adopt::adopt(context, ui, chosen, &options)?;
        if !report.packs.is_empty() {
            render::show(ui, env, &report);
        }
        show_left(ui, env, &unfit);
        left.extend(unfit);
    }
    if !report.packs.is_empty() && !context.dry_run {
        ui.line("`pack adopt --undo` puts everything back.");
    }
    let mut document = serde_json::to_value(&report)?;
    (document["found"], document["left"]) = (listed.into(), json!(left));
    // It is a failure only if something that the user named was left.
    ui.finish(!left.iter().any(|one| args.names.contains(&one.name)), &document)
}

/// Those that `names` has, or else all with `yes`, or else those that the user picks.
fn choose(context: &Context<'_>, ui: &Ui, mut found: Vec<Found>, names: &[String], yes: bool) -> Result<Vec<Found>> {
    if let Some(missing) = names.iter().find(|name| found.iter().all(|one| *one.name != **name)) {
        return Err(Error::new(Code::NotFound, format!("nothing named `{missing}` can be adopted"))
            .hint("`pack adopt --dry-run` lists what can"));
    } else if !names.is_empty() {
        found.retain(|one| names.iter().any(|name| *one.name == *name));
    } else if found.is_empty() {
        ui.line("There is nothing to adopt.");
    } else if context.is_interactive && !yes && !context.dry_run {
        let kinds: Vec<_> = found.iter().map(|one| one.kind.to_string()).collect();
        let rows: Vec<_> = found.iter().zip(&kinds).map(|(one, kind)| (&*one.name, &**kind)).collect();
        let picked = ui.tick("Adopt which?", &rows, &[])?;
        return Ok(found.into_iter().enumerate().filter(|(at, _)| picked.contains(at)).map(|(_, one)| one).collect());
    } else if !yes && !context.dry_run {
        ui.line("Nothing was changed. Run this in a terminal to choose, or add `--yes` to adopt all of it.");
        found.clear();
    }
    Ok(found)
}

fn show_found(ui: &Ui, env: &Env, found: &[Found]) {
    let row = |one: &Found| {
        let scope = one.target.project().map_or("global".to_owned(), |it| {
            if env.cwd.starts_with(&it.root) { "this project".to_owned() } else { env.show(&it.root) }
        });
        let secrets = Some(one.secret_names()).filter(|names| !names.is_empty());
        let more = secrets
            .map(|names| format!("secrets: {}", names.join(", ")))
            .or(one.source().map(|it| format!("from {it}")));
        let agents = text::join(&one.agents, ", ");
        vec![
            (BOLD, one.name.to_string()),
            plain(one.kind),
            plain(scope),
            plain(agents),
            (DIM, more.unwrap_or_default()),
        ]
    };
    if !found.is_empty() {
        ui.table(&["name", "kind", "scope", "found in", ""], &found.iter().map(row).collect::<Vec<_>>());
    }
}

fn show_left(ui: &Ui, env: &Env, left: &[Left]) {
    for Left { name, kind, path, reason } in left {
        ui.out(&[
            (CAUTION, "left as it is: ".to_owned()),
            plain(format!("{kind} {name} in {}: {reason}", env.show(path))),
        ]);
    }
}

fn as_json(one: &Found) -> Value {
    json!({
        "name": one.name, "kind": one.kind, "project": one.target.project().map(|project| &project.root),
        "agents": one.agents, "paths": one.places, "source": one.source(), "secrets": one.secret_names(),
    })
}

fn undo(context: &Context<'_>, ui: &Ui) -> Result<u8> {
    let (report, places) = adopt::undo(context)?;
    if !report.packs.is_empty() {
        render::show(ui, context.env, &report);
    }
    for path in &places {
        ui.line(format!("{} {}", if context.dry_run { "would restore" } else { "Restored" }, context.env.show(path)));
    }
    let mut document = serde_json::to_value(&report)?;
    document["restored"] = json!(places);
    ui.finish(true, &document)
}
