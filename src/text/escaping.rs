//! Making someone else's text safe to show in a terminal.

use std::borrow::Cow;
use std::fmt::Write;

use super::phrases::join;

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

/// Like `escape`, for a person's own writing: it keeps the joiners and selectors that emoji and some scripts need.
pub fn one_line(text: &str) -> Cow<'_, str> {
    spell_out(text, is_unprintable)
}

/// Like `one_line`, but it keeps line breaks and tabs.
pub fn printable(text: &str) -> Cow<'_, str> {
    let spelled = |text| spell_out(text, |character| !matches!(character, '\n' | '\t') && is_unprintable(character));
    if text.contains("\r\n") { join(text.split("\r\n").map(spelled), "\n").into() } else { spelled(text) }
}

/// Makes a command's blanks visible, except for single spaces and a short indent.
///
/// Padding then cannot push part of the command out of sight, and a wrapped line's break stands for one space.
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

fn is_unprintable(character: char) -> bool {
    !matches!(character, ' '..='~' | '\u{200c}' | '\u{200d}' | '\u{fe0e}' | '\u{fe0f}') && is_hidden(character)
}

/// Replaces each unwanted character with an escape such as `\n` or `\u{1b}`.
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
}
