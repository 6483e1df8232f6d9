//! `pack add` and `pack install SOURCE`.

use super::admit::Admission;
use super::inputs::check_options;
use super::settle::Proposal;
use super::{Allowances, Candidate, Draft, Report, Session, Target, Wishes};
use crate::manifest::{Level, Name};
use crate::source::Source;
use crate::state::{Identity, Release, ScopeKey, State, Waiting};
use crate::sys::{Code, Error, Result};

/// A pack that may be installed, with the yeses that it took.
struct Arrival {
    candidate: Candidate,
    allowances: Allowances,
    admission: Admission,
}

impl Session<'_> {
    /// Installs each source and switches it on. Either all of them land or none does.
    pub fn add(
        &self,
        sources: &[String],
        alias: Option<&Name>,
        global: bool,
        allowances: &Allowances,
        wishes: &Wishes,
    ) -> Result<Report> {
        wishes.agents.iter().try_for_each(|id| self.agents.get(id).map(drop))?;
        let state = self.state()?;
        let target = self.target(&state, global)?;
        let arrivals = self.receive(&state, target.key(), sources, alias, allowances)?;
        check_options(&wishes.options, arrivals.iter().map(|arrival| &*arrival.candidate.pack))?;

        let (settled, mut report) = self.until_undisturbed(|state| {
            let settle = |Arrival { candidate, admission, .. }: &Arrival| {
                let release = &admission.release;
                let holder = Release {
                    identity: admission.inherits.clone().unwrap_or_else(|| release.identity.clone()),
                    ..release.clone()
                };
                let current = state.find_use(target.key(), &release.name);
                let is_stranger = current
                    .is_some_and(|used| ![&holder.identity, &release.identity].contains(&&used.release.identity));
                self.settle(
                    state,
                    &Proposal {
                        release,
                        pack: &candidate.pack,
                        current,
                        is_stranger,
                        holder: &holder,
                        is_only_pack: arrivals.len() == 1,
                        scope: target.key(),
                    },
                    wishes,
                )
            };
            let settled = arrivals.iter().map(settle).collect::<Result<Vec<_>>>()?;
            let report = self.change(|draft| {
                arrivals.iter().zip(&settled).try_for_each(|(arrival, settled)| {
                    self.store(draft, target.key(), arrival)?;
                    draft.switch_on(&target, settled)
                })
            })?;
            Ok((settled, report))
        })?;
        for (arrival, settled) in arrivals.iter().zip(&settled) {
            report.secrets.extend(self.replace_rejected_secrets(&target, &arrival.candidate.pack, settled)?);
        }
        Ok(report)
    }

    /// Verifies and stores each source. Where its pack is in use, `pack use` then switches to it.
    pub fn install(
        &self,
        sources: &[String],
        alias: Option<&Name>,
        global: bool,
        allowances: &Allowances,
    ) -> Result<Report> {
        let state = self.state()?;
        let scope = self.target(&state, global).unwrap_or(Target::Global).key().clone();
        let arrivals = self.receive(&state, &scope, sources, alias, allowances)?;
        self.change(|draft| {
            for arrival in &arrivals {
                self.store(draft, &scope, arrival)?;
                let release = &arrival.admission.release;
                draft.stored.push(release.clone());
                if let Some(used) = draft.find_use(&scope, &release.name).filter(|used| !used.release.is_same(release))
                {
                    let is_stranger = used.release.identity != release.identity && arrival.admission.inherits.is_none();
                    used.waiting =
                        Some(Waiting { release: release.clone(), is_stranger, options: used.options.clone() });
                }
            }
            Ok(())
        })
    }

    fn receive(
        &self,
        state: &State,
        scope: &ScopeKey,
        sources: &[String],
        alias: Option<&Name>,
        allowances: &Allowances,
    ) -> Result<Vec<Arrival>> {
        if alias.is_some() && sources.len() > 1 {
            return Err(Error::new(Code::Usage, "`--as` names one pack, but there are several sources"));
        }
        let sources = sources
            .iter()
            .map(|typed| Source::parse(typed, self.env).map_err(|error| suggest_use(error, state, typed)));
        let mut arrivals: Vec<Arrival> = Vec::new();
        for source in sources.collect::<Result<Vec<_>>>()? {
            let candidate = self.acquire(&source, alias)?;
            candidate.problems.refuse(&[Level::Error], &format!("the pack in `{}`", self.show(&source)))?;
            if arrivals.iter().any(|earlier| earlier.candidate.name == candidate.name) {
                return Err(Error::new(Code::Usage, format!("two of the sources are named {}", candidate.name))
                    .hint("add one by itself, with `--as NAME`"));
            }
            let mut allowances = allowances.clone();
            let admission = self.admit(state, scope, &candidate, &mut allowances)?;
            self.announce(state, &candidate, &admission);
            arrivals.push(Arrival { candidate, allowances, admission });
        }
        Ok(arrivals)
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
        candidate.problems.0.iter().for_each(|problem| self.dialog.warn(&problem.to_string()));
    }

    /// Judges again under the lock, since another `pack` may have installed this name meanwhile.
    fn store(&self, draft: &mut Draft, scope: &ScopeKey, arrival: &Arrival) -> Result<()> {
        let Admission { release, accepted, inherits } =
            self.judge(&draft.state, scope, &arrival.candidate, &arrival.allowances)?;
        accepted.into_iter().for_each(|key| draft.state.trust.accept(key, &release.declared_name));
        let inherited = draft
            .state
            .secrets
            .iter()
            .filter(|record| record.pack == release.name && Some(&record.identity) == inherits.as_ref());
        let mut inherited: Vec<_> =
            inherited.filter(|record| draft.state.find_secret(&release, &record.need).is_none()).cloned().collect();
        inherited.iter_mut().for_each(|record| record.identity = release.identity.clone());
        draft.state.secrets.extend(inherited);
        draft.store(release, &arrival.candidate.pack);
        Ok(())
    }
}

fn suggest_use(mut error: Error, state: &State, typed: &str) -> Error {
    if state.releases.iter().any(|release| &*release.name == typed) {
        error.hints = vec![format!("a pack of that name is installed: switch it on with `pack use {typed}`")];
    }
    error
}
