//! What a plan gives an agent beside its tasks: references, skills and a contract.

use serde::{Deserialize, Serialize};

/// Where a part of a plan came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub enum Source {
    File { path: String },
    Directory { path: String },
    Glob { path: String },
    Url { url: String },
    Git(GitSource),
}

/// A path in a git repository, pinned to a commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GitSource {
    pub url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested_ref: Option<String>,
    pub resolved_ref: String,
    pub resolved_commit: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The name of the repository's folders in the cache.
    pub repo_hash: String,
}

impl Source {
    pub fn git(&self) -> Option<&GitSource> {
        if let Self::Git(source) = self { Some(source) } else { None }
    }

    pub fn local_path(&mut self) -> Option<&mut String> {
        match self {
            Self::File { path } | Self::Directory { path } | Self::Glob { path } => Some(path),
            Self::Url { .. } | Self::Git(_) => None,
        }
    }
}

/// Something for the agent to read. It has exactly one of `path`, `root_path` and `files`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Reference {
    pub id: String,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub source: Source,
    /// A file or a URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<String>>,
}

impl Reference {
    /// Its paths on this machine. A URL is not one.
    pub fn paths(&mut self) -> impl Iterator<Item = &mut String> {
        let is_local = !matches!(self.source, Source::Url { .. });
        let paths = self.path.iter_mut().chain(&mut self.root_path).chain(self.files.iter_mut().flatten());
        paths.filter(move |_| is_local)
    }
}

/// A `SKILL.md` for the agent to apply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Skill {
    pub id: String,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub source: Source,
    pub path: String,
}

/// What the agent must and must not do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Contract {
    #[serde(rename = "do")]
    pub dos: Vec<String>,
    #[serde(rename = "dont")]
    pub donts: Vec<String>,
}
