//! Reading plans and tasks.

use std::collections::HashMap;

use super::duplicates::drop_duplicates;
use super::entries;
use super::transaction::{read_overview, with_plan};
use crate::error::Result;
use crate::plan::Context;
use crate::plan::model::{Document, Event, Plan, PlanHandle, PlanOverview, StoreKind, TaskEntry};
use crate::plan::rules::readiness::Rank;
use crate::plan::rules::search;
use crate::plan::store::{Access, Found, ReadyQuery, Select, Transaction};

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
        Ok(transaction.plans()?.into_iter().map(|(plan, counts)| PlanOverview { store, plan, counts }).collect())
    })?;
    drop_duplicates(context, &mut all, PlanOverview::handle)?;
    all.sort_by(|a, b| b.plan.updated_at.cmp(&a.plan.updated_at).then_with(|| a.plan.id.cmp(&b.plan.id)));
    tracing::debug!(plans = all.len(), "listed the plans");
    Ok(all)
}

/// The history of a plan, or of one of its tasks, oldest first.
pub fn events(context: &Context<'_>, handle: &PlanHandle, task: Option<&str>) -> Result<Vec<Event>> {
    with_plan(context, handle, Access::Read, |transaction, plan| {
        let mut events = transaction.events(&plan.id, task)?;
        let foreign =
            entries::read_foreign(transaction, events.iter().flat_map(Event::foreign_dependencies).collect())?;
        let named = |uuid: &str| Some((uuid.to_owned(), foreign.get(uuid)?.name.clone()));
        for event in &mut events {
            event.task_names = event.foreign_dependencies().filter_map(named).collect();
        }
        Ok(events)
    })
}

/// Whether any store that this flavor sees has a plan with this id.
pub fn is_stored(context: &Context<'_>, id: &str) -> Result<bool> {
    Ok(!context.stores.gather(|_, transaction| Ok(transaction.plan(id)?.into_iter().collect()))?.is_empty())
}

/// Every task of a plan, locked ones too.
pub fn tasks(context: &Context<'_>, handle: &PlanHandle) -> Result<Vec<TaskEntry>> {
    with_plan(context, handle, Access::Read, |transaction, plan| {
        let found = transaction.tasks(&plan.id)?.into_iter().map(|task| Found { plan: plan.id.clone(), task });
        entries::read_whole(transaction, handle.store, found.collect())
    })
}

/// Those of a plan's tasks that have one of these ids, locked ones too.
pub fn tasks_with_ids(context: &Context<'_>, handle: &PlanHandle, ids: &[&str]) -> Result<Vec<TaskEntry>> {
    let keys: Vec<_> = ids.iter().map(|id| (&*handle.id, *id)).collect();
    selected(context, handle, Select::Keys(&keys))
}

/// The direct subtasks of the task `id`.
pub fn subtasks(context: &Context<'_>, handle: &PlanHandle, id: &str) -> Result<Vec<TaskEntry>> {
    selected(context, handle, Select::Subtasks(&[(&handle.id, id)]))
}

fn selected(context: &Context<'_>, handle: &PlanHandle, select: Select<'_>) -> Result<Vec<TaskEntry>> {
    with_plan(context, handle, Access::Read, |transaction, _| {
        let found = transaction.select(select)?;
        entries::read(transaction, handle.store, found)
    })
}

/// The tasks of a plan that are in progress.
pub fn in_progress(context: &Context<'_>, handle: &PlanHandle) -> Result<Vec<TaskEntry>> {
    with_plan(context, handle, Access::Read, |transaction, plan| {
        let tasks = transaction.in_progress(&plan.id, usize::MAX)?;
        let found = tasks.into_iter().map(|task| Found { plan: plan.id.clone(), task });
        entries::read(transaction, handle.store, found.collect())
    })
}

/// Every task of one plan, or else of all the plans that `is_wanted` picks.
pub fn tasks_of(
    context: &Context<'_>,
    plan: Option<&PlanHandle>,
    is_wanted: impl Fn(&Plan) -> bool,
) -> Result<Vec<TaskEntry>> {
    if let Some(handle) = plan {
        return tasks(context, handle);
    }
    gather_entries(context, None, |store, transaction| {
        let plans = transaction.plans()?.into_iter().map(|(plan, _)| plan).filter(&is_wanted);
        let positions: HashMap<_, _> = plans.enumerate().map(|(position, plan)| (plan.id, position)).collect();
        let mut found = transaction.select(Select::All)?;
        found.retain(|it| positions.contains_key(&it.plan));
        found.sort_by_cached_key(|it| positions.get(&it.plan).copied());
        entries::read_whole(transaction, store, found)
    })
}

/// The tasks that hold each word of `text`, the best match first, of one plan or of all.
pub fn search(context: &Context<'_>, plan: Option<&PlanHandle>, text: &str) -> Result<Vec<TaskEntry>> {
    let terms = search::terms(text)?;
    let mut found = gather_entries(context, plan, |store, transaction| {
        let found = transaction.select(Select::Matching(plan.map(|plan| &*plan.id), &terms))?;
        entries::read(transaction, store, found)
    })?;
    found.sort_by_cached_key(|entry| search::rank(&entry.task, &terms));
    Ok(found)
}

/// All that `look` finds in the store of `plan`, or else in every store.
pub(super) fn gather_entries(
    context: &Context<'_>,
    plan: Option<&PlanHandle>,
    mut look: impl FnMut(StoreKind, &mut dyn Transaction) -> Result<Vec<TaskEntry>>,
) -> Result<Vec<TaskEntry>> {
    if let Some(handle) = plan {
        return with_plan(context, handle, Access::Read, |transaction, _| look(handle.store, transaction));
    }
    let mut all = context.stores.gather(look)?;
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
    let ready = transaction.ready(ReadyQuery::new(plan, limit))?;
    let (ranks, found): (Vec<_>, _) = ready.into_iter().map(|ready| (ready.rank, ready.found)).unzip();
    Ok(ranks.into_iter().zip(entries::read(transaction, store, found)?).collect())
}
