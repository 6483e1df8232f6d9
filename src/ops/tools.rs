//! `pack mcp tools`: list a server's tools, and choose which of them agents get.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::cost;
use super::steps::{self, ServerInUse};
use crate::adapters::Pointer;
use crate::error::{Code, Error, Result};
use crate::install::report::Report;
use crate::install::{Context, apply};
use crate::mcp::tools::{self, ToolChange, ToolRecord};
use crate::mcp::{self, Verdict};
use crate::pack::Kind;
use crate::state::{Denier, State, ToolChoices, ToolRules};
use crate::{files, text};

pub struct ToolsRequest<'a> {
    pub server: &'a str,
    pub allow: &'a [String],
    pub deny: &'a [String],
    pub pin: Option<bool>,
    pub accept: bool,
    /// Forgets what was allowed and denied before.
    pub reset: bool,
    pub limit: Duration,
}

#[derive(Serialize)]
pub struct ToolList {
    pub server: String,
    pub pinned: bool,
    pub tools: Vec<ListedTool>,
    /// What differs from the tools that the user has accepted.
    pub tool_changes: Vec<ToolChange>,
    /// What this command has accepted.
    pub accepted: Vec<ToolChange>,
}

#[derive(Serialize)]
pub struct ListedTool {
    pub name: String,
    pub description: String,
    /// About what its definition costs in each session.
    pub tokens: usize,
    pub offered: bool,
    pub denied_by: Option<Denier>,
    pub findings: Vec<String>,
}

pub fn tools(context: &Context<'_>, request: &ToolsRequest<'_>) -> Result<(ToolList, Report)> {
    let state = context.state()?;
    let server = steps::find_server(context, &state, request.server)?;
    let path = ToolRecord::path(&context.env.dirs, server.scope, server.used.name(), &server.name);
    if request.accept && ToolRecord::load(&path).is_err_and(|error| error.code != Code::NewerFormat) {
        files::optional(fs_err::remove_file(&path))?;
    }
    let changes_choices =
        request.reset || request.pin.is_some() || !request.deny.is_empty() || !request.allow.is_empty();
    match ask_server(context, &state, &server, request.limit) {
        // A tool can be denied while its server is down.
        Err(error) if changes_choices && !request.accept => context.progress.warn(&error.to_string()),
        asked => asked?,
    }
    let seen = ToolRecord::load(&path)?;
    let rules = |state: &State| state.tool_rules(&server.used.release, &server.name, &server.server.tools);
    let choices = choose(&rules(&state), &seen, request)?;
    let is_accepted = |tool: &str| request.accept || request.allow.iter().any(|named| named == tool);
    let accepted: Vec<_> = seen.changes().into_iter().filter(|change| is_accepted(&change.tool)).collect();
    let mut record = seen.clone();
    if !accepted.is_empty() {
        // What has changed again meanwhile has not been shown, and so stays unaccepted.
        record = ToolRecord::update(&path, |record| {
            let later = std::mem::replace(&mut record.unaccepted, seen.unaccepted.clone());
            record.accept(is_accepted);
            record.unaccepted.extend(later.into_iter().filter(|(name, tool)| record.accepted.get(name) != Some(tool)));
        })?;
    }
    let report =
        if choices == rules(&state).user { Report::default() } else { save(context, &state, &server, &choices)? };
    let rules = rules(&context.state()?);
    let listed = record.tools().into_iter().map(|(name, tool)| describe_tool(name, tool, &rules, &record)).collect();
    Ok((
        ToolList {
            server: server.label(),
            pinned: rules.is_pinned(),
            tools: listed,
            tool_changes: record.changes(),
            accepted,
        },
        report,
    ))
}

