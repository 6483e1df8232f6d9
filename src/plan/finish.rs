//! Changing a task, with the project's checks standing between it and `completed`.
//!
//! Checks run outside any transaction, so they hold up no other worker.

use super::model::{Status, Task};
use super::{Changed, Handle, TaskChange, TaskName, Workspace};
use crate::error::{Code, Error, Result};
use crate::text;
use crate::verify::{Approved, Outcome, Part};

/// How much of the end of a check's output goes into its note.
const EVIDENCE_LINES: usize = 20;

impl Workspace<'_> {
    pub fn change_task(&self, name: TaskName<'_>, change: &TaskChange) -> Result<Changed> {
        let (handle, id) = self.locate(name)?;
        let mut checks: Vec<Outcome> = Vec::new();
        let mut covered = Vec::new();
        loop {
            // Whether this is the last task is decided under the lock, so of two that end together one is.
            let attempt = self.edit(&handle, |edit| {
                let (mut task, old) = edit.prepare(&id, change)?;
                let is_done = change.status == Some(Status::Completed);
                // Cancelling the last task completes the plan too, unless none of it was done.
                let is_last = task.status.is_closed() && !old.status.is_closed() && {
                    let counts = edit.records.counts(&handle.id)?;
                    counts.open() == 1 && (is_done || counts.completed > 0)
                };
                let due = [(Part::Main, is_done && change.verify), (Part::Final, is_last && !change.force)];
                if let Some((part, _)) = due.into_iter().find(|(part, is_due)| *is_due && !covered.contains(part)) {
                    return Ok(Err(part));
                }
                checks.iter().for_each(|outcome| task.add_note(&evidence(outcome), edit.now));
                edit.apply(task, &old, change).map(Ok)
            })?;
            match attempt {
                Ok(changed) => {
                    self.warn_of_holder(&changed.entry.task, change);
                    return Ok(Changed { checks, ..changed });
                }
                Err(part) => {
                    self.check(part, &mut checks)?;
                    self.refuse_failure(&handle, &id, part, &checks, change)?;
                    covered.push(part);
                }
            }
        }
    }

    /// Anyone may add a note, but a worker that has lost its lease should stop.
    fn warn_of_holder(&self, task: &Task, change: &TaskChange) {
        let is_taken = !task.assignee.is_empty() && (task.status == Status::InProgress || task.status.is_closed());
        if let Some(asker) = change.asker().filter(|asker| is_taken && *asker != task.assignee) {
            self.progress.warn(&task.not_of(asker));
        }
    }

    /// Runs commands until one fails.
    fn check(&self, part: Part, outcomes: &mut Vec<Outcome>) -> Result<()> {
        let approved = Approved::load(self.env, self.progress)?;
        match part {
            Part::Main => approved.require()?,
            Part::Final => approved.warn_of_unreviewed_final_checks(),
        }
        let commands = approved.commands(part);
        if part == Part::Main && commands.is_empty() {
            return Err(Error::new(Code::NotFound, "no verification command applies, so there would be no evidence")
                .hint("set `command` under `[verification]` in config.toml, or leave `--verify` out"));
        }
        for command in commands {
            if outcomes.iter().all(|outcome| outcome.passed && outcome.command != command) {
                outcomes.push(approved.run(&command)?);
            }
        }
        Ok(())
    }

    /// A failure is evidence too, and stays on the task.
    fn refuse_failure(
        &self,
        handle: &Handle,
        id: &str,
        part: Part,
        checks: &[Outcome],
        change: &TaskChange,
    ) -> Result<()> {
        let Some(failed) = checks.iter().find(|outcome| !outcome.passed) else { return Ok(()) };
        let note = text::join(change.note.iter().cloned().chain([evidence(failed)]), "\n");
        let author = change.author.clone().or(change.assignee.clone());
        let noting = TaskChange { note: Some(note), author, ..TaskChange::default() };
        self.edit(handle, |edit| edit.prepare(id, &noting).and_then(|(task, old)| edit.apply(task, &old, &noting)))?;
        let (what, hint) = match part {
            Part::Main => ("verification", "fix that, and complete the task again"),
            Part::Final => ("a final check", "it is the plan's last task: fix that, or skip the checks with `--force`"),
        };
        let status = change.status.unwrap_or(Status::Completed);
        let message = format!("{id} is not {status}: {what} failed: {} {}", failed.line(), failed.status);
        let output = failed.output.lines().map(|line| line.replace('\t', "    "));
        Err(output.fold(Error::new(Code::ChecksFailed, message), Error::cause).hint(hint))
    }
}

fn evidence(outcome: &Outcome) -> String {
    let lines: Vec<_> = outcome.output.lines().collect();
    let end = lines[lines.len().saturating_sub(EVIDENCE_LINES)..].join("\n");
    let verdict = if outcome.passed { "passed" } else { "failed" };
    format!("Verification {verdict}: {} {}\n{end}", outcome.line(), outcome.status)
}
