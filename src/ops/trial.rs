//! The install that `pack test` makes in its scratch home. It asks nothing, so it is for no other home.

use super::dialog::Dialog;
use super::steps;
use crate::error::Result;
use crate::install::consent::{UseOptions, dispatcher};
use crate::install::report::Report;
use crate::install::resolve::Candidate;
use crate::install::trust::{Overrides, Verdict};
use crate::install::{Context, PendingInstall, Target};
use crate::state::{Options, consent};

/// Switches `candidate` on for `agents` with all of it approved. The policy holds as it does for any install.
pub fn install(
    context: &Context<'_>,
    dialog: &dyn Dialog,
    candidate: Candidate,
    agents: &[String],
    options: &Options,
) -> Result<Report> {
    let state = context.state()?;
    let target = Target::choose(context.env, &state, false)?;
    let mut items = consent::items(&candidate.pack, options);
    items.extend(dispatcher::possible_items(context, &state, &candidate.pack, agents)?);
    let use_options = UseOptions {
        agents: agents.to_vec(),
        values: options.0.clone().into_iter().collect(),
        approved: items.iter().map(|item| item.fingerprint).collect(),
        ..UseOptions::default()
    };
    let mut pending = [PendingInstall::new(candidate, &use_options, &Overrides::default())];
    if let Verdict::Ask(question) = steps::verdict(context, &state, target.key(), &pending[0]) {
        pending[0].overrides.accept(&question.doubt);
    }
    let approved = steps::seek_consent(context, dialog, &state, target.key(), &pending)?;
    steps::switch_on(context, dialog, &target, &approved, |_| Ok(()))
}
