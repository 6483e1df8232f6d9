//! The one question of `pack install`, and what `--locked` will not leave unanswered.

use std::collections::BTreeSet;

use super::sync::Errand;
use super::{LIST_FILE, Restoring, Team};
use crate::error::{Code, Error, Result};
use crate::install::inputs::options_in_use;
use crate::install::land::Arrival;
use crate::install::{Draft, Session};
use crate::state::consent::{self, Answer, Item};
use crate::state::{Identity, Listed, Options, ScopeKey, Settings, State, Use};
use crate::text;

impl Session<'_> {
    /// Puts every publisher, command and setting that needs a yes into one question. Returns what is left to the user.
    pub(super) fn ask_once(
        &self,
        state: &State,
        scope: &ScopeKey,
        errand: &mut Errand,
        restoring: &Restoring,
    ) -> Result<Vec<String>> {
        let yes = restoring.wishes.yes;
        let (mut lines, mut steps) = (Vec::new(), Vec::new());
        let may_ask = self.dialog.is_interactive() && !self.dry_run;
        for (arrival, (changes, without)) in errand.arrivals.iter_mut().zip(&errand.changes) {
            let used = state.find_use(scope, &arrival.candidate.name);
            if let Some(listed) = arrival.listed.as_mut().filter(|_| !changes.is_empty() && !yes && !may_ask) {
                let refusal = format!(
                    "{LIST_FILE} changes settings of {}, which needs your approval: {}",
                    arrival.candidate.name,
                    changes.join("; ")
                );
                let manifest = &arrival.candidate.pack.manifest;
                let has_no_other_value = |name: &String| {
                    options_in_use(manifest).contains(name.as_str())
                        && used.map_or(&Options::default(), |used| &used.options).value(manifest, name).is_none()
                };
                if restoring.locked || listed.settings.options.keys().any(has_no_other_value) {
                    return Err(
                        Error::new(Code::NotApproved, refusal).hint("run `pack install` in a terminal, or add `--yes`")
                    );
                }
                steps.push(format!("run `pack install` in a terminal, or with `--yes`: {refusal}"));
                listed.settings.clone_from(without);
            } else if yes {
                changes.iter().for_each(|change| self.dialog.approved_setting(&arrival.candidate.name, change));
            }
            self.take_settings(arrival, used);
            if may_ask {
                let asked = self.questions(state, scope, arrival, used, if yes { &[] } else { changes })?;
                lines.extend(asked);
            }
        }
        let mut seen = BTreeSet::new();
        lines.retain(|line| !line.contains("hook dispatcher:") || seen.insert(line.clone()));
        let heading = format!("{LIST_FILE} asks for these, which you have not agreed to yet");
        if !lines.is_empty() && !self.dialog.confirm(&heading, &lines, "Install them?")? {
            return Err(Error::new(Code::NotApproved, "nothing was installed")
                .hint("`pack add SOURCE` takes one pack at a time, and asks for each part"));
        }
        Ok(steps)
    }

    /// Turns the listed settings that have changed into wishes. What the user has set besides stays.
    fn take_settings(&self, arrival: &mut Arrival, used: Option<&Use>) {
        let Some(Settings { agents, options, selection }) = arrival.listed.as_ref().map(|listed| &listed.settings)
        else {
            arrival.candidate.selection = used.map(|used| used.release.selection.clone()).unwrap_or_default();
            return;
        };
        let earlier =
            used.and_then(|used| used.listed.as_ref()).map(|listed| listed.settings.clone()).unwrap_or_default();
        let wishes = &mut arrival.wishes;
        wishes.options = options
            .iter()
            .filter(|(name, value)| earlier.options.get(*name) != Some(value))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        wishes.unset = earlier.options.into_keys().filter(|name| !options.contains_key(name)).collect();
        if wishes.agents.is_empty() && *agents != earlier.agents {
            let (known, unknown): (Vec<_>, Vec<_>) = agents.iter().cloned().partition(|id| self.agents.get(id).is_ok());
            unknown.iter().for_each(|id| {
                self.dialog.warn(&format!("{LIST_FILE} names the agent `{id}`, which is not known here"))
            });
            wishes.agents = known;
        }
        let own = used.filter(|_| *selection == earlier.selection).map(|used| &used.intended().selection);
        arrival.candidate.selection = own.unwrap_or(selection).clone();
    }

    /// The lines to show for one pack. Its yeses are filled in, to hold if the answer is yes.
    fn questions(
        &self,
        state: &State,
        scope: &ScopeKey,
        arrival: &mut Arrival,
        used: Option<&Use>,
        changes: &[String],
    ) -> Result<Vec<String>> {
        let Arrival { candidate, allowances, wishes, .. } = arrival;
        let publisher = match (self.judge(state, scope, candidate, allowances), &candidate.seal) {
            (Ok(_), _) => None,
            (Err(error), Some(seal)) if error.code == Code::UnknownPublisher => {
                allowances.fingerprints.push(seal.signer().fingerprint());
                Some(format!("signed by {}, which you would trust for this pack", seal.signer().fingerprint()))
            }
            (Err(error), None) if error.code == Code::Unsigned => {
                allowances.unsigned = true;
                Some(format!("not signed: you would accept the files with the digest {}", candidate.pack.digest))
            }
            (Err(error), _) => return Err(error),
        };
        let mut options = used.map_or_else(Options::default, |used| used.options.clone());
        options.0.retain(|name, _| !wishes.unset.contains(name));
        options.0.extend(wishes.options.iter().cloned());
        let (pack, release) = (candidate.chosen(), candidate.release(candidate.identity()));
        let is_answered = |item: &Item| {
            used.is_some_and(|used| {
                used.release.identity == release.identity && used.answer_in(item, Some(scope)) != Answer::Unanswered
            })
        };
        let mut items = consent::items(&pack, &options);
        items.retain(|item| !is_answered(item));
        items.extend(self.dispatcher_questions(state, &pack, used, wishes)?);
        items.retain(|_| !wishes.yes && !self.policy.approves(&release));
        wishes.approved.extend(items.iter().map(|item| item.fingerprint));

        let shown = |item: &Item| {
            format!("{}: {}", item.capability, text::join(item.details.iter().chain(&item.warnings), "; "))
        };
        let asked: Vec<_> = items.iter().map(shown).chain(changes.iter().cloned()).collect();
        if publisher.is_none() && asked.is_empty() {
            return Ok(Vec::new());
        }
        let publisher = publisher.unwrap_or_else(|| match &release.identity {
            Identity::Key(key) => format!("signed by {}, which is trusted", state.trust.describe(key)),
            other => other.to_string(),
        });
        let details = [publisher].into_iter().chain(asked).map(|line| format!("  {line}"));
        Ok([format!("{release}, from {}", self.show(&candidate.source))].into_iter().chain(details).collect())
    }

    pub(super) fn refuse_unfinished(&self, draft: &Draft, scope: &ScopeKey, team: &Team) -> Result<()> {
        let uses = draft.state.uses_in(scope);
        let mut unapproved = Vec::new();
        for used in uses.iter().filter(|used| team.locked.contains_key(used.name())) {
            let options = used.intended_options();
            let items = consent::items(&*self.pack_of(draft, used.intended())?, options);
            let items = items.iter().filter(|item| used.answer_in(item, Some(scope)) != Answer::Approved);
            unapproved
                .extend(items.map(|item| format!("{}: {}: {}", used.name(), item.capability, item.details.join("; "))));
            for agent in used
                .agents
                .iter()
                .filter(|id| draft.state.hook_trust.get(*id) != Some(&true))
                .filter_map(|id| self.agents.get(id).ok())
            {
                if self.needs_hook_trust(agent, scope, used, &*self.pack_of(draft, &used.release)?)? {
                    unapproved.push(format!("{}: the dispatcher is not trusted in {}", used.name(), agent.name));
                }
            }
        }
        let (code, message, faults, hint) = match team.use_faults(uses) {
            _ if !unapproved.is_empty() => (
                Code::NotApproved,
                "some of the locked packs' parts are not approved",
                unapproved,
                "review them in a terminal, or add `--yes`",
            ),
            faults if faults.is_empty() => return Ok(()),
            faults => (
                Code::LockOutdated,
                "the project would not match its lock",
                faults,
                "switch those packs on with `pack use NAME`",
            ),
        };
        Err(faults.iter().fold(Error::new(code, message), Error::cause).hint(hint))
    }
}

