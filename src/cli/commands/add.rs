//! `pack add`.

use super::context;
use crate::cli::ui::Ui;
use crate::cli::{args, render};
use crate::error::Result;
use crate::ops::add::add;
use crate::sys::Env;

pub fn run(args: args::Add, env: &Env, ui: &Ui) -> Result<u8> {
    let args::Add { sources, picking, choices, save, common, overrides } = args;
    let request = picking.request(&sources, common.global, overrides);
    let context = context::for_change(&common, env, ui)?;
    render::report(ui, env, &add(&context, ui, &request, &choices.options(common.yes, false), save)?)
}
