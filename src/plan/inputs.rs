//! Setting a plan's inputs, and unlocking the tasks that wait on them.

use serde_json::json;

use super::model::{Activation, Input, Plan, Provenance, Setter, Task, Time};
use super::{Handle, Overview, Workspace};
use crate::error::{Code, Error, Result};
use crate::text;

impl Plan {
    pub fn input(&self, name: &str) -> Result<&Input> {
        self.input_schema.get(name).ok_or_else(|| {
            let hint = match self.input_schema.is_empty() {
                true => "no input is declared; a manifest declares them under `inputs`".to_owned(),
                false => format!("the inputs are: {}", text::join(self.input_schema.keys(), ", ")),
            };
            Error::new(Code::NotFound, format!("unknown input: {name}")).hint(hint)
        })
    }

    /// With no value, the input goes back to its default.
    pub(super) fn set_input(&mut self, name: &str, typed: Option<&str>, setter: Setter) -> Result<()> {
        let input = self.input(name)?;
        let value = match (typed, &input.default) {
            (Some(typed), _) => {
                let invalid = |rule| format!("invalid value for input {name}: `{typed}`; it must {rule}");
                Some((input.parse(typed).map_err(|rule| Error::new(Code::InvalidPlan, invalid(rule)))?, setter))
            }
            (None, Some(default)) => Some((default.clone(), Setter::Default)),
            (None, None) if !input.required => None,
            (None, None) if setter == Setter::Set => {
                let message = format!("cannot unset the required input {name}, which has no default");
                return Err(Error::new(Code::MissingValue, message).hint("set it to another value instead"));
            }
            (None, None) => {
                let error = Error::new(Code::MissingValue, format!("missing required input: {name}"));
                return Err(input
                    .description
                    .iter()
                    .fold(error, Error::cause)
                    .hint(format!("pass `--input {name}=VALUE`")));
            }
        };
        if let Some((value, source)) = value {
            self.inputs.insert(name.to_owned(), value);
            self.input_sources.insert(name.to_owned(), Provenance { source });
        } else {
            self.inputs.shift_remove(name);
            self.input_sources.shift_remove(name);
        }
        Ok(())
    }

    /// Whether `task` has just been unlocked. It never locks again.
    pub(super) fn unlock(&self, task: &mut Task, now: Time) -> bool {
        let is_due = task.is_locked() && task.when.as_ref().is_none_or(|when| when.holds(&self.inputs));
        if is_due {
            (task.activation, task.unlocked_at) = (Activation::Active, Some(now));
        }
        is_due
    }
}

impl Workspace<'_> {
    /// Returns the tasks that it unlocked too.
    pub fn set_input(&self, handle: &Handle, name: &str, typed: Option<&str>) -> Result<(Overview, Vec<Task>)> {
        self.edit(handle, |edit| {
            edit.plan.set_input(name, typed, Setter::Set)?;
            let mut unlocked = edit.records.tasks(&handle.id)?;
            unlocked.retain_mut(|task| edit.plan.unlock(task, edit.now));
            unlocked.iter_mut().try_for_each(|task| edit.put(task))?;
            let ids: Vec<_> = unlocked.iter().map(|task| &task.id).collect();
            let kind = if typed.is_some() { "input.set" } else { "input.unset" };
            edit.save(kind, json!({ "name": name, "unlocked": ids }))?;
            Ok((edit.overview()?, unlocked))
        })
    }
}
