//! `pack list --outdated`: what an update would take. Nothing is installed.

use semver::Version;
use serde::Serialize;

use super::revocations::with_resolver;
use super::steps;
use crate::error::Result;
use crate::install::report::Failure;
use crate::install::resolve::Resolver;
use crate::install::target::current_project;
use crate::install::{Context, Target};
use crate::state::{State, Use};

#[derive(Serialize)]
pub struct Outdated {
    pub name: String,
    pub scope: &'static str,
    pub version: Version,
    /// What `update` would take, if that differs. It may have the same number and other content.
    pub wanted: Option<Version>,
    /// What `update --latest` would take, if that is higher still.
    pub latest: Option<Version>,
}

/// The outdated packs of this project and the global scope, and those that could not be looked up.
pub fn outdated(context: &Context<'_>, global: bool) -> Result<(Vec<Outdated>, Vec<Failure>)> {
    let state = context.state()?;
    let project = current_project(context.env, &state).filter(|_| !global).map(Target::Project);
    with_resolver(context, |resolver| {
        let (mut outdated, mut failures) = (Vec::new(), Vec::new());
        for target in project.into_iter().chain([Target::Global]) {
            for used in state.uses_in(target.key()) {
                match compare(resolver, &state, &target, used) {
                    Ok(Outdated { wanted: None, latest: None, .. }) => {}
                    Ok(found) => outdated.push(found),
                    Err(error) => failures.push(Failure { name: used.name().to_owned(), error }),
                }
            }
        }
        Ok((outdated, failures))
    })
}

fn compare(resolver: &Resolver<'_>, state: &State, target: &Target, used: &Use) -> Result<Outdated> {
    let (request, ranges) = steps::followed(state, target, used)?;
    let name = Some(&used.release.name);
    let wanted = resolver.resolve(&request, &ranges, name)?.pack;
    let latest = request.unpinned().map(|request| resolver.resolve(&request, &[], name)).transpose()?;
    Ok(Outdated {
        name: used.name().to_owned(),
        scope: if target.project().is_some() { "project" } else { "global" },
        version: used.release.version.clone(),
        latest: latest.map(|latest| latest.pack.version.clone()).filter(|latest| *latest > wanted.version),
        wanted: (wanted.digest != used.release.digest).then(|| wanted.version.clone()),
    })
}
