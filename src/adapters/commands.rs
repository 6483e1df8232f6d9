//! The command that a call runs, whichever tool it goes through. Reflexes see each as a call of `Bash`.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::{Call, ToolKind, powershell};
use crate::sys::System;
use crate::text;

/// Our name for a tool that types into a running Bash. Its text is in `command`.
pub const BASH_INPUT: &str = "BashInput";
/// The same, for PowerShell.
pub const POWERSHELL_INPUT: &str = "PowerShellInput";

/// The arguments that hold a command in any tool, in lower case and without `_` or `-`.
const COMMAND_ARGUMENTS: [&str; 7] = ["command", "cmd", "commandline", "cmdline", "shellcommand", "commands", "argv"];
/// The arguments that hold one if the tool's name speaks of a shell.
const TEXT_ARGUMENTS: [&str; 7] = ["script", "code", "input", "stdin", "chars", "text", "keys"];
const SHELL_WORDS: [&str; 7] = ["bash", "shell", "terminal", "tmux", "pwsh", "stdin", "zsh"];
const FOLDER_ARGUMENTS: [&str; 4] = ["cwd", "workdir", "workingdirectory", "dirpath"];
/// Tools whose `command` is no shell's.
const NOT_SHELLS: [&str; 3] = ["Agent", "Skill", "SlashCommand"];
const SHELLS: [&str; 8] = ["bash", "sh", "zsh", "dash", "ksh", "fish", "pwsh", "powershell"];

/// A call in the form that reflexes judge.
pub struct Judged<'a> {
    pub call: Cow<'a, Call>,
    /// Why its command cannot be read. The call is then a shell's, and holds none.
    pub fault: Option<String>,
}

impl Judged<'_> {
    pub fn shell(line: Result<String, String>) -> Self {
        let call = Call::new("Bash", json!({ "command": line.as_ref().ok() }));
        Self { call: Cow::Owned(call), fault: line.err() }
    }
}

impl Call {
    /// What reflexes must judge: the call, the command that it runs, or for a tool that we do not know both.
    pub fn as_judged(&self) -> Vec<Judged<'_>> {
        let itself = Judged { call: Cow::Borrowed(self), fault: None };
        let line = || self.input["command"].as_str().ok_or_else(|| "the call holds no command".to_owned());
        match self.tool.as_str() {
            // With no command it listens to a socket.
            "Monitor" if self.input["command"].is_null() => vec![itself],
            "Monitor" => vec![Judged::shell(line().map(str::to_owned))],
            "Bash" => [itself].into_iter().chain(self.as_powershell(System::THIS)).collect(),
            "PowerShell" => vec![Judged::shell(line().and_then(powershell::to_bash))],
            BASH_INPUT => vec![Judged::shell(line().and_then(typed))],
            POWERSHELL_INPUT => vec![Judged::shell(line().and_then(typed).and_then(|line| powershell::to_bash(&line)))],
            tool if matches!(self.kind(), ToolKind::Mcp | ToolKind::Other) && !NOT_SHELLS.contains(&tool) => {
                [itself].into_iter().chain(self.likely_commands().map(Judged::shell)).collect()
            }
            _ => vec![itself],
        }
    }

    /// A shell call read as PowerShell, if that can be done and reads differently. On Windows most agents run their
    /// shell tool in PowerShell, under the name that it has everywhere.
    fn as_powershell(&self, system: System) -> Option<Judged<'static>> {
        let line = self.command().filter(|_| system == System::Windows && self.tool == "Bash")?;
        powershell::to_bash(line).ok().filter(|bash| bash != line).map(|bash| Judged::shell(Ok(bash)))
    }

    /// The arguments, each under its name in lower case and without `_` or `-`.
    fn arguments(&self) -> impl Iterator<Item = (String, &Value)> {
        let fields = self.input.as_object().into_iter().flatten();
        fields.map(|(name, value)| (name.to_lowercase().replace(['_', '-'], ""), value))
    }

    /// The lines in those arguments of an unknown tool that look as if they were run.
    fn likely_commands(&self) -> impl Iterator<Item = Result<String, String>> {
        let tool = self.tool.to_lowercase();
        let is_shell = SHELL_WORDS.iter().any(|word| tool.contains(word));
        let is_powershell = tool.contains("powershell") || tool.contains("pwsh");
        let named = |names: &[&str]| self.arguments().find(|(name, _)| names.contains(&&**name)).map(|found| found.1);
        let more = named(&["args", "arguments"]).and_then(strings).map(|words| text::shell_line(&words));
        let folder = named(&FOLDER_ARGUMENTS).and_then(Value::as_str);
        let start = folder.map(|folder| format!("cd {}\n", text::shell_quote(folder))).unwrap_or_default();
        self.arguments().filter_map(move |(name, value)| {
            if !(COMMAND_ARGUMENTS.contains(&&*name) || (is_shell && TEXT_ARGUMENTS.contains(&&*name))) {
                return None;
            }
            let line = match value.as_str() {
                Some(line) => text::join([line].into_iter().chain(more.as_deref()), " "),
                None if name == "commands" => strings(value)?.join("\n"),
                None => text::shell_line(&strings(value)?),
            };
            let line = if is_powershell { powershell::to_bash(&line) } else { Ok(line) };
            Some(line.map(|line| format!("{start}{line}")))
        })
    }

    /// Whether the call's last command is a shell with nothing to run, which waits for what is typed into it.
    pub fn opens_shell(&self) -> bool {
        let last = self.command().and_then(|line| line.trim().rsplit([';', '&', '\n']).next()).unwrap_or_default();
        let is_before_program = |word: &&str| ["exec", "env", "sudo"].contains(word) || word.contains('=');
        let mut words = last.split_whitespace().skip_while(is_before_program);
        let is_shell = words.next().and_then(|path| path.rsplit('/').next()).is_some_and(|name| SHELLS.contains(&name));
        is_shell && words.all(|word| word.starts_with('-') && !["--version", "--help", "-Version"].contains(&word))
    }
}

fn strings(list: &Value) -> Option<Vec<String>> {
    list.as_array()?.iter().map(|item| item.as_str().map(str::to_owned)).collect()
}

/// The lines that a shell gets from typed text, in which keys are spelt like `{enter}`.
fn typed(text: &str) -> Result<String, String> {
    let text = text.replace("{enter}", "\n").replace('\r', "\n");
    let without_keys = ["{up}", "{down}", "{left}", "{right}", "{backspace}", "\x08", "\x7f"]
        .iter()
        .fold(text.clone(), |text, key| text.replace(key, ""));
    // Such keys by themselves move through a menu.
    if without_keys == text || without_keys.trim().is_empty() {
        Ok(without_keys)
    } else {
        Err("the text is edited with keys as it is typed".to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_windows_a_shell_call_is_also_read_as_powershell() {
        for (system, line, expected) in [
            (System::Windows, r"git add a\b", Some("git add a/b")),
            (System::Windows, "git status", None),
            (System::Windows, "for a in b; do ls; done", None),
            (System::Linux, r"git add a\b", None),
        ] {
            let call = Call { tool: "Bash".into(), input: json!({ "command": line }) };
            assert_eq!(call.as_powershell(system).as_ref().and_then(|judged| judged.call.command()), expected);
        }
    }
}
