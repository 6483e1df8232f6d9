//! `pack test`: each pack of a folder is checked, installed in a scratch home, and has its programs run there.
//!
//! Naming the folder is the user's yes to running what is in it. So nothing is fetched from another source, no answer
//! is kept, and what the policy forbids or the user has revoked does not run.

mod programs;
mod report;
mod scratch;
mod scripts;
mod servers;
mod values;

use std::path::Path;
use std::sync::Arc;

use self::programs::Installed;
pub use self::report::{PackReport, Reach, Report, Test, Verdict};
use self::scratch::Scratch;
use self::values::Values;
use crate::adapters::{self, Agents};
use crate::bundle::RelPath;
use crate::error::{Code, Error, Result};
use crate::install::Context;
use crate::install::consent::{UseOptions, agents, options};
use crate::install::resolve::Candidate;
use crate::manifest::Problems;
use crate::ops::{self, Dialog};
use crate::pack::{Capability, CapabilityId, Kind, LeftOut, Pack, Recipe, Selection};
use crate::publish::{self, Checked, Member, Members};
use crate::source::Source;
use crate::state::consent::{self, Item};
use crate::state::{Request, Store};
use crate::sys::Progress;
use crate::{files, reflex, text};

/// What the command line says.
pub struct Trial<'a> {
    /// The user's own surroundings, which are only read.
    pub context: &'a Context<'a>,
    pub dialog: &'a dyn Dialog,
    /// Told of each item before it runs, or in a dry run would.
    pub announce: &'a dyn Fn(&Item),
    /// Empty for all.
    pub agents: &'a [String],
    pub values: &'a [(String, String)],
}

/// Keeps the scratch install's progress from the user, for whom nothing is installed.
struct Silent;

impl Progress for Silent {
    fn status(&self, _: &str, _: &str) {}
    fn warn(&self, _: &str) {}
    fn received(&self, _: u64, _: Option<u64>) {}
    fn fetch_ended(&self) {}
}

