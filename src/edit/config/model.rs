//! The descriptions of edits, as journals and receipts store them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The format of a config file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Syntax {
    /// JSON whose reader refuses trailing commas.
    Json,
    /// JSON with comments and trailing commas.
    Jsonc,
    Toml,
    /// A list with one entry a line, such as git's `info/exclude`.
    Lines,
}

/// One edit to the member or list at `keys`. Making it twice is the same as making it once, so recovery can repeat it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Edit {
    /// Adds a member, unless one of that name is there.
    Insert { keys: Vec<String>, value: Value },
    /// Sets a member. Of an object, it keeps the fields that neither `value` nor `dropped` names.
    Update { keys: Vec<String>, value: Value, dropped: Vec<String> },
    /// Takes a member out, if it is still `value`.
    Remove { keys: Vec<String>, value: Value },
    /// Gives a member that is still `value` the name `to`, in place of any that has it.
    Rename { keys: Vec<String>, value: Value, to: String },
    /// Adds an element to the end of a list, unless an equal one is there.
    #[serde(rename = "append")]
    AppendElement { keys: Vec<String>, value: Value },
    /// Puts `value` in the place of the element `old`.
    #[serde(rename = "swap")]
    ReplaceElement { keys: Vec<String>, old: Value, value: Value },
    /// Takes the first element that equals `value` out of a list.
    #[serde(rename = "withdraw")]
    RemoveElement { keys: Vec<String>, value: Value },
}

impl Edit {
    pub fn keys(&self) -> &[String] {
        let (Self::Insert { keys, .. }
        | Self::Update { keys, .. }
        | Self::Remove { keys, .. }
        | Self::Rename { keys, .. }
        | Self::AppendElement { keys, .. }
        | Self::ReplaceElement { keys, .. }
        | Self::RemoveElement { keys, .. }) = self;
        keys
    }

    /// The value that this edit takes out of the file, if it is a removal.
    pub fn removed_value(&self) -> Option<&Value> {
        match self {
            Self::Remove { value, .. } | Self::RemoveElement { value, .. } => Some(value),
            _ => None,
        }
    }
}

/// What we added to a file besides our entries, so that it can go with the last of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scaffolding {
    /// Whether we made the file itself.
    pub created: bool,
    /// The text appended to a JSON file that held no value.
    pub(super) root: Option<String>,
    /// The objects and lists made on the way to an entry.
    pub(super) parents: Vec<Vec<String>>,
    /// The white space inside each empty one-line object or list that we spread over lines.
    pub(super) tails: Vec<(Vec<String>, String)>,
}

impl Scaffolding {
    /// For a file whose record is lost: all that is empty once our entries have gone is taken to have been ours.
    /// `seed` is what the file would have started from, and `parents` the deepest objects and lists that hold them.
    pub fn assumed<'a>(syntax: Syntax, seed: &Value, parents: impl Iterator<Item = &'a [String]>) -> Self {
        let all: BTreeSet<_> = parents.flat_map(|keys| (1..=keys.len()).map(|end| keys[..end].to_vec())).collect();
        let root = matches!(syntax, Syntax::Json | Syntax::Jsonc).then(|| format!("{seed}\n"));
        Self { created: true, root, parents: all.into_iter().collect(), tails: Vec::new() }
    }
}

/// The keys of the member `name` of the object at `parent`.
pub fn member_keys(parent: &[String], name: &str) -> Vec<String> {
    [parent, &[name.to_owned()]].concat()
}
