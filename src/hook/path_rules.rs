//! Giving the model a rule once it touches a path that the rule is for, in an agent that has no such rules.

use super::context::Context;
use super::index::{IndexedPack, PathRule};
use crate::adapters::Reply;
use crate::files;
use crate::manifest::HookEvent;
use crate::reflex::ParsedCall;

/// What the rules add to the reply at this event.
pub fn at_event(context: &Context<'_>) -> Reply {
    if context.event == HookEvent::SessionStart {
        forget(context);
    }
    if context.event == HookEvent::PostToolUse { due(context) } else { Reply::default() }
}

/// The rules for the files of the call that has just run. A session gets each once.
fn due(context: &Context<'_>) -> Reply {
    let mut reply = Reply::default();
    let mut rules = without_files(context).peekable();
    if rules.peek().is_none() {
        return reply;
    }
    let folders = context.folders();
    let calls: Vec<_> = context.input.calls.iter().map(|call| ParsedCall::new(call, &folders)).collect();
    // A subagent has a context of its own.
    let reader = context.field("agent_id");
    let record = context.session_file("rules");
    for (pack, rule) in rules.filter(|(_, rule)| calls.iter().any(|call| call.has_file_in(&rule.paths))) {
        let line = format!("{}/{} {reader}\n", pack.name(), rule.name);
        let given = std::fs::read_to_string(&record).unwrap_or_default();
        if !given.split_inclusive('\n').any(|known| known == line) {
            // If that cannot be noted, the rule is only given again.
            let _ = files::replace(&record, given + &line);
            let (name, paths) = (pack.name(), rule.paths.join(", "));
            reply.context.push(format!("# Instructions from the pack {name}, for {paths}\n\n{}", rule.text.trim()));
        }
    }
    reply
}

/// Has the rules given again, since a session that starts anew or was compacted no longer has them.
fn forget(context: &Context<'_>) {
    if without_files(context).next().is_some() {
        let _ = std::fs::remove_file(context.session_file("rules"));
    }
}

fn without_files<'a>(context: &'a Context<'_>) -> impl Iterator<Item = (&'a IndexedPack, &'a PathRule)> {
    let packs = context.packs().filter(|pack| !context.agent.has_rule_files(!pack.is_global));
    packs.flat_map(|pack| pack.path_rules.iter().map(move |rule| (pack, rule)))
}
