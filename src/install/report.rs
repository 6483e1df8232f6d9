//! What a command did, as plain data. `--json` prints it as it is.

use std::collections::BTreeMap;
use std::path::PathBuf;

use semver::Version;
use serde::Serialize;

use super::wiring::Wiring;
use super::{Action, Change, Difference, Dispatcher, Draft, Placement, Session, Status};
use crate::adapters::FALLBACK;
use crate::error::{Error, Result};
use crate::pack::{Format, Kind, LeftOut, Selection};
use crate::state::consent::{self, Answer, Item};
use crate::state::secrets::{Place, SecretFile, SecretRecord};
use crate::state::{Identity, Project, Release, ScopeKey, Use};
use crate::sys::{Digest, Dirs};
use crate::text;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub dry_run: bool,
    pub packs: Vec<PackReport>,
    pub changes: Vec<Change>,
    pub secrets: Vec<StoredSecret>,
    /// What is left to the user.
    pub steps: Vec<String>,
    /// Which of `packs.toml` and `packs.lock` change.
    pub team_files: Vec<String>,
    pub updates: Vec<Difference>,
    /// The packs that an update found up to date.
    pub current: Vec<String>,
    /// The packs that could not be had, of a command that goes on without them.
    pub failures: Vec<Failure>,
    /// Of every pack in the scopes that were touched.
    #[serde(skip)]
    pub placements: Vec<Placement>,
    /// The configs that cannot be read, as `file:line: fault`.
    #[serde(skip)]
    pub unreadable: Vec<String>,
    #[serde(skip)]
    pub dispatchers: Vec<Dispatcher>,
    #[serde(skip)]
    pub silenced: Vec<(String, String)>,
    /// Whether a file that the dispatcher reads was missing or out of date.
    #[serde(skip)]
    pub was_inactive: bool,
}

#[derive(Debug, Serialize)]
pub struct Failure {
    pub name: String,
    pub error: Error,
}

