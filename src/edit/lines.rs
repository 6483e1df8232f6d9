//! Adding and cutting whole lines. A file with no final newline stays without one.

use std::ops::Range;

use super::document::Change;
use crate::text;

pub fn change(text: &mut String, change: &Change) {
    match change {
        Change::Push(line) => append(text, &[line.as_str().unwrap_or_default().to_owned()]),
        Change::Pull(index) => {
            let start = text.split_inclusive('\n').take(*index).map(str::len).sum();
            cut(text, whole_lines(text, start..start));
        }
        Change::Add(_) | Change::Set(_) | Change::Cut | Change::Put(..) | Change::Rename(_) => {}
    }
}

pub fn append(text: &mut String, lines: &[String]) {
    let newline = text::newline(text);
    let lines = lines.join(newline);
    let is_terminated = text.is_empty() || text.ends_with('\n');
    text.extend(if is_terminated { [&lines, newline] } else { [newline, &lines] });
}

/// `span` widened to the start of its first line and past the end of its last.
pub fn whole_lines(text: &str, span: Range<usize>) -> Range<usize> {
    let start = text[..span.start].rfind('\n').map_or(0, |at| at + 1);
    start..text[span.end..].find('\n').map_or(text.len(), |at| span.end + at + 1)
}

/// Cuts whole lines.
pub fn cut(text: &mut String, mut lines: Range<usize>) {
    if lines.end == text.len() && !text.ends_with('\n') {
        let before = &text[..lines.start];
        lines.start = before.strip_suffix("\r\n").or(before.strip_suffix('\n')).unwrap_or(before).len();
    }
    text.replace_range(lines, "");
}
