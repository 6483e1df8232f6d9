//! The files store: agent-pack's state folder, with one JSON file and one event log for each plan.
//!
//! Replacing the plan's file is what commits a change. The index and the log follow it.

use std::collections::{BTreeMap, HashMap};
use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Access, Document, Event, FolderLock, Ready, Records, StoreKind};
use crate::error::{Code, Error, Result};
use crate::plan::Places;
use crate::plan::model::{Counts, Plan, Status, Task, Time, number_of};
use crate::sys::Digest;
use crate::{files, text};

const MAX_PLAN_BYTES: u64 = 256 << 20;

pub struct Files<'a> {
    places: &'a Places,
    state: PathBuf,
    loaded: BTreeMap<String, Option<Loaded>>,
    /// Plans to write, or if they are not loaded to delete.
    changed: BTreeMap<String, Vec<Event>>,
    damage: Vec<Error>,
    folder_locks: HashMap<String, FolderLock>,
    /// Last, since the folder locks must go first. `None` when reading.
    lock: Option<std::fs::File>,
}

struct Loaded {
    document: Document,
    positions: HashMap<String, usize>,
    /// Whether it has no file yet.
    is_new: bool,
}

impl<'a> Files<'a> {
    /// `None` if there is no such store.
    pub fn begin(places: &'a Places, state: &Path, access: Access) -> Result<Option<Self>> {
        for folder in ["packs", "events"] {
            refuse_link(&state.join(folder))?;
        }
        if access == Access::Create {
            fs_err::create_dir_all(state.join("packs")).map_err(|error| write_failure(error, state))?;
        } else if !state.join("packs").is_dir() {
            return Ok(None);
        }
        Ok(Some(Self {
            places,
            state: state.to_owned(),
            loaded: BTreeMap::new(),
            changed: BTreeMap::new(),
            damage: Vec::new(),
            folder_locks: HashMap::new(),
            lock: (access != Access::Read).then(|| lock_folder(state)).transpose()?,
        }))
    }

    pub fn plan_file(state: &Path, id: &str) -> PathBuf {
        state.join("packs").join(format!("{id}.json"))
    }

    fn event_file(&self, id: &str) -> PathBuf {
        self.state.join("events").join(format!("{id}.jsonl"))
    }

    fn folder_lock(&self, subject: &str) -> Result<FolderLock> {
        let namespace = &Digest::of(self.state.as_os_str().as_encoded_bytes()).to_string()[..16];
        FolderLock::acquire(&self.places.cache, &format!("{namespace}-{subject}"))
    }

    /// A writer reads a plan again once it has agent-pack's lock on it.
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

    fn editing(&mut self, id: &str) -> Result<&mut Loaded> {
        self.changed.entry(id.to_owned()).or_default();
        self.existing(id)
    }

    fn load(&mut self, id: &str) -> Result<()> {
        if self.loaded.contains_key(id) {
            return Ok(());
        }
        let path = Self::plan_file(&self.state, id);
        let document = read_own(&path)?.map(|bytes| Document::read(&path, id, &bytes)).transpose()?;
        let loaded = document.map(|document| Loaded {
            positions: document.tasks.iter().enumerate().map(|(index, task)| (task.id.clone(), index)).collect(),
            document,
            is_new: false,
        });
        self.loaded.insert(id.to_owned(), loaded);
        Ok(())
    }

    fn all(&mut self) -> Result<impl Iterator<Item = &Loaded>> {
        for entry in fs_err::read_dir(self.state.join("packs"))? {
            let name = entry?.file_name();
            let id = name.to_str().and_then(|name| name.strip_suffix(".json")).filter(|id| Plan::is_id(id));
            if let Some(Err(error)) = id.map(|id| self.load(id)) {
                self.damage.push(error);
            }
        }
        Ok(self.loaded.values().flatten())
    }

    fn write(&self, id: &str, events: &[Event]) -> Result<()> {
        let (path, log) = (Self::plan_file(&self.state, id), self.event_file(id));
        refuse_link(&log)?;
        let _index_lock = self.folder_lock("index")?;
        let Some(Some(Loaded { document, is_new, .. })) = self.loaded.get(id) else {
            for file in [&path, &log] {
                files::optional(fs_err::remove_file(file)).map_err(|error| write_failure(error, &self.state))?;
            }
            return self.index(id, None);
        };
        // A new plan may bring its history from the other store, and must not appear without it.
        let write_log = || append(&log, events, *is_new).map_err(|error| write_failure(error, &self.state));
        if *is_new {
            write_log()?;
        }
        replace(&path, document, true)?;
        self.index(id, Some(document))?;
        if *is_new { Ok(()) } else { write_log() }
    }