/// Lists the tools as an agent would, which puts all of them on record.
fn ask_server(context: &Context<'_>, state: &State, server: &ServerInUse<'_>, limit: Duration) -> Result<()> {
    let secrets = server.resolve(context, state)?.secrets;
    let command = Pointer::running(context.env)?.mcp(server.used.name(), &server.name, server.scope.folder());
    let probe = mcp::probe(&command, server.folder(context), limit, &secrets);
    let error = Error::failed(format!("cannot list the tools of {}", server.label())).cause(&probe.detail);
    match probe.verdict {
        Verdict::Connected => Ok(()),
        Verdict::NeedsLogin => Err(error.code(Code::NeedsLogin).hint(format!("run: pack login {}", server.label()))),
        _ => Err(error.hint("`pack doctor` says what to do")),
    }
}

/// The user's choices once `request` is added to them.
///
/// `--allow` gives back a tool that the user has denied, or that a pin withholds. Given any other, it means "only these".
fn choose(rules: &ToolRules, record: &ToolRecord, request: &ToolsRequest<'_>) -> Result<ToolChoices> {
    let mut choices =
        if request.reset { ToolChoices { pin: rules.user.pin, ..ToolChoices::default() } } else { rules.user.clone() };
    let known = || record.accepted.keys().chain(record.unaccepted.keys()).map(String::as_str);
    let is_known = |name: &String| choices.deny.contains(name) || known().any(|tool| text::is_like(tool, name));
    if let Some(unknown) = request.allow.iter().chain(request.deny).find(|name| record.has_baseline && !is_known(name))
    {
        let hint = text::nearest(unknown, known())
            .map_or("leave the flags out to list them".to_owned(), |near| format!("did you mean `{near}`?"));
        return Err(Error::new(Code::NotFound, format!("the server has no tool `{unknown}`")).hint(hint));
    }
    let is_kept_back =
        |name: &String| !choices.offers(name) || (rules.is_pinned() && record.unaccepted.contains_key(name));
    if choices.allow.is_some() || !request.allow.iter().all(is_kept_back) {
        choices.allow.get_or_insert_default().extend(request.allow.iter().cloned());
    }
    choices.deny.retain(|denied| !request.allow.contains(denied));
    choices.deny.extend(request.deny.iter().cloned());
    choices.pin = request.pin.unwrap_or(choices.pin);
    let after = ToolRules { pack: rules.pack.clone(), user: choices, policy: rules.policy.clone() };
    let mut named = request.allow.iter().filter(|name| known().any(|tool| tool == *name));
    match named.find_map(|name| Some((name, after.denier(name)?))) {
        Some((name, Denier::User)) => Err(Error::new(Code::Conflict, format!("`{name}` would still be denied"))
            .hint("`--reset` forgets your denials")),
        Some((name, denier)) => {
            Err(Error::new(Code::Forbidden, format!("{denier} denies `{name}`, and you cannot allow it")))
        }
        None => Ok(after.user),
    }
}

/// Stores the choices, also for any pack that shares the server's entry.
fn save(context: &Context<'_>, state: &State, server: &ServerInUse<'_>, choices: &ToolChoices) -> Result<Report> {
    let is_twin =
        |one: &ServerInUse<'_>| one.used.names.as_ref().is_some_and(|names| names.is_twin(Kind::Mcp, &one.name));
    let mut labels = vec![server.label()];
    let others = steps::servers_in_effect(context, state)?;
    labels.extend(
        others
            .iter()
            .filter(|other| other.name == server.name && is_twin(server) && is_twin(other))
            .map(ServerInUse::label),
    );
    apply::change(context, |draft| {
        draft.state.tools.extend(labels.iter().map(|label| (label.clone(), choices.clone())));
        draft.state.tools.retain(|_, choices| *choices != ToolChoices::default());
        steps::rewire_servers(context, draft, |used, _, name| labels.contains(&format!("{}/{name}", used.name())));
        Ok(())
    })
}

fn describe_tool(name: &str, tool: &Value, rules: &ToolRules, record: &ToolRecord) -> ListedTool {
    let denied_by = rules.denier(name);
    ListedTool {
        name: name.to_owned(),
        description: tool["description"].as_str().unwrap_or_default().to_owned(),
        tokens: cost::of_tool(name, tool),
        offered: record.is_offered(name, rules),
        denied_by,
        findings: tools::findings_in(tool),
    }
}
