//! Markdown for prompts, reports and pull requests.

use std::fmt::Display;

use crate::text;

/// A list. An item's further lines are indented under it.
pub fn bullets(items: impl IntoIterator<Item = impl Display>) -> String {
    text::join(items.into_iter().map(|item| format!("- {}", item.to_string().trim().replace('\n', "\n  "))), "\n")
}

/// `text` in a fence that nothing in it can close.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}
