//! Hooks that the agent does not wait for. Another `pack hook` runs each, and leaves what it says in the session's mail.

use std::io::Write;
use std::process::Stdio;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::job::{self, Job, NotRun};
use crate::adapters::forms::BLOCKING_CODE;
use crate::adapters::{Pointer, Reply};
use crate::error::{Error, Result};
use crate::hook::context::Context;
use crate::hook::log::Outcome;
use crate::hook::mail::{self, Letter};
use crate::manifest::Timing;
use crate::{process, text};

/// In a payload, holds a `Task`.
pub const BACKGROUND_KEY: &str = "agent_pack_background";

const MAX_TEXT: usize = 32_000;

/// Names the hook, which the new process looks up for itself, so that it too runs only what is approved.
#[derive(Serialize, Deserialize)]
struct Task {
    pack: String,
    hook: String,
    input: Value,
    /// The number of the letter that will hold what it says.
    number: u64,
}

/// Starts the job, and has something to say only if it cannot.
pub fn start(context: &Context<'_>, job: &Job<'_>) -> Reply {
    let number = mail::next_number();
    let task = Task { pack: job.pack.name().to_owned(), hook: job.hook.label(), input: job.input(context), number };
    if job.hook.timing() == Timing::Waking {
        mail::expect(context, number);
    }
    let Err(error) = hand_over(context, &task) else { return Reply::default() };
    mail::post(context, number, &Letter::default());
    job.reply(context, Err(NotRun::Failed(format!("could not be started: {error}"))))
}

fn hand_over(context: &Context<'_>, task: &Task) -> Result<()> {
    let event = context.hooks.events.get(&context.event).map_or("", |native| &native.name);
    let words = Pointer::running(context.env)?.hook(&context.agent.id, event);
    let (program, arguments) = words.split_first().ok_or_else(|| Error::failed("there is no command"))?;
    let mut command = process::command_with_agent_keys(program);
    // The agent waits for our output to close, and may end our process group.
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut payload = context.payload.as_object().cloned().unwrap_or_default();
    payload.insert(BACKGROUND_KEY.to_owned(), json!(task));
    if let Some(mut stdin) = process::spawn(&mut command)?.stdin.take() {
        stdin.write_all(Value::Object(payload).to_string().as_bytes())?;
    }
    Ok(())
}

/// Runs the hook that `task` names, to its end.
pub fn run_task(context: &Context<'_>, task: &Value) {
    let Ok(task) = Task::deserialize(task) else { return };
    let found = context.scripts().find(|(pack, hook)| pack.name() == task.pack && hook.label() == task.hook);
    let letter = found.map(|(pack, hook)| {
        let launcher = job::launcher(context, pack);
        letter(
            context,
            &Job { pack, hook, fields: Map::new(), call: None, sent_back: 0, is_native: false, launcher },
            &task,
        )
    });
    mail::post(context, task.number, &letter.unwrap_or_default());
}

fn letter(context: &Context<'_>, job: &Job<'_>, task: &Task) -> Letter {
    let setting = |key: &str| job.hook.setting(key).as_str().map(str::to_owned);
    match job.execute(context, &task.input) {
        Ok(ran) if job.hook.timing() == Timing::Waking && ran.code == Some(BLOCKING_CODE) => {
            context.record(job.pack.name(), &job.hook.run, Outcome::Deny, "in the background");
            let said = if ran.stderr.trim().is_empty() { &ran.stdout } else { &ran.stderr };
            let heading = setting("rewakeMessage")
                .unwrap_or_else(|| format!("The background hook {} of {} objects:", job.hook.run, job.pack.name()));
            let context = vec![format!("{heading}\n{}", text::shorten(said.trim(), MAX_TEXT))];
            Letter { context, notices: Vec::from_iter(setting("rewakeSummary")), wakes: true }
        }
        // What it would have decided is past, so only its words are left.
        ran => {
            let Reply { mut context, reasons, notices, .. } = job.reply(context, ran);
            context.extend(reasons.into_iter().filter(|_| job.hook.event.is_stop()));
            Letter { context, notices, wakes: false }
        }
    }
}
