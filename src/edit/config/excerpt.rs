//! A large JSON file cut down to the part that is being edited.
//!
//! Each run of members that no edit names gives way to one placeholder member. The editor then splices and checks a
//! small text, and cannot change the bytes that it never sees.

use std::ops::Range;

pub struct Excerpt<'a> {
    whole: &'a str,
    /// The runs of members that are left out, in order.
    hidden: Vec<Range<usize>>,
}

impl<'a> Excerpt<'a> {
    pub fn new(whole: &'a str, hidden: Vec<Range<usize>>) -> Self {
        Self { whole, hidden }
    }

    /// The text with its placeholders.
    pub fn text(&self) -> String {
        let (mut text, mut shown_from) = (String::new(), 0);
        for (number, span) in self.hidden.iter().enumerate() {
            text.extend([&self.whole[shown_from..span.start], &placeholder(number)]);
            shown_from = span.end;
        }
        text + &self.whole[shown_from..]
    }

    /// `edited` with the hidden members back. `None` unless each placeholder is there exactly once, and in order.
    pub fn restore(&self, edited: &str) -> Option<String> {
        let (mut text, mut rest) = (String::with_capacity(self.whole.len() + edited.len()), edited);
        for (number, span) in self.hidden.iter().enumerate() {
            let placeholder = placeholder(number);
            let (before, after) =
                rest.split_once(&placeholder).filter(|_| edited.matches(&placeholder).count() == 1)?;
            text.extend([before, &self.whole[span.clone()]]);
            rest = after;
        }
        Some(text + rest)
    }
}

fn placeholder(number: usize) -> String {
    format!(r#""\u0000{number}":0"#)
}
