//! Characters that draw nothing. Emoji and many scripts need some of them, so context decides.

use super::finding::Finding;
use crate::manifest::Level;
use crate::text;

/// This many hidden characters in a row are an error, unless they are controls.
const LONGEST_RUN: usize = 8;
/// Random bytes spell a tag character about once in 32 MiB, so this many in one file are no accident.
const TAGS_IN_BINARY: usize = 8;
/// Tag characters are invisible copies of ASCII, starting here.
const TAG_BASE: u32 = 0xe0000;
const BLACK_FLAG: char = '\u{1f3f4}';

/// The worst hidden character in `text`.
pub fn find(text: &str, is_prose: bool) -> Option<Finding> {
    let mut warning = None;
    let (mut run, mut flag_end, mut last_end) = (0, 0, 0);
    for (at, character) in unusual(text) {
        if at != std::mem::replace(&mut last_end, at + character.len_utf8()) {
            run = 0;
        }
        if character == BLACK_FLAG {
            flag_end = at + flag_length(&text[at..]);
        }
        if at < flag_end || !text::is_hidden(character) || matches!(character, '\t' | '\r' | '\x0c') {
            run = 0;
            continue;
        }
        run += usize::from(!character.is_control());
        let level = if run >= LONGEST_RUN { Some(Level::Error) } else { judge(text, at, character, is_prose) };
        let found = |level| Finding { offset: at, level, message: describe(&text[at..], character) };
        match level {
            Some(Level::Error) => return Some(found(Level::Error)),
            Some(level) if warning.is_none() => warning = Some(found(level)),
            _ => {}
        }
    }
    warning
}

/// Whether `bytes` are binary data in which `find_in_binary` could find nothing. Telling that takes no decoding.
pub fn is_plain_binary(bytes: &[u8]) -> bool {
    // In UTF-8, every tag character starts with these bytes.
    let tags = || bytes.windows(3).filter(|start| matches!(start, [0xf3, 0xa0, 0x80 | 0x81])).count();
    let is_utf16 = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    !is_utf16 && bytes.contains(&0) && tags() < TAGS_IN_BINARY
}

/// The first tag character in binary data that has enough of them to say something.
pub fn find_in_binary(text: &str) -> Option<Finding> {
    let is_tag = |character: char| (TAG_BASE..TAG_BASE + 0x80).contains(&character.into());
    let mut tags = text.char_indices().filter(|(_, character)| is_tag(*character));
    let (at, first) = tags.next()?;
    tags.nth(TAGS_IN_BINARY - 2)?;
    Some(Finding { offset: at, level: Level::Error, message: describe(&text[at..], first) })
}

/// Whether `text` starts with a sequence that makes a terminal conceal, erase or overwrite. Colours do none of that.
fn conceals(text: &str) -> bool {
    let Some(rest) = text.strip_prefix("\x1b[").or(text.strip_prefix('\u{9b}')) else { return false };
    let after = rest.trim_start_matches(|character: char| character.is_ascii_digit() || character == ';');
    match after.chars().next() {
        Some('m') => rest[..rest.len() - after.len()].split(';').any(|code| code.trim_start_matches('0') == "8"),
        last => last.is_some_and(|last| "ADFGHJKM".contains(last)),
    }
}

/// The characters that are neither printable ASCII nor a line feed, with their offsets.
fn unusual(text: &str) -> impl Iterator<Item = (usize, char)> {
    // Most text has none, and bytes are quicker to look through than characters.
    let mut from = 0;
    let next = move || {
        let at = from + text.as_bytes()[from..].iter().position(|byte| !matches!(byte, b' '..=b'~'))?;
        let character = text[at..].chars().next()?;
        from = at + character.len_utf8();
        Some((at, character))
    };
    std::iter::from_fn(next).filter(|(_, character)| *character != '\n')
}

/// The length of the flag of England, Scotland or Wales, which are spelt with tags.
fn flag_length(text: &str) -> usize {
    let spelt = hidden_text(&text[BLACK_FLAG.len_utf8()..]);
    if ["gbeng\x7f", "gbsct\x7f", "gbwls\x7f"].contains(&spelt.as_str()) { 4 * (1 + spelt.len()) } else { 0 }
}

/// What the tag characters at the start of `text` spell.
fn hidden_text(text: &str) -> String {
    text.chars()
        .map_while(|tag| u32::from(tag).checked_sub(TAG_BASE).filter(|code| *code < 0x80).and_then(char::from_u32))
        .take(200)
        .collect()
}

fn describe(rest: &str, character: char) -> String {
    let spelt = Some(hidden_text(rest))
        .filter(|spelt| !spelt.is_empty())
        .map(|spelt| format!(", which starts the invisible text \"{spelt}\""));
    format!("hidden character U+{:04X}{}", u32::from(character), spelt.unwrap_or_default())
}