impl Trial<'_> {
    /// Tests the pack in `folder`, or each of those that it holds.
    pub fn run(&self, folder: &Path) -> Result<Report> {
        let env = self.context.env;
        let is_ours = |own: &&Path| files::real_path(folder).starts_with(files::real_path(own));
        if [&*env.dirs.data, &*env.dirs.cache].iter().any(is_ours) {
            return Err(Error::new(
                Code::NotApproved,
                "the packs that `pack` has fetched run only once they are approved",
            )
            .hint("test the folder that you write the pack in; `pack doctor` checks those that are in use"));
        }
        let Members { here, elsewhere, .. } = publish::check_each(env, folder, false)?;
        self.check_option_names(&here)?;
        // An agent of the user's own is not known in the scratch home, but its keys are withheld all the same.
        Agents::withhold_user_credentials(env)?;
        agents::check_known(&self.context.agents, self.agents)?;
        let is_only_pack = here.len() == 1;
        Ok(Report { packs: here.into_iter().map(|member| self.member(member, is_only_pack)).collect(), elsewhere })
    }

    fn check_option_names(&self, members: &[Member]) -> Result<()> {
        let packs: Vec<_> = members.iter().filter_map(|member| member.checked.as_ref().ok()?.pack.as_ref()).collect();
        let is_secret = |name: &String| packs.iter().any(|pack| pack.manifest.secrets.contains_key(name));
        let values = self.values.iter().filter(|(name, _)| !is_secret(name) && !packs.is_empty()).cloned().collect();
        options::check_names(&UseOptions { values, ..UseOptions::default() }, packs.iter().copied())
    }

    fn member(&self, Member { name, folder, root, checked }: Member, is_only_pack: bool) -> PackReport {
        let mut report = PackReport { name, folder, ..PackReport::default() };
        let Checked { pack, seal, problems } = match checked {
            Ok(checked) => checked,
            Err(error) => return PackReport { error: Some(error), ..report },
        };
        let can_be_installed = problems.first_error().is_none();
        (report.errors, report.warnings) = problems.0.into_iter().partition(|it| Checked::FATAL.contains(&it.level));
        if let Some(mut pack) = pack {
            (report.name, report.version) = (pack.name.to_string(), Some(pack.version.clone()));
            test_rules(&pack, &mut report);
            test_left_out(&pack, &mut report);
            let why = "a dependency is not fetched; test it in its own folder";
            let needed = pack.capabilities_of(Kind::Dependency).into_iter();
            report.tests.extend(needed.map(|it| Test::new(it.id(), Verdict::NotTested, why)));
            pack.manifest.dependencies.clear();
            if can_be_installed {
                let (values, pack) =
                    (Values::gather(self.context.env, &pack, self.values, is_only_pack), Arc::new(pack));
                let candidate = || {
                    let source = Source::Folder(root.clone());
                    Ok(Candidate {
                        provenance: None,
                        pack: Arc::clone(&pack),
                        seal: seal.clone(),
                        problems: Problems::default(),
                        passed_over: Vec::new(),
                        request: Request::of(source.clone())?,
                        source,
                        commit: None,
                        name: pack.name.clone(),
                        recipe: Recipe::default(),
                        selection: Selection::default(),
                        stored: None,
                        is_users_own: false,
                        secrets: values.secrets.clone(),
                    })
                };
                report.error = self.install_and_run(&pack, &values, &candidate, &mut report).err();
            }
        }
        for problem in report.errors.iter_mut().chain(&mut report.warnings) {
            problem.file = RelPath::join(&report.folder, &problem.file);
        }
        report
    }

    fn install_and_run(
        &self,
        pack: &Pack,
        values: &Values,
        candidate: &dyn Fn() -> Result<Candidate>,
        report: &mut PackReport,
    ) -> Result<()> {
        let real = self.context;
        real.state()?.trust.refuse_revoked(&candidate()?.claimed_release())?;
        let scratch = Scratch::new(real.env, &real.agents)?;
        let load = |dry_run| {
            Ok::<_, Error>(Context { dry_run, offline: real.offline, ..Context::load(&scratch.env, &Silent, false)? })
        };
        let context = load(real.dry_run)?;
        let install = |context: &Context<'_>, agents: &[String]| {
            let installed = ops::trial::install(context, self.dialog, candidate()?, agents, &values.options)?;
            Ok::<_, Error>(installed.packs.into_iter().flat_map(|pack| pack.wiring).flatten().collect::<Vec<_>>())
        };
        let (mut with_hooks, mut others) = (Vec::new(), Vec::new());
        for agent in context.agents.all().filter(|agent| *agent.id != *adapters::FALLBACK) {
            if agent.hooks.is_some() { &mut with_hooks } else { &mut others }.push(agent.id.to_string());
        }
        report.agents = if self.agents.is_empty() { with_hooks } else { self.agents.to_vec() };
        // The table is from dry runs, so a download that fails here is not taken for an agent's lack.
        let dry_run = load(true)?;
        for agents in [&report.agents].into_iter().chain(self.agents.is_empty().then_some(&others)) {
            report.wiring.extend(install(&dry_run, agents)?.iter().map(Reach::from));
        }
        let npm = pack.npm.iter().map(Capability::Npm).filter(|_| !real.offline);
        npm.filter_map(|npm| consent::item(pack, &values.options, npm)).for_each(|it| (self.announce)(&it));
        let placements = install(&context, &report.agents)?;

        let installed = Installed { context: &context, pack, values, placements: &placements, announce: self.announce };
        report.tests.extend(installed.test_all()?);
        let stored = Store::new(&scratch.env.dirs).root(pack.digest);
        let said = report.tests.iter_mut().flat_map(|test| test.details.iter_mut().chain(&mut test.notes));
        for line in said.chain(report.wiring.iter_mut().flat_map(|reach| &mut reach.note)) {
            *line = scratch.shorten(line, &stored);
        }
        Ok(())
    }
}

/// Makes a test of each rule file, out of what the check has found when it ran the examples.
fn test_rules(pack: &Pack, report: &mut PackReport) {
    for rules in pack.reflexes.iter().filter(|reflex| !reflex.is_script()) {
        let (count, bare) = reflex::count_examples(pack, rules).unwrap_or_default();
        let faults = report.errors.extract_if(.., |problem| problem.file == rules.path);
        let (verdict, details) = match faults.map(|problem| problem.to_string()).collect::<Vec<_>>() {
            faults if !faults.is_empty() => (Verdict::Failed, faults),
            _ if count == 0 => (Verdict::NotTested, vec!["its rules have no examples".to_owned()]),
            _ => (Verdict::Passed, vec![text::count(count, "example")]),
        };
        let note = (count > 0 && !bare.is_empty()).then(|| format!("no example tests {}", bare.join(", ")));
        let capability = Capability::Reflex(rules).id();
        report.tests.push(Test { capability, verdict, details, notes: Vec::from_iter(note) });
    }
}

/// Makes a test of each hook and server that the importer has left out. A hook is left out only if it is broken.
fn test_left_out(pack: &Pack, report: &mut PackReport) {
    for LeftOut { name, reason } in &pack.left_out {
        for (kind, verdict) in [(Kind::Hook, Verdict::Failed), (Kind::Mcp, Verdict::NotTested)] {
            let Some(own) = name.strip_prefix(&format!("{kind} ")) else { continue };
            report.warnings.retain(|it| !(it.message.starts_with(name) && it.message.ends_with(reason)));
            report.tests.push(Test::new(CapabilityId::new(kind, own), verdict, format!("no agent gets it: {reason}")));
        }
    }
}
