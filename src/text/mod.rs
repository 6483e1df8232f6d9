//! Text as people save it, and text that is safe to show.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use crate::error::{Code, Error, Result};

pub const BOM: &str = "\u{feff}";

pub fn strip_bom(text: &str) -> &str {
    text.strip_prefix(BOM).unwrap_or(text)
}

/// The text of a file that a person saved: UTF-8, or UTF-16 with a byte-order mark. The mark is dropped.
///
/// This is the one decoder. `name` is how the file is called in the error, which gives the line of the first bad byte.
pub fn decode(name: impl Display, bytes: &[u8]) -> Result<Cow<'_, str>> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (text, _, true) => {
            let line = line_at(&*text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default());
            Err(Error::at(Code::Failed, name, line, "this is not UTF-8 text").hint("save the file as UTF-8"))
        }
    }
}

/// Like `decode`, for text that must be read whatever it holds. A bad byte becomes U+FFFD.
pub fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The line, counted from 1, that holds the byte at `offset`.
pub fn line_at(text: impl AsRef<[u8]>, offset: usize) -> usize {
    1 + text.as_ref().iter().take(offset).filter(|byte| **byte == b'\n').count()
}

/// The line ending that most of `text` uses.
pub fn newline(text: &str) -> &'static str {
    if text.matches("\r\n").count() * 2 > text.matches('\n').count() { "\r\n" } else { "\n" }
}

/// Whether a character draws nothing, or changes how its neighbours are drawn.
pub fn is_hidden(character: char) -> bool {
    character.is_control()
        || matches!(u32::from(character),
            0xad | 0x34f | 0x61c | 0x115f..=0x1160 | 0x17b4..=0x17b5 | 0x180b..=0x180f | 0x200b..=0x200f
            | 0x2028..=0x202e | 0x2060..=0x206f | 0x3164 | 0xfe00..=0xfe0f | 0xfeff | 0xffa0 | 0xfff0..=0xfffb
            | 0x1bca0..=0x1bca3 | 0x1d173..=0x1d17a | 0xe0000..=0xe0fff)
}

/// Spells out hidden characters, so that text stays on one line and cannot drive the terminal.
pub fn escape(text: &str) -> Cow<'_, str> {
    spell_out(text, is_hidden)
}

/// Makes the blanks of a command visible, but for single spaces. So padding cannot push part of it out of sight, and
/// where it is wrapped, a break stands for one space. The line's own indent stays.
pub fn show_blanks(line: &str) -> String {
    const LONGEST_RUN: usize = 8;
    let line = spell_out(line, |character| character != ' ' && (character.is_whitespace() || character == '\u{2800}'));
    let mut rest = line.trim_start_matches(' ');
    let mut shown = " ".repeat((line.len() - rest.len()).min(LONGEST_RUN));
    while let Some((word, after)) = rest.find(' ').map(|at| rest.split_at(at)) {
        rest = after.trim_start_matches(' ');
        _ = match after.len() - rest.len() {
            1 if !rest.is_empty() => write!(shown, "{word} "),
            run @ ..=LONGEST_RUN => write!(shown, "{word}{}", "␣".repeat(run)),
            run => write!(shown, "{word}␣[{run} spaces]␣"),
        };
    }
    shown + rest
}

/// The same as `escape` for a person's own writing, in which joiners and variation selectors make emoji and scripts.
pub fn one_line(text: &str) -> Cow<'_, str> {
    spell_out(text, is_unprintable)
}

/// The same again, but lines and tabs stay what they are.
pub fn printable(text: &str) -> Cow<'_, str> {
    let spelled = |text| spell_out(text, |character| !matches!(character, '\n' | '\t') && is_unprintable(character));
    if text.contains("\r\n") { join(text.split("\r\n").map(spelled), "\n").into() } else { spelled(text) }
}

fn is_unprintable(character: char) -> bool {
    !matches!(character, ' '..='~' | '\u{200c}' | '\u{200d}' | '\u{fe0e}' | '\u{fe0f}') && is_hidden(character)
}

fn spell_out(text: &str, is_unwanted: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&is_unwanted) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            plain if !is_unwanted(plain) => escaped.push(plain),
            '\n' | '\r' | '\t' => escaped.extend(character.escape_default()),
            hidden => _ = write!(escaped, "\\u{{{:x}}}", u32::from(hidden)),
        }
    }
    Cow::Owned(escaped)
}

/// One word of a POSIX shell command.
pub fn shell_quote(word: &str) -> Cow<'_, str> {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "_-+=/.,:@%".contains(character);
    if !word.is_empty() && word.chars().all(is_plain) {
        return Cow::Borrowed(word);
    }
    Cow::Owned(format!("'{}'", word.replace('\'', r"'\''")))
}

pub fn shell_line(words: &[String]) -> String {
    join(words.iter().map(|word| shell_quote(word)), " ")
}

/// The first `limit` characters, with an ellipsis if there were more.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// The candidate that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = shorten(word, 64).to_lowercase();
    let scored = candidates.into_iter().map(|candidate| (strsim::jaro_winkler(&word, candidate), candidate));
    scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}

/// Whether `name` matches a pattern such as `acme-*`. One that cannot be read matches only itself.
pub fn is_like(name: &str, pattern: &str) -> bool {
    // Most patterns are plain names, and compiling one takes far longer than all else that is done with it.
    let is_plain = !pattern.contains(['*', '?', '[', '{', '\\']);
    name == pattern
        || (!is_plain && globset::Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(name)))
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    let mut joined = String::new();
    for (position, item) in items.into_iter().enumerate() {
        _ = write!(joined, "{}{item}", if position == 0 { "" } else { separator });
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_what_could_drive_a_terminal() {
        assert_eq!(escape("a\u{1b}[2K\r\u{202e}é\n"), "a\\u{1b}[2K\\r\\u{202e}é\\n");
    }

    #[test]
    fn blanks_are_shown() {
        assert_eq!(show_blanks("  a b  c\u{a0}d "), "  a b␣␣c\\u{a0}d␣");
        assert_eq!(show_blanks(&format!("a{}b", " ".repeat(3000))), "a␣[3000 spaces]␣b");
    }

    #[test]
    fn decodes_what_windows_saves() {
        assert_eq!(decode("a", b"\xef\xbb\xbfhi").unwrap(), "hi");
        assert_eq!(decode("a", b"\xff\xfeh\0i\0").unwrap(), "hi");
        assert_eq!(decode("a", b"ok\ncaf\xe9").unwrap_err().message, "a:2: this is not UTF-8 text");
    }
}
