//! `pack rollback`.

use super::context;
use crate::cli::ui::Ui;
use crate::cli::{args, render};
use crate::error::Result;
use crate::install::consent::UseOptions;
use crate::ops::rollback::rollback;
use crate::sys::Env;

pub fn run(name: &str, common: &args::Common, env: &Env, ui: &Ui) -> Result<u8> {
    let options = UseOptions { yes: common.yes, ..UseOptions::default() };
    render::report(ui, env, &rollback(&context::for_change(common, env, ui)?, ui, name, common.global, &options)?)
}
