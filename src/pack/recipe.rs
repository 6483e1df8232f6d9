//! The choices that turn a source's files into one pack.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Format;

/// How to make a pack of a source's files, where they alone do not say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipe {
    /// The pack's folder in a source that has several.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub folder: String,
    /// The format that `--format` asks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<Format>,
    /// What a marketplace says of the plugin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<Value>,
}

impl Recipe {
    /// The file in which an unsigned pack keeps its recipe, so that the digest covers it.
    pub const FILE: &str = ".pack-import.json";

    /// Whether it leaves everything to the files.
    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }
}
