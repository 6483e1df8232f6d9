//! Quoting for a POSIX shell.

use std::borrow::Cow;

use super::phrases::join;

/// Quotes `word`, if it needs that to be one word of a command.
pub fn shell_quote(word: &str) -> Cow<'_, str> {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "_-+=/.,:@%".contains(character);
    if !word.is_empty() && word.chars().all(is_plain) {
        return Cow::Borrowed(word);
    }
    Cow::Owned(format!("'{}'", word.replace('\'', r"'\''")))
}

/// The command line that runs `words`.
pub fn shell_line(words: &[String]) -> String {
    join(words.iter().map(|word| shell_quote(word)), " ")
}
