//! Which hooks are due at an event, and on what.

use std::collections::BTreeMap;

use super::job::{self, Job};
use super::matching;
use crate::adapters::{Call, FiredEvent, forms};
use crate::hook::context::Context;
use crate::hook::index::IndexedPack;
use crate::hook::transcript;
use crate::manifest::Hook;

/// The hooks that may be due at this event.
pub fn listening<'a>(context: &'a Context<'_>) -> impl Iterator<Item = (&'a IndexedPack, &'a Hook)> {
    context.scripts().filter(|(_, hook)| forms::carriers(hook, context.hooks).contains(&context.event))
}

/// The hooks that are due, once for each call that they match.
pub fn jobs<'a>(context: &'a Context<'_>, sent_back: u32) -> Vec<Job<'a>> {
    // One that lacks its shell has been reported as skipped.
    let has_shell = |hook: &Hook| hook.other_shell().is_none() || forms::shell(hook, context.env).is_ok();
    let hooks: Vec<_> = listening(context).filter(|(_, hook)| has_shell(hook)).collect();
    if hooks.is_empty() {
        return Vec::new();
    }
    let Context { event, input, payload, env, .. } = context;
    let derived = context.hooks.derived.iter().filter(|(_, derived)| derived.at == *event).map(|(event, _)| *event);
    let all_fired = context.hooks.dialect.fired_events(*event, derived, (payload, input), env);
    let as_sent = [FiredEvent { event: *event, fields: input.fields.clone(), calls: input.calls.clone() }];

    // Making a launcher checks the pack's files, and a transcript may be long. So each is made once, and only if needed.
    let (mut launchers, mut transcripts, mut jobs) = (BTreeMap::new(), transcript::Copies::default(), Vec::new());
    for (pack, hook) in hooks {
        let is_native = is_native(context, hook);
        let heard = if is_native || (hook.is_formless() && !input.is_outside_turn) { &as_sent[..] } else { &all_fired };
        for fired in heard.iter().filter(|fired| forms::hears(hook, fired.event)) {
            for call in due_calls(context, hook, fired, is_native) {
                let mut fields = fired.fields.clone();
                if !hook.is_formless() && !job::is_in_own_agent(context, hook) {
                    transcripts.point_to(context, hook.form(), &mut fields);
                }
                let launcher =
                    launchers.entry((pack.name(), pack.is_global)).or_insert_with(|| job::launcher(context, pack));
                let (call, launcher) = (call.cloned(), launcher.clone());
                jobs.push(Job { pack, hook, fields, call, sent_back, is_native, launcher });
            }
        }
    }
    jobs
}

/// Whether `hook` was written for this agent and this very event of its, and so gets the payload as it is.
fn is_native(context: &Context<'_>, hook: &Hook) -> bool {
    let names = hook.original().zip(context.hooks.events.get(&context.event));
    job::is_in_own_agent(context, hook) && names.is_some_and(|(original, native)| original.event == native.name)
}

/// The calls of `fired` that `hook` is for. An event that is about no tool has the one call `None`.
fn due_calls<'a>(context: &Context<'_>, hook: &Hook, fired: &'a FiredEvent, is_native: bool) -> Vec<Option<&'a Call>> {
    let mut calls: Vec<_> = if fired.calls.is_empty() { vec![None] } else { fired.calls.iter().map(Some).collect() };
    let form = forms::of(hook);
    calls.retain(|call| {
        let subjects = match hook.event.subject().filter(|_| is_native) {
            Some(_) if call.is_some() => Some(form.aliases(context.hooks.dialect.tool_name(context.payload))),
            Some(name) if context.payload[name].is_string() => {
                context.payload[name].as_str().map(|subject| vec![subject.to_owned()])
            }
            _ => form.subjects(job::hook_run(context, hook, &fired.fields, *call, 0)),
        };
        subjects.is_some_and(|subjects| matching::fits(hook, &subjects))
            && matching::meets_condition(context, hook, *call)
    });
    if is_native {
        // Its own agent gives it a patch whole, so it runs once for all the files.
        calls.truncate(1);
    }
    calls
}
