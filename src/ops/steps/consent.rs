//! Getting from the user what each pack needs: options, a yes or no for each item, and secrets.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{confinement, review, secrets, trust};
use crate::error::{Code, Error, Result};
use crate::install::consent::secrets::from_env;
use crate::install::consent::{
    Answers, Consented, Proposal, Standing, UseOptions, agents, dispatcher, inheritance, options,
};
use crate::install::target::current_project;
use crate::install::trust::{Doubt, Trusted};
use crate::install::{Context, PendingInstall};
use crate::manifest::Dependency;
use crate::ops::dialog::{Dialog, Review};
use crate::pack::Pack;
use crate::state::consent::{Answer, Item};
use crate::state::{Confinement, Identity, Options, Release, ScopeKey, State, Use};
use crate::sys::{Digest, Secret};

/// A pack that has been through trust and consent, and can be switched on.
pub struct Approved<'a> {
    pub pending: &'a PendingInstall,
    pub consented: Consented,
}

/// One release to get consent for.
#[derive(Clone, Copy)]
struct Subject<'a> {
    release: &'a Release,
    pack: &'a Pack,
    current: Option<&'a Use>,
    /// Whether `current` is another publisher's pack.
    is_stranger: bool,
    /// The release whose stored secrets count. It differs from `release` in a hand-over.
    secrets_of: &'a Release,
    /// Whether the command is about this pack alone, so that a secret's short variable is meant for it.
    is_only_pack: bool,
    /// Whether the user named this pack, as opposed to `packs.toml` or a pack that needs it.
    is_named: bool,
    /// Why its publisher is not trusted yet.
    doubt: Option<&'a Doubt>,
    use_options: &'a UseOptions,
    /// The secrets that came with it.
    given: &'a BTreeMap<String, Secret>,
}

/// What the subjects of one command share.
struct Asking<'a> {
    context: &'a Context<'a>,
    dialog: &'a dyn Dialog,
    state: &'a State,
    scope: &'a ScopeKey,
    project: Option<ScopeKey>,
    /// The answers so far on marking our dispatcher as trusted, so that no later pack asks again.
    dispatcher_answers: RefCell<Answers>,
}

/// Gets consent for packs that `check_trust` has passed.
#[tracing::instrument(name = "consent", level = "debug", skip_all)]
pub fn seek_consent<'a>(
    context: &Context<'_>,
    dialog: &dyn Dialog,
    state: &State,
    scope: &ScopeKey,
    pending: &'a [PendingInstall],
) -> Result<Vec<Approved<'a>>> {
    let asking = Asking::new(context, dialog, state, scope);
    let asked_for = pending.iter().filter(|pending| !pending.is_dependency).count();
    let mut approved = Vec::new();
    for pending in pending {
        let Trusted { release, inherits, .. } = trust::verdict(context, state, scope, pending).into_result()?;
        let secrets_of = Release { identity: inherits.unwrap_or_else(|| release.identity.clone()), ..release.clone() };
        let current = state.find_use(scope, &release.name);
        let is_stranger = |used: &Use| {
            let is_in_other_worktree =
                pending.listed.is_some() && used.listed.is_some() && are_folders(&used.release, &release);
            !used.release.is_same_pack(&secrets_of) && !used.release.is_same_pack(&release) && !is_in_other_worktree
        };
        let mut consented = asking.ask(&Subject {
            release: &release,
            pack: &pending.candidate.selected(),
            current,
            is_stranger: current.is_some_and(is_stranger),
            secrets_of: &secrets_of,
            is_only_pack: asked_for == 1 && !pending.is_dependency,
            is_named: pending.listed.is_none() && !pending.is_dependency,
            doubt: pending.open_doubt.as_ref(),
            use_options: &pending.options,
            given: &pending.candidate.secrets,
        })?;
        consented.used.is_dependency = pending.is_dependency && current.is_none_or(|used| used.is_dependency);
        consented.used.listed = pending.listed.clone().or_else(|| current?.listed.clone());
        approved.push(Approved { pending, consented });
    }
    refuse_waiting_dependency(&approved)?;
    Ok(approved)
}

/// Gets consent for one release that is in the store.
pub fn consent_to_stored(
    context: &Context<'_>,
    dialog: &dyn Dialog,
    state: &State,
    scope: &ScopeKey,
    release: &Release,
    use_options: &UseOptions,
) -> Result<Consented> {
    let current = state.find_use(scope, &release.name);
    Asking::new(context, dialog, state, scope).ask_stored(release, current, use_options, true)
}

