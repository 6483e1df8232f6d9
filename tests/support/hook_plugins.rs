//! Plugins that hold only hooks, in each agent's format.

use super::agents::AGENTS;
use super::{Run, Value, World, json};

/// Writes the plugin `acme` in `format`, with these hooks.
pub fn plugin(world: &World, format: &str, hooks: Value) {
    let manifest = match format {
        "gemini" => "gemini-extension.json".to_owned(),
        "copilot" => ".github/plugin/plugin.json".to_owned(),
        _ => format!(".{format}-plugin/plugin.json"),
    };
    if !world.has(&format!("@/acme/{manifest}")) {
        world.write(&format!("@/acme/{manifest}"), r#"{"name": "acme", "version": "1.0.0"}"#);
    }
    world.write("@/acme/hooks/hooks.json", json!({ "hooks": hooks }).to_string());
}

/// The agents in which a plugin of `format` goes through the dispatcher.
pub fn dispatching(format: &str) -> Vec<&'static str> {
    AGENTS.into_iter().filter(|agent| *agent != format || ["codex", "cursor"].contains(agent)).collect()
}

pub fn add(world: &World, agents: &[&str]) -> Run {
    world.pack(&format!("add @/acme --allow-unsigned --yes --agent {}", agents.join(",")))
}

/// An event's list with one command, which has `settings` too.
pub fn runs(command: &str, mut settings: Value) -> Value {
    (settings["type"], settings["command"]) = ("command".into(), command.into());
    json!([{ "hooks": [settings] }])
}

/// A group with one command, for the tools that `matcher` names.
pub fn matching(matcher: &str, command: &str) -> Value {
    json!({ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] })
}

/// A command that gives this answer.
pub fn says(answer: Value) -> String {
    format!("echo '{answer}'")
}
