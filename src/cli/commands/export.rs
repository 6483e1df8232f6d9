//! `pack export`.

use super::inspect;
use crate::cli::args::Export;
use crate::cli::render;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::install::Session;
use crate::manifest::Level;
use crate::publish::export;

pub fn run(args: &Export, session: &Session<'_>, ui: &Ui) -> Result<u8> {
    let env = session.env;
    let written = match &args.into {
        Some(folder) => export::into(session, &env.resolve(folder))?,
        None => {
            let state = session.state()?;
            let subject =
                inspect::find(args.subject.as_deref().unwrap_or("."), args.pick.clone(), None, session, &state)?;
            subject.problems.refuse(&[Level::Error], "the pack")?;
            let out = args.out.clone().unwrap_or_else(|| format!("{}-{}", subject.pack.name, args.format).into());
            export::plugin(&subject.pack, args.format, &env.resolve(out))?
        }
    };
    written.paths.iter().for_each(|path| ui.line(format!("Wrote {}", env.show(path))));
    render::left_out(ui, &written.left_out);
    ui.finish(true, &written)
}
