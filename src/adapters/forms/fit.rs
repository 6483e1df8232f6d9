//! Whether the dispatcher can run a hook in an agent, at which of its events, and what is different there.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::adapters::{AnswerPart, Hooks};
use crate::manifest::HookEvent::{self, *};
use crate::manifest::{Hook, HookForm, Timing};
use crate::text;

/// How long the end of a turn waits for background hooks that could send the agent back.
pub const WAKE_WAIT: Duration = Duration::from_secs(60);

/// The fields of a handler or its group that every format has, and those that only describe it.
const SHARED_KEYS: [&str; 7] = ["type", "matcher", "timeout", "name", "description", "comment", "_comment"];

const ONLY_OWN: &str = "only an agent that loads the plugin itself";

/// Why the dispatcher cannot run `hook` in any agent.
pub fn obstacle(hook: &Hook) -> Option<String> {
    match hook.kind() {
        _ if hook.event == Other => Some(format!("{ONLY_OWN} has the event `{}`", hook.event_name())),
        _ if hook.condition().is_some() && !hook.event.is_tool_call() => {
            Some("its `if` is about a tool call, and the event has none".to_owned())
        }
        "command" => None,
        "http" => super::address(hook).err(),
        other => Some(format!("{ONLY_OWN} runs hooks of the type `{other}`")),
    }
}

/// Whether `hook` runs at `event`. Some formats have one event for a call that has ended, however it went.
pub fn hears(hook: &Hook, event: HookEvent) -> bool {
    let is_for_any_end = match hook.form() {
        HookForm::Codex | HookForm::Gemini => true,
        HookForm::Cursor => hook.original().is_some_and(|original| original.event == "afterShellExecution"),
        HookForm::Claude | HookForm::Copilot => false,
    };
    hook.event == event || (hook.event == PostToolUse && event == PostToolUseFailure && is_for_any_end)
}

/// Like `hears`, for an event that is derived from another of the agent's.
///
/// A derived start is the one after a compaction. Looking for it is costly, so only plugins that expect it get it.
fn hears_derived(hook: &Hook, event: HookEvent) -> bool {
    let expects_it = || {
        let is_plugin = hook.original().is_some() && [HookForm::Claude, HookForm::Codex].contains(&hook.form());
        is_plugin && hook.pattern().is_none_or(|pattern| pattern.contains("compact"))
    };
    hears(hook, event) && (event != SessionStart || expects_it())
}

/// The agent's events at which `hook` may be due. With none, it cannot run there.
pub fn carriers(hook: &Hook, hooks: &Hooks) -> BTreeSet<HookEvent> {
    let own = hooks.events.keys().copied().filter(|event| hears(hook, *event));
    let derived = hooks.derived.iter().filter(|(event, _)| hears_derived(hook, **event)).map(|(_, derived)| derived.at);
    own.chain(derived).filter(|_| obstacle(hook).is_none()).collect()
}

/// The further events that it takes to count the rounds of `hook`, and to pass on what the agent cannot hear at once.
pub fn helpers(hook: &Hook, hooks: &Hooks) -> Vec<HookEvent> {
    let (mut events, is_plugin) = (Vec::new(), hook.original().is_some());
    let carriers = carriers(hook, hooks);
    if carriers.is_empty() {
        return events;
    } else if hook.event == Stop {
        events.push(UserPromptSubmit);
    }
    let lacks = |part| carriers.iter().any(|at| at.is_tool_call() && !hooks.dialect.takes(*at, part));
    let is_early =
        (hook.event == PreToolUse && lacks(AnswerPart::Context)) || (hook.event == SessionStart && carriers.len() > 1);
    if hook.timing() != Timing::Awaited || (is_plugin && is_early) {
        events.extend([UserPromptSubmit, PostToolUse]);
    }
    if hook.timing() == Timing::Waking {
        events.push(Stop);
    }
    // The run is then ended by refusing every call until the next prompt.
    if is_plugin && hooks.dialect.form() != Some(hook.form()) && lacks(AnswerPart::Halt) {
        events.extend([UserPromptSubmit, PreToolUse]);
    }
    events
}

/// Whether the hook's objection to a result takes that result's place, although it is read in Claude Code's form.
///
/// That is what Codex makes of one, and a hook whose form was not kept may be Codex's own.
pub fn objection_hides_result(hook: &Hook, hooks: &Hooks) -> bool {
    hook.is_formless() && hook.event == PostToolUse && hooks.dialect.form() == Some(HookForm::Codex)
}

/// What the report should say of a hook that the dispatcher runs.
pub fn notes(hook: &Hook, hooks: &Hooks) -> Vec<String> {
    let derived = hooks.derived.get(&hook.event).filter(|_| hears_derived(hook, hook.event));
    let limit = derived.map_or_else(|| hooks.events.get(&hook.event)?.limit.clone(), |derived| derived.limit.clone());
    let mut notes = Vec::from_iter(limit);
    let rounds = hooks.most_rounds.filter(|_| hook.event == Stop);
    notes.extend(rounds.map(|rounds| format!("this agent lets a turn be sent back at most {rounds} times")));
    let original = hook.original().into_iter();
    let keys = original.flat_map(|it| it.handler.iter().chain(it.group.iter().flatten()));
    let is_carried = |key: &str| SHARED_KEYS.contains(&key) || super::of(hook).handler_keys().contains(&key);
    let ignored: Vec<_> = keys.filter(|(key, value)| !is_carried(key) && **value != false).collect();
    if !ignored.is_empty() {
        notes.push(format!("it runs without {}", text::join(ignored.iter().map(|(key, _)| format!("`{key}`")), ", ")));
    }
    if hook.setting("onFailure") == "block" && !hook.blocks_on_failure() {
        notes.push("`onFailure` holds only before a prompt or a tool".to_owned());
    }
    if hook.timing() == Timing::Awaited && hook.timeout > Some(Hook::MAX_SECONDS) && hook.original().is_some() {
        notes.push(format!("its `timeout` is cut to {} s", Hook::MAX_SECONDS));
    }
    if hook.timing() == Timing::Waking {
        let seconds = WAKE_WAIT.as_secs();
        notes.push(format!("it cannot wake an idle agent, so the end of a turn waits up to {seconds} s for it"));
    }
    notes
}
