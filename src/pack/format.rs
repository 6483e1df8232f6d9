//! The formats that a pack can come in, and how a folder says which it is.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::read_text;
use crate::bundle::Tree;
use crate::manifest::{self, Problems};
use crate::sys::json;
use crate::text;

/// In order of preference: where a folder has several, the first loses least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    #[default]
    Pack,
    Claude,
    AgentPlugin,
    Codex,
    Cursor,
    Gemini,
    Aivyx,
    Skills,
}

/// Each format's word, its name for people, and its manifest.
const FORMATS: [(Format, &str, &str, &str); 8] = [
    (Format::Pack, "pack", "a pack", manifest::FILE_NAME),
    (Format::Claude, "claude", "a Claude Code plugin", ".claude-plugin/plugin.json"),
    (Format::AgentPlugin, "agent-plugin", "an Agent Plugin", "plugin.json"),
    (Format::Codex, "codex", "a Codex plugin", ".codex-plugin/plugin.json"),
    (Format::Cursor, "cursor", "a Cursor plugin", ".cursor-plugin/plugin.json"),
    (Format::Gemini, "gemini", "a Gemini CLI extension", "gemini-extension.json"),
    (Format::Aivyx, "aivyx", "an aivyx pack", "manifest.toml"),
    (Format::Skills, "skills", "a folder of skills", ""),
];

impl Format {
    pub fn words() -> impl Iterator<Item = &'static str> {
        FORMATS.iter().map(|(_, word, ..)| *word)
    }

    pub fn title(self) -> &'static str {
        FORMATS[self as usize].2
    }

    pub fn manifest(self) -> &'static str {
        FORMATS[self as usize].3
    }

    /// The folder that `path` is a manifest of, if it is named like one.
    pub fn folder_of_manifest(path: &str) -> Option<&str> {
        let folders = FORMATS.iter().filter(|(format, ..)| *format != Self::Skills).filter_map(|(.., file)| match path
            .strip_suffix(
            file,
        )? {
            "" => Some(""),
            folder => folder.strip_suffix('/'),
        });
        // `.codex-plugin/plugin.json` ends as an Agent Plugin's manifest does.
        folders.min_by_key(|folder| folder.len())
    }

    /// Other programs use two of the file names, so those count only with the right content.
    pub fn is_declared_by(self, text: &str) -> bool {
        match self {
            Self::AgentPlugin => {
                let schema = json::value(text).ok().and_then(|manifest| Some(manifest["$schema"].as_str()?.to_owned()));
                schema.is_some_and(|schema| schema.contains("agent-plugins.org"))
            }
            Self::Aivyx => ["publisher", "products"].iter().any(|key| text.lines().any(|line| line.starts_with(key))),
            _ => true,
        }
    }

    pub fn of_manifest(path: &str, folder: &str) -> Option<Self> {
        let file = path.strip_prefix(folder)?.trim_start_matches('/');
        FORMATS.iter().find(|(.., known)| *known == file).map(|(format, ..)| *format)
    }

    /// Every format that `tree` has a manifest of.
    pub fn all_in(tree: &Tree) -> Vec<Self> {
        let declares = |format: &Self| {
            let text = || read_text(tree, format.manifest(), &mut Problems::default()).ok().flatten();
            tree.get(format.manifest()).is_some() && format.is_declared_by(&text().unwrap_or_default())
        };
        FORMATS.iter().map(|(format, ..)| *format).filter(declares).collect()
    }
}

impl fmt::Display for Format {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(FORMATS[*self as usize].1)
    }
}

impl std::str::FromStr for Format {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let found = FORMATS.iter().find(|(_, word, ..)| [typed, typed.trim_end_matches("-plugin")].contains(word));
        found.map(|(format, ..)| *format).ok_or_else(|| format!("expected one of: {}", text::join(Self::words(), ", ")))
    }
}

/// How to make a pack of a source's files, where they alone do not say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipe {
    /// The pack's folder in a source that has several.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub folder: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<Format>,
    /// What a marketplace says of the plugin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<Value>,
}

impl Recipe {
    /// A recipe goes into the pack under this name, so that the digest covers it.
    pub const FILE: &str = ".pack-import.json";

    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }
}
