//! The `apply_patch` format, which names its files only inside its text.

use serde_json::json;

use super::event::Call;

/// One `Write` or `Edit` for each file that `patch` touches.
pub fn calls(patch: &str) -> Vec<Call> {
    let mut files: Vec<(bool, &str, String, String)> = Vec::new();
    for line in patch.lines() {
        let header = line.trim().strip_prefix("*** ").and_then(|header| header.split_once(':'));
        match (header, files.last_mut()) {
            (Some(("Add File", path)), _) => files.push((true, path.trim(), String::new(), String::new())),
            (Some(("Update File" | "Delete File" | "Move to", path)), _) => {
                files.push((false, path.trim(), String::new(), String::new()))
            }
            (_, Some((_, _, old, new))) => match line.split_at_checked(1) {
                Some(("+", text)) => new.extend([text, "\n"]),
                Some(("-", text)) => old.extend([text, "\n"]),
                _ => {}
            },
            (_, None) => {}
        }
    }
    let call = |(is_new, path, old, new)| match is_new {
        true => Call::new("Write", json!({ "file_path": path, "content": new })),
        false => Call::new("Edit", json!({ "file_path": path, "old_string": old, "new_string": new })),
    };
    files.into_iter().map(call).collect()
}