    /// Only agent-pack reads the index. One that cannot be read is started again.
    fn index(&self, id: &str, document: Option<&Document>) -> Result<()> {
        let path = self.state.join("index.json");
        let old = read_own(&path).ok().flatten().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        let mut listed = old.and_then(|old| old.get("packs")?.as_object().cloned()).unwrap_or_default();
        if let Some(Document { plan, tasks }) = document {
            let file = self.places.to_stored(StoreKind::Files, &Self::plan_file(&self.state, id));
            let entry = json!({
                "id": id, "name": plan.name, "status": Counts::of(tasks).progression(), "updatedAt": plan.updated_at,
                "path": file,
            });
            listed.insert(id.to_owned(), crate::plan::view::without_nulls(entry));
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

    fn ready(&self, now: Time) -> impl Iterator<Item = ((i64, Time), &Self, &Task)> {
        let Document { plan, tasks } = &self.document;
        let is_done = |id: &String| self.task(id).is_some_and(|task| task.status == Status::Completed);
        // A task that keeps no time of its own is no older than the one before it.
        let aged = tasks.iter().filter(|_| plan.is_workable()).scan(Time::default(), move |age, task| {
            *age = task.created_in(plan).max(*age);
            Some(((task.priority, *age), self, task))
        });
        aged.filter(move |(_, _, task)| task.is_free(now) && task.depends_on.iter().all(is_done))
    }
}

impl Records for Files<'_> {
    fn plans(&mut self) -> Result<Vec<Plan>> {
        Ok(self.all()?.map(|loaded| loaded.document.plan.clone()).collect())
    }

    fn named(&mut self, name: &str) -> Result<Vec<Plan>> {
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

    fn find_uuid(&mut self, uuid: &str) -> Result<Option<(String, String)>> {
        Ok(self.all()?.find_map(|Loaded { document: Document { plan, tasks }, .. }| {
            tasks.iter().find(|task| task.uuid_in(plan) == uuid).map(|task| (plan.id.clone(), task.id.clone()))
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
        let mut ready: Vec<_> = match plan {
            Some(plan) => self.existing(plan)?.ready(now).collect(),
            None => self.all()?.flat_map(|loaded| loaded.ready(now)).collect(),
        };
        ready.sort_by_key(|(rank, ..)| *rank);
        let best = ready.into_iter().take(limit);
        Ok(best
            .map(|(rank, loaded, task)| Ready { plan: loaded.document.plan.id.clone(), rank, task: task.clone() })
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

    /// A line that a kill has torn, or that a merge has left, is passed over.
    fn events(&mut self, plan: &str) -> Result<Vec<Event>> {
        let bytes = read_own(&self.event_file(plan))?.unwrap_or_default();
        let lines = String::from_utf8_lossy(&bytes);
        Ok(text::strip_bom(&lines).lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
    }

    fn commit(&mut self) -> Result<()> {
        std::mem::take(&mut self.changed).iter().try_for_each(|(id, events)| self.write(id, events))
    }

    fn damage(&mut self) -> Vec<Error> {
        std::mem::take(&mut self.damage)
    }
}

/// On the folder itself, so that there is no lock file to commit, and no need of a cache that a sandbox may hide.
fn lock_folder(state: &Path) -> Result<std::fs::File> {
    let opened = match cfg!(unix) {
        true => fs_err::File::open(state),
        false => fs_err::OpenOptions::new().append(true).create(true).open(state.join(".lock")),
    };
    let file = opened?;
    file.lock()?;
    Ok(file.into_file())
}

/// State comes with clones, and a link in it could lead anywhere.
fn refuse_link(path: &Path) -> Result<()> {
    let error = || {
        Error::new(Code::UnsafeContent, format!("`{}` is a symlink", path.display()))
            .hint("put the file or folder itself there; AGENT_PACK_STATE_DIR moves the whole state")
    };
    if path.is_symlink() { Err(error()) } else { Ok(()) }
}

fn read_own(path: &Path) -> Result<Option<Vec<u8>>> {
    refuse_link(path)?;
    match files::optional(fs_err::metadata(path))? {
        Some(found) if found.len() > MAX_PLAN_BYTES || !found.is_file() => {
            Err(Error::new(Code::TooLarge, format!("`{}` is not a file of at most 256 MiB", path.display())))
        }
        _ => Ok(files::optional(fs_err::read(path))?),
    }
}

/// The staged file has one name, since we hold the lock; so kills leave at most one behind.
fn replace(path: &Path, content: &impl serde::Serialize, must_last: bool) -> Result<()> {
    let mut bytes = serde_json::to_vec_pretty(content)?;
    bytes.push(b'\n');
    let staged = path.with_file_name(".staged.tmp");
    let write = || {
        files::optional(fs_err::remove_file(&staged))?;
        let mut file = files::create_new(&staged, 0o666)?;
        file.write_all(&bytes)?;
        if must_last {
            file.sync_data()?;
        }
        fs_err::rename(&staged, path)
    };
    write().map_err(|error| {
        let _ = std::fs::remove_file(&staged);
        write_failure(error, path)
    })
}

fn append(path: &Path, events: &[Event], is_first: bool) -> std::io::Result<()> {
    fs_err::create_dir_all(path.parent().unwrap_or(path))?;
    if let Some(first) = events.first().filter(|_| is_first) {
        // A move that was killed has left a copy of this history. What is before it is an earlier plan's, and stays.
        let (old, first) = (files::optional(fs_err::read(path))?.unwrap_or_default(), serde_json::to_vec(first)?);
        if let Some(start) = old.windows(first.len()).position(|part| part == first) {
            fs_err::OpenOptions::new().write(true).open(path)?.set_len(start as u64)?;
        }
    }
    let mut file = fs_err::OpenOptions::new().read(true).append(true).create(true).open(path)?;
    let mut last = [b'\n'];
    if file.seek(SeekFrom::End(-1)).is_ok() {
        file.read_exact(&mut last)?;
    }
    // A torn last line is ended, so that it does not take the next event with it.
    let mut lines = if last == [b'\n'] { Vec::new() } else { vec![b'\n'] };
    for event in events {
        serde_json::to_writer(&mut lines, event)?;
        lines.push(b'\n');
    }
    file.write_all(&lines)
}

fn write_failure(error: std::io::Error, path: &Path) -> Error {
    match error.kind() {
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => super::unwritable(error.into(), path),
        _ => error.into(),
    }
}
