//! `--only` and `--skip`: the components of a pack that the user wants.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Pack;
use crate::error::{Code, Error, Result};
use crate::text;

const KINDS: [&str; 10] =
    ["skill", "mcp", "instructions", "hook", "reflex", "subagent", "command", "verification", "roster", "catalog"];

/// Each pattern is a kind, such as `hooks`, or a kind and a name, such as `skill:pdf`. A name may hold `*`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skip: Vec<String>,
}

fn kind_of(word: &str) -> Option<&'static str> {
    let word = match word {
        "server" | "servers" => "mcp",
        "agent" | "agents" => "subagent",
        "reflexes" => "reflex",
        other => other,
    };
    KINDS.into_iter().find(|kind| word == *kind || word.strip_suffix('s') == Some(kind))
}

fn matches(pattern: &str, kind: &str, name: &str) -> bool {
    let (word, wanted) = pattern.split_once(':').unwrap_or((pattern, "*"));
    pattern == "all" || (kind_of(word) == Some(kind) && (wanted == "*" || text::is_like(name, wanted)))
}

impl Selection {
    pub fn is_all(&self) -> bool {
        *self == Self::default()
    }

    /// `--only all` is how a choice is taken back.
    pub fn new(mut only: Vec<String>, skip: Vec<String>) -> Self {
        only.retain(|pattern| pattern != "all");
        Self { only, skip }
    }

    /// Fails on a pattern that matches nothing in any of `packs`, as a slip would.
    pub fn check<'a>(&self, packs: impl Iterator<Item = &'a Pack>) -> Result<()> {
        let mut components = Vec::new();
        for mut pack in packs.filter(|_| !self.is_all()).cloned() {
            pack.retain(|kind, name| {
                components.push((kind, name.to_owned()));
                true
            });
        }
        // To skip a kind that a pack does not have yet is a fair precaution.
        let skipped = self.skip.iter().filter(|pattern| kind_of(pattern).is_none());
        let is_idle = |pattern: &&String| !components.iter().any(|(kind, name)| matches(pattern, kind, name));
        let Some(idle) = self.only.iter().chain(skipped).find(is_idle) else { return Ok(()) };
        let known = components.iter().take(30).map(|(kind, name)| format!("{kind}:{name}"));
        Err(Error::new(Code::Usage, format!("`{idle}` matches no component"))
            .hint(format!("there are: {}", text::join(known, ", "))))
    }

    /// `pack` with only the chosen components.
    pub fn of(&self, pack: &Arc<Pack>) -> Arc<Pack> {
        let mut chosen = Arc::clone(pack);
        if !self.is_all() {
            self.apply(Arc::make_mut(&mut chosen));
        }
        chosen
    }

    pub fn apply(&self, pack: &mut Pack) {
        if !self.is_all() {
            let any =
                |patterns: &[String], kind, name: &str| patterns.iter().any(|pattern| matches(pattern, kind, name));
            pack.retain(|kind, name| {
                (self.only.is_empty() || any(&self.only, kind, name)) && !any(&self.skip, kind, name)
            });
        }
    }
}

impl Pack {
    /// A hook goes by its event.
    fn retain(&mut self, mut is_wanted: impl FnMut(&'static str, &str) -> bool) {
        let manifest = &mut self.manifest;
        self.skills.retain(|skill| is_wanted("skill", &skill.name));
        manifest.mcp.retain(|name, _| is_wanted("mcp", name));
        self.instructions.take_if(|path| !is_wanted("instructions", path));
        manifest.hooks.retain(|hook| is_wanted("hook", &format!("{:?}", hook.event)));
        self.reflexes.retain(|reflex| is_wanted("reflex", &reflex.name));
        self.subagents.retain(|subagent| is_wanted("subagent", &subagent.name));
        self.commands.retain(|command| is_wanted("command", &command.name));
        manifest.verification.take_if(|_| !is_wanted("verification", "checks"));
        manifest.roster.take_if(|path| !is_wanted("roster", path));
        manifest.catalog.take_if(|path| !is_wanted("catalog", path));
    }
}
