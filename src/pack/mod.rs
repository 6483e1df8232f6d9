//! The pack model. Every format is imported into it, and nothing after the importer knows the difference.

mod capability;
mod format;
mod grants;
mod prompt;
mod selection;
mod skill;

use std::borrow::Cow;
use std::collections::BTreeMap;

use semver::Version;
use serde::{Deserialize, Serialize};

pub use self::capability::{CHECKS, Capability, CapabilityId, Kind};
pub use self::format::{Format, Recipe};
pub use self::grants::{Grants, inline_commands};
pub use self::prompt::Prompt;
pub use self::selection::Selection;
pub use self::skill::{SKILL_FILE, Skill};
use crate::bundle::Tree;
use crate::error::{Error, Result};
use crate::manifest::{self, Level, Manifest, Name, Problems};
use crate::sys::Digest;
use crate::text;

/// A pack's content.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pack {
    pub name: Name,
    pub version: Version,
    /// The SHA-256 of its `pack.sum`.
    pub digest: Digest,
    pub manifest: Manifest,
    pub skills: Vec<Skill>,
    /// The path of its instructions.
    pub instructions: Option<String>,
    pub reflexes: Vec<Reflex>,
    pub subagents: Vec<Prompt>,
    pub commands: Vec<Prompt>,
    pub tree: Tree,
    pub format: Format,
    /// What its format has and ours cannot carry.
    pub left_out: Vec<LeftOut>,
    /// Texts that the importer has made, each under the path that it stands for.
    pub derived: BTreeMap<String, String>,
    /// What its texts say, and the template that takes its place where they are wired.
    pub placeholders: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    pub name: String,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reflex {
    pub name: Name,
    pub path: String,
    pub with: Option<serde_json::Value>,
}

impl Reflex {
    /// Whether it is JavaScript, and not a rule file.
    pub fn is_script(&self) -> bool {
        !self.path.ends_with(".toml")
    }
}

impl Pack {
    /// A pack with no capabilities yet, and whose digest the importer fills in.
    pub fn new(format: Format, name: Name, version: Version, manifest: Manifest, tree: Tree) -> Self {
        Self {
            name,
            version,
            digest: Digest::of(""),
            manifest,
            skills: Vec::new(),
            instructions: None,
            reflexes: Vec::new(),
            subagents: Vec::new(),
            commands: Vec::new(),
            tree,
            format,
            left_out: Vec::new(),
            derived: BTreeMap::new(),
            placeholders: BTreeMap::new(),
        }
    }

    /// Whether the manifest allows it for this agent.
    pub fn is_for(&self, agent: &str) -> bool {
        self.manifest.agents.as_ref().is_none_or(|ids| ids.iter().any(|id| id == agent))
    }

    /// A text file that the importer has checked.
    pub fn text_of(&self, path: &str) -> Result<String> {
        let text = self
            .derived
            .get(path)
            .cloned()
            .map_or_else(|| read_text(&self.tree, path, &mut Problems::default()), |text| Ok(Some(text)))?;
        text.map(|text| text.replace("\r\n", "\n"))
            .ok_or_else(|| Error::failed(format!("`{path}` of {} cannot be read", self.name)))
    }
}

/// The text of a file that we parse, or `None` with the reason among `problems`.
pub fn read_text(tree: &Tree, path: &str, problems: &mut Problems) -> Result<Option<String>> {
    let Some(file) = tree.get(path) else { return Ok(None) };
    if file.size > manifest::MAX_BYTES {
        problems.add(Level::Error, path, 1, "the file is over the limit of 1 MiB");
        return Ok(None);
    }
    let bytes = file.read()?;
    // Old Macs ended lines with a carriage return alone.
    let with_line_feeds = |text: Cow<'_, str>| if text.contains('\n') { text.into() } else { text.replace('\r', "\n") };
    Ok(text::decode(path, &bytes).map(with_line_feeds).map_err(|error| problems.adopt(Level::Error, path, &error)).ok())
}
