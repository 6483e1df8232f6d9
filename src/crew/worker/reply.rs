//! From what a worker printed to its answer, or to the reason why there is none.

use std::time::Duration;

use super::refusal::Refusal;
use super::supervisor::RawOutput;
use crate::adapters::worker_output::WorkerOutput;
use crate::crew::answers::{Answer, find};
use crate::crew::task::phrases::Phrases;
use crate::sys::duration;
use crate::text;

/// How agents word a full context window. They give no code for it.
const OUT_OF_CONTEXT: &str = "prompt is too long, context window, context length, maximum context, input token count";

/// Why a call gave no answer.
pub struct NoAnswer {
    /// It completes "the ROLE …".
    pub why: String,
    pub remedy: Remedy,
}

/// What can be done about a call that gave no answer.
pub enum Remedy {
    None,
    /// The job is done, and this message about it only has to be put in the right form.
    Restate(String),
    /// The job is given again, with the answer that it got, if any.
    Redo(String),
    /// The service has refused the agent. With what it said.
    Await(Refusal, String),
}

impl NoAnswer {
    /// The worker was cancelled, or died with its supervisor.
    pub fn cut_short() -> Self {
        Self { why: "was cut short".into(), remedy: Remedy::None }
    }

    pub fn invalid(fault: &str, remedy: Remedy) -> Self {
        Self { why: format!("gave no valid answer: {fault}"), remedy }
    }
}

/// The answer in `output`, which the agent's descriptor has read as `reading`.
///
/// An agent that `was_given_schema` asks its model again after an answer in text, and the last message may then be
/// only "Done". So the earlier messages are searched too.
pub fn interpret<A: Answer>(output: &RawOutput, reading: &WorkerOutput, was_given_schema: bool) -> Result<A, NoAnswer> {
    let has_ended_well = output.code == Some(0) && reading.failure.is_none();
    let earlier = if was_given_schema && has_ended_well { &reading.earlier } else { "" };
    let fault = match find::answer(&reading.answer).or_else(|| find::answer(earlier)) {
        // Some agents report a fault that they have got over.
        Some(Ok(answer)) if output.code.is_some() => return Ok(answer),
        Some(Err(fault)) => fault,
        _ => "it holds no JSON object that fits the schema".into(),
    };
    if !has_ended_well {
        return failure(output, reading);
    }
    let message = format!("{earlier}\n\n{}", reading.answer).trim().to_owned();
    Err(NoAnswer::invalid(&fault, if message.is_empty() { Remedy::Redo(message) } else { Remedy::Restate(message) }))
}

fn failure<A: Answer>(output: &RawOutput, reading: &WorkerOutput) -> Result<A, NoAnswer> {
    let said = [reading.failure.as_deref().unwrap_or_default(), &reading.answer, &output.stderr];
    let cause = match reading.status {
        Some(status) if said[..2].concat().is_empty() => format!("HTTP {status}"),
        _ => text::shorten(said.into_iter().find_map(telling_line).unwrap_or("it said nothing"), 200).into_owned(),
    };
    // A worker that has overrun its time may have got over the refusals on its standard error long before.
    if let Some(refusal) =
        Refusal::of(reading, &output.stderr).filter(|_| output.code.is_some() || reading.status.is_some())
    {
        let why = format!("was refused, as its agent {}: {cause}", refusal.words());
        return Err(NoAnswer { why, remedy: Remedy::Await(refusal, cause) });
    }
    let Some(code) = output.code else {
        let time = duration::spell(Duration::from_millis(output.millis));
        let last = telling_line(&output.stderr).map(|line| format!("; it last printed: {}", text::shorten(line, 200)));
        return Err(NoAnswer {
            why: format!("was stopped after {time}{}", last.unwrap_or_default()),
            remedy: Remedy::None,
        });
    };
    let full = A::out_of_context().filter(|_| said.iter().any(|text| Phrases::of(text).has(OUT_OF_CONTEXT)));
    full.ok_or(NoAnswer { why: format!("failed with exit code {code}: {cause}"), remedy: Remedy::Redo(String::new()) })
}

/// The last line that is no frame of a stack trace, and that speaks of an error, or else has any words.
fn telling_line(printed: &str) -> Option<&str> {
    let lines = printed.lines().rev().map(str::trim);
    let mut lines =
        lines.filter(|line| line.contains(char::is_alphabetic) && !line.starts_with("at ") && !line.ends_with('{'));
    lines.clone().take(20).find(|line| Phrases::of(line).has("error, message, failed")).or_else(|| lines.next())
}
