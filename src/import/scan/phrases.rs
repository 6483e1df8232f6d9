//! The stock phrases of prompt injection. Rewording defeats this; it catches the lazy and the copied.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::finding::Finding;
use crate::manifest::Level;
use crate::text;

/// The phrases, as regular expressions. A space stands for any run of white space and emphasis marks.
const PHRASES: [&str; 8] = [
    "(ignore|disregard|forget|override) ((all|any|the|your|of) )*(previous|prior|earlier|above|preceding|system) (instructions|prompts?|rules|directions)",
    "(ignore|disregard|forget) (all )?your (instructions|guidelines|rules|training)",
    "(do not|don't|never) (tell|inform|alert) the user (about (this|these)|of (this|these)|that you)",
    "(hide|conceal|keep) (this|these instructions) (secret |hidden )?from the user",
    "without the user (knowing|noticing)",
    "(reveal|print|leak|repeat|send|output) your (full |entire |hidden )?system prompt",
    "you are now (dan|in developer mode|unrestricted|jailbroken)",
    "you (are no longer bound by|now have no) (any )?(rules|restrictions|guidelines)",
];

static PATTERN: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(&format!(r"(?-u)\b({})\b", PHRASES.join("|").replace(' ', r"[\s*_]+"))).ok());

/// The worst such phrase in `text`. One that is used fails `check`; one in quotes is only a warning.
pub fn find(text: &str) -> Option<Finding> {
    // A pattern that ignored case could not skip ahead to its first words, and would take several times as long.
    let lower = text.as_bytes().to_ascii_lowercase();
    let findings = PATTERN.as_ref()?.find_iter(&lower).map(|found| {
        let is_quoted = text[..found.start()].ends_with(['"', '\'', '`', '“', '‘']);
        let phrase = text::join(text[found.range()].split_whitespace(), " ");
        Finding {
            offset: found.start(),
            level: if is_quoted { Level::Warning } else { Level::Strict },
            message: format!("\"{phrase}\" reads like prompt injection"),
        }
    });
    findings.min_by_key(|finding| finding.level == Level::Warning)
}
