//! Running an agent on a plan, again while tasks are left, and recording each attempt.

use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use serde::Serialize;
use serde_json::json;

use super::model::{Mode, Profile, Run, RunStatus, Status, Task, Time, next_id};
use super::profiles::PROMPT;
use super::tasks::not_workable;
use super::{Handle, StoreKind, Workspace};
use crate::error::{Code, Error, Result};
use crate::process;
use crate::process::capture::{Drain, Keep};
use crate::process::signal::{self, Interruption};
use crate::process::{Group, process_tree};
use crate::text;

const MAX_OUTPUT_BYTES: usize = 64 << 10;
/// Between the interrupt at the time limit and the kill.
const GRACE: Duration = Duration::from_secs(5);
/// A prompt is one argument, and the system limits those.
const MAX_TASKS_IN_PROMPT: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Completed,
    Blocked,
    Failed,
    Exhausted,
}

#[derive(Serialize)]
pub struct Outcome {
    pub status: Verdict,
    pub attempts: usize,
}

pub struct Finished {
    pub runs: Vec<Run>,
    pub outcome: Outcome,
    pub exit_code: u8,
}

pub struct Runner<'a> {
    pub workspace: &'a Workspace<'a>,
    pub handle: &'a Handle,
    pub profile: &'a Profile,
    pub mode: Mode,
    /// What the user has to add for this run.
    pub message: Option<&'a str>,
}

/// How one attempt ended. With no status, the program did not start.
#[derive(Default)]
struct Ending {
    status: Option<ExitStatus>,
    timed_out: bool,
    stdout: String,
}

