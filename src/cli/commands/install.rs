//! `pack install`.

use super::context;
use crate::cli::ui::Ui;
use crate::cli::{args, render};
use crate::error::Result;
use crate::install::consent::UseOptions;
use crate::install::team::sync::SyncRequest;
use crate::ops::install;
use crate::sys::Env;

pub fn run(args: args::Install, env: &Env, ui: &Ui) -> Result<u8> {
    let args::Install { sources, picking, locked, agents, common, overrides } = args;
    let context = context::for_change(&common, env, ui)?;
    if sources.is_empty() {
        let options = UseOptions { agents, yes: common.yes, ..UseOptions::default() };
        let request = SyncRequest { global: common.global, locked, options, overrides: overrides.into() };
        render::restored(ui, env, &install::restore(&context, ui, &request)?)
    } else {
        render::report(ui, env, &install::store(&context, ui, &picking.request(&sources, common.global, overrides))?)
    }
}
