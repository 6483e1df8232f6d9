//! The YAML files that plans are made from: manifests, and task, agent and reference files.

use std::num::NonZeroU32;

use serde_json::{Value, json};

use super::yaml::{Field, File, Position};
use crate::error::{Error, Result};
use crate::plan::model::{Condition, Contract, Input, InputKind, Profile, Task};
use crate::plan::{CliFlavor, rules};
use crate::sys::json;
use crate::sys::words::Word;
use crate::text;

/// The fields of a task in agent-pack.
const TASK_FIELDS: &[&str] = &["id", "title", "category", "body", "doneWhen", "when"];
/// Those that only `pack` has.
const OWN_TASK_FIELDS: &[&str] = &["priority", "dependsOn", "parent", "labels"];

/// A manifest as it is written, with its refs not yet followed.
#[derive(Default)]
pub struct Manifest {
    pub name: Option<String>,
    pub instructions: Option<String>,
    pub inputs: Vec<ManifestInput>,
    pub tasks: Vec<Listed<ManifestTask>>,
    pub references: Vec<ManifestRef>,
    pub skills: Vec<ManifestRef>,
    pub agents: Vec<Listed<(Position, Profile)>>,
    pub contract: Option<Contract>,
}

/// An input's declaration, and where it is written.
pub struct ManifestInput {
    pub position: Position,
    pub name: String,
    pub input: Input,
}

/// An item of a manifest's list: a ref to a file, or the thing itself.
pub enum Listed<T> {
    Ref(Position, String),
    Inline(Box<T>),
}

/// A task as it is written. Its `depends_on` and `parent` hold manifest ids.
pub struct ManifestTask {
    pub task: Task,
    pub when_at: Option<Position>,
    /// Where each entry of a `when` that is a map is.
    pub tests_at: Vec<Position>,
    pub depends_at: Option<Position>,
    pub parent_at: Option<Position>,
    pub has_priority: bool,
}

/// A ref as it is written: a catalog name, a path, a glob, a URL or a git source.
#[derive(Clone, Default)]
pub struct ManifestRef {
    pub position: Option<Position>,
    pub target: String,
    pub name: Option<String>,
    pub description: Option<String>,
}

impl From<Task> for ManifestTask {
    fn from(task: Task) -> Self {
        Self { task, when_at: None, tests_at: Vec::new(), depends_at: None, parent_at: None, has_priority: false }
    }
}

impl ManifestRef {
    /// A ref that was given on the command line.
    pub fn to(target: &str) -> Self {
        Self { target: target.to_owned(), ..Self::default() }
    }

    /// Puts the ref's position, if it has one, in front of `error`.
    pub fn locate(&self, error: Error) -> Error {
        match &self.position {
            Some(position) => position.locate(error),
            None => error,
        }
    }
}

/// Reads the kinds of file.
pub struct Reader {
    /// Whether tasks may have the fields that only `pack` has.
    has_own_fields: bool,
}

impl Reader {
    pub fn of(flavor: CliFlavor) -> Self {
        Self { has_own_fields: flavor == CliFlavor::Pack }
    }

    pub fn manifest(&self, file: &File<'_>) -> Result<Manifest> {
        let known =
            ["schemaVersion", "name", "instructions", "inputs", "tasks", "references", "skills", "agents", "contract"];
        let top = file.top().object(&known)?;
        if let Some(version) =
            top.get("schemaVersion").filter(|version| !version.scalar().is_ok_and(|value| *value == 1))
        {
            return Err(version.position.fault("must be 1"));
        }
        let inputs = top.optional("inputs", Field::entries)?.unwrap_or_default();
        Ok(Manifest {
            name: top.optional("name", Field::text)?,
            instructions: top.optional("instructions", Field::any_text)?,
            inputs: inputs.iter().map(|(name, field)| input(name, field)).collect::<Result<_>>()?,
            tasks: top.each("tasks", |field| listed(field, |field| self.task(field)))?,
            references: top.each("references", listed_ref)?,
            skills: top.each("skills", listed_ref)?,
            agents: top.each("agents", |field| listed(field, profile))?,
            contract: top.optional("contract", contract)?,
        })
    }

