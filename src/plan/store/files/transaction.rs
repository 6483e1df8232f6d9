//! A transaction on the files store. Changes collect in memory until the commit.
//!
//! Replacing the plan's file is what commits a change. The index and the log follow it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::disk::{append, lock_folder, plan_file, pretty, read_state_file, refuse_link, replace, write_failure};
use super::{mend, merge_driver, parse};
use crate::error::{Error, Result};
use crate::files;
use crate::plan::Paths;
use crate::plan::model::{Counts, Document, Event, Plan, Status, StoreKind, Task, Time, number_of};
use crate::plan::rules::readiness::ready_tasks;
use crate::plan::rules::search;
use crate::plan::store::folder_lock::{self, FolderLock};
use crate::plan::store::interface::{Access, Found, Ready, ReadyQuery, Select, Transaction, no_such_plan};
use crate::plan::values::without_nulls;
use crate::text::conflict::has_conflict;

pub struct FilesTransaction<'a> {
    paths: &'a Paths,
    state: PathBuf,
    /// The plans read so far, by id. `None` for one that has no file, or is to be deleted.
    loaded: BTreeMap<String, Option<Loaded>>,
    /// The plans to write or delete at the commit, with their new events.
    changed: BTreeMap<String, Vec<Event>>,
    unreadable: Vec<Error>,
    repairs: Vec<String>,
    now: Time,
    folder_locks: HashMap<String, FolderLock>,
    /// The store's write lock; `None` when reading. It is the last field, so that the folder locks are dropped first.
    lock: Option<std::fs::File>,
}

/// A plan in memory.
struct Loaded {
    document: Document,
    /// Each task's index in the document, by id.
    positions: HashMap<String, usize>,
    /// Whether it has no file yet.
    is_new: bool,
}

impl<'a> FilesTransaction<'a> {
    /// Starts a transaction on the state folder `state`. `None` if there is no store there.
    pub fn begin(paths: &'a Paths, state: &Path, access: Access) -> Result<Option<Self>> {
        for folder in ["packs", "events"] {
            refuse_link(&state.join(folder))?;
        }
        if access == Access::Create {
            fs_err::create_dir_all(state.join("packs")).map_err(|error| write_failure(error, state))?;
        } else if !state.join("packs").is_dir() {
            return Ok(None);
        }
        let lock = (access != Access::Read).then(|| lock_folder(state)).transpose()?;
        let mut transaction = Self {
            paths,
            state: state.to_owned(),
            loaded: BTreeMap::new(),
            changed: BTreeMap::new(),
            unreadable: Vec::new(),
            repairs: Vec::new(),
            now: Time::now(),
            folder_locks: HashMap::new(),
            lock,
        };
        transaction.read_mended(&state.join("index.json")).ok();
        Ok(Some(transaction))
    }

    /// Reads a file of the folder. If git has left a conflict in it, the folder is mended first.
    fn read_mended(&mut self, path: &Path) -> Result<Option<Vec<u8>>> {
        let bytes = read_state_file(path)?;
        if !bytes.as_deref().is_some_and(has_conflict) {
            return Ok(bytes);
        }
        let _lock = self.lock.is_none().then(|| lock_folder(&self.state)).transpose()?;
        self.repairs.extend(mend::mend_folder(&self.state)?);
        read_state_file(path)
    }

    fn event_file(&self, id: &str) -> PathBuf {
        self.state.join("events").join(format!("{id}.jsonl"))
    }

    /// Takes one of agent-pack's locks on this state folder.
    fn folder_lock(&self, subject: &str) -> Result<FolderLock> {
        let namespace = folder_lock::short_hash(self.state.as_os_str().as_encoded_bytes());
        FolderLock::acquire(&self.paths.cache, &format!("{namespace}-{subject}"))
    }

    /// The plan `id`. A writer first takes agent-pack's lock on it, and reads it again.
    fn get(&mut self, id: &str) -> Result<Option<&mut Loaded>> {
        if !Plan::is_id(id) {
            return Ok(None);
        }
        if self.lock.is_some() && !self.folder_locks.contains_key(id) {
            self.folder_locks.insert(id.to_owned(), self.folder_lock(&format!("pack-{id}"))?);
            self.loaded.remove(id);
        }
        self.load(id)?;
        Ok(self.loaded.get_mut(id).and_then(Option::as_mut))
    }

