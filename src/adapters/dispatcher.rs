//! The dispatcher as an entry in an agent's hook config.

use serde_json::{Map, Value, json};

use super::Pointer;
use super::descriptor::{Hooks, NativeEvent};
use super::shell::{HookCommand, Shell};
use super::templates::map_strings;
use crate::manifest::{Hook, HookEvent};
use crate::sys::System;

/// How long the agent waits for us. It takes a timeout for a pass, so this is well above what we allow ourselves.
fn timeout_seconds(event: HookEvent) -> u64 {
    // Verification runs at a stop.
    if event == HookEvent::Stop { 4000 } else { u64::from(Hook::MAX_SECONDS) + 60 }
}

impl Hooks {
    /// The event that the agent calls `name`.
    pub fn event_named(&self, name: &str) -> Option<HookEvent> {
        self.events.iter().find(|(_, native)| native.name == name).map(|(event, _)| *event)
    }

    /// The element for the event's list. `parts` more handlers each carry a piece of long instructions.
    pub fn element(
        &self,
        pointer: &Pointer,
        agent: &str,
        event: HookEvent,
        native: &NativeEvent,
        parts: usize,
    ) -> Value {
        let seconds = timeout_seconds(event);
        let handler = |part: usize| {
            let mut words = pointer.hook(agent, &native.name);
            if part > 0 {
                words.extend(["--part".to_owned(), format!("{part}/{parts}")]);
            }
            let mut handler = self.handler_on(System::THIS, &words, seconds);
            if let Value::Object(fields) = &mut handler {
                fields.extend(native.with.clone());
            }
            handler
        };
        if self.grouped { json!({ "hooks": (0..=parts).map(handler).collect::<Vec<_>>() }) } else { handler(0) }
    }

    fn handler_on(&self, system: System, words: &[String], seconds: u64) -> Value {
        let shell = self.shell_on(system);
        let mut handler = map_strings(&self.handler, &|text| match text {
            "{command}" => shell.line(words).into(),
            "{guarded_command}" => shell.guarded_line(words).into(),
            "{seconds}" => seconds.into(),
            "{milliseconds}" => (seconds * 1000).into(),
            other => other.into(),
        });
        if let (Some(key), Some(fields)) = (self.command_key(), handler.as_object_mut())
            && let Some(Value::String(line)) = fields.get(key).filter(|_| system == System::Windows).cloned()
        {
            fields.shift_remove(key);
            fields.extend(self.command_fields(system, key, words, line));
        }
        handler
    }

    /// The fields by which a plugin's handler runs `words`. `key` is where it had its own line.
    pub(super) fn plugin_fields(&self, key: &str, words: &[String]) -> Map<String, Value> {
        self.command_fields(System::THIS, key, words, self.shell_on(System::THIS).guarded_line(words))
    }

    fn command_fields(&self, system: System, key: &str, words: &[String], line: String) -> Map<String, Value> {
        let key = self.key_on(system, key).to_owned();
        match (self.shell_on(system), words) {
            (Shell::None, [program, arguments @ ..]) => {
                Map::from_iter([(key, json!(program)), ("args".to_owned(), json!(arguments))])
            }
            _ => Map::from_iter([(key, line.into())]),
        }
    }

    pub(super) fn shell_on(&self, system: System) -> Shell {
        if system == System::Windows { self.windows_shell } else { Shell::Posix }
    }

    /// The handler's key that holds the command.
    fn command_key(&self) -> Option<&str> {
        let mut fields = self.handler.as_object()?.iter();
        Some(fields.find(|(_, value)| *value == "{command}" || *value == "{guarded_command}")?.0)
    }

    fn key_on<'a>(&'a self, system: System, usual: &'a str) -> &'a str {
        self.windows_key.as_deref().filter(|_| system == System::Windows).unwrap_or(usual)
    }

    /// Text that is in our element for the event however it was edited, and in nobody else's.
    pub fn marker(&self, pointer: &Pointer, agent: &str, event: &NativeEvent) -> String {
        self.shell_on(System::THIS).arguments(&pointer.hook_arguments(agent, &event.name))
    }

    /// The command that `element` runs.
    pub fn command_of(&self, element: &Value) -> Option<HookCommand> {
        self.command_on(System::THIS, if self.grouped { &element["hooks"][0] } else { element })
    }

    fn command_on(&self, system: System, handler: &Value) -> Option<HookCommand> {
        let command = handler[self.key_on(system, self.command_key()?)].as_str()?.to_owned();
        Some(match self.shell_on(system) {
            Shell::None => {
                HookCommand::Words([vec![command], serde_json::from_value(handler["args"].clone()).ok()?].concat())
            }
            shell => HookCommand::Line(shell, command),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::adapters::Agents;
    use crate::sys::Env;

    #[test]
    fn each_agent_gets_a_handler_that_it_can_start() {
        let agents = Agents::load_sound(&Env::bare(&std::env::temp_dir().join("no-such-home")));
        let hooks = |id: &str| agents.get(id).unwrap().hooks.as_ref().unwrap();
        let words = [r"C:\a b\pack.exe", "hook"].map(str::to_owned);
        let either = r#"C:\"a b\pack.exe" hook"#;
        let guarded = r"if (-not (Test-Path -LiteralPath 'C:\a b\pack.exe')) { exit 0 }; & 'C:\a b\pack.exe' hook; exit $LASTEXITCODE";
        for (id, expected) in [
            ("claude", json!({ "type": "command", "command": words[0], "args": ["hook"], "timeout": 1 })),
            ("codex", json!({ "type": "command", "command": either, "timeout": 1 })),
            ("cursor", json!({ "command": either, "timeout": 1 })),
            ("gemini", json!({ "name": "pack", "type": "command", "command": guarded, "timeout": 1000 })),
            ("copilot", json!({ "type": "command", "powershell": guarded, "timeoutSec": 1 })),
        ] {
            assert_eq!(hooks(id).handler_on(System::Windows, &words, 1), expected);
            assert!(hooks(id).command_on(System::Windows, &expected).is_some(), "{id}");
        }
    }

    /// Codex trusts a handler by its hash, so any change to one disarms it until it is wired again.
    #[test]
    fn handlers_on_unix_keep_their_bytes() {
        let agents = Agents::load_sound(&Env::bare(&std::env::temp_dir().join("no-such-home")));
        let words = ["/a b/pack", "hook"].map(str::to_owned);
        for (id, expected) in [
            ("claude", r#"{"type":"command","command":"LINE","timeout":1}"#),
            ("codex", r#"{"type":"command","command":"LINE","timeout":1}"#),
            ("gemini", r#"{"name":"pack","type":"command","command":"LINE","timeout":1000}"#),
            ("copilot", r#"{"type":"command","bash":"LINE","timeoutSec":1}"#),
            ("cursor", r#"{"command":"'/a b/pack' hook","timeout":1}"#),
        ] {
            let expected = expected.replace("LINE", "[ -x '/a b/pack' ] || exit 0; exec '/a b/pack' hook");
            for system in [System::Linux, System::MacOs] {
                let hooks = agents.get(id).unwrap().hooks.as_ref().unwrap();
                assert_eq!(hooks.handler_on(system, &words, 1).to_string(), expected);
            }
        }
    }
}
