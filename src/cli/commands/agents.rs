//! `pack agents`.

use serde_json::json;
use strum::IntoEnumIterator;

use crate::adapters::FALLBACK;
use crate::cli::ui::{BOLD, Cell, DIM, GOOD, Ui, plain};
use crate::error::Result;
use crate::install::Context;
use crate::pack::Kind;
use crate::text;

const MARKDOWN_OPENING: &str = "# Agents and what each can be given

`pack agents --markdown` writes this page. TESTED means that the real program is run in the tests; the others'
paths are from their documentation, or from other installers. HOOKS covers instructions, reflexes and checks.

";

/// The title of the column for `kind`, if it has one.
fn column(kind: Kind) -> Option<&'static str> {
    match kind {
        Kind::Skill => Some("SKILLS"),
        Kind::Mcp => Some("MCP"),
        Kind::Hook => Some("HOOKS"),
        Kind::Subagent => Some("SUBAGENTS"),
        Kind::Command => Some("COMMANDS"),
        // These go with hooks.
        Kind::Instructions | Kind::Reflex | Kind::Verification => None,
        Kind::Rule | Kind::Permission => None,
        // Too few agents have these for a column.
        Kind::Lsp | Kind::Bin | Kind::Extra => None,
        // These need nothing of an agent.
        Kind::Roster | Kind::Catalog | Kind::Dependency | Kind::Npm => None,
    }
}

pub fn run(all: bool, as_markdown: bool, context: &Context<'_>, ui: &Ui) -> Result<u8> {
    let shown_kinds: Vec<_> = Kind::iter().filter(|kind| column(*kind).is_some()).collect();
    let titles: Vec<_> =
        ["AGENT", "NAME"].into_iter().chain(Kind::iter().filter_map(column)).chain(["TESTED"]).collect();
    let mut known: Vec<_> = context.agents.all().filter(|agent| &*agent.id != FALLBACK).collect();
    known.sort_by_key(|agent| agent.hooks.is_none());
    let (mut rows, mut agents) = (Vec::<Vec<Cell>>::new(), Vec::new());
    for agent in known {
        let (found, kinds) = (agent.detect(context.env), agent.wires());
        let answers = shown_kinds.iter().map(|kind| kinds.contains(kind)).chain([agent.tested]);
        let marks = answers.map(|yes| if yes { plain("yes") } else { (DIM, "-".to_owned()) });
        let detected = found.as_ref().map_or((DIM, "-".to_owned()), |path| (GOOD, context.env.show(path)));
        if all || as_markdown || found.is_some() {
            let names = [(BOLD, agent.id.to_string()), plain(&agent.name)];
            rows.push(names.into_iter().chain(marks).chain((!as_markdown).then_some(detected)).collect());
        }
        agents.push(json!({ "id": agent.id, "name": agent.name, "detected": found.is_some(), "path": found, "capabilities": kinds, "tested": agent.tested }));
    }
    if as_markdown {
        let cells = rows.iter().map(|row| text::join(row.iter().map(|(_, text)| text), " | "));
        let table = [titles.join(" | "), vec!["---"; titles.len()].join(" | ")].into_iter().chain(cells);
        let lines = MARKDOWN_OPENING.lines().map(str::to_owned).chain(table.map(|row| format!("| {row} |")));
        for line in lines {
            ui.verbatim(&[plain(line)]);
        }
    } else if rows.is_empty() {
        ui.line("No agent was found on this machine.");
    } else {
        ui.table(&[&titles[..], &["DETECTED"]].concat(), &rows);
    }
    if rows.len() < agents.len() && !ui.json {
        ui.hint(&format!(
            "`--all` also shows the {} that pack knows",
            text::count(agents.len() - rows.len(), "other agent")
        ));
    }
    ui.finish(true, &json!({ "agents": agents }))
}
