//! Whether a hook's matcher and condition let it run.

use regex::Regex;

use crate::adapters::Call;
use crate::manifest::Hook;

/// The matcher is tried on the tool's name. With no call it is tried on `cause`: how the session began or ended.
pub fn is_due(hook: &Hook, call: Option<&Call>, cause: Option<&str>) -> bool {
    let subject = call.map_or(cause, |call| Some(hook.own_name(&call.tool)));
    let condition = hook.imported.as_ref().and_then(|imported| imported.condition.as_deref());
    hook.pattern().zip(subject).is_none_or(|(pattern, subject)| is_match(&pattern, subject))
        && condition.is_none_or(|condition| call.is_some_and(|call| meets(condition, call)))
}

/// A condition is `Tool` or `Tool(pattern)`, where the pattern is of a command in the line, or of the file's path.
fn meets(condition: &str, call: &Call) -> bool {
    let (tool, pattern) = condition.strip_suffix(')').and_then(|open| open.split_once('(')).unwrap_or((condition, "*"));
    if call.tool != tool {
        return false;
    }
    let wildcards = |text: &str| regex::escape(text).replace(r"\*\*/", r"\*").replace(r"\*", ".*");
    let Some(line) = call.input["command"].as_str() else {
        let path = call.input["file_path"].as_str().unwrap_or_default();
        return is_match(&format!("(^|/){}$", wildcards(pattern.trim_start_matches("./"))), path);
    };
    let expression = match pattern.strip_suffix(":*").or(pattern.strip_suffix(" *")) {
        // The command's first words, after any assignments.
        Some(start) => format!(r"(^|[;&|(\n])\s*(\w+=\S*\s+)*{}(\s|$|[;&|)])", wildcards(start)),
        None => format!(r"(^|[;&|(\n])\s*{}\s*($|[;&|)])", wildcards(pattern)),
    };
    is_match(&expression, line)
}

fn is_match(expression: &str, text: &str) -> bool {
    Regex::new(expression).is_ok_and(|expression| expression.is_match(text))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::HookEvent;

    #[test]
    fn a_matcher_must_match_the_whole_tool_name_or_cause() {
        let cases = [
            ("Write|Edit", Some("Edit"), None, true),
            ("Edit", Some("MultiEdit"), None, false),
            ("*", Some("Bash"), None, true),
            ("startup", None, Some("startup"), true),
            ("startup", None, Some("compact"), false),
            ("startup", None, None, true),
        ];
        for (matcher, tool, cause, expected) in cases {
            let (event, run) = (HookEvent::PreToolUse, "x.sh".into());
            let hook = Hook { event, run, matcher: Some(matcher.into()), timeout: None, imported: None };
            let call = tool.map(|tool| Call::new(tool, json!({})));
            assert_eq!(is_due(&hook, call.as_ref(), cause), expected, "{matcher} {tool:?} {cause:?}");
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
            ("Bash(ls)", shell("ls -l"), false),
            ("Bash", shell("ls"), true),
            ("Bash", edit("/app/a.ts"), false),
            ("Edit(src/**/*.ts)", edit("/app/src/a.ts"), true),
            ("Edit(*.ts)", edit("/app/a.tsx"), false),
        ];
        for (condition, call, expected) in cases {
            assert_eq!(meets(condition, &call), expected, "{condition} {call:?}");
        }
    }
}
