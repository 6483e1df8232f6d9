//! Fitting lines and tables to a window. Output that is not for a terminal is never broken up.

use anstyle::Style;
use textwrap::core::Word;
use textwrap::{Options, WordSeparator, WordSplitter};

use super::style::{Cell, DIM, plain};

/// The least room in which a table's last column is still wrapped in place.
const MIN_COLUMN: usize = 20;
/// The spaces between columns, and in one step of indent.
const GAP: usize = 2;

/// A line, and the column at which it goes on if it has to be wrapped.
pub type Line = (Vec<Cell>, Option<usize>);

fn width_of((_, text): &Cell) -> usize {
    console::measure_text_width(&crate::text::escape(text))
}

/// Splits a line where it may be wrapped. A command in backticks is one word, so that it can be copied.
fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let mut ticks_left = line.matches('`').count() / 2 * 2;
    let pieces = line.split_inclusive(' ');
    let mut ends = pieces.scan(0, move |end, piece| {
        *end += piece.len();
        ticks_left = ticks_left.saturating_sub(piece.matches('`').count());
        Some((*end, ticks_left.is_multiple_of(2) && !line[*end..].starts_with(' ')))
    });
    let mut start = 0;
    Box::new(std::iter::from_fn(move || {
        let (end, _) = ends.find(|(_, is_break)| *is_break)?;
        Some(Word::from(&line[std::mem::replace(&mut start, end)..end]))
    }))
}

/// The indent of a wrapped line's later rows: its own and a step more, with a tree's branches carried down.
fn hanging_indent(line: &str) -> String {
    let line = console::strip_ansi_codes(line);
    let below = |character| match character {
        '│' | '├' => Some('│'),
        ' ' | '└' | '─' => Some(' '),
        _ => None,
    };
    line.chars().map_while(below).chain([' '; GAP]).collect()
}

/// Breaks a painted line between words. A word that is wider than the window is left whole.
pub fn wrap(line: &str, window: usize, column: Option<usize>) -> String {
    let indent = column.map_or_else(|| hanging_indent(line), |column| " ".repeat(column));
    let options = Options::new(window)
        .subsequent_indent(&indent)
        .break_words(false)
        .word_separator(WordSeparator::Custom(words))
        .word_splitter(WordSplitter::NoHyphenation);
    textwrap::fill(line, options)
}

/// How many rows of the window a line takes, once `wrap` and then the terminal have broken it.
pub fn rows(line: &str, window: usize) -> usize {
    wrap(line, window, None).split('\n').map(|row| console::measure_text_width(row).div_ceil(window).max(1)).sum()
}

/// Lines up the rows in columns, or stacks them if the window has no room for that.
pub fn table(titles: &[&str], rows: &[Vec<Cell>], window: Option<usize>) -> Vec<Line> {
    let heading: Vec<Cell> = titles.iter().map(|title| (DIM, (*title).to_owned())).collect();
    let all: Vec<_> = Some(&heading).filter(|heading| !heading.is_empty()).into_iter().chain(rows).collect();
    let columns = all.iter().map(|row| row.len()).max().unwrap_or(0);
    // A row's last cell runs on, so it widens no column.
    let widest =
        |column: usize| all.iter().filter(|row| column + 1 < row.len()).map(|row| width_of(&row[column])).max();
    let widths: Vec<_> = (0..columns).map(|column| widest(column).unwrap_or(0) + GAP).collect();
    let mut lines = Vec::new();
    for row in all {
        let last = row.iter().rposition(|(_, text)| !text.is_empty()).unwrap_or(0);
        let start: usize = widths[..last].iter().sum();
        if window.is_some_and(|window| start + row.get(last).map_or(0, width_of).min(MIN_COLUMN) > window) {
            return rows.iter().flat_map(|row| stacked(titles, row)).collect();
        }
        let padded = |(cell, width): (&Cell, &usize)| [cell.clone(), plain(" ".repeat(width - width_of(cell)))];
        lines.push((
            row[..last].iter().zip(&widths).flat_map(padded).chain(row.get(last).cloned()).collect(),
            Some(start),
        ));
    }
    lines
}

/// A row for a narrow window: the first cell on a line of its own, and under it the others, each after its title.
fn stacked(titles: &[&str], row: &[Cell]) -> Vec<Line> {
    let mut cells = row.iter().enumerate().filter(|(_, (_, text))| !text.is_empty());
    let Some((column, first)) = cells.next() else { return Vec::new() };
    let indent = |steps: usize| (Style::new(), " ".repeat(GAP * (steps + usize::from(column > 0))));
    let mut rest = vec![indent(1)];
    for (column, cell) in cells {
        rest.extend((rest.len() > 1).then(|| plain("; ")));
        rest.extend(titles.get(column).map(|title| (DIM, format!("{}: ", title.to_lowercase()))));
        rest.push(cell.clone());
    }
    let (_, margin) = indent(1);
    let rest = (rest.len() > 1).then_some((rest, Some(margin.len())));
    std::iter::once((vec![indent(0), first.clone()], None)).chain(rest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_breaks_between_words_and_never_in_a_command() {
        assert_eq!(wrap("  fix: run `pack use a` now", 16, None), "  fix: run\n    `pack use a`\n    now");
        assert_eq!(wrap("one ` tick is no command", 10, Some(0)), "one ` tick\nis no\ncommand");
        assert_eq!(wrap("│  ├─ t1 a long title", 14, None), "│  ├─ t1 a\n│  │    long\n│  │    title");
    }
}
