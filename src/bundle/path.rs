//! A path inside a pack, which can name no file outside it on any platform.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::manifest::Name;
use crate::text;

const MAX_PATH_BYTES: usize = 1024;
const MAX_PART_BYTES: usize = 255;
const MAX_DEPTH: usize = 64;

/// A checked path from the top of a pack, with `/` between its parts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RelPath(String);

impl RelPath {
    /// Checks `path` as it is, without repairing it. The error completes the sentence "`path` …".
    pub fn parse(path: &str) -> Result<Self, &'static str> {
        if Self::escapes(path) {
            return Err("leads out of the pack");
        }
        if path.len() > MAX_PATH_BYTES || path.split('/').count() > MAX_DEPTH {
            return Err("is longer than 1024 bytes or deeper than 64 folders");
        }
        match path.split('/').find_map(fault_in_part) {
            Some(fault) => Err(fault),
            None => Ok(Self(path.to_owned())),
        }
    }

    /// Normalises a path that a manifest spells loosely, such as `./skills/x/`. The pack's top is the empty string.
    pub fn tidy(path: &str) -> Result<String, &'static str> {
        if Self::escapes(path) {
            return Err("leads out of the pack");
        }
        Ok(text::join(path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")), "/"))
    }

    /// Whether `path` is absolute or has a `..` part, on any platform.
    pub fn escapes(path: &str) -> bool {
        path.starts_with(['/', '\\'])
            || path.split(['/', '\\']).any(|part| part == "..")
            || matches!(path.as_bytes(), [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic())
    }

    /// `path` with its `.` and `..` parts folded away; `None` if it leads out.
    pub fn fold(path: &str) -> Option<String> {
        let mut parts = Vec::new();
        for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
            if part == ".." { _ = parts.pop()? } else { parts.push(part) }
        }
        Some(parts.join("/"))
    }

    /// The path of `inner` in `folder`, where the empty folder is the top.
    pub fn join(folder: &str, inner: &str) -> String {
        if folder.is_empty() { inner.to_owned() } else { [folder, "/", inner].concat() }
    }

    /// The folders above `path`, outermost first, starting with the top.
    pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
        let top = (!path.is_empty()).then_some("");
        top.into_iter().chain(path.match_indices('/').map(|(end, _)| &path[..end]))
    }

    /// Whether `path` is `folder` or is below it, where the empty folder is the top.
    pub fn is_within(path: &str, folder: &str) -> bool {
        folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// Whether Windows allows each of its names. One that it does not allow is a path only on other systems.
    pub fn suits_windows(&self) -> bool {
        self.0.split('/').all(suits_windows)
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// The rest of this path below `folder`, where the empty folder is the top.
    pub fn below(&self, folder: &str) -> Option<&str> {
        if folder.is_empty() { Some(&self.0) } else { self.0.strip_prefix(folder)?.strip_prefix('/') }
    }

    /// The paths that cannot stand beside an earlier one, each with the end of the sentence "`path` …". They spell a
    /// name in a way that macOS or Windows takes for the same, or make one name both a file and a folder.
    pub fn collisions<'a>(paths: impl Iterator<Item = &'a Self>) -> Vec<(&'a Self, String)> {
        let mut seen: HashMap<String, (&str, bool)> = HashMap::new();
        let mut collisions = Vec::new();
        for path in paths {
            let folders = path.match_indices('/').map(|(end, _)| (&path.0[..end], false));
            for (name, is_file) in folders.chain([(path.0.as_str(), true)]) {
                let folded = if name.is_ascii() {
                    name.to_ascii_lowercase()
                } else {
                    name.to_uppercase().to_lowercase().nfc().collect()
                };
                match seen.entry(folded) {
                    Entry::Vacant(new) => _ = new.insert((name, is_file)),
                    // Only a folder may be met again, and only in the same spelling.
                    Entry::Occupied(known) if *known.get() == (name, false) && !is_file => {}
                    Entry::Occupied(known) => {
                        let earlier = known.get().0;
                        collisions
                            .push((path, format!("collides with `{earlier}`: they are one name on macOS and Windows")));
                        break;
                    }
                }
            }
        }
        collisions
    }
}

fn suits_windows(part: &str) -> bool {
    let stem = part.split('.').next().unwrap_or_default();
    let is_short_alias = stem.len() <= 8 && matches!(stem.as_bytes(), [.., b'~', b'0'..=b'9']);
    !part.contains([':', '*', '?', '"', '<', '>', '|'])
        && !part.ends_with(['.', ' '])
        && !Name::is_windows_device(part)
        && !is_short_alias
}

/// Why `part` cannot be a file name, if it cannot.
fn fault_in_part(part: &str) -> Option<&'static str> {
    let is_printable = part.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    // A disk that Windows has formatted reads names in this way on any system.
    let on_windows = part.split(':').next().unwrap_or_default().trim_end_matches(['.', ' ']);
    if matches!(part, "" | ".") {
        Some("has an empty part")
    } else if part.len() > MAX_PART_BYTES {
        Some("has a part longer than 255 bytes")
    } else if !is_printable && part.contains(|found| text::is_hidden(found) || found == char::REPLACEMENT_CHARACTER) {
        Some("holds a character that is invisible or is not UTF-8")
    } else if [".git", "git~1"].iter().any(|name| on_windows.eq_ignore_ascii_case(name)) {
        Some("is inside a `.git` folder")
    } else if part.contains('\\') {
        Some("has a backslash in its name")
    } else if cfg!(windows) && !suits_windows(part) {
        Some("is not a file name that Windows allows")
    } else {
        None
    }
}

impl TryFrom<String> for RelPath {
    type Error = &'static str;

    fn try_from(path: String) -> Result<Self, Self::Error> {
        Self::parse(&path)
    }
}

impl Deref for RelPath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for RelPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_paths_that_differ_by_platform() {
        let refused = [
            "../x",
            "/abs",
            "C:/x",
            "a\\..\\b",
            "a/../b",
            "a//b",
            "./a",
            "a\\b",
            ".git./config",
            ".git::$INDEX_ALLOCATION/config",
            ".GIT/config",
            "GIT~1/x",
            "a\nb",
            "a\u{202e}b",
            "",
        ];
        for path in refused {
            assert!(RelPath::parse(path).is_err(), "{path:?}");
        }
        for path in ["a b/c.md", ".github/x", "café/ü.txt", "console.md", "notes~", "a..b"] {
            assert!(RelPath::parse(path).unwrap().suits_windows(), "{path:?}");
        }
        for path in ["nul.md", "a/CON", "a.md:s", "a./b", "a /b", "what?"] {
            assert_eq!(RelPath::parse(path).ok().map(|path| path.suits_windows()), cfg!(unix).then_some(false));
        }
    }

    #[test]
    fn finds_names_that_collide() {
        let collides =
            |paths: [&str; 2]| !RelPath::collisions(paths.map(|path| RelPath::parse(path).unwrap()).iter()).is_empty();
        for pair in [["A.md", "a.md"], ["Docs/a", "docs/b"], ["a", "a/b"], ["a", "a"], ["caf\u{e9}", "cafe\u{301}"]] {
            assert!(collides(pair), "{pair:?}");
        }
        assert!(!collides(["docs/a", "docs/b"]));
    }
}
