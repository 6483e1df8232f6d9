//! Admitting packs, settling what they need, and switching them on together.

use super::admit::Admission;
use super::settle::{Proposal, Settled};
use super::{Allowances, Candidate, Draft, Report, Session, Target, Wishes};
use crate::error::{Code, Error, Result};
use crate::manifest::Dependency;
use crate::pack::Format;
use crate::state::{Identity, Listed, Release, ScopeKey, State};
use crate::text;

/// A pack on its way in, with the yeses that it has had.
pub(super) struct Arrival {
    pub candidate: Candidate,
    pub wishes: Wishes,
    pub allowances: Allowances,
    /// Whether it is here only because another pack needs it.
    pub is_dependency: bool,
    /// Set when it comes from `packs.toml`.
    pub listed: Option<Listed>,
}

impl Arrival {
    pub fn new(candidate: Candidate, wishes: &Wishes, allowances: &Allowances) -> Self {
        Self { candidate, wishes: wishes.clone(), allowances: allowances.clone(), is_dependency: false, listed: None }
    }
}

/// A dependency whose new version waits for review keeps running the old, which may not do for a new dependant.
fn refuse_waiting_dependency(settled: &[Settled]) -> Result<()> {
    let uses = || settled.iter().map(|settled| &settled.used);
    for (needed, dependant) in
        uses().filter(|used| used.waiting.is_some()).flat_map(|needed| uses().map(move |used| (needed, used)))
    {
        let range = dependant.release.needs.get(needed.name()).and_then(Dependency::range);
        if range.is_some_and(|range| !range.matches(&needed.release.version)) {
            let message = format!("{} needs {}, whose changes are not approved", dependant.release, needed.intended());
            return Err(Error::new(Code::NotApproved, message).hint("run this in a terminal, or add `--yes`"));
        }
    }
    Ok(())
}

impl Session<'_> {
    /// Each is judged in its own right: a yes for one is no yes for another.
    pub(super) fn admit_all(&self, state: &State, scope: &ScopeKey, arrivals: &mut [Arrival]) -> Result<()> {
        for Arrival { candidate, allowances, .. } in arrivals {
            let admission = self.admit(state, scope, candidate, allowances)?;
            if candidate.stored.is_none() {
                self.announce(state, candidate, &admission);
            }
        }
        Ok(())
    }

    /// Switches admitted packs on in one transaction, which `finish` can add to.
    pub(super) fn land(
        &self,
        target: &Target,
        arrivals: &[Arrival],
        finish: impl Fn(&mut Draft) -> Result<()>,
    ) -> Result<Report> {
        let is_only_pack = arrivals.iter().filter(|arrival| !arrival.is_dependency).count() == 1;
        let (settled, mut report) = self.until_undisturbed(|state| {
            let settle = |arrival: &Arrival| {
                let Admission { release, inherits, .. } =
                    self.judge(state, target.key(), &arrival.candidate, &arrival.allowances)?;
                let holder =
                    Release { identity: inherits.unwrap_or_else(|| release.identity.clone()), ..release.clone() };
                let current = state.find_use(target.key(), &release.name);
                let proposal = Proposal {
                    release: &release,
                    pack: &arrival.candidate.chosen(),
                    current,
                    is_stranger: current
                        .is_some_and(|used| ![&holder.identity, &release.identity].contains(&&used.release.identity)),
                    holder: &holder,
                    is_only_pack: is_only_pack && !arrival.is_dependency,
                    scope: target.key(),
                };
                let mut settled = self.settle(state, &proposal, &arrival.wishes)?;
                settled.used.is_dependency = arrival.is_dependency && current.is_none_or(|used| used.is_dependency);
                settled.used.listed = arrival.listed.clone().or_else(|| current?.listed.clone());
                Ok(settled)
            };
            let settled = arrivals.iter().map(settle).collect::<Result<Vec<_>>>()?;
            refuse_waiting_dependency(&settled)?;
            let report = self.change(|draft| {
                for (arrival, settled) in arrivals.iter().zip(&settled) {
                    self.store(draft, target.key(), arrival)?;
                    draft.switch_on(target, settled)?;
                }
                finish(draft)
            })?;
            Ok((settled, report))
        })?;
        for (arrival, settled) in
            arrivals.iter().zip(&settled).filter(|(arrival, _)| arrival.candidate.stored.is_none())
        {
            report.secrets.extend(self.replace_rejected_secrets(target, &arrival.candidate.chosen(), settled)?);
        }
        Ok(report)
    }

    fn announce(&self, state: &State, candidate: &Candidate, admission: &Admission) {
        let release = &admission.release;
        let vouched = release
            .vouched_by
            .map(|key| format!(", vouched for by {}", state.trust.describe(&key)))
            .unwrap_or_default();
        match &release.identity {
            Identity::BuiltIn => self.dialog.status("Verified", &format!("{release}, built into pack")),
            Identity::Key(key) => {
                self.dialog.status("Verified", &format!("{release}, signed by {}{vouched}", state.trust.describe(key)))
            }
            Identity::Unsigned(_) => {
                self.dialog.status("Accepted", &format!("{release}, unsigned, pinned to {}", release.digest.short()))
            }
        }
        if let Some(Identity::Key(old)) = &admission.inherits {
            self.dialog.status("Note", &format!("{} has handed {} over to this key", old.fingerprint(), release.name));
        }
        let pack = &candidate.pack;
        if ![Format::Pack, Format::Skills].contains(&pack.format) {
            let others =
                text::join(Format::all_in(&pack.tree).into_iter().filter(|format| *format != pack.format), ", ");
            let others = if others.is_empty() { others } else { format!("; `--format` can choose {others} instead") };
            self.dialog.status("Imported", &format!("{} as {}{others}", release.name, pack.format.title()));
        }
        candidate.problems.0.iter().for_each(|problem| self.dialog.warn(&problem.to_string()));
    }

    /// Judges again under the lock, since another `pack` may have installed this name meanwhile.
    pub(super) fn store(&self, draft: &mut Draft, scope: &ScopeKey, arrival: &Arrival) -> Result<Admission> {
        let admission = self.judge(&draft.state, scope, &arrival.candidate, &arrival.allowances)?;
        let Admission { release, accepted, inherits } = &admission;
        accepted.iter().for_each(|key| draft.state.trust.accept(*key, &release.declared_name));
        let inherited = draft
            .state
            .secrets
            .iter()
            .filter(|record| record.pack == release.name && Some(&record.identity) == inherits.as_ref());
        let mut inherited: Vec<_> =
            inherited.filter(|record| draft.state.find_secret(release, &record.need).is_none()).cloned().collect();
        inherited.iter_mut().for_each(|record| record.identity = release.identity.clone());
        draft.state.secrets.extend(inherited);
        if arrival.candidate.stored.is_none() {
            draft.store(release.clone(), &arrival.candidate.pack);
        }
        Ok(admission)
    }
}