/// Options can aim a secret or disarm a guardrail, and so can leaving out parts or agents of a pack that is in use.
pub(super) fn setting_changes(state: &State, used: Option<&Use>, arrival: &Arrival) -> (Vec<String>, Settings) {
    let Some(Listed { settings: new, .. }) = &arrival.listed else { return Default::default() };
    let mut old = used.and_then(|used| used.listed.as_ref()).map(|listed| listed.settings.clone()).unwrap_or_default();
    let in_effect = used.or_else(|| state.find_use(&ScopeKey::Global, &arrival.candidate.name));
    if in_effect.is_none() {
        (old.agents, old.selection) = (new.agents.clone(), new.selection.clone());
    }
    let manifest = &arrival.candidate.pack.manifest;
    let now = |name: &str| used.map_or_else(Options::default, |used| used.options.clone()).value(manifest, name);
    let set = new
        .options
        .iter()
        .filter(|(name, value)| old.options.get(*name) != Some(value) && now(name).as_ref() != Some(value));
    let unset = old.options.keys().filter(|name| !new.options.contains_key(*name));
    let listed = |items: &[String], none: &str| if items.is_empty() { none.to_owned() } else { items.join(", ") };
    let parts =
        format!("takes {} and skips {}", listed(&new.selection.only, "all parts"), listed(&new.selection.skip, "none"));
    let changes = set
        .map(|(name, value)| format!("option {name} = {value}"))
        .chain(unset.map(|name| format!("option {name} goes back to its default")))
        .chain((old.selection != new.selection).then_some(parts))
        .chain(
            (old.agents != new.agents && !new.agents.is_empty())
                .then(|| format!("is only for {}", new.agents.join(", "))),
        );
    (changes.collect(), old)
}
