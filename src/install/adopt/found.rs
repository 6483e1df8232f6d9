//! What the search comes to.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use crate::import::server_entry::Definition;
use crate::install::originals::Original;
use crate::install::target::Target;
use crate::manifest::Name;
use crate::pack::{Recipe, Selection};
use crate::source::Source;
use crate::state::Request;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Server,
    Skill,
    Plugin,
    /// One of apm's.
    Package,
}

/// One thing that can become a pack, with every place that has it.
pub struct Found {
    /// The name of its pack.
    pub name: Name,
    pub kind: Kind,
    pub target: Target,
    pub agents: BTreeSet<String>,
    pub places: Vec<PathBuf>,
    pub content: Content,
    /// What the pack takes the place of. With none, the agents that have it keep their own.
    pub originals: Vec<Original>,
    /// What the user should know once it is adopted.
    pub notes: Vec<String>,
}

pub enum Content {
    Server(Box<Definition>),
    Folder(Box<Installed>),
}

/// Files that are installed. Their pack is made of those very files, and its updates come from `upstream`.
#[derive(Default)]
pub struct Installed {
    pub folder: PathBuf,
    /// `None` if the folder is its own source.
    pub upstream: Option<Upstream>,
    pub recipe: Recipe,
    pub selection: Selection,
    pub options: Vec<(String, String)>,
}

pub struct Upstream {
    /// Where the files are.
    pub source: Source,
    /// What an update asks for. For a plugin that is its marketplace.
    pub request: Request,
}

impl Upstream {
    pub fn of(source: Source) -> Option<Self> {
        Some(Self { request: Request::of(source.clone()).ok()?, source })
    }
}

/// Something that is left as it is, and why.
#[derive(Debug, Serialize)]
pub struct Left {
    pub name: String,
    pub kind: Kind,
    pub path: PathBuf,
    pub reason: String,
}

impl Found {
    /// Where its updates will come from, if that is elsewhere.
    pub fn source(&self) -> Option<&str> {
        match &self.content {
            Content::Folder(installed) => installed.upstream.as_ref().map(|upstream| &*upstream.request.source),
            Content::Server(_) => None,
        }
    }

    /// The names of the secrets that its credentials become.
    pub fn secret_names(&self) -> Vec<&str> {
        match &self.content {
            Content::Server(definition) => definition.secrets.keys().map(String::as_str).collect(),
            Content::Folder(_) => Vec::new(),
        }
    }

    pub(super) fn has_other_secrets_than(&self, other: &Self) -> bool {
        matches!((&self.content, &other.content), (Content::Server(own), Content::Server(theirs)) if own.secrets != theirs.secrets)
    }

    pub fn left(&self, reason: impl ToString) -> Left {
        let path = self.places.first().cloned().unwrap_or_default();
        Left { name: self.name.to_string(), kind: self.kind, path, reason: reason.to_string() }
    }
}

/// The `#REF` that ends a git source, for the branch or tag that another tool has on record.
pub fn ref_suffix(reference: Option<&str>) -> String {
    reference.map(|reference| format!("#{reference}")).unwrap_or_default()
}