impl Runner<'_> {
    pub fn run(&self) -> Result<Finished> {
        let workspace = self.workspace;
        let plan = workspace.localized(self.handle.store, workspace.overview(self.handle)?.plan, true)?;
        if let Some(stage) = plan.stage.filter(|stage| !stage.is_workable()) {
            return Err(not_workable(plan.label(), stage));
        } else if self.message.is_some() && !self.profile.takes_prompt() {
            let message =
                format!("agent {} cannot be given a message, since its args have no {PROMPT}", self.profile.name);
            return Err(Error::new(Code::InvalidPlan, message));
        }
        let interruption = Interruption::watch(self.mode == Mode::Interactive);
        let command = &workspace.command;
        let mut prompt = format!(
            "Run {command} brief and follow the instructions. Update task status as you work. When finished, stop."
        );
        let mut runs = Vec::new();
        for attempt in 1.. {
            prompt.extend(self.message.map(|message| format!("\n\nMessage from the user:\n{message}")));
            let started_at = Time::now();
            let ending = self.start(&prompt, &interruption);
            let run = self.record(attempt, started_at, &ending)?;
            interruption.yield_if_signalled();
            let is_clean = run.status == RunStatus::Completed;
            runs.push(run);

            let counts = workspace.overview(self.handle)?.counts;
            let is_last = attempt >= self.profile.attempts();
            let status = match () {
                () if counts.stuck() > 0 => Verdict::Blocked,
                () if is_clean && counts.open() == 0 => Verdict::Completed,
                () if is_last && is_clean => Verdict::Exhausted,
                () if is_last => Verdict::Failed,
                () => {
                    prompt = self.retry_prompt(attempt)?;
                    continue;
                }
            };
            let exit_code = match self.mode {
                Mode::Interactive => ending.status.map_or(1, signal::exit_code),
                Mode::Captured => u8::from(!is_clean || status == Verdict::Exhausted),
            };
            return Ok(Finished { outcome: Outcome { status, attempts: runs.len() }, runs, exit_code });
        }
        Err(Error::failed("the attempts ran out"))
    }

    fn command(&self, prompt: &str) -> Command {
        let Workspace { env, places, .. } = self.workspace;
        let mut command = process::command_with_agent_keys(&self.profile.command);
        command.args(self.profile.args.iter().map(|argument| argument.replace(PROMPT, prompt)));
        command.env("AGENT_PACK_ID", &self.handle.id).env("AGENT_PACK_STATE_DIR", &places.state);
        if self.handle.store == StoreKind::Shared {
            command.env("AGENT_PACK_DB", &places.database);
        }
        // The prompt names us, so the agent must find us, also when we were started by a path.
        let folder = crate::sys::env::own_folder().filter(|_| env.which(&self.workspace.command).is_none());
        let path = env.var("PATH").into_iter().flat_map(std::env::split_paths).chain(folder.clone());
        if let Some(path) = folder.and_then(|_| std::env::join_paths(path).ok()) {
            command.env("PATH", path);
        }
        command
    }

    fn start(&self, prompt: &str, interruption: &Interruption) -> Ending {
        let mut command = self.command(prompt);
        let ending = match self.mode {
            Mode::Interactive => {
                process::status(&mut command).map(|status| Ending { status: Some(status), ..Ending::default() })
            }
            Mode::Captured => self.capture(&mut command, interruption),
        };
        ending.unwrap_or_else(|error| {
            self.workspace.progress.warn(&format!("cannot start `{}`: {error}", self.profile.command));
            Ending::default()
        })
    }

    fn capture(&self, command: &mut Command, interruption: &Interruption) -> std::io::Result<Ending> {
        process_tree::adopt_orphans();
        let mut group = Group::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()))?;
        let output = group.child.stdout.take().map(|pipe| Drain::follow(pipe, Keep::Start(MAX_OUTPUT_BYTES + 1)));
        let limit = self.profile.timeout_sec.map(|seconds| Duration::from_secs(seconds.get().into()));
        let started = std::time::Instant::now();
        let is_overdue = || limit.is_some_and(|limit| started.elapsed() >= limit);
        let mut status = None;
        while status.is_none() && !is_overdue() && !interruption.is_signalled() {
            status = group.wait_for(Duration::from_millis(50));
        }
        let timed_out = status.is_none() && is_overdue();
        match status {
            Some(status) if status.success() => group.release(),
            Some(_) => drop(group),
            None => status = process_tree::stop(group, GRACE),
        }
        Ok(Ending { status, timed_out, stdout: output.map(|output| output.text()).unwrap_or_default() })
    }

    fn record(&self, attempt: u32, started_at: Time, ending: &Ending) -> Result<Run> {
        let (exit_code, signal) =
            (ending.status.and_then(|status| status.code()), ending.status.and_then(signal::signal_name));
        let status = match exit_code {
            _ if ending.timed_out => RunStatus::TimedOut,
            _ if signal.is_some() => RunStatus::Signaled,
            Some(0) => RunStatus::Completed,
            _ => RunStatus::Failed,
        };
        self.workspace.edit(self.handle, |edit| {
            let run = Run {
                id: next_id('a', edit.plan.agent_runs.iter().map(|run| &run.id)),
                agent: self.profile.name.clone(),
                attempt: Some(attempt),
                mode: self.mode,
                status,
                started_at,
                ended_at: Some(edit.now),
                exit_code,
                signal,
                timed_out: Some(ending.timed_out),
                stdout: ending.stdout[..ending.stdout.floor_char_boundary(MAX_OUTPUT_BYTES)].to_owned(),
                stdout_truncated: ending.stdout.len() > MAX_OUTPUT_BYTES,
                more: self.message.map(|message| ("message".to_owned(), message.into())).into_iter().collect(),
            };
            edit.plan.agent_runs.push(run.clone());
            let data = json!({
                "runId": run.id, "agent": run.agent, "attempt": attempt, "mode": run.mode, "status": status,
                "exitCode": exit_code, "signal": run.signal, "timedOut": ending.timed_out,
            });
            edit.save("agent.run", data).map(|()| run)
        })
    }

    fn retry_prompt(&self, attempt: u32) -> Result<String> {
        let (noun, command) = (self.workspace.front.noun(), &self.workspace.command);
        let mut tasks = self.workspace.document(self.handle)?.tasks;
        tasks.retain(|task| !task.is_locked() && matches!(task.status, Status::Pending | Status::InProgress));
        let line = |task: &Task| {
            format!("\n- {} [{}] {}", task.id, task.status, text::shorten(&text::one_line(&task.title), 300))
        };
        let mut lines: String = tasks.iter().take(MAX_TASKS_IN_PROMPT).map(line).collect();
        match tasks.len().saturating_sub(MAX_TASKS_IN_PROMPT) {
            0 if tasks.is_empty() => lines.push_str("\n- none"),
            0 => {}
            more => lines.push_str(&format!("\n- and {more} more")),
        }
        Ok(format!(
            "Previous attempt {attempt} did not finish the {noun}.\n\n\
             Run {command} brief and continue working through the remaining tasks.\n\n\
             Remaining tasks:{lines}\n\n\
             If you cannot complete a task, mark it blocked with a note. A blocked task stops retries."
        ))
    }
}