    pub fn tasks(&self, file: &File<'_>) -> Result<Vec<ManifestTask>> {
        one_or_many(file, "tasks", |field| self.task(field))
    }

    pub fn profiles(file: &File<'_>) -> Result<Vec<(Position, Profile)>> {
        one_or_many(file, "agents", profile)
    }

    /// A catalog's reference file, which stands for another ref.
    pub fn alias(file: &File<'_>) -> Result<ManifestRef> {
        listed_ref(&file.top())
    }

    fn task(&self, field: &Field<'_>) -> Result<ManifestTask> {
        let own = if self.has_own_fields { OWN_TASK_FIELDS } else { &[] };
        let fields = field.object(&[TASK_FIELDS, own].concat())?;
        let source_id = fields.optional("id", Field::text)?;
        let title = fields.optional("title", Field::text)?.or(source_id.clone());
        let whole =
            |field: &Field<'_>| field.scalar()?.as_i64().ok_or_else(|| field.position.fault("must be a whole number"));
        let task = Task {
            source_id,
            category: fields.optional("category", Field::text)?,
            body: fields.optional("body", Field::any_text)?.filter(|body| !body.trim().is_empty()),
            done_when: fields.each("doneWhen", Field::text)?,
            when: fields.optional("when", condition)?,
            priority: fields.optional("priority", whole)?.unwrap_or(0),
            depends_on: fields.each("dependsOn", Field::text)?,
            parent: fields.optional("parent", Field::text)?,
            labels: fields.each("labels", Field::text)?,
            ..Task::new(title.ok_or_else(|| field.position.fault("a task must have an `id` or a `title`"))?.trim())
        };
        let position = |key| fields.get(key).map(|field| field.position.clone());
        let tests = fields.get("when").and_then(|when| when.entries().ok()).unwrap_or_default();
        let tests_at = tests.into_iter().map(|(_, test)| test.position).collect();
        let [when_at, depends_at, parent_at] = ["when", "dependsOn", "parent"].map(position);
        Ok(ManifestTask {
            task,
            when_at,
            tests_at,
            depends_at,
            parent_at,
            has_priority: fields.get("priority").is_some(),
        })
    }
}

fn listed<T>(field: &Field<'_>, inline: impl FnOnce(&Field<'_>) -> Result<T>) -> Result<Listed<T>> {
    Ok(if field.is_map() {
        Listed::Inline(inline(field)?.into())
    } else {
        Listed::Ref(field.position.clone(), field.text()?)
    })
}

/// Reads a file that holds one object, a list of them, or such a list under the key `wrapper`.
fn one_or_many<T>(file: &File<'_>, wrapper: &str, read: impl Fn(&Field<'_>) -> Result<T>) -> Result<Vec<T>> {
    let top = file.top();
    if top.is_list() {
        top.items()?.iter().map(read).collect()
    } else if top.is_null() || top.entries()?.iter().any(|(key, _)| *key == wrapper) {
        top.object(&[wrapper])?.each(wrapper, read)
    } else {
        Ok(vec![read(&top)?])
    }
}

fn listed_ref(field: &Field<'_>) -> Result<ManifestRef> {
    let position = Some(field.position.clone());
    if !field.is_map() {
        return Ok(ManifestRef { position, target: field.text()?, ..ManifestRef::default() });
    }
    let fields = field.object(&["name", "description", "ref"])?;
    Ok(ManifestRef {
        position,
        target: fields.required("ref")?,
        name: fields.optional("name", Field::text)?,
        description: fields.optional("description", Field::text)?,
    })
}

