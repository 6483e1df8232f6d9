//! `pack add`.

use super::context;
use crate::cli::ui::Ui;
use crate::cli::{args, render};
use crate::error::Result;
use crate::ops::AddRequest;
use crate::ops::add::add;
use crate::sys::Env;

pub fn run(args: args::Add, env: &Env, ui: &Ui) -> Result<u8> {
    let args::Add { mut sources, mut arguments, server, variables, picking, choices, save, link, common, overrides } =
        args;
    // Unless a package comes before it, `--` only ends the flags.
    if !sources.iter().any(|source| source.starts_with("npm:") || source.starts_with("pypi:")) {
        sources.append(&mut arguments);
    }
    let is_launch = server || !arguments.is_empty() || !variables.env.is_empty() || !variables.secrets.is_empty();
    let server = is_launch.then(|| variables.server("server", "package", &arguments)).transpose()?;
    let request = AddRequest { server, link, ..picking.request(&sources, common.global, overrides) };
    let context = context::for_change(&common, env, ui)?;
    render::report(ui, env, &add(&context, ui, &request, &choices.options(common.yes, false), save)?)
}
