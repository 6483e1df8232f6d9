//! `pack mcp`: add a server, choose its tools, or serve it to an agent.

use std::time::Duration;

use super::context;
use crate::cli::args::servers::{Mcp, McpAdd, Scope, Tools};
use crate::cli::ui::{BAD, BOLD, CAUTION, DIM, GOOD, Ui, plain};
use crate::cli::{render, render_servers};
use crate::error::{Code, Error, Result};
use crate::install::Context;
use crate::ops::tools::{ListedTool, ToolsRequest};
use crate::ops::{self, AddRequest, Picking};
use crate::sys::{Env, Progress};
use crate::{mcp, text};

pub fn serve(Mcp { serve: args, .. }: Mcp, env: Env) -> Result<u8> {
    let typed = args.server.unwrap_or_default();
    let (pack, server) = typed.split_once('/').ok_or_else(|| {
        Error::new(Code::Usage, format!("expected PACK/SERVER, not `{typed}`"))
            .hint("`pack mcp add` adds a server; `pack list`, `pack doctor` and `pack remove` treat it as any pack")
    })?;
    let env = args.homes.apply(env);
    let request = mcp::Request { pack, server, project: args.project, workspace: args.workspace };
    mcp::serve(&env, &request, &|folder| drop(ops::live::follow(&env, folder)))
}

pub fn add(args: McpAdd, env: &Env, ui: &Ui) -> Result<u8> {
    let server = args.server()?;
    if args.client_secret {
        ui.status(
            "Note",
            &format!("give the client's secret at the login: pack login {} --client-secret", server.name),
        );
    }
    let McpAdd { scope, save, choices, common, overrides, .. } = args;
    let (global, save) = (common.global || scope == Some(Scope::User), save || scope == Some(Scope::Project));
    let request = AddRequest {
        sources: &[],
        alias: None,
        picking: Picking::default(),
        global,
        overrides: overrides.into(),
        server: Some(server),
        link: false,
    };
    let context = context::for_change(&common, env, ui)?;
    render::report(ui, env, &ops::add::add(&context, ui, &request, &choices.options(common.yes, false), save)?)
}

pub fn tools(args: &Tools, context: &Context<'_>, ui: &Ui) -> Result<u8> {
    let Tools { server, allow, deny, pin, unpin, accept, reset, timeout } = args;
    let (pin, limit) = ((*pin || *unpin).then_some(*pin), Duration::from_secs(*timeout));
    let (list, report) =
        ops::tools::tools(context, &ToolsRequest { server, allow, deny, pin, accept: *accept, reset: *reset, limit })?;
    let row = |tool: &ListedTool| {
        let standing = match tool.denied_by {
            Some(denier) => (BAD, format!("denied by {denier}")),
            None if tool.offered => (GOOD, "offered".to_owned()),
            None => (CAUTION, "withheld".to_owned()),
        };
        let about = text::shorten(tool.description.trim().lines().next().unwrap_or_default(), 60).into_owned();
        vec![(BOLD, tool.name.clone()), plain(tool.tokens), standing, (DIM, about)]
    };
    ui.table(&["tool", "tokens", "", ""], &list.tools.iter().map(row).collect::<Vec<_>>());
    let offered: Vec<_> = list.tools.iter().filter(|tool| tool.offered).map(|tool| tool.tokens).collect();
    let (all, pinned) = (text::count(list.tools.len(), "tool"), if list.pinned { " They are pinned." } else { "" });
    ui.line(format!(
        "Agents get {} of {all}, for about {} tokens.{pinned}",
        offered.len(),
        offered.iter().sum::<usize>()
    ));
    for tool in list.tools.iter().filter(|tool| list.tool_changes.iter().all(|change| change.tool != tool.name)) {
        tool.findings.iter().for_each(|finding| ui.warn(&format!("in the tool {}: {finding}", tool.name)));
    }
    for (heading, changes, is_withheld) in
        [("Accepted:", &list.accepted, false), ("Not yet accepted:", &list.tool_changes, list.pinned)]
    {
        if !changes.is_empty() {
            ui.out(&[(BOLD, heading)]);
        }
        changes
            .iter()
            .flat_map(|change| render_servers::change_lines(change, is_withheld))
            .for_each(|line| ui.out(&[plain("  "), line]));
    }
    if !list.tool_changes.is_empty() {
        ui.hint(&format!("to accept all of that, run: pack mcp tools {} --accept", list.server));
    }
    render_servers::rewired(ui, context.env, &report);
    ui.finish(true, &list)
}
