//! Firing each dispatcher as its agent would.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use crate::adapters::{HookCommand, Shell};
use crate::hook::PROBE_KEY;
use crate::install::wiring::Dispatcher;
use crate::process;
use crate::process::capture::{self, Keep};
use crate::sys::{Env, interpreters};

/// On a busy machine, PowerShell alone can take ten seconds to start.
const LIMIT: Duration = Duration::from_secs(if cfg!(windows) { 60 } else { 10 });

#[derive(Debug, Serialize)]
pub struct DispatcherHealth {
    pub agent: String,
    pub healthy: bool,
    /// The events that reached us.
    pub events: Vec<String>,
    pub detail: String,
}

/// Runs the command that the agent has for each event. The payload asks only whether we are reached, so no pack's script runs.
pub fn fire(env: &Env, dispatcher: &Dispatcher, folder: &Path) -> DispatcherHealth {
    let payload = json!({ PROBE_KEY: true, "cwd": folder, "workspace_roots": [folder] }).to_string();
    let answers = |command: &HookCommand| {
        let Some(mut command) = as_its_agent_would(env, command) else { return false };
        let ended =
            capture::run(command.current_dir(folder), payload.clone().into_bytes(), LIMIT, Keep::Start(1 << 20));
        ended.is_ok_and(|ended| {
            serde_json::from_str::<Value>(&ended.stdout).is_ok_and(|answer| answer[PROBE_KEY].is_array())
        })
    };
    let (reached, silent): (Vec<_>, Vec<_>) =
        dispatcher.commands.iter().partition(|(_, command)| command.as_ref().is_some_and(answers));
    let names = |events: Vec<(&String, _)>| events.into_iter().map(|(event, _)| event.clone()).collect::<Vec<_>>();
    let (events, silent) = (names(reached), names(silent));
    let detail = if silent.is_empty() { events.join(", ") } else { format!("no answer to {}", silent.join(", ")) };
    DispatcherHealth { agent: dispatcher.agent.clone(), healthy: silent.is_empty(), events, detail }
}

/// `None` if this machine lacks the shell.
fn as_its_agent_would(env: &Env, command: &HookCommand) -> Option<Command> {
    let (program, arguments): (PathBuf, Vec<&str>) = match command {
        HookCommand::Words(words) => (words.first()?.into(), words.iter().skip(1).map(String::as_str).collect()),
        HookCommand::Line(Shell::Posix | Shell::None, line) => {
            (interpreters::find(env, "sh").unwrap_or("sh".into()), vec!["-c", line])
        }
        HookCommand::Line(Shell::PowerShell | Shell::PowerShellOrCmd, line) => {
            (interpreters::powershell(env)?, vec!["-NoProfile", "-NonInteractive", "-Command", line])
        }
    };
    let mut command = process::command(program);
    command.args(arguments);
    Some(command)
}
