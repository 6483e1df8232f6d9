//! A pack's lifecycle scripts. In every agent each gets the JSON that it was written for, and answers in that form.

mod background;
mod http;
mod job;
mod launcher;
mod matching;
mod passing_on;
mod selection;

use serde_json::Value;

pub use self::background::{BACKGROUND_KEY, run_task};
pub use self::job::{Job, NotRun, Ran, launcher};
pub use self::launcher::Launcher;
pub use self::passing_on::fit_to_agent;
pub use self::selection::{jobs, listening};
use super::context::Context;
use crate::adapters::{Call, Reply};
use crate::manifest::{Hook, HookEvent, Timing};
use crate::threads;

const MAX_AT_ONCE: usize = 16;

/// Runs the event's scripts, and joins their replies in the packs' order.
pub fn run(context: &Context<'_>) -> Reply {
    let (mut joined, mut briefing) = (Reply::default(), Vec::new());
    for (hook, mut reply) in each(context, 0) {
        if hook.event == HookEvent::SubagentStart && context.event == HookEvent::PreToolUse {
            briefing.append(&mut reply.context);
        }
        joined.join(reply);
    }
    // Where a subagent's start is only a call of a tool, its context goes in front of its task.
    if let Some(call) = context.input.calls.first().filter(|_| !briefing.is_empty()) {
        put_before_task(briefing, joined.rewrite.get_or_insert_with(|| call.input.clone()));
    }
    joined
}

/// Puts `briefing` at the start of the prompt among a subagent's `arguments`, if those are an object.
fn put_before_task(mut briefing: Vec<String>, arguments: &mut Value) {
    briefing.extend(arguments["prompt"].as_str().map(str::to_owned));
    if arguments.is_object() || arguments.is_null() {
        arguments["prompt"] = briefing.join("\n\n").into();
    }
}

/// Runs the event's scripts side by side. `sent_back` is how often the agent has been sent back in this turn.
#[tracing::instrument(name = "scripts", level = "debug", skip_all)]
pub fn each<'a>(context: &'a Context<'_>, sent_back: u32) -> Vec<(&'a Hook, Reply)> {
    let jobs = jobs(context, sent_back);
    let in_turn = |one: &Job<'_>, next: &Job<'_>| {
        std::ptr::eq(one.pack, next.pack) && one.hook.is_sequential() && next.hook.is_sequential()
    };
    let batches: Vec<_> = jobs.chunk_by(in_turn).collect();
    threads::map_on(MAX_AT_ONCE, &batches, |batch| run_in_turn(context, batch)).into_iter().flatten().collect()
}

/// Runs one job after another, each on the call as those before have left it.
fn run_in_turn<'a>(context: &Context<'_>, jobs: &[Job<'a>]) -> Vec<(&'a Hook, Reply)> {
    let mut replies: Vec<(&Hook, Reply)> = Vec::new();
    let mut rewritten: Option<Call> = None;
    for job in jobs {
        let job = Job { call: rewritten.clone().or_else(|| job.call.clone()), ..job.clone() };
        let mut reply = match job.hook.timing() {
            Timing::Awaited => job.reply(context, job.execute(context, &job.input(context))),
            Timing::Background | Timing::Waking => background::start(context, &job),
        };
        fit_to_agent(context, &job, &mut reply);
        if let Some((call, input)) = job.call.zip(reply.rewrite.clone()).filter(|_| context.input.calls.len() == 1) {
            rewritten = Some(Call { input, ..call });
            replies.iter_mut().for_each(|(_, earlier)| earlier.rewrite = None);
        }
        replies.push((job.hook, reply));
    }
    replies
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_briefing_goes_before_the_task_and_odd_arguments_stay() {
        for (mut arguments, expected) in [
            (json!({ "prompt": "Task." }), json!({ "prompt": "Briefing.\n\nTask." })),
            (json!("no object"), json!("no object")),
        ] {
            super::put_before_task(vec!["Briefing.".into()], &mut arguments);
            assert_eq!(arguments, expected);
        }
    }
}
