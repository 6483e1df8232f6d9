//! Moving a plan to the other store.
//!
//! The plan's file is the point of no return: while the database lists a plan as moving, it lives in its file if
//! that exists, and in the database if not. So a kill at any step leaves it whole in exactly one.

use serde_json::json;

use super::edit::Edit;
use super::model::{Plan, Source, Task, Time};
use super::plans::refuse_name_clash;
use super::store::{Access, Document, Files, Records, StoreKind};
use super::{Handle, Overview, Workspace};
use crate::error::{Code, Error, Result};

impl Workspace<'_> {
    pub fn move_plan(&self, handle: &Handle, to: StoreKind, force: bool) -> Result<Overview> {
        if handle.store == to {
            return self.overview(handle);
        }
        let unavailable = || Error::failed("a store could not be made");
        let (state, shared) = (&self.places.state, self.shared(true)?.ok_or_else(unavailable)?);
        let mut files = Files::begin(&self.places, state, Access::Create)?.ok_or_else(unavailable)?;
        let mut database = shared.begin_holding(&self.places, state, Access::Write)?;
        let moved = match to {
            StoreKind::Shared => {
                let moved = self.copy(handle, &mut files, &mut database, to)?;
                files.remove_plan(&handle.id)?;
                moved
            }
            StoreKind::Files => {
                if !force {
                    self.refuse_stranding(&database.in_progress(&handle.id, usize::MAX)?)?;
                }
                self.copy(handle, &mut database, &mut files, to)?
            }
        };
        shared.start_move(&handle.id, state)?;
        database.commit()?;
        shared.checkpoint();
        let committed = files.commit();
        shared.end_move(&handle.id, state)?;
        committed.map(|()| moved)
    }

    /// Only this worktree will see the plan's file.
    fn refuse_stranding(&self, claimed: &[Task]) -> Result<()> {
        let is_elsewhere =
            |task: &&Task| !task.has_lapsed(Time::now()) && !self.places.is_this_worktree(&task.worktree);
        let elsewhere: Vec<_> = claimed.iter().filter(is_elsewhere).collect();
        if elsewhere.is_empty() {
            return Ok(());
        }
        let error =
            Error::new(Code::Conflict, "tasks are claimed in other worktrees, which would lose sight of the plan");
        let claims =
            elsewhere.iter().take(5).map(|task| format!("{} by {} in {}", task.id, task.assignee, task.worktree));
        Err(claims.fold(error, Error::cause).hint("wait for them, release them, or move it anyway with `--force`"))
    }

    fn copy(
        &self,
        handle: &Handle,
        from: &mut dyn Records,
        records: &mut dyn Records,
        to: StoreKind,
    ) -> Result<Overview> {
        let id = &handle.id;
        let plan = from.plan(id)?.ok_or_else(|| Error::new(Code::NotFound, format!("plan not found: {id}")))?;
        if records.plan(id)?.is_some() {
            return Err(Error::new(Code::Conflict, format!("the {to} store already has a plan {id}")));
        }
        refuse_name_clash(records, &plan)?;
        let mut document = Document { plan, tasks: from.tasks(id)? };
        for path in local_paths(&mut document) {
            *path = self.places.to_stored(to, &self.places.locate_stored(handle.store, path));
        }
        // The file is for committing, and a worktree is a path of this machine.
        document.tasks.iter_mut().filter(|_| to == StoreKind::Files).for_each(|task| task.worktree.clear());
        records.put_plan(&document.plan)?;
        document.tasks.iter().try_for_each(|task| records.put_task(&document.plan, task))?;
        from.events(id)?.into_iter().filter(|event| event.plan == *id).try_for_each(|event| records.log(&event))?;
        let mut edit = Edit::new(records, to, document.plan);
        edit.log("pack.moved", json!({ "from": handle.store, "to": to }))?;
        edit.overview()
    }
}

fn local_paths(Document { plan: Plan { references, skills, agents, .. }, tasks }: &mut Document) -> Vec<&mut String> {
    let mut paths = Vec::new();
    for reference in references {
        if !matches!(reference.source, Source::Url { .. }) {
            paths.extend(reference.path.iter_mut().chain(&mut reference.root_path));
        }
        paths.extend(reference.files.iter_mut().flatten().chain(reference.source.local_path()));
    }
    paths.extend(skills.iter_mut().flat_map(|skill| skill.source.local_path().into_iter().chain([&mut skill.path])));
    let sources = agents.iter_mut().map(|agent| &mut agent.source).chain(tasks.iter_mut().map(|task| &mut task.source));
    paths.extend(sources.filter_map(|source| source.as_mut()?.local_path()));
    paths
}
