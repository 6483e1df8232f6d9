//! A plan with its tasks, as agent-pack's state file spells them.

use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexMap;
use serde::de::Error as _;
use serde::ser::{Error as _, SerializeMap};
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::{Code, Error, Result};
use crate::files::stored;
use crate::plan::model::{Counts, Plan, Task};
use crate::text;

const SCHEMA_VERSION: u32 = 1;
/// Keys that follow from the rest. They are written for agent-pack, and not read: a merge can leave them wrong.
const DERIVED: [&str; 3] = ["status", "repoRoot", "taskCounts"];

#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub plan: Plan,
    pub tasks: Vec<Task>,
}

impl Serialize for Document {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Value::Object(fields) = serde_json::to_value(&self.plan).map_err(S::Error::custom)? else {
            return Err(S::Error::custom("a plan is an object"));
        };
        let counts = self.counts();
        let after_counts = ["inputSchema", "references"].into_iter().find(|key| fields.contains_key(*key));
        let mut out = serializer.serialize_map(None)?;
        out.serialize_entry("schemaVersion", &SCHEMA_VERSION)?;
        for (key, value) in &fields {
            if Some(key.as_str()) == after_counts {
                out.serialize_entry("taskCounts", &counts)?;
            }
            match key.as_str() {
                "createdAt" => out.serialize_entry("status", &counts.progression())?,
                "references" => out.serialize_entry("tasks", &self.tasks)?,
                _ => {}
            }
            out.serialize_entry(key, value)?;
            if key == "updatedAt" {
                out.serialize_entry("repoRoot", ".")?;
            }
        }
        out.end()
    }
}

impl Document {
    pub fn counts(&self) -> Counts {
        Counts::of(&self.tasks)
    }

    pub fn read(path: &Path, id: &str, bytes: &[u8]) -> Result<Self> {
        let damaged = |line: usize, why: &str| {
            Error::at(Code::InvalidPlan, path.display(), line, why)
                .hint("fix that line, or restore the file from git; it has not been changed")
        };
        let text = text::decode(path.display(), bytes).map_err(|error| error.code(Code::InvalidPlan))?;
        // `part` is the piece of `text` that failed to parse.
        let fault = |part: &str, error: serde_json::Error| {
            let start = text::line_at(&*text, part.as_ptr().addr() - text.as_ptr().addr());
            let message = error.to_string();
            damaged(start + error.line().saturating_sub(1), message.split(" at line ").next().unwrap_or_default())
        };
        let mut fields: IndexMap<String, &RawValue> = serde_json::from_str(&text).map_err(|error| {
            let is_marker = |line: &str| ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|mark| line.starts_with(mark));
            match text.lines().position(is_marker) {
                Some(index) => damaged(index + 1, "the file has merge conflict markers; resolve the conflict"),
                None => fault(&text, error),
            }
        })?;
        match fields.shift_remove("schemaVersion").and_then(|version| version.get().parse().ok()) {
            Some(SCHEMA_VERSION) => {}
            Some(newer) if newer > SCHEMA_VERSION => return Err(stored::newer_format(path, newer, SCHEMA_VERSION)),
            _ => return Err(damaged(1, "`schemaVersion` must be 1")),
        }
        let raw_tasks = fields.shift_remove("tasks").map_or(&text[..0], RawValue::get);
        let tasks = match raw_tasks {
            "" => Err(serde_json::Error::missing_field("tasks")),
            listed => serde_json::from_str(listed),
        };
        let tasks: Vec<Task> = tasks.map_err(|error| fault(raw_tasks, error))?;
        fields.retain(|key, _| !DERIVED.contains(&key.as_str()));
        let plan = read_plan(&fields).map_err(|(part, error)| fault(part.unwrap_or(&text), error))?;

        let document = Self { plan, tasks };
        match document.contradiction(id) {
            Some((name, why)) => {
                Err(damaged(text::line_at(&*text, text.rfind(&format!("\"{name}\"")).unwrap_or(0)), &why))
            }
            None => Ok(document),
        }
    }

    /// What a hand edit or a clean-looking merge can leave: the id at fault, and what is wrong with it.
    fn contradiction(&self, id: &str) -> Option<(&str, String)> {
        if self.plan.id != id {
            return Some((&self.plan.id, format!("the id `{}` is not the file's name", self.plan.id)));
        }
        let mut ids = HashSet::new();
        if let Some(twin) = self.tasks.iter().find(|task| !ids.insert(&task.id)) {
            return Some((&twin.id, format!("two tasks have the id `{}`", twin.id)));
        }
        let unknown = self.tasks.iter().flat_map(|task| &task.depends_on).find(|needed| !ids.contains(needed))?;
        Some((unknown, format!("a task depends on `{unknown}`, which is not in the plan")))
    }
}

/// The error comes with the value that it is in, if it is in one.
fn read_plan<'a>(fields: &IndexMap<String, &'a RawValue>) -> Result<Plan, (Option<&'a str>, serde_json::Error)> {
    let mut current = None;
    let entries = fields.iter().map(|(key, value)| {
        current = Some(value.get());
        (key.as_str(), *value)
    });
    let plan: serde_json::Result<Plan> =
        serde::Deserialize::deserialize(serde::de::value::MapDeserializer::new(entries));
    plan.map_err(|error| (current, error))
}
