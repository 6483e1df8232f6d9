//! The dispatcher as an entry in an agent's hook config.

use serde_json::{Value, json};

use super::Pointer;
use super::descriptor::{Hooks, NativeEvent};
use super::paths::map_strings;
use crate::manifest::HookEvent;
use crate::text;

/// Well above what the dispatcher allows itself, since an agent takes a timeout for a pass.
const TIMEOUT_SECONDS: u64 = crate::manifest::Hook::MAX_SECONDS as u64 + 60;
const STOP_TIMEOUT_SECONDS: u64 = 4000;

impl Hooks {
    pub fn moment_of(&self, event: &str) -> Option<HookEvent> {
        self.events.iter().find(|(_, known)| known.name == event).map(|(moment, _)| *moment)
    }

    /// The element for the event's list. `parts` more handlers each carry a piece of long instructions.
    pub fn element(
        &self,
        pointer: &Pointer,
        agent: &str,
        moment: HookEvent,
        event: &NativeEvent,
        parts: usize,
    ) -> Value {
        let seconds = if moment == HookEvent::Stop { STOP_TIMEOUT_SECONDS } else { TIMEOUT_SECONDS };
        let handler = |part: usize| {
            let mut words = pointer.hook(agent, &event.name);
            words.extend((part > 0).then(|| ["--part".to_owned(), format!("{part}/{parts}")]).into_iter().flatten());
            let command = text::shell_line(&words);
            let mut handler = map_strings(&self.handler, &|text| match text {
                "{command}" => command.as_str().into(),
                // A missing binary must not lock anyone out, and some agents read its exit code as "block".
                "{guarded_command}" => {
                    format!("[ -x {} ] || exit 0; exec {command}", text::shell_quote(&words[0])).into()
                }
                "{seconds}" => seconds.into(),
                "{milliseconds}" => (seconds * 1000).into(),
                other => other.into(),
            });
            handler.as_object_mut().into_iter().for_each(|fields| fields.extend(event.with.clone()));
            handler
        };
        if self.grouped { json!({ "hooks": (0..=parts).map(handler).collect::<Vec<_>>() }) } else { handler(0) }
    }

    /// Text that is in our element for the event however it was edited, and in nobody else's.
    pub fn marker(pointer: &Pointer, agent: &str, event: &NativeEvent) -> String {
        text::shell_line(&pointer.hook(agent, &event.name)[1..6])
    }

    /// The shell command that `element` runs.
    pub fn command_of(&self, element: &Value) -> Option<String> {
        let handler = if self.grouped { &element["hooks"][0] } else { element };
        let key = self
            .handler
            .as_object()?
            .iter()
            .find(|(_, value)| *value == "{command}" || *value == "{guarded_command}")?
            .0;
        handler[key].as_str().map(str::to_owned)
    }
}
