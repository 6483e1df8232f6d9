//! Where a skill's folder goes.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Body, Job, Owner, Status, WiringBuilder, skipped};
use crate::adapters::Agent;
use crate::bundle::File;
use crate::error::Result;
use crate::install::receipts::{Key, Part};
use crate::pack::{CapabilityId, Skill};
use crate::state::{Placeholders, ScopeKey};

fn folder_key(path: &Path) -> Key {
    Key { path: path.to_owned(), part: Part::Folder }
}

impl WiringBuilder<'_> {
    pub(super) fn place_skill(
        &mut self,
        job: &Job<'_>,
        agent: &Agent,
        capability: &CapabilityId,
        skill: &Skill,
    ) -> Result<Status> {
        let Some(support) = &agent.skills else {
            return Ok(skipped(format!("{} has no skills", agent.name)));
        };
        if let Some(theirs) = self.users_skill(job, agent, &skill.name)? {
            return Ok(skipped(format!("you have a skill of that name, `{}`", self.env.show(&theirs))));
        }
        let mut choices = Vec::new();
        let mut obstacle = format!("{} has no skills in this scope", agent.name);
        let templates = if job.project.is_some() { &support.project } else { &support.user };
        for location in templates.iter().filter_map(|template| self.paths(job, agent).locate(template)) {
            match self.usable(job, &location, Some(&skill.name))? {
                Ok(path) => choices.push((self.agents_shadowed(job, &path, &skill.name)?, path, location.in_project)),
                Err(why) => obstacle = why,
            }
            if choices.last().is_some_and(|(shadowed, ..)| *shadowed == 0) {
                break;
            }
        }
        let Some((_, path, in_project)) = choices.into_iter().min_by_key(|(shadowed, ..)| *shadowed) else {
            return Ok(skipped(obstacle));
        };

        let is_placed = matches!(self.owner(job, &folder_key(&path), capability), Owner::Itself);
        let mut is_global_too = false;
        for folder in self.folders_read(job, agent).iter() {
            let key = folder_key(&folder.join(&*skill.name));
            match self.owner(job, &key, capability) {
                Owner::Pack(other) if !is_placed || key.path == path => {
                    return Ok(skipped(format!("the pack {other} has a skill of that name")));
                }
                _ => {
                    is_global_too |=
                        self.receipt(&key).is_some_and(|receipt| receipt.holders.contains(&ScopeKey::Global))
                }
            }
        }
        let in_projects_too = || {
            self.state
                .uses()
                .any(|(scope, used)| *scope != ScopeKey::Global && used.on && used.name() == job.used.name())
        };
        if support.user_wins && if job.project.is_some() { is_global_too } else { in_projects_too() } {
            self.step(
                job,
                format!("{} prefers a global skill to a project's, so it loads the global {}", agent.name, skill.name),
            );
        }
        if let Some(step) = support.project_step.as_ref().filter(|_| in_project) {
            self.step(job, step.clone());
        }
        let (agents, dirs) = (self.agents, &self.env.dirs);
        let body = || {
            let mut files = skill.files(
                job.pack,
                |text| Placeholders::new(dirs, job.used, job.pack).document(text),
                agents.left_out_of_skills(),
            );
            // Where the project's own rules outrank `info/exclude`, only a deeper rule outranks them.
            if in_project && job.is_unignored(&path, true) {
                files.retain(|(name, _)| name != ".gitignore");
                files.push((".gitignore".to_owned(), File::from_bytes("*\n")));
            }
            Body::Files(files)
        };
        self.want(Some(job.scope), in_project, folder_key(&path), Some(job.used.name()), body);
        if in_project {
            self.exclude(job, &path)?;
        }
        Ok(Status::wired(path))
    }

    /// Every folder in which `agent` looks for skills, as seen from the job's scope.
    fn folders_read(&self, job: &Job<'_>, agent: &Agent) -> Rc<[PathBuf]> {
        let find = || {
            let skills = agent.skills.iter();
            let templates =
                skills.flat_map(|skills| skills.project.iter().chain(&skills.user).chain(&skills.also_reads));
            let locations = templates.filter_map(|template| self.paths(job, agent).locate(template));
            locations.map(|location| self.disk.real_path(&location.path)).collect()
        };
        Rc::clone(job.skill_folders.borrow_mut().entry(agent.id.to_string()).or_insert_with(find))
    }

    pub(super) fn users_skill(&self, job: &Job<'_>, agent: &Agent, name: &str) -> Result<Option<PathBuf>> {
        for folder in self.folders_read(job, agent).iter() {
            if let Some(theirs) =
                self.disk.other_skills(folder, |path| self.receipt(&folder_key(path)).is_some())?.get(name)
            {
                return Ok(Some(theirs.clone()));
            }
        }
        Ok(None)
    }

    /// How many agents would find our skill at `path` beside one of the user's with the same name.
    fn agents_shadowed(&self, job: &Job<'_>, path: &Path, name: &str) -> Result<usize> {
        let mut count = 0;
        for agent in self.agents.first_class().chain(
            job.used.agents.iter().filter_map(|id| self.agents.get(id).ok()).filter(|agent| agent.hooks.is_none()),
        ) {
            let reads_it = self.folders_read(job, agent).iter().any(|folder| Some(&**folder) == path.parent());
            count += usize::from(reads_it && self.users_skill(job, agent, name)?.is_some());
        }
        Ok(count)
    }
}
