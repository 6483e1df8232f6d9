//! `pack off`: unwire packs and keep them.

use crate::error::Result;
use crate::install::report::Report;
use crate::install::target::not_in_scope;
use crate::install::{Context, Target, apply};

/// Switches off one pack, or with no name all of the scope's.
pub fn switch_off(context: &Context<'_>, name: Option<&str>, global: bool) -> Result<Report> {
    apply::change(context, |draft| {
        let target = Target::choose(context.env, &draft.state, global)?;
        let names = match name {
            Some(name) if draft.state.find_use(target.key(), name).is_none() => {
                return Err(not_in_scope(&draft.state, name));
            }
            Some(name) => vec![name.to_owned()],
            None => draft.state.uses_in(target.key()).iter().map(|used| used.name().to_owned()).collect(),
        };
        draft.touch(&target);
        for name in &names {
            draft.switch_off(target.key(), name);
        }
        Ok(())
    })
}
