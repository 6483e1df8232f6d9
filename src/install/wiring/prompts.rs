//! Where a subagent or slash command goes, and in what form.

use super::places::config_file;
use super::{Body, Job, Owner, Status, WiringBuilder, skipped};
use crate::adapters::{Agent, ConfigPlace, Location, Paths, Rendering};
use crate::bundle::File;
use crate::edit::Syntax;
use crate::error::Result;
use crate::files;
use crate::install::disk_view::Disk;
use crate::install::receipts::{Key, Part};
use crate::pack::{CapabilityId, Kind, Prompt};
use crate::state::Placeholders;

fn locate(paths: Paths<'_>, place: &ConfigPlace, name: &str) -> Option<Location> {
    paths.locate(&place.file.replace("{name}", name))
}

impl WiringBuilder<'_> {
    pub(super) fn place_prompt(
        &mut self,
        job: &Job<'_>,
        agent: &Agent,
        capability: &CapabilityId,
        prompt: &Prompt,
    ) -> Result<Status> {
        let (kind, name) = (capability.kind, capability.name.as_str());
        let Some(support) = (if kind == Kind::Subagent { &agent.subagents } else { &agent.commands }) else {
            return Ok(skipped(format!("{} has no {kind}s", agent.name)));
        };
        let paths = self.paths(job, agent);
        for place in support.project.iter().chain(&support.user).chain(&support.also_reads) {
            if let Some(theirs) = self.users_prompt(paths, place, name)? {
                return Ok(skipped(format!("you have a {kind} of that name in `{theirs}`")));
            }
        }
        let mut obstacle = format!("{} has no {kind}s in this scope", agent.name);
        for place in support.places(job.project.is_some()) {
            let (Some(location), Some(format)) = (locate(paths, place, name), place.format) else { continue };
            let path = match self.usable(job, &location, None)? {
                Ok(path) => path,
                Err(why) => {
                    obstacle = why;
                    continue;
                }
            };
            let translation = format.translate(&Placeholders::new(&self.env.dirs, job.used, job.pack).prompt(prompt));
            let (part, body) = match translation.rendering {
                Rendering::File(text) => (Part::File, Body::Files(vec![(String::new(), File::from_bytes(text))])),
                Rendering::Skill(_)
                    if job.pack.skills.iter().any(|skill| *skill.name == *name)
                        || self.users_skill(job, agent, name)?.is_some() =>
                {
                    return Ok(skipped(format!(
                        "in {} a command is a skill, and there is a skill of that name",
                        agent.name
                    )));
                }
                Rendering::Skill(files) => {
                    let files = files.into_iter().map(|(path, text)| (path.to_owned(), File::from_bytes(text)));
                    (Part::Folder, Body::Files(files.collect()))
                }
                Rendering::Entry(value) => (
                    Part::Entry([&place.keys[..], &[name.to_owned()]].concat()),
                    Body::Config(config_file(place, paths), value),
                ),
            };
            let key = Key { path: path.clone(), part };
            if let Owner::Pack(other) = self.owner(job, &key, capability) {
                return Ok(skipped(format!("the pack {other} has a {kind} of that name")));
            }
            self.want(Some(job.scope), location.in_project, key, Some(job.used.name()), || body);
            if location.in_project {
                self.exclude_file(job, &path)?;
            }
            let note =
                (!translation.lost.is_empty()).then(|| format!("lost in translation: {}", translation.lost.join(", ")));
            place.step.iter().for_each(|step| self.step(job, step.clone()));
            return Ok(self
                .want_companions(job.asker(paths), place, path)?
                .map_or_else(skipped, |path| Status::Wired { path, note }));
        }
        Ok(skipped(obstacle))
    }

    /// The file at `place` that holds the user's own subagent or command of this name.
    fn users_prompt(&self, paths: Paths<'_>, place: &ConfigPlace, name: &str) -> Result<Option<String>> {
        let Some(location) = locate(paths, place, name) else { return Ok(None) };
        let path = self.disk.real_path(&location.path);
        let keys = [&place.keys[..], &[name.to_owned()]].concat();
        let is_there = match place.keys.is_empty() {
            true => files::occupied(&location.path),
            false => self
                .disk
                .config(&path, Syntax::Jsonc)?
                .document
                .as_ref()
                .is_ok_and(|document| document.get(&keys).is_some()),
        };
        let is_ours = [Part::File, Part::Folder, Part::Entry(keys)]
            .into_iter()
            .any(|part| self.receipt(&Key { path: path.clone(), part }).is_some());
        Ok((is_there && !is_ours).then(|| self.env.show(&location.path)))
    }
}
