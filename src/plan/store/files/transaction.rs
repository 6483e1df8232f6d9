//! A transaction on the files store. Changes collect in memory until the commit.
//!
//! Replacing the plan's file is what commits a change. The index and the log follow it.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::disk::{append, lock_folder, plan_file, read_state_file, refuse_link, replace, write_failure};
use super::parse;
use crate::error::{Code, Error, Result};
use crate::plan::Paths;
use crate::plan::model::{Counts, Document, Event, Plan, Status, StoreKind, Task, Time, number_of};
use crate::plan::rules::readiness::ready_tasks;
use crate::plan::store::folder_lock::{self, FolderLock};
use crate::plan::store::interface::{Access, Ready, TaskKey, Transaction};
use crate::plan::values::without_nulls;
use crate::{files, text};

pub struct FilesTransaction<'a> {
    paths: &'a Paths,
    state: PathBuf,
    /// The plans read so far, by id. `None` for one that has no file, or is to be deleted.
    loaded: BTreeMap<String, Option<Loaded>>,
    /// The plans to write or delete at the commit, with their new events.
    changed: BTreeMap<String, Vec<Event>>,
    unreadable: Vec<Error>,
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
        Ok(Some(Self {
            paths,
            state: state.to_owned(),
            loaded: BTreeMap::new(),
            changed: BTreeMap::new(),
            unreadable: Vec::new(),
            folder_locks: HashMap::new(),
            lock: (access != Access::Read).then(|| lock_folder(state)).transpose()?,
        }))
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
        self.get(id)?.ok_or_else(|| Error::new(Code::NotFound, format!("plan not found: {id}")))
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
        let document = read_state_file(&path)?.map(|bytes| parse::document(&path, id, &bytes)).transpose()?;
        tracing::trace!(path = %path.display(), found = document.is_some(), "read a plan's file");
        let loaded = document.map(|document| Loaded {
            positions: document.tasks.iter().enumerate().map(|(index, task)| (task.id.clone(), index)).collect(),
            document,
            is_new: false,
        });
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
        replace(&path, document, true)?;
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
        replace(&path, &json!({ "schemaVersion": 1, "packs": listed }), false)
    }
}

impl Loaded {
    fn task(&self, id: &str) -> Option<&Task> {
        self.document.tasks.get(*self.positions.get(id)?)
    }
}

impl Transaction for FilesTransaction<'_> {
    fn plans(&mut self) -> Result<Vec<Plan>> {
        Ok(self.all()?.map(|loaded| loaded.document.plan.clone()).collect())
    }

    fn plans_named(&mut self, name: &str) -> Result<Vec<Plan>> {
        Ok(self.plans()?.into_iter().filter(|plan| plan.name.as_deref() == Some(name)).collect())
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

    fn find_uuid(&mut self, uuid: &str) -> Result<Option<TaskKey>> {
        Ok(self.all()?.find_map(|Loaded { document: Document { plan, tasks }, .. }| {
            tasks
                .iter()
                .find(|task| task.uuid_in(plan) == uuid)
                .map(|task| TaskKey { plan: plan.id.clone(), task: task.id.clone() })
        }))
    }

    fn last_task_number(&mut self, plan: &str) -> Result<u32> {
        Ok(self.existing(plan)?.document.tasks.iter().map(|task| number_of(&task.id)).max().unwrap_or(0))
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

    fn ready(&mut self, plan: Option<&str>, now: Time, limit: usize) -> Result<Vec<Ready>> {
        let documents: Vec<&Document> = match plan {
            Some(plan) => vec![&self.existing(plan)?.document],
            None => self.all()?.map(|loaded| &loaded.document).collect(),
        };
        let mut ready = Vec::new();
        for Document { plan, tasks } in documents {
            ready.extend(ready_tasks(plan, tasks, now).into_iter().map(|ranked| (plan, ranked)));
        }
        ready.sort_by_key(|(_, (rank, _))| *rank);
        let best = ready.into_iter().take(limit);
        Ok(best.map(|(plan, (rank, task))| Ready { plan: plan.id.clone(), rank, task: task.clone() }).collect())
    }

    fn in_progress(&mut self, plan: &str, limit: usize) -> Result<Vec<Task>> {
        let tasks = self.existing(plan)?.document.tasks.iter();
        Ok(tasks.filter(|task| task.status == Status::InProgress).take(limit).cloned().collect())
    }

    fn log(&mut self, event: &Event) -> Result<()> {
        self.changed.entry(event.plan.clone()).or_default().push(event.clone());
        Ok(())
    }

    /// A line that a kill has torn, or that a merge has left, is passed over.
    fn events(&mut self, plan: &str) -> Result<Vec<Event>> {
        let bytes = read_state_file(&self.event_file(plan))?.unwrap_or_default();
        Ok(text::decode_lossy(&bytes).lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
    }

    fn commit(&mut self) -> Result<()> {
        std::mem::take(&mut self.changed).iter().try_for_each(|(id, events)| self.write(id, events))
    }

    fn take_unreadable(&mut self) -> Vec<Error> {
        std::mem::take(&mut self.unreadable)
    }
}