/// Asks what is still open about the packs that are on and `is_wanted`, as they run now.
///
/// No version changes. `yes` passes over a pack of which the user has declined a part.
pub fn complete_consent(
    context: &Context<'_>,
    dialog: &dyn Dialog,
    state: &State,
    scope: &ScopeKey,
    yes: bool,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Consented>> {
    let asking = Asking::new(context, dialog, state, scope);
    let uses: Vec<_> = state.uses_in(scope).iter().filter(|used| used.on && !used.is_absent).collect();
    let complete = |current: &Use| {
        let as_it_runs = Use { waiting: None, agents_chosen: true, ..current.clone() };
        let mut answers = current.answers.values().chain(current.checks.values().flat_map(Answers::values));
        let use_options = UseOptions { yes: yes && answers.all(|answer| *answer), ..UseOptions::default() };
        let consented = asking.ask_stored(&current.release, Some(&as_it_runs), &use_options, uses.len() == 1)?;
        let mut used = Use { confinement: consented.used.confinement, ..current.clone() };
        used.answers.extend(consented.used.answers);
        for (project, answers) in consented.used.checks {
            used.checks.entry(project).or_default().extend(answers);
        }
        Ok(Consented { used, based_on: Some(current.clone()), ..consented })
    };
    uses.iter().copied().filter(|used| is_wanted(used.name())).map(complete).collect()
}

impl<'a> Asking<'a> {
    fn new(context: &'a Context<'a>, dialog: &'a dyn Dialog, state: &'a State, scope: &'a ScopeKey) -> Self {
        let project = current_project(context.env, state).map(|project| project.key);
        Self { context, dialog, state, scope, project, dispatcher_answers: RefCell::default() }
    }

    fn ask_stored(
        &self,
        release: &Release,
        current: Option<&Use>,
        use_options: &UseOptions,
        is_only_pack: bool,
    ) -> Result<Consented> {
        self.state.trust.refuse_revoked(release)?;
        let pack = &*self.context.stored.selected(release)?;
        options::check_names(use_options, std::iter::once(pack))?;
        let is_stranger = current.and_then(|used| used.waiting.as_ref()).is_some_and(|waiting| waiting.is_stranger);
        let (secrets_of, is_named, given) = (release, true, &BTreeMap::new());
        self.ask(&Subject {
            release,
            pack,
            current,
            is_stranger,
            secrets_of,
            is_only_pack,
            is_named,
            doubt: None,
            use_options,
            given,
        })
    }

    fn ask(&self, subject: &Subject<'_>) -> Result<Consented> {
        let (proposal, inherited) = self.propose(subject)?;
        let mut confinement =
            confinement::proposed(self.context, self.state, self.scope, &proposal, subject.is_stranger)?;
        let questions = proposal.questions();
        let answers = self.answer(subject, &proposal, &questions, &mut confinement)?;
        confinement::note_change(self.context, self.state, self.scope, &proposal, &confinement, &questions);
        let mut used = Use { confinement, ..proposal.into_use(&answers) };
        used.over_global.inherited = inherited;
        // `protect-pack` keeps a model from giving these flags, so they show that the user means to replace global guards.
        if subject.use_options.selection.is_some() || (subject.use_options.yes && subject.is_named) {
            used.over_global.replaces_guards = Some(used.release.digest);
        }
        let dispatchers = self.dispatchers(subject, &used)?;
        // A no that came with a no to the pack's hooks was about those hooks, and must not hold for other packs.
        let is_needed = |fingerprint: &Digest| dispatchers.iter().any(|(_, item, _)| item.fingerprint == *fingerprint);
        self.dispatcher_answers.borrow_mut().retain(|fingerprint, is_yes| *is_yes || is_needed(fingerprint));
        let answer_of = |(agent, item, standing): (String, Item, Standing)| {
            Some((agent, self.dispatcher_answers.borrow().get(&item.fingerprint).copied().or(standing.answer)?))
        };
        let hook_trust = dispatchers.into_iter().filter_map(answer_of).collect();
        let Subject { pack, secrets_of, is_only_pack, given, .. } = *subject;
        secrets::refuse_to_replace_shared(self.context, self.state, self.scope, secrets_of, given)?;
        let at_hand = |name: &str| {
            given.get(name).cloned().or_else(|| from_env(self.context.env, used.name(), name, is_only_pack))
        };
        let secrets = secrets::gather(self.context, self.dialog, self.state, &used, pack, secrets_of, &at_hand)?;
        Ok(Consented { used, based_on: subject.current.cloned(), secrets, hook_trust })
    }

    /// Collects what the pure stage needs: the agents, the options, and the packs that are kept in the store.
    /// Also returns the names of the options that follow the global use.
    fn propose<'s>(&self, subject: &Subject<'s>) -> Result<(Proposal<'s>, BTreeSet<String>)> {
        let (Subject { release, pack, current, use_options, .. }, context) = (*subject, self.context);
        let earlier = current.filter(|_| !subject.is_stranger);
        let stored = |release: &Release| Some((release.digest, context.stored.whole(release).ok()?));
        let has_list = || self.state.uses_in(self.scope).iter().any(|used| used.listed.is_some());
        let mut values = options::merge(release, &pack.manifest, earlier, use_options);
        let mut inherited = inheritance::inherited_after(earlier, use_options);
        let global = inheritance::global_options(self.state, self.scope, release);
        inheritance::hand_down(&global, &pack.manifest, earlier.is_none(), &mut values, &mut inherited);
        let proposal = Proposal {
            release,
            pack,
            current,
            earlier,
            earlier_packs: earlier.iter().flat_map(|used| used.releases()).filter_map(stored).collect(),
            agents: agents::choose(
                &context.agents,
                context.env,
                || context.detected_agents(),
                current,
                &use_options.agents,
            )?,
            options: self.complete_options(pack, values)?,
            project: self.project.clone(),
            use_options,
            policy_approves: context.policy.approves(release),
            keeps_earlier: earlier.is_some_and(|used| used.listed.is_some() || (used.is_dependency && has_list())),
        };
        Ok((proposal, inherited))
    }

    fn complete_options(&self, pack: &Pack, mut values: Options) -> Result<Options> {
        if self.context.is_interactive {
            for name in options::missing(&pack.manifest, &values) {
                values.0.insert(name.to_owned(), self.dialog.option(&pack.manifest, name)?);
            }
        }
        options::check_values(pack, &values)?;
        Ok(values)
    }

    /// Gets the answers on `questions`, and at once on the dispatchers that a yes to them all would need.
    fn answer(
        &self,
        subject: &Subject<'_>,
        proposal: &Proposal<'_>,
        questions: &[Item],
        confinement: &mut Confinement,
    ) -> Result<Answers> {
        let Subject { release, pack, current, doubt, use_options, .. } = *subject;
        let if_all = proposal.clone().into_use(&questions.iter().map(|item| (item.fingerprint, true)).collect());
        let mut dispatchers = self.dispatchers(subject, &if_all)?;
        dispatchers.retain(|(_, item, standing)| {
            standing.is_open && !self.dispatcher_answers.borrow().contains_key(&item.fingerprint)
        });
        // A trusted dispatcher serves every pack, so the review of one pack's own items leaves it alone.
        dispatchers.retain(|(.., standing)| standing.answer != Some(true) || questions.is_empty());
        let items: Vec<_> = questions.iter().chain(dispatchers.iter().map(|(_, item, _)| item)).cloned().collect();
        let is_approved =
            |item: &Item| current.is_some_and(|used| used.answer_in(item, self.project.as_ref()) == Answer::Approved);
        let approved: Vec<_> = (0..items.len()).filter(|at| !subject.is_stranger && is_approved(&items[*at])).collect();
        let is_known = current.is_some_and(|used| used.release.digest == release.digest);
        let scripts = if is_known { Vec::new() } else { review::scripts_of(pack) };
        let review = Review {
            release,
            trust: &self.state.trust,
            doubt,
            items: &items,
            approved: &approved,
            scripts: &scripts,
            sandbox: None,
        };
        let mut answers = review::answer(self.context, self.dialog, &review, use_options.yes, confinement)?;
        for item in &items {
            tracing::debug!(item = %item.capability, answer = answers.get(&item.fingerprint), "asked");
        }
        let of_dispatchers = dispatchers.iter().filter_map(|(_, item, _)| answers.remove_entry(&item.fingerprint));
        self.dispatcher_answers.borrow_mut().extend(of_dispatchers);
        Ok(answers)
    }

    /// The agents in which `used` needs our dispatcher marked as trusted, each with that item and where it stands.
    fn dispatchers(&self, subject: &Subject<'_>, used: &Use) -> Result<Vec<(String, Item, Standing)>> {
        let (context, options, mut found) = (self.context, subject.use_options, Vec::new());
        let agents = used.agents.iter().filter_map(|id| context.agents.get(id).ok());
        for agent in agents.filter(|_| used.waiting.is_none()) {
            let earlier = self.state.hook_trust.get(&*agent.id).copied();
            if (earlier != Some(true) || options.review)
                && dispatcher::needs_trust(context, agent, self.scope, used, subject.pack)?
            {
                let item = dispatcher::item(context, agent)?;
                let standing = options.standing(&item.fingerprint, earlier, context.policy.approves(subject.release));
                found.push((agent.id.to_string(), item, standing));
            }
        }
        Ok(found)
    }
}

/// Whether both are unsigned folders. A list's folder is another source in each worktree, and still the same pack.
fn are_folders(one: &Release, other: &Release) -> bool {
    let is_folder =
        |release: &Release| matches!(&release.identity, Identity::Unsigned(source) if Path::new(source).is_absolute());
    is_folder(one) && is_folder(other)
}

/// A dependency whose new version waits for review keeps running the old, which may not do for a new dependant.
fn refuse_waiting_dependency(approved: &[Approved<'_>]) -> Result<()> {
    let uses = || approved.iter().map(|approved| &approved.consented.used);
    for needed in uses().filter(|used| used.waiting.is_some()) {
        let range_of = |dependant: &Use| dependant.release.needs.get(needed.name()).and_then(Dependency::range);
        let is_unmet =
            |dependant: &&Use| range_of(dependant).is_some_and(|range| !range.matches(&needed.release.version));
        if let Some(dependant) = uses().find(is_unmet) {
            let message = format!("{} needs {}, whose changes are not approved", dependant.release, needed.intended());
            return Err(Error::new(Code::NotApproved, message).hint("run this in a terminal, or add `--yes`"));
        }
    }
    Ok(())
}
