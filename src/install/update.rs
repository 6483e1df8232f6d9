//! `pack update`, `pack rollback` and `pack list --outdated`.

use semver::{Version, VersionReq};
use serde::Serialize;

use super::difference::Difference;
use super::land::Arrival;
use super::report::Failure;
use super::switch::not_in_scope;
use super::team::Team;
use super::{Allowances, Candidate, Report, Session, Target, Wishes};
use crate::error::{Code, Error, Result};
use crate::state::{Request, State, Use};

pub struct Updating<'a> {
    /// None means all of the scope's.
    pub names: &'a [String],
    pub global: bool,
    /// Go past the range or the tag that a pack was added with.
    pub latest: bool,
    pub wishes: Wishes,
    pub allowances: Allowances,
}

#[derive(Serialize)]
pub struct Outdated {
    pub name: String,
    pub scope: &'static str,
    pub version: Version,
    /// What `update` would take, if that differs. It may have the same number and other content.
    pub wanted: Option<Version>,
    /// What `update --latest` would take, if that is higher still.
    pub latest: Option<Version>,
}

impl Session<'_> {
    /// Each pack is updated by itself, so one that cannot be does not hold up the rest.
    pub fn update(&self, updating: &Updating<'_>) -> Result<Report> {
        let mut report = Report { dry_run: self.dry_run, ..Report::default() };
        let before = self.state()?;
        let subjects = self.to_update(&before, updating)?;
        if updating.names.is_empty()
            && subjects.iter().any(|(target, _)| target.project().is_some())
            && !before.uses_in(Target::Global.key()).is_empty()
        {
            self.dialog.status("Note", "the global packs are left as they are; `--global` updates those");
        }
        self.refresh_registries().iter().for_each(|failure| self.dialog.warn(&failure.error.to_string()));
        for (target, name) in subjects {
            // An earlier update may have taken a dependency away.
            let state = self.state()?;
            let Some(used) = state.find_use(target.key(), &name) else { continue };
            match self.update_one(&state, &target, used, updating) {
                Ok(Some(updated)) => report.absorb(updated),
                Ok(None) => report.current.push(name),
                Err(error) if updating.names.len() == 1 => return Err(error.within(format!("{name} was not updated"))),
                Err(error) => report.failures.push(Failure { name, error }),
            }
        }
        Ok(report)
    }

    /// Dependencies come last, within what their updated dependants ask.
    fn to_update(&self, state: &State, updating: &Updating<'_>) -> Result<Vec<(Target, String)>> {
        let scope_of = |name: &String| {
            Ok((self.scope_of(state, name, updating.global).ok_or_else(|| not_in_scope(state, name))?, name.clone()))
        };
        if !updating.names.is_empty() {
            return updating.names.iter().map(scope_of).collect();
        }
        let project = self.project(state).filter(|project| !updating.global && state.scopes.contains_key(&project.key));
        let target = project.map_or(Target::Global, Target::Project);
        let mut uses: Vec<_> = state.uses_in(target.key()).iter().collect();
        // One that a revocation has switched off is in need of an update most of all.
        uses.retain(|used| used.on || state.trust.refuse_revoked(&used.release).is_err());
        uses.sort_by_key(|used| used.is_dependency);
        Ok(uses.into_iter().map(|used| (target.clone(), used.name().to_owned())).collect())
    }

    /// What the use follows, and the ranges that its dependants add.
    fn followed(&self, state: &State, target: &Target, used: &Use) -> Result<(Request, Vec<VersionReq>)> {
        let (ranges, demanded) = self.constraints(state, target.key(), used.name())?;
        let own = &used.intended().request;
        let listed =
            target.project().filter(|_| used.listed.is_some()).map(|project| Team::read(&project.root)).transpose()?;
        let listed = listed.and_then(|team| team.wanted.get(used.name()).map(|wanted| wanted.request.clone()));
        let demanded =
            demanded.filter(|_| used.is_dependency).map(|request| Request { pick: own.pick.clone(), ..request });
        Ok((listed.or(demanded).unwrap_or_else(|| own.clone()), ranges))
    }

    fn newest(&self, used: &Use, request: &Request, ranges: &[VersionReq]) -> Result<Candidate> {
        let candidate = self.resolve(request, ranges, Some(&used.release.name))?;
        Ok(Candidate { selection: used.intended().selection.clone(), ..candidate })
    }

    fn update_one(
        &self,
        state: &State,
        target: &Target,
        used: &Use,
        updating: &Updating<'_>,
    ) -> Result<Option<Report>> {
        let (request, ranges) = self.followed(state, target, used)?;
        let unpinned = request.unpinned().filter(|_| updating.latest && !used.is_dependency);
        let mut candidate = self.newest(used, unpinned.as_ref().unwrap_or(&request), &ranges)?;
        let is_current = candidate.pack.digest == used.release.digest && used.waiting.is_none();
        if is_current && candidate.identity() == used.release.identity {
            return state.trust.refuse_revoked(&used.release).map(|()| None);
        } else if unpinned.is_some() {
            candidate.request.range = VersionReq::parse(&format!("^{}", candidate.pack.version)).ok();
        }
        // What would be refused outright is not worth reading about.
        let asking = Allowances { unsigned: true, ..updating.allowances.clone() };
        if let Some(refusal) = self
            .judge(state, target.key(), &candidate, &asking)
            .err()
            .filter(|error| error.code != Code::UnknownPublisher)
        {
            return Err(refusal);
        }
        let old = self.stored_pack(&used.release).ok().map(|pack| used.release.selection.of(&pack));
        let difference = Difference::between(used, old.as_deref(), &candidate.chosen());
        self.dialog.show_difference(&difference);
        let heading = format!("{} would become {}", used.release, candidate.pack.version);
        if self.dialog.is_interactive()
            && !self.dry_run
            && !updating.wishes.yes
            && !self.dialog.confirm(&heading, &[], "Update it?")?
        {
            return Err(Error::failed("you declined the update"));
        }
        // A dry run installs nothing, so it needs no yes for an unsigned pack.
        let allowances = if self.dry_run { &asking } else { &updating.allowances };
        let arrival =
            Arrival { is_dependency: used.is_dependency, ..Arrival::new(candidate, &updating.wishes, allowances) };
        let stays_off = !used.on && state.trust.refuse_revoked(&used.release).is_ok();
        let report = self.replace(state, target, arrival, stays_off)?;
        Ok(Some(Report { updates: vec![difference], ..report }))
    }

    fn replace(&self, state: &State, target: &Target, arrival: Arrival, stays_off: bool) -> Result<Report> {
        let (name, wishes, allowances) =
            (arrival.candidate.name.clone(), arrival.wishes.clone(), arrival.allowances.clone());
        let mut arrivals = self.with_dependencies(state, target.key(), vec![arrival], &wishes, &allowances)?;
        self.admit_all(state, target.key(), &mut arrivals)?;
        self.land(target, &arrivals, |draft| {
            draft.find_use(target.key(), &name).into_iter().for_each(|used| used.on &= !stays_off);
            // The team gets a version only once someone has approved it, which `use` then locks.
            if draft.find_use(target.key(), &name).is_some_and(|used| used.waiting.is_none()) {
                draft.relock.extend(arrivals.iter().map(|arrival| arrival.candidate.name.to_string()));
            }
            Ok(())
        })
    }

    /// Goes back to the release before this one, which is still in the store. A version that only waits is dropped first.
    pub fn rollback(&self, name: &str, global: bool, wishes: &Wishes) -> Result<Report> {
        let state = self.state()?;
        let target = self.scope_of(&state, name, global).ok_or_else(|| not_in_scope(&state, name))?;
        let used = state.find_use(target.key(), name).ok_or_else(|| not_in_scope(&state, name))?;
        let earlier = used.waiting.as_ref().map(|_| &used.release).or(used.previous.as_ref()).ok_or_else(|| {
            Error::new(Code::NotFound, format!("{} has no earlier version here", used.release))
                .hint("`pack add SOURCE --allow-downgrade` installs any version")
        })?;
        let allowances = Allowances { downgrade: true, ..Allowances::default() };
        let candidate = Candidate { selection: used.release.selection.clone(), ..self.stored_candidate(earlier)? };
        let arrival = Arrival { is_dependency: used.is_dependency, ..Arrival::new(candidate, wishes, &allowances) };
        self.replace(&state, &target, arrival, !used.on && state.trust.refuse_revoked(&used.release).is_ok())
    }

    /// Of the packs in effect here. Nothing is installed.
    pub fn outdated(&self, global: bool) -> Result<(Vec<Outdated>, Vec<Failure>)> {
        let state = self.state()?;
        let targets = self.project(&state).filter(|_| !global).map(Target::Project).into_iter().chain([Target::Global]);
        let (mut outdated, mut failures) = (Vec::new(), Vec::new());
        for target in targets {
            for used in state.uses_in(target.key()) {
                match self.compare(&state, &target, used) {
                    Ok(found) => {
                        outdated.extend(Some(found).filter(|found| found.wanted.is_some() || found.latest.is_some()))
                    }
                    Err(error) => failures.push(Failure { name: used.name().to_owned(), error }),
                }
            }
        }
        Ok((outdated, failures))
    }

    fn compare(&self, state: &State, target: &Target, used: &Use) -> Result<Outdated> {
        let (request, ranges) = self.followed(state, target, used)?;
        let wanted = self.newest(used, &request, &ranges)?.pack;
        let latest = request.unpinned().map(|request| self.newest(used, &request, &[])).transpose()?;
        Ok(Outdated {
            name: used.name().to_owned(),
            scope: if target.project().is_some() { "project" } else { "global" },
            version: used.release.version.clone(),
            latest: latest.map(|latest| latest.pack.version.clone()).filter(|latest| *latest > wanted.version),
            wanted: (wanted.digest != used.release.digest).then(|| wanted.version.clone()),
        })
    }
}
