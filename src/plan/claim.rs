//! What is ready, and taking it.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use super::edit::Edit;
use super::model::{Plan, Status, Time};
use super::store::{Access, Ready, Records, StoreKind};
use super::tasks::{FORCE_HINT, not_blank, not_workable};
use super::workspace::unlocked_task;
use super::{Changed, Entry, Handle, Places, TaskChange, TaskName, Workspace};
use crate::error::{Code, Error, Result};

pub struct Claim {
    pub assignee: String,
    pub lease: Duration,
    pub session: Option<String>,
    pub worktree: Option<String>,
    pub note: Option<String>,
}

impl Workspace<'_> {
    /// The best first, of one plan or of all.
    pub fn ready(&self, plan: Option<&Handle>, limit: usize) -> Result<Vec<Entry>> {
        let list = |store, records: &mut dyn Records, limit| {
            let mut plans: HashMap<String, Rc<Plan>> = HashMap::new();
            let mut entries = Vec::new();
            for Ready { plan: id, rank, task } in records.ready(plan.map(|plan| &*plan.id), Time::now(), limit)? {
                if !plans.contains_key(&id) {
                    plans.insert(id.clone(), records.plan(&id)?.unwrap_or_default().into());
                }
                entries.push((rank, Entry::of(records, store, Rc::clone(&plans[&id]), task)?));
            }
            Ok(entries)
        };
        let mut ready = match plan {
            Some(handle) => self.open(handle, Access::Read, |records, _| list(handle.store, records, limit))?,
            None => self.gather(|store, records| list(store, records, limit))?,
        };
        if plan.is_none() && self.drop_twins(&mut ready, |(_, entry)| entry.handle())? {
            // The twin's tasks may have crowded others out.
            ready = self.gather(|store, records| list(store, records, usize::MAX))?;
            self.drop_twins(&mut ready, |(_, entry)| entry.handle())?;
        }
        ready.sort_by_key(|(rank, _)| *rank);
        Ok(ready.into_iter().take(limit).map(|(_, entry)| entry).collect())
    }

    /// Takes the best ready task, of one plan or of all.
    pub fn claim_next(&self, plan: Option<&Handle>, claim: &Claim) -> Result<Changed> {
        not_blank("--assignee", &claim.assignee)?;
        let best = |records: &mut dyn Records| Ok(records.ready(plan.map(|plan| &*plan.id), Time::now(), 1)?.pop());
        let stores = plan.map_or(self.front.stores(), |plan| std::slice::from_ref(&plan.store));
        loop {
            // Each store is locked on its own, so with two the files store's offer is looked at first.
            let offer = match stores {
                [_, _] => self.with(StoreKind::Files, Access::Read, best)?.flatten(),
                _ => None,
            };
            // `find` refuses a plan that has a twin in the shared store, whose tasks would be claimed twice.
            let offer = offer.map(|ready| self.find(&ready.plan).map(|_| ready)).transpose()?;
            for &store in stores.iter().rev() {
                if stores.len() > 1 && store == StoreKind::Files && offer.is_none() {
                    continue;
                }
                let may_take = |ready: &Ready| match (&offer, store) {
                    (None, _) => true,
                    (Some(offer), StoreKind::Shared) => ready.rank <= offer.rank,
                    (Some(offer), StoreKind::Files) => ready.plan == offer.plan,
                };
                let taken = self.with(store, Access::Write, |records| {
                    let Some(ready) = best(records)?.filter(may_take) else { return Ok(None) };
                    let Some(plan) = records.plan(&ready.plan)? else { return Ok(None) };
                    Edit::new(records, store, plan).take(&ready.task.id, claim, &self.places).map(Some)
                })?;
                if let Some(changed) = taken.flatten() {
                    return Ok(changed);
                }
            }
            if offer.is_none() {
                return Err(self.nothing_ready(plan)?);
            }
        }
    }

    pub fn claim_task(&self, name: TaskName<'_>, claim: &Claim) -> Result<Changed> {
        not_blank("--assignee", &claim.assignee)?;
        let (handle, id) = self.locate(name)?;
        let taken = self.edit(&handle, |edit| edit.take(&id, claim, &self.places));
        taken.map_err(|mut error| {
            if matches!(error.code, Code::NotReady | Code::NotHolder) {
                error.hints.retain(|hint| hint != FORCE_HINT);
                error.code = Code::NothingReady;
            }
            error
        })
    }

    /// Says why, so that a worker can tell "wait" from "finished".
    fn nothing_ready(&self, plan: Option<&Handle>) -> Result<Error> {
        let mut plans = plan.map_or_else(|| self.overviews(), |handle| Ok(vec![self.overview(handle)?]))?;
        if self.met_damage() {
            return Ok(Error::new(Code::InvalidPlan, "no task is ready in the plans that can be read"));
        } else if let [only] = &plans[..]
            && let Some(stage) = only.plan.stage.filter(|stage| !stage.is_workable())
        {
            return Ok(not_workable(only.plan.label(), stage).code(Code::NothingReady));
        }
        plans.retain(|overview| overview.plan.is_workable());
        let sum = |status| plans.iter().map(|overview| overview.counts.with(status)).sum::<i64>();
        let mut stranded = Vec::new();
        for overview in plans.iter().filter(|overview| overview.counts.cancelled > 0 && overview.counts.pending > 0) {
            stranded.extend(behind_cancelled(&self.entries(&overview.handle())?).into_iter().map(Entry::name));
        }
        let kinds = [
            (sum(Status::InProgress), "in progress"),
            (sum(Status::Pending) - stranded.len() as i64, "waiting on others"),
            (stranded.len() as i64, "stuck behind a cancelled task"),
            (sum(Status::Blocked), "blocked"),
            (sum(Status::NeedsGuidance), "in need of guidance"),
        ];
        let open: Vec<_> =
            kinds.iter().filter(|(count, _)| *count > 0).map(|(count, how)| format!("{count} {how}")).collect();
        let why = if open.is_empty() { "none is left to do".to_owned() } else { open.join(", ") };
        let error = Error::new(Code::NothingReady, format!("no task is ready: {why}"));
        Ok(stranded.first().into_iter().fold(error, |error, name| {
            error.hint(format!("{name} depends on a cancelled task: change that with `task update`, or cancel it too"))
        }))
    }
}

