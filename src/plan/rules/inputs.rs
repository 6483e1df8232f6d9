//! Setting a plan's inputs, and unlocking the tasks that wait on them.

use crate::error::{Code, Error, Result};
use crate::plan::model::{Activation, Plan, Provenance, SetBy, Task, Time};

/// Sets the input `name` to what the user typed. With nothing typed, it goes back to its default.
pub fn set(plan: &mut Plan, name: &str, typed: Option<&str>, set_by: SetBy) -> Result<()> {
    let input = plan.input(name)?;
    let value = match (typed, &input.default) {
        (Some(typed), _) => {
            let invalid = |rule| format!("invalid value for input {name}: `{typed}`; it must {rule}");
            Some((input.parse(typed).map_err(|rule| Error::new(Code::InvalidPlan, invalid(rule)))?, set_by))
        }
        (None, Some(default)) => Some((default.clone(), SetBy::Default)),
        (None, None) if !input.required => None,
        (None, None) if set_by == SetBy::Set => {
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
        plan.inputs.insert(name.to_owned(), value);
        plan.input_sources.insert(name.to_owned(), Provenance { source });
    } else {
        plan.inputs.shift_remove(name);
        plan.input_sources.shift_remove(name);
    }
    Ok(())
}

/// Unlocks `task` if its condition now holds, and says whether it did. A task never locks again.
pub fn unlock(plan: &Plan, task: &mut Task, now: Time) -> bool {
    let is_due = task.is_locked() && task.when.as_ref().is_none_or(|when| when.holds(&plan.inputs));
    if is_due {
        (task.activation, task.unlocked_at) = (Activation::Active, Some(now));
    }
    is_due
}
