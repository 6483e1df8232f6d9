//! Reading plans and tasks.

use std::collections::HashMap;
use std::rc::Rc;

use super::duplicates::drop_duplicates;
use super::transaction::{read_entry, read_overview, with_plan};
use crate::error::Result;
use crate::plan::Context;
use crate::plan::model::{Document, Event, Plan, PlanHandle, PlanOverview, StoreKind, TaskEntry, Time};
use crate::plan::rules::readiness::Rank;
use crate::plan::store::{Access, Ready, Transaction};

/// A plan with all of its tasks.
pub fn document(context: &Context<'_>, handle: &PlanHandle) -> Result<Document> {
    with_plan(context, handle, Access::Read, |transaction, plan| {
        Ok(Document { tasks: transaction.tasks(&plan.id)?, plan })
    })
}

/// A plan with the counts of its tasks.
pub fn overview(context: &Context<'_>, handle: &PlanHandle) -> Result<PlanOverview> {
    with_plan(context, handle, Access::Read, |transaction, plan| read_overview(transaction, handle.store, plan))
}

/// Every plan, the most recently changed first.
pub fn overviews(context: &Context<'_>) -> Result<Vec<PlanOverview>> {
    let mut all = context.stores.gather(|store, transaction| {
        transaction.plans()?.into_iter().map(|plan| read_overview(transaction, store, plan)).collect()
    })?;
    drop_duplicates(context, &mut all, PlanOverview::handle)?;
    all.sort_by(|a, b| b.plan.updated_at.cmp(&a.plan.updated_at).then_with(|| a.plan.id.cmp(&b.plan.id)));
    tracing::debug!(plans = all.len(), "listed the plans");
    Ok(all)
}

/// A plan's history, oldest first.
pub fn events(context: &Context<'_>, handle: &PlanHandle) -> Result<Vec<Event>> {
    with_plan(context, handle, Access::Read, |transaction, plan| transaction.events(&plan.id))
}

/// Whether any store that this flavor sees has a plan with this id.
pub fn is_stored(context: &Context<'_>, id: &str) -> Result<bool> {
    Ok(!context.stores.gather(|_, transaction| Ok(transaction.plan(id)?.into_iter().collect()))?.is_empty())
}

/// Every task of a plan, locked ones too.
pub fn tasks(context: &Context<'_>, handle: &PlanHandle) -> Result<Vec<TaskEntry>> {
    Ok(TaskEntry::all(handle.store, document(context, handle)?))
}

/// Every task of the plans that `is_wanted` picks.
pub fn all_tasks(context: &Context<'_>, is_wanted: impl Fn(&Plan) -> bool) -> Result<Vec<TaskEntry>> {
    let mut all = context.stores.gather(|store, transaction| {
        let mut entries = Vec::new();
        for plan in transaction.plans()?.into_iter().filter(&is_wanted) {
            entries.extend(TaskEntry::all(store, Document { tasks: transaction.tasks(&plan.id)?, plan }));
        }
        Ok(entries)
    })?;
    drop_duplicates(context, &mut all, TaskEntry::handle)?;
    Ok(all)
}

/// The tasks that can be claimed, best first, of one plan or of all.
pub fn ready(context: &Context<'_>, plan: Option<&PlanHandle>, limit: usize) -> Result<Vec<TaskEntry>> {
    let mut ready = match plan {
        Some(handle) => with_plan(context, handle, Access::Read, |transaction, _| {
            read_ready(transaction, handle.store, Some(&handle.id), limit)
        })?,
        None => ready_in_all_plans(context, limit)?,
    };
    ready.sort_by_key(|(rank, _)| *rank);
    Ok(ready.into_iter().take(limit).map(|(_, entry)| entry).collect())
}

fn ready_in_all_plans(context: &Context<'_>, limit: usize) -> Result<Vec<(Rank, TaskEntry)>> {
    let gather = |limit| context.stores.gather(|store, transaction| read_ready(transaction, store, None, limit));
    let mut ready = gather(limit)?;
    if drop_duplicates(context, &mut ready, |(_, entry)| entry.handle())? {
        // The duplicate's tasks may have crowded others out.
        ready = gather(usize::MAX)?;
        drop_duplicates(context, &mut ready, |(_, entry)| entry.handle())?;
    }
    Ok(ready)
}

fn read_ready(
    transaction: &mut dyn Transaction,
    store: StoreKind,
    plan: Option<&str>,
    limit: usize,
) -> Result<Vec<(Rank, TaskEntry)>> {
    let mut plans: HashMap<String, Rc<Plan>> = HashMap::new();
    let mut entries = Vec::new();
    for Ready { plan: id, rank, task } in transaction.ready(plan, Time::now(), limit)? {
        if !plans.contains_key(&id) {
            plans.insert(id.clone(), transaction.plan(&id)?.unwrap_or_default().into());
        }
        entries.push((rank, read_entry(transaction, store, Rc::clone(&plans[&id]), task)?));
    }
    Ok(entries)
}
