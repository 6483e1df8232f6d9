//! `pack remove`.

use super::context;
use crate::cli::ui::Ui;
use crate::cli::{args, render};
use crate::error::Result;
use crate::ops::remove::{RemoveRequest, remove};
use crate::sys::Env;

pub fn run(args::Remove { names, everywhere, common, .. }: args::Remove, env: &Env, ui: &Ui) -> Result<u8> {
    let request = RemoveRequest { names: &names, global: common.global, everywhere };
    render::report(ui, env, &remove(&context::for_change(&common, env, ui)?, ui, &request)?)
}