    fn existing(&mut self, id: &str) -> Result<&mut Loaded> {
        self.get(id)?.ok_or_else(|| no_such_plan(id))
    }

    /// The plan `id`, marked to be written.
    fn editing(&mut self, id: &str) -> Result<&mut Loaded> {
        self.changed.entry(id.to_owned()).or_default();
        self.existing(id)
    }

    fn load(&mut self, id: &str) -> Result<()> {
        if self.loaded.contains_key(id) {
            return Ok(());
        }
        let path = plan_file(&self.state, id);
        let document = self.read_mended(&path)?.map(|bytes| parse::document(&path, id, &bytes)).transpose()?;
        tracing::trace!(path = %path.display(), found = document.is_some(), "read a plan's file");
        let loaded = document.map(|document| Loaded { positions: positions(&document.tasks), document, is_new: false });
        self.loaded.insert(id.to_owned(), loaded);
        Ok(())
    }

    /// Every plan that can be read.
    fn all(&mut self) -> Result<impl Iterator<Item = &Loaded>> {
        for entry in fs_err::read_dir(self.state.join("packs"))? {
            let name = entry?.file_name();
            let id = name.to_str().and_then(|name| name.strip_suffix(".json")).filter(|id| Plan::is_id(id));
            if let Some(Err(error)) = id.map(|id| self.load(id)) {
                self.unreadable.push(error);
            }
        }
        Ok(self.loaded.values().flatten())
    }

    /// The plans with these ids that there are; with `None`, every plan that can be read.
    fn documents(&mut self, ids: Option<&HashSet<&str>>) -> Result<Vec<&Document>> {
        let Some(ids) = ids else { return Ok(self.all()?.map(|loaded| &loaded.document).collect()) };
        ids.iter().try_for_each(|id| self.get(id).map(drop))?;
        Ok(self
            .loaded
            .values()
            .flatten()
            .map(|loaded| &loaded.document)
            .filter(|it| ids.contains(&*it.plan.id))
            .collect())
    }

    /// Writes or deletes one plan's file, with its index entry and its log.
    fn write(&self, id: &str, events: &[Event]) -> Result<()> {
        let (path, log) = (plan_file(&self.state, id), self.event_file(id));
        refuse_link(&log)?;
        let _index_lock = self.folder_lock("index")?;
        let Some(Some(Loaded { document, is_new, .. })) = self.loaded.get(id) else {
            for file in [&path, &log] {
                files::optional(fs_err::remove_file(file)).map_err(|error| write_failure(error, &self.state))?;
            }
            return self.update_index(id, None);
        };
        // A new plan may bring its history from the other store, and must not appear without it.
        let write_log = || append(&log, events, *is_new).map_err(|error| write_failure(error, &self.state));
        if *is_new {
            write_log()?;
        }
        replace(&path, &pretty(document)?, true)?;
        tracing::debug!(path = %path.display(), "wrote a plan's file");
        self.update_index(id, Some(document))?;
        if *is_new { Ok(()) } else { write_log() }
    }

    /// Sets or removes a plan's entry in the index, which only agent-pack reads. An index that cannot be read is
    /// started again.
    fn update_index(&self, id: &str, document: Option<&Document>) -> Result<()> {
        let path = self.state.join("index.json");
        let old = read_state_file(&path).ok().flatten().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        let mut listed = old.and_then(|old| old.get("packs")?.as_object().cloned()).unwrap_or_default();
        if let Some(Document { plan, tasks }) = document {
            let file = self.paths.to_stored(StoreKind::Files, &plan_file(&self.state, id));
            let entry = json!({
                "id": id, "name": plan.name, "status": Counts::of(tasks).derived_status(), "updatedAt": plan.updated_at,
                "path": file,
            });
            listed.insert(id.to_owned(), without_nulls(entry));
        } else {
            listed.shift_remove(id);
        }
        replace(&path, &pretty(&json!({ "schemaVersion": 1, "packs": listed }))?, false)
    }
}

impl Loaded {
    fn task(&self, id: &str) -> Option<&Task> {
        self.document.tasks.get(*self.positions.get(id)?)
    }
}

