//! Paths as git spells them, in its index and in its ignore files.

use std::path::Path;

use crate::text;

/// The pattern that matches only the path `relative`.
pub fn exclude_pattern(relative: &str) -> String {
    let mut pattern = String::from("/");
    for character in relative.chars() {
        if matches!(character, '\\' | '*' | '?' | '[' | ' ') {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern
}

/// The path that a line from `exclude_pattern` stands for. `None` for any other line.
pub fn excluded_path(line: &str) -> Option<String> {
    let parts = line.strip_prefix('/')?.split(r"\\").map(|part| part.replace('\\', ""));
    let relative = text::join(parts, "\\");
    (exclude_pattern(&relative) == line).then_some(relative)
}

/// `path` from `root`, as git spells it.
pub fn relative(root: &Path, path: &Path) -> Option<String> {
    let parts = path.strip_prefix(root).ok()?.iter().map(|part| part.to_string_lossy());
    Some(parts.collect::<Vec<_>>().join("/"))
}