fn profile(field: &Field<'_>) -> Result<(Position, Profile)> {
    let fields = field.object(&["name", "command", "args", "timeoutSec", "maxAttempts"])?;
    let positive = |field: &Field<'_>| {
        let number = field.scalar()?.as_u64().and_then(|number| NonZeroU32::new(number.try_into().ok()?));
        number.ok_or_else(|| field.position.fault("must be a positive integer"))
    };
    let profile = Profile {
        name: fields.required("name")?,
        command: fields.required("command")?,
        args: fields.each("args", Field::any_text)?,
        timeout_sec: fields.optional("timeoutSec", positive)?,
        max_attempts: fields.optional("maxAttempts", positive)?,
        source: None,
    };
    if let Some((key, error)) = rules::profile::defect(&profile) {
        return Err(fields.get(key).unwrap_or(field).position.locate(error));
    }
    Ok((field.position.clone(), profile))
}

fn contract(field: &Field<'_>) -> Result<Contract> {
    let fields = field.object(&["do", "dont"])?;
    let contract = Contract { dos: fields.each("do", Field::text)?, donts: fields.each("dont", Field::text)? };
    let empty = || field.position.fault("must have at least one `do` or `dont` entry");
    Some(contract).filter(|contract| *contract != Contract::default()).ok_or_else(empty)
}

fn input(name: &str, field: &Field<'_>) -> Result<ManifestInput> {
    if !Input::is_name(name) {
        let rule = "start it with a letter or `_`, and use only letters, digits, `_` and `-`";
        return Err(field.position.fault("invalid input name").hint(rule));
    }
    let fields = field.object(&["type", "required", "description", "default", "values"])?;
    let kind = |field: &Field<'_>| {
        let unknown = || field.position.fault(&format!("must be one of: {}", text::join(InputKind::words(), ", ")));
        InputKind::from_word(&field.text()?).ok_or_else(unknown)
    };
    let switch =
        |field: &Field<'_>| field.scalar()?.as_bool().ok_or_else(|| field.position.fault("must be true or false"));
    let mut input = Input {
        kind: fields.optional("type", kind)?.unwrap_or(InputKind::String),
        required: fields.optional("required", switch)?.unwrap_or(false),
        description: fields.optional("description", Field::text)?,
        values: fields.each("values", Field::text)?,
        default: None,
    };
    match (input.kind == InputKind::Enum, fields.get("values")) {
        (true, _) if input.values.is_empty() => return Err(field.position.fault("an enum must list its `values`")),
        (false, Some(values)) => return Err(values.position.fault("is only for an input with `type: enum`")),
        _ => {}
    }
    input.default = fields.optional("default", |field| {
        let is_text = matches!(input.kind, InputKind::String | InputKind::Enum);
        let typed = if is_text { field.any_text()? } else { json::as_text(field.scalar()?) };
        input.parse(&typed).map_err(|rule| field.position.fault(&format!("must {rule}")))
    })?;
    Ok(ManifestInput { position: field.position.clone(), name: name.to_owned(), input })
}

fn condition(field: &Field<'_>) -> Result<Condition> {
    if !field.is_map() {
        return field.text().map(Condition::IsSet);
    }
    let test = |field: &Field<'_>| {
        if field.is_null() {
            return Ok(Value::Null);
        } else if field.is_list() {
            return Err(field
                .position
                .fault("must be one value")
                .hint("for any of several, write `in: [a, b]` under it"));
        } else if !field.is_map() {
            return field.scalar().cloned();
        }
        let choices = field.object(&["in"])?.each("in", |choice| choice.scalar().cloned())?;
        if choices.is_empty() {
            Err(field.position.fault("`in` must list a value"))
        } else {
            Ok(json!({ "in": choices }))
        }
    };
    let tests = field.entries()?.into_iter().map(|(name, field)| Ok((name.to_owned(), test(&field)?)));
    tests.collect::<Result<_>>().map(Condition::All)
}
