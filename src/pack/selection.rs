//! `--only` and `--skip`: the components of a pack that the user wants.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use super::{CHECKS, Kind, LeftOut, Npm, Pack};
use crate::error::{Code, Error, Result};
use crate::manifest::Effect;
use crate::text;

/// How many components an error lists.
const MAX_LISTED: usize = 30;

/// A choice among a pack's components.
///
/// Each pattern is a kind, such as `hooks`, or a kind and a name, such as `skill:pdf`. A name may hold `*`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skip: Vec<String>,
}

/// The kind that a pattern's first word names, in the singular or the plural.
fn kind_of(word: &str) -> Option<Kind> {
    let word = match word {
        "server" | "servers" => "mcp",
        "agent" | "agents" => "subagent",
        "reflexes" => "reflex",
        other => other,
    };
    let is_named = |kind: &Kind| [Some(word), word.strip_suffix('s')].contains(&Some(kind.into()));
    Kind::iter().filter(|kind| *kind != Kind::Dependency).find(is_named)
}

fn matches(pattern: &str, kind: Kind, name: &str) -> bool {
    let (word, wanted) = pattern.split_once(':').unwrap_or((pattern, "*"));
    pattern == "all" || (kind_of(word) == Some(kind) && (wanted == "*" || text::is_like(name, wanted)))
}

impl Selection {
    /// Whether it leaves nothing out.
    pub fn is_all(&self) -> bool {
        *self == Self::default()
    }

    /// The selection that the flags give. `--only all` clears an earlier `--only`.
    pub fn new(mut only: Vec<String>, skip: Vec<String>) -> Self {
        only.retain(|pattern| pattern != "all");
        Self { only, skip }
    }

    /// Fails on a pattern that matches nothing in any of `packs`, which is probably a typo.
    pub fn check<'a>(&self, packs: impl Iterator<Item = &'a Pack>) -> Result<()> {
        if self.is_all() {
            return Ok(());
        }
        let mut components = Vec::new();
        for mut pack in packs.cloned() {
            pack.retain(|kind, name| {
                components.push((kind, name.to_owned()));
                true
            });
        }
        // To skip a kind that a pack does not have yet is a fair precaution.
        let skipped = self.skip.iter().filter(|pattern| kind_of(pattern).is_none());
        let matches_nothing = |pattern: &&String| !components.iter().any(|(kind, name)| matches(pattern, *kind, name));
        let Some(pattern) = self.only.iter().chain(skipped).find(matches_nothing) else { return Ok(()) };
        let known = components.iter().take(MAX_LISTED).map(|(kind, name)| format!("{kind}:{name}"));
        Err(Error::new(Code::Usage, format!("`{pattern}` matches no component"))
            .hint(format!("there are: {}", text::join(known, ", "))))
    }

    /// `pack` with only the chosen components.
    pub fn of(&self, pack: &Arc<Pack>) -> Arc<Pack> {
        let mut chosen = Arc::clone(pack);
        if !self.is_all() || pack.skills.iter().any(|skill| skill.is_internal) {
            self.apply(Arc::make_mut(&mut chosen));
        }
        chosen
    }

    /// Removes the components that are not chosen.
    pub fn apply(&self, pack: &mut Pack) {
        let is_named = |name: &str| {
            let mut patterns = self.only.iter().filter_map(|pattern| pattern.split_once(':'));
            patterns.any(|(word, wanted)| kind_of(word) == Some(Kind::Skill) && wanted == name)
        };
        let internal = pack.skills.extract_if(.., |skill| skill.is_internal && !is_named(&skill.name));
        pack.left_out.extend(internal.map(|skill| LeftOut {
            name: format!("skill {}", skill.name),
            reason: format!("it is marked as internal; `--only skills,skill:{}` takes it too", skill.name),
        }));
        if !self.is_all() {
            let any =
                |patterns: &[String], kind, name: &str| patterns.iter().any(|pattern| matches(pattern, kind, name));
            pack.retain(|kind, name| {
                // The chosen programs may need their packages.
                let is_chosen = self.only.is_empty() || kind == Kind::Npm || any(&self.only, kind, name);
                is_chosen && !any(&self.skip, kind, name)
            });
        }
    }
}

impl Pack {
    /// Keeps the components that `is_wanted`, which is given each one's kind and name. A hook is named by its event.
    pub fn retain(&mut self, mut is_wanted: impl FnMut(Kind, &str) -> bool) {
        self.retain_dyn(&mut is_wanted);
    }

    fn retain_dyn(&mut self, is_wanted: &mut dyn FnMut(Kind, &str) -> bool) {
        let manifest = &mut self.manifest;
        for kind in Kind::iter() {
            match kind {
                Kind::Skill => self.skills.retain(|skill| is_wanted(kind, &skill.name)),
                Kind::Mcp => manifest.mcp.retain(|name, _| is_wanted(kind, name)),
                Kind::Instructions => _ = self.instructions.take_if(|path| !is_wanted(kind, path)),
                Kind::Hook => manifest.hooks.retain(|hook| is_wanted(kind, hook.event_name())),
                Kind::Rule => self.rules.retain(|rule| is_wanted(kind, &rule.name)),
                Kind::Permission => {
                    for effect in Effect::iter() {
                        let list = manifest.permissions.list_mut(effect);
                        if !list.is_empty() && !is_wanted(kind, effect.into()) {
                            list.clear();
                        }
                    }
                }
                Kind::Npm => _ = self.npm.take_if(|_| !is_wanted(kind, Npm::NAME)),
                Kind::Reflex => self.reflexes.retain(|reflex| is_wanted(kind, &reflex.name)),
                Kind::Subagent => self.subagents.retain(|subagent| is_wanted(kind, &subagent.name)),
                Kind::Command => self.commands.retain(|command| is_wanted(kind, &command.name)),
                Kind::Lsp => manifest.lsp.retain(|name, _| is_wanted(kind, name)),
                Kind::Bin => _ = manifest.bin.take_if(|path| !is_wanted(kind, path)),
                Kind::Extra => self.extras.retain(|extra| is_wanted(kind, &extra.name)),
                Kind::Verification => _ = manifest.verification.take_if(|_| !is_wanted(kind, CHECKS)),
                Kind::Roster => _ = manifest.roster.take_if(|path| !is_wanted(kind, path)),
                Kind::Catalog => _ = manifest.catalog.take_if(|path| !is_wanted(kind, path)),
                // The chosen components may need it.
                Kind::Dependency => {}
            }
        }
    }
}
