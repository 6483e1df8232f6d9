//! Adding and cutting whole lines. A file with no final newline stays without one.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde_json::Value;

use super::model::Edit;
use crate::text;

/// Makes `edits` to a list of lines, with one pass for each run of additions or removals.
/// Returns the lines that the text should now have.
pub fn apply(text: &mut String, edits: &[Edit]) -> Value {
    let mut expected: Vec<_> = text.lines().map(str::to_owned).collect();
    for run in edits.chunk_by(|one, next| std::mem::discriminant(one) == std::mem::discriminant(next)) {
        let lines = run.iter().filter_map(|edit| match edit {
            Edit::AppendElement { value, .. } | Edit::RemoveElement { value, .. } => value.as_str(),
            _ => None,
        });
        if matches!(run, [Edit::AppendElement { .. }, ..]) {
            append_missing(text, &mut expected, lines);
        } else {
            remove_first_of_each(text, &mut expected, lines);
        }
    }
    expected.into()
}

fn append_missing<'a>(text: &mut String, expected: &mut Vec<String>, lines: impl Iterator<Item = &'a str>) {
    let mut present: HashSet<_> = expected.iter().map(String::as_str).collect();
    let missing: Vec<_> = lines.filter(|line| present.insert(line)).map(str::to_owned).collect();
    if !missing.is_empty() {
        append(text, &missing);
        expected.extend(missing);
    }
}

fn remove_first_of_each<'a>(text: &mut String, expected: &mut Vec<String>, lines: impl Iterator<Item = &'a str>) {
    let mut removals = HashMap::<_, usize>::new();
    for line in lines {
        *removals.entry(line).or_default() += 1;
    }
    let (mut kept, mut written) = (String::new(), text.split_inclusive('\n'));
    expected.retain(|line| {
        let with_ending = written.next().unwrap_or_default();
        match removals.get_mut(line.as_str()) {
            Some(count @ 1..) => {
                *count -= 1;
                false
            }
            _ => {
                kept.push_str(with_ending);
                true
            }
        }
    });
    if !text.ends_with('\n') {
        kept.truncate(without_final_newline(&kept).len());
    }
    *text = kept;
}

/// Adds `lines` at the end.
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
        lines.start = without_final_newline(&text[..lines.start]).len();
    }
    text.replace_range(lines, "");
}

fn without_final_newline(text: &str) -> &str {
    text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text)
}
