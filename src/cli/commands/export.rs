//! `pack export`.

use crate::cli::args::Export;
use crate::cli::render;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::install::Context;
use crate::manifest::Level;
use crate::ops::inspect::inspect;
use crate::publish::export;

pub fn run(args: &Export, context: &Context<'_>, ui: &Ui) -> Result<u8> {
    let env = context.env;
    let written = match &args.into {
        Some(folder) => export::into(context, &env.resolve(folder))?,
        None => {
            let state = context.state()?;
            let subject = inspect(context, &state, args.subject.as_deref().unwrap_or("."), args.pick.clone(), None)?;
            subject.problems.refuse(&[Level::Error], "the pack")?;
            let out = args.out.clone().unwrap_or_else(|| format!("{}-{}", subject.pack.name, args.format).into());
            export::plugin(&subject.pack, args.format, &env.resolve(out))?
        }
    };
    for path in &written.paths {
        ui.line(format!("Wrote {}", env.show(path)));
    }
    render::left_out(ui, &written.left_out);
    ui.finish(true, &written)
}
