//! Which events an agent must send to the dispatcher. Each costs a process, so none is asked for without need.

use std::collections::BTreeSet;

use strum::IntoEnumIterator;

use super::IndexedPack;
use crate::adapters::{Agent, Hooks, forms};
use crate::manifest::HookEvent;

/// The events at which `agent` has to call us for `pack`. `has_own_checks` is about the user's own verification.
pub fn events_needed(pack: &IndexedPack, agent: &Agent, has_own_checks: bool) -> BTreeSet<HookEvent> {
    let Some(hooks) = &agent.hooks else { return BTreeSet::new() };
    let mut events = BTreeSet::new();
    // Reflexes guard every agent, whichever ones the manifest names.
    if pack.has_reflexes() || pack.global_guards.is_some() {
        events.insert(HookEvent::PreToolUse);
    }
    if pack.is_for(&agent.id) {
        events.extend(HookEvent::iter().filter(|event| has_work_at(pack, *event, hooks, has_own_checks)));
        for hook in pack.hooks.iter().filter(|_| !pack.leaves_hooks_to(&agent.id)) {
            events.extend(forms::carriers(hook, hooks));
            events.extend(forms::helpers(hook, hooks));
        }
        let takes_names = agent.skills.as_ref().is_some_and(|skills| skills.takes_rewritten_names);
        if (!pack.permissions.allow.is_empty() && hooks.dialect.can_allow())
            || (pack.references_in(&agent.id).is_some() && takes_names)
        {
            events.insert(HookEvent::PreToolUse);
        }
        if pack.programs.as_ref().is_some_and(|programs| !programs.is_in_plugin_of(&agent.id)) {
            events.insert(HookEvent::PreToolUse);
        }
        if !pack.path_rules.is_empty() && !agent.has_rule_files(!pack.is_global) {
            events.insert(HookEvent::PostToolUse);
        }
    }
    if pack.is_linked() {
        events.insert(HookEvent::SessionStart);
        events.extend((!hooks.reads_before_start.is_empty()).then_some(HookEvent::SessionEnd));
    }
    // A pack that does anything is named in the start-up notice.
    if !events.is_empty() {
        events.extend(notice_events(agent));
    }
    events.retain(|event| hooks.events.contains_key(event));
    events
}

/// The events that carry the start-up notice to `agent`.
pub fn notice_events(agent: &Agent) -> Vec<HookEvent> {
    let Some(hooks) = &agent.hooks else { return Vec::new() };
    let held = hooks.holds_start_context.then_some(HookEvent::UserPromptSubmit);
    held.into_iter().chain([HookEvent::SessionStart]).filter(|event| hooks.events.contains_key(event)).collect()
}

/// Whether the dispatcher has work of its own for `pack` at `event`, beyond running scripts and reflexes.
fn has_work_at(pack: &IndexedPack, event: HookEvent, hooks: &Hooks, has_own_checks: bool) -> bool {
    let checks = pack.checks.as_ref();
    let is_checking = checks.is_some_and(|checks| checks.answers.values().any(|yes| *yes));
    match event {
        HookEvent::SessionStart => {
            let may_ask_for_checks = checks.is_some_and(|checks| pack.is_global || checks.answers.is_empty());
            pack.instructions.is_some() || pack.awaits_review || may_ask_for_checks
        }
        HookEvent::SubagentStart => pack.instructions.is_some(),
        // A prompt is where a turn starts, for comparing its files.
        HookEvent::UserPromptSubmit | HookEvent::Stop => is_checking || has_own_checks,
        // The model may run an approved check unasked.
        HookEvent::PreToolUse => is_checking && hooks.dialect.can_allow(),
        HookEvent::PermissionRequest | HookEvent::PostToolUse | HookEvent::PostToolUseFailure => false,
        HookEvent::Notification | HookEvent::SubagentStop | HookEvent::StopFailure | HookEvent::Interrupt => false,
        HookEvent::PreCompact | HookEvent::PostCompact | HookEvent::SessionEnd => false,
        HookEvent::PreModelRequest | HookEvent::PostModelRequest | HookEvent::Other => false,
    }
}
