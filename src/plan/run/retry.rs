//! Whether to start an agent again, and what to tell it.

use serde::Serialize;

use crate::plan::model::{Counts, Status, Task};
use crate::text;

/// How many remaining tasks a prompt lists. It is one argument, and the system limits those.
const MAX_TASKS_IN_PROMPT: usize = 50;
const MAX_TITLE_IN_PROMPT: usize = 300;

/// How a whole run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Completed,
    /// A task waits for someone to step in.
    Blocked,
    /// The last attempt did not exit with 0.
    Failed,
    /// The last attempt exited with 0, but tasks are left.
    Exhausted,
}

/// How the run ends after an attempt; `None` if there is to be another. `succeeded` is whether the agent exited with 0.
pub fn verdict(counts: &Counts, succeeded: bool, is_last_attempt: bool) -> Option<Verdict> {
    if counts.stuck() > 0 {
        Some(Verdict::Blocked)
    } else if succeeded && counts.open() == 0 {
        Some(Verdict::Completed)
    } else {
        is_last_attempt.then_some(if succeeded { Verdict::Exhausted } else { Verdict::Failed })
    }
}

/// The prompt of the first attempt. `command` is what the agent is to call us.
pub fn first_prompt(command: &str) -> String {
    format!("Run {command} brief and follow the instructions. Update task status as you work. When finished, stop.")
}

/// The prompt that follows `attempt`, which lists those of `tasks` that are left.
pub fn next_prompt(command: &str, noun: &str, attempt: u32, mut tasks: Vec<Task>) -> String {
    tasks.retain(|task| !task.is_locked() && matches!(task.status, Status::Pending | Status::InProgress));
    let line = |task: &Task| {
        format!(
            "\n- {} [{}] {}",
            task.id,
            task.status,
            text::shorten(&text::one_line(&task.title), MAX_TITLE_IN_PROMPT)
        )
    };
    let mut lines: String = tasks.iter().take(MAX_TASKS_IN_PROMPT).map(line).collect();
    match tasks.len().saturating_sub(MAX_TASKS_IN_PROMPT) {
        0 if tasks.is_empty() => lines.push_str("\n- none"),
        0 => {}
        more => lines.push_str(&format!("\n- and {more} more")),
    }
    format!(
        "Previous attempt {attempt} did not finish the {noun}.\n\n\
         Run {command} brief and continue working through the remaining tasks.\n\n\
         Remaining tasks:{lines}\n\n\
         If you cannot complete a task, mark it blocked with a note. A blocked task stops retries."
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_is_started_again_while_tasks_and_attempts_are_left() {
        let one = Counts { total: 1, ..Counts::default() };
        let (open, done) = (Counts { pending: 1, ..one }, Counts { completed: 1, ..one });
        for (counts, succeeded, is_last, expected) in [
            (done, true, false, Some(Verdict::Completed)),
            (done, false, false, None),
            (done, false, true, Some(Verdict::Failed)),
            (open, true, false, None),
            (open, true, true, Some(Verdict::Exhausted)),
            (open, false, true, Some(Verdict::Failed)),
            (Counts { blocked: 1, ..one }, true, false, Some(Verdict::Blocked)),
            (Counts { needs_guidance: 1, ..one }, false, false, Some(Verdict::Blocked)),
        ] {
            assert_eq!(verdict(&counts, succeeded, is_last), expected, "{counts:?} {succeeded} {is_last}");
        }
    }
}
