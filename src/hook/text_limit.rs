//! Measuring and cutting text for agents that limit how much context one handler may give.
//!
//! Lengths are in UTF-16 units, which is how those agents count.

/// Room that is kept in each answer for the words around a piece of text.
const MARGIN_UNITS: usize = 600;
const MAX_PARTS: usize = 16;

/// One of the further handlers that long instructions are spread over.
#[derive(Clone, Copy)]
pub struct Part {
    /// Counted from 1.
    pub number: usize,
    pub count: usize,
}

pub fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// Whether instructions of this length go with the main answer, leaving room there for hooks' context.
pub fn fits_in_main(units: usize, limit: usize) -> bool {
    units <= limit / 2
}

/// How many further handlers an agent needs for `units` of text, if it cuts each one's at `limit`.
pub fn parts_needed(units: usize, limit: Option<usize>) -> usize {
    let Some(limit) = limit.filter(|limit| !fits_in_main(units, *limit)) else { return 0 };
    units.div_ceil(limit.saturating_sub(2 * MARGIN_UNITS).max(1)).min(MAX_PARTS)
}

/// Splits `text` after the most that fits in one answer, at a line's end if one is near.
pub fn split(text: &str, limit: usize) -> (&str, &str) {
    let mut units = 0;
    for (at, character) in text.char_indices() {
        units += character.len_utf16();
        if units + MARGIN_UNITS > limit {
            let line_end = text[..at].rfind('\n').filter(|line_end| at - line_end < MARGIN_UNITS);
            return text.split_at(line_end.map_or(at, |line_end| line_end + 1));
        }
    }
    (text, "")
}

/// The piece of `text` that the part with this number carries, and the text after it.
pub fn piece(text: &str, limit: usize, number: usize) -> (&str, &str) {
    let rest = (1..number.min(MAX_PARTS)).fold(text, |rest, _| split(rest, limit).1);
    split(rest, limit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_text_needs_no_part_and_long_text_a_bounded_number() {
        let cases = [(5000, Some(10_000), 0), (5001, Some(10_000), 1), (1 << 20, Some(10_000), 16), (1 << 20, None, 0)];
        for (units, limit, parts) in cases {
            assert_eq!(parts_needed(units, limit), parts, "{units} {limit:?}");
        }
    }

    #[test]
    fn the_parts_carry_all_of_the_text_within_the_limit() {
        for text in ["A line of text.\n".repeat(2000), "😀".repeat(15_000)] {
            let numbers = 1..=parts_needed(length(&text), Some(10_000));
            let pieces: Vec<_> = numbers.map(|number| piece(&text, 10_000, number).0).collect();
            assert_eq!(pieces.concat(), text);
            assert!(pieces.iter().all(|piece| length(piece) <= 10_000 - MARGIN_UNITS));
            assert_eq!(pieces[0].ends_with('\n'), text.contains('\n'));
        }
    }
}