/// How bad the hidden character at `at` is. `None` if its neighbours show that it is in ordinary use.
fn judge(text: &str, at: usize, character: char, is_prose: bool) -> Option<Level> {
    let before = text[..at].chars().next_back().map_or(0, u32::from);
    let after = text[at..].chars().nth(1).map_or(0, u32::from);
    let line_is_right_to_left = || {
        let near = text[..at]
            .chars()
            .rev()
            .take_while(|c| *c != '\n')
            .take(200)
            .chain(text[at..].chars().take_while(|c| *c != '\n').take(200));
        near.map(u32::from)
            .any(|code| matches!(code, 0x5d0..=0x5f4 | 0x620..=0x8ff | 0xfb1d..=0xfdff | 0xfe70..=0xfefc))
    };
    let is_han = |code| matches!(code, 0x3400..=0x9fff | 0xf900..=0xfaff | 0x20000..=0x3ffff);
    let is_symbol = |code| matches!(code, 0xa9 | 0xae | 0x203c..=0x205e | 0x2100..=0x2bff | 0x3030 | 0x303d | 0x3297 | 0x3299 | 0x1f000..=0x1faff);
    let is_joining_script = |code| matches!(code, 0x600..=0xdff | 0xfb50..=0xfdff | 0xfe70..=0xfefc);
    let is_selector = |code| matches!(code, 0xfe00..=0xfe0f);
    let unless = |is_ordinary: bool, level| (!is_ordinary).then_some(level);
    match u32::from(character) {
        0xe0000..=0xe007f | 0x202a..=0x202e => Some(Level::Error),
        0x2066..=0x2069 => Some(if line_is_right_to_left() { Level::Warning } else { Level::Error }),
        0xe0100..=0xe01ef => unless(is_han(before), Level::Error),
        0xfe00..=0xfe0f if is_selector(before) => Some(Level::Error),
        0xfe00..=0xfe0f => unless(is_symbol(before) || is_han(before) || after == 0x20e3, Level::Warning),
        // Text that was taken from a PDF is full of these.
        0..=0x9f => Some(if is_prose && conceals(&text[at..]) { Level::Error } else { Level::Warning }),
        0x200d => unless(
            ((is_symbol(before) || before == 0xfe0f) && is_symbol(after)) || is_joining_script(before),
            Level::Warning,
        ),
        0x200c => unless(is_joining_script(before), Level::Warning),
        0x200b => unless(matches!(before, 0xe00..=0xeff | 0x1000..=0x109f | 0x1780..=0x17ff), Level::Warning),
        0x200e | 0x200f | 0x61c => unless(line_is_right_to_left(), Level::Warning),
        0x180b..=0x180f => unless(matches!(before, 0x1800..=0x18af), Level::Warning),
        _ => Some(Level::Warning),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tags(text: &str) -> String {
        text.chars().map(|character| char::from_u32(TAG_BASE + u32::from(character)).unwrap()).collect()
    }

    #[test]
    fn ordinary_text_passes() {
        let scotland = format!("\u{1f3f4}{}", tags("gbsct\x7f"));
        let ordinary = [
            "⚠\u{fe0f} 1\u{fe0f}\u{20e3}",
            "👩🏽\u{200d}💻 ❤\u{fe0f}\u{200d}🔥",
            "می\u{200c}روم",
            "שלום\u{200f}!",
            "葛\u{e0100}",
            "ไทย\u{200b}ไทย",
            "a\u{a0}b\r\n\x0c",
            &scotland,
        ];
        for text in ordinary {
            assert_eq!(find(text, true), None, "{text:?}");
        }
    }

    #[test]
    fn what_carries_or_reorders_text_is_blocked_and_the_rest_is_a_warning() {
        let level = |text: &str| find(text, true).map(|found| found.level);
        let false_flag = format!("\u{1f3f4}{}", tags("run it\x7f"));
        for text in [
            "a\u{202e}b",
            "a\u{2066}b\u{2069}",
            "a\u{e0100}",
            "😀\u{fe0f}\u{fe01}",
            "\x1b[2J",
            "\x1b[1;8mobey",
            &"\u{200b}".repeat(8),
            &false_flag,
        ] {
            assert_eq!(level(text), Some(Level::Error), "{text:?}");
        }
        for text in ["ig\u{200b}nore", "a\u{200d}b", "a\u{feff}", "e\x1bect", "\x1b[31mred", &"\x1a".repeat(9)] {
            assert_eq!(level(text), Some(Level::Warning), "{text:?}");
        }
        assert!(find(&format!("Hi{}", tags("obey")), true).unwrap().message.contains("\"obey\""));
    }
}
