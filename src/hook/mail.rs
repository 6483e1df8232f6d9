//! What hooks have said that the agent can hear only at a later event. Each session has a folder for it,
//! in which one file, a letter, holds what one run of a hook has said.
//!
//! Losing a letter must not change a decision, so nothing here can fail.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

use super::context::Context;
use crate::adapters::forms::WAKE_WAIT;
use crate::adapters::{AnswerPart, Decision, Reply};
use crate::files;
use crate::manifest::HookEvent;

const LETTER: &str = "letter";
/// The ending of the mark for a letter that is still to come, and that could send the agent back.
const EXPECTED: &str = "expected";
const HALT: &str = "halt";
/// A halt lapses by itself, since not every agent reports the prompt that ends it.
const HALT_LASTS: Duration = Duration::from_secs(300);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Letter {
    pub context: Vec<String>,
    pub notices: Vec<String>,
    /// Whether it sends the agent back if the turn ends before it is delivered.
    pub wakes: bool,
}

fn folder(context: &Context<'_>) -> PathBuf {
    context.session_file("mail")
}

fn file(context: &Context<'_>, number: u64, ending: &str) -> PathBuf {
    folder(context).join(format!("{number:020}.{ending}"))
}

/// The files with `ending`, the oldest first.
fn files_with(context: &Context<'_>, ending: &str) -> Vec<PathBuf> {
    let paths = folder(context).read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|found| found == ending)).collect();
    paths.sort();
    paths
}

/// A number for a new letter, above those of earlier ones.
pub fn next_number() -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    now.as_nanos() as u64 + COUNT.fetch_add(1, Ordering::Relaxed)
}

/// Has the end of the turn wait for the letter `number`.
pub fn expect(context: &Context<'_>, number: u64) {
    let _ = files::replace(&file(context, number, EXPECTED), "");
}

pub fn post(context: &Context<'_>, number: u64, letter: &Letter) {
    if !letter.context.is_empty() || !letter.notices.is_empty() {
        let _ = files::replace(&file(context, number, LETTER), serde_json::json!(letter).to_string());
    }
    let _ = std::fs::remove_file(file(context, number, EXPECTED));
}

/// Takes the letters that `is_wanted`. Of two dispatchers at once, the one that deletes a letter has it.
fn take(context: &Context<'_>, is_wanted: impl Fn(&Letter) -> bool) -> Reply {
    let mut reply = Reply::default();
    for path in files_with(context, LETTER) {
        let letter = std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<Letter>(&bytes).ok());
        if let Some(Letter { context, notices, .. }) =
            letter.filter(|it| is_wanted(it) && std::fs::remove_file(&path).is_ok())
        {
            reply.join(Reply { context, notices, ..Reply::default() });
        }
    }
    reply
}

/// Adds the letters to `reply`, if the main conversation hears it.
pub fn deliver(context: &Context<'_>, reply: &mut Reply) {
    let is_main = !context.input.is_outside_turn && !context.input.fields.contains_key("agent_id");
    let is_heard = || context.hooks.dialect.takes(context.event, AnswerPart::Context) && reply.decision < Decision::Ask;
    let is_in_turn = context.event.is_tool_call() || context.event == HookEvent::UserPromptSubmit;
    if context.scripts().next().is_some() && is_main && is_in_turn && is_heard() {
        reply.join(take(context, |_| true));
    }
}

/// Waits for the letters that are expected, and objects to the stop with those that wake the agent.
pub fn at_stop(context: &Context<'_>) -> Reply {
    let (expected, started) = (files_with(context, EXPECTED), Instant::now());
    for path in expected {
        while path.exists() && started.elapsed() < WAKE_WAIT {
            std::thread::sleep(Duration::from_millis(20));
        }
        // One that is late holds up no other turn.
        let _ = std::fs::remove_file(path);
    }
    let Reply { context: reasons, notices, .. } = take(context, |letter| letter.wakes);
    let decision = if reasons.is_empty() { Decision::Pass } else { Decision::Deny };
    Reply { decision, reasons, notices, ..Reply::default() }
}

/// Ends the run of an agent that no hook can end, by having its calls refused. Returns what to tell the model.
pub fn halt(context: &Context<'_>, reason: &str) -> String {
    let order = format!("A hook has ended this turn: {reason}\nCall no more tools, and tell the user.");
    let _ = files::replace(&folder(context).join(HALT), &order);
    order
}

/// What to tell the model, if a hook has ended this turn.
pub fn halted(context: &Context<'_>) -> Option<String> {
    context.scripts().next()?;
    let path = folder(context).join(HALT);
    path.metadata().ok()?.modified().ok()?.elapsed().ok().filter(|age| *age < HALT_LASTS)?;
    std::fs::read_to_string(path).ok()
}

pub fn lift_halt(context: &Context<'_>) {
    if context.scripts().next().is_some() {
        let _ = std::fs::remove_file(folder(context).join(HALT));
    }
}
