//! The record of a pack in one scope: its release, agents, options and answers.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::confinement::Confinement;
use super::names::{GivenName, Names};
use super::pins::Pins;
use super::release::Release;
use super::request::Listed;
use super::scope_key::ScopeKey;
use super::trust::Trust;
use crate::manifest::Manifest;
use crate::pack::{Kind, Pack};
use crate::sys::Digest;

/// The option values that the user chose. The others follow the pack's defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Options(pub BTreeMap<String, String>);

impl Options {
    /// What a value means for an option that is on or off.
    pub fn as_switch(value: &str) -> Option<bool> {
        match value.to_ascii_lowercase().as_str() {
            "true" | "on" | "yes" | "1" => Some(true),
            "false" | "off" | "no" | "0" => Some(false),
            _ => None,
        }
    }

    /// The value of each of the manifest's options that has one.
    pub fn all(&self, manifest: &Manifest) -> BTreeMap<String, String> {
        manifest.options.keys().filter_map(|name| Some((name.clone(), self.value(manifest, name)?))).collect()
    }

    /// The value that the user chose, or else the default.
    pub fn value(&self, manifest: &Manifest, name: &str) -> Option<String> {
        self.0.get(name).cloned().or_else(|| manifest.options.get(name)?.default_text())
    }
}

/// A pack in one scope.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Use {
    pub release: Release,
    pub on: bool,
    pub agents: Vec<String>,
    /// Whether `agents` came from `--agent`, and so does not grow with what is detected.
    pub agents_chosen: bool,
    /// The agents' own variables, such as a moved config folder, as they were when it was switched on.
    pub variables: BTreeMap<String, String>,
    pub options: Options,
    /// Yes or no, by the fingerprint of each item that needs consent.
    pub answers: BTreeMap<Digest, bool>,
    /// The answers on verification, for each project, since it runs the project's own code.
    pub checks: BTreeMap<ScopeKey, BTreeMap<Digest, bool>>,
    /// What takes over once its commands have been reviewed.
    pub waiting: Option<Waiting>,
    /// The release before this one. Servers that are running still read its files.
    pub previous: Option<Release>,
    /// Whether it is here only because other packs need it.
    pub is_dependency: bool,
    /// Set if it follows `packs.toml`.
    pub listed: Option<Listed>,
    #[serde(default)]
    pub over_global: OverGlobal,
    /// What other worktrees run in place of `release`.
    #[serde(default)]
    pub versions: Versions,
    /// For each agent that loads it as a plugin, the kinds of capability that go that way.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub by_plugin: BTreeMap<String, BTreeSet<Kind>>,
    /// The agents that have installed the same plugin by themselves, each with the file that says so. They get nothing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub installed_by: BTreeMap<String, String>,
    /// The names that its components are wired under. It is `None` in a use that an older `pack` stored, which stays
    /// wired as it was until it is added or updated again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub names: Option<Names>,
    #[serde(default, skip_serializing_if = "Confinement::is_unset")]
    pub confinement: Confinement,
    /// Whether the current worktree's `packs.toml` leaves the pack out. `turn_to` sets it.
    #[serde(skip)]
    pub is_absent: bool,
}

/// How a project's use relates to the global use of the same name, which it weakens only where the user has said so.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OverGlobal {
    /// The options that the user has not chosen for this project, and that follow the global use where it sets them.
    pub inherited: BTreeSet<String>,
    /// The release whose guards the user has put in place of the global ones. Beside any other, those act too.
    pub replaces_guards: Option<Digest>,
}

/// The releases of a listed pack that a project's worktrees run side by side.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Versions {
    /// The other releases that the project has run. They stay stored and approved until `pack gc`.
    pub kept: Vec<Release>,
    /// The digests of all that it has run. Going back to one is no downgrade.
    pub admitted: BTreeSet<Digest>,
    pub pins: Pins,
}

/// A release or a change of options that has unanswered items, and so does not run yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    pub release: Release,
    /// Whether it is from another publisher, who inherits nothing.
    pub is_stranger: bool,
    pub options: Options,
}

impl Use {
    pub fn name(&self) -> &str {
        &self.release.name
    }

    /// Whether it follows edits to its folder.
    pub fn is_linked(&self) -> bool {
        self.release.request.link
    }

