//! The tools that one server has offered in one scope, and those of them that the user has accepted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::Result;
use crate::files::lock::Lock;
use crate::files::{self, stored::Stored};
use crate::state::{ScopeKey, Store, ToolRules};
use crate::sys::Dirs;

/// The name under which the server's own instructions are kept among its tools.
pub const INSTRUCTIONS: &str = "(instructions)";
/// How many unaccepted tools are kept. Any further one is withheld all the same, if the server is pinned.
const MAX_UNACCEPTED: usize = 5000;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolRecord {
    /// Whether a list has been seen. The first one is accepted as it is.
    pub has_baseline: bool,
    /// Each tool's whole definition, by its name.
    pub accepted: BTreeMap<String, Value>,
    /// The definitions that were last offered, where those differ.
    pub unaccepted: BTreeMap<String, Value>,
    /// The tools that a whole list has ceased to have.
    pub absent: BTreeSet<String>,
    /// Those whose absence the user has seen. A server may offer a tool to some agents only.
    pub optional: BTreeSet<String>,
    /// The last whole list for each kind of client, by the client's capabilities.
    listed_for: BTreeMap<String, BTreeSet<String>>,
}

impl Stored for ToolRecord {
    const FORMAT: u32 = 1;
    const REPAIR: &'static str = "`pack mcp tools PACK/SERVER --accept` starts it afresh";
}

impl ToolRecord {
    pub fn path(dirs: &Dirs, scope: &ScopeKey, pack: &str, server: &str) -> PathBuf {
        Store::tools_folder(dirs, pack).join(format!("{}.{server}.json", scope.id()))
    }

    /// The record at `path`, which is empty if there is none.
    pub fn load(path: &Path) -> Result<Self> {
        Ok(Self::read(path)?.unwrap_or_default())
    }

    /// Changes the record at `path`, under its lock.
    pub fn update(path: &Path, change: impl FnOnce(&mut Self)) -> Result<Self> {
        let _lock = Lock::acquire(&path.with_extension("lock"), || {})?;
        let before = Self::load(path)?;
        let mut record = before.clone();
        change(&mut record);
        if record != before {
            files::replace_privately(path, record.to_bytes()?)?;
        }
        Ok(record)
    }

    /// Notes that the server offers `definition`. As part of the baseline, it is accepted.
    pub fn see(&mut self, name: &str, definition: &Value, is_baseline: bool) {
        self.absent.remove(name);
        if is_baseline {
            self.accepted.insert(name.to_owned(), definition.clone());
        }
        if self.accepted.get(name) == Some(definition) {
            self.unaccepted.remove(name);
        } else if self.unaccepted.len() < MAX_UNACCEPTED || self.accepted.contains_key(name) {
            self.unaccepted.insert(name.to_owned(), definition.clone());
        }
    }

    /// Notes that a whole list for `client` had only the tools `listed`. A tool counts as absent only if the same kind
    /// of client was offered it before.
    pub fn see_end(&mut self, client: &str, listed: &BTreeSet<String>) {
        let earlier = self.listed_for.insert(client.to_owned(), listed.clone()).unwrap_or_default();
        self.absent.extend(earlier.difference(listed).cloned());
    }

    /// Accepts each change to a tool that `is_meant`.
    pub fn accept(&mut self, is_meant: impl Fn(&str) -> bool) {
        self.accepted.extend(self.unaccepted.extract_if(.., |name, _| is_meant(name)));
        self.optional.extend(self.absent.iter().filter(|name| is_meant(name)).cloned());
    }

    /// Whether the tool is as the user accepted it.
    pub fn is_accepted(&self, name: &str) -> bool {
        self.accepted.contains_key(name) && !self.unaccepted.contains_key(name)
    }

    /// Whether agents get the tool under `rules`.
    pub fn is_offered(&self, name: &str, rules: &ToolRules) -> bool {
        rules.denier(name).is_none() && (!rules.is_pinned() || self.is_accepted(name))
    }

    /// What the server last said about how to use it.
    pub fn instructions(&self) -> &str {
        let said = self.unaccepted.get(INSTRUCTIONS).or(self.accepted.get(INSTRUCTIONS));
        said.and_then(Value::as_str).unwrap_or_default()
    }

    /// The tools as they were last listed.
    pub fn tools(&self) -> BTreeMap<&str, &Value> {
        let all = self.accepted.iter().chain(&self.unaccepted).map(|(name, tool)| (name.as_str(), tool));
        all.filter(|(name, _)| !self.absent.contains(*name) && *name != INSTRUCTIONS).collect()
    }
}
