//! Small pieces of messages: counts, lists and shortened text.

use std::borrow::Cow;
use std::fmt::{Display, Write};

/// A number with its noun: `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Joins anything that can be displayed.
pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    let mut joined = String::new();
    for (position, item) in items.into_iter().enumerate() {
        _ = write!(joined, "{}{item}", if position == 0 { "" } else { separator });
    }
    joined
}

/// Joins as a sentence does: `a, b and c`.
pub fn list(items: impl IntoIterator<Item = impl Display>, conjunction: &str) -> String {
    match &items.into_iter().collect::<Vec<_>>()[..] {
        [rest @ .., last] if !rest.is_empty() => format!("{} {conjunction} {last}", join(rest, ", ")),
        few => join(few, ""),
    }
}

/// The first `most` of `items`, and how many more there are: "a, b and 3 more".
pub fn some_of(items: &[impl Display], most: usize) -> String {
    let shown = join(items.iter().take(most), ", ");
    match items.len().saturating_sub(most) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// A small number as a word.
pub fn in_words(number: usize) -> String {
    let words = ["no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"];
    words.get(number).map_or_else(|| number.to_string(), ToString::to_string)
}

/// The first `limit` characters, with an ellipsis if there were more.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}
