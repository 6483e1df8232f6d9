//! `plan status`: the folders and defaults in use.

use serde_json::Value;

use crate::cli::work::Invocation;
use crate::error::Result;
use crate::plan::CliFlavor;
use crate::text;

/// One line of the output, with its key in the JSON and its label in the text.
struct Field {
    key: &'static str,
    label: &'static str,
    value: String,
}

pub fn show(cli: &Invocation<'_>) -> Result<u8> {
    let (env, paths) = (cli.context.env, &cli.context.paths);
    let shown = |path: &std::path::Path| Some(path.display().to_string());
    let field = |key, label, value: Option<String>| value.map(|value| Field { key, label, value });
    let fields = [
        field("cwd", "Workspace", shown(&paths.cwd)),
        field("repoRoot", "Repo root", shown(if cli.is_native() { &paths.root } else { &paths.cwd })),
        field("configDir", "Config dir", shown(&paths.catalog)),
        field("stateDir", "State dir", shown(&paths.state)),
        field("cacheDir", "Cache dir", shown(&paths.cache)),
        field("gitCacheDir", "Git cache dir", shown(&paths.cache.join("git"))),
        field("packDir", "Plan files", shown(&paths.state.join("packs"))),
        field("eventDir", "Event logs", shown(&paths.state.join("events"))),
        field("lockDir", "Lock dir", shown(&paths.cache.join("locks"))),
        field("indexPath", "Index", shown(&paths.state.join("index.json"))),
        field("database", "Database", shown(&paths.database).filter(|_| cli.context.flavor == CliFlavor::Pack)),
        field("defaultPackId", "AGENT_PACK_ID", env.var("AGENT_PACK_ID").map(str::to_owned)),
        field("defaultCreateId", "AGENT_PACK_CREATE_ID", env.var("AGENT_PACK_CREATE_ID").map(str::to_owned)),
    ];
    let set = || fields.iter().flatten();
    cli.show(
        || set().map(|field| (field.key, field.value.as_str())).collect::<Value>(),
        || text::join(set().map(|Field { label, value, .. }| format!("{label}: {value}")), "\n"),
    )
}
