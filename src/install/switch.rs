//! `pack use` and `pack off`: changing what a scope has on.

use std::path::Path;

use semver::Version;

use super::inputs::check_options;
use super::land::Arrival;
use super::settle::{Proposal, Settled};
use super::{Allowances, Report, Session, Target, Team, Wishes, not_installed};
use crate::error::{Code, Error, Result};
use crate::state::{Release, ScopeKey, State, Use};
use crate::{files, text};

impl Session<'_> {
    /// `name` may end in `@VERSION`.
    pub fn switch_on(&self, name: &str, global: bool, allow_downgrade: bool, wishes: &Wishes) -> Result<Report> {
        let (name, version) = name.split_once('@').map_or((name, None), |(name, version)| (name, Some(version)));
        self.until_undisturbed(|state| {
            // A pack that waits for review in the global scope is what the user has come for.
            let is_global_review = |target: &Target| {
                state.find_use(target.key(), name).is_some_and(|used| used.waiting.is_some() || wishes.review)
            };
            let target = self
                .scope_of(state, name, global)
                .filter(is_global_review)
                .map_or_else(|| self.target(state, global), Ok)?;
            let current = state.find_use(target.key(), name);
            let release = choose_release(state, current, name, version)?;
            if let Some(used) =
                current.filter(|used| version.is_some() && release.version < used.release.version && !allow_downgrade)
            {
                let error = Error::new(
                    Code::Downgrade,
                    format!("{release} would be a downgrade: this scope has {}", used.release.version),
                );
                return Err(error.hint("if you mean it, add `--allow-downgrade`"));
            }
            let chosen = wishes.selection.as_ref().or(current.map(|used| &used.intended().selection));
            let release = &Release { selection: chosen.cloned().unwrap_or_default(), ..release.clone() };
            wishes
                .selection
                .iter()
                .try_for_each(|selection| selection.check([&*self.stored_pack(release)?].into_iter()))?;
            let settled = self.settle_stored(state, target.key(), release, current, wishes, true)?;
            let needed = self.dependencies(state, target.key(), &[(release.clone(), false)], &[], &|_, _| Ok(None))?;
            let own = Wishes {
                agents: settled.used.agents.iter().filter(|_| settled.used.agents_chosen).cloned().collect(),
                yes: wishes.yes,
                ..Wishes::default()
            };
            let arrive =
                |candidate| Arrival { is_dependency: true, ..Arrival::new(candidate, &own, &Allowances::default()) };
            let mut arrivals: Vec<_> = needed.into_iter().map(arrive).collect();
            self.admit_all(state, target.key(), &mut arrivals)?;
            // A lock that has moved on meanwhile is a teammate's, and stays.
            let is_locked = |used: &Use| {
                let team = target.project().and_then(|project| Team::read(&project.root).ok());
                team.is_some_and(|team| team.locks(&used.release))
            };
            let ends_review = current.is_some_and(|used| {
                used.waiting.as_ref().is_some_and(|waiting| waiting.release.is_same(&settled.used.release))
                    && is_locked(used)
            });
            self.land(&target, &arrivals, |draft| {
                if ends_review {
                    draft.relock.extend(release.needs.keys().map(ToString::to_string).chain([name.to_owned()]));
                }
                draft.switch_on(&target, &settled)
            })
        })
    }

    fn settle_stored(
        &self,
        state: &State,
        scope: &ScopeKey,
        release: &Release,
        current: Option<&Use>,
        wishes: &Wishes,
        is_only_pack: bool,
    ) -> Result<Settled> {
        state.trust.refuse_revoked(release)?;
        let pack = release.selection.of(&self.stored_pack(release)?);
        check_options(&wishes.options, std::iter::once(&*pack))?;
        let is_stranger = current.and_then(|used| used.waiting.as_ref()).is_some_and(|waiting| waiting.is_stranger);
        self.settle(
            state,
            &Proposal { release, pack: &pack, current, is_stranger, holder: release, is_only_pack, scope },
            wishes,
        )
    }

    /// Settles what the scope has on as it runs now, among the packs that `is_wanted` picks. Versions and noes stay.
    pub(super) fn settle_again(
        &self,
        state: &State,
        target: &Target,
        yes: bool,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<Settled>> {
        let uses: Vec<_> = state.uses_in(target.key()).iter().filter(|used| used.on).collect();
        let settle = |current: &&Use| {
            let as_it_runs = Use { waiting: None, agents_chosen: true, ..(*current).clone() };
            let wishes = Wishes {
                yes: yes
                    && current
                        .answers
                        .values()
                        .chain(current.checks.values().flat_map(|answers| answers.values()))
                        .all(|answer| *answer),
                ..Wishes::default()
            };
            let Settled { used, secrets, hook_trust, .. } =
                self.settle_stored(state, target.key(), &current.release, Some(&as_it_runs), &wishes, uses.len() == 1)?;
            let answers = current.answers.clone().into_iter().chain(used.answers).collect();
            let mut checks = current.checks.clone();
            used.checks.into_iter().for_each(|(project, answers)| checks.entry(project).or_default().extend(answers));
            Ok(Settled {
                used: Use { answers, checks, ..(*current).clone() },
                secrets,
                hook_trust,
                based_on: Some((*current).clone()),
            })
        };
        uses.iter().filter(|used| is_wanted(used.name())).map(settle).collect()
    }

    /// Unwires one pack, or with no name all of the scope's, and keeps them.
    pub fn switch_off(&self, name: Option<&str>, global: bool) -> Result<Report> {
        self.change(|draft| {
            let target = self.target(&draft.state, global)?;
            if let Some(name) = name.filter(|name| draft.state.find_use(target.key(), name).is_none()) {
                return Err(not_in_scope(&draft.state, name));
            }
            let uses = draft.state.uses_in(target.key()).iter();
            let names: Vec<_> =
                uses.map(|used| used.name().to_owned()).filter(|known| name.is_none_or(|name| name == known)).collect();
            draft.touch(&target);
            names.iter().for_each(|name| draft.switch_off(target.key(), name));
            Ok(())
        })
    }

    /// Gives this project the packs that were in use at `old`, from where it was moved.
    pub fn move_here(&self, old: &Path) -> Result<Report> {
        let old = files::real_path(&self.env.resolve(old));
        self.change(|draft| {
            let target = self.target(&draft.state, false)?;
            let is_old = |key: &&ScopeKey| key.folder() == Some(&old) || **key == ScopeKey::Project(old.clone());
            let Some(from) = draft.state.scopes.keys().find(is_old).cloned() else {
                return Err(Error::new(Code::NotFound, format!("no packs were in use in `{}`", old.display()))
                    .hint("`pack list` shows the projects that have vanished"));
            };
            if !from.has_vanished() {
                return Err(Error::new(Code::Usage, format!("the project `{from}` is still there"))
                    .hint("to use its packs here too, run `pack use NAME`"));
            }
            draft.move_scope(&from, &target);
            Ok(())
        })
    }
}

