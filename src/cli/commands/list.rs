//! `pack list`.

use serde::Serialize;
use serde_json::json;

use crate::cli::args::List;
use crate::cli::render;
use crate::cli::ui::{BOLD, CAUTION, Cell, GOOD, Ui, plain};
use crate::error::Result;
use crate::install::Context;
use crate::install::report::{PackReport, PackStatus};
use crate::manifest::declared;
use crate::ops::cost::Cost;
use crate::ops::live::{self, ChangedFolder};
use crate::ops::outdated::{self, Outdated};
use crate::state::origin::{Advice, Origin};
use crate::state::{Project, ScopeKey, State};
use crate::sys::{Env, Progress};
use crate::{team, text, threads};

/// With more agents than this, a row only counts them, unless `-v` is given.
const MAX_AGENTS_NAMED: usize = 2;

#[derive(Serialize)]
struct ListedPack {
    #[serde(flatten)]
    report: PackReport,
    cost: Option<Cost>,
    /// Whether it is in use in this project.
    #[serde(skip)]
    is_here: bool,
}

pub fn run(args: &List, env: &Env, ui: &Ui) -> Result<u8> {
    let state = team::load_state(env)?;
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
    let in_use = uses.iter().map(|&(key, used)| ListedPack {
        report: PackReport::of_use(key, used),
        cost: Cost::of_stored(&env.dirs, &state, &used.release, Some((key, used))),
        is_here: Some(key) == here.as_ref(),
    });
    let stored = unused.map(|release| ListedPack {
        report: PackReport::of_release(release, None, PackStatus::Stored),
        cost: Cost::of_stored(&env.dirs, &state, release, None),
        is_here: false,
    });
    let (changed_folders, packs) = threads::both(
        || live::changed_folders(env, &state, args.global, false),
        || Vec::from_iter(in_use.chain(stored)),
    );
    let out_of_step = project.iter().map(|project| team::out_of_step(project, &state));
    let out_of_step: Vec<_> =
        out_of_step.flat_map(|faults| faults.unwrap_or_else(|error| vec![error.to_string()])).collect();

    if packs.is_empty() {
        ui.line("No packs are in use here.");
    } else {
        let rows = packs.iter().map(|pack| row(env, &state, pack, ui.verbose));
        ui.table(&["PACK", "VERSION", "SCOPE", "STATUS", "PUBLISHER", "TOKENS", "AGENTS"], &rows.collect::<Vec<_>>());
    }
    if packs.iter().flat_map(|pack| &pack.cost).any(|cost| !cost.unknown_servers.is_empty()) {
        ui.line("+ leaves out tools that are not known yet; `pack doctor` asks servers in use.");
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
    if !out_of_step.is_empty() {
        ui.out(&[(CAUTION, format!("Out of step: {}; run `pack install`", out_of_step.join("; ")))]);
    }
    for ChangedFolder { message, fix, .. } in &changed_folders {
        ui.out(&[(CAUTION, format!("Note that {message}; {fix}"))]);
    }
    if let Some(project) = &project {
        if let Some(origin) = Origin::unsettled(&env.dirs, &state, project) {
            let Advice { message, command } = origin.advice(&state, project);
            ui.out(&[(CAUTION, format!("Note that {message}; run `{command}`"))]);
        }
        team::ignored_above(project, &env.cwd).iter().for_each(|path| ui.warn(&team::why_ignored(project, path)));
    }
    ui.finish(true, &json!({ "packs": packs, "vanished": vanished, "out_of_step": out_of_step, "changed_folders": changed_folders }))
}

fn row(env: &Env, state: &State, ListedPack { report: pack, cost, is_here }: &ListedPack, is_whole: bool) -> Vec<Cell> {
    let scope = pack
        .project
        .as_ref()
        .filter(|_| !is_here)
        .map_or_else(|| pack.scope.unwrap_or("-").to_owned(), |project| env.show(project));
    let (style, status) = match (&pack.waiting, pack.status) {
        (Some(_), _) if pack.linked => (CAUTION, "an edit waits for `pack use`".to_owned()),
        (Some(waiting), _) if *waiting == pack.version || declared(waiting).is_none() => {
            (CAUTION, "a change waits for `pack use`".to_owned())
        }
        (Some(waiting), _) => (CAUTION, format!("{waiting} waits for `pack use`")),
        (None, PackStatus::On) if pack.dependency => (GOOD, "on, as a dependency".to_owned()),
        (None, PackStatus::On) => (GOOD, "on".to_owned()),
        (None, PackStatus::Off) if pack.is_absent => plain("not listed in this worktree"),
        (None, PackStatus::Off) => plain("off"),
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
            let repository = pack.build.as_ref().map(|build| build.repository.to_string());
            let name = named.map(|known| known.name.clone()).or(repository);
            plain(name.unwrap_or_else(|| text::shorten(signer, 19).into_owned()))
        },
    );
    let tokens = cost.as_ref().map_or("?".to_owned(), |cost| {
        format!("{}{}", cost.tokens, if cost.unknown_servers.is_empty() { "" } else { "+" })
    });
    let agents = match pack.agents.len() {
        count if count > MAX_AGENTS_NAMED && !is_whole => format!("{count} agents"),
        _ => pack.agents.join(", "),
    };
    vec![
        (BOLD, pack.name.clone()),
        plain(shown_version(&pack.version)),
        plain(scope),
        (style, if pack.linked { format!("{status}, linked") } else { status }),
        publisher,
        plain(tokens),
        plain(agents),
    ]
}

/// `--outdated`.
pub fn outdated(global: bool, context: &Context<'_>, ui: &Ui) -> Result<u8> {
    let (outdated, failures) = outdated::outdated(context, global)?;
    let row = |Outdated { name, scope, version, wanted, latest }: &Outdated| {
        let shown = wanted.as_ref().map_or("-".to_owned(), |wanted| {
            if wanted == version { "new files".to_owned() } else { wanted.to_string() }
        });
        let latest = latest.as_ref().or(wanted.as_ref()).map(shown_version).unwrap_or_default();
        vec![(BOLD, name.clone()), plain(scope), plain(shown_version(version)), plain(shown), plain(latest)]
    };
    if !outdated.is_empty() {
        ui.table(&["PACK", "SCOPE", "VERSION", "UPDATE", "LATEST"], &outdated.iter().map(row).collect::<Vec<_>>());
    } else if failures.is_empty() {
        ui.line("Every pack is up to date.");
    }
    render::failures(ui, &failures);
    ui.finish(failures.is_empty(), &json!({ "packs": outdated, "failures": failures }))
}

fn shown_version(version: &semver::Version) -> String {
    declared(version).map_or("-".to_owned(), ToString::to_string)
}
