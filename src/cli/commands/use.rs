//! `pack use`.

use super::context;
use crate::cli::ui::Ui;
use crate::cli::{args, render};
use crate::error::Result;
use crate::ops::r#use::{UseRequest, move_here, switch_on};
use crate::sys::Env;

pub fn run(args: args::Use, env: &Env, ui: &Ui) -> Result<u8> {
    let args::Use { name, from, review, link, allow_downgrade, choices, common } = args;
    let context = context::for_change(&common, env, ui)?;
    if let Some(old) = from {
        return render::report(ui, env, &move_here(&context, &old)?);
    }
    let typed = name.unwrap_or_default();
    let (name, version) = typed.split_once('@').map_or((&*typed, None), |(name, version)| (name, Some(version)));
    let options = choices.options(common.yes, review);
    let request = UseRequest { name, version, global: common.global, allow_downgrade, link, options };
    render::report(ui, env, &switch_on(&context, ui, &request)?)
}
