//! What is ready, and taking it.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use super::model::{Plan, Status, Time};
use super::store::{Access, Ready, Records, StoreKind};
use super::tasks::{not_blank, not_workable};
use super::workspace::{Edit, unlocked_task};
use super::{Changed, Entry, Handle, TaskChange, TaskName, Workspace};
use crate::sys::{Code, Error, Result};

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
        let list = |store, records: &mut dyn Records| {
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
            Some(handle) => self.open(handle, Access::Read, |records, _| list(handle.store, records))?,
            None => self.gather(list)?,
        };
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
            let offer = offer.map(|ready| self.find(&ready.plan).map(|_| ready.rank)).transpose()?;
            for &store in stores.iter().rev() {
                if stores.len() > 1 && store == StoreKind::Files && offer.is_none() {
                    continue;
                }
                let to_beat = offer.filter(|_| store == StoreKind::Shared);
                let taken = self.with(store, Access::Write, |records| {
                    let Some(ready) = best(records)?.filter(|ready| to_beat.is_none_or(|rank| ready.rank <= rank))
                    else {
                        return Ok(None);
                    };
                    let Some(plan) = records.plan(&ready.plan)? else { return Ok(None) };
                    Edit::new(records, store, plan).take(&ready.task.id, claim, &self.places.root).map(Some)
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
        let taken = self.edit(&handle, |edit| edit.take(&id, claim, &self.places.root));
        taken.map_err(|mut error| {
            if matches!(error.code, Code::NotReady | Code::NotHolder) {
                error.hints.retain(|hint| !hint.contains("--force"));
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
        let kinds = [
            (sum(Status::InProgress), "in progress"),
            (sum(Status::Pending), "waiting on others"),
            (sum(Status::Blocked), "blocked"),
            (sum(Status::NeedsGuidance), "in need of guidance"),
        ];
        let open: Vec<_> =
            kinds.iter().filter(|(count, _)| *count > 0).map(|(count, how)| format!("{count} {how}")).collect();
        let why = if open.is_empty() { "none is left to do".to_owned() } else { open.join(", ") };
        Ok(Error::new(Code::NothingReady, format!("no task is ready: {why}")))
    }
}

impl Edit<'_> {
    fn take(&mut self, id: &str, claim: &Claim, worktree: &Path) -> Result<Changed> {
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
            // The files store is committed, so a path of this machine goes there only if it is asked for.
            worktree: claim
                .worktree
                .clone()
                .or((self.store == StoreKind::Shared).then(|| worktree.display().to_string())),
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
