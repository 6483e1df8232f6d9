//! `pack inspect`: look into an installed pack or a source, without installing anything.

use std::sync::Arc;

use super::cost::Cost;
use super::revocations::with_resolver;
use super::steps;
use crate::bundle::Signer;
use crate::error::{Code, Error, Result};
use crate::import::choices::Choice;
use crate::install::{Context, Target};
use crate::manifest::Problems;
use crate::pack::{Format, Pack};
use crate::state::{Release, Request, State, Use};

/// A pack, with what is known of it here.
pub struct Inspected<'a> {
    pub release: Release,
    pub pack: Arc<Pack>,
    pub counter_signers: Vec<Signer>,
    pub problems: Problems,
    /// Its use in this project or the global scope, if it has one.
    pub used: Option<&'a Use>,
    pub cost: Cost,
}

/// The installed pack with the name `typed`, or else the pack at that source.
pub fn inspect<'a>(
    context: &Context<'_>,
    state: &'a State,
    typed: &str,
    pick: Option<String>,
    format: Option<Format>,
) -> Result<Inspected<'a>> {
    let target = Target::with_pack(context.env, state, typed, false);
    let in_use = target.as_ref().and_then(|target| Some((target.key(), state.find_use(target.key(), typed)?)));
    let used = in_use.map(|(_, used)| used);
    let stored = || state.releases.iter().rfind(|release| &*release.name == typed);
    if let Some(release) = used.map(|used| &used.release).or_else(stored) {
        let (release, pack) = (release.clone(), context.stored.selected(release)?);
        let cost = Cost::of(&context.env.dirs, state, &pack, in_use);
        return Ok(Inspected { release, pack, counter_signers: Vec::new(), problems: Problems::default(), used, cost });
    }
    let [only] = &steps::read_source(context, typed, None, pick.as_slice(), None)?[..] else {
        return Err(Error::new(Code::Usage, "the snippet has several servers").hint("choose one with `--pick NAME`"));
    };
    let request =
        if only.is_written_out { only.request.clone() } else { Request { pick, format, ..only.request.clone() } };
    let candidate = with_resolver(context, |resolver| resolver.resolve_with_problems(&request, &[], None))
        .map_err(|error| only.explain(error))?;
    let release = candidate.claimed_release();
    let counter_signers = candidate.signers().skip(1).cloned().collect();
    let cost = Cost::of(&context.env.dirs, state, &release.selection.of(&candidate.pack), None);
    Ok(Inspected { release, counter_signers, pack: candidate.pack, problems: candidate.problems, used: None, cost })
}

/// The packs of a source that has several. Empty for any other source, and for a registry's name.
pub fn choices(context: &Context<'_>, typed: &str, format: Option<Format>) -> Result<Vec<Choice>> {
    let request = match steps::Shorthand::read(context, typed)? {
        Some(shorthand) => shorthand.request,
        None => Request::typed(typed, context.env)?,
    };
    with_resolver(context, |resolver| resolver.choices(&Request { format, ..request }))
}
