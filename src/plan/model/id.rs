//! Ids: UUIDs, and the short ones that count up within a plan.

pub fn new_uuid() -> String {
    uuid::Uuid::now_v7().to_string()
}

pub fn is_uuid(text: &str) -> bool {
    text.len() == 36 && uuid::Uuid::try_parse(text).is_ok()
}

/// The number in an id such as `t012`; 0 if it has none.
pub fn number_of(id: &str) -> u32 {
    id.get(1..).and_then(|digits| digits.parse().ok()).unwrap_or(0)
}

/// The id that follows the number `last`, such as `t001` or `r002`.
pub fn id_after(letter: char, last: u32) -> String {
    format!("{letter}{:03}", u64::from(last) + 1)
}

/// The id that follows the highest of `taken`.
pub fn next_id<'a>(letter: char, taken: impl Iterator<Item = &'a String>) -> String {
    id_after(letter, taken.map(|id| number_of(id)).max().unwrap_or(0))
}
