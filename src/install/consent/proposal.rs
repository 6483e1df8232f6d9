//! A release that is about to be switched on: its questions, and the use that follows from the answers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::agents::AgentChoice;
use super::{Answers, Standing, UseOptions};
use crate::pack::{Kind, Pack};
use crate::state::consent::{self, Item};
use crate::state::{Options, Release, ScopeKey, Use, Versions, Waiting};
use crate::sys::Digest;

#[derive(Clone)]
pub struct Proposal<'a> {
    pub release: &'a Release,
    /// Its selected components.
    pub pack: &'a Pack,
    /// The use that has its name in the scope now.
    pub current: Option<&'a Use>,
    /// The same, unless that is another publisher's pack, whose answers and options do not carry over.
    pub earlier: Option<&'a Use>,
    /// The packs of the releases that `earlier` keeps, by digest, as far as the store has them.
    pub earlier_packs: BTreeMap<Digest, Arc<Pack>>,
    pub agents: AgentChoice,
    pub options: Options,
    /// The current project. Verification runs a project's own code, so it is approved for each project.
    pub project: Option<ScopeKey>,
    pub use_options: &'a UseOptions,
    /// Whether the policy approves this release's items ahead.
    pub policy_approves: bool,
    /// Whether the earlier use follows a lock, so that other worktrees may still run its release.
    pub keeps_earlier: bool,
}

impl Proposal<'_> {
    /// The items to put to the user, each once.
    pub fn questions(&self) -> Vec<Item> {
        let (earlier, mut seen) = (self.earlier_answers(), BTreeSet::new());
        let mut items = self.items();
        items.retain(|item| self.standing(item, &earlier).is_open && seen.insert(item.fingerprint));
        items
    }

    /// The use that follows from the answers `given`. A question that has none stays as it stood.
    pub fn into_use(self, given: &Answers) -> Use {
        let mut items = self.items();
        let mut answers = self.earlier_answers();
        for item in &items {
            let answer = given.get(&item.fingerprint).copied().or(self.standing(item, &answers).answer);
            answers.extend(answer.map(|answer| (item.fingerprint, answer)));
        }
        let held_back = self.held_back_by(&items, &answers);
        let previous = match self.earlier {
            Some(used) if used.release.is_same(self.release) || held_back.is_some() => used.previous.clone(),
            earlier => earlier.map(|used| used.release.clone()),
        };
        // The answers of what keeps running stay, and those of the previous release, so that a rollback needs no new ones.
        items.extend(held_back.and_then(|used| self.items_of(&used.release, &used.options)).into_iter().flatten());
        items.extend(
            previous.as_ref().and_then(|previous| self.items_of(previous, &self.options)).into_iter().flatten(),
        );
        let versions = match self.earlier {
            Some(used) if self.keeps_earlier && held_back.is_none() => Versions::after(used, self.release),
            earlier => earlier.map(|used| used.versions.clone()).unwrap_or_default(),
        };
        items.extend(versions.kept.iter().filter_map(|kept| self.items_of(kept, &self.options)).flatten());
        let (answers, checks) = self.file_answers(&items, &answers);

        let AgentChoice { ids: agents, is_explicit: agents_chosen, variables } = self.agents.clone();
        if let Some(running) = held_back {
            let waiting =
                Some(Waiting { release: self.release.clone(), is_stranger: false, options: self.options.clone() });
            return Use { agents, agents_chosen, variables, answers, checks, waiting, ..running.clone() };
        }
        Use {
            release: self.release.clone(),
            on: true,
            agents,
            agents_chosen,
            variables,
            options: self.options,
            answers,
            checks,
            waiting: None,
            previous,
            is_dependency: self.current.is_some_and(|used| used.is_dependency),
            listed: self.current.and_then(|used| used.listed.clone()),
            over_global: self.earlier.map(|used| used.over_global.clone()).unwrap_or_default(),
            versions,
            by_plugin: BTreeMap::new(),
            installed_by: BTreeMap::new(),
            names: None,
            confinement: Default::default(),
            is_absent: false,
        }
    }

    /// The release's items. Outside a project there is nothing to verify.
    fn items(&self) -> Vec<Item> {
        let mut items = consent::items(self.pack, &self.options);
        items.retain(|item| self.project.is_some() || item.capability.kind != Kind::Verification);
        items
    }

    /// The items of a release that the earlier use keeps. `None` if the store has lost it.
    fn items_of(&self, release: &Release, options: &Options) -> Option<Vec<Item>> {
        Some(consent::items(&release.selection.of(self.earlier_packs.get(&release.digest)?), options))
    }

    fn standing(&self, item: &Item, earlier: &Answers) -> Standing {
        self.use_options.standing(&item.fingerprint, earlier.get(&item.fingerprint).copied(), self.policy_approves)
    }

    /// The earlier use's answers, with those on this project's verification. In a link they outlast edits to the files.
    fn earlier_answers(&self) -> Answers {
        let Some(used) = self.earlier else { return Answers::new() };
        let checks = self.project.as_ref().and_then(|project| used.checks.get(project));
        let mut answers = used.answers.clone();
        answers.extend(checks.into_iter().flatten());
        if self.release.request.link {
            let running = self.items_of(&used.release, &used.options).unwrap_or_default();
            let given: Answers =
                running.iter().filter_map(|item| Some((item.wording, *answers.get(&item.fingerprint)?))).collect();
            answers.extend(self.items().iter().filter_map(|item| Some((item.fingerprint, *given.get(&item.wording)?))));
        }
        answers
    }

    /// The use that keeps running because a new or changed item has no answer. So an update never disarms a guardrail.
    fn held_back_by(&self, items: &[Item], answers: &Answers) -> Option<&Use> {
        let running = self.earlier.filter(|used| used.on)?;
        let key = |item: &Item| if self.release.request.link { item.wording } else { item.fingerprint };
        let known: BTreeSet<_> = self.items_of(&running.release, &running.options)?.iter().map(key).collect();
        let is_unreviewed = |item: &Item| !answers.contains_key(&item.fingerprint) && !known.contains(&key(item));
        items.iter().any(is_unreviewed).then_some(running)
    }

    /// Keeps only the answers on `items`. Those on verification are filed under the project, beside other projects'.
    fn file_answers(&self, items: &[Item], answers: &Answers) -> (Answers, BTreeMap<ScopeKey, Answers>) {
        let (mut general, mut verification) = (Answers::new(), Answers::new());
        for item in items {
            let filed = if item.capability.kind == Kind::Verification { &mut verification } else { &mut general };
            filed.extend(answers.get_key_value(&item.fingerprint));
        }
        let mut checks = self.earlier.map(|used| used.checks.clone()).unwrap_or_default();
        if let Some(project) = &self.project {
            checks.remove(project);
            checks.extend((!verification.is_empty()).then(|| (project.clone(), verification)));
        }
        (general, checks)
    }
}
