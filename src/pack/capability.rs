//! The things that a pack can give an agent.
//!
//! Consent, scanning, selection, wiring and reporting each match `Capability` or `Kind` with no wildcard arm.
//! So a new kind does not compile until each of them has said what it does with it.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use super::{Extra, Npm, Pack, Prompt, Reflex, Skill};
use crate::manifest::{Effect, Hook, LanguageServer, Server, Verification};

/// What a pack's verification is called in reports.
pub const CHECKS: &str = "checks";

/// One part of a pack. The variants are in the order of the report.
#[derive(Clone, Copy, strum::EnumDiscriminants)]
#[strum_discriminants(
    name(Kind),
    doc = "The kind of a capability, as reports, descriptors and `--only` spell it.",
    derive(Hash, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::EnumIter, strum::IntoStaticStr),
    serde(rename_all = "lowercase"),
    strum(serialize_all = "lowercase")
)]
pub enum Capability<'a> {
    Skill(&'a Skill),
    /// An MCP server, with its name.
    Mcp(&'a str, &'a Server),
    /// The path of the text that every session starts with.
    Instructions(&'a str),
    /// Instructions for the paths that match some globs.
    Rule(&'a Prompt),
    Hook(&'a Hook),
    Reflex(&'a Reflex),
    /// One of the permission lists.
    Permission(Effect, &'a [String]),
    Subagent(&'a Prompt),
    Command(&'a Prompt),
    /// A language server, with its name.
    Lsp(&'a str, &'a LanguageServer),
    /// The path of a folder of programs that the model can run by name.
    Bin(&'a str),
    Extra(&'a Extra),
    Verification(&'a Verification),
    /// The path of a crew's roster.
    Roster(&'a str),
    /// The path of a folder of plan templates.
    Catalog(&'a str),
    /// The name of a pack that this one needs.
    Dependency(&'a str),
    /// The npm packages that its programs need.
    Npm(&'a Npm),
}

/// Names a capability within its pack. Approvals are stored under a digest of this, so its JSON must not change.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct CapabilityId {
    pub kind: Kind,
    pub name: String,
}

impl CapabilityId {
    pub fn new(kind: Kind, name: impl fmt::Display) -> Self {
        Self { kind, name: name.to_string() }
    }
}

impl fmt::Display for CapabilityId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.kind, self.name)
    }
}

impl<'a> Capability<'a> {
    pub fn kind(self) -> Kind {
        self.into()
    }

    pub fn name(self) -> Cow<'a, str> {
        match self {
            Self::Skill(skill) => (*skill.name).into(),
            Self::Hook(hook) => hook.label().into(),
            Self::Reflex(reflex) => (*reflex.name).into(),
            Self::Subagent(prompt) | Self::Command(prompt) => (*prompt.name).into(),
            Self::Lsp(name, _) | Self::Bin(name) => name.into(),
            Self::Extra(extra) => (*extra.name).into(),
            Self::Verification(_) => CHECKS.into(),
            Self::Rule(rule) => (*rule.name).into(),
            Self::Permission(effect, _) => <&str>::from(effect).into(),
            Self::Npm(_) => Npm::NAME.into(),
            Self::Mcp(name, _) | Self::Dependency(name) => name.into(),
            Self::Instructions(path) | Self::Roster(path) | Self::Catalog(path) => path.into(),
        }
    }

    pub fn id(self) -> CapabilityId {
        CapabilityId::new(self.kind(), self.name())
    }
}

impl Kind {
    /// Whether it reaches an agent through `pack hook`, and not as a file or a config entry.
    pub fn uses_dispatcher(self) -> bool {
        match self {
            Self::Instructions | Self::Hook | Self::Reflex | Self::Verification => true,
            Self::Rule | Self::Permission => true,
            Self::Npm => false,
            Self::Bin => true,
            Self::Skill | Self::Mcp | Self::Subagent | Self::Command | Self::Lsp | Self::Extra => false,
            Self::Roster | Self::Catalog | Self::Dependency => false,
        }
    }
}

impl Pack {
    /// Everything that the pack offers, in the order of the report.
    pub fn capabilities(&self) -> impl Iterator<Item = Capability<'_>> {
        Kind::iter().flat_map(|kind| self.capabilities_of(kind))
    }

    pub fn capabilities_of(&self, kind: Kind) -> Vec<Capability<'_>> {
        let manifest = &self.manifest;
        match kind {
            Kind::Skill => self.skills.iter().map(Capability::Skill).collect(),
            Kind::Mcp => manifest.mcp.iter().map(|(name, server)| Capability::Mcp(name, server)).collect(),
            Kind::Instructions => self.instructions.iter().map(|path| Capability::Instructions(path)).collect(),
            Kind::Rule => self.rules.iter().map(Capability::Rule).collect(),
            Kind::Permission => {
                let lists = Effect::iter().map(|effect| (effect, manifest.permissions.list(effect)));
                let filled = lists.filter(|(_, list)| !list.is_empty());
                filled.map(|(effect, list)| Capability::Permission(effect, list)).collect()
            }
            Kind::Npm => self.npm.iter().map(Capability::Npm).collect(),
            Kind::Hook => manifest.hooks.iter().map(Capability::Hook).collect(),
            Kind::Reflex => self.reflexes.iter().map(Capability::Reflex).collect(),
            Kind::Subagent => self.subagents.iter().map(Capability::Subagent).collect(),
            Kind::Command => self.commands.iter().map(Capability::Command).collect(),
            Kind::Lsp => manifest.lsp.iter().map(|(name, server)| Capability::Lsp(name, server)).collect(),
            Kind::Bin => manifest.bin.iter().map(|path| Capability::Bin(path)).collect(),
            Kind::Extra => self.extras.iter().map(Capability::Extra).collect(),
            Kind::Verification => {
                let has_commands = |verification: &&Verification| !verification.commands().is_empty();
                manifest.verification.iter().filter(has_commands).map(Capability::Verification).collect()
            }
            Kind::Roster => manifest.roster.iter().map(|path| Capability::Roster(path)).collect(),
            Kind::Catalog => manifest.catalog.iter().map(|path| Capability::Catalog(path)).collect(),
            Kind::Dependency => manifest.dependencies.keys().map(|name| Capability::Dependency(name)).collect(),
        }
    }
}