/// The pending tasks that no waiting will make ready. Those that depend on a cancelled one directly come first.
fn behind_cancelled(entries: &[Entry]) -> Vec<&Entry> {
    let mut waiting: HashMap<&String, Vec<&Entry>> = HashMap::new();
    for entry in entries.iter().filter(|entry| entry.task.status == Status::Pending && !entry.task.is_locked()) {
        entry.waits_on.iter().for_each(|needed| waiting.entry(needed).or_default().push(entry));
    }
    let mut ahead: VecDeque<_> = entries.iter().filter(|entry| entry.task.status == Status::Cancelled).collect();
    let (mut seen, mut stranded) = (HashSet::new(), Vec::new());
    while let Some(dead) = ahead.pop_front() {
        for entry in waiting.remove(&dead.task.id).into_iter().flatten().filter(|entry| seen.insert(&entry.task.id)) {
            ahead.push_back(entry);
            stranded.push(entry);
        }
    }
    stranded
}

impl Edit<'_> {
    fn take(&mut self, id: &str, claim: &Claim, places: &Places) -> Result<Changed> {
        let found = unlocked_task(self.records, &self.plan, id)?;
        if !found.is_free(self.now) {
            let holder = Some(&found.assignee).filter(|name| !name.is_empty() && found.status == Status::InProgress);
            let how = holder.map_or(found.status.to_string(), |holder| format!("held by {holder}"));
            return Err(Error::new(Code::NothingReady, format!("{id} is {how}")));
        }
        let change = TaskChange {
            status: Some(Status::InProgress),
            assignee: Some(claim.assignee.clone()),
            session: claim.session.clone(),
            worktree: claim.worktree.clone().or(places.worktree_for(self.store)),
            note: claim.note.clone(),
            lease: Some(claim.lease),
            ..TaskChange::default()
        };
        let (mut task, old) = self.prepare(id, &change)?;
        if old.has_lapsed(self.now) {
            task.add_note(&format!("The lease of {} lapsed, and {} took over.", old.assignee, task.assignee), self.now);
        }
        self.apply(task, &old, &change)
    }
}
