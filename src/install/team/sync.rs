//! `pack install` with no source: making the project's packs what the two files say, with one question.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::ask::setting_changes;
use super::lock::{self, Locked};
use super::{LIST_FILE, LOCK_FILE, Team, Wanted};
use crate::error::{Code, Context, Error, Result};
use crate::install::land::Arrival;
use crate::install::resolve::fits;
use crate::install::{Allowances, Candidate, Report, Session, Target, Wishes};
use crate::manifest::{Level, Name};
use crate::source::{GitSpec, Source};
use crate::state::consent::{self, Answer};
use crate::state::{Identity, Listed, Request, ScopeKey, Settings, State, Use};

pub struct Restoring {
    pub global: bool,
    /// Fail instead of changing the lock, or of leaving anything unapproved.
    pub locked: bool,
    pub wishes: Wishes,
    pub allowances: Allowances,
}

/// What is to be done, before anyone has been asked.
#[derive(Default)]
pub(super) struct Errand {
    pub arrivals: Vec<Arrival>,
    /// For each arrival, the changes of settings that need consent, and the settings that hold without it.
    pub changes: Vec<(Vec<String>, Settings)>,
    dropped: Vec<String>,
    relock: BTreeSet<String>,
}

impl Session<'_> {
    /// Wires what the scope has on, into this worktree too, after taking in what the project lists.
    pub fn restore(&self, restoring: &Restoring) -> Result<Report> {
        let state = self.state()?;
        let target = self.target(&state, restoring.global).unwrap_or(Target::Global);
        let team = target.project().map(|project| Team::read(&project.root)).transpose()?;
        let faults = team.as_ref().map(Team::lock_faults).unwrap_or_default();
        if restoring.locked && team.as_ref().is_none_or(|team| team.list_bytes.is_none()) {
            return Err(Error::new(Code::LockOutdated, format!("there is no {LIST_FILE} here"))
                .hint("`pack add SOURCE --save` starts one"));
        } else if restoring.locked && !faults.is_empty() {
            let error = faults
                .iter()
                .fold(Error::new(Code::LockOutdated, format!("{LOCK_FILE} would have to change")), Error::cause);
            return Err(error.hint("run `pack install` without `--locked`, and commit the result"));
        }
        let mut errand =
            team.as_ref().map(|team| self.errand(&state, &target, team, restoring)).transpose()?.unwrap_or_default();
        let steps = self.ask_once(&state, target.key(), &mut errand, restoring)?;
        self.admit_all(&state, target.key(), &mut errand.arrivals)?;

        let is_handled = |name: &str| {
            errand.dropped.iter().any(|gone| gone == name)
                || errand.arrivals.iter().any(|arrival| *arrival.candidate.name == *name)
        };
        let mut report = self.until_undisturbed(|state| {
            let others = self.settle_again(state, &target, restoring.wishes.yes, |name| !is_handled(name))?;
            self.land(&target, &errand.arrivals, |draft| {
                draft.touch(&target);
                others.iter().try_for_each(|settled| draft.switch_on(&target, settled))?;
                for name in &errand.dropped {
                    draft.let_go(target.key(), name);
                }
                draft.relock.extend(errand.relock.iter().cloned().chain((!faults.is_empty()).then(String::new)));
                team.iter()
                    .filter(|_| restoring.locked)
                    .try_for_each(|team| self.refuse_unfinished(draft, target.key(), team))
            })
        })?;
        report.steps.extend(steps);
        Ok(report)
    }

    fn errand(&self, state: &State, target: &Target, team: &Team, restoring: &Restoring) -> Result<Errand> {
        let scope = target.key();
        let uses = state.uses_in(scope);
        let mut errand = Errand {
            dropped: uses.iter().filter(|used| team.has_dropped(used)).map(|used| used.name().to_owned()).collect(),
            ..Errand::default()
        };
        let arrive = |candidate: Candidate| {
            let mut arrival = Arrival::new(candidate, &restoring.wishes, &restoring.allowances);
            // A folder of the project is another source in each worktree, and is accepted by its exact files anyway.
            let is_unsigned = |identity: &Identity| matches!(identity, Identity::Unsigned(_));
            let was_unsigned = state
                .find_use(scope, &arrival.candidate.name)
                .is_some_and(|used| used.listed.is_some() && is_unsigned(&used.release.identity));
            arrival.allowances.source_change |= was_unsigned && is_unsigned(&arrival.candidate.identity());
            arrival
        };
        for name in team.reached() {
            let (used, wanted) = (state.find_use(scope, name), team.wanted.get(name));
            let locked = team
                .locked
                .get(name)
                .filter(|locked| wanted.is_none_or(|wanted| locked.answers(&wanted.request, &team.root)));
            let is_settled = |used: &&Use| {
                team.has_given_settings(used)
                    && used.waiting.is_none()
                    && locked.is_some_and(|locked| locked.is_of(&used.release))
                    && !self.has_unanswered(scope, used)
            };
            if let Some(off) =
                used.filter(|used| !used.on && state.trust.refuse_revoked(&used.release).is_ok() && !used.is_dependency)
            {
                self.dialog.warn(&format!(
                    "{name} is listed, but is switched off here; `pack use {}` switches it on",
                    off.name()
                ));
                continue;
            } else if used.filter(|used| used.on).filter(is_settled).is_some() || (wanted.is_none() && used.is_none()) {
                continue;
            }
            let alias: Name = name.parse().map_err(Error::failed)?;
            let candidate = match (locked, wanted) {
                (Some(locked), _) => self.locked_candidate(state, used, team, &alias, locked, restoring.locked)?,
                (None, Some(wanted)) => {
                    errand.relock.insert(name.to_owned());
                    self.resolve(&wanted.request, &[], Some(&alias))
                        .context(|| format!("cannot install {name} from {LIST_FILE}"))?
                }
                (None, None) => continue,
            };
            let mut arrival = Arrival { is_dependency: wanted.is_none(), ..arrive(candidate) };
            if let Some(Wanted { request, settings }) = wanted {
                arrival.candidate.request = Request {
                    range: request.range.clone(),
                    format: request.format,
                    ..arrival.candidate.request.clone()
                };
                let is_own =
                    used.is_some_and(|used| used.listed.as_ref().map_or(!used.is_dependency, |listed| listed.is_own));
                arrival.listed = Some(Listed { settings: settings.clone(), worktree: team.root.clone(), is_own });
            }
            errand.changes.push(setting_changes(state, used, &arrival));
            errand.arrivals.push(arrival);
        }

        let unlocked = RefCell::new(BTreeSet::new());
        let pinned = |name: &str, ranges: &[semver::VersionReq]| match team
            .locked
            .get_key_value(name)
            .filter(|(_, locked)| fits(&locked.version, ranges))
        {
            Some((name, locked)) => self.locked_candidate(state, None, team, name, locked, restoring.locked).map(Some),
            None if restoring.locked => {
                Err(Error::new(Code::LockOutdated, format!("{LOCK_FILE} has no version of {name} that fits")))
            }
            None => {
                unlocked.borrow_mut().insert(name.to_owned());
                Ok(None)
            }
        };
        let incoming: Vec<_> = errand
            .arrivals
            .iter()
            .map(|arrival| (arrival.candidate.release(arrival.candidate.identity()), arrival.is_dependency))
            .collect();
        for candidate in self.dependencies(state, scope, &incoming, &errand.dropped, &pinned)? {
            let position = errand.arrivals.iter().position(|arrival| arrival.candidate.name == candidate.name);
            position
                .into_iter()
                .for_each(|position| _ = (errand.arrivals.remove(position), errand.changes.remove(position)));
            errand.arrivals.push(Arrival { is_dependency: true, ..arrive(candidate) });
            errand.changes.push(Default::default());
        }
        errand.relock.extend(unlocked.into_inner());
        Ok(errand)
    }

    fn has_unanswered(&self, scope: &ScopeKey, used: &Use) -> bool {
        let Ok(pack) = self.stored_pack(&used.release) else { return true };
        consent::items(&used.release.selection.of(&pack), &used.options)
            .iter()
            .any(|item| used.answer_in(item, Some(scope)) == Answer::Unanswered)
    }

    /// The locked bytes: from the store if they are there, and else from their source.
    fn locked_candidate(
        &self,
        state: &State,
        used: Option<&Use>,
        team: &Team,
        name: &Name,
        locked: &Locked,
        is_strict: bool,
    ) -> Result<Candidate> {
        let continues = |identity: &Identity| used.is_none_or(|used| used.release.identity == *identity);
        let mut stored = state
            .releases
            .iter()
            .filter(|release| release.name == *name && locked.is_of(release) && continues(&release.identity));
        let request = locked.request(&team.root)?;
        if let Some(Ok(candidate)) = stored.next().map(|release| self.stored_candidate(release)) {
            return Ok(Candidate { request, ..candidate });
        }
        let get = || {
            let source = Source::parse(&Request::written(&locked.source, &team.root)?.source, self.env)?;
            let acquire = |source: &Source| self.acquire(source, &locked.recipe()?, Some(name));
            let pinned = source.clone().pinned(locked.commit.as_deref());
            // A branch is meant to move, and a release's tag is not: that is looked at, and must still give these bytes.
            let candidate = match &source {
                Source::Git(spec) if self.names_a_version_tag(spec) => acquire(&source)?,
                Source::Git(_) => acquire(&pinned)
                    .or_else(|error| if error.code == Code::NotFound { acquire(&source) } else { Err(error) })?,
                _ => acquire(&source)?,
            };
            candidate.problems.refuse(&[Level::Error], "the pack")?;
            Ok::<_, Error>(Candidate { source, request, ..candidate })
        };
        let candidate = get().context(|| format!("cannot install the locked {name} {}", locked.version))?;
        let is_signer = |key: crate::bundle::PublicKey| key.has_fingerprint(&locked.signer);
        let has_signer = lock::signer(&candidate.identity()) == locked.signer
            || candidate.seal.iter().flat_map(|seal| seal.signers()).any(is_signer);
        if candidate.pack.digest == locked.digest && has_signer {
            return Ok(candidate);
        } else if candidate.identity() == Identity::BuiltIn && !is_strict {
            self.dialog.warn(&format!("{LOCK_FILE} has {name} from another version of pack; this one's is used"));
            return Ok(candidate);
        }
        Err(Error::new(
            Code::DigestMismatch,
            format!("`{}` no longer holds the {name} {} that is locked", locked.source, locked.version),
        )
        .cause(format!("locked: digest {}, signer {}", locked.digest, locked.signer))
        .cause(format!("found:  digest {}, signer {}", candidate.pack.digest, lock::signer(&candidate.identity())))
        .hint(format!("find out why it changed; if it is sound, `pack add SOURCE --save` locks {name} as it is now")))
    }

    fn names_a_version_tag(&self, spec: &GitSpec) -> bool {
        let is_version = Request::of(Source::Git(spec.clone())).is_ok_and(|request| request.unpinned().is_some());
        let is_tag = || {
            self.fetcher()
                .version_tags(spec)
                .is_ok_and(|tags| tags.iter().any(|tag| Some(&tag.name) == spec.reference.as_ref()))
        };
        is_version && !self.offline && self.policy.refuse_source(&Source::Git(spec.clone())).is_ok() && is_tag()
    }
}
