//! The capabilities that reach an agent through its dispatcher.

use super::{Body, Job, Status, WiringBuilder, skipped};
use crate::adapters::{Agent, Paths, without_imports};
use crate::bundle::File;
use crate::error::Result;
use crate::hook::{index, instructions};
use crate::install::receipts::{Key, Part};
use crate::manifest::HookEvent;
use crate::pack::{CapabilityId, Kind};

const UNDO: &str = "change that, or this agent runs no hook, guardrail or verification";

impl WiringBuilder<'_> {
    pub(super) fn place_in_dispatcher(
        &mut self,
        job: &Job<'_>,
        agent: &Agent,
        capability: &CapabilityId,
        event: HookEvent,
    ) -> Result<Status> {
        let Some(hooks) = &agent.hooks else {
            return Ok(super::lacks(agent, "hooks"));
        };
        let Some(event) = hooks.events.get(&event) else {
            return Ok(skipped(format!("{} has no such event", agent.name)));
        };
        let note = hooks.limits.get(&capability.kind).or(event.limit.as_ref()).cloned();
        if let Some(status) = self.place_instructions_file(job, agent, capability)? {
            return Ok(status);
        }
        let variables = agent.own_variables(&job.used.variables);
        let dispatcher = self
            .wiring
            .dispatchers
            .iter()
            .find(|dispatcher| *dispatcher.agent == *agent.id && dispatcher.variables == variables);
        let Some(landed) = dispatcher.map(|dispatcher| dispatcher.landed.clone()) else {
            return Ok(skipped("its options switch all of it off"));
        };
        let silencer = self.silencer(agent, self.paths(job, agent))?;
        // A global pack is wired all the same when only the project that we are in silences it.
        if let Some(here) = job.project.is_none().then(|| index::project_at(self.env, &self.env.cwd)).flatten() {
            let cause = self.silencer(agent, Paths { project: Some(&here), ..self.paths(job, agent) })?;
            self.wiring.silenced.extend(cause.map(|cause| (cause, UNDO.to_owned())));
        }
        Ok(match silencer.map_or(landed, Err) {
            Ok(path) => Status::Wired { path, note },
            Err(why) if why == super::dispatchers::untrusted(agent) => {
                let fix = format!(
                    "run `pack use {} --review`, in a terminal or with `--yes`, or accept it in the agent's review of hooks",
                    job.name_and_scope()
                );
                self.wiring.silenced.insert(why.clone(), fix.clone());
                skipped(format!("{why}; {fix}"))
            }
            Err(why) => {
                self.wiring.silenced.insert(why.clone(), UNDO.to_owned());
                skipped(why)
            }
        })
    }

    /// For an agent that mangles hook text, the scope's instructions go into one file of ours.
    fn place_instructions_file(
        &mut self,
        job: &Job<'_>,
        agent: &Agent,
        capability: &CapabilityId,
    ) -> Result<Option<Status>> {
        let paths = self.paths(job, agent);
        let places = agent
            .instructions
            .iter()
            .filter(|_| capability.kind == Kind::Instructions)
            .flat_map(|support| support.places(job.project.is_some()));
        let Some((place, location)) = places.into_iter().find_map(|place| Some((place, paths.locate(&place.file)?)))
        else {
            return Ok(None);
        };
        let path = match self.usable(job, &location, None)? {
            Ok(path) => path,
            Err(why) => return Ok(Some(skipped(why))),
        };
        let mut sections = Vec::new();
        for (used, pack) in job
            .neighbours
            .iter()
            .filter(|(used, pack)| used.agents.contains(&agent.id.to_string()) && pack.is_for(&agent.id))
        {
            let text = pack.instructions.as_ref().map(|path| pack.text_of(path)).transpose()?;
            sections.extend(text.map(|text| instructions::section(&used.release, &without_imports(&text))));
        }
        let body = || Body::Files(vec![(String::new(), File::from_bytes(sections.join("\n")))]);
        self.want(Some(job.scope), location.in_project, Key { path: path.clone(), part: Part::File }, None, body);
        Ok(Some(self.want_companions(job.asker(paths), place, path)?.map_or_else(skipped, Status::wired)))
    }
}
