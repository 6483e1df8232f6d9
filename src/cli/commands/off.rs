//! `pack off`.

use super::context;
use crate::cli::ui::Ui;
use crate::cli::{args, render};
use crate::error::Result;
use crate::ops::off::switch_off;
use crate::sys::Env;

pub fn run(args::Off { name, common }: args::Off, env: &Env, ui: &Ui) -> Result<u8> {
    render::report(ui, env, &switch_off(&context::for_change(&common, env, ui)?, name.as_deref(), common.global)?)
}