impl Report {
    /// Adds the report of a further transaction.
    pub(super) fn absorb(&mut self, more: Self) {
        self.packs.extend(more.packs);
        self.changes.extend(more.changes);
        self.secrets.extend(more.secrets);
        self.updates.extend(more.updates);
        for (all, more) in [(&mut self.steps, more.steps), (&mut self.team_files, more.team_files)] {
            let new: Vec<_> = more.into_iter().filter(|line| !all.contains(line)).collect();
            all.extend(new);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    On,
    Off,
    Stored,
    Removed,
}

#[derive(Debug, Serialize)]
pub struct PackReport {
    pub name: String,
    pub version: Version,
    pub digest: Digest,
    /// A key's fingerprint, `built-in`, or null.
    pub signer: Option<String>,
    pub source: String,
    pub commit: Option<String>,
    pub format: Format,
    pub status: Standing,
    /// Whether it is here only because other packs need it, and whether it follows `packs.toml`.
    pub dependency: bool,
    pub listed: bool,
    #[serde(flatten)]
    pub selection: Selection,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
    /// `project`, `global`, or null for a pack that is only stored.
    pub scope: Option<&'static str>,
    pub project: Option<PathBuf>,
    pub agents: Vec<String>,
    pub options: BTreeMap<String, String>,
    /// The version that takes over once it has been reviewed.
    pub waiting: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wiring: Option<Vec<Placement>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consent: Option<Vec<Consent>>,
    /// After a removal, the scopes that still use the pack.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uses_left: Option<Vec<String>>,
}

#[derive(Debug, Serialize)]
pub struct Consent {
    #[serde(flatten)]
    pub item: Item,
    pub answer: Answer,
}

#[derive(Debug, Serialize)]
pub struct StoredSecret {
    pub pack: String,
    pub name: String,
    pub destination: String,
    pub store: Place,
    pub path: Option<PathBuf>,
}

impl StoredSecret {
    pub fn new(record: &SecretRecord, dirs: &Dirs) -> Self {
        let path = (record.place == Place::File).then(|| SecretFile::path(dirs));
        Self {
            pack: record.pack.to_string(),
            name: record.need.name.clone(),
            destination: record.need.destination.clone(),
            store: record.place,
            path,
        }
    }
}

impl PackReport {
    pub fn of_release(release: &Release, scope: Option<&ScopeKey>, status: Standing) -> Self {
        Self {
            name: release.name.to_string(),
            version: release.version.clone(),
            digest: release.digest,
            signer: match &release.identity {
                Identity::BuiltIn => Some("built-in".to_owned()),
                Identity::Key(key) => Some(key.fingerprint()),
                Identity::Unsigned(_) => None,
            },
            source: release.source.clone(),
            commit: release.commit.clone(),
            format: release.format,
            status,
            dependency: false,
            listed: false,
            selection: release.selection.clone(),
            left_out: Vec::new(),
            scope: scope.map(|scope| if *scope == ScopeKey::Global { "global" } else { "project" }),
            project: scope.and_then(ScopeKey::folder).map(PathBuf::from),
            agents: Vec::new(),
            options: BTreeMap::new(),
            waiting: None,
            wiring: None,
            consent: None,
            uses_left: None,
        }
    }

    pub fn of_use(scope: &ScopeKey, used: &Use) -> Self {
        Self {
            dependency: used.is_dependency,
            listed: used.listed.is_some(),
            agents: used.agents.clone(),
            options: used.options.0.clone(),
            waiting: used.waiting.as_ref().map(|waiting| waiting.release.version.clone()),
            ..Self::of_release(&used.release, Some(scope), if used.on { Standing::On } else { Standing::Off })
        }
    }
}

impl Session<'_> {
    pub(super) fn report(&self, draft: &Draft, mut wiring: Wiring, changes: Vec<Change>) -> Result<Report> {
        for placed in &mut wiring.placements {
            let Status::Wired { path, .. } = &placed.status else { continue };
            let is_it = |change: &&Change| {
                change.path == *path && change.entry.as_ref().is_none_or(|entry| *entry == placed.capability.name)
            };
            if changes.iter().filter(is_it).any(|change| change.action == Action::Keep) {
                placed.status = Status::Skipped {
                    reason: format!("your edited version in `{}` stands in its place", self.env.show(path)),
                };
            }
        }
        let mut report = Report { dry_run: self.dry_run, changes, ..Report::default() };
        let here = self.project(&draft.state).map(|project| project.key);
        for (scope, name) in &draft.focus {
            let Some(used) = draft.state.find_use(scope, name) else { continue };
            let mut pack = PackReport::of_use(scope, used);
            if used.on {
                let (release, options) = (used.intended(), used.intended_options());
                let content = self.pack_of(draft, release)?;
                let items = consent::items(&content, options);
                pack.left_out.clone_from(&content.left_out);
                let unset = content
                    .manifest
                    .options
                    .keys()
                    .filter(|name| options.value(&content.manifest, name).is_some_and(|value| value.is_empty()));
                let unset = text::join(
                    unset.filter(|_| content.format != Format::Pack && draft.packs.contains_key(&release.digest)),
                    ", ",
                );
                report.steps.extend(
                    (!unset.is_empty())
                        .then(|| format!("set what it needs of {unset} with `pack use {name} --option KEY=VALUE`")),
                );
                pack.consent = Some(
                    items
                        .into_iter()
                        .map(|item| Consent {
                            answer: used
                                .answer_in(&item, here.as_ref().filter(|_| *scope == ScopeKey::Global).or(Some(scope))),
                            item,
                        })
                        .collect(),
                );
                pack.wiring = Some(
                    wiring
                        .placements
                        .iter()
                        .filter(|placed| (&placed.scope, &placed.pack) == (scope, name))
                        .cloned()
                        .collect(),
                );
                let steps = wiring
                    .steps
                    .iter()
                    .filter(|step| step.0.as_ref().is_none_or(|own| (own, &step.1) == (scope, name)))
                    .map(|step| step.2.clone());
                report.steps.extend(steps);
            }
            if used.on && used.agents == [FALLBACK] && !used.agents_chosen {
                let has_skills = pack.wiring.iter().flatten().any(|placed| placed.capability.kind == Kind::Skill);
                let outcome = if has_skills { ", so skills went to `.agents/skills`" } else { "" };
                report.steps.push(format!("no agent was detected{outcome}; name yours with `--agent`"));
            }
            report.packs.push(pack);
        }
        report.packs.extend(draft.stored.iter().map(|release| PackReport::of_release(release, None, Standing::Stored)));
        for (scope, release) in &draft.removed {
            let left = draft
                .state
                .uses()
                .filter(|(_, used)| used.release.name == release.name)
                .map(|(scope, _)| scope.to_string());
            let stays = format!("{} stays stored, with its secrets, until `pack gc`", release.name);
            report.steps.extend(draft.keeps_stored.then_some(stays));
            report.packs.push(PackReport {
                uses_left: (!draft.keeps_stored).then(|| left.collect()),
                ..PackReport::of_release(release, scope.as_ref(), Standing::Removed)
            });
        }
        let dropped = draft.dropped_agents.iter().filter(|id| *id != FALLBACK);
        report
            .steps
            .extend(dropped.map(|id| format!("{id} is no longer wired; name it with `--agent` to have it back")));
        let is_new_here = |project: &Project| !self.state().is_ok_and(|state| state.scopes.contains_key(&project.key));
        if draft.moves.is_empty() && draft.here.as_ref().is_some_and(is_new_here) {
            report.steps.extend(
                draft.state.scopes.keys().filter(|key| key.has_vanished()).take(3).map(ScopeKey::advice_if_moved),
            );
        }
        report.steps.extend(self.restart_step(&report));
        let mut seen = std::collections::BTreeSet::new();
        report.steps.retain(|step| seen.insert(step.clone()));

        let unreadable = wiring
            .unreadable
            .iter()
            .map(|found| format!("{}:{}: {}", self.env.show(&found.path), found.fault.line, found.fault.message));
        report.unreadable = unreadable.collect::<std::collections::BTreeSet<_>>().into_iter().collect();
        (report.placements, report.dispatchers) = (wiring.placements, wiring.dispatchers);
        report.silenced.extend(wiring.silenced);
        Ok(report)
    }

    fn restart_step(&self, report: &Report) -> Option<String> {
        let wired = report
            .packs
            .iter()
            .flat_map(|pack| pack.wiring.iter().flatten())
            .filter(|placed| matches!(placed.status, Status::Wired { .. }));
        let ids: std::collections::BTreeSet<_> =
            wired.map(|placed| &placed.agent).filter(|id| *id != FALLBACK).collect();
        let names = text::join(ids.iter().filter_map(|id| Some(&self.agents.get(id).ok()?.name)), ", ");
        let is_changed = report.changes.iter().any(|change| change.action != Action::Keep);
        (is_changed && !names.is_empty()).then(|| format!("restart any open session of {names}"))
    }
}
