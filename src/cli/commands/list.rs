//! `pack list` and `pack agents`.

use serde_json::json;

use crate::adapters::FALLBACK;
use crate::cli::args::List;
use crate::cli::ui::{BOLD, CAUTION, Cell, DIM, GOOD, Ui, plain};
use crate::error::Result;
use crate::install::{PackReport, Session, Standing, Team};
use crate::pack::Kind;
use crate::state::{Project, ScopeKey, State};
use crate::sys::Env;
use crate::text;

const MARKDOWN_OPENING: &str = "# Agents and what each can be given

`pack agents --markdown` writes this page. TESTED means that the real program is run in the tests; the others'
paths are from their documentation, or from other installers. HOOKS covers instructions, reflexes and checks.

";

pub fn packs(args: &List, env: &Env, ui: &Ui) -> Result<u8> {
    let state = State::load(&env.dirs)?;
    let project =
        Project::containing(&env.cwd, &env.home, |key| state.scopes.contains_key(key)).filter(|_| !args.global);
    let here = project.as_ref().map(|project| project.key.clone());
    let is_shown =
        |key: &ScopeKey| *key == ScopeKey::Global || Some(key) == here.as_ref() || (args.all && !key.has_vanished());
    let mut uses: Vec<_> = state.uses().filter(|(key, _)| is_shown(key)).collect();
    uses.sort_by_key(|(key, used)| (Some(*key) != here.as_ref(), *key, used.name()));
    let unused = state.releases.iter().filter(|release| {
        !args.global && !state.uses().any(|(_, used)| used.releases().any(|kept| kept.is_same(release)))
    });
    let in_use = uses.iter().map(|(key, used)| (Some(*key) == here.as_ref(), PackReport::of_use(key, used)));
    let packs: Vec<_> =
        in_use.chain(unused.map(|release| (false, PackReport::of_release(release, None, Standing::Stored)))).collect();

    if packs.is_empty() {
        ui.line("No packs are in use here.");
    } else {
        let rows = packs.iter().map(|(is_here, pack)| row(env, &state, pack, *is_here));
        ui.table(&["PACK", "VERSION", "SCOPE", "STATUS", "PUBLISHER", "AGENTS"], &rows.collect::<Vec<_>>());
    }
    let mut vanished = Vec::new();
    for (key, scope) in state.scopes.iter().filter(|(key, _)| key.has_vanished()) {
        let names: Vec<_> = scope.uses.iter().map(|used| used.name()).collect();
        ui.out(&[(CAUTION, format!("{key} has vanished, with {}", names.join(", ")))]);
        ui.line(format!("  {}", key.advice_if_moved()));
        vanished.push(json!({ "project": key.folder(), "packs": names }));
    }
    let elsewhere = state.scopes.keys().filter(|key| !is_shown(key) && !key.has_vanished() && !args.global).count();
    if elsewhere > 0 && !ui.json {
        ui.hint(&format!("`--all` also shows the packs of {}", text::count(elsewhere, "other project")));
    }
    if let Some(message) = project.filter(|_| !ui.json).and_then(|project| Team::describe_missing(&project, &state)) {
        ui.hint(&format!("{message}; run `pack install`"));
    }
    ui.finish(true, &json!({ "packs": packs.iter().map(|(_, pack)| pack).collect::<Vec<_>>(), "vanished": vanished }))
}

fn row(env: &Env, state: &State, pack: &PackReport, is_here: bool) -> Vec<Cell> {
    let scope = pack
        .project
        .as_ref()
        .filter(|_| !is_here)
        .map_or_else(|| pack.scope.unwrap_or("-").to_owned(), |project| env.show(project));
    let status = match (&pack.waiting, pack.status) {
        (Some(waiting), _) => (CAUTION, format!("{waiting} waits for `pack use`")),
        (None, Standing::On) if pack.dependency => (GOOD, "on, as a dependency".to_owned()),
        (None, Standing::On) => (GOOD, "on".to_owned()),
        (None, Standing::Off) => plain("off"),
        (None, _) => plain("stored"),
    };
    let publisher = pack.signer.as_ref().map_or_else(
        || (CAUTION, "unsigned".to_owned()),
        |signer| {
            let named = state
                .trust
                .keys
                .iter()
                .find(|known| known.key.has_fingerprint(signer) && known.packs != [known.name.as_str()]);
            plain(named.map_or_else(|| text::shorten(signer, 19).into_owned(), |known| known.name.clone()))
        },
    );
    vec![
        (BOLD, pack.name.clone()),
        plain(&pack.version),
        plain(scope),
        status,
        publisher,
        plain(pack.agents.join(", ")),
    ]
}

pub fn agents(all: bool, as_markdown: bool, session: &Session<'_>, ui: &Ui) -> Result<u8> {
    const KINDS: [Kind; 5] = [Kind::Skill, Kind::Mcp, Kind::Hook, Kind::Subagent, Kind::Command];
    const TITLES: [&str; 8] = ["AGENT", "NAME", "SKILLS", "MCP", "HOOKS", "SUBAGENTS", "COMMANDS", "TESTED"];
    let mut known: Vec<_> = session.agents.all().filter(|agent| &*agent.id != FALLBACK).collect();
    known.sort_by_key(|agent| agent.hooks.is_none());
    let (mut rows, mut agents) = (Vec::<Vec<Cell>>::new(), Vec::new());
    for agent in known {
        let (found, kinds) = (agent.detect(session.env), agent.wires());
        let answers = KINDS.iter().map(|kind| kinds.contains(kind)).chain([agent.tested]);
        let marks = answers.map(|yes| if yes { plain("yes") } else { (DIM, "-".to_owned()) });
        let detected = found.as_ref().map_or((DIM, "-".to_owned()), |path| (GOOD, session.env.show(path)));
        if all || as_markdown || found.is_some() {
            let names = [(BOLD, agent.id.to_string()), plain(&agent.name)];
            rows.push(names.into_iter().chain(marks).chain((!as_markdown).then_some(detected)).collect());
        }
        agents.push(json!({ "id": agent.id, "name": agent.name, "detected": found.is_some(), "path": found, "capabilities": kinds, "tested": agent.tested }));
    }
    if as_markdown {
        let cells = rows.iter().map(|row| text::join(row.iter().map(|(_, text)| text), " | "));
        let table = [TITLES.join(" | "), TITLES.map(|_| "---").join(" | ")].into_iter().chain(cells);
        let lines = MARKDOWN_OPENING.lines().map(str::to_owned).chain(table.map(|row| format!("| {row} |")));
        lines.for_each(|line| ui.verbatim(&[plain(line)]));
    } else if rows.is_empty() {
        ui.line("No agent was found on this machine.");
    } else {
        ui.table(&[&TITLES[..], &["DETECTED"]].concat(), &rows);
    }
    if rows.len() < agents.len() && !ui.json {
        ui.hint(&format!(
            "`--all` also shows the {} that pack knows",
            text::count(agents.len() - rows.len(), "other agent")
        ));
    }
    ui.finish(true, &json!({ "agents": agents }))
}
