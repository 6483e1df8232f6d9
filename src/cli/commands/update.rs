//! `pack update`.

use super::context;
use crate::cli::ui::Ui;
use crate::cli::{args, render};
use crate::error::Result;
use crate::install::consent::UseOptions;
use crate::ops::update::{UpdateRequest, update};
use crate::sys::Env;

pub fn run(args::Update { names, latest, common, overrides }: args::Update, env: &Env, ui: &Ui) -> Result<u8> {
    let options = UseOptions { yes: common.yes, ..UseOptions::default() };
    let request = UpdateRequest { names: &names, global: common.global, latest, options, overrides: overrides.into() };
    render::report(ui, env, &update(&context::for_change(&common, env, ui)?, ui, &request)?)
}
