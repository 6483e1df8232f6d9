//! Which of an installed pack's programs can be run, and running them.

use super::report::{Test, Verdict};
use super::values::Values;
use super::{scripts, servers};
use crate::adapters::forms;
use crate::doctor;
use crate::error::Result;
use crate::install::Context;
use crate::install::target::current_project;
use crate::install::wiring::{Placement, Status};
use crate::pack::{Capability, Kind, Pack};
use crate::sandbox::Enforcement;
use crate::state::consent::{self, Confinable, Item};

/// A pack in the scratch home.
pub struct Installed<'a> {
    pub context: &'a Context<'a>,
    pub pack: &'a Pack,
    pub values: &'a Values,
    pub placements: &'a [Placement],
    pub announce: &'a dyn Fn(&Item),
}

impl Installed<'_> {
    /// One test for each capability that runs a program or talks to a host.
    pub fn test_all(&self) -> Result<Vec<Test>> {
        let mut tests = Vec::new();
        for capability in self.pack.capabilities() {
            let item = consent::item(self.pack, &self.values.options, capability);
            let Some(item) = item.filter(|item| is_program(item.capability.kind)) else { continue };
            let obstacle = self.obstacle(capability);
            if obstacle.is_none() && capability.kind() != Kind::Npm {
                (self.announce)(&item);
            }
            match obstacle.or_else(|| self.context.dry_run.then(|| "this is a dry run".to_owned())) {
                Some(why) => tests.push(Test::new(capability.id(), Verdict::NotTested, why)),
                None => tests.push(with_sandbox_notes(self.test(capability)?, &item)),
            }
        }
        Ok(tests)
    }

    /// Why `capability` is not run.
    fn obstacle(&self, capability: Capability<'_>) -> Option<String> {
        let offline = self.context.offline;
        let needs_packages = || {
            let why = "it may need the pack's npm packages, and `--offline` is given";
            (offline && self.pack.npm.is_some()).then(|| why.to_owned())
        };
        match capability {
            Capability::Mcp(_, server) => servers::obstacle(server, self.values, offline).or_else(needs_packages),
            Capability::Hook(hook) if offline && hook.kind() == "http" => {
                Some("it is an address, and `--offline` is given".to_owned())
            }
            Capability::Hook(hook) => forms::obstacle(hook)
                .or_else(|| hook.secrets().iter().find_map(|name| self.values.lacks_secret(name)))
                .or_else(|| self.unwired(capability))
                .or_else(needs_packages),
            Capability::Reflex(_) => self.unwired(capability).or_else(needs_packages),
            Capability::Npm(_) => offline.then(|| "they are downloads, and `--offline` is given".to_owned()),
            Capability::Verification(_) => Some("its commands need a real project".to_owned()),
            _ => Some("only an agent starts it".to_owned()),
        }
    }

    fn placed(&self, capability: Capability<'_>) -> impl Iterator<Item = &Placement> {
        let id = capability.id();
        self.placements.iter().filter(move |placed| placed.capability == id)
    }

    /// The agents that get `capability`.
    fn agents_with(&self, capability: Capability<'_>) -> Vec<&str> {
        let wired = self.placed(capability).filter(|placed| matches!(placed.status, Status::Wired { .. }));
        wired.map(|placed| &*placed.agent).collect()
    }

    /// Why no agent gets `capability`, if none does.
    fn unwired(&self, capability: Capability<'_>) -> Option<String> {
        let reason = self.placed(capability).find_map(|placed| match &placed.status {
            Status::Skipped { reason } => Some(reason.clone()),
            Status::Wired { .. } => None,
        });
        reason.filter(|_| self.agents_with(capability).is_empty())
    }

    fn test(&self, capability: Capability<'_>) -> Result<Test> {
        let (context, id, agents) = (self.context, capability.id(), self.agents_with(capability));
        match capability {
            Capability::Hook(hook) => scripts::test(context, id, &agents, self.values, |trial| trial.hook(hook)),
            Capability::Reflex(it) => scripts::test(context, id, &agents, self.values, |trial| trial.reflex(&it.name)),
            Capability::Mcp(name, server) => {
                let state = context.state()?;
                let project = current_project(context.env, &state);
                let is_it = |other: &str| other == name;
                let health = doctor::probe_all(context, &state, project.as_ref(), self.placements, None, is_it)?.pop();
                let missing = || Test::new(id, Verdict::Failed, "it was not installed");
                Ok(health.map_or_else(missing, |health| servers::judge(health, server, self.values)))
            }
            // What is left is the npm packages, which the install has fetched.
            _ => Ok(match self.unwired(capability) {
                Some(why) => {
                    let failure = self.placed(capability).find_map(|placed| placed.failure.clone());
                    Test::new(id, Verdict::Failed, failure.unwrap_or(why))
                }
                None => Test::new(id, Verdict::Passed, "installed"),
            }),
        }
    }
}

/// Whether a capability of this kind that needs consent is a program, and not text that grants something.
fn is_program(kind: Kind) -> bool {
    match kind {
        Kind::Mcp | Kind::Hook | Kind::Reflex | Kind::Npm | Kind::Verification | Kind::Lsp | Kind::Bin => true,
        Kind::Skill | Kind::Subagent | Kind::Command | Kind::Instructions | Kind::Rule | Kind::Permission => false,
        Kind::Extra | Kind::Roster | Kind::Catalog | Kind::Dependency => false,
    }
}

/// Says how far this machine has held the program to the sandbox that it declares.
fn with_sandbox_notes(mut test: Test, item: &Item) -> Test {
    if let Confinable::Declared(sandbox) = &item.confinable {
        let gaps = Enforcement::here().gaps(sandbox);
        if test.verdict == Verdict::Passed
            && Enforcement::here().holds_files()
            && let Some(detail) = test.details.first_mut()
        {
            *detail += ", inside its sandbox";
        }
        test.notes.extend(gaps.iter().map(|gap| format!("its sandbox is not tested in full here: {gap}")));
    }
    test
}
