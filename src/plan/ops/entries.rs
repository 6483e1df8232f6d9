//! Making entries of tasks, by reading what they are linked to. It takes a few queries, however many tasks there are.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use indexmap::IndexMap;

use crate::error::Result;
use crate::plan::model::{Foreign, MAX_DEPTH, Plan, StoreKind, Surroundings, Task, TaskEntry, is_uuid};
use crate::plan::store::{Found, Select, TaskKey, Transaction};

/// The entry of one task, as it is given and not as it is stored.
pub fn read_one(transaction: &mut dyn Transaction, store: StoreKind, plan: &Plan, task: Task) -> Result<TaskEntry> {
    Ok(read(transaction, store, vec![Found { plan: plan.id.clone(), task }])?.remove(0))
}

/// An entry for each of `found`, in the same order.
pub fn read(transaction: &mut dyn Transaction, store: StoreKind, found: Vec<Found>) -> Result<Vec<TaskEntry>> {
    let mut seen: HashSet<_> = found.iter().map(owned_key).collect();
    let (mut related, mut parents): (_, Vec<_>) = (Vec::new(), seen.iter().cloned().collect());
    for _ in 0..MAX_DEPTH {
        let mut below = transaction.select(Select::Subtasks(&borrowed(&parents)))?;
        below.retain(|subtask| seen.insert(owned_key(subtask)));
        parents = below.iter().map(owned_key).collect();
        related.extend(below);
        if parents.is_empty() {
            break;
        }
    }
    let needed = found.iter().flat_map(|it| it.task.depends_on.iter().map(|id| (it.plan.clone(), id.clone())));
    let needed: Vec<_> = needed.filter(|key| !is_uuid(&key.1) && seen.insert(key.clone())).collect();
    related.extend(transaction.select(Select::Keys(&borrowed(&needed)))?);
    link(transaction, store, found, &related)
}

/// Like `read`, where `found` has every task of its plans.
pub fn read_whole(transaction: &mut dyn Transaction, store: StoreKind, found: Vec<Found>) -> Result<Vec<TaskEntry>> {
    link(transaction, store, found, &[])
}

fn owned_key(found: &Found) -> (String, String) {
    (found.plan.clone(), found.task.id.clone())
}

fn borrowed(keys: &[(String, String)]) -> Vec<TaskKey<'_>> {
    keys.iter().map(|(plan, id)| (&**plan, &**id)).collect()
}

/// `related` has the other tasks of the same plans that `found` are linked to.
fn link(
    transaction: &mut dyn Transaction,
    store: StoreKind,
    found: Vec<Found>,
    related: &[Found],
) -> Result<Vec<TaskEntry>> {
    let uuids: HashSet<_> = found.iter().flat_map(|it| it.task.foreign_dependencies()).map(String::as_str).collect();
    let elsewhere = transaction.select(Select::Uuids(&Vec::from_iter(uuids)))?;
    let plans = read_plans(transaction, found.iter().chain(&elsewhere).map(|it| &*it.plan).collect())?;
    let plan_of = |id: &str| plans.get(id).cloned().unwrap_or_default();
    let foreign = by_uuid(elsewhere, &plans);
    let mut by_plan: IndexMap<&str, Vec<&Task>> = IndexMap::new();
    for Found { plan, task } in found.iter().chain(related) {
        by_plan.entry(plan).or_default().push(task);
    }
    let around: HashMap<_, _> = by_plan
        .iter()
        .filter_map(|(id, tasks)| Some((*id, Surroundings::new(plans.get(*id)?, tasks.iter().copied(), &foreign))))
        .collect();
    let links_of = |it: &Found| around.get(&*it.plan).map(|around| around.links_of(&it.task)).unwrap_or_default();
    let (links, now): (Vec<_>, _) = (found.iter().map(links_of).collect(), transaction.now());
    let entry = |(Found { plan, task }, links)| TaskEntry { store, plan: plan_of(&plan), task, links, now };
    Ok(found.into_iter().zip(links).map(entry).collect())
}

/// The tasks with these UUIDs that the store has, by UUID.
pub fn read_foreign(transaction: &mut dyn Transaction, uuids: HashSet<&str>) -> Result<HashMap<String, Foreign>> {
    let found = transaction.select(Select::Uuids(&Vec::from_iter(uuids)))?;
    let plans = read_plans(transaction, found.iter().map(|it| &*it.plan).collect())?;
    Ok(by_uuid(found, &plans))
}

/// Each task with its full name, under each of its UUIDs.
fn by_uuid(found: Vec<Found>, plans: &HashMap<String, Rc<Plan>>) -> HashMap<String, Foreign> {
    let mut foreign = HashMap::new();
    for Found { plan, task } in found {
        let plan = plans.get(&plan).cloned().unwrap_or_default();
        let name = format!("{}/{}", plan.label(), task.id);
        foreign.extend(task.uuids_in(&plan).map(|uuid| (uuid, Foreign { name: name.clone(), task: task.clone() })));
    }
    foreign
}

/// At least the plans with these ids, by id.
fn read_plans(transaction: &mut dyn Transaction, ids: HashSet<&str>) -> Result<HashMap<String, Rc<Plan>>> {
    let plans = match Vec::from_iter(ids)[..] {
        [] => Vec::new(),
        [only] => transaction.plan(only)?.into_iter().collect(),
        _ => transaction.plans()?.into_iter().map(|(plan, _)| plan).collect(),
    };
    Ok(plans.into_iter().map(|plan: Plan| (plan.id.clone(), Rc::new(plan))).collect())
}
