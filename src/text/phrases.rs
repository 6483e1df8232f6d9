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

/// The first `limit` characters, with an ellipsis if there were more.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}
