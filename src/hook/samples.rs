//! What to try a hook on: everyday calls and causes, and others that are made to fit its matcher or its condition.
//!
//! These are only guesses. The dispatcher's own matching decides which of them a hook is run on.

use std::path::Path;

use regex::Regex;
use serde_json::{Value, json};

use crate::adapters::Call;
use crate::manifest::HookEvent::*;
use crate::manifest::{Hook, Permission};

/// The file that the everyday calls are about.
const FILE: &str = "notes.txt";
const EVERYDAY_TOOLS: [&str; 5] = ["Bash", "Write", "Edit", "Read", "mcp__sample__search"];
const OTHER_TOOLS: [&str; 10] =
    ["Grep", "Glob", "LS", "WebFetch", "WebSearch", "Agent", "Skill", "TodoWrite", "MultiEdit", "NotebookEdit"];
/// What stands in for a wildcard.
const ANY: &str = "sample";

/// One thing that may happen at an event.
pub struct Case {
    pub subject: String,
    pub call: Option<Call>,
    /// Whether it is tried only if no earlier case has fitted.
    pub is_spare: bool,
}

impl Case {
    fn of_call(call: Call, is_spare: bool) -> Self {
        Self { subject: call.tool.clone(), call: Some(call), is_spare }
    }

    /// How reports name it. Empty for an event that has only one case.
    pub fn label(&self) -> String {
        self.call.as_ref().and_then(Call::command).map_or_else(|| self.subject.clone(), |line| format!("`{line}`"))
    }
}

/// One harmless call of each kind of tool.
pub fn everyday_calls(project: &Path) -> Vec<Case> {
    EVERYDAY_TOOLS.iter().map(|tool| Case::of_call(call_of(tool, &project.join(FILE)), false)).collect()
}

/// The cases for `hook`, the most usual first.
pub fn cases(hook: &Hook, project: &Path) -> Vec<Case> {
    let words = hook.matcher.as_deref().map(words_in).unwrap_or_default();
    if hook.event.is_tool_call() {
        let named = OTHER_TOOLS.into_iter().chain(words.iter().map(String::as_str));
        let calls = named.map(|tool| call_of(tool, &project.join(FILE)));
        // One format matches on a command's text.
        let commands = words.iter().map(|line| Call::new("Bash", json!({ "command": line })));
        let meeting = hook.condition().and_then(|condition| call_meeting(condition, project));
        let spares = meeting.into_iter().chain(calls).chain(commands).map(|call| Case::of_call(call, true));
        return everyday_calls(project).into_iter().chain(spares).collect();
    }
    let usual: &[&str] = match hook.event {
        SessionStart => &["startup", "resume", "clear", "compact"],
        SessionEnd => &["other", "clear", "logout", "prompt_input_exit"],
        SubagentStart | SubagentStop => &["general-purpose"],
        PreCompact | PostCompact => &["manual", "auto"],
        Notification => &["permission_prompt", "idle_prompt"],
        StopFailure => &["unknown"],
        PreToolUse | PermissionRequest | PostToolUse | PostToolUseFailure => &[],
        UserPromptSubmit | Stop | Interrupt | PreModelRequest | PostModelRequest | Other => &[""],
    };
    let subjects = usual.iter().map(|subject| (*subject).to_owned()).chain(words);
    subjects.map(|subject| Case { subject, call: None, is_spare: true }).collect()
}

/// A call of `tool`, on `file` if it takes one.
fn call_of(tool: &str, file: &Path) -> Call {
    let (folder, file) = (file.parent().unwrap_or(file).to_string_lossy(), file.to_string_lossy());
    let edit = json!({ "file_path": file, "old_string": "hi", "new_string": "hello" });
    let input = match tool {
        "Bash" => json!({ "command": "echo hello", "description": "Say hello" }),
        "Write" => json!({ "file_path": file, "content": "hello\n" }),
        "Edit" => edit,
        "MultiEdit" => json!({ "file_path": file, "edits": [edit] }),
        "NotebookEdit" => json!({ "notebook_path": file, "new_source": "hello" }),
        "Read" => json!({ "file_path": file }),
        "Grep" | "Glob" | "LS" => json!({ "pattern": "hello", "path": folder }),
        "WebFetch" => json!({ "url": "https://example.com/", "prompt": "Summarize it." }),
        "Agent" => json!({ "subagent_type": "general-purpose", "description": "Greet", "prompt": "Say hello." }),
        "Skill" => json!({ "skill": ANY }),
        "TodoWrite" => json!({ "todos": [] }),
        _ => json!({ "query": "hello" }),
    };
    Call::new(tool, input)
}

/// A call that the rule `condition`, such as `Bash(git commit *)`, is about.
fn call_meeting(condition: &str, project: &Path) -> Option<Call> {
    let tool = condition.split('(').next()?.trim();
    let filled = |pattern: &str| pattern.replace(":*", "").replace("**", "*").replace('*', ANY);
    let with = |tool: &str, key: &str, value: String| {
        let mut call = call_of(tool, &project.join(FILE));
        call.input[key] = Value::from(value);
        call
    };
    Some(match Permission::parse(condition).ok()? {
        Permission::Tool(name) if name.starts_with("mcp__") && name.matches("__").count() == 1 => {
            call_of(&format!("{name}__{ANY}"), project)
        }
        Permission::Tool(name) => call_of(&filled(name), &project.join(FILE)),
        Permission::Command(line) => with("Bash", "command", filled(line)),
        Permission::Read(path) | Permission::Write(path) => {
            call_of(tool, &project.join(filled(path).trim_start_matches("./").trim_start_matches('/')))
        }
        Permission::Domain(host) => with("WebFetch", "url", format!("https://{}/", filled(host))),
        Permission::Skill(name) => with("Skill", "skill", filled(name)),
        Permission::Subagent(name) => with("Agent", "subagent_type", filled(name)),
    })
}

/// Texts that the regular expression `matcher` is likely to match.
fn words_in(matcher: &str) -> Vec<String> {
    let patterns = [r"\((?:\?\w*:)?([^()|]*)[^()]*\)\??", r"(?:\.|\\w|\[[^\]]*\])[*+]\??", r"\\s[*+]?", r"\\b|[\\^$]"];
    let [Ok(group), Ok(wildcard), Ok(space), Ok(mark)] = patterns.map(Regex::new) else { return Vec::new() };
    let mut flat = matcher.to_owned();
    while group.is_match(&flat) {
        flat = group.replace_all(&flat, "$1").into_owned();
    }
    let spell = |choice: &str, any: &str| {
        mark.replace_all(&space.replace_all(&wildcard.replace_all(choice, any), " "), "").into_owned()
    };
    // A server's tool needs a name, while anything else reads better with nothing added.
    let any_of = |choice: &str| if choice.contains("mcp") { [ANY, "sample__search"] } else { ["", ANY] };
    let mut words: Vec<_> = flat.split('|').flat_map(|choice| any_of(choice).map(|any| spell(choice, any))).collect();
    words.retain(|word| !word.is_empty());
    words.dedup();
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_matcher_gives_a_word_that_it_matches() {
        let cases = [
            ("ExitPlanMode", "ExitPlanMode"),
            ("^(Deploy|Release)$", "Deploy"),
            ("mcp__github__.*", "mcp__github__sample"),
            ("mcp__db__(?:drop|delete)_\\w+", "mcp__db__drop_sample"),
            (".*(?:git\\s+push).*", "git push"),
        ];
        for (matcher, word) in cases {
            assert_eq!(words_in(matcher)[0], word);
            assert!(Regex::new(&format!("^(?:{matcher})$")).unwrap().is_match(word));
        }
    }
}
