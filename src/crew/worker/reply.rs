//! From what a worker printed to its answer, or to the reason why there is none.

use std::time::Duration;

use super::supervisor::RawOutput;
use crate::adapters::worker::WorkerOutput;
use crate::crew::answers::Answer;
use crate::crew::task::phrases::Phrases;
use crate::sys::duration;
use crate::text;

/// How agents word a full context window. They give no code for it.
const OUT_OF_CONTEXT: &str = "prompt is too long, context window, context length, maximum context, input token count";

/// Why a call gave no answer.
pub struct NoAnswer {
    /// It completes "the ROLE …".
    pub why: String,
    pub is_worth_retrying: bool,
}

impl NoAnswer {
    /// The worker was cancelled, or died with its supervisor.
    pub fn cut_short() -> Self {
        Self { why: "was cut short".into(), is_worth_retrying: false }
    }

    pub fn invalid(fault: &str) -> Self {
        Self { why: format!("gave no valid answer: {fault}"), is_worth_retrying: true }
    }
}

/// The answer in `output`. `reading` is what the agent's descriptor finds in it.
pub fn interpret<A: Answer>(output: &RawOutput, reading: &WorkerOutput) -> Result<A, NoAnswer> {
    let Some(code) = output.code else {
        let why = format!("was stopped after {}", duration::spell(Duration::from_millis(output.millis)));
        return Err(NoAnswer { why, is_worth_retrying: false });
    };
    if code == 0 && reading.failure.is_none() {
        return A::parse(&reading.answer).map_err(|fault| NoAnswer::invalid(&fault));
    }
    let said = [reading.failure.as_deref().unwrap_or_default(), &reading.answer, &output.stderr];
    if said.iter().any(|text| Phrases::of(text).has(OUT_OF_CONTEXT))
        && let Some(answer) = A::out_of_context()
    {
        return Ok(answer);
    }
    let last_line = said.iter().find_map(|text| text.lines().rev().find(|line| !line.trim().is_empty()));
    let last_line = text::shorten(last_line.unwrap_or("it said nothing").trim(), 200);
    Err(NoAnswer { why: format!("failed with exit code {code}: {last_line}"), is_worth_retrying: true })
}