fn positions(tasks: &[Task]) -> HashMap<String, usize> {
    tasks.iter().enumerate().map(|(index, task)| (task.id.clone(), index)).collect()
}

impl Transaction for FilesTransaction<'_> {
    fn now(&self) -> Time {
        self.now
    }

    fn revision(&mut self) -> Result<String> {
        let stamp = |entry: fs_err::DirEntry| {
            let found = entry.metadata().ok()?;
            Some(format!("{:?}", (entry.file_name(), found.len(), found.modified().ok())))
        };
        Ok(fs_err::read_dir(self.state.join("packs"))?.flatten().filter_map(stamp).collect())
    }

    fn plans(&mut self) -> Result<Vec<(Plan, Counts)>> {
        Ok(self.all()?.map(|Loaded { document, .. }| (document.plan.clone(), document.counts())).collect())
    }

    fn plans_named(&mut self, name: &str) -> Result<Vec<Plan>> {
        let plans = self.all()?.map(|loaded| &loaded.document.plan);
        Ok(plans.filter(|plan| plan.name.as_deref() == Some(name)).cloned().collect())
    }

    fn plan(&mut self, plan: &str) -> Result<Option<Plan>> {
        Ok(self.get(plan)?.map(|loaded| loaded.document.plan.clone()))
    }

    fn put_plan(&mut self, plan: &Plan) -> Result<()> {
        Plan::check_id(&plan.id)?;
        if self.get(&plan.id)?.is_none() {
            let document = Document { plan: plan.clone(), tasks: Vec::new() };
            self.loaded.insert(plan.id.clone(), Some(Loaded { document, positions: HashMap::new(), is_new: true }));
        }
        self.editing(&plan.id)?.document.plan.clone_from(plan);
        Ok(())
    }

    fn touch(&mut self, plan: &str, now: Time) -> Result<()> {
        self.editing(plan)?.document.plan.updated_at = now;
        Ok(())
    }

    fn remove_plan(&mut self, plan: &str) -> Result<()> {
        self.editing(plan)?;
        self.loaded.insert(plan.to_owned(), None);
        Ok(())
    }

    fn counts(&mut self, plan: &str) -> Result<Counts> {
        Ok(self.existing(plan)?.document.counts())
    }

    fn tasks(&mut self, plan: &str) -> Result<Vec<Task>> {
        Ok(self.existing(plan)?.document.tasks.clone())
    }

    fn task(&mut self, plan: &str, id: &str) -> Result<Option<Task>> {
        Ok(self.existing(plan)?.task(id).cloned())
    }

    fn select(&mut self, select: Select<'_>) -> Result<Vec<Found>> {
        let (keys, uuids) = match select {
            Select::Keys(keys) | Select::Subtasks(keys) => (keys, &[][..]),
            Select::Dependents(keys, uuids) => (keys, uuids),
            Select::Uuids(uuids) => (&[][..], uuids),
            Select::All | Select::Statuses(_) | Select::Matching(..) => (&[][..], &[][..]),
        };
        let plans: Option<HashSet<_>> = match select {
            Select::Keys(_) | Select::Subtasks(_) => Some(keys.iter().map(|(plan, _)| *plan).collect()),
            Select::Matching(plan, _) => plan.map(|plan| [plan].into()),
            Select::Uuids([]) => Some(HashSet::new()),
            _ => None,
        };
        let (keys, uuids): (HashSet<_>, HashSet<_>) = (keys.iter().copied().collect(), uuids.iter().copied().collect());
        let mut found = Vec::new();
        for Document { plan, tasks } in self.documents(plans.as_ref())? {
            let is_named = |id: &String| keys.contains(&(&*plan.id, &**id));
            let is_wanted = |task: &&Task| match select {
                Select::All => true,
                Select::Keys(_) => is_named(&task.id),
                Select::Uuids(_) => task.uuids_in(plan).any(|uuid| uuids.contains(&*uuid)),
                Select::Subtasks(_) => task.parent.iter().any(is_named),
                Select::Dependents(..) => task.depends_on.iter().any(|it| is_named(it) || uuids.contains(&**it)),
                Select::Statuses(statuses) => statuses.contains(&task.status),
                Select::Matching(_, terms) => search::matches(task, terms),
            };
            found
                .extend(tasks.iter().filter(is_wanted).map(|task| Found { plan: plan.id.clone(), task: task.clone() }));
        }
        Ok(found)
    }

    /// The file has no room for the numbers of deleted tasks, so they come from the log.
    fn last_task_number(&mut self, plan: &str) -> Result<u32> {
        let log = read_state_file(&self.event_file(plan))?.unwrap_or_default();
        let events = memchr::memmem::find(&log, Event::DELETED.as_bytes()).map(|_| parse::events(&log));
        let numbers = self.existing(plan)?.document.tasks.iter().map(|task| number_of(&task.id));
        Ok(numbers.chain(events.iter().flatten().filter_map(Event::deleted_number)).max().unwrap_or(0))
    }

    fn put_task(&mut self, plan: &Plan, task: &Task) -> Result<()> {
        let Loaded { document: Document { tasks, .. }, positions, .. } = self.editing(&plan.id)?;
        let position = *positions.entry(task.id.clone()).or_insert(tasks.len());
        match tasks.get_mut(position) {
            Some(old) => old.clone_from(task),
            None => tasks.push(task.clone()),
        }
        Ok(())
    }

    fn remove_task(&mut self, plan: &Plan, id: &str) -> Result<()> {
        let loaded = self.editing(&plan.id)?;
        loaded.document.tasks.retain(|task| task.id != id);
        loaded.positions = positions(&loaded.document.tasks);
        Ok(())
    }

    fn ready(&mut self, query: ReadyQuery<'_>) -> Result<Vec<Ready>> {
        let (plans, now) = (query.plan.map(|plan| HashSet::from([plan])), self.now);
        let mut tasks = self.documents(plans.as_ref())?.into_iter().flat_map(|document| &document.tasks);
        let mut completed = HashSet::new();
        if tasks.any(|task| task.foreign_dependencies().next().is_some()) {
            for Document { plan, tasks } in self.documents(None)? {
                let done = tasks.iter().filter(|task| task.status == Status::Completed);
                completed.extend(done.flat_map(|task| task.uuids_in(plan)));
            }
        }
        let mut ready = Vec::new();
        for Document { plan, tasks } in self.documents(plans.as_ref())? {
            ready.extend(ready_tasks(plan, tasks, &completed, now).into_iter().map(|(rank, task)| (rank, plan, task)));
        }
        ready.retain(|(_, plan, _)| query.plan.is_some() || !plan.is_of_a_crew());
        ready.retain(|(.., task)| {
            task.priority >= query.min_priority && !query.worker.is_some_and(|worker| task.is_kept_from(worker))
        });
        ready.sort_by_key(|(rank, ..)| *rank);
        let best = ready.into_iter().take(query.limit);
        Ok(best
            .map(|(rank, plan, task)| Ready { rank, found: Found { plan: plan.id.clone(), task: task.clone() } })
            .collect())
    }

    fn in_progress(&mut self, plan: &str, limit: usize) -> Result<Vec<Task>> {
        let tasks = self.existing(plan)?.document.tasks.iter();
        Ok(tasks.filter(|task| task.status == Status::InProgress).take(limit).cloned().collect())
    }

    fn log(&mut self, event: &Event) -> Result<()> {
        self.changed.entry(event.plan.clone()).or_default().push(event.clone());
        Ok(())
    }

    fn events(&mut self, plan: &str, task: Option<&str>) -> Result<Vec<Event>> {
        let mut events = parse::events(&self.read_mended(&self.event_file(plan))?.unwrap_or_default());
        events.retain(|event| task.is_none() || event.task() == task);
        Ok(events)
    }

    fn commit(&mut self) -> Result<()> {
        let changed = std::mem::take(&mut self.changed);
        changed.iter().try_for_each(|(id, events)| self.write(id, events))?;
        // A sandbox may keep us out of git's folder. A conflict is then mended after the merge.
        if let Some(Err(error)) = (!changed.is_empty()).then(|| merge_driver::register(&self.paths.env, &self.state)) {
            tracing::debug!(%error, "cannot register the merge driver");
        }
        Ok(())
    }

    fn take_repairs(&mut self) -> Vec<String> {
        std::mem::take(&mut self.repairs)
    }

    fn take_unreadable(&mut self) -> Vec<Error> {
        std::mem::take(&mut self.unreadable)
    }
}
