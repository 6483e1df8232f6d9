//! `plan sync` and `plan clean`: the cache of plans' git sources.

use std::collections::BTreeSet;

use serde_json::json;

use crate::cli::args::work::{GitRefresh, PlanArgument};
use crate::cli::work::Invocation;
use crate::error::Result;
use crate::plan::model::PlanOverview;
use crate::plan::ops::{find, query};
use crate::plan::sources::git;
use crate::plan::sources::git::Repositories;
use crate::text::count;

pub fn sync(cli: &Invocation<'_>, subject: &PlanArgument, git: &GitRefresh) -> Result<u8> {
    let context = &cli.context;
    let noun = context.flavor.noun();
    let document = query::document(context, &find::choose(context, subject.name())?)?;
    Repositories::new(context, cli.fetching(git)?).sync(&document)?;
    cli.show(|| &document, || format!("Synced {noun} {}", document.plan.label()))
}

/// Cleans for the plan named, or else for all. AGENT_PACK_ID does not narrow it.
pub fn clean(cli: &Invocation<'_>, plan: Option<&str>) -> Result<u8> {
    let context = &cli.context;
    let handles = match plan {
        Some(plan) => vec![find::plan(context, plan)?],
        None => query::overviews(context)?.iter().map(PlanOverview::handle).collect(),
    };
    let documents: Vec<_> = handles.iter().map(|handle| query::document(context, handle)).collect::<Result<_>>()?;
    let (hashes, removed) = git::clean(context, &documents)?;
    let ids: BTreeSet<_> = handles.iter().map(|handle| &handle.id).collect();
    cli.show(
        || json!({ "packIds": ids, "repoHashes": hashes, "removed": removed }),
        || {
            let (paths, plans) = (count(removed.len(), "cache path"), count(ids.len(), context.flavor.noun()));
            format!("Cleaned {paths} for {} across {plans}", count(hashes.len(), "git repo"))
        },
    )?;
    cli.listing_exit_code()
}
