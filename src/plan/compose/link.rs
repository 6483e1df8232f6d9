//! Turning tasks as manifests write them into a plan's tasks: their ids, conditions and dependencies.

use std::collections::HashMap;

use serde_json::Value;

use super::manifest::ManifestTask;
use super::yaml::Position;
use crate::error::{Code, Error, Result};
use crate::plan::model::{Activation, Condition, Input, InputKind, Plan, Task, id_after};
use crate::plan::rules::{graph, inputs};
use crate::sys::json;

/// The plan's ids of the tasks that have each manifest id.
type Ids = HashMap<String, Vec<String>>;

/// Numbers the tasks, locks those whose conditions do not hold, and resolves their dependencies.
pub fn link_tasks(plan: &Plan, mut written: Vec<ManifestTask>) -> Result<Vec<Task>> {
    let mut ids = Ids::new();
    for (number, ManifestTask { task, .. }) in (0..).zip(&mut written) {
        task.id = id_after('t', number);
        if let Some(source_id) = &task.source_id {
            ids.entry(source_id.clone()).or_default().push(task.id.clone());
        }
    }
    let (mut tasks, mut positions) = (Vec::new(), Vec::new());
    for ManifestTask { mut task, when_at, tests_at, depends_at, parent_at, .. } in written {
        if let Some((when, position)) = task.when.as_mut().zip(when_at) {
            check_condition(plan, when, &position, &tests_at)?;
            task.activation = Activation::Locked;
            inputs::unlock(plan, &mut task, plan.created_at);
        }
        if let Some(position) = &depends_at {
            task.depends_on = resolve_dependencies(&task.depends_on, &ids, position)?;
        }
        if let Some(position) = &parent_at {
            task.parent = resolve_dependencies(task.parent.as_slice(), &ids, position)?.pop();
        }
        tasks.push(task);
        positions.push(depends_at.or(parent_at));
    }
    refuse_cycle(&tasks, &positions)?;
    Ok(tasks)
}

/// Checks that a condition tests only declared inputs, and gives its values their types.
fn check_condition(plan: &Plan, when: &mut Condition, position: &Position, tests_at: &[Position]) -> Result<()> {
    for name in when.names() {
        plan.input(name).map_err(|error| position.locate(error))?;
    }
    if let Condition::All(tests) = when {
        for ((name, test), position) in tests.iter_mut().zip(tests_at) {
            coerce_test(plan.input(name)?, test, position)?;
        }
    }
    Ok(())
}

/// Gives a test's values the type of their input. A value that the input can never have is an error.
fn coerce_test(input: &Input, test: &mut Value, position: &Position) -> Result<()> {
    let values = match test {
        Value::Null => Vec::new(),
        Value::Object(any) => any.values_mut().filter_map(Value::as_array_mut).flatten().collect(),
        one => vec![one],
    };
    for value in values {
        if matches!(input.kind, InputKind::String | InputKind::Enum) && !value.is_string() {
            return Err(position.fault("must be a string").hint("put it in quotes"));
        }
        let typed = json::as_text(value);
        *value =
            input.parse(&typed).map_err(|rule| position.fault(&format!("can never be `{typed}`; it must {rule}")))?;
    }
    Ok(())
}

/// The plan's ids for these manifest ids, each once.
fn resolve_dependencies(source_ids: &[String], ids: &Ids, position: &Position) -> Result<Vec<String>> {
    let mut resolved = Vec::new();
    for source_id in source_ids {
        match ids.get(source_id).map(Vec::as_slice) {
            Some([id]) if resolved.contains(id) => {}
            Some([id]) => resolved.push(id.clone()),
            Some(_) => return Err(position.fault(&format!("several tasks have the id `{source_id}`"))),
            None => return Err(position.fault(&format!("no task has the id `{source_id}`"))),
        }
    }
    Ok(resolved)
}

/// `positions` has where each task's `dependsOn` is written. The error names tasks as their manifests do.
fn refuse_cycle(tasks: &[Task], positions: &[Option<Position>]) -> Result<()> {
    let Some((index, cycle)) = graph::cycles(tasks, 1).pop() else { return Ok(()) };
    let source_id = |id: &String| tasks.iter().find(|task| task.id == *id).and_then(|task| task.source_id.clone());
    let cycle: Vec<_> = graph::abridge(&cycle).iter().map(|id| source_id(id).unwrap_or_else(|| id.clone())).collect();
    let error = Error::new(Code::Cycle, format!("this is a dependency cycle: {}", graph::spell(&cycle)));
    Err(match &positions[index] {
        Some(position) => position.locate(error),
        None => error,
    })
}
