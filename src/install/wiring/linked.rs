//! Which agents do not show a linked pack's edits in their very next session.

use super::hooks;
use super::inputs::PackInPlace;
use super::model::{Obstacle, Wiring};
use crate::adapters::Hooks;
use crate::error::Result;
use crate::manifest::HookEvent;
use crate::text;

/// Tells the user of each such agent, and what to do there.
pub fn tell_of_limits(at: &PackInPlace<'_>, wiring: &mut Wiring) -> Result<()> {
    let (command, mut without_start_hook) = (format!("pack use {}", at.name_and_scope()), Vec::new());
    for agent in at.used.agents.iter().filter_map(|id| at.inputs.agents.get(id).ok()) {
        let Some(support) = agent.hooks.as_ref().filter(|hooks| hooks.events.contains_key(&HookEvent::SessionStart))
        else {
            without_start_hook.push(&agent.name);
            continue;
        };
        let obstacle = at.registration(wiring, agent).and_then(Result::err).map(|obstacle| match obstacle {
            Obstacle::Untrusted => "it runs our dispatcher only once that is trusted".to_owned(),
            Obstacle::Other(cause) => cause,
        });
        let name = &agent.name;
        if let Some(cause) = hooks::why_silenced(at, wiring, agent)?.or(obstacle) {
            at.tell_user(
                wiring,
                format!("run `{command}` after an edit, for {name} cannot take it by itself: {cause}"),
            );
        } else if let Some(kinds) = late_kinds(at, support) {
            let step = format!("{name} reads {kinds} before pack can take an edit, so they can be one session late");
            at.tell_user(wiring, format!("{step}; `{command}` takes an edit at once"));
        }
    }
    if !without_start_hook.is_empty() {
        let names = text::join(without_start_hook, ", ");
        at.tell_user(
            wiring,
            format!("run `{command}` after an edit, for pack is not told when a session starts in {names}"),
        );
    }
    Ok(())
}

/// The kinds of the pack's parts that an agent reads too early, in words.
fn late_kinds(at: &PackInPlace<'_>, support: &Hooks) -> Option<String> {
    let late = support.reads_before_start.iter().filter(|kind| !at.pack.capabilities_of(**kind).is_empty());
    let words = text::join(late.map(|kind| format!("{}s", kind.to_string().trim_end_matches('s'))), ", ");
    (!words.is_empty()).then_some(words)
}
