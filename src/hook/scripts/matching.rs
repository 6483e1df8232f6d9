//! Whether a hook's matcher and condition let it run.

use regex::Regex;

use crate::adapters::Call;
use crate::hook::context::Context;
use crate::manifest::{Hook, Permission};
use crate::reflex::{Folders, ParsedCall};

/// Whether the matcher fits one of `subjects`. With none, the event has nothing to match.
pub fn fits(hook: &Hook, subjects: &[String]) -> bool {
    let unless = hook.imported.as_ref().and_then(|imported| imported.unless.as_deref());
    let has = |pattern: &str| Regex::new(pattern).is_ok_and(|it| subjects.iter().any(|subject| it.is_match(subject)));
    subjects.is_empty() || (hook.pattern().is_none_or(|pattern| has(&pattern)) && !unless.is_some_and(has))
}

pub fn meets_condition(context: &Context<'_>, hook: &Hook, call: Option<&Call>) -> bool {
    hook.condition().is_none_or(|condition| call.is_some_and(|call| meets(condition, call, &context.folders())))
}

/// A condition is a permission rule about one tool. Where the rule or the call cannot be read, the hook runs.
fn meets(condition: &str, call: &Call, folders: &Folders<'_>) -> bool {
    let tool = condition.split('(').next().unwrap_or_default().trim();
    if !(tool == call.tool || tool.starts_with("mcp__") || (tool == "Task" && call.tool == "Agent")) {
        return false;
    }
    let permission = Permission::parse(condition).map(|permission| match permission {
        Permission::Read(pattern) => Permission::Read(at_any_depth(pattern)),
        Permission::Write(pattern) => Permission::Write(at_any_depth(pattern)),
        other => other,
    });
    permission.and_then(|permission| ParsedCall::new(call, folders).touches(permission)).unwrap_or(true)
}

/// `pattern` without the `./` before a lone file's name, which a condition finds at any depth either way.
fn at_any_depth(pattern: &str) -> &str {
    pattern.strip_prefix("./").filter(|name| !name.contains('/')).unwrap_or(pattern)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_matcher_must_match_the_whole_tool_name_or_cause() {
        let cases: [(&str, &[&str], bool); 6] = [
            ("Write|Edit", &["Edit"], true),
            ("Edit", &["MultiEdit"], false),
            ("*", &["Bash"], true),
            ("startup", &["startup"], true),
            ("startup", &["compact"], false),
            ("startup", &[], true),
        ];
        for (matcher, subjects, expected) in cases {
            let hook = serde_json::from_value(json!({ "event": "PreToolUse", "run": "x.sh", "matcher": matcher }));
            let subjects: Vec<_> = subjects.iter().map(|subject| subject.to_string()).collect();
            assert_eq!(fits(&hook.unwrap(), &subjects), expected, "{matcher} {subjects:?}");
        }
    }

    #[test]
    fn a_condition_looks_at_each_command_or_at_the_path() {
        let shell = |line: &str| Call::new("Bash", json!({ "command": line }));
        let edit = |path: &str| Call::new("Edit", json!({ "file_path": path }));
        let cases = [
            ("Bash(git commit:*)", shell("ls && A=1 git commit -m x"), true),
            ("Bash(git commit:*)", shell("echo git commit"), false),
            ("Bash(git commit *)", shell("git commit-tree"), false),
            ("Bash(touch *)", shell("for name in a b; do touch $name; done"), true),
            ("Bash(touch *)", shell("if true; then touch a; fi"), true),
            ("Bash(touch *)", shell("echo `touch a`"), true),
            ("Bash(touch *)", shell("timeout 5 touch a"), true),
            ("Bash(timeout *)", shell("timeout 5 touch a"), true),
            ("Bash(touch *)", shell("echo 'a; touch b'"), false),
            ("Bash(touch *)", shell("echo 'unclosed"), true),
            ("Bash(ls)", shell("ls -l"), false),
            ("Bash", shell("ls"), true),
            ("Bash", edit("a.ts"), false),
            ("Write(*.ts)", edit("a.ts"), false),
            ("Edit(src/**/*.ts)", edit("src/a.ts"), true),
            ("Edit(/gen/**)", edit("gen/a/b"), true),
            ("Edit(/gen/**)", edit("sub/gen/a"), false),
            ("Edit(./a.ts)", edit("sub/a.ts"), true),
            ("Edit(*.ts)", edit("a.tsx"), false),
        ];
        for (condition, call, expected) in cases {
            assert_eq!(meets(condition, &call, &Folders::imaginary()), expected, "{condition} {call:?}");
        }
    }
}