fn choose_release<'a>(
    state: &'a State,
    earlier: Option<&'a Use>,
    name: &str,
    version: Option<&str>,
) -> Result<&'a Release> {
    let stored: Vec<_> = state.releases.iter().filter(|release| &*release.name == name).collect();
    let latest = *stored.last().ok_or_else(|| not_installed(state, name))?;
    let current = earlier.map(Use::intended);
    let kin = stored.iter().copied().filter(|release| release.identity == current.unwrap_or(latest).identity);
    let Some(version) = version else {
        return Ok(current.or_else(|| kin.max_by_key(|release| &release.version)).unwrap_or(latest));
    };
    let wanted = Version::parse(version.trim_start_matches('v')).ok();
    kin.clone().rfind(|release| Some(&release.version) == wanted.as_ref()).ok_or_else(|| {
        let versions = text::join(kin.map(|release| &release.version), ", ");
        Error::new(Code::NotFound, format!("{name} {version} is not in the store")).hint(format!("it has: {versions}"))
    })
}

pub(super) fn not_in_scope(state: &State, name: &str) -> Error {
    let scopes: Vec<_> = state.uses().filter(|(_, used)| used.name() == name).map(|(key, _)| key).collect();
    let error = Error::new(Code::NotFound, format!("{name} is not in use here"));
    match scopes[..] {
        [] if state.releases.iter().all(|release| &*release.name != name) => not_installed(state, name),
        [] => error,
        [ScopeKey::Global, ..] => error.hint("it is in use globally: add `--global`"),
        _ => error.cause(format!("it is in use in {}", text::join(scopes, ", "))),
    }
}
