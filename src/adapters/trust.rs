//! Marking our dispatcher as trusted in Codex.
//!
//! Codex runs a handler only if its config holds the handler's hash under the handler's position.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Paths;
use crate::files;
use crate::sys::Digest;

/// Where its config keeps the hashes.
pub const TABLE: [&str; 2] = ["hooks", "state"];

fn snake_case(event: &str) -> String {
    let mut snake = String::new();
    for letter in event.chars() {
        if letter.is_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.extend(letter.to_lowercase());
    }
    snake
}

/// The hook file's path as Codex spells it: it resolves symlinks in CODEX_HOME, but not in HOME.
pub fn spelling(paths: Paths<'_>, hooks_file: &Path) -> PathBuf {
    let folder = hooks_file.parent().filter(|_| paths.variable("CODEX_HOME").is_some()).map(files::real_path);
    folder.zip(hooks_file.file_name()).map_or_else(|| hooks_file.to_owned(), |(folder, name)| folder.join(name))
}

/// What the keys of an event's handlers start with. The group's and the handler's index follow.
pub fn key_prefix(hooks_file: &Path, event: &str) -> String {
    format!("{}:{}:", hooks_file.display(), snake_case(event))
}

/// The entry of that table that trusts `handler`.
pub fn entry(event: &str, handler: &Value) -> Value {
    let mut hashed = json!({ "event_name": snake_case(event), "hooks": [handler] });
    hashed["hooks"][0]["async"] = false.into();
    hashed.sort_all_objects();
    json!({ "trusted_hash": format!("sha256:{}", Digest::of(hashed.to_string())) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_as_codex_does() {
        let handler = json!({ "type": "command", "command": "pack hook codex SessionStart", "timeout": 600, "additionalContextLimit": 0 });
        assert_eq!(
            entry("SessionStart", &handler)["trusted_hash"],
            "sha256:7a7caab44e131ed9b222061d9f9bc91979e041bd6dc5bbac46589af6fae795a3"
        );
    }
}
