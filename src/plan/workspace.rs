//! Both stores as seen from one folder: finding plans and tasks, and opening a transaction on them.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::path::Path;

use super::edit::Edit;
use super::model::{Plan, Task, is_uuid};
use super::store::{Access, Document, Event, Files, Records, Shared, StoreKind};
use super::{Entry, Front, Overview, Places};
use crate::error::{Code, Error, Result};
use crate::sys::{Env, Progress};
use crate::text;

pub struct Workspace<'a> {
    pub env: &'a Env,
    pub progress: &'a dyn Progress,
    pub front: Front,
    pub places: Places,
    /// What briefs and prompts tell an agent to run.
    pub command: String,
    shared: OnceCell<Shared>,
    /// What was passed over, each reported once.
    damage: RefCell<BTreeSet<String>>,
}

/// Where a plan is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Handle {
    pub store: StoreKind,
    pub id: String,
}

/// A task as the user named it.
#[derive(Clone, Copy)]
pub struct TaskName<'a> {
    /// `t001`, `PLAN/t001` or a UUID.
    pub task: &'a str,
    pub plan: Option<&'a str>,
}

impl<'a> Workspace<'a> {
    /// Touches no store. `invoked_as` is the name that the binary was started by.
    pub fn new(env: &'a Env, progress: &'a dyn Progress, front: Front, invoked_as: &str, state: Option<&Path>) -> Self {
        Self {
            env,
            progress,
            front,
            places: Places::locate(env, front, state),
            command: env.var("AGENT_PACK_CMD").unwrap_or(invoked_as).to_owned(),
            shared: OnceCell::new(),
            damage: RefCell::default(),
        }
    }

    /// How the user spells one of the `plan` commands.
    pub fn spell(&self, words: &str) -> String {
        format!("{} {}{words}", self.command, if self.front == Front::AgentPack { "" } else { "plan " })
    }

    /// Whether a listing was short of a plan that cannot be read.
    pub fn met_damage(&self) -> bool {
        !self.damage.borrow().is_empty()
    }

    pub(super) fn shared(&self, create: bool) -> Result<Option<&Shared>> {
        if self.shared.get().is_none()
            && let Some(opened) = Shared::open(&self.places, create, self.progress)?
        {
            let _ = self.shared.set(opened);
        }
        Ok(self.shared.get())
    }

    pub fn create_database(&self) -> Result<()> {
        self.shared(true).map(drop)
    }

    /// Runs `work` in one transaction, which is committed if it succeeds. `None` if the store is not there.
    pub(super) fn with<T>(
        &self,
        store: StoreKind,
        access: Access,
        work: impl FnOnce(&mut dyn Records) -> Result<T>,
    ) -> Result<Option<T>> {
        let run = |records: &mut dyn Records| {
            let result = work(records);
            for error in records.damage() {
                if self.damage.borrow_mut().insert(error.to_string()) {
                    self.progress.warn(&format!("a {} is left out: {error}", self.front.noun()));
                }
            }
            let value = result?;
            if access != Access::Read {
                records.commit()?;
            }
            Ok(value)
        };
        match store {
            StoreKind::Files => {
                Files::begin(&self.places, &self.places.state, access)?.map(|mut files| run(&mut files)).transpose()
            }
            StoreKind::Shared => self
                .shared(access == Access::Create)?
                .map(|shared| run(&mut shared.begin(&self.places, access)?))
                .transpose(),
        }
    }

    /// What `look` finds in each store that this front sees.
    pub(super) fn gather<T>(
        &self,
        mut look: impl FnMut(StoreKind, &mut dyn Records) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut found = Vec::new();
        for &store in self.front.stores() {
            append(&mut found, self.with(store, Access::Read, |records| look(store, records))?.unwrap_or_default());
        }
        Ok(found)
    }

    pub(super) fn open<T>(
        &self,
        handle: &Handle,
        access: Access,
        work: impl FnOnce(&mut dyn Records, Plan) -> Result<T>,
    ) -> Result<T> {
        let found = self.with(handle.store, access, |records| {
            records.plan(&handle.id)?.map(|plan| work(records, plan)).transpose()
        })?;
        found.flatten().ok_or_else(|| self.no_such_plan(&handle.id))
    }