    /// Whether `agent` gets this kind of `pack` in a plugin. A release that an earlier importer read stays as it was.
    pub fn is_by_plugin(&self, agent: &str, kind: Kind, pack: &Pack) -> bool {
        self.by_plugin.get(agent).is_some_and(|kinds| kinds.contains(&kind))
            && (pack.plugin.is_some() || matches!(kind, Kind::Lsp | Kind::Bin))
    }

    /// The name that one of its components was given, if its own was taken.
    pub fn given_name(&self, kind: Kind, declared: &str) -> Option<&GivenName> {
        self.names.as_ref()?.given(kind, declared)
    }

    /// The name under which agents have one of its components.
    pub fn name_of<'a>(&'a self, kind: Kind, declared: &'a str) -> &'a str {
        self.given_name(kind, declared).map_or(declared, |given| &given.name)
    }

    /// The release that runs once nothing awaits review.
    pub fn intended(&self) -> &Release {
        self.waiting.as_ref().map_or(&self.release, |waiting| &waiting.release)
    }

    /// The options that hold once nothing awaits review.
    pub fn intended_options(&self) -> &Options {
        self.waiting.as_ref().map_or(&self.options, |waiting| &waiting.options)
    }

    /// The options that were chosen for this very use.
    pub fn own_options(&self) -> impl Iterator<Item = (&String, &String)> {
        self.options.0.iter().filter(|(name, _)| !self.over_global.inherited.contains(*name))
    }

    /// Every release that this use keeps in the store.
    pub fn releases(&self) -> impl Iterator<Item = &Release> {
        [Some(&self.release), self.waiting.as_ref().map(|waiting| &waiting.release), self.previous.as_ref()]
            .into_iter()
            .flatten()
            .chain(&self.versions.kept)
    }

    /// Whether worktrees may differ in what they run of it.
    pub fn has_versions(&self) -> bool {
        !self.versions.kept.is_empty() || !self.versions.pins.0.is_empty()
    }

    /// Whether it follows the project's lock, and has run these bytes before.
    pub fn has_admitted(&self, digest: Digest) -> bool {
        let is_previous = self.listed.is_some() && self.previous.as_ref().is_some_and(|old| old.digest == digest);
        is_previous || self.versions.admitted.contains(&digest)
    }

    /// The releases that a worktree can run with no command, the newest first.
    pub fn available(&self, trust: &Trust) -> Vec<Digest> {
        let mut releases: Vec<_> = self.versions.kept.iter().chain([&self.release]).collect();
        releases.retain(|release| trust.refuse_revoked(release).is_ok());
        releases.sort_by_key(|release| Reverse((&release.version, release.digest)));
        let digests: Vec<_> = releases.iter().map(|release| release.digest).collect();
        if digests.is_empty() { vec![self.release.digest] } else { digests }
    }

    /// Makes this use look as one worktree sees it: `release` becomes the kept release with the digest `runs`.
    /// With `None`, the pack is absent there.
    pub fn turn_to(&mut self, runs: Option<Digest>) {
        self.is_absent = runs.is_none();
        if let Some(kept) = self.versions.kept.iter_mut().find(|kept| Some(kept.digest) == runs) {
            kept.selection.clone_from(&self.release.selection);
            std::mem::swap(kept, &mut self.release);
        }
    }

    /// Like `turn_to`, on a copy if one is needed.
    pub fn turned_to(&self, runs: Digest) -> Cow<'_, Self> {
        let mut turned = Cow::Borrowed(self);
        if runs != self.release.digest {
            turned.to_mut().turn_to(Some(runs));
        }
        turned
    }

    /// The use as `worktree` was last wired with it. `None` if that leaves it out.
    pub fn as_pinned_in(&self, worktree: &str) -> Option<Cow<'_, Self>> {
        let runs = self.versions.pins.0.get(worktree).map_or(Some(self.release.digest), |pin| pin.runs);
        runs.map(|runs| self.turned_to(runs))
    }
}

impl Versions {
    /// The versions of `earlier`, once `release` has taken its place.
    pub fn after(earlier: &Use, release: &Release) -> Self {
        let mut versions = earlier.versions.clone();
        for old in earlier.previous.iter().chain([&earlier.release]) {
            let is_new = versions.admitted.insert(old.digest) || old.is_same(&earlier.release);
            if is_new && versions.kept.iter().all(|kept| kept.digest != old.digest) {
                versions.kept.push(old.clone());
            }
        }
        versions.kept.retain(|kept| kept.digest != release.digest);
        versions
    }
}