    pub(super) fn edit<T>(&self, handle: &Handle, work: impl FnOnce(&mut Edit<'_>) -> Result<T>) -> Result<T> {
        self.open(handle, Access::Write, |records, plan| work(&mut Edit::new(records, handle.store, plan)))
    }

    pub fn document(&self, handle: &Handle) -> Result<Document> {
        self.open(handle, Access::Read, |records, plan| Ok(Document { tasks: records.tasks(&plan.id)?, plan }))
    }

    pub fn overview(&self, handle: &Handle) -> Result<Overview> {
        self.open(handle, Access::Read, |records, plan| Overview::of(records, handle.store, plan))
    }

    /// The most recently changed first.
    pub fn overviews(&self) -> Result<Vec<Overview>> {
        let mut all = self.gather(|store, records| {
            records.plans()?.into_iter().map(|plan| Overview::of(records, store, plan)).collect()
        })?;
        self.drop_twins(&mut all, Overview::handle)?;
        all.sort_by(|a, b| b.plan.updated_at.cmp(&a.plan.updated_at).then_with(|| a.plan.id.cmp(&b.plan.id)));
        Ok(all)
    }

    pub fn events(&self, handle: &Handle) -> Result<Vec<Event>> {
        self.open(handle, Access::Read, |records, plan| records.events(&plan.id))
    }

    /// By id, or else by name.
    pub fn find(&self, reference: &str) -> Result<Handle> {
        if self.front == Front::AgentPack {
            Plan::check_id(reference)?;
        }
        let mut found = self.with_id(reference)?;
        if found.is_empty() && self.front != Front::AgentPack {
            found = self.gather(|store, records| Ok(with_store(store, records.named(reference)?)))?;
            // Many plans from one manifest share its name, but those go by their ids.
            if found.iter().any(|(_, plan)| plan.goes_by_name()) {
                found.retain(|(_, plan)| plan.goes_by_name());
            }
        }
        match &found[..] {
            [] => Err(self.with_nearest_plan(self.no_such_plan(reference), reference)),
            // Its twin may have been renamed since the move.
            [(StoreKind::Files, plan)] if plan.id != reference => self.find(&plan.id),
            [(store, plan)] => Ok(Handle { store: *store, id: plan.id.clone() }),
            [(_, one), (_, other)] if one.id == other.id => Err(self.in_both_stores(&one.id)),
            _ => Err(Error::new(Code::Ambiguous, format!("multiple plans found with name: {reference}"))
                .hint(format!("use an id: {}", text::join(found.iter().take(5).map(|(_, plan)| &plan.id), ", ")))),
        }
    }

    pub(super) fn with_id(&self, id: &str) -> Result<Vec<(StoreKind, Plan)>> {
        self.gather(|store, records| Ok(with_store(store, records.plan(id)?)))
    }

    fn in_both_stores(&self, id: &str) -> Error {
        let file = self.env.show(&Files::plan_file(&self.places.state, id));
        Error::new(Code::Conflict, format!("the plan {id} is in both stores"))
            .hint(format!("if it was moved to the shared store in another worktree, delete `{file}`"))
    }

    /// Takes out of a listing the file of each plan that the shared store has too. Says whether there was one.
    pub(super) fn drop_twins<T>(&self, found: &mut Vec<T>, handle: impl Fn(&T) -> Handle) -> Result<bool> {
        let file_id = |item: &T| Some(handle(item)).filter(|it| it.store == StoreKind::Files).map(|it| it.id);
        let ids: BTreeSet<_> = found.iter().filter_map(file_id).collect();
        if ids.is_empty() || self.front != Front::Pack {
            return Ok(false);
        }
        let twins = self.with(StoreKind::Shared, Access::Read, |records| {
            ids.iter().filter_map(|id| records.plan(id).transpose()).map(|plan| Ok(plan?.id)).collect()
        })?;
        let twins: BTreeSet<String> = twins.unwrap_or_default();
        for error in twins.iter().map(|id| self.in_both_stores(id)) {
            if self.damage.borrow_mut().insert(error.to_string()) {
                self.progress.warn(&format!("{error}, so its file is left out; {}", error.hints.join("; ")));
            }
        }
        found.retain(|item| file_id(item).is_none_or(|id| !twins.contains(&id)));
        Ok(!twins.is_empty())
    }

    /// The store that has the plan, if it is the one that this link does not see.
    fn unseen_store_of(&self, reference: &str) -> Option<StoreKind> {
        let store = match self.front {
            Front::AgentPack if self.places.database.exists() => StoreKind::Shared,
            Front::Agentbook => StoreKind::Files,
            _ => return None,
        };
        let has_it = self.with(store, Access::Read, |records| {
            Ok(records.plan(reference)?.is_some() || !records.named(reference)?.is_empty())
        });
        matches!(has_it, Ok(Some(true))).then_some(store)
    }

    fn no_such_plan(&self, reference: &str) -> Error {
        // A warning, since the error is the other tool's, word for word.
        if let Some(store) = self.unseen_store_of(reference) {
            let (command, name) = (&self.command, text::shell_quote(reference));
            self.progress.warn(&format!(
                "{name} is in the {store} store, which `{command}` does not see; use `pack`, or run `pack plan move {name}`"
            ));
        }
        let hint = format!("`{}` shows what there is", self.spell("list"));
        Error::new(Code::NotFound, format!("{} not found: {reference}", self.front.noun())).hint(hint)
    }

    fn with_nearest_plan(&self, mut error: Error, reference: &str) -> Error {
        let plans = (self.front == Front::Pack).then(|| self.overviews().ok()).flatten().unwrap_or_default();
        let names = plans.iter().map(|found| found.plan.name.as_deref().unwrap_or(&found.plan.id));
        error.hints.splice(..0, text::nearest(reference, names).map(|near| format!("did you mean `{near}`?")));
        error
    }

    /// The plan that was named, or that AGENT_PACK_ID names.
    pub fn given(&self, reference: Option<&str>) -> Result<Option<Handle>> {
        let default = self.env.var("AGENT_PACK_ID").filter(|_| self.front != Front::Agentbook);
        reference.or(default).map(|reference| self.find(reference)).transpose()
    }

    /// The plan that is given; failing that, the only one that could be meant.
    pub fn choose(&self, reference: Option<&str>) -> Result<Handle> {
        if let Some(handle) = self.given(reference)? {
            return Ok(handle);
        } else if self.front != Front::Pack {
            return Err(Error::new(Code::Usage, "pack id is required").hint("pass `--id`, or set AGENT_PACK_ID"));
        }
        let mut plans = self.overviews()?;
        if plans.len() > 1 {
            plans.retain(Overview::is_open);
        }
        match &plans[..] {
            [only] if !self.met_damage() => Ok(only.handle()),
            [] if !self.met_damage() => Err(Error::new(Code::NotFound, "there is no open plan here").hint(format!(
                "name one with `--plan`, or start one with `{}` or `{}`",
                self.spell("create"),
                self.spell("init")
            ))),
            _ => Err(Error::new(Code::Usage, "say which plan you mean")
                .hint(format!("pass `--plan`, or set AGENT_PACK_ID; `{}` shows them", self.spell("list")))),
        }
    }

    /// The task's plan, and its id there.
    pub fn locate(&self, name: TaskName<'_>) -> Result<(Handle, String)> {
        if let Some((plan, id)) = name.task.rsplit_once('/').filter(|_| self.front == Front::Pack) {
            return Ok((self.find(plan)?, id.to_owned()));
        } else if !is_uuid(name.task) && self.front != Front::Agentbook {
            return Ok((self.choose(name.plan)?, name.task.to_owned()));
        }
        // The shared store first, where it is one look-up.
        for &store in self.front.stores().iter().rev() {
            if let Some((id, task)) = self.with(store, Access::Read, |records| records.find_uuid(name.task))?.flatten()
            {
                return Ok((Handle { store, id }, task));
            }
        }
        Err(no_such_task(name.task))
    }

    pub fn entry(&self, name: TaskName<'_>) -> Result<Entry> {
        let (handle, id) = self.locate(name)?;
        self.open(&handle, Access::Read, |records, plan| {
            let task = unlocked_task(records, &plan, &id)?;
            Entry::of(records, handle.store, plan.into(), task)
        })
    }

    /// Every task of a plan, locked ones too.
    pub fn entries(&self, handle: &Handle) -> Result<Vec<Entry>> {
        Ok(Entry::all(handle.store, self.document(handle)?))
    }

    /// The same for all the plans that `is_wanted` picks.
    pub fn all_entries(&self, is_wanted: impl Fn(&Plan) -> bool) -> Result<Vec<Entry>> {
        let mut all = self.gather(|store, records| {
            let mut entries = Vec::new();
            for plan in records.plans()?.into_iter().filter(&is_wanted) {
                append(&mut entries, Entry::all(store, Document { tasks: records.tasks(&plan.id)?, plan }));
            }
            Ok(entries)
        })?;
        self.drop_twins(&mut all, Entry::handle)?;
        Ok(all)
    }

    /// What a worker that gives no name is called.
    pub fn worktree_name(&self) -> String {
        self.places.root.file_name().map_or("anonymous".into(), |name| name.to_string_lossy().into_owned())
    }
}

/// Most lists have one part, which need not be copied.
fn append<T>(list: &mut Vec<T>, part: Vec<T>) {
    if list.is_empty() { *list = part } else { list.extend(part) }
}

fn with_store(store: StoreKind, plans: impl IntoIterator<Item = Plan>) -> Vec<(StoreKind, Plan)> {
    plans.into_iter().map(|plan| (store, plan)).collect()
}

fn no_such_task(name: &str) -> Error {
    Error::new(Code::NotFound, format!("task not found: {name}")).hint("`pack task list` shows the ids")
}

pub(super) fn unlocked_task(records: &mut dyn Records, plan: &Plan, id: &str) -> Result<Task> {
    match records.task(&plan.id, id)? {
        None => Err(no_such_task(id)),
        Some(task) if task.is_locked() => {
            let inputs = text::join(task.when.iter().flat_map(|when| when.names()), ", ");
            Err(Error::new(Code::NotReady, format!("task is locked: {id}"))
                .hint(format!("it unlocks when `input set` meets its condition on {inputs}")))
        }
        Some(task) => Ok(task),
    }
}
